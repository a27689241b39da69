//! Stand-ins that speak a real protocol: one that uses tools, and one that asks a question.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

pub const MODEL: &str = "sonnet-9";

/// Plays the lines of `$SANDBOX/script` at each prompt. At `hold X` it waits until the test releases X.
const WORKER: &str = r#"#!/bin/sh
while read -r line; do
  id=${line#*\"id\":}
  case $line in *session/prompt*)
    while read -r step; do
      case $step in
        hold*) until [ -e "$SANDBOX/released/${step#hold }" ]; do sleep 0.01; done ;;
        *) printf '%s\n' "$step" ;;
      esac
    done < "$SANDBOX/script" ;;
  esac
  printf '{"id": %s, "result": %s}\n' "${id%%,*}" "$(cat "$SANDBOX/result")"
done"#;

/// Asks `$SANDBOX/question`, keeps the reply in `$SANDBOX/reply`, and says "Noted."
const ASKER: &str = r#"#!/bin/sh
while read -r line; do
  case $line in
    *'"initialize"'*) echo '{"type": "control_response", "response": {"subtype": "success", "request_id": "open"}}' ;;
    *'"control_response"'*)
      printf '%s\n' "$line" > "$SANDBOX/reply"
      echo '{"type": "result", "subtype": "success", "result": "Noted.", "session_id": "s"}' ;;
    *'"user"'*) cat "$SANDBOX/question" ;;
  esac
done"#;

pub const WORKER_TABLE: &str = "[agents.worker]\nprotocol = 'acp'\ncommand = 'worker'\n";
pub const ASKER_TABLE: &str = "[agents.asker]\ncli = 'claude'\ncommand = 'asker'\n";

fn update(update: Value) -> String {
    json!({"method": "session/update", "params": {"sessionId": "s", "update": update}}).to_string()
}

pub fn says(text: &str) -> String {
    update(json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}))
}

pub fn starts(title: &str) -> String {
    update(json!({"sessionUpdate": "tool_call", "toolCallId": title, "title": title, "status": "in_progress"}))
}

pub fn exits(title: &str, code: i32, output: &str) -> String {
    update(json!({
        "sessionUpdate": "tool_call_update", "toolCallId": title, "status": "completed", "rawOutput": {"exitCode": code},
        "content": [{"type": "content", "content": {"type": "text", "text": output}}],
    }))
}

pub fn edits(title: &str, path: &str, old: &str, new: &str) -> String {
    update(json!({
        "sessionUpdate": "tool_call_update", "toolCallId": title, "status": "completed",
        "content": [{"type": "diff", "path": path, "oldText": old, "newText": new}],
    }))
}

pub fn holds(name: &str) -> String {
    format!("hold {name}")
}

/// A failing test, an edit, and a call that is never reported on.
pub fn usual_work() -> Vec<String> {
    vec![
        starts("pytest"),
        exits("pytest", 1, "collected 12 items\n3 failed, 9 passed\nDone in 2s\n"),
        starts("Edit lib.py"),
        edits("Edit lib.py", "lib.py", "keep\nold line\n", "keep\nnew line\nextra line\n"),
        starts("forgotten"),
        says("All done."),
    ]
}

impl Sandbox {
    /// The table's agents, and `worker`.
    pub fn with_worker(script: &[String]) -> Self {
        let sandbox = Self::table();
        sandbox.program("worker", WORKER);
        sandbox.write("script", script.join("\n") + "\n");
        sandbox.name_model(MODEL);
        sandbox.configure(WORKER_TABLE);
        sandbox
    }

    pub fn name_model(&self, model: &str) {
        let option = json!({
            "id": "model", "name": "Model", "category": "model", "type": "select", "currentValue": model,
            "options": [{"value": model, "name": model}],
        });
        self.write(
            "result",
            json!({"sessionId": "s", "stopReason": "end_turn", "configOptions": [option]}).to_string(),
        );
    }

    /// Adds `asker`, who asks "Which store?"
    pub fn add_asker(&self, multiple: bool) {
        let options = json!([
            {"label": "SQLite", "description": "a file"},
            {"label": "Postgres", "description": "a server"},
            {"label": "Redis", "description": "in memory"},
        ]);
        self.add_asker_with(multiple, options);
    }

    pub fn add_asker_with(&self, multiple: bool, options: Value) {
        let question =
            json!({"question": "Which store?", "header": "Store", "multiSelect": multiple, "options": options});
        let request =
            json!({"subtype": "can_use_tool", "tool_name": "AskUserQuestion", "input": {"questions": [question]}});
        self.write(
            "question",
            format!("{}\n", json!({"type": "control_request", "request_id": "q", "request": request})),
        );
        self.program("asker", ASKER);
        self.configure(ASKER_TABLE);
    }

    /// The answer that `asker` was given, or null if the question was skipped.
    pub fn answer_given(&self) -> Value {
        let reply: Value = serde_json::from_str(&self.read("reply")).unwrap();
        reply["response"]["response"]["updatedInput"]["answers"]["Which store?"].clone()
    }
}
