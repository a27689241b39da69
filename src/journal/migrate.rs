//! Reads runs that were stored in format 1.
//!
//! A crash can fall between the upgrades of a run's two files, so each change here leaves format 2 as it is.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::{Deliverable, Entrant, Resource, StepKind, StepOutput};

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

pub fn record(record: &mut Value, workflow: &str) {
    let Some(Value::Object(event)) = record.get_mut("event") else { return };
    for (name, body) in event.iter_mut().filter(|(_, body)| body.is_object()) {
        let key = body["key"].as_str().unwrap_or_default().to_owned();
        match name.as_str() {
            "call_ended" => tools(body),
            "gate_opened" => add(body, "kind", gate_kind(&key, body["question"].as_str().unwrap_or_default())),
            "step_opened" => {
                let (kind, output) = step_types(&key, workflow);
                add(body, "kind", json!(kind));
                add(body, "output", json!(output));
            }
            "effect" => add(body, "resource", json!(resource(&key, &body["value"]))),
            "noted" => note(&key, &mut body["note"]),
            "finished" => {
                add(body, "unresolved", json!(body["result"]["unresolved"] == true));
                add(body, "deliverables", json!(deliverables(&body["result"])));
            }
            _ => {}
        }
    }
}

/// Gives an object a field that it lacks.
fn add(object: &mut Value, field: &str, value: Value) {
    if let Some(object) = object.as_object_mut() {
        object.entry(field).or_insert(value);
    }
}

fn tools(turn: &mut Value) {
    let tools = turn["tools"].as_array_mut().into_iter().flatten();
    for tool in tools.filter(|tool| tool.is_string()) {
        *tool = json!({"title": tool, "status": "unknown", "output": "", "diff": ""});
    }
}

/// Format 1 told a gate's kind only by its key and its words.
fn gate_kind(key: &str, question: &str) -> Value {
    let seat = key.strip_prefix("permission/").and_then(|rest| rest.rsplit_once('/'));
    match (seat, question.split_once(" asks to: ")) {
        (Some((seat, _)), Some((_, action))) => json!({"permission": {"seat": seat, "action": action}}),
        _ if key.starts_with("budget/") => json!("budget"),
        _ if key.starts_with("findings/") => json!("table"),
        _ if key.starts_with("deliver/") => json!("deliver"),
        _ => json!("proceed"),
    }
}

fn step_types(key: &str, workflow: &str) -> (StepKind, StepOutput) {
    let name = key.split(['/', '#']).next().unwrap_or_default();
    match (workflow, name) {
        // Its steps have the names that the user gave them.
        ("pipeline", _) => (StepKind::Work, StepOutput::Prose),
        ("supervise", "review") => (StepKind::Work, StepOutput::data(&["score", "feedback"])),
        (_, "review") => (StepKind::CodeReview, StepOutput::data(&["findings"])),
        (_, "verify") => (StepKind::CodeReview, StepOutput::data(&["verdicts"])),
        ("fix" | "fix-pr", "fix") => (StepKind::Work, StepOutput::data(&["items"])),
        (_, "discuss") => (StepKind::Work, StepOutput::data(&["agree", "objections", "questions"])),
        (_, "rank") => (StepKind::Work, StepOutput::data(&["ranking"])),
        ("round-table", "round") => (StepKind::Opinion, StepOutput::Prose),
        ("ask", _) if name != "synthesis" => (StepKind::Opinion, StepOutput::Prose),
        _ => (StepKind::Work, StepOutput::Prose),
    }
}

fn resource(key: &str, value: &Value) -> Option<Resource> {
    match key.split_once('/') {
        None if key == "start" => Some(Resource::Repository(value["name"].as_str()?.to_owned())),
        Some(("bench", _)) => Vec::deserialize(value).ok().map(Resource::CopiedFiles),
        Some(("branch", rest)) => {
            // The value is a name, or a list that starts with one. The key may end in a commit.
            let name = value.as_str().or(value[0].as_str())?.to_owned();
            let last = rest.rsplit('/').next().unwrap_or_default();
            let is_commit = last.chars().all(|c| c.is_ascii_hexdigit());
            Some(Resource::Branch { name, holds: is_commit.then(|| last.to_owned()) })
        }
        _ => None,
    }
}

fn note(key: &str, note: &mut Value) {
    if let Some(say) = note.get_mut("say") {
        add(say, "is_in_report", json!(["summary", "result", "preview/1"].contains(&key)));
    } else if note["findings"].is_array() {
        let review: u32 = key.split('/').nth(1).and_then(|number| number.parse().ok()).unwrap_or(1);
        *note = json!({"findings": {"review": review, "is_final": key.contains("/shown"), "list": note["findings"]}});
    } else if let Ok(entrants) = Vec::<Entrant>::deserialize(&note["standings"]) {
        *note = json!({"table": Entrant::table(&entrants)});
    }
}

fn deliverables(result: &Value) -> Vec<Deliverable> {
    // A pull request's work is pushed, and never applied.
    if !result["pull"].is_null() {
        return vec![];
    }
    let deliverable = |work: &Value| {
        Some(Deliverable {
            seat: work["seat"].as_str().map(str::to_owned),
            commit: work["commit"].as_str()?.to_owned(),
            unresolved: work["unresolved"] == true || work["passed"] == false,
        })
    };
    let entrants = result["entrants"].as_array().into_iter().flatten();
    let on_branches = std::iter::once(result).chain(entrants).filter(|work| work["branch"].is_string());
    on_branches.filter_map(deliverable).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::model::Record;

    #[test]
    fn a_record_that_is_migrated_again_stays_as_it_is() {
        for run in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored-runs/format-1")).unwrap() {
            let read = |name| fs::read_to_string(run.as_ref().unwrap().path().join(name)).unwrap();
            let spec: Value = serde_json::from_str(&read("spec.json")).unwrap();
            let migrated = |mut line: Value| {
                record(&mut line, spec["workflow"].as_str().unwrap());
                Record::deserialize(line).unwrap()
            };
            for line in read("events.jsonl").lines() {
                let once = migrated(serde_json::from_str(line).unwrap());
                assert_eq!(migrated(json!(once)), once);
            }
        }
    }
}
