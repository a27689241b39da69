//! `magui setup`: registers `magui mcp` with other agents. Their files are only read; their own commands change them.

mod plugin;

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;

use super::output::{SUCCESS, emit};
use crate::app::App;
use crate::config::read_text;
use crate::executable;
use crate::model::{Context, Error, Result, text};

const NAME: &str = "magui";
const PLUGIN: &str = "magui@magui";
const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);
/// codex hands its servers only a few variables, and without these the runs would be kept somewhere else.
const PLACES: [&str; 2] = ["XDG_CONFIG_HOME", "XDG_STATE_HOME"];

#[derive(clap::Args)]
pub struct Args {
    /// Which agents [default: those that are installed]
    #[arg(value_name = "AGENT", ignore_case = true)]
    clients: Vec<Client>,
    /// Run the commands, and do not just print them
    #[arg(long)]
    install: bool,
    /// Undo --install
    #[arg(long, alias = "uninstall", conflicts_with = "install")]
    remove: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Client {
    Claude,
    Codex,
    Gemini,
}

/// One thing that a client is told of.
struct Entry {
    what: &'static str,
    found: Found,
    add: Vec<String>,
    remove: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Found {
    Absent,
    Right,
    /// It points to another place, as after magui has moved.
    Stale,
    /// The client's file is not plain JSON or TOML, so its own command must judge.
    Unknown,
}

pub async fn setup(app: &App, Args { clients, install, remove }: Args) -> Result<u8> {
    let all = <Client as clap::ValueEnum>::value_variants();
    let is_installed = |client: &&Client| app.environment.find_program(&client.to_string()).is_some();
    let acts = install || remove;
    let clients = match clients.is_empty() {
        true => all.iter().filter(|client| !acts || is_installed(client)).copied().collect(),
        false => clients,
    };
    if let Some(missing) = clients.iter().find(|client| acts && !is_installed(client)) {
        return Err(Error::usage(format!("`{missing}` is not on PATH")));
    }
    if clients.is_empty() {
        return Err(Error::usage("none of claude, codex and gemini is on PATH"));
    }
    if !acts {
        return print_setup(app, &clients).map(|()| SUCCESS);
    }
    let mut failures = vec![];
    for client in clients {
        failures.extend(change_setup(app, client, install).await.err().map(|error| error.message));
    }
    if failures.is_empty() { Ok(SUCCESS) } else { Err(Error::failed(failures.join("\n"))) }
}

fn print_setup(app: &App, clients: &[Client]) -> Result<()> {
    let mut shown = "# `magui setup --install` runs these, and `magui setup --remove` undoes them.\n".to_owned();
    for &client in clients {
        for Entry { what, found, add, .. } in entries(app, client)? {
            let done = if found == Found::Right { " (done)" } else { "" };
            shown += &format!("\n# {client}: {what}{done}\n{client} {}\n", shell_words::join(add));
        }
    }
    if clients.contains(&Client::Claude) {
        let command = Value::from(shell_words::join([&*magui(app)?, "statusline"]));
        shown += &format!(
            "\n# --install writes the plugin's folder first. It gives /{}.\n\
             # For the status line, put this in Claude Code's settings.json:\n\
             #   \"statusLine\": {{\"type\": \"command\", \"command\": {command}}}\n",
            plugin::COMMANDS.join(", /"),
        );
    }
    emit(&shown)
}

async fn change_setup(app: &App, client: Client, install: bool) -> Result<()> {
    let has_plugin = client == Client::Claude;
    if install && has_plugin && plugin::write(&plugin_dir(app))? {
        emit(&format!("{client}: wrote {}\n", plugin_dir(app).display()))?;
    }
    let mut entries = entries(app, client)?;
    if !install {
        entries.reverse();
    }
    for Entry { what, found, add, remove } in entries {
        let is_done = found == if install { Found::Right } else { Found::Absent };
        if !is_done && (!install || found == Found::Stale) {
            run_client(client, &remove).await?;
        }
        if !is_done && install {
            run_client(client, &add).await?;
        }
        let news = [["removed", "not there"], ["added", "there already"]][usize::from(install)][usize::from(is_done)];
        emit(&format!("{client}: {what}: {news}\n"))?;
    }
    if !install && has_plugin && plugin_dir(app).exists() {
        std::fs::remove_dir_all(plugin_dir(app)).cannot("remove the plugin's folder")?;
    }
    Ok(())
}

fn entries(app: &App, client: Client) -> Result<Vec<Entry>> {
    let environment = &app.environment;
    let magui = magui(app)?;
    let folder = |variable: &str, default: &str| {
        environment.var(variable).map_or_else(|| environment.home.join(default), PathBuf::from)
    };
    let (file, servers, scope, separator) = match client {
        Client::Claude => (folder("CLAUDE_CONFIG_DIR", "").join(".claude.json"), "mcpServers", "--scope user", "--"),
        Client::Codex => (folder("CODEX_HOME", ".codex").join("config.toml"), "mcp_servers", "", "--"),
        Client::Gemini => {
            (folder("GEMINI_CLI_HOME", "").join(".gemini/settings.json"), "mcpServers", "--scope user", "")
        }
    };
    let words = |line: &str| line.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    let places = PLACES.iter().filter_map(|name| Some(format!("--env={name}={}", environment.var(name)?)));
    let add = words(&format!("mcp add {scope}")).into_iter().chain(places).chain(words(&format!("{NAME} {separator}")));
    let mut entries = vec![Entry {
        what: "the MCP server",
        found: look_up(&file, &format!("/{servers}/{NAME}/command"), &magui.as_str().into()),
        add: add.chain([magui, "mcp".to_owned()]).collect(),
        remove: words(&format!("mcp remove {scope} {NAME}")),
    }];
    if client == Client::Claude {
        let settings = folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json");
        let dir = plugin_dir(app).to_string_lossy().into_owned();
        let marketplace =
            look_up(&settings, &format!("/extraKnownMarketplaces/{NAME}/source/path"), &dir.as_str().into());
        let plugin = match look_up(&settings, &format!("/enabledPlugins/{PLUGIN}"), &true.into()) {
            // It goes when its marketplace does.
            Found::Right | Found::Stale if marketplace == Found::Stale => Found::Unknown,
            // The user has switched it off.
            Found::Stale => Found::Right,
            found => found,
        };
        entries.extend([
            Entry {
                what: "the plugin's marketplace",
                found: marketplace,
                add: [words("plugin marketplace add"), vec![dir]].concat(),
                remove: words(&format!("plugin marketplace remove {NAME}")),
            },
            Entry {
                what: "the plugin",
                found: plugin,
                add: words(&format!("plugin install {PLUGIN}")),
                remove: words(&format!("plugin uninstall {PLUGIN}")),
            },
        ]);
    }
    Ok(entries)
}

fn magui(app: &App) -> Result<String> {
    Ok(executable::installed(app.environment.find_program(executable::NAME))?.to_string_lossy().into_owned())
}

fn plugin_dir(app: &App) -> PathBuf {
    app.environment.state_dir.join("claude-plugin")
}

/// From an empty folder, so that no project's settings are read.
async fn run_client(client: Client, words: &[String]) -> Result<()> {
    let running = format!("run `{client} {}`", shell_words::join(words));
    let empty = tempfile::tempdir().cannot(&running)?;
    let mut command = tokio::process::Command::new(client.to_string());
    command.args(words).current_dir(&empty).stdin(Stdio::null()).kill_on_drop(true);
    crate::open_files::restore_limit(command.as_std_mut());
    let ended = tokio::time::timeout(COMMAND_TIMEOUT, command.output()).await.cannot(&running)?.cannot(&running)?;
    let said = text::one_line(&String::from_utf8_lossy(&[ended.stderr, ended.stdout].concat()), 400);
    if ended.status.success() { Ok(()) } else { Err(said).cannot(&running) }
}

fn look_up(file: &Path, pointer: &str, wanted: &Value) -> Found {
    let Ok(text) = read_text(file) else { return Found::Unknown };
    let text = text.unwrap_or_default();
    match serde_json::from_str::<Value>(&text).ok().or_else(|| toml::from_str(&text).ok()) {
        None => Found::Unknown,
        Some(settings) => match settings.pointer(pointer) {
            None => Found::Absent,
            Some(found) if found == wanted => Found::Right,
            Some(_) => Found::Stale,
        },
    }
}
