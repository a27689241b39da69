//! Each setting with where it came from.

use serde::Serialize;
use toml::{Table, Value};

use super::document::{dotted, leaves, merged};
use super::{Config, Wanted, theme};
use crate::model::{AgentSpec, Result, Retries};

#[derive(Serialize)]
pub struct Setting {
    pub key: String,
    pub value: Value,
    pub source: String,
    /// Who is left out of the roster and why, and whatever else is amiss with it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl Config {
    pub fn settings(&self) -> Result<Vec<Setting>> {
        let setting = |key: &str, value: Value, source: &str| Setting {
            key: key.to_owned(),
            value,
            source: source.to_owned(),
            notes: vec![],
        };
        let mut settings = vec![];
        let lineup = self.lineup(&Wanted::default());
        if let Err(error) = &lineup {
            let notes = [&error.message].into_iter().chain(&error.hint).cloned().collect();
            settings.push(Setting { notes, ..setting("roster", Value::Array(vec![]), "cannot be used") });
        }
        if let Ok(lineup) = lineup {
            let entries: Vec<&str> = lineup.roster.iter().map(|agent| agent.spec.entry.as_str()).collect();
            let disabled =
                lineup.disabled.iter().map(|agent| format!("Skipped {}: it has enabled = false.", agent.spec.name));
            let notes = lineup.notes.iter().cloned().chain(disabled).collect();
            settings.push(Setting { notes, ..setting("roster", entries.into(), &lineup.source) });
            let is_chosen = self.file.moderator.as_deref().map(str::trim) == Some(&lineup.moderator.spec.entry);
            let source = if is_chosen { self.place_of(&["moderator"]) } else { None };
            settings.push(setting(
                "moderator",
                lineup.moderator.spec.entry.into(),
                source.as_deref().unwrap_or("the roster"),
            ));
        }
        let all: Table = merged(self.layers.iter().map(|layer| &layer.document))?;
        for (key, value) in leaves(&all) {
            let value = if matches!(key[..], ["agents", _, "env", _]) { "(hidden)".into() } else { value.clone() };
            settings.push(setting(&dotted(&key), value, &self.place_of(&key).unwrap_or_default()));
        }
        for (name, source) in &self.imports.sources {
            let command = shell_words::join(&self.imports.agents[name].spec.command);
            settings.push(setting(&dotted(&["agents", name, "command"]), command.into(), source));
        }
        let retries = Retries::default();
        let defaults: [(&str, Value); 9] = [
            ("web", false.into()),
            ("silence_timeout", (AgentSpec::DEFAULT_SILENCE_TIMEOUT as i64).into()),
            ("retries", retries.count.into()),
            ("retry_delay", retries.delay.into()),
            ("idle_timeout", (Self::IDLE_SECONDS as i64).into()),
            ("theme", theme::DEFAULT.into()),
            ("layout", "grid".into()),
            ("mouse", true.into()),
            ("notify", "bell".into()),
        ];
        let defaults = defaults.into_iter().filter(|(key, _)| !all.contains_key(*key));
        settings.extend(defaults.map(|(key, value)| setting(key, value, "built-in")));

        let mut seen = std::collections::HashSet::new();
        settings.retain(|setting| seen.insert(setting.key.clone()));
        settings.sort_by_key(|setting| setting.key.contains('.'));
        Ok(settings)
    }
}
