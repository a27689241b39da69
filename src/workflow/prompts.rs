use serde_json::{Value, json};

use crate::engine::{Ask, Run};
use crate::model::{Context, Result, template};

/// The templates that belong to no one workflow.
pub const SHARED: &[(&str, &str)] = &[
    ("code-follow-up", include_str!("code/prompts/follow-up.md")),
    ("code-keep-checks", include_str!("code/prompts/keep-checks.md")),
    ("code-match", include_str!("code/prompts/match.md")),
    ("merge-drafts", include_str!("prompts/merge-drafts.md")),
    ("rank", include_str!("prompts/rank.md")),
    ("reminder", include_str!("prompts/reminder.md")),
    ("steering", include_str!("prompts/steering.md")),
];

pub fn render(run: &Run, name: &str, values: Value) -> Result<String> {
    match SHARED.iter().find(|(shared, _)| *shared == name) {
        // The run is older than this template.
        Some((_, source)) if !run.spec().templates.contains_key(name) => {
            template::fill(source, values).cannot(format_args!("fill in the `{name}` prompt"))
        }
        _ => run.spec().prompt(name, values),
    }
}

/// All that the user has told a seat in this run. What is new counts as taken at the step `key`.
pub fn guidance(run: &Run, key: &str, seat: &str) -> Vec<String> {
    run.steering(key);
    let state = run.state();
    // A replay leaves the later ones out too, since they reach the seat in another way.
    let known = &state.steers[..state.steers_at[key]];
    known.iter().filter(|steer| steer.is_for(seat)).map(|steer| steer.text.clone()).collect()
}

/// A prompt for a seat, followed by its guidance.
pub fn steered(run: &Run, key: &str, seat: &str, prompt: String) -> Result<Ask> {
    let steering = guidance(run, key, seat);
    if steering.is_empty() {
        return Ok(Ask::new(seat, prompt).steerable());
    }
    Ok(Ask::new(seat, format!("{prompt}\n\n{}", render(run, "steering", json!({"steering": steering}))?)).steerable())
}
