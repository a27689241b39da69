use serde_json::{Value, json};

use crate::model::{RunSpec, RunState, Steer, SteersGiven, Step, ToolCall};
use crate::view_model::CallState;

/// The object that `--json` prints. Scripts rely on its names, so they are only ever added to.
pub fn run_object(spec: &RunSpec, state: &RunState) -> Value {
    let calls = state.steps.values().flat_map(|step| step.calls.values());
    let turns = calls.filter_map(|call| {
        let turn = call.last.as_ref()?;
        let steer = |(at, given): &(_, SteersGiven)| {
            json!({"at": at, "text": Steer::joined(state.steers_of(given)), "said_before": given.said_before})
        };
        Some(json!({
            "steers": call.steers.iter().map(steer).collect::<Vec<_>>(),
            "step": Step::name(&turn.step), "agent": turn.agent, "seat": turn.seat, "status": turn.status(), "text": turn.text,
            "error": turn.failure.as_ref().map(ToString::to_string), "seconds": turn.seconds,
            "tokens": call.usage.tokens, "cost_usd": call.usage.cost_usd, "attempts": call.attempts,
            "model": turn.model, "login": turn.login,
            "tools": turn.tools.iter().map(|call| &call.title).collect::<Vec<_>>(),
            "tool_calls": turn.tools.iter().map(call_object).collect::<Vec<_>>(),
        }))
    });
    let seats = state.seats.values().map(|seat| {
        json!({"seat": seat.seat.id, "agent": seat.seat.agent, "name": seat.seat.name, "unconfined": seat.seat.unconfined, "parked": seat.parked,
            "status": seat.status.as_ref().map(<&str>::from), "subscription": seat.subscription, "waits_until": seat.waits_until})
    });
    let outcome = state.outcome.as_ref();
    json!({
        "run": spec.id, "workflow": spec.workflow, "status": state.status(), "waits_until": state.waits_until(),
        "transcript": state.transcript.as_ref().map(|path| path.to_string_lossy()),
        "turns": turns.collect::<Vec<_>>(), "result": outcome.map_or(&json!({}), |outcome| &outcome.result),
        "error": outcome.and_then(|outcome| outcome.error.as_ref()).map(|error| &error.message),
        "seats": seats.collect::<Vec<_>>(), "warnings": state.warnings, "diff": state.diff.as_ref().map(|diff| &diff.patch),
        "attachments": spec.attachments, "calls": state.calls, "tokens": state.usage.tokens, "cost_usd": state.usage.cost_usd,
    })
}

fn call_object(call: &ToolCall) -> Value {
    json!({
        "title": call.title, "status": CallState::after_turn(call).to_string(), "exit_code": call.exit_code,
        "output": call.output, "diff": call.diff,
    })
}

/// JSON on one line, with the control characters that JSON allows but a terminal would act on escaped too.
pub fn to_terminal_safe(value: &Value) -> String {
    let mut safe = String::new();
    for c in value.to_string().chars() {
        if c.is_control() { safe += &format!("\\u{:04x}", u32::from(c)) } else { safe.push(c) }
    }
    safe + "\n"
}
