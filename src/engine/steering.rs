//! Gives a turn the steers that are for it, and journals when its agent took them.

use futures_util::future::LocalBoxFuture;

use super::Run;
use crate::agent::{SteerSource, Steers};
use crate::model::{Event, RunState, Steer, SteersGiven};

pub(super) struct TurnSteers<'a> {
    run: &'a Run,
    step: &'a str,
    seat: &'a str,
}

impl Run {
    /// A team's copies get no steers in mid-turn. The seat that merges their drafts does.
    pub(super) fn steers_for_turn<'a>(&'a self, step: &'a str, seat: &'a str) -> Option<TurnSteers<'a>> {
        let state = self.state();
        let takes_steers = state.steps[step].step.steerable && state.seats[seat].seat.helps.is_none();
        takes_steers.then_some(TurnSteers { run: self, step, seat })
    }

    /// Takes the steering that has come since it was last taken, less what the seat has answered in mid-turn.
    pub fn steering_due_to(&self, key: &str, seat: &str) -> Vec<Steer> {
        let mut steers = self.steering(key);
        steers.retain(|steer| !steer.is_heard_by(seat));
        steers
    }

    /// A prompt with the steers that its turn took, for a conversation that has to be told its history.
    pub fn prompt_as_steered(&self, prompt: &str, step: &str, seat: &str) -> String {
        let texts: Vec<String> = self.state().steers_given(step, seat).map(|(_, steer)| steer.text.clone()).collect();
        crate::agent::with_steers(prompt, &texts)
    }
}

impl SteerSource for TurnSteers<'_> {
    fn opened(&self) {
        self.run.record(Event::OpenToSteers { step: self.step.to_owned(), seat: self.seat.to_owned() });
    }

    fn next(&self, first: usize) -> LocalBoxFuture<'_, Steers> {
        Box::pin(self.run.view_model.until(move |state: &RunState| {
            let new = state.steers_since_prompt(self.step, self.seat);
            let due =
                new.filter(|(number, steer)| *number >= first && steer.is_due_to(self.seat) && !steer.has_files());
            let (numbers, texts): (Vec<_>, _) = due.map(|(number, steer)| (number, steer.text.clone())).unzip();
            (!numbers.is_empty()).then_some(Steers { numbers, texts })
        }))
    }

    fn given(&self, steers: &Steers, said_before: String) {
        // A turn that starts over in a new conversation is told them again.
        let is_known =
            |number: &usize| self.run.state().call(self.step, self.seat).is_some_and(|call| call.was_given(*number));
        let numbers: Vec<usize> = steers.numbers.iter().copied().filter(|number| !is_known(number)).collect();
        if numbers.is_empty() {
            return;
        }
        self.run.record(Event::SteersGiven(SteersGiven {
            step: self.step.to_owned(),
            seat: self.seat.to_owned(),
            numbers,
            said_before,
        }));
    }
}
