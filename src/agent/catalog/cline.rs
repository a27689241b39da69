use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::spec::{CliSpec, ConfinedBy, Invocation, LoginSpec, LoginState, Mode, ModelListing, NewConversation};
use super::{LaunchOptions, Line, folder_in, merged, servers_in};
use crate::agent::UserEnv;
use crate::agent::mcp_servers::McpSpec;
use crate::agent::native::pane::{Naming, PaneSpec};
use crate::agent::native::screen_state;
use crate::agent::protocol::Lenient;
use crate::agent::protocol::acp::{Acp, Dialect, ModelChoice};
use crate::agent::protocol::models::Query;
use crate::agent::rules;
use crate::agent::user_env::{read_json, read_text};
use crate::file_tree;
use crate::model::{Access, Effort, Failure};

pub static SPEC: CliSpec = CliSpec {
    title: "Cline",
    package: "cline",
    tested_versions: &["3.0.76"],
    login: LoginSpec { remedy: "run `cline auth`", state: login_state, query: None, retired: None },
    modes: &[Mode::LongLived],
    launch: |options| Box::pin(launch(options)),
    model_listing: ModelListing::Asked(Query::Acp),
    confined_by: ConfinedBy::File,
    command_rules: |_| Ok(Default::default()),
    reads_unasked: false,
    takes_instructions: false,
    saves_late: false,
    races_on_first_start: true,
    lists_tools_late: false,
    has_web_tools: true,
    mcp: Some(McpSpec {
        read: |env| servers_in(settings_file(env, "CLINE_MCP_SETTINGS_PATH", "cline_mcp_settings.json")),
        prints_definitions: false,
    }),
    takes_effort_from_file: false,
    new_conversation: NewConversation::MadeByFirstTurn,
    pane: PaneSpec {
        arguments: &[],
        state: |screen| screen_state::by_dialog(&["Approve tool call?"], screen),
        naming: Naming::InTitle(|title| title.strip_prefix("> ")),
        saved_id: session_with_message,
        reopen_with: "--id",
    },
    native: None,
};

/// Tools that start other agents, and the search, which sees only the working folder.
const NEVER: &str = "spawn_agent ux_verifier ask_question skills search_codebase team_spawn_teammate \
    team_shutdown_teammate team_status team_task team_run_task team_cancel_run team_list_runs team_await_runs \
    team_send_message team_broadcast team_read_mailbox team_mission_log team_cleanup team_create_outcome \
    team_attach_outcome_fragment team_review_outcome_fragment team_finalize_outcome team_list_outcomes";
/// It finds the login for these by itself.
const OWN_PROVIDERS: [&str; 2] = ["cline", "cline-pass"];
/// The longest that it will wait for a server's tool.
const CALL_TIMEOUT_SECONDS: u32 = 3600;

async fn launch(options: &LaunchOptions<'_>) -> Result<Invocation, Failure> {
    let env = &options.context.user_env;
    let mut line = Line::default();
    // With this, it asks before each call of a tool.
    line.words("--auto-approve false").option("--thinking", options.effort().map(effort_name));
    // Otherwise it leaves the work to a daemon, which has none of these settings and outlives it.
    line.env("CLINE_SESSION_BACKEND_MODE", "local").env("CLINE_NO_AUTO_UPDATE", "1");
    let mut dir = options.dir();
    let mut model = options.model().map(str::to_owned);
    if options.is_here() {
        let room = empty_folder(options).await?;
        dir = room.to_string_lossy().into_owned();
        line.dir = Some(room);
        // It would take a repository that holds the folder for the project.
        line.env("GIT_CEILING_DIRECTORIES", &options.context.scratch.to_string_lossy());
        line.env("CLINE_GLOBAL_SETTINGS_PATH", &options.file("cline-settings.json", &settings(options).to_string())?);
        line.env("CLINE_MCP_SETTINGS_PATH", &servers_file(options)?);
        let usual_model = keep_provider(options, &mut line);
        model = model.or(usual_model);
    }
    if let Some(model) = &model {
        // It chooses its tools as it loads a conversation, before it can be told the model.
        line.env("CLINE_MODEL", model);
    }
    if options.is_interface() {
        line.env("CLINE_DISABLE_CLINE_PASS_NOTICE", "1");
        line.words("--tui").option("--id", options.resume).option("--model", options.model());
        // Only this keeps its interface from the daemon. It also moves its data, so that is put back.
        line.env("CLINE_SANDBOX", "1").env("CLINE_SANDBOX_DATA_DIR", &data_folder(env).to_string_lossy());
    } else {
        line.words("--acp");
    }
    let model = model.map_or(ModelChoice::Made, ModelChoice::Named);
    Ok((line, Box::new(Acp::new(Dialect::Cline, &dir, options.resume, model))))
}

fn effort_name(effort: Effort) -> &'static str {
    if effort == Effort::Max { "xhigh" } else { effort.into() }
}

/// cline runs the hooks and plugins of its working folder, and has no switch against that. So it works from a folder
/// that holds nothing but the project's instructions.
async fn empty_folder(options: &LaunchOptions<'_>) -> Result<PathBuf, Failure> {
    let dir = options.dir();
    let mut text = rules::cline::instructions(&options.project()).await.unwrap_or_default();
    text +=
        &format!("The project is in {dir}, not in your working folder. Give each file's absolute path under {dir}.\n");
    if options.run_tool().is_some() {
        text += "`magui__run` runs a command in the project. Use it to list and search files.\n";
    } else if !options.read_only() {
        text += &format!("Begin each command with `cd {} &&`.\n", shell_words::quote(&dir));
    }
    folder_in(&options.context.scratch, "cline", ".clinerules/project.md", &text)
}

/// It takes no server over ACP.
fn servers_file(options: &LaunchOptions) -> Result<String, Failure> {
    let run_tool = options.mcp_config(json!({"timeout": CALL_TIMEOUT_SECONDS}));
    match options.servers_file(options.users_servers()?, run_tool.as_deref())? {
        Some(file) => Ok(file),
        None => options.file("cline-servers.json", run_tool.as_deref().unwrap_or(r#"{"mcpServers": {}}"#)),
    }
}

/// The user's settings, less the tools that this seat may not have.
fn settings(options: &LaunchOptions) -> Value {
    let env = &options.context.user_env;
    let users = read_json(&settings_file(env, "CLINE_GLOBAL_SETTINGS_PATH", "global-settings.json"));
    let mut disabled: Vec<&str> = users["disabledTools"].items().iter().map(Value::text).collect();
    disabled.extend(NEVER.split_whitespace());
    if options.read_only() {
        disabled.extend(["editor", "apply_patch"]);
    }
    if options.read_only() || options.run_tool().is_some() {
        disabled.push("run_commands");
    }
    let has_web = options.context.web || options.context.access == Access::Bypass;
    if !has_web {
        disabled.push("fetch_web_content");
    }
    let own = json!({"disabledTools": disabled, "tools": {"web_search": {"enabled": has_web}}});
    merged(users.clone(), own)
}

/// Over ACP, cline forgets which provider the user chose, and its key. Returns the model that was chosen for it.
fn keep_provider(options: &LaunchOptions, line: &mut Line) -> Option<String> {
    let env = &options.context.user_env;
    let saved = providers(env);
    let has_key = env.var("CLINE_API_KEY").is_some();
    // A key with no provider is for its makers' own.
    let last_used = if has_key { None } else { saved["lastUsedProvider"].as_str() };
    let provider = env.var("CLINE_PROVIDER").or(last_used).unwrap_or("cline");
    let settings = &saved["providers"][provider]["settings"];
    line.env("CLINE_PROVIDER", provider).login = Some(provider.to_owned());
    if !has_key && !OWN_PROVIDERS.contains(&provider) {
        let keys = [&settings["auth"]["accessToken"], &settings["apiKey"], &settings["auth"]["apiKey"]];
        // It will not start with no key, and takes a blank one for none.
        line.env("CLINE_API_KEY", keys.into_iter().map(Value::text).find(|key| !key.is_empty()).unwrap_or(" "));
    }
    env.var("CLINE_MODEL").or(settings["model"].as_str()).map(str::to_owned)
}

fn data_folder(env: &UserEnv) -> PathBuf {
    env.var("CLINE_DATA_DIR").map_or_else(|| env.folder("CLINE_DIR", ".cline").join("data"), PathBuf::from)
}

fn settings_file(env: &UserEnv, variable: &str, name: &str) -> PathBuf {
    env.var(variable).map_or_else(|| data_folder(env).join("settings").join(name), PathBuf::from)
}

fn providers(env: &UserEnv) -> Value {
    read_json(&settings_file(env, "CLINE_PROVIDER_SETTINGS_PATH", "providers.json"))
}

fn login_state(env: &UserEnv) -> LoginState {
    let has_provider = providers(env)["providers"].as_object().is_some_and(|saved| !saved.is_empty());
    LoginState::found_if(has_provider || env.var("CLINE_API_KEY").is_some())
}

/// The folder's newest conversation that has a message which starts that way. The window's title shows the last one.
fn session_with_message(env: &UserEnv, dir: &Path, start: &str) -> Option<String> {
    let quoted = json!(start.trim_end_matches(['.', '…'])).to_string();
    let mut folders = file_tree::children(&data_folder(env).join("sessions"));
    // An id begins with its time.
    folders.sort();
    folders.iter().rev().find_map(|folder| {
        let id = folder.file_name()?.to_str()?;
        let is_here = Path::new(read_json(&folder.join(format!("{id}.json")))["cwd"].text()) == dir;
        let has_it =
            is_here && read_text(&folder.join(format!("{id}.messages.json"))).contains(quoted.trim_matches('"'));
        has_it.then(|| id.to_owned())
    })
}
