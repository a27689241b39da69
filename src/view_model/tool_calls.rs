//! How a tool call is put into words, the same way in every front end.

use crate::model::{ToolCall, ToolStatus, Turn, format, text};

const MAX_TITLE_COLUMNS: usize = 300;
const MAX_REASON_COLUMNS: usize = 160;
/// How many of a turn's failed calls a summary names.
const MAX_FAILURES_NAMED: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum CallState {
    Running,
    Ok,
    Failed,
    /// Its turn has ended, and its agent never said how it went.
    Unknown,
}

impl CallState {
    pub fn after_turn(call: &ToolCall) -> Self {
        match call.status {
            // Some CLIs call a command completed whatever its exit code.
            _ if call.exit_code.is_some_and(|code| code != 0) => Self::Failed,
            ToolStatus::Ok => Self::Ok,
            ToolStatus::Failed => Self::Failed,
            ToolStatus::Unknown => Self::Unknown,
        }
    }

    pub fn in_turn(call: &ToolCall) -> Self {
        match Self::after_turn(call) {
            Self::Unknown => Self::Running,
            known => known,
        }
    }

    pub fn mark(self) -> char {
        match self {
            Self::Running => '●',
            Self::Ok => '✓',
            Self::Failed => '✗',
            Self::Unknown => '○',
        }
    }
}

/// What is said of a call where its output is not shown. Each text is one printable line.
#[derive(Clone, Debug, PartialEq)]
pub struct CallSummary {
    pub state: CallState,
    pub title: String,
    /// As in "exit 1" or "failed".
    pub ending: Option<String>,
    /// The lines that an edit added and removed.
    pub changes: Option<(usize, usize)>,
    /// For a failed call, the line of its output that best says why.
    pub reason: Option<String>,
}

impl CallSummary {
    pub fn new(call: &ToolCall, state: CallState) -> Self {
        let ending = match (state, call.exit_code) {
            (CallState::Failed, None | Some(0)) => Some("failed".to_owned()),
            (_, Some(code)) => Some(format!("exit {code}")),
            (CallState::Unknown, None) => Some("no result".to_owned()),
            (CallState::Running | CallState::Ok, None) => None,
        };
        let has_failed = state == CallState::Failed;
        Self {
            state,
            title: text::one_line(&call.title, MAX_TITLE_COLUMNS),
            ending,
            // The diff of a failed edit is what it would have changed.
            changes: if has_failed { None } else { super::diff::count_changes(&call.diff) },
            reason: if has_failed { telling_line(&call.output) } else { None },
        }
    }

    pub fn after_turn(call: &ToolCall) -> Self {
        Self::new(call, CallState::after_turn(call))
    }

    /// What follows the title, as in " · exit 1" or " · +3 -1".
    pub fn figures(&self) -> String {
        let changes = self.changes.map(|(added, removed)| format!("+{added} -{removed}"));
        self.ending.iter().chain(&changes).map(|figure| format!(" · {figure}")).collect()
    }

    /// As in "✗ Bash cargo test · exit 1: 3 failed".
    pub fn line(&self) -> String {
        let reason = self.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        format!("{} {}{}{reason}", self.state.mark(), self.title, self.figures())
    }
}

/// A line for each of the turn's last few failed calls, after one that counts the rest.
pub fn failed_calls(turn: &Turn) -> Vec<String> {
    let failed: Vec<&ToolCall> =
        turn.tools.iter().filter(|call| CallState::after_turn(call) == CallState::Failed).collect();
    let (earlier, named) = failed.split_at(failed.len().saturating_sub(MAX_FAILURES_NAMED));
    let mut lines = vec![];
    if !earlier.is_empty() {
        lines.push(format!("✗ {} failed", format::plural(earlier.len(), "earlier tool call")));
    }
    lines.extend(named.iter().map(|call| CallSummary::after_turn(call).line()));
    lines
}

/// The last line that speaks of a failure, or else the last with words in it.
fn telling_line(output: &str) -> Option<String> {
    const SIGNS: [&str; 8] = ["fail", "error", "fatal", "panic", "denied", "not found", "no such", "cannot"];
    let output = text::printable(output);
    let has_words = |line: &&str| line.contains(char::is_alphanumeric);
    let speaks_of_failure = |line: &&str| {
        let line = line.to_lowercase();
        SIGNS.iter().any(|sign| line.contains(sign))
    };
    let line = output.lines().rfind(speaks_of_failure).or_else(|| output.lines().rfind(has_words))?;
    Some(text::one_line(line, MAX_REASON_COLUMNS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_completed_command_with_a_bad_exit_code_has_failed() {
        let output = "3 failed, 9 passed\nDone in 2s\n".to_owned();
        let call = ToolCall { status: ToolStatus::Ok, exit_code: Some(1), output, ..ToolCall::titled("pytest") };
        assert_eq!(CallSummary::after_turn(&call).line(), "✗ pytest · exit 1: 3 failed, 9 passed");
    }

    #[test]
    fn the_reason_is_the_last_line_with_words_when_none_names_a_failure() {
        assert_eq!(telling_line("one\r\n\x1b[31mtwo\x1b[m\r\n-----\r\n\r\n").as_deref(), Some("two"));
    }
}
