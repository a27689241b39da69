//! The `notify` setting: a word, or a table that also has a command.

use std::fmt;

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

/// How a dashboard tells its user that a run waits for them.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Notify {
    #[default]
    Bell,
    Desktop,
    Off,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NotifyTable {
    pub terminal: Notify,
    pub command: Option<String>,
}

/// A word stands for `terminal`. A list is refused: serde would read its items as the fields, and trust goes by their
/// names.
pub fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<NotifyTable, D::Error> {
    deserializer.deserialize_any(WordOrTable)
}

struct WordOrTable;

impl<'de> Visitor<'de> for WordOrTable {
    type Value = NotifyTable;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(r#""bell", "desktop", "off" or { command = "…" }"#)
    }

    fn visit_str<E: Error>(self, word: &str) -> Result<NotifyTable, E> {
        let terminal = Notify::deserialize(StrDeserializer::<E>::new(&word.to_lowercase()));
        let terminal = terminal.map_err(|_| E::invalid_value(serde::de::Unexpected::Str(word), &self))?;
        Ok(NotifyTable { terminal, command: None })
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<NotifyTable, A::Error> {
        NotifyTable::deserialize(MapAccessDeserializer::new(table))
    }
}
