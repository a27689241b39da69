use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::spec::{CliSpec, ConfinedBy, Invocation, LoginSpec, LoginState, Mode, ModelListing, NewConversation};
use super::{LaunchOptions, Line, folder_in, merged};
use crate::agent::UserEnv;
use crate::agent::mcp_servers::{McpSpec, server_copies};
use crate::agent::native::pane::{Naming, PaneSpec};
use crate::agent::native::screen_state::State;
use crate::agent::protocol::acp::Dialect;
use crate::agent::protocol::models::Query;
use crate::agent::rules;
use crate::agent::run_tool::{self, CALL_TIMEOUT_MS};
use crate::agent::user_env::{has_content, read_toml};
use crate::file_tree;
use crate::model::{Access, Failure};
use crate::term::Screen;

pub static SPEC: CliSpec = CliSpec {
    title: "Grok",
    package: "@xai-official/grok",
    tested_versions: &["1.0.41"],
    login: LoginSpec { remedy: "run `grok login`, or set XAI_API_KEY", state: login_state, query: None, retired: None },
    modes: &[Mode::LongLived],
    launch: |options| Box::pin(launch(options)),
    model_listing: ModelListing::Asked(Query::Acp),
    confined_by: ConfinedBy::File,
    command_rules: rules::grok::command_rules,
    reads_unasked: false,
    takes_instructions: false,
    saves_late: false,
    races_on_first_start: false,
    lists_tools_late: true,
    has_web_tools: true,
    mcp: Some(McpSpec {
        read: |env| {
            let file = config_folder(env).join("config.toml");
            let servers = read_toml(&file)["mcp_servers"].clone();
            (file, servers)
        },
        prints_definitions: false,
    }),
    takes_effort_from_file: false,
    new_conversation: NewConversation::NamedByMagui,
    pane: PaneSpec {
        arguments: &[],
        state: state_in_title,
        naming: Naming::Given,
        saved_id: |env, _, id| {
            let folders = file_tree::children(&config_folder(env).join("sessions"));
            folders.iter().any(|folder| has_content(&folder.join(id).join("updates.jsonl"))).then(|| id.to_owned())
        },
        reopen_with: "--resume",
    },
    native: None,
};

const KEY_VARIABLES: [&str; 3] = ["XAI_API_KEY", "GROK_CODE_XAI_API_KEY", "GROK_AUTH_PROVIDER_COMMAND"];
/// What would start other programs, or pay for calls whose answers nobody sees.
const SWITCHED_OFF: &str = "CLAUDE_HOOKS_ENABLED CLAUDE_MCPS_ENABLED CURSOR_HOOKS_ENABLED CURSOR_MCPS_ENABLED \
    CODEX_HOOKS_ENABLED CODEX_MCPS_ENABLED MANAGED_MCPS_ENABLED LSP_TOOLS SUBAGENTS WORKFLOWS REMEMBER_TOOL_APPROVALS \
    TURN_SUMMARY TITLE_REFRESH SESSION_RECAP PROMPT_SUGGESTIONS";
/// The tables of the user's settings, and the files beside them, that would run a program or allow more.
const TABLES_LEFT_OUT: [&str; 6] = ["agent", "folder_trust", "hooks", "mcp_servers", "permission", "plugins"];
const FILES_LEFT_OUT: [&str; 7] =
    ["config.toml", "trusted_folders.toml", "hooks", "hooks-paths", "plugins", "installed-plugins", "lsp.json"];
/// A longer result would go to a file outside the project, which it may not read.
const MAX_RESULT_BYTES: &str = "1000000";
const HOW_TO_RUN: &str = "To run a shell command, call `use_tool` with the `tool_name` `magui__run` and a `tool_input` \
    such as {\"command\": \"git log -3\"}. It is your only shell. `search_tool` describes it.";

async fn launch(options: &LaunchOptions<'_>) -> Result<Invocation, Failure> {
    let project = options.project();
    let mut line = Line { preamble: rules::grok::instructions(&project).await, ..Line::default() };
    let is_bypass = options.context.access == Access::Bypass;
    // This outranks a mode in the user's settings for grok or for claude.
    line.option("--permission-mode", if is_bypass { "bypassPermissions" } else { "default" });
    let profile =
        if options.is_here() && !is_bypass { Some(options.file("grok-agent.md", &profile(options))?) } else { None };
    if options.is_interface() {
        line.pair(options.session("--resume")).option("--agent", profile.as_deref()).words("--no-leader");
    } else {
        line.words("agent --no-leader").option("--agent-profile", profile.as_deref()).words("stdio");
    }
    for feature in SWITCHED_OFF.split_whitespace() {
        line.env(&format!("GROK_{feature}"), "0");
    }
    // Its makers' models can also search on the server's side.
    let web = if options.context.web { "1" } else { "0" };
    line.env("GROK_WEB_FETCH", web).env("GROK_BACKEND_SEARCH", web);
    line.env("GROK_FOLDER_TRUST", "1").env("GROK_MAX_MCP_OUTPUT_BYTES", MAX_RESULT_BYTES);
    if options.is_interface() && options.resume.is_none() {
        line.option("-m", options.model());
    }
    if options.is_here() {
        use_own_home(options, rules::grok::denied(&project)?, &mut line)?;
    }
    let dir = options.context.dir.clone();
    let acp = options.acp(Dialect::Grok, options.model());
    let is_here = options.is_here();
    let acp = acp.escaping(move |text| without_mentions(text, |path| !is_here || dir.join(path).is_file()));
    Ok((line, Box::new(acp)))
}

/// The agent's definition, which lists its tools. grok keeps every tool if it does not know one name in the list.
fn profile(options: &LaunchOptions) -> String {
    let has_run_tool = options.run_tool().is_some();
    let mut tools = vec!["read_file", "grep", "list_dir"];
    if !options.read_only() {
        tools.extend(["write", "search_replace", "todo_write"]);
    }
    if !options.read_only() && !has_run_tool {
        tools.push("run_terminal_cmd");
    }
    if options.context.web {
        tools.extend(["web_search", "web_fetch"]);
    }
    let tools = tools.join(", ");
    let has_servers = has_run_tool || !options.server_names().is_empty();
    let disallowed = if has_servers { "" } else { "disallowedTools: search_tool, use_tool\n" };
    let body = if has_run_tool { HOW_TO_RUN } else { "" };
    format!("---\nname: magui\ndescription: A seat in magui\ntools: {tools}\n{disallowed}---\n{body}\n")
}

/// grok takes rules on permissions only from its home folder, which also says which folders it trusts. So it gets a
/// home that trusts none, with the user's settings, login and conversations.
fn use_own_home(options: &LaunchOptions, denied: Vec<String>, line: &mut Line) -> Result<(), Failure> {
    let env = &options.context.user_env;
    let mut settings = rules::grok::users_settings(&options.project())?;
    line.login = Some(login_kind(env, &settings, options.model()));
    if let Some(tables) = settings.as_object_mut() {
        tables.retain(|name, _| !TABLES_LEFT_OUT.contains(&name.as_str()));
    }
    settings["mcp_servers"] = json!(options.users_servers()?);
    let settings = merged(settings, own_settings(options, denied));
    let settings = toml::to_string(&settings).map_err(|error| Failure::other(error.to_string()))?;
    // The settings may hold keys, and this folder is removed when the agents end.
    let home = folder_in(&server_copies(&options.context.scratch), "grok-home", "config.toml", &settings)?;
    link_home(&config_folder(env), &home)
        .map_err(|error| Failure::other(format!("cannot write to {}: {error}", home.display())))?;
    line.env("GROK_HOME", &home.to_string_lossy()).env("GROK_AUTH_PATH", &login_file(env).to_string_lossy());
    line.env("GROK_DISABLE_AUTOUPDATER", "1");
    Ok(())
}

fn own_settings(options: &LaunchOptions, mut denied: Vec<String>) -> Value {
    if options.read_only() {
        denied.push("Edit".to_owned());
    }
    denied.extend(options.hidden().map(|file| format!("Read({})", globset::escape(&file))));
    // A rule that asks outranks any that allows. Over ACP it is magui that is asked, and it looks at each path.
    let asked: &[&str] = match options.context.access {
        Access::Bypass => &[],
        _ if options.is_interface() => &["Edit", "Bash"],
        _ => &["*"],
    };
    let mut settings = json!({
        "permission": {"deny": denied, "ask": asked, "allow": ["MCPTool(magui__run)"]},
        "session": {"load_envrc": false},
    });
    if let Some((command, args)) = options.run_tool().map(run_tool::RunTool::mcp_server) {
        let server = json!({"command": command, "args": args, "tool_timeout_sec": CALL_TIMEOUT_MS / 1000});
        settings["mcp_servers"] = json!({run_tool::SERVER: server});
    }
    settings
}

fn link_home(users: &Path, home: &Path) -> io::Result<()> {
    // Conversations must outlast this run.
    fs::create_dir_all(users.join("sessions"))?;
    for entry in fs::read_dir(users)? {
        let entry = entry?;
        let link = home.join(entry.file_name());
        if !FILES_LEFT_OUT.iter().any(|name| entry.file_name() == *name) && link.symlink_metadata().is_err() {
            symlink(entry.path(), link)?;
        }
    }
    Ok(())
}

/// grok attaches any file whose path follows an `@`, wherever that file is, and has no switch against it.
/// A word joiner after the `@` stops that, and does not show.
fn without_mentions(text: &str, is_file: impl Fn(&str) -> bool) -> String {
    let mut safe = String::with_capacity(text.len());
    let mut start = 0;
    for (at, _) in text.match_indices('@') {
        let word = text[at + 1..].split_whitespace().next().unwrap_or_default();
        let word = word.trim_start_matches('@');
        // A range of lines may follow the path.
        let mut paths = [word].into_iter().chain(word.rsplit_once(':').map(|(path, _)| path));
        safe += &text[start..=at];
        start = at + 1;
        if paths.any(&is_file) {
            safe.push('\u{2060}');
        }
    }
    safe + &text[start..]
}

fn state_in_title(screen: &Screen) -> State {
    let title = screen.title();
    match title.chars().next() {
        _ if title.contains("Action Required") => State::Asking,
        Some('\u{2800}'..='\u{28ff}') => State::Working,
        Some(_) => State::Idle,
        None => State::Unknown,
    }
}

fn config_folder(env: &UserEnv) -> PathBuf {
    env.folder("GROK_HOME", ".grok")
}

fn login_file(env: &UserEnv) -> PathBuf {
    env.var("GROK_AUTH_PATH").map_or_else(|| config_folder(env).join("auth.json"), PathBuf::from)
}

fn login_state(env: &UserEnv) -> LoginState {
    let settings = read_toml(&config_folder(env).join("config.toml"));
    let has_provider = settings["model"].is_object() || settings["auth"].is_object();
    let has_key = KEY_VARIABLES.iter().any(|name| env.var(name).is_some());
    LoginState::found_if(has_provider || has_key || has_content(&login_file(env)))
}

/// A model's own key comes first, then the saved login, and then the variable.
fn login_kind(env: &UserEnv, settings: &Value, model: Option<&str>) -> String {
    let model = model.or(env.var("GROK_DEFAULT_MODEL")).or(settings["models"]["default"].as_str());
    let model = &settings["model"][model.unwrap_or_default()];
    let kind = match model["env_key"].as_str() {
        _ if model["api_key"].is_string() => "the key in config.toml",
        Some(variable) => variable,
        None if has_content(&login_file(env)) => "grok.com",
        None => KEY_VARIABLES.into_iter().find(|name| env.var(name).is_some()).unwrap_or("config.toml"),
    };
    kind.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_at_sign_before_a_file_is_marked() {
        let marked = |text| without_mentions(text, |path| path == "a.txt").replace('\u{2060}', "!");
        assert_eq!(marked("@a.txt +@a.txt:1-2 @\na.txt @@a.txt"), "@!a.txt +@!a.txt:1-2 @!\na.txt @!@!a.txt");
        assert_eq!(marked("@Override @@ -1 +1 @@ é@b.org @"), "@Override @@ -1 +1 @@ é@b.org @");
    }
}
