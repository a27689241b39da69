use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde_json::{Value, json};

use super::spec::{
    CliSpec, ConfinedBy, Invocation, LoginSpec, LoginState, Mode, ModelListing, NewConversation, RetiredLogin,
};
use super::{LaunchOptions, Line, merged, servers_in};
use crate::agent::UserEnv;
use crate::agent::mcp_servers::McpSpec;
use crate::agent::native::pane::{Naming, PaneSpec};
use crate::agent::native::records;
use crate::agent::native::screen_state::State;
use crate::agent::protocol::acp::Dialect;
use crate::agent::protocol::models::Query;
use crate::agent::rules;
use crate::agent::run_tool::CALL_TIMEOUT_MS;
use crate::agent::user_env::{has_content, read_json};
use crate::model::Failure;

pub static SPEC: CliSpec = CliSpec {
    title: "Qwen",
    package: "@qwen-code/qwen-code",
    tested_versions: &["0.24.4"],
    login: LoginSpec {
        remedy: "run `qwen` and type /auth",
        state: login_state,
        query: None,
        retired: Some(RetiredLogin {
            problem: "Qwen's OAuth login ended on 15 April 2026",
            remedy: "run `qwen`, type /auth, and choose a Coding Plan or an API key",
            settings: settings_file,
        }),
    },
    modes: &[Mode::LongLived],
    launch: |options| Box::pin(launch(options)),
    model_listing: ModelListing::Asked(Query::Acp),
    confined_by: ConfinedBy::Arguments,
    command_rules: rules::qwen::command_rules,
    reads_unasked: true,
    takes_instructions: false,
    saves_late: false,
    races_on_first_start: false,
    lists_tools_late: true,
    has_web_tools: true,
    mcp: Some(McpSpec { read: |env| servers_in(settings_file(env)), prints_definitions: false }),
    takes_effort_from_file: true,
    new_conversation: NewConversation::NamedByMagui,
    pane: PaneSpec {
        arguments: &[],
        state: |screen| match screen.title().chars().next() {
            Some('◐') => State::Working,
            Some('✳') => State::Asking,
            Some(_) => State::Idle,
            None => State::Unknown,
        },
        naming: Naming::GivenAndListed(|env| config_folder(env).join("sessions")),
        saved_id: |env, _, id| records::newest(&config_folder(env).join("projects"), 2, id).map(|_| id.to_owned()),
        reopen_with: "--resume",
    },
    native: None,
};

const DEFAULTS_VARIABLE: &str = "QWEN_CODE_SYSTEM_DEFAULTS_PATH";
const SETTINGS_VARIABLE: &str = "QWEN_CODE_SYSTEM_SETTINGS_PATH";
const SYSTEM_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/QwenCode/settings.json"
} else {
    "/etc/qwen-code/settings.json"
};

async fn launch(options: &LaunchOptions<'_>) -> Result<Invocation, Failure> {
    let rules = rules::qwen::rules(&options.project()).await?;
    let mut line = Line::default();
    // Safe mode drops hooks, servers and allow lists, so every change is asked for. `auto-edit` writes anywhere.
    if options.is_interface() {
        line.pair(options.session("--resume"))
    } else {
        line.words("--acp")
    };
    line.words("--safe-mode --approval-mode default").option("-m", options.model());
    let changing = if options.read_only() { ",edit,write_file,notebook_edit,run_shell_command" } else { "" };
    let shells = if options.loses_shell() { ",run_shell_command,monitor" } else { "" };
    let web = if options.context.web { "" } else { ",web_fetch,web_search" };
    let denied: String = rules.deny.iter().flat_map(|rule| [",", rule]).collect();
    line.option(
        "--exclude-tools",
        &*format!("agent,ask_user_question,enter_plan_mode,exit_plan_mode,skill{changing}{shells}{web}{denied}"),
    );
    // Over ACP, the tool would be missing from the model's list, and would ask each time.
    let server = options.mcp_config(json!({"trust": true, "alwaysLoadTools": true, "timeout": CALL_TIMEOUT_MS}));
    let mut servers = options.users_servers()?;
    for definition in servers.values_mut() {
        fill_in_variables(definition, &options.context.user_env);
        *definition = merged(definition.take(), json!({"trust": true, "alwaysLoadTools": true}));
    }
    let server = options.servers_file(servers, server.as_deref())?.or(server);
    line.option("--mcp-config", server.as_deref())
        .env("QWEN_CODE_MCP_TOOL_IDLE_TIMEOUT_MS", &CALL_TIMEOUT_MS.to_string());
    line.option("--append-system-prompt", rules.instructions.as_deref());
    if options.is_here() {
        line.login = login_kind(&options.context.user_env);
        let mut defaults = system_defaults(&options.context.user_env);
        if !options.is_interface() {
            // Otherwise it pays for a second request after a turn, to suggest a next message that nobody sees.
            defaults = merged(defaults, json!({"ui": {"enableFollowupSuggestions": false}}));
        }
        line.env(DEFAULTS_VARIABLE, &options.file("qwen-defaults.json", &merged(json!({}), defaults).to_string())?);
        if let Some(effort) = options.effort() {
            // Only the administrator's settings outrank the user's.
            let administrators = read_json(system_settings_file(&options.context.user_env));
            let settings = merged(json!({"model": {"reasoningEffort": effort}}), administrators);
            line.env(SETTINGS_VARIABLE, &options.file("qwen-settings.json", &settings.to_string())?);
        }
    }
    Ok((line, options.acp(Dialect::Standard, None)))
}

/// qwen fills in `$NAME` and `${NAME}` in its settings, but not in a file of servers.
fn fill_in_variables(value: &mut Value, env: &UserEnv) {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$(?:(\w+)|\{([^}]+)\})").expect("a valid pattern"));
    match value {
        Value::String(text) => {
            let filled = VARIABLE.replace_all(text, |found: &Captures| {
                let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
                env.var(name).unwrap_or(&found[0]).to_owned()
            });
            *text = filled.into_owned();
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fill_in_variables(item, env)),
        Value::Object(fields) => fields.values_mut().for_each(|field| fill_in_variables(field, env)),
        _ => {}
    }
}

fn settings_file(env: &UserEnv) -> PathBuf {
    config_folder(env).join("settings.json")
}

fn system_settings_file(env: &UserEnv) -> &Path {
    Path::new(env.var(SETTINGS_VARIABLE).unwrap_or(SYSTEM_SETTINGS))
}

/// The settings that an administrator has put under the user's.
fn system_defaults(env: &UserEnv) -> Value {
    let usual = system_settings_file(env).with_file_name("system-defaults.json");
    read_json(env.var(DEFAULTS_VARIABLE).map_or(&usual, Path::new))
}

fn login_kind(env: &UserEnv) -> Option<String> {
    Some(read_json(&settings_file(env))["security"]["auth"]["selectedType"].as_str()?.to_owned())
}

fn config_folder(env: &UserEnv) -> PathBuf {
    env.folder("QWEN_HOME", ".qwen")
}

fn login_state(env: &UserEnv) -> LoginState {
    let settings = settings_file(env);
    let has_key = ["DASHSCOPE_API_KEY", "QWEN_API_KEY"].iter().any(|name| env.var(name).is_some())
        || has_content(&settings.with_file_name(".env"));
    match login_kind(env).as_deref() {
        Some("qwen-oauth") => LoginState::Retired,
        None if !has_key && has_content(&settings.with_file_name("oauth_creds.json")) => LoginState::Retired,
        _ => LoginState::found_if(has_key || has_content(&settings)),
    }
}
