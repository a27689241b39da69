//! `codex exec --json`: one turn, with whole messages and no deltas.

use serde_json::Value;

use super::{Lenient, Out, Protocol, first_number, readable};

pub struct CodexExec {
    /// A resumed thread reports only its total usage, which says nothing of this turn.
    pub resumed: bool,
}

impl Protocol for CodexExec {
    fn receive(&mut self, message: &Value, out: &mut Out) {
        let item = &message["item"];
        match (message["type"].text(), item["type"].text()) {
            ("thread.started", _) => out.conversation(&message["thread_id"]),
            ("item.started", "command_execution") => out.tool("Run", item),
            ("item.started", "file_change") => {
                item["changes"].items().iter().for_each(|change| out.tool("Edit", change))
            }
            ("item.completed", "reasoning") => out.thinking(&item["text"]),
            ("item.completed", "agent_message") => {
                out.text(&item["text"]);
                out.answer(&item["text"]);
            }
            ("item.completed", _) if item["status"] == "failed" => out.tool_failed(item["aggregated_output"].text()),
            ("error", _) => {
                if let Some(rest) = message["message"].text().strip_prefix("Reconnecting") {
                    let reason = rest.split_once('(').map_or(rest, |(_, reason)| reason.trim_end_matches(')'));
                    out.retry(first_number(rest).unwrap_or(1), &readable(reason));
                }
            }
            ("turn.completed", _) => {
                if !self.resumed {
                    out.usage(
                        message["usage"]["input_tokens"].count(),
                        message["usage"]["output_tokens"].count(),
                        None,
                    );
                }
                out.finish();
            }
            ("turn.failed", _) => out.fail(&readable(message["error"]["message"].text())),
            _ => {}
        }
    }
}
