//! `magui config`, `prompts` and `trust`.

use super::output::{SUCCESS, emit, emit_json, tell};
use crate::app::{App, describe_claim};
use crate::config::{Config, unknown};
use crate::model::columns::aligned;
use crate::model::{Result, template, text};
use crate::workflow;

#[derive(clap::Subcommand)]
pub enum ConfigAction {
    /// Set a key, as in `agents.claude.model opus`; comments are kept
    Set {
        key: String,
        #[arg(allow_negative_numbers = true)]
        value: String,
        /// Change the project's magui.toml, not your config.toml
        #[arg(long)]
        project: bool,
    },
    /// Remove a key
    Unset {
        key: String,
        /// Change the project's magui.toml, not your config.toml
        #[arg(long)]
        project: bool,
    },
}

pub async fn configure(app: &App, action: Option<ConfigAction>, json: bool) -> Result<u8> {
    let (key, value, project) = match action {
        Some(ConfigAction::Set { key, value, project }) => (key, Some(value), project),
        Some(ConfigAction::Unset { key, project }) => (key, None, project),
        None => return show_settings(app, json).await,
    };
    let default_path = || if project { app.environment.project_file() } else { app.environment.user_file() };
    let path = app.config_file.clone().unwrap_or_else(default_path);
    Config::change(&app.environment, &path, &key, value.as_deref())?;
    tell(&format!("{} {key} in {}.\n", if value.is_some() { "Set" } else { "Removed" }, path.display()));
    Ok(SUCCESS)
}

async fn show_settings(app: &App, json: bool) -> Result<u8> {
    let config = app.config()?;
    config.check()?;
    let untrusted = app.untrusted(&config, true).await?;
    untrusted
        .iter()
        .for_each(|claim| tell(&format!("{} is left out until you run `magui trust`.\n", claim.path.display())));
    let settings = config.without(&untrusted)?.settings()?;
    if json {
        return emit_json(&settings);
    }
    let notes = settings.iter().flat_map(|setting| &setting.notes).flat_map(|note| note.lines());
    let notes: String = notes.map(|line| format!("# {}\n", text::printable(line))).collect();
    let rows = settings
        .into_iter()
        .map(|setting| [format!("{} = {}", setting.key, setting.value), format!("# {}", setting.source)]);
    emit(&(notes + &aligned(["", ""], rows))).map(|()| SUCCESS)
}

pub fn prompts(app: &App, name: Option<&str>) -> Result<u8> {
    let config = app.config()?;
    let built_in = workflow::templates();
    if let Some(name) = name {
        let source = built_in.get(&name.to_lowercase()).ok_or_else(|| unknown("prompt", name, built_in.keys()))?;
        return emit(source).map(|()| SUCCESS);
    }
    let used = config.templates(built_in.clone())?;
    let row = |(name, source): (&String, &String)| {
        let origin = if used[name] == *source { "built-in" } else { "yours" };
        [name.clone(), origin.to_owned(), template::variables(source, false).unwrap_or_default().join(", ")]
    };
    tell(&format!("A file NAME.md in {} replaces one.\n", config.prompts_dir().display()));
    emit(&aligned(["NAME", "SOURCE", "VALUES"], built_in.iter().map(row))).map(|()| SUCCESS)
}

pub async fn trust(app: &App, revoke: bool) -> Result<u8> {
    let claims = app.set_trust(!revoke).await?;
    let heading = if revoke { "No longer trusted:" } else { "Trusted, until it changes:" };
    for claim in &claims {
        emit(&format!("{heading} {}", describe_claim(claim)))?;
    }
    if claims.is_empty() {
        tell("Nothing in this project needs trust.\n");
    }
    Ok(SUCCESS)
}
