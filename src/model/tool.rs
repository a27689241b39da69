use serde::{Deserialize, Serialize};

/// One use of a tool by an agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// As in "Read src/main.rs". Paths in the working folder are relative.
    pub title: String,
    pub status: ToolStatus,
    /// For a command, where its CLI reports one.
    pub exit_code: Option<i32>,
    /// What the tool printed, or why it failed. The middle of a long one is left out.
    pub output: String,
    /// For an edit, the lines that it changed, as a unified diff.
    pub diff: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    /// It is still running, or its agent never said how it ended.
    #[default]
    Unknown,
    Ok,
    Failed,
}

impl ToolCall {
    /// For the output or the diff of one call.
    pub const MAX_BYTES: usize = 16 << 10;
    /// For those of all the calls in one turn. Past it, the oldest lose their output and diff.
    pub const MAX_TURN_BYTES: usize = 1 << 20;

    pub fn titled(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }
}
