use std::path::PathBuf;

use super::spec::{CliSpec, Confinement, Invocation, LoginSpec, LoginState, Mode, NewConversation};
use super::{LaunchOptions, Line};
use crate::agent::UserEnv;
use crate::agent::protocol::acp::Dialect;
use crate::agent::rules;
use crate::agent::user_env::{has_content, read_toml};
use crate::model::{Access, Failure};

pub static SPEC: CliSpec = CliSpec {
    title: "Kimi",
    package: "@moonshot-ai/kimi-code",
    tested_versions: &["2.11.1"],
    login: LoginSpec { remedy: "run `kimi login`", state: login_state, query: None, retired: None },
    modes: &[Mode::LongLived],
    launch: |options| Box::pin(launch(options)),
    confined_by: Confinement::Variables,
    reads_unasked: true,
    takes_instructions: false,
    saves_late: true,
    races_on_first_start: false,
    new_conversation: NewConversation::MadeByProtocol,
    pane_arguments: &[],
    native: None,
};

/// Tools that start other agents, reach out, or act after the turn.
const NEVER: &str = "Agent,AgentSwarm,AskUserQuestion,CreateGoal,CronCreate,CronDelete,EnterPlanMode,ExitPlanMode,FetchURL,Skill,mcp__*";

async fn launch(options: &LaunchOptions<'_>) -> Result<Invocation, Failure> {
    let project = options.project();
    rules::kimi::check(&project).await?;
    let mut line = Line::default();
    // In a repository it edits without asking, so the tools have to be taken away. It does ask for a command.
    let changing = match options.context.access {
        Access::ReadOnly | Access::Plan => ",Write,Edit,Bash",
        Access::Ask if crate::git::top_of(&options.context.dir).is_some() => ",Write,Edit",
        _ => "",
    };
    if options.is_interface() {
        line.option("--session", options.resume).option("-m", options.model())
    } else {
        line.words("acp")
    };
    let shell = if options.loses_shell() { ",Bash" } else { "" };
    let denied: String = rules::kimi::denied_tools(&project)?.iter().flat_map(|tool| [",", tool]).collect();
    line.env("KIMI_CODE_TOOLS_DISABLED", &format!("{NEVER}{changing}{shell}{denied}"));
    line.env("KIMI_CODE_TRUST_WORKSPACE", "0");
    if options.is_here() {
        line.login = provider(options);
    }
    Ok((line, options.acp(Dialect::Kimi, options.model())))
}

fn config_file(env: &UserEnv) -> PathBuf {
    env.folder("KIMI_CODE_HOME", ".kimi-code").join("config.toml")
}

fn login_state(env: &UserEnv) -> LoginState {
    LoginState::found_if(env.var("KIMI_API_KEY").is_some() || has_content(&config_file(env)))
}

fn provider(options: &LaunchOptions) -> Option<String> {
    let config = read_toml(&config_file(&options.context.user_env));
    let model = options.model().or(config["default_model"].as_str())?;
    Some(config["models"][model]["provider"].as_str()?.to_owned())
}
