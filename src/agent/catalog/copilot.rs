use serde_json::json;

use super::spec::{CliSpec, ConfinedBy, Invocation, LoginSpec, LoginState, Mode, ModelListing, NewConversation};
use super::{LaunchOptions, Line, servers_in};
use crate::agent::UserEnv;
use crate::agent::mcp_servers::McpSpec;
use crate::agent::native::pane::{Naming, PaneSpec};
use crate::agent::native::screen_state;
use crate::agent::protocol::copilot::Copilot;
use crate::agent::rules;
use crate::agent::run_tool::CALL_TIMEOUT_MS;
use crate::agent::user_env::has_content;
use crate::model::{Access, Failure, ListedModel};

pub static SPEC: CliSpec = CliSpec {
    title: "Copilot",
    package: "@github/copilot",
    tested_versions: &["1.0.102"],
    login: LoginSpec { remedy: "run `copilot login`", state: login_state, query: None, retired: None },
    // Over ACP, its errors arrive as ordinary answers.
    modes: &[Mode::OneShot],
    launch: |options| Box::pin(launch(options)),
    model_listing: ModelListing::Printed { arguments: "help config", read: models_in_help },
    confined_by: ConfinedBy::Arguments,
    command_rules: |_| Ok(Default::default()),
    reads_unasked: false,
    takes_instructions: false,
    saves_late: false,
    races_on_first_start: false,
    lists_tools_late: false,
    has_web_tools: true,
    mcp: Some(McpSpec {
        read: |env| servers_in(env.folder("COPILOT_HOME", ".copilot").join("mcp-config.json")),
        prints_definitions: false,
    }),
    takes_effort_from_file: false,
    new_conversation: NewConversation::NamedByMagui,
    pane: PaneSpec {
        arguments: &[],
        state: |screen| screen_state::by_dialog(&["Confirm folder trust", "enter to select · esc to cancel"], screen),
        naming: Naming::Given,
        // That flag also takes an id that it does not know.
        saved_id: |_, _, id| Some(id.to_owned()),
        reopen_with: "--session-id",
    },
    native: None,
};

const OWN_PROVIDER: &str = "COPILOT_PROVIDER_BASE_URL";

async fn launch(options: &LaunchOptions<'_>) -> Result<Invocation, Failure> {
    rules::copilot::check(&options.project()).await?;
    let mut line = Line::default();
    line.option("--output-format", (!options.is_interface()).then_some("json"));
    line.words("--no-ask-user --disable-builtin-mcps --disallow-temp-dir").env("COPILOT_ALLOW_ALL", "false");
    // In this mode it cannot ask, so it never gets its own shell. It keeps its edits inside the folder.
    let server = options.mcp_config(json!({"type": "local", "tools": ["*"], "timeout": CALL_TIMEOUT_MS}));
    let run = if server.is_some() { ",magui-run" } else { "" };
    let run = options.server_names().iter().fold(run.to_owned(), |tools, server| format!("{tools},{server}"));
    let web = if options.context.web { ",web_fetch,web_search" } else { "" };
    line.words(&match options.context.access {
        Access::ReadOnly | Access::Plan | Access::Ask => format!("--available-tools=view,grep,glob,rg{run}{web}"),
        Access::Edit => {
            format!("--available-tools=view,grep,glob,rg,create,edit,apply_patch{run}{web} --allow-tool=write")
        }
        Access::Bypass => "--allow-all".to_owned(),
    });
    if options.context.web {
        line.words("--allow-all-urls");
    }
    line.option("--reasoning-effort", options.effort_name());
    if let Some(server) = &server {
        line.words("--allow-tool=magui(run)").option("--additional-mcp-config", server.as_str());
    }
    // It loads the user's by itself, but a trusted project's server of the same name would take that one's place.
    if let Some(file) = options.servers_file(options.users_servers()?, None)? {
        line.option("--additional-mcp-config", &*format!("@{file}"));
        line.args.extend(options.server_names().iter().map(|server| format!("--allow-tool={server}")));
    }

    let sees_images = options.is_here() && options.context.agent.images != Some(false);
    for image in options.images.iter().filter(|_| sees_images) {
        line.option("--attachment", &*image.path.to_string_lossy());
    }

    let (flag, id) = options.session("--resume");
    line.option("--model", options.model()).words(&format!("{flag}={id}"));
    // Tokens are reported only there, and as the conversation's total.
    let usage_file = options.context.scratch.join(format!("copilot-{id}.json")).to_string_lossy().into_owned();
    line.option("--usage-output-file", options.is_here().then_some(&*usage_file));
    let before = std::fs::read(&usage_file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    if options.is_here() {
        line.login =
            Some(if options.context.user_env.var(OWN_PROVIDER).is_some() { OWN_PROVIDER } else { "GitHub" }.to_owned());
    }
    Ok((line, Box::new(Copilot::new(usage_file, &before.unwrap_or_default()).seeing_images(sees_images))))
}

/// The help has them under the `model` setting, each as `- "NAME"`.
fn models_in_help(help: &str) -> Vec<ListedModel> {
    let lines = help.lines().map(str::trim).skip_while(|line| !line.starts_with("`model`:")).skip(1);
    let ids = lines.map_while(|line| line.strip_prefix("- \"")?.strip_suffix('"'));
    ids.map(|id| ListedModel { id: id.to_owned(), description: String::new() }).collect()
}

fn login_state(env: &UserEnv) -> LoginState {
    let has_variable = ["COPILOT_GITHUB_TOKEN", OWN_PROVIDER].iter().any(|name| env.var(name).is_some());
    LoginState::found_if(has_variable || has_content(&env.folder("COPILOT_HOME", ".copilot").join("config.json")))
}
