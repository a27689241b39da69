//! Gemini CLI's own interface and record.

use indexmap::IndexMap;
use serde_json::Value;

use super::NativeSpec;
use super::screen_state::State;
use crate::agent::protocol::error::failure;
use crate::agent::protocol::gemini::{command_result, escape_mentions};
use crate::agent::protocol::tool::ToolUpdate;
use crate::agent::protocol::{Effect, Lenient, Out};
use crate::model::Failure;
use crate::term::Screen;

pub static SPEC: NativeSpec = NativeSpec {
    state,
    input_is_empty,
    escape: escape_mentions,
    records_folder: |env| env.folder("GEMINI_CLI_HOME", "").join(".gemini/tmp"),
    records_depth: 2,
    id_in_file_name: 8,
    read_turn,
};

fn state(screen: &Screen) -> State {
    match screen.title().chars().next() {
        Some('◇') => State::Idle,
        Some('✋') => State::Asking,
        Some('✦' | '⏲') => State::Working,
        _ => State::Unknown,
    }
}

/// At the dialogs that it starts with, such as the one on trust, its title already says that it is ready.
pub fn state_with_dialogs(screen: &Screen) -> State {
    let is_chosen_option = |row: &str| {
        let option = row.trim_start().strip_prefix('│').and_then(|inside| inside.trim_start().strip_prefix('●'));
        option.and_then(|option| option.trim_start().split_once(". ")).is_some_and(|(it, _)| it.parse::<u8>().is_ok())
    };
    // The mark says which mode it is in.
    let is_input =
        |row: &str| ["> ", "! ", "* "].iter().any(|mark| row.trim_start_matches([' ', '│']).starts_with(mark));
    // A dialog that has been answered may still be on the screen, above the input line.
    let lowest = screen.cells().rows(0, screen.size().cols).filter(|row| is_chosen_option(row) || is_input(row)).last();
    match state(screen) {
        State::Idle if lowest.is_some_and(|row| is_chosen_option(&row)) => State::Asking,
        state => state,
    }
}

fn input_is_empty(screen: &Screen) -> bool {
    let mut rows = screen.cells().rows(0, screen.size().cols);
    rows.any(|row| row.trim_start_matches([' ', '│']).starts_with(">   Type your"))
}

fn read_turn(records: &[Value], out: &mut Out) {
    // A record is written again, under the same id, each time that it grows.
    let by_id: IndexMap<&str, &Value> =
        records.iter().filter_map(|record| Some((record["id"].as_str()?, record))).collect();
    let mut ending = None;
    for record in by_id.values().skip_while(|record| record["type"] != "user") {
        let parts = record["content"].items().iter().map(|part| part["text"].text());
        let content = record["content"].as_str().map_or_else(|| parts.collect(), str::to_owned);
        out.usage(record["tokens"]["input"].count(), record["tokens"]["output"].count(), None);
        match record["type"].text() {
            "gemini" => {
                let calls = record["toolCalls"].items();
                out.model(&record["model"]);
                out.push(Effect::Text(content));
                for call in calls {
                    tool_call(call, out);
                }
                ending = calls.is_empty().then_some(Ok(()));
            }
            "error" => ending = Some(Err(failure(&Value::Null, &content))),
            "info" if content.contains("cancelled") => ending = Some(Err(Failure::other("its turn was interrupted"))),
            _ => {}
        }
    }
    out.effects.extend(ending.map(Effect::End));
}

fn tool_call(call: &Value, out: &mut Out) {
    let id = &call["id"];
    let response = &call["result"][0]["functionResponse"]["response"];
    let text = response["error"].as_str().unwrap_or(response["output"].text());
    let text = text.trim_start_matches("<untrusted_context>").trim_end_matches("</untrusted_context>").trim();
    let failed = call["status"] != "success";
    out.tool(ToolUpdate::started(id, call["name"].text(), &call["args"]));
    if call["name"] == "run_shell_command" && !failed {
        out.tool(command_result(id, text));
    } else {
        out.tool(ToolUpdate::ended(id, failed, text));
    }
}
