//! Tool calls and requests for permission. Agents differ on where they put each fact about a call.

use serde_json::{Value, json};

use super::Dialect;
use crate::agent::protocol::tool::{FileChange, ToolUpdate, labelled_exit_code, subject};
use crate::agent::protocol::{Effect, Lenient, Subject, gemini};
use crate::agent::run_tool;
use crate::model::ToolStatus;

/// Whether the model is still writing the call's arguments, so that there is nothing to show of it yet.
pub fn is_unnamed(call: &Value) -> bool {
    call["status"] == "pending" && !call["title"].text().contains(' ') && subject(&call["rawInput"]).is_none()
}

pub fn is_read(call: &Value) -> bool {
    matches!(call["kind"].text(), "read" | "search")
}

/// `None` until the call has its arguments. A search with no path is of the working folder.
pub fn read_path(call: &Value) -> Option<&str> {
    named_path(call).or(call["rawInput"]["pattern"].is_string().then_some("."))
}

fn named_path(call: &Value) -> Option<&str> {
    ["filePath", "file_path", "path"].into_iter().find_map(|field| call["rawInput"][field].as_str())
}

/// `name` is the title that the call was first given.
pub fn update(call: &Value, name: &str, dialect: Dialect) -> ToolUpdate {
    let id = &call["toolCallId"];
    let input = &call["rawInput"];
    let mut update = match call["status"].text() {
        status @ ("completed" | "failed") => result(call, status == "failed", dialect),
        // qwen's title for it is not its name.
        _ if let Some(tool) = call["_meta"]["toolName"].as_str().filter(|tool| run_tool::is_its_name(tool)) => {
            ToolUpdate::started(id, tool, input)
        }
        _ if subject(input).is_some() && !name.contains(' ') => ToolUpdate::started(id, name, input),
        _ => ToolUpdate { id: id.text().to_owned(), title: call["title"].text().to_owned(), ..ToolUpdate::default() },
    };
    let changes = changes(call);
    if !changes.is_empty() {
        update.changes = changes;
    }
    update
}

fn result(call: &Value, failed: bool, dialect: Dialect) -> ToolUpdate {
    let id = &call["toolCallId"];
    let raw = &call["rawOutput"];
    let texts: Vec<&str> = call["content"].items().iter().filter_map(|part| part["content"]["text"].as_str()).collect();
    let text = texts.join("\n");
    if dialect == Dialect::Gemini && call["kind"] == "execute" && !failed {
        return gemini::command_result(id, &text);
    }
    let mut code = [&raw["exitCode"], &raw["exit_code"], &raw["metadata"]["exit"]].into_iter().find_map(Value::as_i64);
    if dialect == Dialect::Kimi && failed {
        code = labelled_exit_code(&text, "Command failed with exit code:");
    }
    let printed = raw["output"].as_str().filter(|output| code.is_some() && !output.is_empty());
    let mut update = ToolUpdate::ended(id, failed, printed.unwrap_or(&text)).with_exit_code(code);
    // opencode's exit code is null for a command that it killed.
    if raw["metadata"].get("exit") == Some(&Value::Null) {
        update.status = ToolStatus::Failed;
    }
    update
}

fn changes(call: &Value) -> Vec<FileChange> {
    let diffs: Vec<&Value> = call["content"].items().iter().filter(|part| part["type"] == "diff").collect();
    let patch = call["rawOutput"]["metadata"]["diff"].text();
    if let [only] = diffs[..]
        && let Some(change) = FileChange::of_patch(only["path"].text(), patch)
    {
        return vec![change];
    }
    let change = |diff: &Value| {
        let [path, old, new] = ["path", "oldText", "newText"].map(|field| diff[field].text());
        // The protocol asks for whole files, but some agents give only the text that was replaced.
        let is_fragment = call["rawInput"]["old_string"] == old || !old.is_empty() && !old.ends_with('\n');
        if is_fragment { FileChange::of_fragment(path, old, new) } else { FileChange::between(path, old, new) }
    };
    diffs.into_iter().map(change).collect()
}

/// What a call reads, for an agent that may ask before any read. The others ask only about one that needs the user.
fn reads(call: &Value, dialect: Dialect) -> Option<Vec<String>> {
    let mut paths: Vec<&str> = call["locations"].items().iter().filter_map(|place| place["path"].as_str()).collect();
    match dialect {
        _ if !is_read(call) => return None,
        Dialect::Grok | Dialect::Cline => {}
        _ if dialect.is_unconfined() => {
            paths.extend(read_path(call));
            paths.dedup();
            // With no path, there is no telling what it would read.
            paths.first()?;
        }
        _ => return None,
    }
    Some(paths.into_iter().map(str::to_owned).collect())
}

pub fn text_content(text: &str) -> Value {
    json!([{"type": "content", "content": {"type": "text", "text": text}}])
}

/// `call` is the request's, in the standard shape.
pub fn permission(request: &Value, call: &Value, dialect: Dialect) -> Effect {
    let kind = call["kind"].text();
    let title = call["title"].text();
    let places = call["locations"].items().iter().chain(call["content"].items());
    let paths = places.filter_map(|place| place["path"].as_str()).map(str::to_owned);
    let mut paths: Vec<String> = if kind == "edit" { paths.collect() } else { vec![] };
    if kind == "edit" && paths.is_empty() && dialect.is_unconfined() {
        paths.extend(named_path(call).map(str::to_owned));
    }
    let reads = reads(call, dialect);
    paths.extend(reads.iter().flatten().cloned());
    // Agents put what is really at stake in different places, and the user must see it.
    let told = call["content"].items().iter().map(|part| part["content"]["text"].text());
    let mut action =
        if title.starts_with('/') && kind != "execute" { format!("{kind} {title}") } else { title.to_owned() };
    for detail in [call["rawInput"]["command"].text()].into_iter().chain(paths.iter().map(String::as_str)).chain(told) {
        if !action.contains(detail) {
            action += &format!(": {detail}");
        }
    }
    let subject = match dialect {
        // Its shell is magui's, when it has the tool.
        Dialect::Gemini if kind == "execute" => Subject::RunTool,
        Dialect::Kimi | Dialect::Grok | Dialect::Cline if run_tool::is_its_name(title) => Subject::RunTool,
        Dialect::Kimi if title.starts_with("mcp__") => Subject::ServerTool(title.to_owned()),
        Dialect::Grok | Dialect::Cline if title.contains("__") => Subject::ServerTool(format!("mcp__{title}")),
        _ if kind == "fetch" => Subject::Fetches,
        _ if reads.is_some() => Subject::ReadsAnywhere(paths),
        _ => Subject::Edits(paths),
    };
    Effect::Permission { request: request.clone(), action, subject }
}
