use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::engine::{Ask, Run};
use crate::model::{Event, Result};

const TEMPLATES: &[(&str, &str)] = &[
    ("cast", include_str!("prompts/cast.md")),
    ("round", include_str!("prompts/round.md")),
    ("synthesis", include_str!("prompts/synthesis.md")),
    ("summary", include_str!("prompts/summary.md")),
    ("ask-synthesis", include_str!("prompts/ask-synthesis.md")),
    ("rank", include_str!("prompts/rank.md")),
    ("merge-drafts", include_str!("prompts/merge-drafts.md")),
    ("reminder", include_str!("prompts/reminder.md")),
    ("steering", include_str!("prompts/steering.md")),
    ("route-pick", include_str!("prompts/route-pick.md")),
    ("route-task", include_str!("prompts/route-task.md")),
    ("pipeline-write", include_str!("prompts/pipeline-write.md")),
    ("pipeline-review", include_str!("prompts/pipeline-review.md")),
    ("pipeline-synthesize", include_str!("prompts/pipeline-synthesize.md")),
    ("supervise-plan", include_str!("prompts/supervise-plan.md")),
    ("supervise-work", include_str!("prompts/supervise-work.md")),
    ("supervise-review", include_str!("prompts/supervise-review.md")),
    ("supervise-merge", include_str!("prompts/supervise-merge.md")),
    ("team-task", include_str!("prompts/team-task.md")),
    ("team-message", include_str!("prompts/team-message.md")),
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

/// All that the user has told a seat in this run. What is new counts as taken at the step `key`.
pub fn guidance(run: &Run, key: &str, seat: &str) -> Vec<String> {
    run.steering(key);
    let records = run.board.records();
    let meant = records.iter().filter_map(|record| match &record.event {
        Event::Steered(steer) if steer.to.as_ref().is_none_or(|to| to == seat) => Some(steer.text.clone()),
        _ => None,
    });
    meant.collect()
}

/// A prompt for a seat, followed by its guidance.
pub fn steered(run: &Run, key: &str, seat: &str, prompt: String) -> Result<Ask> {
    let steering = guidance(run, key, seat);
    if steering.is_empty() {
        return Ok(Ask::new(seat, prompt));
    }
    Ok(Ask::new(seat, format!("{prompt}\n\n{}", render(run, "steering", json!({"steering": steering}))?)))
}
