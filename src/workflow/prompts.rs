use std::collections::BTreeMap;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::Value;

use crate::engine::Run;
use crate::model::{Context, Result, text};

const TEMPLATES: [(&str, &str); 4] = [
    ("cast", include_str!("prompts/cast.md")),
    ("round", include_str!("prompts/round.md")),
    ("synthesis", include_str!("prompts/synthesis.md")),
    ("summary", include_str!("prompts/summary.md")),
];

pub fn built_in() -> BTreeMap<String, String> {
    TEMPLATES
        .into_iter()
        .chain(super::code::TEMPLATES)
        .map(|(name, source)| (name.to_owned(), source.to_owned()))
        .collect()
}

/// Fills in one of the templates that the run started with. Every value goes in as quoted text.
pub fn render(run: &Run, name: &str, mut values: Value) -> Result<String> {
    quote(&mut values);
    let source = run.spec().templates.get(name).ok_or("the run has no such template");
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).build().cannot("set up templates")?);
    let doing = format!("fill in the `{name}` prompt");
    environment.render_str(source.cannot(&doing)?, Serde(values)).cannot(&doing)
}

fn quote(value: &mut Value) {
    match value {
        Value::String(string) => *string = text::quoted(string),
        Value::Array(items) => items.iter_mut().for_each(quote),
        Value::Object(fields) => fields.values_mut().for_each(quote),
        _ => {}
    }
}
