use std::path::{Path, PathBuf};

use super::spec::{CliSpec, ConfinedBy, Invocation, LoginSpec, LoginState, Mode, ModelListing, NewConversation};
use super::{LaunchOptions, Line, servers_in};
use crate::agent::UserEnv;
use crate::agent::mcp_servers::McpSpec;
use crate::agent::native::pane::{Naming, PaneSpec};
use crate::agent::native::screen_state;
use crate::agent::protocol::Lenient;
use crate::agent::protocol::acp::Dialect;
use crate::agent::protocol::models::Query;
use crate::agent::rules;
use crate::agent::run_tool::{CALL_TIMEOUT_MS, SERVER};
use crate::agent::user_env::{has_content, parse_json, read_json, read_text, read_toml};
use crate::model::{Access, Failure};

pub static SPEC: CliSpec = CliSpec {
    title: "Kimi",
    package: "@moonshot-ai/kimi-code",
    tested_versions: &["2.11.1"],
    login: LoginSpec { remedy: "run `kimi login`", state: login_state, query: None, retired: None },
    modes: &[Mode::LongLived],
    launch: |options| Box::pin(launch(options)),
    model_listing: ModelListing::Asked(Query::Acp),
    confined_by: ConfinedBy::Variables,
    command_rules: rules::kimi::command_rules,
    reads_unasked: true,
    takes_instructions: false,
    saves_late: true,
    races_on_first_start: false,
    lists_tools_late: true,
    has_web_tools: true,
    mcp: Some(McpSpec { read: |env| servers_in(config_folder(env).join("mcp.json")), prints_definitions: false }),
    takes_effort_from_file: false,
    new_conversation: NewConversation::MadeByProtocol,
    pane: PaneSpec {
        arguments: &[],
        state: screen_state::by_status,
        naming: Naming::InTitle(|title| Some(title).filter(|title| !["", "Kimi Code"].contains(title))),
        saved_id: session_titled,
        reopen_with: "--session",
    },
    native: None,
};

/// Tools that start other agents, or act after the turn.
const NEVER: &str =
    "Agent,AgentSwarm,AskUserQuestion,CreateGoal,CronCreate,CronDelete,EnterPlanMode,ExitPlanMode,Skill";
/// It reads text files through magui, but these would read anywhere by themselves.
const READING_ANYWHERE: &str = ",Grep,ReadMediaFile";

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
    // Its interface can be given no server, and there the user is asked about each command.
    let shell = if options.loses_shell() && !(options.is_interface() && options.context.hidden.is_empty()) {
        ",Bash"
    } else {
        ""
    };
    let denied: String = rules::kimi::denied_tools(&project)?.iter().flat_map(|tool| [",", tool]).collect();
    let tool = if options.is_interface() { None } else { options.run_tool() };
    let allowed = options.server_names().iter().map(String::as_str).chain(tool.map(|_| SERVER));
    // Only at a pattern's end does `!(…)` compare the whole, and so tell `docs` from `docs_private`.
    let allowed = allowed.map(|server| format!("{server}__*")).collect::<Vec<_>>().join("|");
    let servers = if allowed.is_empty() { ",mcp__*".to_owned() } else { format!(",mcp__!({allowed})") };
    let servers = servers + if tool.is_some() { ",Glob" } else { "" };
    let keeps_to_project = options.is_here() && options.context.access != Access::Bypass;
    let reading = if keeps_to_project { READING_ANYWHERE } else { "" };
    let web = if options.context.web { "" } else { ",FetchURL,WebSearch" };
    line.env("KIMI_CODE_TOOLS_DISABLED", &format!("{NEVER}{web}{servers}{reading}{changing}{shell}{denied}"));
    line.env("KIMI_MCP_TOOL_TIMEOUT_MS", &CALL_TIMEOUT_MS.to_string());
    line.env("KIMI_CODE_TRUST_WORKSPACE", "0");
    if options.is_here() {
        line.login = provider(options);
    }
    let records = keeps_to_project.then(|| config_file(&options.context.user_env).with_file_name("sessions"));
    let acp = options.acp(Dialect::Kimi, options.model()).with_run_tool(tool).reading_through_magui(records);
    Ok((line, Box::new(acp)))
}

fn config_file(env: &UserEnv) -> PathBuf {
    config_folder(env).join("config.toml")
}

fn config_folder(env: &UserEnv) -> PathBuf {
    env.folder("KIMI_CODE_HOME", ".kimi-code")
}

/// The folder's newest conversation whose title starts that way.
fn session_titled(env: &UserEnv, dir: &Path, title: &str) -> Option<String> {
    let index = read_text(&config_folder(env).join("session_index.jsonl"));
    let mut sessions =
        index.lines().rev().map(parse_json).filter(|session| Path::new(session["workDir"].text()) == dir);
    let found = sessions.find(|session| {
        let state = read_json(&Path::new(session["sessionDir"].text()).join("state.json"));
        state["title"].text().trim().starts_with(title)
    })?;
    Some(found["sessionId"].as_str()?.to_owned())
}

fn login_state(env: &UserEnv) -> LoginState {
    LoginState::found_if(env.var("KIMI_API_KEY").is_some() || has_content(&config_file(env)))
}

fn provider(options: &LaunchOptions) -> Option<String> {
    let config = read_toml(&config_file(&options.context.user_env));
    let model = options.model().or(config["default_model"].as_str())?;
    Some(config["models"][model]["provider"].as_str()?.to_owned())
}
