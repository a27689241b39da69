//! Keeps keys out of a report. A secret that is seen in one place is then hidden wherever it appears.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use toml::Value;

use crate::discord::masked_command;
use crate::model::secrets::{self, MASK, is_secret_name};

/// A shorter value would be found in ordinary words, so it is hidden only where it is set.
const MIN_SECRET_BYTES: usize = 6;
const COMMAND_SETTINGS: [&str; 3] = ["command", "test", "setup"];

/// `name=value` at the start of a word.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| regex(r"(?s)^([A-Za-z_][\w.]*)=(.+)"));
/// The same inside a script, as in `sh -c 'name=value program'`.
static INNER_ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"([\s;&|(=][A-Za-z_][\w.]*)=("[^"]*"|'[^']*'|[^\s;&|]+)"#));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

#[derive(Default)]
pub struct Redactor {
    /// Longest first, since one may hold another.
    secrets: Vec<String>,
}

impl Redactor {
    pub fn add_secret(&mut self, value: &str) {
        let value = value.trim().trim_matches(['"', '\'']);
        if value.len() < MIN_SECRET_BYTES {
            return;
        }
        let in_json = serde_json::Value::from(value).to_string();
        self.secrets.push(in_json[1..in_json.len() - 1].to_owned());
        self.secrets.push(value.to_owned());
        self.secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    }

    /// Takes the value as a secret if the name suggests one.
    pub fn add_variable(&mut self, name: &str, value: &str) {
        if is_secret_name(name) {
            self.add_secret(value);
        }
    }

    /// A command line without the values of its `NAME=value` words and of flags such as `--api-key`.
    pub fn command(&mut self, words: &[String]) -> String {
        let mut shown = vec![];
        let mut follows_secret_flag = false;
        for word in words {
            if follows_secret_flag && !word.starts_with('-') {
                self.add_secret(word);
                shown.push(MASK.to_owned());
            } else {
                shown.push(self.word(word));
            }
            follows_secret_flag = word.starts_with('-') && !word.contains('=') && is_secret_name(word);
        }
        shown.join(" ")
    }

    fn word(&mut self, word: &str) -> String {
        if let Some((flag, value)) = word.split_once('=')
            && flag.starts_with('-')
        {
            self.add_variable(flag, value);
        }
        let mut hide = |found: &Captures| {
            self.add_secret(&found[2]);
            format!("{}={MASK}", &found[1])
        };
        let word = INNER_ASSIGNMENT.replace_all(word, &mut hide);
        let word = ASSIGNMENT.replace(&word, &mut hide);
        if word.contains(char::is_whitespace) { format!("'{word}'") } else { word.into_owned() }
    }

    /// Hides the secrets in one setting, or in a table of them. A mistyped key is treated with the same care.
    pub fn setting(&mut self, key: &str, value: &mut Value) {
        let key = key.to_lowercase();
        match value {
            // `keys` holds the dashboard's key bindings, and the names in `agents` are the user's own.
            Value::Table(table) if key == "keys" || key == "agents" => {
                table.iter_mut().for_each(|(_, inner)| self.setting("", inner));
            }
            // A webhook's address is all that it takes to post to it, and has no usual shape.
            Value::Table(table) if key == "notify" => {
                table.get_mut("command").into_iter().for_each(|command| self.hide_all(command))
            }
            _ if key.starts_with("env") || is_secret_name(&key) => self.hide_all(value),
            Value::Table(table) => table.iter_mut().for_each(|(name, inner)| self.setting(name, inner)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.setting(&key, item)),
            Value::String(text) if COMMAND_SETTINGS.contains(&key.as_str()) => *text = self.command_line(text),
            _ => {}
        }
    }

    pub fn command_line(&mut self, line: &str) -> String {
        let words = shell_words::split(line).unwrap_or_else(|_| line.split_whitespace().map(str::to_owned).collect());
        self.command(&words)
    }

    fn hide_all(&mut self, value: &mut Value) {
        match value {
            Value::Table(table) => table.iter_mut().for_each(|(_, inner)| self.hide_all(inner)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_all(item)),
            _ => {
                self.add_secret(&value.as_str().map_or_else(|| value.to_string(), str::to_owned));
                *value = MASK.into();
            }
        }
    }

    /// Use it before a text is cut short, since half of a secret would no longer be recognised.
    pub fn without_known(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }

    pub fn redacted(&self, text: &str) -> String {
        masked_command(&secrets::masked(&self.without_known(text)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_loses_its_values_and_keeps_its_words() {
        for (command, shown) in [
            ("env A=1 b='two words' agent --fast", "env A=••• b=••• agent --fast"),
            ("agent --api-key abc --model m", "agent --api-key ••• --model m"),
            ("sh -c 'cd x; db=\"a b\" agent'", "sh -c 'cd x; db=••• agent'"),
            ("docker run --env=DB=abc image", "docker run --env=DB=••• image"),
        ] {
            assert_eq!(Redactor::default().command_line(command), shown);
        }
    }

    #[test]
    fn usual_key_shapes_are_hidden_even_inside_json() {
        for text in [
            r#"{"text":"a\nsk-ant-SECRET0123456789abc"}"#,
            r#"{"text":"a\nDB_URL=SECRET\n"}"#,
            r#"{"text":"{\"api_key\": \"SECRET\"}"}"#,
            r#"{"text":"-----BEGIN RSA PRIVATE KEY-----\nabc\nSECRET\n-----END"}"#,
            "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.SECRET",
            "https://me:SECRET@example.com",
        ] {
            let redacted = Redactor::default().redacted(text);
            assert!(!redacted.contains("SECRET"), "{redacted}");
        }
    }
}
