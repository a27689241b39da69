//! The structure of what a CLI printed, without anything that was said.

use serde_json::{Map, Value};

const LEFT_OUT: &str = "…";
const MAX_NAME_BYTES: usize = 60;
const MAX_ITEMS: usize = 5;
/// Fields whose value says what kind of message it is.
const KIND_FIELDS: &str = "type subtype method role kind status sessionUpdate stop_reason stopReason code exit_code \
    exitCode model jsonrpc protocolVersion";
/// Fields in which the model or a tool chooses even the keys.
const CONTENT_FIELDS: &str = "input rawInput rawOutput arguments args parameters structured_output structuredContent";

/// Each line as its structure. A run of like lines is given once, with its length.
pub fn of_stream(stream: &str) -> Vec<String> {
    let lines: Vec<String> = stream.lines().map(of_line).collect();
    let counted = |run: &[String]| match run.len() {
        1 => run[0].clone(),
        count => format!("{} ×{count}", run[0]),
    };
    lines.chunk_by(|one, next| one == next).map(counted).collect()
}

fn of_line(line: &str) -> String {
    match serde_json::from_str(line) {
        Ok(Value::Object(fields)) => of_object(&fields).to_string(),
        _ => "(a line that is not a JSON object)".to_owned(),
    }
}

fn of_object(fields: &Map<String, Value>) -> Value {
    let field = |(key, value): (&String, &Value)| {
        if is_name(key, "_-") { (key.clone(), of_field(key, value)) } else { (LEFT_OUT.to_owned(), LEFT_OUT.into()) }
    };
    Value::Object(fields.iter().map(field).collect())
}

fn of_field(key: &str, value: &Value) -> Value {
    let is_in = |names: &str| names.split_whitespace().any(|name| name == key);
    match value {
        Value::Null | Value::Bool(_) => value.clone(),
        Value::Number(_) if is_in(KIND_FIELDS) => value.clone(),
        Value::String(text) if is_in(KIND_FIELDS) && is_name(text, "_-./:") => value.clone(),
        Value::Object(fields) if !is_in(CONTENT_FIELDS) => of_object(fields),
        Value::Array(items) if !is_in(CONTENT_FIELDS) => {
            let mut items: Vec<Value> = items.iter().map(|item| of_field("", item)).collect();
            items.dedup();
            items.truncate(MAX_ITEMS);
            items.into()
        }
        _ => LEFT_OUT.into(),
    }
}

fn is_name(text: &str, punctuation: &str) -> bool {
    text.len() <= MAX_NAME_BYTES && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}
