//! Claude Code's own interface and record.

use serde_json::Value;

use super::{NativeSpec, screen_state};
use crate::agent::protocol::claude::{Messages, input_tokens, tool_results};
use crate::agent::protocol::tool::result_text;
use crate::agent::protocol::{Lenient, Out};

pub static SPEC: NativeSpec = NativeSpec {
    state: screen_state::by_status,
    input_is_empty: |screen| screen_state::is_blank_after("❯", screen),
    escape: str::to_owned,
    records_folder: |env| env.folder("CLAUDE_CONFIG_DIR", ".claude").join("projects"),
    records_depth: 1,
    id_in_file_name: usize::MAX,
    read_turn,
};

fn read_turn(records: &[Value], out: &mut Out) {
    let mut messages = Messages::default();
    // There is one record for each block of a message, and each has the message's usage so far.
    let mut usages = indexmap::IndexMap::new();
    let mut last = &Value::Null;
    let turn = records.iter().take_while(|record| record["subtype"] != "turn_duration");
    for record in turn.filter(|record| record["isSidechain"] != true) {
        let message = &record["message"];
        if record["type"] == "user" {
            tool_results(message, &record["toolUseResult"], out);
        } else if record["type"] == "assistant" {
            last = record;
            usages.insert(message["id"].text(), &message["usage"]);
            if record["isApiErrorMessage"] != true {
                messages.assistant(message, out);
            }
        }
    }
    for usage in usages.values() {
        out.usage(input_tokens(usage), usage["output_tokens"].count(), None);
    }
    messages.end_passage(out);
    let text = result_text(&last["message"]["content"]);
    match last["message"]["stop_reason"].text() {
        _ if last["isApiErrorMessage"] == true => out.fail(&text),
        "end_turn" | "stop_sequence" if !text.is_empty() => out.finish(),
        reason @ ("max_tokens" | "refusal") => out.cut_short(reason),
        _ => {}
    }
}
