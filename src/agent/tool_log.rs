//! The tool calls of one turn, with short paths and within a size limit.

use std::collections::{HashMap, HashSet};

use super::protocol::tool::{FileChange, ToolUpdate};
use super::run_tool::CallResult;
use crate::model::{ToolCall, ToolStatus, text};

const MAX_TITLE_COLUMNS: usize = 300;

#[derive(Default)]
pub struct ToolLog {
    calls: Vec<ToolCall>,
    indexes: HashMap<String, usize>,
    /// The ids of the calls of magui's `run` tool.
    commands: HashSet<String>,
    /// The size of all the outputs and diffs.
    bytes: usize,
    /// How many of the oldest calls have lost their output and diff to the size limit.
    emptied: usize,
}

impl ToolLog {
    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub fn into_calls(self) -> Vec<ToolCall> {
        self.calls
    }

    pub(super) fn is_new(&self, update: &ToolUpdate) -> bool {
        let has_title = !update.title.is_empty() || !update.name.is_empty();
        has_title && (update.id.is_empty() || !self.indexes.contains_key(&update.id))
    }

    /// Returns the call and its index, if the update changed it. `dir` is the agent's working folder.
    pub(super) fn update(&mut self, mut update: ToolUpdate, dir: &str) -> Option<(usize, ToolCall)> {
        if update.is_run_tool {
            self.commands.insert(update.id.clone());
        }
        if update.status == ToolStatus::Ok && self.commands.contains(&update.id) {
            let CallResult { exit_code, output } = CallResult::from_text(&update.output);
            let status = if exit_code == Some(0) { ToolStatus::Ok } else { ToolStatus::Failed };
            update = ToolUpdate { status, exit_code, output, ..update };
        }
        let is_new = self.is_new(&update);
        if is_new {
            self.indexes.insert(update.id.clone(), self.calls.len());
            self.calls.push(ToolCall::titled(text::one_line(&update.name, MAX_TITLE_COLUMNS)));
        }
        let index = *self.indexes.get(&update.id)?;
        let mut call = self.calls[index].clone();
        if !update.title.is_empty() {
            call.title = text::one_line(&relative_title(&update.title, dir), MAX_TITLE_COLUMNS);
        }
        if update.status != ToolStatus::Unknown {
            call.status = update.status;
        }
        call.exit_code = update.exit_code.or(call.exit_code);
        if !update.output.is_empty() {
            call.output = without_middle(update.output.trim_end());
        }
        if call.status == ToolStatus::Failed {
            call.diff.clear();
        } else if !update.changes.is_empty() {
            call.diff = diff(&update.changes, dir);
        }
        if !is_new && call == self.calls[index] {
            return None;
        }
        self.bytes = self.bytes + size(&call) - size(&self.calls[index]);
        self.calls[index] = call.clone();
        self.keep_to_limit();
        Some((index, call))
    }

    fn keep_to_limit(&mut self) {
        while self.bytes > ToolCall::MAX_TURN_BYTES
            && let Some(oldest) = self.calls.get_mut(self.emptied)
        {
            self.bytes -= size(oldest);
            oldest.output = String::new();
            oldest.diff = String::new();
            self.emptied += 1;
        }
    }
}

fn size(call: &ToolCall) -> usize {
    call.output.len() + call.diff.len()
}

/// The end of a command's output usually has its verdict, and the start has what it set out to do.
fn without_middle(output: &str) -> String {
    if output.len() <= ToolCall::MAX_BYTES {
        return output.to_owned();
    }
    let start = &output[..output.floor_char_boundary(ToolCall::MAX_BYTES / 4)];
    let end = &output[output.ceil_char_boundary(output.len() - ToolCall::MAX_BYTES * 3 / 4)..];
    format!("{start}\n[… {} bytes left out …]\n{end}", output.len() - start.len() - end.len())
}

fn diff(changes: &[FileChange], dir: &str) -> String {
    let mut diff = String::new();
    for change in changes {
        let path = change.path.strip_prefix(dir).and_then(|rest| rest.strip_prefix('/')).unwrap_or(&change.path);
        let path = text::one_line(path, MAX_TITLE_COLUMNS);
        diff += &format!(
            "diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n{}\n",
            change.hunks.trim_end_matches('\n')
        );
    }
    if diff.len() > ToolCall::MAX_BYTES {
        let whole_lines = diff[..diff.floor_char_boundary(ToolCall::MAX_BYTES)].rfind('\n').map_or(0, |end| end + 1);
        let left_out = diff[whole_lines..].lines().count();
        diff.truncate(whole_lines);
        diff += &format!("\\ {left_out} more lines are left out\n");
    }
    diff
}

/// Writes each path that is in the working folder relative to it.
fn relative_title(title: &str, dir: &str) -> String {
    if dir.len() < 2 {
        return title.to_owned();
    }
    let is_boundary = |c: char| c.is_whitespace() || "\"'`=;,&|()<>".contains(c);
    let mut short = String::new();
    let mut rest = title;
    while let Some((before, after)) = rest.split_once(dir) {
        short += before;
        let starts_word = short.chars().next_back().is_none_or(is_boundary);
        rest = after;
        match after.strip_prefix('/') {
            Some(inner) if starts_word && !inner.chars().next().is_none_or(is_boundary) => rest = inner,
            Some(_) if starts_word => short += ".",
            None if starts_word && after.chars().next().is_none_or(is_boundary) => short += ".",
            _ => short += dir,
        }
    }
    short += rest;
    // After a change to another folder, a relative path would name another file.
    let changes_folder =
        short.split("cd ").skip(1).any(|target| !target.starts_with(". ") && !target.starts_with(".;"));
    if changes_folder { title.to_owned() } else { short }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_paths_inside_the_working_folder_become_relative() {
        for (title, short) in [
            ("Read /my app/src/a.rs", "Read src/a.rs"),
            ("Run cd /my app && ls '/my app/b' /my app/", "Run cd . && ls 'b' ./"),
            ("Read /my app2/a /old/my app/a", "Read /my app2/a /old/my app/a"),
            ("Run cd /tmp && cat /my app/a", "Run cd /tmp && cat /my app/a"),
        ] {
            assert_eq!(relative_title(title, "/my app"), short);
        }
    }

    #[test]
    fn a_turn_keeps_every_call_and_the_newest_outputs() {
        let mut log = ToolLog::default();
        for id in (0..200).map(|id| json!(id.to_string())) {
            log.update(ToolUpdate::started(&id, "Run", &json!({"command": "make"})), "/");
            log.update(ToolUpdate::ended(&id, true, &format!("start{}end", "語".repeat(20_000))), "/");
        }
        let calls = log.into_calls();
        assert!(calls.iter().map(size).sum::<usize>() <= ToolCall::MAX_TURN_BYTES);
        assert_eq!((calls.len(), calls[0].status, &*calls[0].output), (200, ToolStatus::Failed, ""));
        assert!(calls[199].output.starts_with("start") && calls[199].output.ends_with("end"));
    }

    #[test]
    fn a_failed_edit_shows_no_change() {
        let mut log = ToolLog::default();
        let id = json!("1");
        let input = json!({"path": "/app/a", "old_str": "x", "new_str": "y"});
        let (_, begun) = log.update(ToolUpdate::started(&id, "edit", &input), "/app").unwrap();
        assert_eq!(begun.diff, "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ @@\n-x\n+y\n");
        assert_eq!(log.update(ToolUpdate::ended(&id, true, "No."), "/app").unwrap().1.diff, "");
    }
}
