//! Codex's own interface and record.

use serde_json::{Value, json};

use super::{NativeSpec, screen_state};
use crate::agent::protocol::codex::file_change;
use crate::agent::protocol::tool::{ToolUpdate, result_text};
use crate::agent::protocol::{Effect, Lenient, Out};

pub static SPEC: NativeSpec = NativeSpec {
    state: screen_state::by_status,
    input_is_empty: |screen| screen_state::is_blank_after("›", screen),
    escape: str::to_owned,
    records_folder: |env| env.folder("CODEX_HOME", ".codex").join("sessions"),
    records_depth: 3,
    id_in_file_name: usize::MAX,
    read_turn,
};

fn read_turn(records: &[Value], out: &mut Out) {
    for record in records {
        let event = &record["payload"];
        match event["type"].text() {
            _ if record["type"] == "turn_context" => out.model(&event["model"]),
            "token_count" => {
                let used = &event["info"]["last_token_usage"];
                out.usage(used["input_tokens"].count(), used["output_tokens"].count(), None);
            }
            "item_completed" => item(&event["item"], out),
            "turn_aborted" => return out.fail("its turn was interrupted"),
            "task_complete" if event["error"].is_object() => return out.fail(event["error"]["message"].text()),
            "task_complete" => {
                out.exact_text(&event["last_agent_message"]);
                return out.finish();
            }
            _ => {}
        }
    }
}

fn item(item: &Value, out: &mut Out) {
    let id = &item["id"];
    let failed = item["status"] != "completed";
    match item["type"].text() {
        "AgentMessage" => {
            out.push(Effect::EndPassage);
            out.push(Effect::Text(result_text(&item["content"])));
        }
        "CommandExecution" => {
            out.tool(ToolUpdate::started(id, "Run", &json!({"command": item["command"].items().last()})));
            let ended = ToolUpdate::ended(id, failed, item["aggregated_output"].text());
            out.tool(ended.with_exit_code(item["exit_code"].as_i64()));
        }
        "FileChange" => {
            let changes = || item["changes"].as_object().into_iter().flatten();
            let paths: Vec<&str> = changes().map(|(path, _)| path.as_str()).collect();
            out.tool(ToolUpdate::started(id, "Edit", &json!({"path": paths.join(", ")})));
            let diffs = changes().filter_map(|(path, change)| {
                file_change(
                    path,
                    change["type"].text(),
                    change.get("unified_diff").unwrap_or(&change["content"]).text(),
                )
            });
            out.tool(ToolUpdate::ended(id, failed, item["stderr"].text()).with_changes(diffs));
        }
        _ => {}
    }
}
