use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::spec::{CliSpec, ConfinedBy, Invocation, LoginSpec, LoginState, Mode, ModelListing, NewConversation};
use super::{LaunchOptions, Line, servers_in};
use crate::agent::mcp_servers::McpSpec;
use crate::agent::native::pane::{Naming, PaneSpec};
use crate::agent::native::screen_state;
use crate::agent::protocol::Lenient;
use crate::agent::protocol::models::Query;
use crate::agent::protocol::pi::{PERMISSION_MARK, Pi};
use crate::agent::rules;
use crate::agent::user_env::{has_content, read_json, read_text};
use crate::agent::{LaunchContext, UserEnv};
use crate::model::{Access, Failure};

pub static SPEC: CliSpec = CliSpec {
    title: "Pi",
    package: "@earendil-works/pi-coding-agent",
    tested_versions: &["1.11.0"],
    login: LoginSpec { remedy: "run `pi` and type /login", state: login_state, query: None, retired: None },
    modes: &[Mode::LongLived],
    launch: |options| Box::pin(launch(options)),
    model_listing: ModelListing::Asked(Query::Pi),
    confined_by: ConfinedBy::Arguments,
    command_rules: |_| Ok(Default::default()),
    reads_unasked: false,
    takes_instructions: false,
    saves_late: false,
    races_on_first_start: false,
    lists_tools_late: false,
    has_web_tools: false,
    mcp: Some(McpSpec { read: |env| servers_in(servers_file(env)), prints_definitions: false }),
    takes_effort_from_file: false,
    new_conversation: NewConversation::NamedByMagui,
    pane: PaneSpec {
        arguments: &[],
        state: screen_state::by_status,
        naming: Naming::Given,
        // That flag also takes an id that it does not know.
        saved_id: |_, _, id| Some(id.to_owned()),
        reopen_with: "--session-id",
    },
    native: None,
};

const LOCAL_PROVIDER: &str = "llama.cpp";
/// How many of an extension's files are searched for a provider.
const MAX_SOURCE_FILES: usize = 500;

/// pi has no permissions of its own. This extension makes it ask before each call that could change something.
const ASK_FIRST: &str = r#"export default function (pi) {
  pi.on("tool_call", async ({ toolName, input }, { ui }) => {
    if (["read", "grep", "find", "ls", "run"].includes(toolName) || toolName.startsWith("mcp__")) return;
    if (await ui.confirm("MARK" + toolName, toolName === "bash" ? input.command : input.path)) return;
    return { block: true, reason: "The user did not allow this." };
  });
}
"#;

/// pi reads anywhere. This extension keeps it to the project, from a hidden file, and from searching a folder that
/// holds one.
const KEEP_TO_PROJECT: &str = r#"import { existsSync, realpathSync } from "node:fs";
const { top, hidden } = SETTINGS;
const holds = (folder, path) => `${path}/`.startsWith(`${folder.replace(/\/$/, "")}/`);
export default function (pi) {
  pi.on("tool_call", ({ toolName, input }) => {
    if (!["read", "grep", "find", "ls"].includes(toolName)) return;
    const path = input.path || ".";
    if (/^[~@]|:\/\//.test(path)) return { block: true, reason: "That is not a plain path." };
    if (!existsSync(path)) return { block: true, reason: `There is no ${path}.` };
    const real = realpathSync(path);
    if (!holds(top, real)) return { block: true, reason: "Only the project's files can be read." };
    if (["read", "grep"].includes(toolName) && hidden.some((file) => holds(real, file))) {
      return { block: true, reason: "That is hidden from you." };
    }
    // pi takes `..` out before it follows a link, and so could reach another file than this one.
    input.path = real;
  });
}
"#;

/// This extension is the `run` tool. It speaks to magui itself, since pi would start the user's MCP servers too.
const RUN_TOOL: &str = r#"import { connect } from "node:net";
const { socket, definition } = SETTINGS;
const send = (message, signal) => new Promise((resolve, reject) => {
  const parts = [];
  const stream = connect({ path: socket, signal }, () => stream.write(JSON.stringify(message) + "\n"));
  stream.on("data", (part) => parts.push(part)).on("error", reject).on("end", () => resolve(Buffer.concat(parts)));
});
export default async function (pi) {
  await send("describe");
  pi.registerTool({
    name: "run", label: "run", ...definition,
    async execute(id, call, signal) {
      const { exit_code, output } = JSON.parse(await send({ call }, signal));
      return { content: [{ type: "text", text: exit_code === null ? output : `Exit code ${exit_code}\n${output}` }], details: {} };
    },
  });
}
"#;

/// pi's own support for MCP, with only the named servers. Their definitions stay in the user's file.
const NAMED_SERVERS: &str = r#"import { readFileSync } from "node:fs";
import { createMcpExtension } from "@earendil-works/pi-coding-agent";
const { file, names } = SETTINGS;
const { mcpServers } = JSON.parse(readFileSync(file, "utf8").replace(/^\uFEFF/, ""));
const servers = names.map((name) => ({ name, source: file, config: { ...mcpServers[name], exposure: "direct" } }));
export default createMcpExtension({ loadConfig: () => ({ servers, errors: [], autoEnableCodemode: false }) });
"#;

async fn launch(options: &LaunchOptions<'_>) -> Result<Invocation, Failure> {
    let mut line = Line::default();
    // Without extensions there are no MCP servers either.
    if options.is_interface() {
        line.pair(options.session("--session"))
    } else {
        line.words("--mode rpc").option("--session", options.resume)
    };
    line.words("--no-approve --no-extensions --no-skills --no-prompt-templates");
    line.option("--thinking", options.effort_name());
    let editing = if options.read_only() { "" } else { ",edit,write" };
    let shell = match options.run_tool() {
        Some(_) => ",run",
        None if options.read_only() => "",
        None => ",bash",
    };
    let servers: String =
        options.server_names().iter().map(|server| format!(",mcp__{}__*", server.replace('-', "_"))).collect();
    line.option("--tools", &*format!("read,grep,find,ls{editing}{shell}{servers}"));
    if !options.read_only() {
        line.option("--extension", &*options.file("pi-ask-first.js", &ASK_FIRST.replace("MARK", PERMISSION_MARK))?);
    }
    let mut extend = |name: &str, source: &str, settings: Value| {
        let file = options.file(name, &source.replace("SETTINGS", &settings.to_string()))?;
        line.option("--extension", &*file);
        Ok::<(), Failure>(())
    };
    if let Some(tool) = options.run_tool() {
        extend("pi-run.js", RUN_TOOL, json!({"socket": tool.socket(), "definition": tool.definition()}))?;
    }
    if !servers.is_empty() {
        let settings = json!({"file": servers_file(&options.context.user_env), "names": options.server_names()});
        extend("pi-servers.js", NAMED_SERVERS, settings)?;
    }
    if options.is_here() {
        let project = options.project();
        let top = if options.context.access == Access::Bypass { Path::new("/") } else { project.top() };
        extend("pi-reading.js", KEEP_TO_PROJECT, json!({"top": top, "hidden": Value::from_iter(options.hidden())}))?;
    }
    let instructions = rules::pi::instructions(&options.project()).await?;
    if !options.is_here() {
        line.option("--model", options.model()).option("--append-system-prompt", instructions.as_deref());
        return Ok((line, Box::new(Pi::new(None))));
    }
    if let Some(text) = instructions {
        line.option("--append-system-prompt", &*options.file("pi-rules.md", &text)?);
    }
    let provider = keep_provider(options, &mut line);
    Ok((line, Box::new(Pi::new(provider))))
}

fn agent_folder(env: &UserEnv) -> PathBuf {
    env.folder("PI_CODING_AGENT_DIR", ".pi/agent")
}

fn servers_file(env: &UserEnv) -> PathBuf {
    agent_folder(env).join("mcp.json")
}

fn login_state(env: &UserEnv) -> LoginState {
    let folder = agent_folder(env);
    let has_default = read_json(&folder.join("settings.json"))["defaultProvider"].is_string();
    LoginState::found_if(has_default || ["auth.json", "models.json"].iter().any(|name| has_content(&folder.join(name))))
}

/// Gives pi the providers and the model that it has by hand. Returns the provider that it must then be using.
fn keep_provider(options: &LaunchOptions, line: &mut Line) -> Option<String> {
    let env = &options.context.user_env;
    let settings = read_json(&agent_folder(env).join("settings.json"));
    for extension in extensions(env, &settings).iter().filter(|extension| registers_provider(extension)) {
        line.option("--extension", &*extension.to_string_lossy());
    }
    let chosen_model = options.model().map(str::to_owned).or_else(|| projects_model(options.context));
    let provider = match &chosen_model {
        Some(model) => model.split('/').next(),
        None => settings["defaultProvider"].as_str(),
    };
    // With no default, pi may pick a local server.
    if provider.is_none_or(|provider| provider == LOCAL_PROVIDER) {
        line.option("--extension", &*format!("builtin:{LOCAL_PROVIDER}"));
    }
    line.option("--model", chosen_model.as_deref());
    // pi refuses a named model that it does not have. It starts with the first of `enabledModels`, if there are any.
    let follows_default = chosen_model.is_none() && settings["enabledModels"].items().is_empty();
    if follows_default && options.resume.is_none() { provider.map(str::to_owned) } else { None }
}

/// A project's settings are not loaded. Where the user trusts the project, its model still holds.
fn projects_model(context: &LaunchContext) -> Option<String> {
    let trust = read_json(&agent_folder(&context.user_env).join("trust.json"));
    if context.project.ancestors().find_map(|dir| trust[&*dir.to_string_lossy()].as_bool()) != Some(true) {
        return None;
    }
    let settings = read_json(&context.project.join(".pi/settings.json"));
    Some(format!("{}/{}", settings["defaultProvider"].as_str()?, settings["defaultModel"].as_str()?))
}

/// The user's own extensions and packages, each a file or a folder.
fn extensions(env: &UserEnv, settings: &Value) -> Vec<PathBuf> {
    let folder = agent_folder(env);
    let mut found: Vec<PathBuf> = std::fs::read_dir(folder.join("extensions"))
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    found.sort();
    for entry in settings["extensions"].items().iter().chain(settings["packages"].items()) {
        let source = entry.as_str().unwrap_or(entry["source"].text());
        if let Some(disabled) = source.strip_prefix(['-', '!']) {
            found.retain(|path| *path != folder.join(disabled));
        } else if !source.is_empty() {
            found.push(installed_at(source.trim_start_matches('+'), &folder, env.home()));
        }
    }
    found
}

/// Where pi keeps a package, as in "npm:@scope/name@1.2" or "git:github.com/user/repo@v1".
fn installed_at(source: &str, folder: &Path, home: &Path) -> PathBuf {
    fn unversioned(name: &str) -> &str {
        name.rsplit_once('@').map(|(name, _)| name).filter(|name| name.contains(char::is_alphanumeric)).unwrap_or(name)
    }
    if let Some(package) = source.strip_prefix("npm:") {
        folder.join("npm/node_modules").join(unversioned(package))
    } else if source.starts_with("git:") || source.contains("://") {
        let address =
            source.trim_start_matches("git:").rsplit("//").next().unwrap_or_default().trim_start_matches("git@");
        folder.join("git").join(unversioned(address).trim_end_matches(".git").replace(':', "/"))
    } else {
        source.strip_prefix("~/").map_or_else(|| folder.join(source), |inner| home.join(inner))
    }
}

/// Other extensions stay off, since they can write whatever the seat may do.
fn registers_provider(extension: &Path) -> bool {
    let mut walk = ignore::WalkBuilder::new(extension);
    walk.standard_filters(false).hidden(true).filter_entry(|entry| entry.file_name() != "node_modules");
    let is_source =
        |path: &PathBuf| path.extension().is_some_and(|kind| ["js", "mjs", "ts"].iter().any(|known| kind == *known));
    let sources = walk.build().flatten().map(ignore::DirEntry::into_path).filter(is_source);
    sources.take(MAX_SOURCE_FILES).any(|source| read_text(&source).contains("registerProvider"))
}
