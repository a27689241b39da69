//! Settings: the files that users write, and the agents, keys and themes that they describe.

mod agents;
mod document;
mod edit;
mod environment;
mod file;
mod imported;
mod installed;
mod keys;
mod markdown_list;
mod notify;
mod prompts;
mod remotes;
mod roster;
mod shown;
mod sources;
mod theme;
mod trust;

use std::path::{Path, PathBuf};

pub use agents::Agent;
pub use document::read_text;
pub use edit::replace_file;
pub use environment::{Environment, PROJECT_FILE};
pub use file::{Layout, Positive, Span, StageTable};
pub use keys::{Action, Key, Keymap, Scope};
pub use notify::Notify;
pub use roster::{Lineup, Wanted};
pub use theme::{Theme, ThemeRole};
pub use trust::Claim;

use self::document::Document;
use self::environment::find_file;
use self::file::File;
use self::imported::Imports;
use crate::model::{Budget, Error, ProjectCommands, Result, Retries, SandboxSettings};

pub struct Config {
    pub environment: Environment,
    /// Later ones win.
    layers: Vec<Layer>,
    file: File,
    imports: Imports,
}

struct Layer {
    origin: Origin,
    document: Document,
    file: File,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    User,
    Project,
    Flag,
}

impl Config {
    const IDLE_SECONDS: f64 = 600.0;

    /// The project's files are read whole. Whoever would run an agent checks `claims` first.
    pub fn load(environment: Environment, explicit: Option<&Path>) -> Result<Self> {
        let documents = match explicit {
            Some(path) => vec![(Origin::Flag, Some(Document::require(path)?))],
            None => vec![
                (Origin::User, Document::read(&environment.user_file())?),
                (Origin::Project, Document::read(&environment.project_file())?),
            ],
        };
        let layers = documents.into_iter().filter_map(|(origin, document)| Some(Layer::new(origin, document?)));
        let imports = Imports::read(&environment, true);
        Self::from_layers(environment, layers.collect::<Result<_>>()?, imports)
    }

    fn from_layers(environment: Environment, layers: Vec<Layer>, imports: Imports) -> Result<Self> {
        let file = document::merged(layers.iter().map(|layer| &layer.document))?;
        Ok(Self { environment, layers, file, imports })
    }

    pub fn retries(&self) -> Retries {
        let default = Retries::default();
        Retries {
            count: self.file.retries.unwrap_or(default.count),
            delay: self.file.retry_delay.map_or(default.delay, f64::from),
        }
    }

    pub fn budget(&self) -> Budget {
        Budget { calls: self.file.max_calls, cost_usd: self.file.max_cost.map(f64::from), on_limit: self.file.on_limit }
    }

    pub fn project_commands(&self) -> ProjectCommands {
        let File { test, test_timeout, setup, copy, review_guidelines, .. } = &self.file;
        let timeout = test_timeout.map_or(ProjectCommands::DEFAULT_TIMEOUT, f64::from);
        ProjectCommands {
            test: test.clone(),
            timeout,
            setup: setup.clone(),
            copy: copy.clone().unwrap_or_default(),
            review_guidelines: review_guidelines.clone(),
        }
    }

    /// A project's lists add to the user's own.
    pub fn sandbox_without(&self, untrusted: &[Claim]) -> SandboxSettings {
        let mut all = SandboxSettings::default();
        for layer in self.layers_without(untrusted) {
            let Some(table) = layer.file.sandbox.clone() else { continue };
            let absolute = |path: PathBuf| self.path_in(layer, &path);
            all.kind = table.kind.or(all.kind);
            all.hosts.extend(table.hosts);
            all.ports.extend(table.ports);
            all.read.extend(table.read.into_iter().map(absolute));
            all.write.extend(table.write.into_iter().map(absolute));
            all.variables.extend(table.variables);
        }
        all
    }

    pub fn transcript_dir(&self) -> Option<PathBuf> {
        self.layers.iter().rev().find_map(|layer| Some(self.path_in(layer, layer.file.transcript_dir.as_ref()?)))
    }

    /// A relative path starts at the folder of its file.
    fn path_in(&self, layer: &Layer, path: &Path) -> PathBuf {
        self.environment.expand(path, layer.document.path.parent().unwrap_or(&self.environment.dir))
    }

    pub fn idle_seconds(&self) -> f64 {
        self.file.idle_timeout.map_or(Self::IDLE_SECONDS, f64::from)
    }

    pub fn theme(&self) -> Result<Theme> {
        let name = self.file.theme.as_deref().unwrap_or(theme::DEFAULT);
        Theme::load(name, &self.environment.themes_dir())?.map_err(|error| self.blame(&["theme"], error))
    }

    pub fn layout(&self) -> Layout {
        self.file.layout.unwrap_or_default()
    }

    pub fn web(&self) -> bool {
        self.file.web.unwrap_or(false)
    }

    pub fn mouse(&self) -> bool {
        self.file.mouse.unwrap_or(true)
    }

    pub fn notify(&self) -> Notify {
        self.file.notify.terminal
    }

    pub fn notify_command_without(&self, untrusted: &[Claim]) -> Result<Option<String>> {
        let file: File = document::merged(self.layers_without(untrusted).map(|layer| &layer.document))?;
        // TOML keeps a file's CRLF in a string of several lines, and the shell would take the CR for part of a word.
        let command = file.notify.command.map(|command| command.replace("\r\n", "\n"));
        Ok(command.filter(|command| !command.trim().is_empty()))
    }

    fn layers_without(&self, untrusted: &[Claim]) -> impl Iterator<Item = &Layer> {
        self.layers.iter().filter(|layer| untrusted.iter().all(|claim| claim.path != layer.document.path))
    }

    pub fn keymap(&self) -> Result<Keymap> {
        Keymap::new(&self.file.keys).map_err(|(action, error)| self.blame(&["keys", action.into()], error))
    }

    /// Finds the mistakes that reading the files alone does not.
    pub fn check(&self) -> Result<()> {
        self.theme()?;
        self.keymap()?;
        self.file
            .agents
            .keys()
            .try_for_each(|id| self.agent(id).map(drop).map_err(|error| self.blame(&["agents", id], error)))?;
        for (key, entries) in
            [("roster", self.file.roster.as_deref().unwrap_or_default()), ("moderator", self.file.moderator.as_slice())]
        {
            entries
                .iter()
                .try_for_each(|entry| self.agent(entry).map(drop).map_err(|error| self.blame(&[key], error)))?;
        }
        Ok(())
    }

    fn place_of(&self, key: &[&str]) -> Option<String> {
        self.layers.iter().rev().find_map(|layer| layer.document.place_of(key))
    }

    /// Points an error at the line that set a key.
    fn blame(&self, key: &[&str], error: Error) -> Error {
        let is_placed =
            self.layers.iter().any(|layer| error.message.starts_with(&*layer.document.path.to_string_lossy()));
        match self.place_of(key) {
            Some(place) if !is_placed => Error { message: format!("{place}: {error}"), ..error },
            _ => error,
        }
    }
}

impl Layer {
    fn new(origin: Origin, document: Document) -> Result<Self> {
        Ok(Self { origin, file: document.parse()?, document })
    }
}

/// An error for a name that is not one of the valid ones.
pub fn unknown<S: AsRef<str>>(what: &str, wrong: &str, valid: impl IntoIterator<Item = S>) -> Error {
    let valid: Vec<String> = valid.into_iter().map(|name| name.as_ref().to_owned()).collect();
    let error = Error::usage(format!("unknown {what} `{wrong}`"));
    match crate::model::text::nearest(wrong, &valid) {
        Some(nearest) => error.hint(format!("did you mean `{nearest}`? The choices are {}", valid.join(", "))),
        None if valid.is_empty() => error,
        None => error.hint(format!("the choices are {}", valid.join(", "))),
    }
}
