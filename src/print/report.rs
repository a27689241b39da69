use crate::model::{Error, Outcome, RunSpec, RunState, format, text};

pub fn error(error: &Error) -> String {
    let hint = error.hint.as_ref().map(|hint| format!("hint: {hint}\n")).unwrap_or_default();
    text::printable(&format!("error: {error}\n{hint}")).into_owned()
}

/// What a run came to.
pub fn result(spec: &RunSpec, state: &RunState) -> String {
    let report =
        state.outcome.as_ref().map(|outcome| outcome.report.trim_end().to_owned()).filter(|report| !report.is_empty());
    let demo = spec.demo.then(|| "This was a demo: no model was called.".to_owned());
    let transcript = state.transcript.as_ref().map(|path| format!("Transcript: {}", path.display()));
    let parts: Vec<String> = [report, demo, transcript].into_iter().flatten().map(|part| part + "\n").collect();
    text::printable(&parts.join("\n")).into_owned()
}

/// Every turn of a run, and then its result, as Markdown.
pub fn whole_run(spec: &RunSpec, state: &RunState) -> String {
    let facts = [
        vec![
            spec.id.clone(),
            state.outcome.as_ref().map_or(state.status().to_string(), Outcome::word),
            format::plural(state.calls as usize, "call"),
        ],
        format::usage(state.usage),
    ];
    let mut shown = format!("# {}: {}\n\n{}\n\n", spec.workflow, spec.title, facts.concat().join(" · "));
    for turn in state.steps.values().flat_map(|step| step.calls.values()).filter_map(|call| call.last.as_ref()) {
        let said = turn
            .failure
            .as_ref()
            .map_or_else(|| turn.text.clone(), |failure| format!("*{}: {failure}*", turn.status()));
        shown += &format!("## {}: {}\n\n{said}\n\n", turn.step, state.label(&turn.seat));
    }
    if let Some(outcome) = &state.outcome {
        shown += &format!("## Result\n\n{}", outcome.error.as_ref().map(error).unwrap_or_default());
    }
    text::printable(&shown).into_owned() + &result(spec, state)
}
