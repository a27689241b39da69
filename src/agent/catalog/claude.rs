use std::path::PathBuf;

use serde_json::{Value, json};

use super::spec::{
    CliSpec, ConfinedBy, Invocation, LoginQuery, LoginSpec, LoginState, Mode, ModelListing, NewConversation,
};
use super::{LaunchOptions, Line, servers_in};
use crate::agent::mcp_servers::McpSpec;
use crate::agent::native::pane::{Naming, PaneSpec};
use crate::agent::native::records::Records;
use crate::agent::native::screen_state;
use crate::agent::protocol::claude::Claude;
use crate::agent::protocol::models::Query;
use crate::agent::rules;
use crate::agent::user_env::{has_content, read_json};
use crate::agent::{LaunchContext, UserEnv, native};
use crate::model::{Access, Failure};

pub static SPEC: CliSpec = CliSpec {
    title: "Claude",
    package: "@anthropic-ai/claude-code",
    tested_versions: &["2.1.358"],
    login: LoginSpec {
        remedy: "run `claude auth login`",
        state: login_state,
        query: Some(LoginQuery { arguments: &["auth", "status"], sign: "loggedin" }),
        retired: None,
    },
    modes: &[Mode::LongLived, Mode::OneShot],
    launch: |options| Box::pin(launch(options)),
    model_listing: ModelListing::Asked(Query::Claude),
    confined_by: ConfinedBy::Arguments,
    command_rules: rules::claude::command_rules,
    reads_unasked: false,
    takes_instructions: true,
    saves_late: false,
    races_on_first_start: false,
    lists_tools_late: false,
    has_web_tools: true,
    mcp: Some(McpSpec { read: |env| servers_in(state_file(env)), prints_definitions: false }),
    takes_effort_from_file: false,
    new_conversation: NewConversation::NamedByMagui,
    pane: PaneSpec {
        arguments: &[],
        state: screen_state::by_status,
        naming: Naming::GivenAndListed(|env| config_folder(env).join("sessions")),
        saved_id: |env, _, id| Some(Records::find(&native::claude::SPEC, env, id)?.id),
        reopen_with: "--resume",
    },
    native: Some(&native::claude::SPEC),
};

const READING_TOOLS: &str = "Read,Grep,Glob";
/// Skills are left out too, since one can run a command as it loads.
const TOOLS_BUT_SHELL: &str =
    "Read,Grep,Glob,Edit,Write,NotebookEdit,Agent,Task,TaskStop,SendMessage,AskUserQuestion,TodoWrite";
const WEB_TOOLS: [&str; 2] = ["WebFetch", "WebSearch"];
const API_KEY: &str = "ANTHROPIC_API_KEY";
const LOGIN_VARIABLES: [&str; 7] = [
    API_KEY,
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CONFIG_DIR",
];
/// The settings that choose the model and how it is paid for.
const PROVIDER_SETTINGS: [&str; 4] = ["model", "apiKeyHelper", "awsAuthRefresh", "awsCredentialExport"];
/// How the names of the variables that do so begin.
const PROVIDER_VARIABLES: [&str; 10] = [
    "ANTHROPIC_",
    "CLAUDE_CODE_USE_",
    "CLAUDE_CODE_SKIP_",
    "CLAUDE_CODE_OAUTH_",
    "CLAUDE_CODE_SUBAGENT_MODEL",
    "AWS_",
    "CLOUD_ML_",
    "VERTEX_",
    "GOOGLE_",
    "HTTPS_PROXY",
];

async fn launch(options: &LaunchOptions<'_>) -> Result<Invocation, Failure> {
    let long_lived = options.mode == Mode::LongLived;
    let rules = rules::claude::rules(&options.project()).await?;
    let mut line = Line::default();
    if !options.is_interface() {
        line.words("-p --output-format stream-json --verbose --include-partial-messages");
    }
    line.option("--input-format", long_lived.then_some("stream-json"));
    let mode = match options.context.access {
        Access::ReadOnly => "dontAsk",
        Access::Plan => "plan",
        Access::Ask => "default",
        Access::Edit => "acceptEdits",
        Access::Bypass => "bypassPermissions",
    };
    // A tool that is not offered cannot be allowed by any setting.
    let tools = if options.read_only() { Some(READING_TOOLS) } else { options.run_tool().map(|_| TOOLS_BUT_SHELL) };
    let (allowed_web, denied_web): (&[&str], &[&str]) =
        if options.context.web { (&WEB_TOOLS, &[]) } else { (&[], &WEB_TOOLS) };
    let tools = tools.map(|tools| [&[tools], allowed_web].concat().join(","));
    line.option("--tools", tools.as_deref()).option("--permission-mode", mode);
    line.option("--effort", options.effort_name());
    let run_tool = options.mcp_config(json!({}));
    line.option(
        "--mcp-config",
        options.servers_file(options.users_servers()?, run_tool.as_deref())?.or(run_tool).as_deref(),
    );
    line.option("--permission-prompt-tool", (long_lived && !options.read_only()).then_some("stdio"));
    let mut settings = json!({});
    if options.is_here() {
        // A launcher such as kimi-code brings a provider of its own.
        if options.context.agent.model_variable.is_none() {
            settings = projects_provider(options.context);
        }
        if has_stray_key(options.context) {
            tracing::info!(seat = options.context.seat, "{API_KEY} is left out, since claude would not use it by hand");
            line.env(API_KEY, "");
        }
    }
    settings["disableAllHooks"] = json!(true);
    let mut allow: Vec<String> = allowed_web.iter().map(|&tool| tool.to_owned()).collect();
    allow.extend(options.server_names().iter().map(|server| format!("mcp__{server}")));
    if options.run_tool().is_some() {
        allow.push("mcp__magui__run".to_owned());
    } else if let Some(helper) = options.context.helper.as_ref().and_then(|helper| helper.program.file_name()) {
        allow.push(format!("Bash({}:*)", helper.display()));
    }
    // A rule can make an exception to earlier ones, so magui's come last.
    let hidden = options.hidden().map(|file| format!("Read(/{file})"));
    let deny = rules.deny.into_iter().chain(hidden).chain(denied_web.iter().map(|&tool| tool.to_owned())).collect();
    for (kind, rules) in [("allow", allow), ("deny", deny), ("ask", rules.ask)] {
        if !rules.is_empty() {
            settings["permissions"][kind] = json!(rules);
        }
    }
    // Hooks and MCP servers run outside every permission, and a folder's own settings can name them.
    line.words("--strict-mcp-config --setting-sources user");
    // Variables may hold keys, and other users of the machine can read a command line.
    if settings.get("env").is_some() {
        line.option("--settings", &*options.file("claude-settings.json", &settings.to_string())?);
    } else {
        line.option("--settings", &*settings.to_string());
    }
    line.env("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "1");
    line.env("CLAUDE_CODE_DISABLE_FILE_MENTIONS", "1").env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
    // A launcher such as kimi-code takes its model from a variable of its own.
    match options.context.agent.model_variable.as_deref().zip(options.model()) {
        Some((variable, model)) => line.env(variable, model),
        None => line.option("--model", options.model()),
    };
    let instructions = options.context.agent.instructions.as_deref();
    match rules.instructions.map(|rules| rules + instructions.unwrap_or_default()) {
        Some(text) if options.is_here() => {
            line.option("--append-system-prompt-file", &*options.file("claude-rules.md", &text)?)
        }
        text => line.option("--append-system-prompt", text.as_deref().or(instructions)),
    };
    if options.is_interface() {
        line.pair(options.session("--resume"))
    } else {
        line.option("--resume", options.resume)
    };
    Ok((line, Box::new(Claude::new(long_lived, options.resume.is_some()))))
}

fn config_folder(env: &UserEnv) -> PathBuf {
    env.folder("CLAUDE_CONFIG_DIR", ".claude")
}

/// The file in which claude remembers the user's account and their answers to its questions.
fn state_file(env: &UserEnv) -> PathBuf {
    env.folder("CLAUDE_CONFIG_DIR", "").join(".claude.json")
}

fn login_state(env: &UserEnv) -> LoginState {
    let files =
        [state_file(env), config_folder(env).join(".credentials.json"), config_folder(env).join("settings.json")];
    LoginState::found_if(
        LOGIN_VARIABLES.iter().any(|name| env.var(name).is_some()) || files.iter().any(|file| has_content(file)),
    )
}

/// By hand, claude uses a key from the environment only once the user has agreed to. With `-p` it always does.
fn has_stray_key(context: &LaunchContext) -> bool {
    let env = &context.user_env;
    let Some(key) = env.var(API_KEY).map(str::trim) else { return false };
    // A key in the agent's own table is there on purpose.
    if context.env.iter().any(|(name, _)| name == API_KEY) {
        return false;
    }
    let state = read_json(&state_file(env));
    let end = json!(key[key.floor_char_boundary(key.len().saturating_sub(20))..]);
    let was = |answer: &str| state["customApiKeyResponses"][answer].as_array().is_some_and(|ends| ends.contains(&end));
    let has_account = state["oauthAccount"].is_object()
        || env.var("CLAUDE_CODE_OAUTH_TOKEN").is_some()
        || read_json(&config_folder(env).join(".credentials.json"))["claudeAiOauth"].is_object();
    !was("approved") && (has_account || was("rejected"))
}

/// A project's settings are not loaded, because of their hooks and permissions. Where the user trusts the project,
/// its choice of model and provider still holds.
fn projects_provider(context: &LaunchContext) -> Value {
    let mut chosen = json!({});
    let dirs = context.project_dirs();
    // The state file can be large.
    if !dirs.iter().any(|dir| dir.join(".claude").is_dir()) {
        return chosen;
    }
    let state = read_json(&state_file(&context.user_env));
    let is_trusted =
        |dir: &std::path::Path| state["projects"][&*dir.to_string_lossy()]["hasTrustDialogAccepted"] == true;
    // Trust in a folder above the repository does not count, since a stranger's clone may be inside it.
    let Some(outermost) = dirs.iter().rposition(|dir| is_trusted(dir)) else { return chosen };
    for dir in dirs[..=outermost].iter().rev() {
        for file in ["settings.json", "settings.local.json"] {
            let settings = read_json(&dir.join(".claude").join(file));
            for key in PROVIDER_SETTINGS.into_iter().filter(|key| settings[key].is_string()) {
                chosen[key] = settings[key].clone();
            }
            for (name, value) in settings["env"].as_object().into_iter().flatten() {
                if PROVIDER_VARIABLES.iter().any(|start| name.starts_with(start)) {
                    chosen["env"][name] = value.clone();
                }
            }
        }
    }
    chosen
}
