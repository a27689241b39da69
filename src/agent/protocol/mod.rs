//! One decoder for each way that agents talk. None does I/O: messages go in and effects come out.

pub mod acp;
pub mod claude;
pub mod codex;
pub mod codex_exec;
pub mod copilot;
pub mod error;
pub mod gemini;
mod limits;
pub mod models;
pub mod pi;
mod rpc;
pub mod tool;

use std::path::PathBuf;

use serde_json::Value;

use self::tool::ToolUpdate;
use super::attachments::Image;
use crate::model::{Activity, Failure, Question, Subscription, Usage, text};

pub trait Protocol {
    /// Whether the process takes another prompt after its answer.
    fn is_long_lived(&self) -> bool {
        false
    }

    /// Begins the handshake, which ends in `Effect::Ready`.
    fn open(&mut self, out: &mut Out) {
        out.push(Effect::Ready);
    }

    /// Whether it takes images. Only then does `prompt` get any.
    fn sees_images(&self) -> bool {
        false
    }

    /// It takes images, and drops them without a word if its model cannot see.
    fn may_drop_images(&self) -> bool {
        false
    }

    fn prompt(&mut self, _step: &str, text: &str, _images: &[&Image], out: &mut Out) {
        out.last_input(text);
    }

    fn receive(&mut self, message: &Value, out: &mut Out);

    /// Whether the turn that is under way can be steered now.
    fn takes_steer(&self) -> bool {
        false
    }

    /// Sends a message into the turn. `Effect::SteerTaken` or `Effect::SteerDeclined` has to follow, even after the
    /// turn's end. Once it is taken, the turn has to end again.
    fn steer(&mut self, _text: &str, _out: &mut Out) {}

    /// Sees the process's terminal whenever it changes.
    fn console(&mut self, _text: &str, _out: &mut Out) {}

    /// Gets the JSON that `Effect::ReadAfterExit` asked for, or null.
    fn file(&mut self, _contents: &Value, _out: &mut Out) {}

    /// Answers an `Effect::Permission`.
    fn permit(&mut self, _request: &Value, _allowed: bool, _out: &mut Out) {}

    /// Answers an `Effect::Read`.
    fn give_text(&mut self, _request: &Value, _text: std::io::Result<String>, _out: &mut Out) {}

    /// Answers an `Effect::Questions`. Each question that the user answered comes with its answer.
    fn answer_questions(&mut self, _request: &Value, _answers: &[(String, String)], _out: &mut Out) {}
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Write(Vec<u8>),
    CloseInput,
    Ready,
    Conversation(String),
    Show(Activity),
    /// The exact text of the passage that is being written, in place of what was streamed. A passage is what an agent
    /// says between two tool calls, or in one message.
    Text(String),
    EndPassage,
    /// `Text`, and then `EndPassage`.
    Passage(String),
    /// All the passages of the turn, in place of what was streamed.
    Passages(Vec<String>),
    /// A new call also ends the passage.
    Tool(ToolUpdate),
    /// A call by a subagent, which may come in the middle of a passage.
    SubagentTool(ToolUpdate),
    Login(String),
    Subscription(Subscription),
    /// Adds to the turn's usage.
    Usage(Usage),
    Permission {
        request: Value,
        action: String,
        subject: Subject,
    },
    /// The CLI wants a file's text. `own_folder` is one outside the project that it may read too.
    Read {
        request: Value,
        path: PathBuf,
        own_folder: PathBuf,
    },
    Questions {
        request: Value,
        questions: Vec<Question>,
    },
    ReadAfterExit(String),
    /// The model has the steer, and what follows is its answer to that.
    SteerTaken,
    /// The CLI will not give the steer to the model.
    SteerDeclined,
    /// A message of this kind was not understood.
    Unknown(String),
    End(Result<(), Failure>),
}

/// What a request for permission is about.
#[derive(Debug, PartialEq)]
pub enum Subject {
    /// It would change these files, and do nothing else.
    Edits(Vec<String>),
    /// It would read this path, which the CLI has judged by its text alone.
    Reads(PathBuf),
    /// It would read or search these paths, wherever they are, and do nothing else.
    ReadsAnywhere(Vec<String>),
    /// A command that goes to magui's sandbox.
    RunTool,
    /// A call of this tool of an MCP server, whose name is as in `mcp__SERVER__TOOL`.
    ServerTool(String),
    /// It would search the web or fetch a page.
    Fetches,
    Other,
}

#[derive(Default)]
pub struct Out {
    pub effects: Vec<Effect>,
}

impl Out {
    pub fn push(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    fn send(&mut self, message: &Value) {
        self.push(Effect::Write(format!("{message}\n").into_bytes()));
    }

    fn last_input(&mut self, text: &str) {
        self.push(Effect::Write(text.as_bytes().to_vec()));
        self.push(Effect::CloseInput);
    }

    fn show(&mut self, activity: Activity) {
        self.push(Effect::Show(activity));
    }

    fn text(&mut self, text: &Value) {
        self.show(Activity::Text(text.text().to_owned()));
    }

    fn thinking(&mut self, text: &Value) {
        self.show(Activity::Thinking(text.text().to_owned()));
    }

    pub fn tool(&mut self, update: ToolUpdate) {
        self.push(Effect::Tool(update));
    }

    /// gemini's "auto" is its router, and not a model.
    pub fn model(&mut self, name: &Value) {
        if let Some(name) = name.as_str().filter(|name| !["", "auto", "<synthetic>"].contains(name)) {
            self.show(Activity::Model(text::one_line(name, 100)));
        }
    }

    fn unknown(&mut self, kind: &str) {
        self.push(Effect::Unknown(text::one_line(kind, 60)));
    }

    fn retry(&mut self, attempt: u64, reason: &str) {
        self.show(Activity::Retry { attempt: attempt as u32, reason: text::one_line(reason, 300) });
    }

    pub fn exact_text(&mut self, text: &Value) {
        self.push(Effect::Text(text.text().to_owned()));
    }

    fn conversation(&mut self, id: &Value) {
        self.effects.extend(id.as_str().map(|id| Effect::Conversation(id.to_owned())));
    }

    pub fn usage(&mut self, input: u64, output: u64, cost_usd: Option<f64>) {
        self.push(Effect::Usage(Usage::reported(input, output, cost_usd)));
    }

    pub fn finish(&mut self) {
        self.push(Effect::End(Ok(())));
    }

    pub fn fail(&mut self, words: &str) {
        self.fail_with(&Value::Null, words);
    }

    /// `error` is the object that came with the words.
    pub fn fail_with(&mut self, error: &Value, words: &str) {
        self.end_with(error::failure(error, words));
    }

    pub fn cut_short(&mut self, reason: &str) {
        self.end_with(Failure::other(format!("the answer was cut short ({reason})")));
    }

    fn end_with(&mut self, failure: Failure) {
        self.push(Effect::End(Err(failure)));
    }
}

/// Reads a field that a CLI may leave out.
pub trait Lenient {
    fn text(&self) -> &str;
    fn count(&self) -> u64;
    fn items(&self) -> &[Value];
}

impl Lenient for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn count(&self) -> u64 {
        // No real count is so large, and sums of them must not overflow.
        self.as_u64().filter(|&count| count <= u32::MAX.into()).unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }
}

/// The first whole number in some text.
fn first_number(text: &str) -> Option<u64> {
    text.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok())
}

#[cfg(test)]
mod tests;
