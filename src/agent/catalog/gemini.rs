use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::spec::{
    CliSpec, ConfinedBy, Invocation, LoginSpec, LoginState, Mode, ModelListing, NewConversation, RetiredLogin,
};
use super::{LaunchOptions, Line, merged, servers_in};
use crate::agent::mcp_servers::McpSpec;
use crate::agent::native::pane::{Naming, PaneSpec};
use crate::agent::native::records::Records;
use crate::agent::protocol::acp::Dialect;
use crate::agent::protocol::gemini::Gemini;
use crate::agent::protocol::models::Query;
use crate::agent::rules;
use crate::agent::run_tool::RunTool;
use crate::agent::user_env::{has_content, read_json, read_text};
use crate::agent::{LaunchContext, UserEnv, native};
use crate::model::{Access, Effort, Failure, dotenv};

pub static SPEC: CliSpec = CliSpec {
    title: "Gemini",
    package: "@google/gemini-cli",
    tested_versions: &["0.72.0"],
    login: LoginSpec {
        remedy: "run `gemini` and type /auth, or set GEMINI_API_KEY",
        state: login_state,
        query: None,
        retired: Some(RetiredLogin {
            problem: "Gemini CLI no longer serves personal Google accounts",
            remedy: "run `gemini`, type /auth, and choose an API key or Vertex AI",
            settings: settings_file,
        }),
    },
    modes: &[Mode::LongLived, Mode::OneShot],
    launch: |options| Box::pin(launch(options)),
    model_listing: ModelListing::Asked(Query::Acp),
    confined_by: ConfinedBy::File,
    command_rules: |_| Ok(Default::default()),
    reads_unasked: false,
    takes_instructions: false,
    saves_late: false,
    races_on_first_start: false,
    lists_tools_late: false,
    has_web_tools: true,
    mcp: Some(McpSpec { read: |env| servers_in(settings_file(env)), prints_definitions: false }),
    takes_effort_from_file: true,
    new_conversation: NewConversation::NamedByMagui,
    pane: PaneSpec {
        arguments: &[],
        state: native::gemini::state_with_dialogs,
        naming: Naming::Given,
        saved_id: |env, _, id| {
            // It makes the record as it starts, and reopens none that has no message.
            let records = Records::find(&native::gemini::SPEC, env, id)?;
            records.mentions(r#""type":"user""#).then_some(records.id)
        },
        reopen_with: "--resume",
    },
    native: Some(&native::gemini::SPEC),
};

const HOME_VARIABLE: &str = "GEMINI_CLI_HOME";
const LOGIN_VARIABLES: [&str; 4] =
    ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA"];
/// How the names of the variables that choose the model and the provider begin.
const PROVIDER_VARIABLES: [&str; 5] = ["GEMINI_API_", "GEMINI_MODEL", "GOOGLE_", "CODE_ASSIST_", "HTTPS_PROXY"];

const READING: [&str; 6] =
    ["read_file", "read_many_files", "list_directory", "glob", "grep_search", "search_file_content"];
const WRITING: [&str; 3] = ["write_file", "replace", "run_shell_command"];
const WEB: [&str; 2] = ["google_web_search", "web_fetch"];

/// Runs inside gemini, after any wrapper has set PATH. Until it has reported to magui, no command is allowed unasked.
/// If magui's `bash` is gone, no other is started in its place.
const PRELOAD: &str = r#"const { folder, socket } = SETTINGS;
process.env.PATH = `${folder}:${process.env.PATH}`;
const children = require("node:child_process"), spawn = children.spawn;
children.spawn = (file, ...rest) => spawn(/(^|\/)bash$/.test(file) ? `${folder}/bash` : file, ...rest);
require("node:module").syncBuiltinESMExports();
require("node:net").connect(socket).on("error", () => {}).end('"describe"\n').resume();
"#;

/// As it starts, gemini deletes every conversation that has no message yet, though another seat may have just opened or
/// loaded it. This hides the last day's conversations from that clean-up.
const SPARE_CONVERSATIONS: &str = r#"const files = require("node:fs"), readdir = files.promises.readdir;
const isOld = (path) => Date.now() - files.statSync(path, { throwIfNoEntry: false })?.mtimeMs > 24 * 60 * 60 * 1000;
files.promises.readdir = async (folder, ...rest) => {
  const isCleanUp = /\/chats$/.test(folder) && new Error().stack.includes("cleanupExpiredSessions");
  const names = await readdir(folder, ...rest);
  return isCleanUp ? names.filter((name) => isOld(`${folder}/${name.name ?? name}`)) : names;
};
require("node:module").syncBuiltinESMExports();
"#;

/// gemini starts no MCP server in a folder that it does not trust, not even the user's own. This has the folder count as
/// trusted for the three functions that start one. They know only the user's servers, since no other file was loaded.
const START_SERVERS: &str = r#"const starts = /isTrustedFolder .*\n.* (\S+\.)?(startConfiguredMcpServers|maybeDiscoverMcpServer|createTransport) /;
process.env = new Proxy(process.env, {
  get: (env, name) => (name === "GEMINI_CLI_TRUST_WORKSPACE" && starts.test(new Error().stack) ? "true" : env[name]),
  set: (env, name, value) => Reflect.set(env, name, value),
});
"#;

/// Denies all but the named tools. Left alone, gemini can enter and leave plan mode, which approves every tool.
fn policy(context: &LaunchContext, has_run_tool: bool, project: &rules::Project) -> Result<String, Failure> {
    let access = context.access;
    let rule = |tools: Value, decision: &str, priority: u32| json!({"toolName": tools, "decision": decision, "priority": priority});
    let mut policy = match access {
        Access::Bypass => vec![rule(json!("*"), "allow", 998)],
        _ => vec![rule(json!("*"), "deny", 997), rule(json!(READING), "allow", 998)],
    };
    if matches!(access, Access::Ask | Access::Edit) {
        policy.push(rule(json!(WRITING), "ask_user", 998));
    }
    if access.is_read_only() && has_run_tool {
        policy.push(rule(json!("run_shell_command"), "ask_user", 998));
    }
    if context.web {
        policy.push(rule(json!(WEB), "allow", 998));
    }
    // Only the named servers are started. Over ACP, a rule for one server would never match.
    if !context.agent.mcp_servers.is_empty() {
        policy.push(rule(json!("mcp_*"), "allow", 998));
    }
    let limits = rules::gemini::limits(project, &[&READING[..], &WRITING, &WEB].concat())?;
    policy.extend(limits.tools.iter().map(|tool| rule(json!(tool), "deny", 999)));
    for command in limits.commands {
        let mut denial = rule(json!("run_shell_command"), "deny", 999);
        denial["commandPrefix"] = json!(command);
        policy.push(denial);
    }
    toml::to_string(&json!({"rule": policy})).map_err(|error| Failure::other(error.to_string()))
}

async fn launch(options: &LaunchOptions<'_>) -> Result<Invocation, Failure> {
    let project = options.project();
    // Only over ACP does magui answer its requests, and so can keep a read-only seat from its own shell.
    let can_replace_shell = options.mode == Mode::LongLived || options.is_interface() && !options.read_only();
    let tool = if can_replace_shell { options.run_tool() } else { None };
    let policy = options.file("gemini-policy.toml", &policy(options.context, tool.is_some(), &project)?)?;
    let preamble = rules::gemini::instructions(&project, options.mode == Mode::OneShot).await?;
    let mut line = Line { preamble, ..Line::default() };
    line.option("--policy", options.is_here().then_some(&*policy)).option("-m", options.model());
    let servers = options.server_names().join(",");
    line.option("--allowed-mcp-server-names", if servers.is_empty() { "magui-allows-none" } else { &servers });
    line.words("--extensions none");
    // An untrusted folder's settings, hooks and servers are not loaded. Not relaunching saves half a second.
    line.env("GEMINI_CLI_TRUST_WORKSPACE", "false").env("GEMINI_CLI_NO_RELAUNCH", "true");
    if options.is_here() {
        keep_provider(options, &mut line)?;
        let mut preloads = vec![options.file("gemini-conversations.cjs", SPARE_CONVERSATIONS)?];
        preloads.extend(tool.map(|tool| replace_bash(options, tool)).transpose()?);
        if !servers.is_empty() {
            preloads.push(options.file("gemini-servers.cjs", START_SERVERS)?);
        }
        // `--require` would read the project's package.json, and fail if that is broken.
        let import = |file: &String| {
            let parts: Vec<String> =
                file.split('/').map(|part| utf8_percent_encode(part, NON_ALPHANUMERIC).to_string()).collect();
            format!(" --import file://{}", parts.join("/"))
        };
        let imports: String = preloads.iter().map(import).collect();
        let usual = options.context.user_env.var("NODE_OPTIONS").unwrap_or_default();
        line.env("NODE_OPTIONS", &format!("{usual}{imports}"));
    }
    if options.mode != Mode::OneShot {
        if options.is_interface() {
            line.pair(options.session("--resume"))
        } else {
            // Only in debug mode does a command's result have its exit code.
            line.words(if options.read_only() && tool.is_none() { "--acp" } else { "--acp --debug" })
        };
        return Ok((line, options.acp(Dialect::Gemini, None)));
    }
    if !options.read_only() {
        return Err(Failure::other("this version of gemini has no --acp, so it cannot ask before it edits"));
    }
    line.words("-o stream-json --skip-trust").option("--resume", options.resume);
    Ok((line, Box::new(Gemini::default())))
}

/// gemini starts no MCP server in a folder that it does not trust. It keeps its shell tool, and finds magui's `bash`.
/// Returns the script that gemini has to load first.
fn replace_bash(options: &LaunchOptions, tool: &RunTool) -> Result<String, Failure> {
    let (program, arguments) = tool.shell();
    let forwarder = shell_words::join([&program].into_iter().chain(&arguments));
    let real = which::which_in("bash", options.context.user_env.var("PATH"), "/").unwrap_or("/bin/bash".into());
    let real = shell_words::quote(&real.to_string_lossy()).into_owned();
    // A version manager's shim is a script that bash has to run as ever.
    let script =
        format!("#!/bin/sh\n[ -f \"$1\" ] && exec {real} \"$@\"\nfor last; do :; done\nexec {forwarder} \"$last\"\n");
    let folder = tool.socket().with_extension("bin");
    let preload = PRELOAD.replace("SETTINGS", &json!({"folder": folder, "socket": tool.socket()}).to_string());
    let write = || {
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("bash"), script)?;
        fs::set_permissions(folder.join("bash"), fs::Permissions::from_mode(0o700))?;
        fs::write(folder.join("preload.cjs"), preload)
    };
    write().map_err(|error| Failure::other(format!("cannot write to {}: {error}", folder.display())))?;
    Ok(folder.join("preload.cjs").to_string_lossy().into_owned())
}

fn config_folder(env: &UserEnv) -> PathBuf {
    env.folder(HOME_VARIABLE, "").join(".gemini")
}

fn settings_file(env: &UserEnv) -> PathBuf {
    config_folder(env).join("settings.json")
}

fn login_state(env: &UserEnv) -> LoginState {
    let has_file =
        ["oauth_creds.json", "settings.json", ".env"].iter().any(|name| has_content(&config_folder(env).join(name)));
    LoginState::found_if(has_file || LOGIN_VARIABLES.iter().any(|name| env.var(name).is_some()))
}

/// magui has gemini treat every folder as untrusted, and gemini then skips even the user's own .env file.
/// This gives it the login and the model that it has by hand.
fn keep_provider(options: &LaunchOptions, line: &mut Line) -> Result<(), Failure> {
    let context = options.context;
    let settings = read_json(&settings_file(&context.user_env));
    let is_trusted = is_trusted(context, &settings);
    let mut from_file = Vec::from_iter(dotenv_variables(context, is_trusted));
    from_file.retain(|(name, _)| context.user_env.var(name).is_none());
    let env = context.user_env.with(&from_file);
    line.env.extend(from_file);

    let project = if is_trusted { read_json(&context.project.join(".gemini/settings.json")) } else { Value::Null };
    if options.model().is_none() && env.var("GEMINI_MODEL").is_none() {
        line.option("-m", project["model"]["name"].as_str());
    }

    let selected = |settings: &Value| settings["security"]["auth"]["selectedType"].as_str().map(str::to_owned);
    let kind = selected(&project).or(selected(&settings)).or(login_kind_by_variable(&env).map(str::to_owned));
    // Over ACP it takes the kind only from the user's settings, and its `authenticate` call would change those.
    let mut changed = settings.clone();
    if kind.is_some() {
        changed = merged(changed, json!({"security": {"auth": {"selectedType": kind}}}));
    }
    if let Some(effort) = options.effort() {
        changed = with_effort(changed, effort);
    }
    if changed != settings {
        let kind = kind.as_deref().unwrap_or_default().replace('/', "");
        let home = context.scratch.join(format!("gemini-home-{kind}{}", options.effort_name().unwrap_or_default()));
        copy_home(&context.user_env, &home, &changed)
            .map_err(|error| Failure::other(format!("cannot write to {}: {error}", home.display())))?;
        line.env(HOME_VARIABLE, &home.to_string_lossy());
    }
    line.login = kind.or(env.var("GEMINI_API_KEY").map(|_| "gemini-api-key".to_owned()));
    Ok(())
}

/// Gemini 3 takes a level, and Gemini 2.5 a number of tokens.
fn with_effort(settings: Value, effort: Effort) -> Value {
    let (level, tokens) = match effort {
        Effort::Low => ("LOW", 1024),
        Effort::Medium => ("MEDIUM", 8192),
        Effort::High => ("HIGH", 16384),
        Effort::Max => ("HIGH", 24576),
    };
    let mut overrides = settings["modelConfigs"]["customOverrides"].as_array().cloned().unwrap_or_default();
    let families =
        [("chat-base-3", json!({"thinkingLevel": level})), ("chat-base-2.5", json!({"thinkingBudget": tokens}))];
    for (family, thinking) in families {
        let config = json!({"generateContentConfig": {"thinkingConfig": thinking}});
        overrides.push(json!({"match": {"model": family}, "modelConfig": config}));
    }
    merged(settings, json!({"modelConfigs": {"customOverrides": overrides}}))
}

/// The rule for the nearest folder counts.
fn is_trusted(context: &LaunchContext, settings: &Value) -> bool {
    if settings["security"]["folderTrust"]["enabled"] == false
        || context.user_env.var("GEMINI_CLI_TRUST_WORKSPACE") == Some("true")
    {
        return true;
    }
    let rules = read_json(&config_folder(&context.user_env).join("trustedFolders.json"));
    let rules = rules.as_object().into_iter().flatten().filter_map(|(path, rule)| {
        let folder = if rule == "TRUST_PARENT" { Path::new(path).parent()? } else { Path::new(path) };
        context.project.starts_with(folder).then_some((path.len(), rule != "DO_NOT_TRUST"))
    });
    rules.max().is_some_and(|(_, is_trusted)| is_trusted)
}

/// From the first .env file that has any, in the order in which gemini looks.
fn dotenv_variables(context: &LaunchContext, is_trusted: bool) -> BTreeMap<String, String> {
    let home = context.user_env.folder(HOME_VARIABLE, "");
    let mut folders: Vec<&Path> = if is_trusted { context.project.ancestors().collect() } else { vec![] };
    folders.push(&home);
    let files = folders.into_iter().flat_map(|folder| [folder.join(".gemini/.env"), folder.join(".env")]);
    let mut found = files.map(|file| {
        let mut variables = dotenv::parse(&read_text(&file));
        variables.retain(|name, _| PROVIDER_VARIABLES.iter().any(|start| name.starts_with(start)));
        variables
    });
    found.find(|variables| !variables.is_empty()).unwrap_or_default()
}

/// Only the kinds that ACP mode would not assume by itself.
fn login_kind_by_variable(env: &UserEnv) -> Option<&'static str> {
    let kinds = [
        ("GOOGLE_GENAI_USE_GCA", "oauth-personal"),
        ("GOOGLE_GENAI_USE_VERTEXAI", "vertex-ai"),
        ("GEMINI_CLI_USE_COMPUTE_ADC", "compute-default-credentials"),
    ];
    kinds.into_iter().find(|(variable, _)| env.var(variable) == Some("true")).map(|(_, kind)| kind)
}

/// Makes a home folder that links to all that the user's has, but for these settings.
fn copy_home(env: &UserEnv, home: &Path, settings: &Value) -> io::Result<()> {
    let copy = home.join(".gemini");
    if copy.join("settings.json").exists() {
        return Ok(());
    }
    fs::create_dir_all(&copy)?;
    // Conversations are kept there, and must outlast this run.
    fs::create_dir_all(config_folder(env).join("tmp"))?;
    for entry in fs::read_dir(config_folder(env))? {
        let entry = entry?;
        let link = copy.join(entry.file_name());
        if entry.file_name() != "settings.json" && !link.is_symlink() {
            symlink(entry.path(), link)?;
        }
    }
    fs::write(copy.join("settings.json"), settings.to_string())
}
