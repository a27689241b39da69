//! Files that hold a runner's settings among others, such as the dependencies that the new code needs.

use serde_json::{Map, Value, json};

#[derive(Clone, Copy)]
pub enum Manifest {
    PackageJson,
    Pyproject,
    Cargo,
    SetupCfg,
}

/// A change to the runner's settings.
pub struct SettingsChange {
    pub old: String,
    pub new: String,
    /// The new file with the old settings.
    pub restored: String,
}

impl Manifest {
    /// `name` is in lower case.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "package.json" => Some(Self::PackageJson),
            "pyproject.toml" => Some(Self::Pyproject),
            "cargo.toml" => Some(Self::Cargo),
            "setup.cfg" => Some(Self::SetupCfg),
            _ => None,
        }
    }

    /// `None` if the runner's settings are the same, or a file cannot be parsed.
    pub fn compare(self, old: &str, new: &str) -> Option<SettingsChange> {
        let old = self.parse(old)?;
        let mut restored = self.parse(new)?;
        let places = self.places(&old);
        let settings = |file: &Value| -> String {
            let values = places.iter().filter_map(|place| Some((place, get(file, place)?)));
            values.map(|(place, value)| format!("{} = {value:#}\n", place.join("."))).collect()
        };
        let new = settings(&restored);
        if new == settings(&old) {
            return None;
        }
        for place in &places {
            put(&mut restored, place, get(&old, place));
        }
        Some(SettingsChange { old: settings(&old), new, restored: self.write(&restored)? })
    }

    /// The keys that lead to each of the runner's settings.
    fn places(self, old: &Value) -> Vec<Vec<String>> {
        let dotted = match self {
            Self::PackageJson => "jest mocha ava tap c8 nyc",
            Self::Pyproject => "tool.pytest tool.tox tool.coverage",
            Self::Cargo => "test lib.test lib.doctest lib.harness package.autotests",
            Self::SetupCfg => "tool:pytest",
        };
        let mut places: Vec<Vec<String>> =
            dotted.split(' ').map(|place| place.split('.').map(str::to_owned).collect()).collect();
        if matches!(self, Self::PackageJson) {
            places.extend(test_scripts(&old["scripts"]).into_iter().map(|name| vec!["scripts".to_owned(), name]));
        }
        places
    }

    fn parse(self, text: &str) -> Option<Value> {
        match self {
            _ if text.is_empty() => Some(json!({})),
            Self::PackageJson => serde_json::from_str(text).ok(),
            Self::Pyproject | Self::Cargo => toml::from_str(text).ok(),
            Self::SetupCfg => Some(sections(text)),
        }
    }

    fn write(self, file: &Value) -> Option<String> {
        match self {
            Self::PackageJson => Some(format!("{file:#}\n")),
            Self::Pyproject | Self::Cargo => toml::to_string(file).ok(),
            Self::SetupCfg => Some(file.as_object()?.values().filter_map(Value::as_str).collect()),
        }
    }
}

/// The scripts that `npm test` runs: its own, and those that they name.
fn test_scripts(scripts: &Value) -> Vec<String> {
    let mut names: Vec<String> = ["pretest", "test", "posttest"].map(str::to_owned).into();
    let mut next = 0;
    while let Some(name) = names.get(next) {
        let words = scripts[name].as_str().unwrap_or_default().split([' ', '&', ';', '|']);
        for word in words.filter(|word| scripts[word].is_string()) {
            if !names.iter().any(|name| name == word) {
                names.push(word.to_owned());
            }
        }
        next += 1;
    }
    names
}

/// The text of each section of an INI file, under its name.
fn sections(text: &str) -> Value {
    let mut sections = Map::new();
    let mut name = "";
    for line in text.lines() {
        if let Some(heading) = line.trim_end().strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            name = heading;
        }
        let before = sections.get(name).and_then(Value::as_str).unwrap_or_default();
        sections.insert(name.to_owned(), format!("{before}{line}\n").into());
    }
    sections.into()
}

fn get<'a>(file: &'a Value, place: &[String]) -> Option<&'a Value> {
    place.iter().try_fold(file, |value, key| value.get(key))
}

/// With no value, takes out what is there.
fn put(file: &mut Value, place: &[String], value: Option<&Value>) {
    let Some((table, (key, rest))) = file.as_object_mut().zip(place.split_first()) else { return };
    match (rest, value) {
        ([], Some(value)) => drop(table.insert(key.clone(), value.clone())),
        ([], None) => drop(table.remove(key)),
        (_, None) if !table.contains_key(key) => {}
        _ => put(table.entry(key).or_insert(json!({})), rest, value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_runners_settings_are_put_back() {
        for (manifest, old, new, expected) in [
            (
                Manifest::PackageJson,
                r#"{"scripts": {"test": "npm run unit", "unit": "jest"}}"#,
                r#"{"scripts": {"test": "npm run unit", "unit": "true", "a": "b"}, "jest": {}, "type": "module"}"#,
                r#"{"scripts": {"test": "npm run unit", "unit": "jest", "a": "b"}, "type": "module"}"#,
            ),
            (
                Manifest::Pyproject,
                "",
                "[tool.a]\nb = 1\n[tool.pytest.ini_options]\naddopts = '-k x'",
                "[tool.a]\nb = 1",
            ),
            (Manifest::Cargo, "[lib]\n", "[lib]\ntest = false\n[[bin]]\nname = 'a'", "[lib]\n[[bin]]\nname = 'a'"),
            (
                Manifest::SetupCfg,
                "[tool:pytest]\na = 1\n",
                "[b]\n[tool:pytest]\na = 2\n",
                "[b]\n[tool:pytest]\na = 1\n",
            ),
        ] {
            assert_eq!(manifest.parse(&manifest.compare(old, new).unwrap().restored), manifest.parse(expected));
            assert!(manifest.compare(old, expected).is_none());
        }
    }
}
