//! The tokens of a turn, from an agent that counts either the turn's or the whole conversation's.

use serde_json::Value;

use crate::agent::protocol::{Lenient, Out};

#[derive(Default)]
pub enum Tokens {
    #[default]
    PerTurn,
    /// The input and the output so far, once they are known.
    RunningTotal(Option<(u64, u64)>),
}

impl Tokens {
    /// Nothing in a count says which kind it is, so the agent's name has to.
    pub fn of(agent: &Value, is_new_conversation: bool) -> Self {
        if agent["agentInfo"]["name"].text().ends_with("vibe") {
            Self::RunningTotal(is_new_conversation.then_some((0, 0)))
        } else {
            Self::PerTurn
        }
    }

    /// Takes the count so far from the first update on a loaded conversation.
    pub fn start_from(&mut self, update: &Value) {
        if let Self::RunningTotal(total @ None) = self {
            *total = update["_meta"]["promptTokens"].as_u64().zip(update["_meta"]["completionTokens"].as_u64());
        }
    }

    pub fn report(&mut self, usage: &Value, out: &mut Out) {
        if !usage.is_object() {
            return;
        }
        // Agents differ on whether cached tokens are part of the input, but the total has them once.
        let output = usage["outputTokens"].count();
        let input = usage["inputTokens"].count().max(usage["totalTokens"].count().saturating_sub(output));
        let before = match self {
            Self::PerTurn => Some((0, 0)),
            Self::RunningTotal(total) => total.replace((input, output)),
        };
        match before {
            Some((input_before, output_before)) if input >= input_before && output >= output_before => {
                out.usage(input - input_before, output - output_before, None);
            }
            // It has begun to count again.
            Some(_) => out.usage(input, output, None),
            None => {}
        }
    }
}
