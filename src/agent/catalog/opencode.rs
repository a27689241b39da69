use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};
use serde::Serialize;
use serde_json::{Value, json};

use super::spec::{CliSpec, ConfinedBy, Invocation, LoginSpec, LoginState, Mode, ModelListing, NewConversation};
use super::{LaunchOptions, Line, merged};
use crate::agent::mcp_servers::McpSpec;
use crate::agent::native::pane::{Naming, PaneSpec};
use crate::agent::native::screen_state;
use crate::agent::protocol::acp::{Acp, Dialect, ModelChoice};
use crate::agent::protocol::models::Query;
use crate::agent::rules::opencode::{Action, Permissions};
use crate::agent::rules::{self, Project};
use crate::agent::run_tool::{self, CALL_TIMEOUT_MS, RunTool};
use crate::agent::user_env::{has_content, parse_json, read_json};
use crate::agent::{LaunchContext, UserEnv};
use crate::git;
use crate::model::{Access, Failure};

pub static SPEC: CliSpec = CliSpec {
    title: "OpenCode",
    package: "opencode-ai",
    tested_versions: &["1.19.5", "2.2.5"],
    login: LoginSpec { remedy: "run `opencode auth login`", state: login_state, query: None, retired: None },
    modes: &[Mode::LongLived],
    launch: |options| Box::pin(launch(options)),
    model_listing: ModelListing::Asked(Query::Acp),
    confined_by: ConfinedBy::Variables,
    command_rules: rules::opencode::command_rules,
    reads_unasked: false,
    takes_instructions: false,
    saves_late: false,
    races_on_first_start: true,
    lists_tools_late: true,
    has_web_tools: true,
    mcp: Some(McpSpec { read: users_servers, prints_definitions: false }),
    takes_effort_from_file: false,
    new_conversation: NewConversation::MadeByProtocol,
    pane: PaneSpec {
        arguments: &[],
        // Only version 2 reports it.
        state: screen_state::by_status,
        naming: Naming::InTitle(|title| Some(title.strip_prefix("OC | ")?.trim_end_matches('…'))),
        saved_id: session_titled,
        reopen_with: "--session",
    },
    native: None,
};

const INLINE_CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
const PROJECT_FILES: [&str; 3] = [".opencode", "opencode.json", "opencode.jsonc"];

async fn launch(options: &LaunchOptions<'_>) -> Result<Invocation, Failure> {
    let project = options.project();
    let mut permission = permissions(options, &project)?;
    let mut config = json!({"default_agent": "magui", "lsp": false, "formatter": false});
    let mut line = Line::default();
    let mut dir = options.dir();
    // No switch keeps opencode from running a folder's plugins, so it looks at such a folder from an empty one.
    let is_outside = options.is_here() && names_plugins(&options.context.dir);
    let mut instructions = rules::opencode::instructions(&project, !is_outside).await?;
    if is_outside {
        *instructions.get_or_insert_default() += &format!(
            "The project is in {dir}, not in your working folder. Give every tool an absolute path under {dir}.\n"
        );
        permission.set("external_directory", &format!("{dir}/*"), Action::Allow);
        let room = options.context.scratch.join("opencode");
        std::fs::create_dir_all(&room)
            .map_err(|error| Failure::other(format!("cannot make {}: {error}", room.display())))?;
        (dir, line.dir) = (room.to_string_lossy().into_owned(), Some(room));
    }
    match instructions {
        Some(text) if options.is_here() => config["instructions"] = json!([options.file("opencode-rules.md", &text)?]),
        text => line.preamble = text,
    }
    if let Some((program, arguments)) = options.run_tool().map(RunTool::mcp_server) {
        let command = [&[program][..], &arguments].concat();
        // Its snapshots would run git in any repository that a command makes.
        config["snapshot"] = json!(false);
        config["mcp"] = json!({run_tool::SERVER: {"type": "local", "command": command, "timeout": CALL_TIMEOUT_MS}});
    }
    // A title would be a second paid call.
    config["agent"] = json!({"title": {"disable": true}});
    let model = match options.model() {
        Some(model) => ModelChoice::Named(model.to_owned()),
        None if options.is_here() => usual_model(options.context),
        None => ModelChoice::Unmade,
    };
    if options.is_interface() {
        line.option("--session", options.resume);
        if is_version_1(options).await? {
            line.option("-m", options.model());
        } else {
            // OpenCode 2 would otherwise use its background service, which has none of these settings.
            line.words("--standalone");
        }
    } else {
        line.words("acp").env("OPENCODE_PRINT_LOGS", "1").env("OPENCODE_LOG_LEVEL", "ERROR");
    }
    if options.is_here() {
        let mut users = inline_config(&options.context.user_env);
        if let Some(agents) = users.get_mut("agent").and_then(Value::as_object_mut) {
            agents.remove("magui");
        }
        config = merged(users, config);
    }
    line.env(INLINE_CONFIG, &with_own_agent(config, permission)?).env("OPENCODE_DISABLE_PROJECT_CONFIG", "1");
    if options.context.web {
        // Without this, only its makers' own models are offered the search.
        line.env("OPENCODE_ENABLE_EXA", "1");
    }
    Ok((line, Box::new(Acp::new(Dialect::Opencode, &dir, options.resume, model).with_effort(options.effort()))))
}

fn permissions(options: &LaunchOptions, project: &Project) -> Result<Permissions, Failure> {
    let access = options.context.access;
    let mut permissions = Permissions::default();
    permissions.set("*", "*", if access == Access::Bypass { Action::Allow } else { Action::Deny });
    // It keeps to the project by a path's text, and follows any link out of it. So magui looks at each path.
    let checks_paths = options.is_here() && !options.is_interface() && access != Access::Bypass;
    for tool in ["read", "grep", "glob"] {
        permissions.set(tool, "*", if checks_paths { Action::Ask } else { Action::Allow });
    }
    for secrets in ["*.env", "*.env.*"] {
        permissions.set("read", secrets, Action::Deny);
    }
    if matches!(access, Access::Ask | Access::Edit) {
        permissions.set("edit", "*", Action::Ask);
    }
    if matches!(access, Access::Ask | Access::Edit) && options.run_tool().is_none() {
        permissions.set("bash", "*", Action::Ask);
    }
    if options.context.web {
        permissions.set("webfetch", "*", Action::Allow);
        permissions.set("websearch", "*", Action::Allow);
    }
    allow_servers(options, &mut permissions);
    permissions.restrict(project)?;
    if options.run_tool().is_some() {
        permissions.set("magui_run", "*", Action::Allow);
    }
    Ok(permissions)
}

/// A tool is named `SERVER_TOOL`, so a server's pattern also fits any longer name that starts with that server's.
fn allow_servers(options: &LaunchOptions, permissions: &mut Permissions) {
    let named = options.server_names();
    if named.is_empty() || options.context.access == Access::Bypass {
        return;
    }
    let (_, all) = users_servers(&options.context.user_env);
    let mut servers: Vec<&String> = all.as_object().into_iter().flat_map(|servers| servers.keys()).collect();
    servers.retain(|server| named.iter().any(|name| server.starts_with(name)));
    servers.sort_by_key(|server| server.len());
    for server in servers {
        let prefix = server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        permissions.set(&format!("{prefix}_*"), "*", if named.contains(server) { Action::Allow } else { Action::Deny });
    }
    permissions.set("external_directory", "*", Action::Deny);
}

fn users_servers(env: &UserEnv) -> (PathBuf, Value) {
    let mcp = &users_config(env)["mcp"];
    // OpenCode 2 has them one level further down.
    let is_nested = mcp["servers"].is_object() && mcp["servers"]["type"].is_null();
    let file = env.folder("XDG_CONFIG_HOME", ".config").join("opencode/opencode.json");
    (file, if is_nested { &mcp["servers"] } else { mcp }.clone())
}

/// The settings as text, with an agent of our own: the user's settings for the default one would outrank
/// OPENCODE_PERMISSION. A `Value` would sort its permissions, whose order matters.
fn with_own_agent(mut config: Value, permission: Permissions) -> Result<String, Failure> {
    #[derive(Serialize)]
    struct Object<T> {
        #[serde(flatten)]
        sorted: Value,
        #[serde(flatten)]
        ordered: BTreeMap<&'static str, T>,
    }
    let agents = config.as_object_mut().and_then(|config| config.remove("agent")).unwrap_or_default();
    let own = Object { sorted: json!({"mode": "primary"}), ordered: [("permission", permission)].into() };
    let agents = Object { sorted: agents, ordered: [("magui", own)].into() };
    let config = Object { sorted: config, ordered: [("agent", agents)].into() };
    serde_json::to_string(&config).map_err(|error| Failure::other(error.to_string()))
}

/// opencode looks in the folder and above it, as far as the repository's top.
fn names_plugins(dir: &Path) -> bool {
    let top = git::top_of(dir).unwrap_or(Path::new("/"));
    let mut folders = dir.ancestors().take_while(|folder| folder.starts_with(top));
    folders.any(|folder| PROJECT_FILES.iter().any(|name| folder.join(name).exists()))
}

/// The user's own settings, later ones over earlier ones.
fn users_config(env: &UserEnv) -> Value {
    let folder = env.folder("XDG_CONFIG_HOME", ".config").join("opencode");
    let mut files = vec![folder.join("config.json")];
    files.extend(config_files(&folder));
    files.extend(env.var("OPENCODE_CONFIG").map(PathBuf::from));
    files.extend(config_files(&env.home().join(".opencode")));
    files.extend(env.var("OPENCODE_CONFIG_DIR").into_iter().flat_map(|folder| config_files(Path::new(folder))));
    files.iter().map(|file| read_json(file)).chain([inline_config(env)]).fold(json!({}), merged)
}

fn inline_config(env: &UserEnv) -> Value {
    parse_json(env.var(INLINE_CONFIG).unwrap_or_default())
}

fn config_files(folder: &Path) -> [PathBuf; 2] {
    ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name))
}

/// The model that opencode starts with by hand: its default agent's, the settings', or the one that was chosen last.
fn usual_model(context: &LaunchContext) -> ModelChoice {
    let users = users_config(&context.user_env);
    let folders = context.project_dirs().into_iter().rev().flat_map(|dir| [dir.to_owned(), dir.join(".opencode")]);
    let files = folders.flat_map(|folder| config_files(&folder));
    let config = files.map(|file| read_json(&file)).fold(users.clone(), merged);
    let agent = config["default_agent"].as_str().unwrap_or("build");
    let models = [&config["agent"][agent]["model"], &config["agents"][agent]["model"], &config["model"]];
    match models.into_iter().find(|model| !model.is_null()) {
        // opencode reads this by itself, and fills in any {env:NAME}.
        Some(model) if *model == users["model"] && model.as_str().is_none_or(|name| name.contains('{')) => {
            ModelChoice::Made
        }
        Some(Value::String(model)) => ModelChoice::Named(model.clone()),
        _ => last_chosen(&context.user_env).map_or(ModelChoice::Unmade, ModelChoice::Named),
    }
}

fn last_chosen(env: &UserEnv) -> Option<String> {
    let state = read_json(&env.folder("XDG_STATE_HOME", ".local/state").join("opencode/model.json"));
    let last = &state["recent"][0];
    Some(format!("{}/{}", last["providerID"].as_str()?, last["modelID"].as_str()?))
}

fn data_folder(env: &UserEnv) -> PathBuf {
    env.folder("XDG_DATA_HOME", ".local/share").join("opencode")
}

/// The folder's last used conversation whose title starts that way.
fn session_titled(env: &UserEnv, dir: &Path, title: &str) -> Option<String> {
    let path = data_folder(env).join("opencode.db");
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).ok()?;
    ["session_v2", "session"].into_iter().find_map(|table| {
        let query = format!(
            "SELECT id FROM {table} WHERE directory = ?1 AND instr(title, ?2) = 1 ORDER BY time_updated DESC LIMIT 1"
        );
        database.query_row(&query, (dir.to_str()?, title), |row| row.get(0)).ok()
    })
}

fn login_state(env: &UserEnv) -> LoginState {
    let data = data_folder(env);
    let config = users_config(env);
    let is_set_up = env.var("OPENCODE_API_KEY").is_some()
        || has_content(&data.join("auth.json"))
        || ["model", "provider", "providers"].iter().any(|key| !config[key].is_null())
        || last_chosen(env).is_some()
        || has_credentials(&data.join("opencode.db"));
    if is_set_up { LoginState::Found } else { LoginState::NotFoundUsesHosted }
}

/// OpenCode 2 keeps its logins in its database.
fn has_credentials(database: &Path) -> bool {
    let database = Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_ONLY);
    database.and_then(|database| database.query_row("SELECT 1 FROM credential", [], |_| Ok(()))).is_ok()
}

async fn is_version_1(options: &LaunchOptions<'_>) -> Result<bool, Failure> {
    let said = options.output_of("--version").await?;
    Ok(said.split_whitespace().last().is_some_and(|version| version.starts_with("1.") || version.starts_with("0.")))
}
