//! `codex app-server`.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::rpc::{self, Incoming, Rpc};
use super::{Effect, Lenient, Out, Protocol, first_number, readable};
use crate::model::{Activity, Cause, Failure};

pub struct Codex {
    rpc: Rpc,
    /// The parameters of `thread/start`, or with a `threadId` those of `thread/resume`.
    thread: Value,
    /// The sandbox that the thread must report before it gets a prompt.
    sandbox: &'static str,
    id: Value,
    turn: Value,
    spoke: bool,
    /// The files of each edit that has begun, by its id. A request to allow one does not name them.
    edits: HashMap<String, Vec<String>>,
}

impl Codex {
    pub fn new(thread: Value, sandbox: &'static str) -> Self {
        Self {
            rpc: Rpc::default(),
            thread,
            sandbox,
            id: Value::Null,
            turn: Value::Null,
            spoke: false,
            edits: HashMap::new(),
        }
    }

    /// MCP servers run outside the sandbox, and can only be switched off one by one.
    fn start_thread(&mut self, config: &Value, out: &mut Out) {
        let mut thread = self.thread.take();
        for server in config["mcp_servers"].as_object().into_iter().flat_map(|servers| servers.keys()) {
            thread["config"]["mcp_servers"][server] = json!({"enabled": false});
        }
        let method = if thread["threadId"].is_string() { "thread/resume" } else { "thread/start" };
        self.rpc.call(method, thread, out);
    }

    fn notified(&mut self, method: &str, params: &Value, out: &mut Out) {
        let item = &params["item"];
        match method {
            "turn/started" => self.turn = params["turn"]["id"].clone(),
            "item/agentMessage/delta" => {
                self.spoke = true;
                out.text(&params["delta"]);
            }
            "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" => out.thinking(&params["delta"]),
            "item/reasoning/summaryPartAdded" if params["summaryIndex"] != 0 => {
                out.show(Activity::Thinking("\n\n".to_owned()))
            }
            "item/started" => match item["type"].text() {
                "agentMessage" if self.spoke => out.show(Activity::Text("\n\n".to_owned())),
                "commandExecution" => out.tool("Run", item["commandActions"].items().first().unwrap_or(item)),
                "fileChange" => {
                    let changes = item["changes"].items();
                    changes.iter().for_each(|change| out.tool("Edit", change));
                    let paths = changes.iter().flat_map(|change| [&change["path"], &change["kind"]["move_path"]]);
                    self.edits.insert(
                        item["id"].text().to_owned(),
                        paths.filter_map(Value::as_str).map(str::to_owned).collect(),
                    );
                }
                "mcpToolCall" | "dynamicToolCall" => out.tool(item["tool"].text(), &item["arguments"]),
                "webSearch" => out.tool("Search", item),
                _ => {}
            },
            "item/completed" if item["type"] == "agentMessage" => out.answer(&item["text"]),
            "item/completed" if item["status"] == "failed" || item["status"] == "declined" => {
                out.tool_failed(item["aggregatedOutput"].as_str().unwrap_or(item["status"].text()));
            }
            // A resumed thread repeats the usage of its last turn.
            "thread/tokenUsage/updated" if params["turnId"] == self.turn => {
                let last = &params["tokenUsage"]["last"];
                out.usage(last["inputTokens"].count(), last["outputTokens"].count(), None);
            }
            "error" if params["willRetry"] == true => {
                let error = &params["error"];
                let reason = error["additionalDetails"].as_str().unwrap_or(error["message"].text());
                out.retry(first_number(error["message"].text()).unwrap_or(1), &readable(reason));
            }
            "turn/completed" => match params["turn"]["status"].text() {
                "completed" => out.finish(),
                "failed" => out.push(Effect::End(Err(failure(&params["turn"]["error"])))),
                other => out.cut_short(other),
            },
            _ => {}
        }
    }
}

fn failure(error: &Value) -> Failure {
    let failure = Failure::from_words(readable(error["message"].text()));
    let cause = match error["codexErrorInfo"].text() {
        "unauthorized" => Cause::Login,
        "modelNotFound" => Cause::UnknownModel,
        "serverOverloaded" | "internalServerError" | "rateLimitExceeded" => Cause::Transient,
        kind if kind.ends_with("LimitExceeded") => Cause::UsageLimit,
        _ => failure.cause,
    };
    Failure { cause, ..failure }
}

impl Protocol for Codex {
    fn is_long_lived(&self) -> bool {
        true
    }

    fn open(&mut self, out: &mut Out) {
        self.rpc.call(
            "initialize",
            json!({"clientInfo": {"name": "magui", "version": env!("CARGO_PKG_VERSION")}}),
            out,
        );
    }

    fn prompt(&mut self, _step: &str, text: &str, out: &mut Out) {
        (self.turn, self.spoke) = (Value::Null, false);
        self.rpc.call("turn/start", json!({"threadId": self.id, "input": [{"type": "text", "text": text}]}), out);
    }

    fn receive(&mut self, message: &Value, out: &mut Out) {
        match self.rpc.sort(message) {
            Incoming::Result("initialize", _) => {
                out.send(&json!({"method": "initialized"}));
                self.rpc.call("config/read", json!({"cwd": self.thread["cwd"]}), out);
            }
            Incoming::Result("config/read", result) => self.start_thread(&result["config"], out),
            Incoming::Result("thread/start" | "thread/resume", result) if result["sandbox"]["type"] != self.sandbox => {
                out.fail("this version of codex did not take the sandbox that it was given");
            }
            Incoming::Result("thread/start" | "thread/resume", result) => {
                self.id = result["thread"]["id"].clone();
                out.conversation(&self.id);
                out.push(Effect::Ready);
            }
            Incoming::Error(_, words) => out.fail(&words),
            // Helpers that the model starts have threads of their own.
            Incoming::Notification(method, params) if params["threadId"] == self.id => {
                self.notified(method, params, out)
            }
            Incoming::Request("item/commandExecution/requestApproval") => {
                let action = format!("Run {}", message["params"]["command"].text());
                out.push(Effect::Permission { request: message.clone(), action, edits: vec![] });
            }
            Incoming::Request("item/fileChange/requestApproval") => {
                let edits = self.edits.remove(message["params"]["itemId"].text()).unwrap_or_default();
                out.push(Effect::Permission {
                    request: message.clone(),
                    action: format!("Edit {}", edits.join(", ")),
                    edits,
                });
            }
            Incoming::Request(_) => rpc::refuse(message, out),
            _ => {}
        }
    }

    fn permit(&mut self, request: &Value, allowed: bool, out: &mut Out) {
        rpc::respond(request, json!({"decision": if allowed { "accept" } else { "decline" }}), out);
    }
}
