use futures_util::future::LocalBoxFuture;

use crate::model::{Activity, Failure, ToolCall, Usage};

/// Whoever is told what an agent does, and decides what it may do.
pub trait Listener {
    fn show(&self, activity: &Activity);
    fn permit(&self, action: String) -> LocalBoxFuture<'_, bool>;
    /// Whether a turn that did this much may end with no words.
    fn accepts_silence(&self, reply: &Reply) -> bool;
}

/// What a turn has produced so far. The caller owns it, so that it outlasts a cancelled turn.
#[derive(Default)]
pub struct Reply {
    /// The text since the last tool call: what comes before one is a preamble, not the answer.
    pub text: String,
    pub usage: Usage,
    pub tools: Vec<ToolCall>,
    pub conversation: Option<String>,
    received: usize,
}

impl Reply {
    const LIMIT_MIB: usize = 16;

    pub(super) fn note(&mut self, activity: &Activity) -> Result<(), Failure> {
        match activity {
            Activity::Text(text) => self.text += text,
            Activity::Tool { call, .. } => {
                self.tools.push(call.clone());
                self.text.clear();
            }
            Activity::Retry { .. } => self.text.clear(),
            _ => {}
        }
        if let Activity::Text(text) | Activity::Thinking(text) = activity {
            self.received += text.len();
        }
        if self.received > Self::LIMIT_MIB << 20 {
            return Err(Failure::other(format!("the answer passed the limit of {} MiB", Self::LIMIT_MIB)));
        }
        Ok(())
    }

    pub(super) fn is_untouched(&self) -> bool {
        self.received == 0 && self.usage == Usage::default()
    }
}
