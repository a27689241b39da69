//! What a tool's caller is told. Clients read either the text or the structure, so each has everything.

use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Value, json};

use crate::host::Handle;
use crate::model::{Error, Gate, GateKind, Status, text};
use crate::view_model::markdown;

/// Claude Code takes 25,000 tokens from a tool.
const MAX_SUMMARY: usize = 40_000;

pub fn refusal(error: &Error) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(explained(error))])
}

pub fn printed(output: &str, remarks: &str) -> CallToolResult {
    let told = clipped(format!("{output}{remarks}").trim_end(), "the rest is left out");
    let mut result = CallToolResult::success(vec![ContentBlock::text(told)]);
    let is_whole = output.len() <= MAX_SUMMARY && remarks.is_empty();
    result.structured_content = serde_json::from_str(output).ok().filter(|json: &Value| json.is_object() && is_whole);
    result
}

/// A run's JSON without what its tool calls printed and changed, which would crowd out the answers.
pub fn without_tool_output(mut run: Value) -> Value {
    let turns = run["turns"].as_array_mut().into_iter().flatten();
    let calls = turns.filter_map(|turn| turn["tool_calls"].as_array_mut()).flatten();
    for call in calls.filter_map(Value::as_object_mut) {
        call.remove("output");
        call.remove("diff");
    }
    run
}

pub fn standing(handle: &Handle) -> CallToolResult {
    let run = &handle.spec.id;
    let state = &handle.state;
    let status = state.status();
    let outcome = state.outcome.as_ref();
    let gate = state.gates.first();
    let summary = outcome.map(|outcome| outcome.report.clone()).or_else(|| gate.map(|_| handle.news()));
    let summary = summary.map(|summary| clipped(summary.trim_end(), "the transcript has the rest"));
    let error = outcome.and_then(|outcome| outcome.error.as_ref()).map(explained);
    let next = match (status, gate) {
        (_, Some(gate)) => Some(format!("{}\n{}", gate.question_with_options(), how_to_answer(gate))),
        (Status::Waiting, _) if let Some(wait) = state.wait_in_words() => {
            let next = if state.is_live() {
                "The run then goes on by itself, and `wait` follows it."
            } else {
                "Call `resume` to carry on."
            };
            Some(format!("{wait} {next}"))
        }
        (Status::Running, _) => {
            Some(format!("It is still going ({}). Call `wait` with this run's id.", handle.progress()))
        }
        (Status::Interrupted | Status::Waiting, _) => Some("Call `resume` to carry on.".to_owned()),
        _ => None,
    };
    let calls = state.steps.values().flat_map(|step| step.calls.values()).filter_map(|call| call.last.as_ref());
    let failures = calls
        .filter_map(|turn| Some(format!("{} in {}: {}", state.label(&turn.seat), turn.step, turn.failure.as_ref()?)));
    let unresolved = outcome.is_some_and(|outcome| outcome.unresolved && outcome.error.is_none());
    let caveat = unresolved.then(|| {
        "Blocking findings or failing tests remain. Or the work changes the tests, and that was not accepted."
            .to_owned()
    });
    let mut warnings: Vec<String> = caveat.into_iter().chain(state.warnings.clone()).collect();
    if error.is_none() {
        warnings.extend(failures);
    }
    let transcript = transcript(handle);

    let told = [
        Some(format!("Run {run}: {status}.")),
        summary.clone(),
        error.clone(),
        Some(warnings.iter().map(|warning| format!("! {warning}\n")).collect::<String>().trim_end().to_owned()),
        next.clone(),
        transcript.as_ref().map(|path| format!("Transcript: {path}")),
    ];
    let told: Vec<String> = told.into_iter().flatten().filter(|part| !part.is_empty()).collect();
    let mut result = CallToolResult::success(vec![ContentBlock::text(text::printable(&told.join("\n\n")))]);
    result.is_error = Some(error.is_some() || status == Status::Failed);
    result.structured_content = Some(json!({
        "run": run, "workflow": handle.spec.workflow, "status": status, "summary": summary, "error": error,
        "unresolved": unresolved, "warnings": warnings, "next": next, "transcript": transcript,
        "waits_until": state.waits_until(), "calls": state.calls, "cost_usd": state.usage.cost_usd,
    }));
    result
}

fn how_to_answer(gate: &Gate) -> String {
    match gate.kind {
        GateKind::Question { .. } => {
            "Call `answer` with the choice `answer`, and as `text` the labels chosen, joined by \
            \", \", or words of your own. The choice `refuse` skips the question."
                .to_owned()
        }
        GateKind::Proceed
        | GateKind::Table
        | GateKind::Deliver
        | GateKind::Budget
        | GateKind::UsageLimit { .. }
        | GateKind::Permission { .. }
        | GateKind::Sandbox { .. }
        | GateKind::LongTurn { .. } => {
            let steer = match (gate.steerable, gate.kind == GateKind::Deliver) {
                (true, true) => " `steer` asks for a change to the result.",
                (true, false) => " `steer` also continues.",
                (false, _) => "",
            };
            let draft = gate.draft.as_ref().map(|draft| format!("\nThe text to edit:\n{draft}")).unwrap_or_default();
            format!("Call `answer` with one of: {}.{steer}{draft}", gate.menu())
        }
    }
}

/// A finished run that has written none gets what `magui show` prints.
fn transcript(handle: &Handle) -> Option<String> {
    if let Some(path) = &handle.state.transcript {
        return Some(path.display().to_string());
    }
    handle.state.outcome.as_ref()?;
    let path = handle.folder.0.join("turns.md");
    std::fs::write(&path, markdown::whole_run(&handle.spec, &handle.state)).ok()?;
    Some(path.display().to_string())
}

fn explained(error: &Error) -> String {
    error.hint.as_ref().map_or_else(|| error.to_string(), |hint| format!("{error}\nhint: {hint}"))
}

fn clipped(text: &str, rest: &str) -> String {
    let kept = &text[..text.floor_char_boundary(MAX_SUMMARY)];
    if kept.len() == text.len() { text.to_owned() } else { format!("{kept}\n\n[Cut at {MAX_SUMMARY} bytes: {rest}.]") }
}
