//! The client's half of JSON-RPC.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Lenient, Out};

#[derive(Default)]
pub struct Rpc {
    sent: u64,
    waiting: HashMap<u64, &'static str>,
}

pub enum Incoming<'a> {
    /// The answer to our call of this method.
    Result(&'static str, &'a Value),
    /// With the error's object and its words.
    Error(&'static str, &'a Value, String),
    Notification(&'a str, &'a Value),
    Request(&'a str),
    Unknown,
}

impl Rpc {
    pub fn call(&mut self, method: &'static str, params: Value, out: &mut Out) {
        self.call_as(method, method, params, out);
    }

    /// The answer comes back under `name`, which tells it from those to other calls of the method.
    pub fn call_as(&mut self, name: &'static str, method: &str, params: Value, out: &mut Out) {
        self.sent += 1;
        self.waiting.insert(self.sent, name);
        out.send(&json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params}));
    }

    pub fn sort<'a>(&mut self, message: &'a Value) -> Incoming<'a> {
        match (message["method"].as_str(), message.get("id")) {
            (Some(method), Some(_)) => Incoming::Request(method),
            (Some(method), None) => Incoming::Notification(method, &message["params"]),
            (None, Some(id)) if message.get("result").is_some() || message["error"].is_object() => {
                let Some(method) = id.as_u64().and_then(|id| self.waiting.remove(&id)) else {
                    return Incoming::Unknown;
                };
                match &message["error"] {
                    Value::Null => Incoming::Result(method, &message["result"]),
                    error => Incoming::Error(method, error, words(error)),
                }
            }
            (None, _) => Incoming::Unknown,
        }
    }
}

fn words(error: &Value) -> String {
    let message = error["message"].text();
    let data = &error["data"];
    let unsaid = data["message"].as_str().filter(|details| !message.contains(details));
    match data["details"].as_str().or(data.as_str()).or(unsaid) {
        Some(details) => format!("{message}: {details}"),
        None => message.to_owned(),
    }
}

pub fn respond(request: &Value, result: Value, out: &mut Out) {
    out.send(&json!({"jsonrpc": "2.0", "id": request["id"], "result": result}));
}

pub fn refuse(method: &str, request: &Value, out: &mut Out) {
    out.unknown(method);
    out.send(&json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32601, "message": "Method not found"}}));
}
