//! Settings: the files that users write, and the agents, keys and themes that they describe.

mod agents;
mod document;
mod file;
mod keys;
mod roster;
mod theme;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use agents::Agent;
pub use file::Positive;
pub use keys::{Action, Key, Keymap};
pub use roster::{Lineup, Wanted};
pub use theme::{Role, Theme};

use self::document::Document;
use self::file::File;
use crate::model::{Budget, Error, Result, Retries};

/// The parts of the process's surroundings that settings depend on.
#[derive(Clone)]
pub struct Surroundings {
    pub vars: BTreeMap<String, String>,
    pub dir: PathBuf,
    pub config_dir: PathBuf,
    pub state_dir: PathBuf,
}

impl Surroundings {
    pub fn var(&self, name: &str) -> Option<&str> {
        self.vars.get(name).map(String::as_str).filter(|value| !value.trim().is_empty())
    }

    pub fn find_program(&self, program: &str) -> Option<PathBuf> {
        which::which_in(program, self.var("PATH"), &self.dir).ok()
    }
}

pub struct Config {
    pub around: Surroundings,
    /// Later ones win.
    layers: Vec<Document>,
    file: File,
}

impl Config {
    const IDLE_SECONDS: f64 = 600.0;

    pub fn load(around: Surroundings, explicit: Option<&Path>) -> Result<Self> {
        let layers = match explicit {
            Some(path) => vec![Document::require(path)?],
            None => Document::read(&around.config_dir.join("config.toml"))?.into_iter().collect(),
        };
        let file = document::merged(&layers)?;
        Ok(Self { around, layers, file })
    }

    pub fn retries(&self) -> Retries {
        let default = Retries::default();
        Retries {
            count: self.file.retries.unwrap_or(default.count),
            delay: self.file.retry_delay.map_or(default.delay, f64::from),
        }
    }

    pub fn budget(&self) -> Budget {
        Budget { calls: self.file.max_calls, cost_usd: self.file.max_cost.map(f64::from) }
    }

    pub fn idle_seconds(&self) -> f64 {
        self.file.idle_timeout.map_or(Self::IDLE_SECONDS, f64::from)
    }

    pub fn theme(&self) -> Result<Theme> {
        let name = self.file.theme.as_deref().unwrap_or(theme::DEFAULT);
        Theme::load(name, &self.around.config_dir.join("themes"))?.map_err(|error| self.blame(&["theme"], error))
    }

    pub fn keymap(&self) -> Result<Keymap> {
        Keymap::new(&self.file.keys).map_err(|(action, error)| self.blame(&["keys", action.into()], error))
    }

    /// Points an error at the line that set a key.
    fn blame(&self, key: &[&str], error: Error) -> Error {
        match self.layers.iter().rev().find_map(|layer| layer.place_of(key)) {
            Some(place) => Error { message: format!("{place}: {error}"), ..error },
            None => error,
        }
    }
}

/// An error for a name that is not one of the valid ones.
fn unknown<S: AsRef<str>>(what: &str, wrong: &str, valid: impl IntoIterator<Item = S>) -> Error {
    let valid: Vec<String> = valid.into_iter().map(|name| name.as_ref().to_owned()).collect();
    let error = Error::usage(format!("unknown {what} `{wrong}`"));
    match crate::model::text::nearest(wrong, &valid) {
        Some(nearest) => error.hint(format!("did you mean `{nearest}`? The choices are {}", valid.join(", "))),
        None => error,
    }
}
