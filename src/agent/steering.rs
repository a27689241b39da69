//! Gets the user's steers into a turn that is under way, each of them once.

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use super::Reply;
use crate::model::text;

const INTRODUCTION: &str = "The user adds the following. Where it and your task pull apart, follow the user.";
const GO_ON: &str = "Go on with your task. Only what you say from here on counts as your answer, so give the whole of \
                     it, in the form that you were asked for.";

/// Where the steers for one turn come from.
pub trait SteerSource {
    /// The agent can take steers in this turn.
    fn opened(&self);
    /// Waits until there are steers whose number is at least `first`.
    fn next(&self, first: usize) -> LocalBoxFuture<'_, Steers>;
    fn given(&self, steers: &Steers, said_before: String);
}

/// Steers that go to an agent as one message.
#[derive(Clone, Default)]
pub struct Steers {
    pub numbers: Vec<usize>,
    pub texts: Vec<String>,
}

impl Steers {
    fn message(&self) -> String {
        format!("{}\n\n{GO_ON}", with_steers("", &self.texts).trim_start())
    }
}

/// A prompt, followed by the steers that came after it was written.
pub fn with_steers(prompt: &str, steers: &[String]) -> String {
    if steers.is_empty() {
        return prompt.to_owned();
    }
    let tagged: String =
        steers.iter().map(|steer| format!("\n\n<steering>\n{}\n</steering>", text::quoted(steer))).collect();
    format!("{prompt}\n\n{INTRODUCTION}{tagged}")
}

/// What is to happen now that the CLI has ended its turn well.
#[derive(Debug, PartialEq)]
pub(super) enum AfterEnd {
    Finish,
    /// The CLI has yet to say what became of a steer.
    Wait,
    /// The turn goes on with this message.
    Prompt(String),
}

#[derive(Default)]
enum State {
    #[default]
    Idle,
    /// The CLI has been sent these. It may have ended its turn meanwhile.
    Sent { steers: Steers, has_ended: bool },
    /// The CLI did not take these, so they follow its turn as a prompt.
    Declined(Steers),
}

/// The steers of one turn. One message is on its way at a time, and later steers wait for it.
#[derive(Default)]
pub(super) struct Steering<'a> {
    source: Option<&'a dyn SteerSource>,
    state: State,
    is_open: bool,
    /// The steers before this number have been dealt with.
    next: usize,
    /// How much the agent had done when it last took a steer.
    work_at_steer: Option<usize>,
}

impl<'a> Steering<'a> {
    pub fn new(source: Option<&'a dyn SteerSource>) -> Self {
        Self { source, ..Self::default() }
    }

    /// Steers that are there before the turn begins, as after a failed attempt, go with the prompt.
    pub fn add_to_prompt(&mut self, prompt: &str) -> String {
        let Some(source) = self.source else { return prompt.to_owned() };
        let Some(steers) = source.next(0).now_or_never() else { return prompt.to_owned() };
        self.pass(&steers);
        source.given(&steers, String::new());
        with_steers(prompt, &steers.texts)
    }

    /// Waits for steers that can be sent now, and returns their message. It is safe to cancel.
    pub async fn next_message(&mut self, cli_takes_one: bool) -> String {
        let (Some(source), State::Idle, true) = (self.source, &self.state, cli_takes_one) else {
            return std::future::pending().await;
        };
        if !std::mem::replace(&mut self.is_open, true) {
            source.opened();
        }
        let steers = source.next(self.next).await;
        let message = steers.message();
        self.pass(&steers);
        self.state = State::Sent { steers, has_ended: false };
        message
    }

    /// The model has the message. Its answer starts anew.
    pub fn taken(&mut self, reply: &mut Reply) {
        let (State::Sent { steers, .. } | State::Declined(steers)) = std::mem::take(&mut self.state) else { return };
        let said_before = reply.take_words();
        self.work_at_steer = Some(reply.work());
        self.source.inspect(|source| source.given(&steers, said_before));
    }

    pub fn declined(&mut self, reply: &mut Reply) -> AfterEnd {
        let State::Sent { steers, has_ended } = &self.state else { return AfterEnd::Wait };
        let has_ended = *has_ended;
        self.state = State::Declined(steers.clone());
        if has_ended { self.ended(reply) } else { AfterEnd::Wait }
    }

    pub fn ended(&mut self, reply: &mut Reply) -> AfterEnd {
        match &mut self.state {
            State::Sent { has_ended, .. } => {
                *has_ended = true;
                AfterEnd::Wait
            }
            State::Declined(steers) => {
                let message = steers.message();
                self.taken(reply);
                AfterEnd::Prompt(message)
            }
            // The CLI put the steer into the conversation, and ended its turn without asking the model again.
            State::Idle if self.work_at_steer.take() == Some(reply.work()) && reply.answer().trim().is_empty() => {
                AfterEnd::Prompt(GO_ON.to_owned())
            }
            State::Idle => AfterEnd::Finish,
        }
    }

    fn pass(&mut self, steers: &Steers) {
        self.next = steers.numbers.last().map_or(self.next, |last| last + 1);
    }
}
