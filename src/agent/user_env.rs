//! The user's variables and settings files, as an agent's CLI finds them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// It may hold keys, so it is never stored.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct UserEnv(pub BTreeMap<String, String>);

impl UserEnv {
    /// With an agent's own variables on top.
    pub fn with(&self, more: &[(String, String)]) -> Self {
        let mut all = self.clone();
        all.0.extend(more.iter().cloned());
        all
    }

    /// An empty variable counts as not set.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.trim().is_empty())
    }

    /// The folder that a variable names, or else its usual place under the home folder.
    pub fn folder(&self, variable: &str, default: &str) -> PathBuf {
        self.var(variable).map_or_else(|| self.home().join(default), PathBuf::from)
    }

    pub fn home(&self) -> &Path {
        Path::new(self.var("HOME").unwrap_or("/"))
    }
}

/// A settings file's text. A file that cannot be read is its CLI's to complain about, and counts as empty here.
pub fn read_text(path: &Path) -> String {
    // A project's file may be a link to a device.
    let bytes = if path.is_file() { std::fs::read(path).unwrap_or_default() } else { vec![] };
    encoding_rs::UTF_8.decode(&bytes).0.into_owned()
}

/// Comments and trailing commas are allowed.
pub fn parse_json(text: &str) -> Value {
    jsonc_parser::parse_to_serde_value(text, &jsonc_parser::ParseOptions::default()).unwrap_or_default()
}

pub fn read_json(path: &Path) -> Value {
    parse_json(&read_text(path))
}

pub fn read_toml(path: &Path) -> Value {
    toml::from_str(&read_text(path)).unwrap_or_default()
}

/// Some CLIs write an empty `{}` when they first start.
pub fn has_content(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.len() > 4)
}
