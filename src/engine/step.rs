//! A step: calls that run at once, which a person can nudge until it closes.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::Run;
use super::call::Cancel;
use crate::agent::Exchange;
use crate::model::{Command, Error, Event, Note, Result, Step, StepKind, StepOutput, Turn};

/// Says why an answer cannot be used.
pub type Check = Rc<dyn Fn(&str) -> Result<(), String>>;

#[derive(Clone)]
pub struct Ask {
    pub seat: String,
    pub prompt: Rc<str>,
    pub(super) check: Option<Check>,
    /// The asks of one step agree on these three, and the step takes them from its first.
    pub(super) kind: StepKind,
    pub(super) output: StepOutput,
    pub(super) steerable: bool,
}

impl Ask {
    pub fn new(seat: &str, prompt: impl Into<Rc<str>>) -> Self {
        Self {
            seat: seat.to_owned(),
            prompt: prompt.into(),
            check: None,
            kind: StepKind::Work,
            output: StepOutput::Prose,
            steerable: false,
        }
    }

    pub fn of_kind(self, kind: StepKind) -> Self {
        Self { kind, ..self }
    }

    /// A steer that comes while the agent works goes into its turn, where its CLI allows that.
    pub fn steerable(self) -> Self {
        Self { steerable: true, ..self }
    }

    /// The prompt asks for an answer that ends in a JSON object with these fields.
    pub fn returning(self, fields: &[&str]) -> Self {
        Self { output: StepOutput::data(fields), ..self }
    }

    /// An answer that fails the check fails its turn, and the agent is asked once more.
    pub fn checked_by(self, check: impl Fn(&str) -> Result<(), String> + 'static) -> Self {
        Self { check: Some(Rc::new(check)), ..self }
    }
}

/// How a step ended.
pub struct Closed {
    /// Each seat's last turn, in the order asked. A seat that was never called has none.
    pub turns: Vec<Turn>,
    /// The user stopped the run during this step.
    pub stopped: bool,
}

impl Closed {
    pub fn answer(&self) -> Option<&str> {
        self.turns.iter().find_map(Turn::answer)
    }
}

impl Run {
    /// Asks all the seats at once. It fails only if none answers, and then stays open for a resume.
    pub async fn ask_all(&self, key: &str, title: &str, asks: Vec<Ask>) -> Result<Closed> {
        self.ask_quorum(key, title, asks, usize::MAX).await
    }

    /// As `ask_all`, but goes on without the rest once this many have answered.
    pub async fn ask_quorum(&self, key: &str, title: &str, asks: Vec<Ask>, quorum: usize) -> Result<Closed> {
        self.step(new_step(key, title), &asks, quorum).await
    }

    /// Asks one seat for something that the workflow can do without.
    pub async fn consult(&self, key: &str, title: &str, ask: Ask) -> Result<Closed> {
        self.ask_optional(key, title, vec![ask]).await
    }

    /// Asks all the seats at once for something that the workflow can do without.
    pub async fn ask_optional(&self, key: &str, title: &str, asks: Vec<Ask>) -> Result<Closed> {
        self.step(Step { optional: true, ..new_step(key, title) }, &asks, usize::MAX).await
    }

    pub(super) async fn aside(&self, key: &str, ask: Ask) -> Result<Closed> {
        self.step(Step { optional: true, aside: true, ..new_step(key, "Reply") }, &[ask], usize::MAX).await
    }

    async fn step(&self, mut step: Step, asks: &[Ask], quorum: usize) -> Result<Closed> {
        let key = &step.key.clone();
        let aside = step.aside;
        let asks = &self.with_labels(asks);
        if !self.state().steps.contains_key(key) {
            step.seats = asks.iter().map(|ask| ask.seat.clone()).collect();
            if let Some(ask) = asks.first() {
                step.kind = ask.kind;
                step.output = ask.output.clone();
                step.steerable = ask.steerable;
            }
            self.record(Event::StepOpened(step));
        }
        self.recall_messages_before(key);
        if !self.state().steps[key].closed {
            let stop = self.stop_sensor();
            self.detecting_writes(key, asks, self.work_through(key, asks, quorum)).await?;
            // A stop is the workflow's to act on.
            let stopped = stop(&self.state()).is_some() && !aside;
            if !stopped && !self.state().steps[key].can_close() {
                return Err(self.nobody_answered(key));
            }
            self.record(Event::StepClosed { step: key.to_owned(), stopped });
            self.sync().await;
        }

        let state = self.state();
        let step = &state.steps[key];
        let last_turn = |ask: &Ask| step.calls.get(&ask.seat)?.last.as_ref();
        for ask in asks {
            let seats = state
                .seats
                .values()
                .map(|held| &held.seat)
                .filter(|seat| seat.id == ask.seat || seat.helps.as_ref() == Some(&ask.seat));
            for seat in seats {
                let answer = step.calls.get(&seat.id).and_then(|call| call.last.as_ref()?.answer());
                if let Some((runtime, answer)) = self.seat_runtimes.borrow().get(&seat.id).zip(answer) {
                    let is_steered = state.steers_given(key, &seat.id).next().is_some();
                    let steered = is_steered.then(|| self.prompt_as_steered(&ask.prompt, key, &seat.id).into());
                    runtime.history.borrow_mut().push(Exchange {
                        step: key.clone(),
                        prompt: steered.unwrap_or_else(|| Rc::clone(&ask.prompt)),
                        answer: answer.into(),
                    });
                }
            }
        }
        Ok(Closed { turns: asks.iter().filter_map(last_turn).cloned().collect(), stopped: step.stopped })
    }

    /// The workflow's replay rebuilds each seat's history, but for the user's own messages. Those are put in here.
    fn recall_messages_before(&self, key: &str) {
        let state = self.state();
        let earlier = state.steps.get_index_of(key).and_then(|index| state.steps.get_range(..index));
        for step in earlier.into_iter().flat_map(|steps| steps.values()).filter(|step| step.step.aside && step.closed) {
            let (seat, call) = step.calls.first().expect("a message is for one seat");
            let runtime = self.seat_runtimes.borrow().get(seat).cloned();
            if let Some((runtime, answer)) = runtime.zip(call.last.as_ref().and_then(Turn::answer))
                && !runtime.history.borrow().iter().any(|exchange| exchange.step == step.step.key)
            {
                let sent = self.view_model.records().iter().find_map(|record| match &record.event {
                    Event::Noted { key, note: Note::Message { text, .. } } if *key == step.step.key => {
                        Some(text.as_str().into())
                    }
                    _ => None,
                });
                runtime.history.borrow_mut().push(Exchange {
                    step: step.step.key.clone(),
                    prompt: sent.unwrap_or_default(),
                    answer: answer.into(),
                });
            }
        }
    }

    async fn work_through(&self, key: &str, asks: &[Ask], quorum: usize) -> Result<()> {
        let answered = |ask: &Ask| self.state().steps[key].answered(&ask.seat);
        let mut commands = self.commands.subscribe();
        let mut due: HashSet<usize> = (0..asks.len()).collect();
        let mut running = FuturesUnordered::new();
        let mut cancels: HashMap<usize, Cancel> = HashMap::new();
        let stop = self.stop_sensor();
        let mut stopping = self.state().stop_pending;
        let mut result = Ok(());
        loop {
            if asks.iter().filter(|ask| answered(ask)).count() >= quorum {
                due.clear();
                cancels.values().for_each(|cancel| cancel.because("enough others had answered"));
            }
            for (index, ask) in asks.iter().enumerate() {
                if !cancels.contains_key(&index) && due.remove(&index) && !stopping && !answered(ask) {
                    let cancel = cancels.entry(index).or_default().clone();
                    running.push(async move { (index, self.call(key, ask, &cancel).await) });
                }
            }
            if running.is_empty() {
                return result;
            }
            tokio::select! {
                Some((index, called)) = running.next() => {
                    cancels.remove(&index);
                    // Out of budget: those in flight are paid for already, so they may finish.
                    result = result.and(called);
                }
                () = self.view_model.until(&stop), if !stopping => {
                    stopping = true;
                    cancels.values().for_each(|cancel| cancel.because("stopped by the user"));
                }
                command = Self::next_command(&mut commands) => match command {
                    Command::GoOn if self.state().steps[key].can_close() => {
                        due.clear();
                        cancels.values().for_each(|cancel| cancel.because("the run went on without this answer"));
                    }
                    Command::Retry { seat } => {
                        if let Some(index) = asks.iter().position(|ask| ask.seat == seat) {
                            due.insert(index);
                            cancels.get(&index).inspect(|cancel| cancel.because("cancelled, to try again"));
                        }
                    }
                    _ => {}
                },
            }
        }
    }

    fn nobody_answered(&self, key: &str) -> Error {
        let state = self.state();
        let step = &state.steps[key];
        let mut reasons: Vec<String> = Vec::new();
        for (seat, call) in &step.calls {
            let failure = call.last.as_ref().and_then(|turn| turn.failure.as_ref());
            let reason = failure.map(|failure| format!("\n  {}: {failure}", state.seats[seat].seat.name));
            reasons.extend(reason.filter(|reason| !reasons.contains(reason)));
        }
        // Others may have answered in steps of the same name.
        let lack = if step.calls.len() == 1 { "no answer" } else { "no agent answered" };
        let message = format!("{lack} in {}:{}", Step::name(key), reasons.concat());
        let mut failures = step.calls.values().filter_map(|call| call.last.as_ref()?.failure.as_ref());
        if failures.any(|failure| failure.resets_at.is_some()) {
            let hint = format!("`magui resume {} --on-limit wait` goes on when the limit has reset", self.spec().id);
            return Error::failed(message).hint(hint);
        }
        Error::failed(message).hint(format!(
            "`magui resume {}` tries this step again, and takes --timeout; other agents or models need a new run",
            self.spec().id
        ))
    }
}

fn new_step(key: &str, title: &str) -> Step {
    Step { key: key.to_owned(), title: title.to_owned(), ..Step::default() }
}
