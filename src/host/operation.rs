//! magui's commands as a program sees them: named, typed parameters, read from the flags so that the two cannot drift.

use std::any::TypeId;

use clap::{Arg, ArgAction};
use serde_json::{Map, Value, json};

use super::Request;
use crate::config::{Positive, unknown};
use crate::model::{Error, Result};

/// These only make sense at a terminal. With `--token-env`, a caller could send any variable to any address.
/// `doctor` is offered as a free call that changes nothing, which `--live` is not.
const WITHHELD: [&str; 7] = ["auto", "plain", "json", "native", "demo", "token-env", "live"];

pub type Arguments = Map<String, Value>;

#[derive(Clone)]
pub struct Operation {
    /// As it is typed: `round-table`, or `team list`.
    pub command: String,
    pub about: String,
    pub parameters: Vec<Parameter>,
    /// It starts a run or carries one on.
    pub is_workflow: bool,
    prints_json: bool,
}

#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    pub kind: Kind,
    /// `None` for an argument that goes by its place.
    pub flag: Option<String>,
    pub is_required: bool,
    pub names_agents: bool,
    is_list: bool,
    /// As the name in `team tasks NAME add`.
    is_before_last_word: bool,
    help: String,
    choices: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Boolean,
    Integer,
    Number,
    String,
}

impl Operation {
    /// One that is no command of magui's.
    pub fn new(command: &str, about: &str, parameters: Vec<Parameter>) -> Self {
        Self {
            command: command.to_owned(),
            about: about.to_owned(),
            parameters,
            is_workflow: false,
            prints_json: false,
        }
    }

    /// Every command below this one that is not hidden, and has none below itself.
    pub fn all(parent: &clap::Command) -> Vec<Self> {
        let below = parent.get_subcommands().filter(|command| !command.is_hide_set()).flat_map(|command| {
            let own = Self::of(command);
            if command.has_subcommands() {
                Self::all(command).into_iter().map(|inner| inner.under(&own)).collect()
            } else {
                vec![own]
            }
        });
        below.collect()
    }

    fn under(self, parent: &Self) -> Self {
        let between = parent.parameters.iter().filter(|parameter| parameter.flag.is_none());
        let between = between.map(|parameter| Parameter { is_before_last_word: true, ..parameter.clone() });
        Self {
            command: format!("{} {}", parent.command, self.command),
            parameters: between.chain(self.parameters).collect(),
            prints_json: self.prints_json || parent.prints_json,
            ..self
        }
    }

    fn of(command: &clap::Command) -> Self {
        let has = |flag| command.get_arguments().any(|argument| argument.get_long() == Some(flag));
        let is_offered = |argument: &&Arg| {
            !argument.is_hide_set() && argument.get_long().is_none_or(|flag| !WITHHELD.contains(&flag))
        };
        let parameters = command.get_arguments().filter(is_offered).map(Parameter::of);
        // Only a demo can do without its subject.
        let without_demo = |one: Parameter| if has("demo") && one.flag.is_none() { one.required() } else { one };
        Self {
            command: command.get_name().to_owned(),
            about: command.get_about().map(ToString::to_string).unwrap_or_default(),
            parameters: parameters.map(without_demo).collect(),
            is_workflow: has("plain"),
            prints_json: has("json"),
        }
    }

    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters.iter().find(|parameter| parameter.name == name)
    }

    /// The JSON Schema of its arguments.
    pub fn schema(&self) -> Value {
        let properties: Arguments = self.parameters.iter().map(|one| (one.name.clone(), one.schema())).collect();
        let required: Vec<&str> = self.parameters.iter().filter(|one| one.is_required).map(|one| &*one.name).collect();
        json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
    }

    pub fn request(&self, arguments: &Arguments) -> Result<Request> {
        if let Some(wrong) = arguments.keys().find(|name| self.parameter(name).is_none()) {
            return Err(unknown("parameter", wrong, self.parameters.iter().map(|parameter| &parameter.name)));
        }
        let mut request = Request::new(&self.command);
        for parameter in &self.parameters {
            let words = parameter.words(arguments.get(&parameter.name).unwrap_or(&Value::Null))?;
            if words.is_empty() && parameter.is_required {
                return Err(Error::usage(format!("`{}` is missing", parameter.name)));
            }
            if parameter.is_before_last_word && words.iter().any(|word| word.starts_with('-')) {
                return Err(Error::usage(format!("`{}` cannot begin with -", parameter.name)));
            }
            request = words.into_iter().fold(request, |request, word| match &parameter.flag {
                Some(flag) if parameter.kind == Kind::Boolean => request.flag(flag),
                Some(flag) => request.option(flag, word),
                None if parameter.is_before_last_word => request.before_last_word(word),
                None => request.argument(word),
            });
        }
        Ok(if self.prints_json { request.flag("json") } else { request })
    }
}

impl Parameter {
    /// One that is no flag: the caller of `request` takes it out of the arguments first.
    pub fn extra(name: &str, kind: Kind, help: &str) -> Self {
        let (name, help) = (name.to_owned(), help.to_owned());
        Self {
            name,
            kind,
            flag: None,
            is_required: false,
            names_agents: false,
            is_list: false,
            is_before_last_word: false,
            help,
            choices: vec![],
        }
    }

    pub fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    fn of(argument: &Arg) -> Self {
        let parsed = argument.get_value_parser().type_id();
        let whole = [
            TypeId::of::<u8>(),
            TypeId::of::<u16>(),
            TypeId::of::<u32>(),
            TypeId::of::<u64>(),
            TypeId::of::<i64>(),
            TypeId::of::<usize>(),
        ];
        let kind = match argument.get_action() {
            ArgAction::SetTrue => Kind::Boolean,
            _ if whole.iter().any(|kind| parsed == *kind) => Kind::Integer,
            _ if parsed == TypeId::of::<Positive>() || parsed == TypeId::of::<f64>() => Kind::Number,
            _ => Kind::String,
        };
        let placeholder = argument.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str());
        let help = argument.get_help().map(ToString::to_string).unwrap_or_default();
        // What follows is about stdin, and the place of an argument on a command line.
        let help = help.split(", or - ").next().unwrap_or_default().replace("; may be repeated", "");
        let choices = argument.get_possible_values().into_iter().filter(|_| kind == Kind::String);
        // Models' APIs refuse a name such as NUMBER|URL.
        let word = Some(placeholder).filter(|word| word.chars().all(char::is_alphabetic));
        Self {
            name: argument.get_long().or(word).unwrap_or(argument.get_id().as_str()).to_lowercase().replace('-', "_"),
            kind,
            flag: argument.get_long().map(str::to_owned),
            is_required: argument.is_required_set(),
            names_agents: placeholder == "AGENT" || argument.get_long() == Some("agents"),
            is_list: matches!(argument.get_action(), ArgAction::Append),
            is_before_last_word: false,
            help,
            choices: choices.map(|choice| choice.get_name().to_owned()).collect(),
        }
    }

    fn schema(&self) -> Value {
        let mut schema = json!({"type": self.kind.to_string()});
        if !self.choices.is_empty() {
            schema["enum"] = json!(self.choices);
        }
        if self.is_list {
            schema = json!({"type": "array", "items": schema});
        }
        if !self.help.is_empty() {
            schema["description"] = self.help.as_str().into();
        }
        schema
    }

    /// A value as words of a command line. Models write 7 for "7" and the reverse, so the flag's own parser judges.
    pub fn words(&self, value: &Value) -> Result<Vec<String>> {
        let word = |value: &Value| match value {
            Value::Bool(true) if self.kind == Kind::Boolean => Ok(value.to_string()),
            Value::String(text) if self.kind != Kind::Boolean => Ok(text.clone()),
            // A2A 1.0 has only floats.
            Value::Number(number) if self.kind != Kind::Boolean => {
                Ok(number.to_string().trim_end_matches(".0").to_owned())
            }
            _ => Err(Error::usage(format!("`{}` must be of type {}", self.name, self.kind))),
        };
        match value {
            Value::Null => Ok(vec![]),
            Value::Bool(false) if self.kind == Kind::Boolean => Ok(vec![]),
            Value::Array(items) if self.is_list => items.iter().map(word).collect(),
            _ => Ok(vec![word(value)?]),
        }
    }
}
