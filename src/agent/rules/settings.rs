//! Reading the CLIs' settings files.

use std::fmt::Display;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::project::read_start;
use crate::model::Failure;

const MAX_SETTINGS_BYTES: usize = 1 << 20;

/// JSON that may have comments. An empty text is the default.
pub fn parse_json<T: DeserializeOwned + Default>(text: &str) -> Result<T, String> {
    let parsed = jsonc_parser::parse_to_serde_value::<Option<T>>(text, &Default::default());
    parsed.map(Option::unwrap_or_default).map_err(|error| error.to_string())
}

pub fn parse_toml(text: &str) -> Result<Value, String> {
    // The whole error would quote the file.
    toml::from_str(text).map_err(|error| error.message().to_owned())
}

pub fn read_json<T: DeserializeOwned + Default>(path: &Path) -> Result<T, Failure> {
    parse_json(&read(path)?).map_err(|error| unreadable(path, error))
}

pub fn read_toml(path: &Path) -> Result<Value, Failure> {
    parse_toml(&read(path)?).map_err(|error| unreadable(path, error))
}

/// A setting that is one string or a list of them.
pub fn strings(setting: &Value) -> Vec<String> {
    let items = setting.as_array().map_or(std::slice::from_ref(setting), Vec::as_slice);
    items.iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

/// A missing file is an empty one.
fn read(path: &Path) -> Result<String, Failure> {
    if !path.is_file() {
        return Ok(String::new());
    }
    read_start(path, MAX_SETTINGS_BYTES).map_err(|error| unreadable(path, error))
}

/// To go on would be to drop the file's deny rules without a word.
fn unreadable(path: &Path, error: impl Display) -> Failure {
    let failure = Failure::other(format!("cannot read the rules in {}: {error}", path.display()));
    Failure { remedy: Some("correct that file or remove it".to_owned()), ..failure }
}
