//! cline's tool calls, put in the shape that the protocol gives them.

use std::path::Path;

use serde_json::{Value, json};

use super::tools::text_content;
use crate::agent::protocol::Lenient;
use crate::agent::protocol::tool::result_text;

const PATCH_HEADERS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// `dir` is its working folder, where a relative path starts.
pub fn standard_call(call: &Value, dir: &str) -> Value {
    let mut standard = call.clone();
    if let Some(title) = call["title"].as_str() {
        let name = title.split(": ").next().unwrap_or(title);
        let (kind, paths, input) = describe(name, &call["rawInput"]);
        standard["title"] = json!(name);
        standard["kind"] = json!(kind);
        standard["locations"] = paths.iter().map(|path| json!({"path": Path::new(dir).join(path)})).collect();
        standard["rawInput"] = input;
    }
    if let Some(output) = call.get("rawOutput") {
        let results = output.as_array().map_or(std::slice::from_ref(output), Vec::as_slice);
        standard["content"] = text_content(&results.iter().map(text_of).collect::<Vec<_>>().join("\n"));
        if results.iter().any(|result| result["success"] == false || result["isError"] == true) {
            standard["status"] = json!("failed");
        }
    }
    standard
}

/// A call's kind, the paths that it touches, and its arguments under their usual names.
fn describe<'a>(name: &str, input: &'a Value) -> (&'static str, Vec<&'a str>, Value) {
    match name {
        "read_files" => {
            let mut paths = strings_in(input);
            let input = json!({"path": paths.join(", ")});
            // These are results that it has kept in memory.
            paths.retain(|path| !path.starts_with("cline://"));
            ("read", paths, input)
        }
        "editor" if let Some(path) = input["path"].as_str() => {
            let change = json!({"path": path, "old_string": input["old_text"], "new_string": input["new_text"]});
            ("edit", vec![path], change)
        }
        "apply_patch" => {
            let lines = strings_in(input).into_iter().flat_map(str::lines);
            let named = |line: &'a str| PATCH_HEADERS.iter().find_map(|header| line.trim().strip_prefix(header));
            let paths: Vec<&str> = lines.filter_map(named).map(str::trim).collect();
            let input = json!({"path": paths.join(", ")});
            ("edit", paths, input)
        }
        "run_commands" => {
            let commands = input["commands"].as_array().filter(|commands| commands.iter().all(Value::is_string));
            // The user must see all that is to run, in whatever form it came.
            let command = commands.map_or_else(|| input.to_string(), |_| strings_in(input).join("; "));
            ("execute", vec![], json!({"command": command}))
        }
        "fetch_web_content" | "web_search" => {
            ("fetch", vec![], json!({"url": input["requests"][0]["url"], "query": input["query"]}))
        }
        _ => ("other", vec![], input.clone()),
    }
}

/// Its tools take their arguments in a dozen shapes, so every text in them counts.
fn strings_in(input: &Value) -> Vec<&str> {
    match input {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(fields) => fields
            .iter()
            .filter(|(name, _)| !name.ends_with("_line"))
            .flat_map(|(_, value)| strings_in(value))
            .collect(),
        _ => vec![],
    }
}

fn text_of(result: &Value) -> String {
    let texts = [result, &result["content"], &result["result"], &result["error"]];
    texts
        .into_iter()
        .map(result_text)
        .find(|text| !text.is_empty())
        .unwrap_or_else(|| result["query"].text().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(title: &str, input: Value) -> Vec<String> {
        let call = standard_call(&json!({"title": title, "rawInput": input}), "/room");
        call["locations"].items().iter().map(|place| place["path"].text().to_owned()).collect()
    }

    #[test]
    fn every_path_of_a_read_is_found_in_any_shape() {
        assert_eq!(paths("read_files: x", json!({"files": [{"path": "/a", "end_line": "9"}, "b"]})), ["/a", "/room/b"]);
        assert_eq!(paths("read_files: x", json!({"file_paths": "/a", "paths": ["/b"]})), ["/a", "/b"]);
    }

    #[test]
    fn a_patch_names_each_file_that_it_changes_or_moves_to() {
        let patch =
            "*** Begin Patch\r\n*** Update File: /a\r\n*** Move to: /b \n@@\n-x\n*** Delete File: c\n*** End Patch";
        assert_eq!(paths("apply_patch: x", json!({"input": patch})), ["/a", "/b", "/room/c"]);
    }
}
