use std::path::PathBuf;

use serde_json::{Value, json};

use super::spec::{
    CliSpec, ConfinedBy, Invocation, LoginQuery, LoginSpec, LoginState, Mode, ModelListing, NewConversation,
};
use super::{LaunchOptions, Line};
use crate::agent::mcp_servers::McpSpec;
use crate::agent::native::pane::{Naming, PaneSpec};
use crate::agent::native::records::{MIN_ID_LENGTH, Records};
use crate::agent::native::screen_state;
use crate::agent::protocol::codex::Codex;
use crate::agent::protocol::codex_exec::CodexExec;
use crate::agent::protocol::models::Query;
use crate::agent::rules;
use crate::agent::run_tool::{self, CALL_TIMEOUT_MS, RunTool};
use crate::agent::user_env::{has_content, read_toml};
use crate::agent::{LaunchContext, UserEnv, native};
use crate::model::{Access, Effort, Failure};

pub static SPEC: CliSpec = CliSpec {
    title: "Codex",
    package: "@openai/codex",
    tested_versions: &["0.177.4"],
    login: LoginSpec {
        remedy: "run `codex login`",
        state: login_state,
        query: Some(LoginQuery { arguments: &["login", "status"], sign: "logged in" }),
        retired: None,
    },
    modes: &[Mode::LongLived, Mode::OneShot],
    launch: |options| Box::pin(launch(options)),
    model_listing: ModelListing::Asked(Query::Codex),
    confined_by: ConfinedBy::Arguments,
    command_rules: rules::codex::command_rules,
    reads_unasked: false,
    takes_instructions: false,
    saves_late: false,
    races_on_first_start: false,
    lists_tools_late: false,
    has_web_tools: true,
    mcp: Some(McpSpec { read: users_servers, prints_definitions: true }),
    takes_effort_from_file: false,
    new_conversation: NewConversation::ShownInTitle,
    pane: PaneSpec {
        // Its daemon would not outlive the pane, and others may be using it. Only the title tells a thread's id.
        arguments: &["--no-daemon", "-c", r#"tui.terminal_title=["thread-id"]"#],
        state: screen_state::by_status,
        naming: Naming::InTitle(|title| {
            Some(title.trim_end_matches(['.', '…'])).filter(|id| id.len() >= MIN_ID_LENGTH)
        }),
        saved_id: |env, _, id| Some(Records::find(&native::codex::SPEC, env, id)?.id),
        reopen_with: "resume",
    },
    native: Some(&native::codex::SPEC),
};

const API_KEY: &str = "CODEX_API_KEY";

async fn launch(options: &LaunchOptions<'_>) -> Result<Invocation, Failure> {
    let mut line = Line::default();
    let project = options.project();
    let rules = rules::codex::Rules::of(&project);
    let is_trusted = may_trust(options, &rules);
    let mut config = confinement(options, is_trusted && rules.has_command_rules());
    load_rules(options, &rules, is_trusted, &mut config).await?;
    // Left unset, it searches its makers' cache of the web.
    config["web_search"] = json!(if options.context.web { "live" } else { "disabled" });
    if let Some(effort) = options.effort() {
        config["model_reasoning_effort"] = if effort == Effort::Max { json!("xhigh") } else { json!(effort) };
    }
    // codex would merge the project's definition into the user's.
    if (is_trusted || rules.is_trusted_by_user())
        && let Some(name) = rules.servers().iter().find(|name| options.server_names().contains(name))
    {
        let failure = Failure::other(format!("the project's .codex/config.toml redefines your MCP server `{name}`"));
        return Err(failure.with_remedy("give one of the two another name"));
    }
    let model = options.model_or(projects_model);
    if options.mode == Mode::LongLived {
        add_users_servers(options, &mut config);
        add_run_tool(options, &mut config);
        let (approval, sandbox) = match options.context.access {
            Access::ReadOnly | Access::Plan => ("never", "readOnly"),
            Access::Ask => ("untrusted", "workspaceWrite"),
            Access::Edit => ("never", "workspaceWrite"),
            Access::Bypass => ("never", "dangerFullAccess"),
        };
        let mut thread = json!({"cwd": options.dir(), "approvalPolicy": approval, "model": model, "config": config});
        if let Some(id) = options.resume {
            (thread["threadId"], thread["excludeTurns"]) = (json!(id), json!(true));
        }
        line.words("app-server");
        let key = if options.is_here() { options.context.user_env.var(API_KEY) } else { None };
        if key.is_some() {
            // Otherwise logging in with the key would replace the user's own login on disk.
            line.option("-c", r#"cli_auth_credentials_store="ephemeral""#);
        }
        return Ok((line, Box::new(Codex::new(thread, sandbox, key.map(str::to_owned)))));
    }
    if options.context.access == Access::Ask && !options.is_interface() {
        return Err(Failure::other("this version of codex has no app-server, so it cannot ask before it edits"));
    }

    for server in mcp_servers(options).await? {
        config["mcp_servers"][server] = json!({"enabled": false});
    }
    add_users_servers(options, &mut config);
    add_run_tool(options, &mut config);
    config["approval_policy"] = json!("never");
    if options.is_interface() {
        // The title is the only place where a new thread tells its id. Codex counts the tips that it has shown in
        // the user's configuration.
        config["tui"] = json!({"terminal_title": ["thread-id"], "show_tooltips": false});
        line.option("resume", options.resume).words("--no-daemon");
    } else {
        line.words("exec --json --skip-git-repo-check");
        // A version that has no app-server has no profiles either.
        if options.read_only() {
            if let Some(config) = config.as_object_mut() {
                config.retain(|key, _| !key.contains("permissions"))
            }
            line.words("-s read-only --ignore-rules");
        }
    }
    for (key, value) in config.as_object().into_iter().flatten() {
        let value = toml::Value::try_from(value).map_err(|error| Failure::other(error.to_string()))?;
        line.option("-c", &*format!("{key}={value}"));
    }
    line.option("-m", model.as_deref());
    if !options.is_interface() {
        line.option("resume", options.resume).words("-");
    }
    Ok((line, Box::new(CodexExec::new(options.resume.is_some()))))
}

/// codex has their definitions from its own settings.
fn add_users_servers(options: &LaunchOptions, config: &mut Value) {
    for name in options.server_names() {
        config["mcp_servers"][name] =
            json!({"required": true, "omit_tools_from": ["deferred"], "default_tools_approval_mode": "approve"});
    }
}

fn users_servers(env: &UserEnv) -> (PathBuf, Value) {
    let file = home(env).join("config.toml");
    let servers = read_toml(&file)["mcp_servers"].clone();
    (file, servers)
}

/// It has no tools for reading, so it then reads through the sandbox too.
fn add_run_tool(options: &LaunchOptions, config: &mut Value) {
    let Some((command, args)) = options.run_tool().map(RunTool::mcp_server) else { return };
    config["features"]["shell_tool"] = json!(false);
    config["mcp_servers"][run_tool::SERVER] = json!({
        "command": command,
        "args": args,
        "enabled": true,
        "required": true,
        // Otherwise the model would have to search for it.
        "omit_tools_from": ["deferred"],
        "default_tools_approval_mode": "approve",
        "tool_timeout_sec": CALL_TIMEOUT_MS / 1000,
    });
}

/// Whether codex may load the project's `.codex`, which is the only way to have its forbidden commands refused.
fn may_trust(options: &LaunchOptions, rules: &rules::codex::Rules) -> bool {
    // A rule that allows a command would skip the question, and an old version has no profile to keep it sandboxed.
    let allow_rules_would_count = options.context.access == Access::Ask || options.mode == Mode::OneShot;
    if !options.is_here() || allow_rules_would_count && rules.has_command_rules() {
        return false;
    }
    // Its interface asks the user about trust, and magui answers for them only to keep a forbidden command refused.
    let leaves_it_to_user = options.is_interface() && !rules.has_command_rules();
    rules.is_trusted_by_user() || rules.has_only_command_rules() && !leaves_it_to_user
}

/// Has codex load the project's rules, or else hands it the instructions.
async fn load_rules(
    options: &LaunchOptions<'_>,
    rules: &rules::codex::Rules<'_>,
    is_trusted: bool,
    config: &mut Value,
) -> Result<(), Failure> {
    if is_trusted {
        rules.check().await?;
        for folder in rules.folders() {
            config["projects"][&*folder.to_string_lossy()] = json!({"trust_level": "trusted"});
        }
        // codex does not list these, if only this setting makes it trust the folder.
        for server in rules.servers() {
            config["mcp_servers"][server] = json!({"enabled": false});
        }
        // Under a profile, it takes the folder that it may write to for the project's top, and looks no higher.
        if options.run_tool().is_none() || rules.folders().len() == 1 {
            return Ok(());
        }
    } else if !options.read_only() {
        // Otherwise codex writes the folder into the user's configuration as trusted.
        config["projects"] = json!({options.dir(): {"trust_level": "untrusted"}});
    }
    // Also where codex would load them, since a conversation can go on with other rights.
    if let Some(text) = rules.developer_instructions().await {
        config["developer_instructions"] = json!(text);
    }
    if options.is_here() || !config["developer_instructions"].is_null() {
        config["project_doc_max_bytes"] = json!(0);
    }
    Ok(())
}

/// The settings to put over the user's own.
fn confinement(options: &LaunchOptions, loads_command_rules: bool) -> Value {
    // These run code outside the sandbox.
    let mut config = json!({"notify": [], "features": {"hooks": false, "plugins": false, "apps": false}});
    // A login shell may set PATH anew, without the helper.
    if options.context.helper.is_some() {
        config["allow_login_shell"] = json!(false);
    }
    let mut filesystem: Value = options.hidden().map(|file| (file, "deny")).collect();
    if options.read_only() || loads_command_rules {
        // A command that a rule allows runs unsandboxed and can write. But codex never leaves the sandbox of a
        // profile that hides a path, and this one hides the others' answers.
        filesystem[&*options.context.scratch.join("events.jsonl").to_string_lossy()] = json!("deny");
    }
    // With its own shell and the right to edit, it has to read the toolchains, wherever they are.
    let keeps_to_project = options.is_here() && (options.read_only() || options.run_tool().is_some());
    if keeps_to_project {
        filesystem[":minimal"] = json!("read");
        filesystem[&*options.project().top().to_string_lossy()] = json!("read");
        if !options.read_only() {
            filesystem[options.dir()] = json!("write");
        }
        config["permissions"] = json!({"magui": {"filesystem": filesystem}});
        config["default_permissions"] = json!("magui");
    } else if options.read_only() {
        filesystem[":root"] = json!("read");
        config["permissions"] = json!({"magui": {"filesystem": filesystem}});
        config["default_permissions"] = json!("magui");
    } else if options.context.access == Access::Bypass {
        config["sandbox_mode"] = json!("danger-full-access");
    } else if filesystem == json!({}) {
        config["sandbox_mode"] = json!("workspace-write");
    } else {
        config["permissions"] = json!({"magui": {"extends": ":workspace", "filesystem": filesystem}});
        config["default_permissions"] = json!("magui");
    }
    config
}

/// The names of the MCP servers that codex would start here.
async fn mcp_servers(options: &LaunchOptions<'_>) -> Result<Vec<String>, Failure> {
    let listing = options.output_of("mcp list --json -c features.plugins=false").await?;
    // A wrapper may print anything first.
    let list_at = |(start, _)| serde_json::from_str::<Vec<Value>>(&listing[start..]).ok();
    let servers = listing.match_indices('[').find_map(list_at).unwrap_or_default();
    Ok(servers.iter().filter_map(|server| Some(server["name"].as_str()?.to_owned())).collect())
}

fn home(env: &UserEnv) -> PathBuf {
    env.folder("CODEX_HOME", ".codex")
}

/// OPENAI_API_KEY alone is no login. A keyring leaves no file, so a settings file counts as a sign of one.
fn login_state(env: &UserEnv) -> LoginState {
    let config = home(env).join("config.toml");
    let has_own_provider = read_toml(&config)["model_provider"].as_str().is_some_and(|name| name != "openai");
    if env.var(API_KEY).is_some() || has_own_provider {
        return LoginState::NotNeeded;
    }
    LoginState::found_if(has_content(&home(env).join("auth.json")) || has_content(&config))
}

/// A seat that edits may not load the project's settings. Where the user trusts the project, its model still holds.
fn projects_model(context: &LaunchContext) -> Option<String> {
    let config = read_toml(&home(&context.user_env).join("config.toml"));
    let dirs = context.project_dirs();
    let trust = dirs.iter().find_map(|dir| config["projects"][&*dir.to_string_lossy()]["trust_level"].as_str());
    if trust != Some("trusted") {
        return None;
    }
    dirs.iter().find_map(|dir| Some(read_toml(&dir.join(".codex/config.toml"))["model"].as_str()?.to_owned()))
}
