//! Changes one setting in a user's file, and leaves the rest as they wrote it.

use std::fs;
use std::io::Write;
use std::path::Path;

use toml_edit::{DocumentMut, Item, Key, Table, Value};

use super::document::Document;
use super::imported::Imports;
use super::{Config, Environment, Layer, Origin};
use crate::model::{Context, Error, Result};

/// Marks a line to be cut out. Removing the key itself would take the comments above it too.
const GONE: &str = "magui-removes-this-line";

impl Config {
    /// Sets a key, or with no value removes it. Nothing is written unless the result is valid.
    pub fn change(environment: &Environment, path: &Path, key: &str, value: Option<&str>) -> Result<()> {
        let before = Document::read(path)?.unwrap_or_else(|| Document { path: path.to_owned(), text: String::new() });
        before.parse::<toml::Table>()?;
        let document: DocumentMut = before.text.parse().cannot(format_args!("read {}", path.display()))?;
        let key = Key::parse(key)
            .map_err(|_| Error::usage(format!("`{key}` is not a key")).hint("write it as in agents.claude.model"))?;

        // `5` is a number for a timeout, but text for a model; and `a,b` is a list for the roster.
        let readings = |text: &str| {
            [text.parse().ok(), Some(text.into()), Some(text.split(',').map(str::trim).collect())]
                .into_iter()
                .flatten()
                .map(Some)
        };
        let mut attempts = value.map_or(vec![None], |text| readings(text).collect()).into_iter().map(|value| {
            let mut document = document.clone();
            put(document.as_item_mut(), &key, value, 0)?;
            let text: String = document.to_string().split_inclusive('\n').filter(|line| !line.contains(GONE)).collect();
            let text =
                if before.text.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text };
            Self::check_with(environment, Document { path: path.to_owned(), text: text.clone() }).map(|()| text)
        });
        let first = attempts.next().expect("there is always one reading");
        let is_wrong_type = |error: &Error| error.message.contains("invalid type");
        let text = first.or_else(|error| {
            if !is_wrong_type(&error) {
                return Err(error);
            }
            attempts.find(|attempt| !attempt.as_ref().is_err_and(is_wrong_type)).unwrap_or(Err(error))
        });
        let text = text.map_err(|error| match Self::check_with(environment, before) {
            Err(earlier) if without_place(&earlier, path) == without_place(&error, path) => earlier,
            // The line at fault was never written.
            _ => without_place(&error, path),
        })?;
        replace_file(path, &text).cannot(format_args!("write {}", path.display()))
    }

    fn check_with(environment: &Environment, changed: Document) -> Result<()> {
        let below = (changed.path == environment.project_file())
            .then(|| Document::read(&environment.user_file()))
            .transpose()?
            .flatten();
        let layers = below
            .into_iter()
            .chain([changed])
            .map(|document| Layer::new(Origin::User, document))
            .collect::<Result<_>>()?;
        Self::from_layers(environment.clone(), layers, Imports::read(environment, true))?.check()
    }
}

fn without_place(error: &Error, path: &Path) -> Error {
    let placed = error.message.strip_prefix(&*path.to_string_lossy()).and_then(|rest| rest.split_once(": "));
    Error { message: placed.map_or(&*error.message, |(_, message)| message).to_owned(), ..error.clone() }
}

fn put(parent: &mut Item, key: &[Key], value: Option<Value>, depth: usize) -> Result<()> {
    let has_lines = parent.is_table();
    let table = parent.as_table_like_mut().expect("only tables are entered");
    let (first, rest) = key.split_first().expect("a key has a part");
    // An agent's name counts in any letter case.
    let name = table
        .iter()
        .map(|(name, _)| name)
        .find(|name| depth == 1 && name.eq_ignore_ascii_case(first))
        .unwrap_or(first)
        .to_owned();
    match (table.get_mut(&name), value) {
        (None, None) => return Err(Error::usage(format!("`{name}` is not set in this file"))),
        (Some(old @ Item::Value(_)), None) if rest.is_empty() && has_lines => *old = toml_edit::value(GONE),
        (Some(Item::Table(old)), None) if rest.is_empty() && !old.is_implicit() && !old.is_dotted() => {
            old.clear();
            old.decor_mut().set_suffix(format!("#{GONE}"));
        }
        (Some(_), None) if rest.is_empty() => _ = table.remove(&name),
        (Some(Item::Value(old)), Some(mut new)) if rest.is_empty() => {
            new.decor_mut().clone_from(old.decor());
            *old = new;
        }
        (_, Some(new)) if rest.is_empty() => _ = table.insert(&name, Item::Value(new)),
        (_, value) => {
            let mut fresh = Table::new();
            fresh.set_implicit(true);
            let fresh = if depth < 2 { Item::Table(fresh) } else { Item::Value(fresh.into_inline_table().into()) };
            let inner = Some(table.entry(&name).or_insert(fresh)).filter(|inner| inner.is_table_like());
            put(inner.ok_or_else(|| Error::usage(format!("`{name}` is not a table")))?, rest, value, depth + 1)?;
        }
    }
    Ok(())
}

/// All at once, through any link, and keeping the file's permissions. A new file is private.
pub fn replace_file(path: &Path, text: &str) -> std::io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let dir = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(dir)?;
    let mut new = tempfile::NamedTempFile::new_in(dir)?;
    new.write_all(text.as_bytes())?;
    if let Ok(old) = path.metadata() {
        new.as_file().set_permissions(old.permissions())?;
    }
    new.as_file().sync_all()?;
    Ok(new.persist(path).map(drop)?)
}
