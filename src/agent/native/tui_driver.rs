//! Takes a turn in the interface of claude, codex or gemini. The CLI's signs say when to type, and its own record of
//! the conversation gives the answer, since its screen rewrites Markdown.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::screen_state::State;
use super::{Interface, NativeSpec, POLL_INTERVAL, SAVING};
use crate::agent::protocol::Effect;
use crate::agent::{LaunchContext, Listener, Reply};
use crate::model::{Activity, Cause, Failure};
use crate::term::{Screen, input};

/// After this long with no input line, it is taken to be showing something that needs the user.
const SLOW_START: Duration = Duration::from_secs(5);
const PASTING: Duration = Duration::from_secs(30);
/// Gemini takes an Enter that comes sooner as part of the paste.
const AFTER_PASTE: Duration = Duration::from_millis(150);
const ENTERS: u32 = 5;
const AFTER_ENTER: Duration = Duration::from_millis(1500);
/// An idle CLI that has recorded no ending by then has none: the user pressed Esc.
const RECORDING: Duration = Duration::from_secs(5);

impl Interface {
    pub(super) async fn cli_turn(
        &self,
        spec: &NativeSpec,
        context: &LaunchContext,
        prompt: &str,
        reply: &mut Reply,
        listener: &dyn Listener,
    ) -> Result<(), Failure> {
        self.await_input_line(spec, context, listener).await?;
        let known = self.records(context).map_or(0, |records| records.length());
        self.submit(spec, context, prompt, known).await?;
        listener.show(&Activity::Asked);

        let mut shown = State::Working;
        let mut idle_since = Instant::now();
        let mut last = None;
        loop {
            let state = self
                .until(|screen| Some(self.state(screen)).filter(|&state| state != shown || state == State::Idle))
                .await?;
            match state {
                State::LoggedOut => return Err(Failure::new(Cause::Login, "the login was refused")),
                State::Asking => listener.show(&Activity::NeedsUser("answer its question")),
                State::Working | State::Unknown => listener.show(&Activity::Asked),
                State::Idle => {
                    idle_since = if shown == State::Idle { idle_since } else { Instant::now() };
                    let ending = self.records(context).and_then(|records| records.turn_from(known));
                    // The same twice, since a record can be caught half written.
                    if ending == last
                        && let Some(effects) = last
                    {
                        return replay(effects, context, reply, listener);
                    }
                    if ending.is_none() && idle_since.elapsed() > RECORDING {
                        return Err(Failure::other("its turn ended with no answer"));
                    }
                    sleep(if ending.is_some() { SAVING / 2 } else { POLL_INTERVAL }).await;
                    last = ending;
                }
            }
            shown = state;
        }
    }

    async fn await_input_line(
        &self,
        spec: &NativeSpec,
        context: &LaunchContext,
        listener: &dyn Listener,
    ) -> Result<(), Failure> {
        let since = Instant::now();
        let mut told = None;
        let mut ready_since = None;
        let waiting = self.until(|screen| {
            let need = match self.state(screen) {
                _ if context.mount.has_typist() => Some("hand the keyboard back"),
                State::Idle if (spec.input_is_empty)(screen) && screen.cells().bracketed_paste() => {
                    // A dialog may yet open over a line that has only just appeared.
                    return (ready_since.get_or_insert_with(Instant::now).elapsed() > SAVING).then_some(Ok(()));
                }
                State::LoggedOut => return Some(Err(Failure::new(Cause::Login, "it is not logged in"))),
                State::Working => None,
                State::Asking => Some("answer its question"),
                _ => (since.elapsed() > SLOW_START).then_some("close its dialog, or clear its line"),
            };
            ready_since = None;
            if let Some(need) = need.filter(|&need| told != Some(need)) {
                listener.show(&Activity::NeedsUser(told.insert(need)));
            }
            None
        });
        waiting.await?
    }

    /// The prompt is pasted once. Only Enter is repeated, and only while the prompt is seen waiting.
    /// `known` is how long the CLI's record was before this turn.
    async fn submit(
        &self,
        spec: &NativeSpec,
        context: &LaunchContext,
        prompt: &str,
        known: u64,
    ) -> Result<(), Failure> {
        let terminal = &self.pane.process.terminal;
        let pasted = input::paste(&(spec.escape)(prompt), &terminal.screen());
        terminal.send(pasted);
        let is_waiting = |screen: &Screen| self.state(screen) == State::Idle && !(spec.input_is_empty)(screen);
        let arrived =
            self.within(PASTING, |screen| (!terminal.is_sending() && is_waiting(screen)).then_some(())).await?;
        arrived.ok_or_else(|| Failure::other("the prompt did not appear in its input line"))?;
        // An empty input line proves nothing. A screen that is being redrawn looks as if the prompt had arrived.
        let is_taken = |screen: &Screen| {
            self.state(screen) != State::Idle
                || !is_waiting(screen)
                    && self.records(context).is_some_and(|records| records.turn_from(known).is_some())
        };
        for _ in 0..ENTERS {
            sleep(AFTER_PASTE).await;
            self.until(|screen| (!context.mount.has_typist() && self.state(screen) != State::Asking).then_some(()))
                .await?;
            if is_waiting(&terminal.screen()) {
                terminal.send("\r");
            }
            if self.within(AFTER_ENTER, |screen| is_taken(screen).then_some(())).await?.is_some() {
                return Ok(());
            }
        }
        if is_waiting(&terminal.screen()) { Err(Failure::other("it did not take the prompt")) } else { Ok(()) }
    }
}

fn replay(
    effects: Vec<Effect>,
    context: &LaunchContext,
    reply: &mut Reply,
    listener: &dyn Listener,
) -> Result<(), Failure> {
    let dir = context.dir_as_seen();
    for effect in effects {
        if let Some(Effect::End(ending)) = reply.apply(effect, &dir, listener)? {
            return ending;
        }
    }
    Err(Failure::other("its turn ended with no answer"))
}
