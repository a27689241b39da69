//! One decoder for each way that agents talk. None does I/O: messages go in and effects come out.

pub mod acp;
pub mod claude;
pub mod codex;
pub mod codex_exec;
pub mod copilot;
pub mod gemini;
pub mod pi;
mod rpc;

use serde_json::Value;

use crate::model::{Activity, Failure, ToolCall, Usage, text};

pub trait Protocol {
    /// Whether the process takes another prompt after its answer.
    fn is_long_lived(&self) -> bool {
        false
    }

    /// Begins the handshake, which ends in `Effect::Ready`.
    fn open(&mut self, out: &mut Out) {
        out.push(Effect::Ready);
    }

    fn prompt(&mut self, _step: &str, text: &str, out: &mut Out) {
        out.last_input(text);
    }

    fn receive(&mut self, message: &Value, out: &mut Out);

    /// Sees the process's terminal whenever it changes.
    fn console(&mut self, _text: &str, _out: &mut Out) {}

    /// Gets the JSON that `Effect::ReadAfterExit` asked for, or null.
    fn file(&mut self, _contents: &Value, _out: &mut Out) {}

    /// Answers an `Effect::Permission`.
    fn permit(&mut self, _request: &Value, _allowed: bool, _out: &mut Out) {}
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Write(Vec<u8>),
    CloseInput,
    Ready,
    Conversation(String),
    Show(Activity),
    /// The whole answer. Without this, it is the text shown since the last tool call.
    Answer(String),
    /// Adds to the turn's usage.
    Usage(Usage),
    /// `edits` are the files that it would change, where that is all that it would do.
    Permission {
        request: Value,
        action: String,
        edits: Vec<String>,
    },
    ReadAfterExit(String),
    End(Result<(), Failure>),
}

#[derive(Default)]
pub struct Out {
    pub effects: Vec<Effect>,
}

impl Out {
    fn push(&mut self, effect: Effect) {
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

    /// Names a tool call by its most telling argument, as in "Read src/main.rs".
    fn tool(&mut self, name: &str, input: &Value) {
        const TELLING: [&str; 8] = ["command", "pattern", "file_path", "filePath", "path", "dir_path", "query", "url"];
        let subject = TELLING.iter().find_map(|key| input[key].as_str()).unwrap_or_default();
        self.show(Activity::Tool {
            index: 0,
            call: ToolCall::titled(text::one_line(&format!("{name} {subject}"), 300)),
        });
    }

    fn tool_failed(&mut self, _reason: &str) {}

    fn retry(&mut self, attempt: u64, reason: &str) {
        self.show(Activity::Retry { attempt: attempt as u32, reason: text::one_line(reason, 300) });
    }

    fn answer(&mut self, text: &Value) {
        self.push(Effect::Answer(text.text().to_owned()));
    }

    fn conversation(&mut self, id: &Value) {
        self.effects.extend(id.as_str().map(|id| Effect::Conversation(id.to_owned())));
    }

    fn usage(&mut self, input: u64, output: u64, cost_usd: Option<f64>) {
        self.push(Effect::Usage(Usage::reported(input, output, cost_usd)));
    }

    fn finish(&mut self) {
        self.push(Effect::End(Ok(())));
    }

    fn fail(&mut self, words: &str) {
        self.push(Effect::End(Err(Failure::from_words(if words.trim().is_empty() {
            "it failed and gave no reason"
        } else {
            words
        }))));
    }

    fn cut_short(&mut self, reason: &str) {
        self.push(Effect::End(Err(Failure::other(format!("the answer was cut short ({reason})")))));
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

/// An HTTP error's body as "429: the message", where a CLI passes the JSON on as it came.
pub fn readable(words: &str) -> String {
    let body = words.find('{').and_then(|start| {
        let body = serde_json::Deserializer::from_str(&words[start..]).into_iter::<Value>().next()?.ok()?;
        let error = body.get("error").unwrap_or(&body);
        let code = error["code"].as_u64().map(|code| format!("{code}: ")).unwrap_or_default();
        Some(format!("{}{code}{}", &words[..start], error["message"].as_str()?))
    });
    body.unwrap_or_else(|| words.to_owned())
}

#[cfg(test)]
mod tests;
