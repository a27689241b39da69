//! A `NAME-team` seat: copies of the agent answer alone, and the seat itself merges their drafts.

use futures_util::future::join_all;
use serde_json::json;

use super::call::Cancel;
use super::{Ask, Place, Run};
use crate::model::{Access, Failure, Result, Turn};

impl Run {
    /// The seats of a team's copies, made on first use. They only ever read, so that they cannot undo each other's work.
    pub(super) fn copies_of(&self, seat: &str) -> Vec<String> {
        let agent = self.agent_at(seat);
        let copies: Vec<String> = (1..=agent.team.unwrap_or(0)).map(|number| format!("{seat}/{number}")).collect();
        for copy in &copies {
            if !self.seat_runtimes.borrow().contains_key(copy) || self.agent_at(copy).id != agent.id {
                let place = Place { access: Access::ReadOnly, dir: self.seat_runtime(seat).dir.clone() };
                self.seat_helper(copy, agent, place, Some(seat));
            }
        }
        copies
    }

    /// Returns the failure at which it gave up, if it did.
    pub(super) async fn call_team(&self, step: &str, ask: &Ask, cancel: &Cancel) -> Result<Option<Failure>> {
        let copies = self.copies_of(&ask.seat);
        let due = copies.iter().filter(|copy| !self.state().steps[step].answered(copy));
        let asks: Vec<Ask> = due.map(|copy| Ask::new(copy, ask.prompt.clone())).collect();
        let failures = join_all(asks.iter().map(|ask| self.call_with_retries(step, ask, cancel)))
            .await
            .into_iter()
            .collect::<Result<Vec<_>>>()?;

        let turns: Vec<Turn> = copies.iter().filter_map(|copy| self.state().call(step, copy)?.last.clone()).collect();
        let drafts: Vec<&str> = turns.iter().filter_map(Turn::answer).collect();
        let all_failed = if drafts.is_empty() { turns.first().and_then(|turn| turn.failure.clone()) } else { None };
        if let Some(failure) = cancel.reason().or(all_failed) {
            self.fail_unasked(step, &ask.seat, failure);
            return Ok(failures.into_iter().flatten().max_by_key(|failure| failure.cause.is_of_login()));
        }
        let prompt = format!("{}\n\n{}", ask.prompt, self.spec().prompt("merge-drafts", json!({"drafts": drafts}))?);
        self.call_with_retries(step, &Ask { prompt: prompt.into(), ..ask.clone() }, cancel).await
    }
}
