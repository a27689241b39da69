//! `codex exec --json`: one turn, with whole messages and no deltas.

use serde_json::Value;

use super::error::readable;
use super::tool::ToolUpdate;
use super::{Effect, Lenient, Out, Protocol, first_number};

pub struct CodexExec {
    /// A resumed thread reports only its total usage, which says nothing of this turn.
    resumed: bool,
    /// A message has ended, and nothing has followed it yet.
    spoke: bool,
}

impl CodexExec {
    pub fn new(resumed: bool) -> Self {
        Self { resumed, spoke: false }
    }
}

impl Protocol for CodexExec {
    fn receive(&mut self, message: &Value, out: &mut Out) {
        let item = &message["item"];
        match (message["type"].text(), item["type"].text()) {
            ("thread.started", _) => out.conversation(&message["thread_id"]),
            ("item.started", "command_execution") => out.tool(ToolUpdate::started(&item["id"], "Run", item)),
            ("item.started", "file_change") => out.tool(ToolUpdate::started(&item["id"], "Edit", &item["changes"][0])),
            ("item.completed", "reasoning") => out.thinking(&item["text"]),
            ("item.completed", "agent_message") => {
                if std::mem::replace(&mut self.spoke, true) {
                    out.push(Effect::EndPassage);
                }
                out.text(&item["text"]);
            }
            ("item.completed", "command_execution" | "file_change") => {
                let ended =
                    ToolUpdate::ended(&item["id"], item["status"] != "completed", item["aggregated_output"].text());
                out.tool(ended.with_exit_code(item["exit_code"].as_i64()));
            }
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
            ("turn.failed", _) => out.fail(message["error"]["message"].text()),
            ("turn.started" | "item.started" | "item.updated" | "item.completed", _) => {}
            (other, _) => out.unknown(other),
        }
    }
}
