//! What the decoders say of a tool call, in one shape for all of them.

use std::time::Duration;

use serde_json::Value;
use similar::TextDiff;

use super::Lenient;
use crate::agent::run_tool;
use crate::model::ToolStatus;

const SUBJECT_FIELDS: [&str; 8] = ["command", "pattern", "file_path", "filePath", "path", "dir_path", "query", "url"];
const PATH_FIELDS: [&str; 3] = ["file_path", "filePath", "path"];
const OLD_TEXT_FIELDS: [&str; 3] = ["old_string", "oldString", "old_str"];
const NEW_TEXT_FIELDS: [&str; 5] = ["new_string", "newString", "new_str", "content", "file_text"];
/// After this long, a diff is finished roughly: it is still right, but may be longer than it need be.
const DIFF_TIMEOUT: Duration = Duration::from_millis(20);

/// News of one call. What it leaves empty stays as it was.
#[derive(Debug, Default, PartialEq)]
pub struct ToolUpdate {
    pub id: String,
    pub title: String,
    /// The title to use if the call ends without ever having been given one.
    pub name: String,
    /// It is a call of magui's `run` tool, whose result starts with the exit code.
    pub is_run_tool: bool,
    pub status: ToolStatus,
    pub exit_code: Option<i32>,
    pub output: String,
    pub changes: Vec<FileChange>,
}

#[derive(Debug, PartialEq)]
pub struct FileChange {
    pub path: String,
    /// The hunks of a unified diff.
    pub hunks: String,
}

impl ToolUpdate {
    /// A call that begins. It is named by its most telling argument, as in "Read src/main.rs".
    pub fn started(id: &Value, name: &str, input: &Value) -> Self {
        let is_run_tool = run_tool::is_its_name(name);
        Self {
            id: id.text().to_owned(),
            is_run_tool,
            title: format!("{} {}", if is_run_tool { "Run" } else { name }, subject(input).unwrap_or_default()),
            changes: FileChange::requested_in(input).into_iter().collect(),
            ..Self::default()
        }
    }

    pub fn ended(id: &Value, failed: bool, output: &str) -> Self {
        let status = if failed { ToolStatus::Failed } else { ToolStatus::Ok };
        Self { id: id.text().to_owned(), status, output: output.to_owned(), ..Self::default() }
    }

    /// Several CLIs call a command a success once it has run, whatever its exit code.
    pub fn with_exit_code(mut self, code: Option<i64>) -> Self {
        self.exit_code = code.and_then(|code| code.try_into().ok());
        if code.is_some_and(|code| code != 0) {
            self.status = ToolStatus::Failed;
        }
        self
    }

    pub fn with_changes(self, changes: impl IntoIterator<Item = FileChange>) -> Self {
        Self { changes: changes.into_iter().collect(), ..self }
    }
}

impl FileChange {
    /// From the whole file, before and after.
    pub fn between(path: &str, old: &str, new: &str) -> Self {
        let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(old, new);
        Self { path: path.to_owned(), hunks: diff.unified_diff().missing_newline_hint(false).to_string() }
    }

    /// From a part of the file, whose line numbers are not known.
    pub fn of_fragment(path: &str, old: &str, new: &str) -> Self {
        let mut change = Self::between(path, old, new);
        let lines = change.hunks.lines().map(|line| if line.starts_with("@@") { "@@ @@" } else { line });
        change.hunks = lines.flat_map(|line| [line, "\n"]).collect();
        change
    }

    /// From a unified diff of one file, with any header.
    pub fn of_patch(path: &str, patch: &str) -> Option<Self> {
        let hunks: String = patch.split_inclusive('\n').skip_while(|line| !line.starts_with("@@")).collect();
        (!hunks.is_empty()).then(|| Self { path: path.to_owned(), hunks })
    }

    /// The change that a call of a writing or editing tool asks for.
    pub fn requested_in(input: &Value) -> Option<Self> {
        let old = first_text(input, &OLD_TEXT_FIELDS).unwrap_or_default();
        Some(Self::of_fragment(first_text(input, &PATH_FIELDS)?, old, first_text(input, &NEW_TEXT_FIELDS)?))
    }
}

pub fn subject(input: &Value) -> Option<&str> {
    first_text(input, &SUBJECT_FIELDS)
}

fn first_text<'a>(input: &'a Value, fields: &[&str]) -> Option<&'a str> {
    fields.iter().find_map(|field| input[field].as_str())
}

/// A tool's result, which is a string or a list of blocks.
pub fn result_text(content: &Value) -> String {
    match content.as_str() {
        Some(text) => text.to_owned(),
        None => content.items().iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n"),
    }
}

/// The number in the last line that starts with the label, as in "Exit Code: 3".
pub fn labelled_exit_code(output: &str, label: &str) -> Option<i64> {
    output.lines().rev().find_map(|line| line.strip_prefix(label)?.trim().trim_end_matches('.').parse().ok())
}
