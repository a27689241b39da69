//! What a turn has produced, and who is told of it.

use futures_util::future::LocalBoxFuture;

use super::SteerSource;
use super::protocol::Effect;
use super::protocol::tool::ToolUpdate;
use super::tool_log::ToolLog;
use crate::model::{Activity, Failure, Question, Subscription, Usage};

const MAX_ANSWER_MIB: usize = 16;
/// One paragraph of at most this many characters before a tool call only says what the agent is about to do.
const MAX_REMARK_CHARS: usize = 300;
/// A remark of at least this many characters may be the answer after all, if only a sign-off follows it.
const MIN_ANSWER_CHARS: usize = 60;

/// Whoever is told what an agent does, and decides what it may do.
pub trait Listener {
    fn show(&self, activity: &Activity);
    /// The agent has printed something, whether or not there is anything to show.
    fn heard(&self);
    /// A server has taken the turn on, and has limits of its own on it.
    fn delegated(&self);
    fn permit(&self, action: String) -> LocalBoxFuture<'_, bool>;
    /// `None` if the user does not answer.
    fn ask(&self, question: Question) -> LocalBoxFuture<'_, Option<String>>;
    fn warn(&self, warning: &str);
    /// Whether a turn that did this much may end with no words.
    fn accepts_silence(&self, reply: &Reply) -> bool;
    /// `None` if the turn is not one to steer.
    fn steers(&self) -> Option<&dyn SteerSource> {
        None
    }
}

/// What a turn has produced so far. The caller owns it, so that it outlasts a cancelled turn.
#[derive(Default)]
pub struct Reply {
    /// The passages that have ended. A passage is what an agent says between two tool calls, or in one message.
    passages: Vec<String>,
    /// The passage that is being written.
    pub(super) text: String,
    /// No tool call has come since the last passage that ended.
    ends_in_words: bool,
    pub usage: Usage,
    pub tools: ToolLog,
    pub model: Option<String>,
    pub login: Option<String>,
    pub subscription: Subscription,
    pub conversation: Option<String>,
    /// The kind of a message that was not understood, if the agent has shown no work since.
    pub unknown_message: Option<String>,
    received: usize,
}

impl Reply {
    /// The last passage, after any earlier ones that are more than a remark.
    pub fn answer(&self) -> String {
        let (earlier, last) = match self.passages.split_last() {
            Some((last, earlier)) if self.ends_in_words && self.text.trim().is_empty() => (earlier, last),
            _ => (&self.passages[..], &self.text),
        };
        let mut kept = vec![];
        for (index, passage) in earlier.iter().map(|passage| passage.trim()).enumerate() {
            if !is_remark(passage) || index + 1 == earlier.len() && is_sign_off(last, passage) {
                kept.push(passage);
            }
        }
        if kept.is_empty() {
            return last.clone();
        }
        kept.extend(Some(last.trim()).filter(|last| !last.is_empty()));
        kept.join("\n\n")
    }

    /// Whether the agent has written, thought or done anything.
    pub fn shows_work(&self) -> bool {
        self.received > 0 || !self.tools.is_empty()
    }

    /// A figure that grows whenever the agent writes, thinks or calls a tool.
    pub(super) fn work(&self) -> usize {
        self.received
    }

    /// Takes out what would have been the answer, so that it starts anew.
    pub(super) fn take_words(&mut self) -> String {
        let words = self.answer();
        self.discard_text();
        words
    }

    pub(super) fn discard_text(&mut self) {
        self.passages.clear();
        self.text.clear();
    }

    pub(super) fn is_untouched(&self) -> bool {
        !self.shows_work() && self.usage == Usage::default()
    }

    /// Takes in an effect, and tells the listener of it. One that is not about the reply is given back.
    pub(super) fn apply(
        &mut self,
        effect: Effect,
        dir: &str,
        listener: &dyn Listener,
    ) -> Result<Option<Effect>, Failure> {
        match effect {
            Effect::Show(activity) => self.show(&activity, listener)?,
            Effect::Text(text) => self.text = text,
            Effect::EndPassage => self.end_passage(),
            Effect::Passage(text) => {
                self.text = text;
                self.end_passage();
            }
            Effect::Passages(mut passages) => {
                self.text = passages.pop().unwrap_or_default();
                self.passages = passages;
                self.ends_in_words = false;
            }
            Effect::Tool(update) => {
                if self.tools.is_new(&update) {
                    self.end_passage();
                    self.ends_in_words = false;
                }
                self.use_tool(update, dir, listener)?;
            }
            Effect::SubagentTool(update) => self.use_tool(update, dir, listener)?,
            Effect::Login(login) => self.login = Some(login),
            Effect::Subscription(reported) => self.subscription.update(&reported),
            Effect::Usage(usage) => self.usage += usage,
            other => return Ok(Some(other)),
        }
        Ok(None)
    }

    pub(super) fn show(&mut self, activity: &Activity, listener: &dyn Listener) -> Result<(), Failure> {
        match activity {
            Activity::Text(text) => {
                self.count(text)?;
                self.text += text;
            }
            Activity::Thinking(text) => self.count(text)?,
            Activity::Retry { .. } => self.text.clear(),
            Activity::Model(model) if self.model.as_ref() == Some(model) => return Ok(()),
            Activity::Model(model) => self.model = Some(model.clone()),
            _ => {}
        }
        listener.show(activity);
        Ok(())
    }

    fn use_tool(&mut self, update: ToolUpdate, dir: &str, listener: &dyn Listener) -> Result<(), Failure> {
        let is_new = self.tools.is_new(&update);
        let Some((index, call)) = self.tools.update(update, dir) else { return Ok(()) };
        if is_new {
            self.count(&call.title)?;
        }
        listener.show(&Activity::Tool { index, call });
        Ok(())
    }

    fn end_passage(&mut self) {
        let text = std::mem::take(&mut self.text);
        if !text.trim().is_empty() {
            self.passages.push(text);
            self.ends_in_words = true;
        }
    }

    fn count(&mut self, text: &str) -> Result<(), Failure> {
        self.unknown_message = None;
        self.received += text.len();
        if self.received > MAX_ANSWER_MIB << 20 {
            return Err(Failure::other(format!("the answer passed the limit of {MAX_ANSWER_MIB} MiB")));
        }
        Ok(())
    }
}

/// Paragraphs, lists, code and data are never a mere remark.
fn is_remark(passage: &str) -> bool {
    passage.chars().count() <= MAX_REMARK_CHARS && !passage.contains('\n') && !passage.contains("{\"")
}

fn is_sign_off(last: &str, before: &str) -> bool {
    let length = last.trim().chars().count();
    length > 0 && before.chars().count() >= MIN_ANSWER_CHARS.max(3 * length)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A tool call follows each passage but the last.
    fn answer(passages: &[&str]) -> String {
        let (last, earlier) = passages.split_last().unwrap();
        let passages = earlier.iter().map(ToString::to_string).collect();
        Reply { passages, text: last.to_string(), ..Reply::default() }.answer()
    }

    #[test]
    fn remarks_are_left_out_and_the_last_passage_stays_exact() {
        assert_eq!(answer(&["I will read it.", "Now the tests.", " Use tabs. \n"]), " Use tabs. \n");
    }

    #[test]
    fn paragraphs_and_data_before_a_tool_call_are_kept() {
        assert_eq!(answer(&["# Cause\n\nA race.", "One more look.", "Done."]), "# Cause\n\nA race.\n\nDone.");
        assert_eq!(answer(&[r#"{"findings": []}"#, ""]), r#"{"findings": []}"#);
    }

    #[test]
    fn a_short_answer_is_kept_when_only_a_sign_off_follows() {
        let short = "Use Postgres, since three services write to this table at the same time.";
        assert_eq!(answer(&[short, "Done."]), format!("{short}\n\nDone."));
    }

    #[test]
    fn a_turn_that_ends_after_a_remark_has_no_answer() {
        assert_eq!(answer(&["I will run the tests, and then look at whatever fails in the parser.", ""]), "");
    }
}
