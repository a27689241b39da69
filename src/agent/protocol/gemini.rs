//! `gemini -o stream-json`: one turn.

use serde_json::Value;

use super::tool::{ToolUpdate, labelled_exit_code};
use super::{Image, Lenient, Out, Protocol, first_number};
use crate::model::ToolStatus;

#[derive(Default)]
pub struct Gemini {
    retries: u64,
}

/// Outside ACP, only a backslash keeps `@name` from attaching a file.
pub fn escape_mentions(text: &str) -> String {
    text.replace('@', "\\@")
}

/// The result of a command, in the words that gemini gives its model. It calls every command a success.
pub fn command_result(id: &Value, text: &str) -> ToolUpdate {
    const TRAILERS: [&str; 4] = ["Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: "];
    let Some(mut output) = text.strip_prefix("Output: ") else {
        let status = if text.starts_with("Command was ") { ToolStatus::Failed } else { ToolStatus::Unknown };
        let update = ToolUpdate { status, ..ToolUpdate::ended(id, false, text) };
        return update.with_exit_code(labelled_exit_code(text, "Command exited with code:"));
    };
    let whole = output;
    for label in TRAILERS {
        if let Some((before, last)) = output.rsplit_once('\n')
            && last.starts_with(label)
        {
            output = before;
        }
    }
    let trailers = &whole[output.len()..];
    let was_killed = trailers.contains("\nSignal: ");
    let code = labelled_exit_code(trailers, "Exit Code:").or((!was_killed).then_some(0));
    ToolUpdate::ended(id, was_killed, if output == "(empty)" { "" } else { output }).with_exit_code(code)
}

impl Protocol for Gemini {
    fn prompt(&mut self, _step: &str, text: &str, _images: &[&Image], out: &mut Out) {
        out.last_input(&escape_mentions(text));
    }

    fn receive(&mut self, message: &Value, out: &mut Out) {
        match message["type"].text() {
            "init" => {
                out.conversation(&message["session_id"]);
                out.model(&message["model"]);
            }
            "message" if message["role"] == "assistant" => out.text(&message["content"]),
            "tool_use" => {
                out.tool(ToolUpdate::started(&message["tool_id"], message["tool_name"].text(), &message["parameters"]));
            }
            "tool_result" => {
                let output = message["error"]["message"].as_str().unwrap_or(message["output"].text());
                out.tool(ToolUpdate::ended(&message["tool_id"], message["status"] == "error", output));
            }
            "result" => {
                // The router is a model too, and is sent less than the one that answers.
                let models = message["stats"]["models"].as_object().into_iter().flatten();
                if let Some((name, _)) = models.max_by_key(|(_, used)| used["input_tokens"].count()) {
                    out.model(&name.as_str().into());
                }
                out.usage(message["stats"]["input_tokens"].count(), message["stats"]["output_tokens"].count(), None);
                if message["status"] == "success" { out.finish() } else { out.fail(message["error"]["message"].text()) }
            }
            "message" | "error" => {}
            other => out.unknown(other),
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
