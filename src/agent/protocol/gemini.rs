//! `gemini -o stream-json`: one turn.

use serde_json::Value;

use super::{Lenient, Out, Protocol, first_number, readable};

#[derive(Default)]
pub struct Gemini {
    retries: u64,
}

impl Protocol for Gemini {
    fn prompt(&mut self, _step: &str, text: &str, out: &mut Out) {
        // In this mode only a backslash keeps `@name` from attaching a file.
        out.last_input(&text.replace('@', "\\@"));
    }

    fn receive(&mut self, message: &Value, out: &mut Out) {
        match message["type"].text() {
            "init" => out.conversation(&message["session_id"]),
            "message" if message["role"] == "assistant" => out.text(&message["content"]),
            "tool_use" => out.tool(message["tool_name"].text(), &message["parameters"]),
            "tool_result" if message["status"] == "error" => out.tool_failed(message["error"]["message"].text()),
            "result" => {
                out.usage(message["stats"]["input_tokens"].count(), message["stats"]["output_tokens"].count(), None);
                if message["status"] == "success" {
                    out.finish()
                } else {
                    out.fail(&readable(message["error"]["message"].text()))
                }
            }
            _ => {}
        }
    }

    /// Its retries show only on stderr.
    fn console(&mut self, text: &str, out: &mut Out) {
        let latest = text.lines().rev().find(|line| line.starts_with("Attempt ") && line.contains(" failed"));
        if let Some((line, attempt)) = latest.and_then(|line| Some((line, first_number(line)?)))
            && attempt != self.retries
        {
            self.retries = attempt;
            out.retry(attempt, line.split(". ").next().unwrap_or(line));
        }
    }
}
