//! The client's half of JSON-RPC.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Lenient, Out, readable};

#[derive(Default)]
pub struct Rpc {
    sent: u64,
    waiting: HashMap<u64, &'static str>,
}

pub enum Incoming<'a> {
    /// The answer to our call of this method.
    Result(&'static str, &'a Value),
    Error(&'static str, String),
    Notification(&'a str, &'a Value),
    Request(&'a str),
    Unknown,
}

impl Rpc {
    pub fn call(&mut self, method: &'static str, params: Value, out: &mut Out) {
        self.sent += 1;
        self.waiting.insert(self.sent, method);
        out.send(&json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params}));
    }

    pub fn sort<'a>(&mut self, message: &'a Value) -> Incoming<'a> {
        match (message["method"].as_str(), message.get("id")) {
            (Some(method), Some(_)) => Incoming::Request(method),
            (Some(method), None) => Incoming::Notification(method, &message["params"]),
            (None, id) => match (id.and_then(|id| self.waiting.remove(&id.as_u64()?)), &message["error"]) {
                (None, _) => Incoming::Unknown,
                (Some(method), Value::Null) => Incoming::Result(method, &message["result"]),
                (Some(method), error) => {
                    let details =
                        error["data"]["details"].as_str().or(error["data"].as_str()).map(|more| format!(": {more}"));
                    Incoming::Error(
                        method,
                        readable(&format!("{}{}", error["message"].text(), details.unwrap_or_default())),
                    )
                }
            },
        }
    }
}

pub fn respond(request: &Value, result: Value, out: &mut Out) {
    out.send(&json!({"jsonrpc": "2.0", "id": request["id"], "result": result}));
}

pub fn refuse(request: &Value, out: &mut Out) {
    out.send(&json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32601, "message": "Method not found"}}));
}
