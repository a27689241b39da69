use std::collections::BTreeMap;

use serde_json::Value;

use crate::engine::Run;
use crate::model::Result;

const TEMPLATES: &[(&str, &str)] = &[
    ("cast", include_str!("prompts/cast.md")),
    ("round", include_str!("prompts/round.md")),
    ("synthesis", include_str!("prompts/synthesis.md")),
    ("summary", include_str!("prompts/summary.md")),
    ("ask-synthesis", include_str!("prompts/ask-synthesis.md")),
    ("rank", include_str!("prompts/rank.md")),
    ("merge-drafts", include_str!("prompts/merge-drafts.md")),
    ("reminder", include_str!("prompts/reminder.md")),
];

pub fn built_in() -> BTreeMap<String, String> {
    TEMPLATES
        .iter()
        .copied()
        .chain(super::code::TEMPLATES)
        .map(|(name, source)| (name.to_owned(), source.to_owned()))
        .collect()
}

pub fn render(run: &Run, name: &str, values: Value) -> Result<String> {
    run.spec().prompt(name, values)
}
