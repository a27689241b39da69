//! A TOML file that a person wrote, and errors that point into it.

use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

use super::unknown;
use crate::model::{Error, Result};

pub struct Document {
    pub path: PathBuf,
    pub text: String,
}

/// A text file, or `None` if there is none.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        Err(error) => Err(Error::usage(format!("cannot read {}: {error}", path.display()))),
    }
}

impl Document {
    pub fn read(path: &Path) -> Result<Option<Self>> {
        Ok(read_text(path)?.map(|text| Self { path: path.to_owned(), text }))
    }

    pub fn require(path: &Path) -> Result<Self> {
        Self::read(path)?.ok_or_else(|| {
            Error::usage(format!("there is no file {}", path.display())).hint("check the path given to --config")
        })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|cause| {
            let error = with_nearest_name(cause.message().trim());
            Error { message: format!("{}: {error}", self.place(cause.span().map_or(0, |span| span.start))), ..error }
        })
    }

    /// `path:line` of a key, if this file sets it.
    pub fn place_of(&self, key: &[&str]) -> Option<String> {
        let root = DeValue::Table(DeTable::parse(&self.text).ok()?.into_inner());
        let mut value = &root;
        let mut offset = 0;
        for part in key {
            let (name, inner) = value.as_table()?.iter().find(|(name, _)| name.get_ref() == part)?;
            value = inner.get_ref();
            offset = name.span().start;
        }
        Some(self.place(offset))
    }

    fn place(&self, offset: usize) -> String {
        let line = self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        format!("{}:{line}", self.path.display())
    }
}

/// serde lists the valid names in backticks, after the wrong one.
fn with_nearest_name(message: &str) -> Error {
    let mut names = message.split('`').skip(1).step_by(2);
    match (message.split(" `").next(), names.next()) {
        (Some("unknown field"), Some(wrong)) => unknown("key", wrong, names),
        (Some("unknown variant"), Some(wrong)) => unknown("name", wrong, names),
        _ => Error::usage(in_plain_words(message)).hint("config.example.toml shows every key"),
    }
}

/// serde names Rust's types.
fn in_plain_words(message: &str) -> String {
    let Some((found, expected)) = message.rsplit_once(", expected ") else { return message.to_owned() };
    let expected = match expected {
        "f64" => "a number",
        "u32" | "u64" => "a whole number, 0 or more",
        "a nonzero u32" => "a whole number, 1 or more",
        "a sequence" => "a list in [brackets]",
        "a boolean" => "true or false",
        other if other == "a map" || other.starts_with("struct ") => "a table",
        other => other,
    };
    format!("{found}, expected {expected}")
}

/// The documents as one, with later ones winning key by key.
pub fn merged<'a, T: DeserializeOwned>(documents: impl Iterator<Item = &'a Document>) -> Result<T> {
    let mut all = Table::new();
    for document in documents {
        overlay(&mut all, document.parse()?);
    }
    all.try_into().map_err(|cause: toml::de::Error| Error::usage(cause.message()))
}

/// Each value in a table with its full key. A list is one value.
pub fn leaves(table: &Table) -> Vec<(Vec<&str>, &Value)> {
    let mut found = vec![];
    for (name, value) in table {
        match value {
            Value::Table(inner) => {
                found.extend(leaves(inner).into_iter().map(|(key, leaf)| ([vec![name.as_str()], key].concat(), leaf)))
            }
            leaf => found.push((vec![name.as_str()], leaf)),
        }
    }
    found
}

/// A key as it would be written in a file.
pub fn dotted(key: &[&str]) -> String {
    key.iter().map(|&part| toml_edit::Key::new(part).to_string()).collect::<Vec<_>>().join(".")
}

fn overlay(base: &mut Table, top: Table) {
    for (key, value) in top {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(below)), Value::Table(above)) => overlay(below, above),
            (_, value) => _ = base.insert(key, value),
        }
    }
}
