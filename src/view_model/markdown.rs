//! A run as a document, for the front ends that have no panes.

use super::CallSummary;
use crate::model::{Error, Outcome, RunSpec, RunState, Steer, Turn, format, text};

/// Of a call's output or diff, this many lines are shown from the start and from the end.
const FIRST_LINES: usize = 10;
const LAST_LINES: usize = 30;
const MAX_CODE_COLUMNS: usize = 500;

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

/// Every turn of a run with its tool calls, and then its result.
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
        let who = state.label(&turn.seat);
        let before = [model_line(turn), tool_calls(turn), steers(turn, state)].concat();
        shown += &format!("## {}: {who}\n\n{before}{said}\n\n", turn.step);
    }
    if let Some(outcome) = &state.outcome {
        shown += &format!("## Result\n\n{}", outcome.error.as_ref().map(error).unwrap_or_default());
    }
    text::printable(&shown).into_owned() + &result(spec, state)
}

/// A paragraph that names the model, or nothing if the turn's CLI did not.
pub fn model_line(turn: &Turn) -> String {
    turn.model.as_ref().map(|model| format!("Model: {}\n\n", code(model))).unwrap_or_default()
}

/// An agent's words as one line of inline code, in which nothing is Markdown or HTML.
pub fn code(words: &str) -> String {
    let words = text::one_line(words, MAX_CODE_COLUMNS);
    let longest = words.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let mark = "`".repeat(longest + 1);
    let space = if longest > 0 || words.is_empty() { " " } else { "" };
    format!("{mark}{space}{words}{space}{mark}")
}

/// The steers that the turn took, each after what its agent had said until then.
fn steers(turn: &Turn, state: &RunState) -> String {
    let mut shown = String::new();
    for (at, given) in state.call(&turn.step, &turn.seat).into_iter().flat_map(|call| &call.steers) {
        if !given.said_before.trim().is_empty() {
            shown += &format!("It had said:\n\n{}\n\n", text::fenced(given.said_before.trim(), "text"));
        }
        let steers = Steer::joined(state.steers_of(given)).replace('\n', "\n> ");
        shown += &format!("> **Steered in mid-turn at {at:.0}:** {steers}\n\n");
    }
    shown
}

fn tool_calls(turn: &Turn) -> String {
    let mut shown = String::new();
    for call in &turn.tools {
        let summary = CallSummary::after_turn(call);
        shown += &format!("{} {}{}\n\n", summary.state.mark(), code(&summary.title), summary.figures());
        for (body, language) in [(&call.output, "text"), (&call.diff, "diff")] {
            if !body.trim().is_empty() {
                shown += &format!("{}\n\n", text::fenced(&shortened(body), language));
            }
        }
    }
    shown
}

fn shortened(body: &str) -> String {
    let body = text::printable(body);
    let mut lines: Vec<&str> = body.lines().collect();
    let left_out = lines.len().saturating_sub(FIRST_LINES + LAST_LINES);
    let gap = format!("[{} left out: see `magui show --json`]", format::plural(left_out, "line"));
    if left_out > 0 {
        lines.splice(FIRST_LINES..FIRST_LINES + left_out, [gap.as_str()]);
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Parser};

    #[test]
    fn any_words_stay_one_span_of_code() {
        for words in crate::model::fuzz::texts("a ``` <img src=x> `b` [c](d)\n\n# e") {
            let page = format!("Model: {}", super::code(&words));
            let events: Vec<Event> = Parser::new(&page).collect();
            assert!(matches!(events[..], [_, Event::Text(_), Event::Code(_), _]), "{words:?}");
        }
    }
}
