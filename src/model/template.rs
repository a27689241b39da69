//! The templates that prompts are made from.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::Value;

use super::{Context, Error, Result, RunSpec, text};

impl RunSpec {
    /// Fills in one of the templates that the run started with.
    pub fn prompt(&self, name: &str, values: Value) -> Result<String> {
        let doing = format!("fill in the `{name}` prompt");
        fill(self.templates.get(name).ok_or("the run has no such template").cannot(&doing)?, values).cannot(&doing)
    }
}

/// Every value goes in as quoted text.
pub fn fill(source: &str, mut values: Value) -> Result<String, minijinja::Error> {
    quote(&mut values);
    environment()?.render_str(source, Serde(values))
}

/// The names of the values that a template uses, sorted. If `nested`, `a.b` is one name.
pub fn variables(source: &str, nested: bool) -> Result<Vec<String>, minijinja::Error> {
    let environment = environment()?;
    let used = environment.template_from_str(source)?.undeclared_variables(nested);
    let mut names: Vec<String> =
        used.into_iter().filter(|name| environment.globals().all(|(global, _)| global != name)).collect();
    names.sort();
    Ok(names)
}

/// For a template that a user wrote.
pub fn unreadable(cause: minijinja::Error) -> Error {
    let what = cause.detail().map_or_else(|| cause.kind().to_string(), str::to_owned);
    Error::usage(format!("the prompt cannot be used: {what}, on its line {}", cause.line().unwrap_or(1)))
        .hint("it is a Jinja template; put literal braces between {% raw %} and {% endraw %}")
}

fn environment<'a>() -> Result<Environment<'a>, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).build()?);
    Ok(environment)
}

fn quote(value: &mut Value) {
    match value {
        Value::String(string) => *string = text::quoted(string),
        Value::Array(items) => items.iter_mut().for_each(quote),
        Value::Object(fields) => fields.values_mut().for_each(quote),
        _ => {}
    }
}
