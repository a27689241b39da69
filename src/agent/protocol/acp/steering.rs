//! Steering in mid-turn. The protocol has no way of its own, so each agent that allows it has another.

use serde_json::{Value, json};

use crate::agent::protocol::rpc::{self, Rpc};
use crate::agent::protocol::{Effect, Lenient, Out};

/// The name under which the reply to a steer comes back.
pub const CALL: &str = "steer";
/// qwen sends this request after each round of tool calls.
pub const POLL: &str = "craft/drainMidTurnQueue";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    /// `_session/steering`, which cuts the stream and carries the turn on.
    Extension,
    /// A second prompt joins the first, as in OpenCode 1. Elsewhere that is refused, or cancels the first.
    SecondPrompt,
    /// The agent asks for steers.
    Poll,
}

#[derive(Default)]
pub struct Steering {
    way: Option<Way>,
    /// The message that the agent has not taken yet.
    pending: Option<Value>,
    /// The id of the message that the agent last wrote to.
    message: Value,
    /// The id of a message that a steer has cut off.
    cut: Option<Value>,
    /// How many prompts beside the turn's first have not been answered.
    extra_prompts: usize,
}

impl Steering {
    /// `agent` is its reply to `initialize`.
    pub fn new(agent: &Value, is_opencode_1: bool) -> Self {
        let way = if agent["_meta"]["steering"]["supported"] == true {
            Some(Way::Extension)
        } else if agent["agentInfo"]["name"] == "qwen-code" {
            Some(Way::Poll)
        } else {
            is_opencode_1.then_some(Way::SecondPrompt)
        };
        Self { way, ..Self::default() }
    }

    pub fn is_possible(&self) -> bool {
        self.way.is_some()
    }

    pub fn send(&mut self, text: &str, session: &Value, rpc: &mut Rpc, out: &mut Out) {
        let content = json!([{"type": "text", "text": text}]);
        let params = json!({"sessionId": session, "prompt": content});
        self.pending = Some(content);
        match self.way {
            Some(Way::Extension) => rpc.call_as(CALL, "_session/steering", params, out),
            Some(Way::SecondPrompt) => {
                self.extra_prompts += 1;
                rpc.call("session/prompt", params, out);
            }
            Some(Way::Poll) | None => {}
        }
    }

    /// `result` is null for an error.
    pub fn replied(&mut self, result: &Value, out: &mut Out) {
        self.pending = None;
        if result["outcome"] == "injected" {
            self.cut = Some(self.message.clone()).filter(Value::is_string);
            out.push(Effect::SteerTaken);
        } else {
            out.push(Effect::SteerDeclined);
        }
    }

    /// qwen never asks again once it has been refused.
    pub fn polled(&mut self, request: &Value, out: &mut Out) {
        let item = |content: Value| json!({"displayText": content[0]["text"].text(), "content": content});
        let items = Vec::from_iter(self.pending.take().map(item));
        if !items.is_empty() {
            out.push(Effect::SteerTaken);
        }
        rpc::respond(request, json!({"items": items}), out);
    }

    /// Follows the agent's messages. Returns whether this piece is the tail of one that a steer has cut off.
    pub fn is_cut_off(&mut self, update: &Value, out: &mut Out) -> bool {
        let id = &update["messageId"];
        if id.is_string() && self.message != *id && self.cut.as_ref() != Some(id) {
            self.message = id.clone();
            // It gives no sign of having read the prompt, but does so before it writes another message.
            if self.way == Some(Way::SecondPrompt) && self.pending.take().is_some() {
                out.push(Effect::SteerTaken);
            }
        }
        self.cut.as_ref() == Some(id)
    }

    /// A prompt has been answered. Returns whether it was the last of the turn.
    pub fn ends_turn(&mut self, out: &mut Out) -> bool {
        if self.extra_prompts > 0 {
            self.extra_prompts -= 1;
            return false;
        }
        match self.way {
            Some(Way::Poll) if self.pending.take().is_some() => out.push(Effect::SteerDeclined),
            Some(Way::SecondPrompt) if self.pending.take().is_some() => out.push(Effect::SteerTaken),
            _ => {}
        }
        true
    }
}
