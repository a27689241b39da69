//! `pi --mode rpc`.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::error::readable;
use super::tool::{FileChange, ToolUpdate, result_text};
use super::{Effect, Image, Lenient, Out, Protocol, Subject};
use crate::model::{Cause, Failure};

/// Marks the requests of magui's own extension, since the user's extensions can ask things too.
pub const PERMISSION_MARK: &str = "magui: ";
const STEER_ID: &str = "steer";

#[derive(Default)]
pub struct Pi {
    /// The provider that the user's settings name. pi takes any other if it cannot load that one.
    provider: Option<String>,
    sees_images: bool,
    /// The latest message from the model, which decides how the turn ended.
    last: Value,
    /// The file of each call that has begun, by its id.
    paths: HashMap<String, String>,
    /// The model has been given the prompt, and pi has not settled since.
    is_in_turn: bool,
    /// The text of a steer that is not in the conversation yet.
    steer: Option<String>,
    /// pi has put that steer into its queue.
    is_steer_queued: bool,
}

impl Pi {
    pub fn new(provider: Option<String>) -> Self {
        Self { provider, ..Self::default() }
    }

    fn check_provider(&self, model: &Value, out: &mut Out) {
        match &self.provider {
            Some(wanted) if !wanted.eq_ignore_ascii_case(model["provider"].text()) => {
                let message =
                    format!("your default model from the provider `{wanted}` is not available, so nothing was sent");
                let remedy = "check that `pi` can use it, or name a model as in pi:PROVIDER/MODEL";
                out.end_with(Failure::new(Cause::UnknownModel, message).with_remedy(remedy));
            }
            _ => out.push(Effect::Ready),
        }
    }

    fn message_ended(&mut self, message: &Value, out: &mut Out) {
        let usage = &message["usage"];
        let input = ["input", "cacheRead", "cacheWrite"].iter().map(|key| usage[key].count()).sum();
        out.usage(input, usage["output"].count(), usage["cost"]["total"].as_f64());
        out.model(message.get("responseModel").unwrap_or(&message["model"]));
        out.effects.extend(message["provider"].as_str().map(|provider| Effect::Login(provider.to_owned())));
        out.push(Effect::Text(message["content"].items().iter().map(|block| block["text"].text()).collect()));
        self.last = message.clone();
    }

    fn user_message(&mut self, message: &Value, out: &mut Out) {
        self.is_in_turn = true;
        if self.steer.take_if(|text| message["content"][0]["text"] == **text).is_some() {
            self.last = Value::Null;
            out.push(Effect::SteerTaken);
        }
    }

    fn steer_answered(&mut self, response: &Value, out: &mut Out) {
        self.is_steer_queued = response["data"]["disposition"] == "queued";
        if response["success"] == false || self.is_steer_queued && !self.is_in_turn {
            self.withdraw_steer(out);
        }
    }

    /// A steer that stayed in the queue would go to the model with the next prompt.
    fn withdraw_steer(&mut self, out: &mut Out) {
        if self.steer.take().is_some() {
            out.send(&json!({"type": "clear_queue"}));
            out.push(Effect::SteerDeclined);
        }
    }

    fn settled(&mut self, out: &mut Out) {
        self.is_in_turn = false;
        if self.is_steer_queued {
            self.withdraw_steer(out);
        }
        match self.last["stopReason"].text() {
            "stop" => out.finish(),
            "error" => out.fail(self.last["errorMessage"].text()),
            reason => out.cut_short(reason),
        }
    }

    fn tool_result(&mut self, message: &Value) -> ToolUpdate {
        let id = &message["toolCallId"];
        let result = &message["result"];
        let path = self.paths.remove(id.text()).unwrap_or_default();
        ToolUpdate::ended(id, message["isError"] == true, &result_text(&result["content"]))
            .with_exit_code(result["structuredContent"]["exit_code"].as_i64())
            .with_changes(FileChange::of_patch(&path, result["details"]["patch"].text()))
    }
}

fn extension_request(message: &Value, out: &mut Out) {
    match (message["method"].text(), message["title"].text().strip_prefix(PERMISSION_MARK)) {
        ("confirm", Some(tool)) => {
            let subject = message["message"].text();
            let action = format!("{tool} {subject}");
            let subject = if matches!(tool, "write" | "edit") {
                Subject::Edits(vec![subject.to_owned()])
            } else {
                Subject::Other
            };
            out.push(Effect::Permission { request: message.clone(), action, subject });
        }
        // It would wait for an answer for ever.
        ("confirm" | "select" | "input" | "editor", _) => {
            out.send(&json!({"type": "extension_ui_response", "id": message["id"], "cancelled": true}));
        }
        _ => {}
    }
}

impl Protocol for Pi {
    fn is_long_lived(&self) -> bool {
        true
    }

    fn open(&mut self, out: &mut Out) {
        out.send(&json!({"type": "get_state"}));
    }

    fn sees_images(&self) -> bool {
        self.sees_images
    }

    fn prompt(&mut self, _step: &str, text: &str, images: &[&Image], out: &mut Out) {
        self.last = Value::Null;
        let images: Value = images.iter().map(|image| image.block()).collect();
        out.send(&json!({"type": "prompt", "message": text, "images": images}));
    }

    fn takes_steer(&self) -> bool {
        self.is_in_turn
    }

    /// Unlike the `steer` command, this starts another run if pi has just settled.
    fn steer(&mut self, text: &str, out: &mut Out) {
        self.steer = Some(text.to_owned());
        self.is_steer_queued = false;
        out.send(&json!({"id": STEER_ID, "type": "prompt", "message": text, "streamingBehavior": "steer"}));
    }

    fn receive(&mut self, message: &Value, out: &mut Out) {
        let update = &message["assistantMessageEvent"];
        match message["type"].text() {
            "response" if message["id"] == STEER_ID => self.steer_answered(message, out),
            "response" if message["success"] == false => out.fail(message["error"].text()),
            "response" if message["command"] == "get_state" => {
                out.conversation(&message["data"]["sessionId"]);
                self.sees_images = message["data"]["model"]["input"].items().contains(&json!("image"));
                self.check_provider(&message["data"]["model"], out);
            }
            "message_update" if update["type"] == "text_delta" => out.text(&update["delta"]),
            "message_update" if update["type"] == "thinking_delta" => out.thinking(&update["delta"]),
            "message_start" if message["message"]["role"] == "assistant" => match self.last["stopReason"].text() {
                // pi drops such a message before it asks again.
                "error" | "length" => out.push(Effect::Text(String::new())),
                _ => out.push(Effect::EndPassage),
            },
            "message_start" if message["message"]["role"] == "user" => self.user_message(&message["message"], out),
            "message_end" if message["message"]["role"] == "assistant" => self.message_ended(&message["message"], out),
            "tool_execution_start" => {
                let id = &message["toolCallId"];
                let input = &message["args"];
                self.paths.insert(id.text().to_owned(), input["path"].text().to_owned());
                out.tool(ToolUpdate::started(id, message["toolName"].text(), input));
            }
            "tool_execution_end" => out.tool(self.tool_result(message)),
            "auto_retry_start" => out.retry(message["attempt"].count(), &readable(message["errorMessage"].text())),
            "extension_ui_request" => extension_request(message, out),
            // `agent_end` comes with every retry; this comes once.
            "agent_settled" => self.settled(out),
            "response" | "agent_start" | "agent_end" | "turn_start" | "turn_end" | "entry_appended" => {}
            "message_start" | "message_update" | "message_end" | "tool_execution_update" | "auto_retry_end" => {}
            "compaction_start" | "compaction_end" | "queue_update" => {}
            other => out.unknown(other),
        }
    }

    fn permit(&mut self, request: &Value, allowed: bool, out: &mut Out) {
        out.send(&json!({"type": "extension_ui_response", "id": request["id"], "confirmed": allowed}));
    }
}
