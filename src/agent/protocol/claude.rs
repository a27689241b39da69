//! Claude Code's `stream-json`.

use serde_json::{Value, json};

use super::{Effect, Lenient, Out, Protocol};

pub struct Claude {
    long_lived: bool,
    /// The conversation's cost before this turn, which a resumed process does not tell.
    cost_so_far: Option<f64>,
}

impl Claude {
    pub fn new(long_lived: bool, resumed: bool) -> Self {
        Self { long_lived, cost_so_far: (!resumed).then_some(0.0) }
    }

    fn end(&mut self, result: &Value, out: &mut Out) {
        let usage = &result["usage"];
        let input =
            ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"].map(|key| usage[key].count());
        let total = result["total_cost_usd"].as_f64();
        let by_model = result["model_usage_since_last_result"].as_object();
        let stated = by_model.map(|models| models.values().filter_map(|model| model["costUSD"].as_f64()).sum());
        let cost = stated.or(total.zip(self.cost_so_far).map(|(total, before)| total - before));
        self.cost_so_far = total;
        out.usage(input.iter().sum(), usage["output_tokens"].count(), cost);
        out.conversation(&result["session_id"]);

        // An API failure comes with the subtype "success".
        if result["is_error"] == true || result["subtype"] != "success" {
            let words = [&result["result"], &result["errors"][0], &result["subtype"]];
            return out.fail(words.into_iter().find_map(Value::as_str).unwrap_or_default());
        }
        out.answer(&result["result"]);
        match (result["terminal_reason"].as_str(), result["stop_reason"].as_str()) {
            (Some(reason), _) if reason != "completed" => out.cut_short(reason),
            (_, Some(reason @ ("max_tokens" | "refusal"))) => out.cut_short(reason),
            _ => out.finish(),
        }
    }
}

impl Protocol for Claude {
    fn is_long_lived(&self) -> bool {
        self.long_lived
    }

    fn open(&mut self, out: &mut Out) {
        if self.long_lived {
            out.send(&json!({"type": "control_request", "request_id": "open", "request": {"subtype": "initialize"}}));
        } else {
            out.push(Effect::Ready);
        }
    }

    fn prompt(&mut self, _step: &str, text: &str, out: &mut Out) {
        if self.long_lived {
            // `client_composed` turns off @file and slash commands for this message.
            out.send(&json!({"type": "user", "client_composed": true, "message": {"role": "user", "content": text}}));
        } else {
            out.last_input(text);
        }
    }

    fn receive(&mut self, message: &Value, out: &mut Out) {
        if message["parent_tool_use_id"].is_string() {
            return;
        }
        let blocks = message["message"]["content"].items().iter();
        match message["type"].text() {
            "system" if message["subtype"] == "init" => out.conversation(&message["session_id"]),
            "control_response" => out.push(Effect::Ready),
            "control_request" if message["request"]["subtype"] == "can_use_tool" => {
                let request = &message["request"];
                let input = &request["input"];
                let subject = input["command"]
                    .as_str()
                    .or(input["file_path"].as_str())
                    .map_or_else(|| input.to_string(), str::to_owned);
                out.push(Effect::Permission {
                    request: message.clone(),
                    edits: vec![],
                    action: format!("{} {subject}", request["tool_name"].text()),
                });
            }
            "system" if message["subtype"] == "api_retry" => {
                let status = message["error_status"].as_u64().map(|status| format!("{status} ")).unwrap_or_default();
                out.retry(message["attempt"].count(), &(status + &message["error"].text().replace('_', " ")));
            }
            "stream_event" => match &message["event"]["delta"] {
                delta if delta["type"] == "text_delta" => out.text(&delta["text"]),
                delta if delta["type"] == "thinking_delta" => out.thinking(&delta["thinking"]),
                _ => {}
            },
            "assistant" => blocks
                .filter(|block| block["type"] == "tool_use")
                .for_each(|call| out.tool(call["name"].text(), &call["input"])),
            "user" => blocks.filter(|block| block["is_error"] == true).for_each(|result| {
                out.tool_failed(
                    &result["content"].text().replace("<tool_use_error>", "").replace("</tool_use_error>", ""),
                );
            }),
            "result" => self.end(message, out),
            _ => {}
        }
    }

    fn permit(&mut self, request: &Value, allowed: bool, out: &mut Out) {
        let verdict = if allowed {
            json!({"behavior": "allow", "updatedInput": request["request"]["input"]})
        } else {
            json!({"behavior": "deny", "message": "The user did not allow this."})
        };
        let response = json!({"subtype": "success", "request_id": request["request_id"], "response": verdict});
        out.send(&json!({"type": "control_response", "response": response}));
    }
}
