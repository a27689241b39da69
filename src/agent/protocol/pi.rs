//! `pi --mode rpc`.

use serde_json::{Value, json};

use super::{Effect, Lenient, Out, Protocol, readable};

#[derive(Default)]
pub struct Pi {
    /// The latest message from the model, which decides how the turn ended.
    last: Value,
}

impl Protocol for Pi {
    fn is_long_lived(&self) -> bool {
        true
    }

    fn open(&mut self, out: &mut Out) {
        out.send(&json!({"type": "get_state"}));
    }

    fn prompt(&mut self, _step: &str, text: &str, out: &mut Out) {
        self.last = Value::Null;
        out.send(&json!({"type": "prompt", "message": text}));
    }

    fn receive(&mut self, message: &Value, out: &mut Out) {
        let update = &message["assistantMessageEvent"];
        match message["type"].text() {
            "response" if message["success"] == false => out.fail(message["error"].text()),
            "response" if message["command"] == "get_state" => {
                out.conversation(&message["data"]["sessionId"]);
                out.push(Effect::Ready);
            }
            "message_update" if update["type"] == "text_delta" => out.text(&update["delta"]),
            "message_update" if update["type"] == "thinking_delta" => out.thinking(&update["delta"]),
            "message_end" if message["message"]["role"] == "assistant" => {
                self.last = message["message"].clone();
                let usage = &self.last["usage"];
                let input = ["input", "cacheRead", "cacheWrite"].iter().map(|key| usage[key].count()).sum();
                out.usage(input, usage["output"].count(), usage["cost"]["total"].as_f64());
            }
            "tool_execution_start" => out.tool(message["toolName"].text(), &message["args"]),
            "tool_execution_end" if message["isError"] == true => {
                out.tool_failed(message["result"]["content"][0]["text"].text())
            }
            "auto_retry_start" => out.retry(message["attempt"].count(), &readable(message["errorMessage"].text())),
            "extension_ui_request" if message["method"] == "confirm" => {
                let (tool, subject) = (message["title"].text(), message["message"].text());
                let edits = matches!(tool, "write" | "edit").then(|| subject.to_owned()).into_iter().collect();
                out.push(Effect::Permission { request: message.clone(), action: format!("{tool} {subject}"), edits });
            }
            // `agent_end` comes with every retry; this comes once.
            "agent_settled" => match self.last["stopReason"].text() {
                "stop" => {
                    out.push(Effect::Answer(
                        self.last["content"].items().iter().map(|block| block["text"].text()).collect(),
                    ));
                    out.finish();
                }
                "error" => out.fail(&readable(self.last["errorMessage"].text())),
                reason => out.cut_short(reason),
            },
            _ => {}
        }
    }

    fn permit(&mut self, request: &Value, allowed: bool, out: &mut Out) {
        out.send(&json!({"type": "extension_ui_response", "id": request["id"], "confirmed": allowed}));
    }
}
