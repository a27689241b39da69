//! `copilot --output-format json`: one turn.

use serde_json::Value;

use super::error::failure;
use super::tool::{FileChange, ToolUpdate};
use super::{Effect, Lenient, Out, Protocol};
use crate::model::Failure;

#[derive(Default)]
pub struct Copilot {
    usage_file: String,
    tokens_before: [u64; 2],
    /// It is given them on its command line, as paths on this machine.
    sees_images: bool,
    retries: u64,
    failure: Option<Failure>,
    /// The text that has streamed since the last whole message.
    streamed: String,
    /// The id of the message that is streaming, and where in that text it starts. What comes before it is from
    /// messages that the output limit cut off, and that copilot has had carried on.
    message: (String, usize),
}

impl Copilot {
    pub fn new(usage_file: String, usage_before: &Value) -> Self {
        Self { usage_file, tokens_before: tokens(usage_before), ..Self::default() }
    }

    pub fn seeing_images(self, sees_images: bool) -> Self {
        Self { sees_images, ..self }
    }

    fn note_message(&mut self, id: &str) {
        if self.message.0 != id {
            self.message = (id.to_owned(), self.streamed.len());
        }
    }
}

fn tool_result(data: &Value) -> ToolUpdate {
    let output = data["error"]["message"].as_str().unwrap_or(data["result"]["content"].text());
    let mut change = None;
    if let [edit] = data["fileEdits"].items() {
        change = FileChange::of_patch(edit["path"].text(), data["result"]["detailedContent"].text());
    }
    ToolUpdate::ended(&data["toolCallId"], data["success"] == false, output)
        .with_exit_code(data["shellExecution"]["exitCode"].as_i64())
        .with_changes(change)
}

fn tokens(usage: &Value) -> [u64; 2] {
    let models = || usage["modelMetrics"].as_object().into_iter().flat_map(|models| models.values());
    ["inputTokens", "outputTokens"].map(|key| models().map(|model| model["usage"][key].count()).sum())
}

impl Protocol for Copilot {
    fn sees_images(&self) -> bool {
        self.sees_images
    }

    fn receive(&mut self, message: &Value, out: &mut Out) {
        let data = &message["data"];
        match message["type"].text() {
            // A subagent's words are no part of the answer.
            "assistant.message_delta" | "assistant.message" if data["parentToolCallId"].is_string() => {}
            "assistant.message_delta" => {
                self.note_message(data["messageId"].text());
                self.streamed += data["deltaContent"].text();
                out.text(&data["deltaContent"]);
            }
            "assistant.reasoning_delta" => out.thinking(&data["deltaContent"]),
            "assistant.message" => {
                self.note_message(data["messageId"].text());
                let mut text = std::mem::take(&mut self.streamed);
                text.truncate(std::mem::take(&mut self.message).1);
                out.model(&data["model"]);
                out.push(Effect::Passage(text + data["content"].text()));
            }
            "tool.execution_start" => {
                out.tool(ToolUpdate::started(&data["toolCallId"], data["toolName"].text(), &data["arguments"]));
            }
            "tool.execution_complete" => out.tool(tool_result(data)),
            "assistant.turn_retry" => {
                self.retries += 1;
                self.streamed.truncate(self.message.1);
                out.retry(self.retries, &data["reason"].as_str().unwrap_or("the request failed").replace('_', " "));
            }
            "session.error" => {
                let status = data["statusCode"].as_u64().map(|status| format!("{status}: ")).unwrap_or_default();
                self.failure = Some(failure(data, &(status + data["message"].text())));
            }
            "result" => {
                if message["exitCode"] != 0 {
                    self.failure.get_or_insert_with(|| failure(&Value::Null, ""));
                }
                out.conversation(&message["sessionId"]);
                out.push(Effect::ReadAfterExit(self.usage_file.clone()));
            }
            kind if matches!(kind.split_once('.'), Some(("session" | "assistant" | "tool" | "model" | "user", _))) => {}
            other => out.unknown(other),
        }
    }

    fn file(&mut self, usage: &Value, out: &mut Out) {
        let ([input, output], [input_before, output_before]) = (tokens(usage), self.tokens_before);
        out.usage(input.saturating_sub(input_before), output.saturating_sub(output_before), None);
        out.push(Effect::End(self.failure.take().map_or(Ok(()), Err)));
    }
}
