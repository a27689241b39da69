//! Reads runs that were stored in format 1.
//!
//! A crash can fall between the upgrades of a run's two files, so each change here leaves format 2 as it is.

use serde_json::{Value, json};

/// Format 1 stored this for an agent whose user had set no timeout.
const DEFAULT_TIMEOUT: f64 = 600.0;

pub fn spec(spec: &mut Value) {
    if let Some(roster) = spec["roster"].as_array_mut() {
        roster.iter_mut().for_each(agent);
    }
    agent(&mut spec["moderator"]);
}

fn agent(agent: &mut Value) {
    if agent.is_object() && agent.get("silence_timeout").is_none() {
        agent["silence_timeout"] = json!(DEFAULT_TIMEOUT);
        if agent["timeout"] == DEFAULT_TIMEOUT {
            agent["timeout"] = Value::Null;
        }
    }
}

pub fn record(record: &mut Value) {
    if let Some(Value::Array(tools)) = record.pointer_mut("/event/call_ended/tools") {
        for tool in tools.iter_mut().filter(|tool| tool.is_string()) {
            *tool = json!({"title": tool, "status": "unknown", "output": "", "diff": ""});
        }
    }
    if let Some(Value::Object(gate)) = record.pointer_mut("/event/gate_opened")
        && !gate.contains_key("kind")
    {
        let text = |field| gate.get(field).and_then(Value::as_str).unwrap_or_default();
        let kind = gate_kind(text("key"), text("question"));
        gate.insert("kind".to_owned(), kind);
    }
}

/// Format 1 told a gate's kind only by its key and its words.
fn gate_kind(key: &str, question: &str) -> Value {
    let seat = key.strip_prefix("permission/").and_then(|rest| rest.rsplit_once('/'));
    match (seat, question.split_once(" asks to: ")) {
        (Some((seat, _)), Some((_, action))) => json!({"permission": {"seat": seat, "action": action}}),
        _ if key.starts_with("budget/") => json!("budget"),
        _ => json!("proceed"),
    }
}
