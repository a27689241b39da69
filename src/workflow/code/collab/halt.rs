//! How a collab pauses between its phases, or ends early.

use crate::model::{Choice, Error, Gate, Result};

/// Why the work ends before it is delivered.
pub enum Halt {
    Stopped,
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub type Going<T = ()> = Result<T, Halt>;

/// The pause between two phases.
pub fn between(key: String, question: impl Into<String>, go_on: &str) -> Gate {
    Gate::new(key, question, Choice::Continue).offer(Choice::Continue, go_on).offer(Choice::Stop, "stop").steerable()
}
