//! `copilot --output-format json`: one turn.

use serde_json::Value;

use super::{Effect, Lenient, Out, Protocol, readable};

pub struct Copilot {
    usage_file: String,
    tokens_before: [u64; 2],
    retries: u64,
    error: Option<String>,
}

impl Copilot {
    pub fn new(usage_file: String, usage_before: &Value) -> Self {
        Self { usage_file, tokens_before: tokens(usage_before), retries: 0, error: None }
    }
}

fn tokens(usage: &Value) -> [u64; 2] {
    let models = || usage["modelMetrics"].as_object().into_iter().flat_map(|models| models.values());
    ["inputTokens", "outputTokens"].map(|key| models().map(|model| model["usage"][key].count()).sum())
}

impl Protocol for Copilot {
    fn receive(&mut self, message: &Value, out: &mut Out) {
        let data = &message["data"];
        match message["type"].text() {
            "assistant.message_delta" => out.text(&data["deltaContent"]),
            "assistant.reasoning_delta" => out.thinking(&data["deltaContent"]),
            "assistant.message" => out.answer(&data["content"]),
            "tool.execution_start" => out.tool(data["toolName"].text(), &data["arguments"]),
            "tool.execution_complete" if data["success"] == false => out.tool_failed(data["error"]["message"].text()),
            "assistant.turn_retry" => {
                self.retries += 1;
                out.retry(self.retries, &data["reason"].as_str().unwrap_or("the request failed").replace('_', " "));
            }
            "session.error" => {
                let status = data["statusCode"].as_u64().map(|status| format!("{status}: ")).unwrap_or_default();
                self.error = Some(status + &readable(data["message"].text()));
            }
            "result" if self.error.is_some() || message["exitCode"] != 0 => {
                out.fail(&self.error.take().unwrap_or_default())
            }
            "result" => {
                out.conversation(&message["sessionId"]);
                out.push(Effect::ReadAfterExit(self.usage_file.clone()));
            }
            _ => {}
        }
    }

    fn file(&mut self, usage: &Value, out: &mut Out) {
        let ([input, output], [input_before, output_before]) = (tokens(usage), self.tokens_before);
        out.usage(input.saturating_sub(input_before), output.saturating_sub(output_before), None);
        out.finish();
    }
}
