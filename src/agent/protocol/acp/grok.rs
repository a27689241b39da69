//! grok's tool calls, put in the shape that the protocol gives them.

use serde_json::{Value, json};

use super::tools::text_content;
use crate::agent::protocol::Lenient;

pub fn standard_call(call: &Value) -> Value {
    let mut standard = call.clone();
    let input = &call["rawInput"];
    let name = call["_meta"]["x.ai/tool"]["name"].text();
    let mut describe = |kind: &str, paths: &[&str]| {
        standard["title"] = json!(name);
        standard["kind"] = json!(kind);
        standard["locations"] = paths.iter().map(|path| json!({"path": path})).collect();
        if let [path] = paths {
            standard["rawInput"]["path"] = json!(path);
        }
    };
    match name {
        _ if !input.is_object() => {}
        "read_file" if let Some(path) = input["target_file"].as_str() => describe("read", &[path]),
        "list_dir" if let Some(path) = input["target_directory"].as_str() => describe("read", &[path]),
        "grep" => describe("search", &[input["path"].as_str().unwrap_or(".")]),
        "write" | "search_replace" if let Some(path) = input["file_path"].as_str() => describe("edit", &[path]),
        "web_search" | "web_fetch" => describe("fetch", &[]),
        // These touch no file.
        "search_tool" | "todo_write" => describe("search", &[]),
        // A server's tools are all called through this one.
        "use_tool" if input["tool_input"].is_object() => {
            standard["title"] = input["tool_name"].clone();
            standard["rawInput"] = input["tool_input"].clone();
        }
        _ => standard["kind"] = json!("other"),
    }
    let output = &call["rawOutput"];
    let texts = [&output["output"]["OkayOutput"], &output["output"]["Error"], &output["Content"]["content"]];
    if let Some(text) = texts.into_iter().find_map(Value::as_str) {
        standard["content"] = text_content(text);
    }
    standard
}
