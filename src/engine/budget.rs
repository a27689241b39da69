//! Every attempt is admitted here first, so no path can spend past the limits.

use super::{Ask, Run};
use crate::model::{
    AgentSpec, Budget, Choice, Error, ErrorKind, Event, Gate, GateKind, Note, Result, RunState, Turn, format,
};

/// A limit that has been reached.
struct ReachedLimit {
    what: String,
    flag: &'static str,
    /// The budget with that limit doubled, and the words for it.
    raised: (Budget, String),
}

impl Run {
    /// Journals the start of an attempt, or says that it may not be made.
    pub(super) async fn admit(&self, step: &str, ask: &Ask) -> Result<bool> {
        let _one_at_a_time = self.admission.lock().await;
        let limit_reached = || reached(&self.state());
        while let Some(reached) = limit_reached() {
            // After a stop, what is left to do is wrapped up without the calls that there is no money for.
            if self.budget_refused.get() || self.state().stops > 0 {
                return Ok(false);
            }
            if !self.state().attended {
                return Err(self.out_of_budget(&reached));
            }
            self.ask_for_more(reached).await;
        }
        self.check(self.journal.keep_prompt(self.next_seq(), step, &ask.seat, &ask.prompt));
        if let Some(fault) = self.fault.borrow().clone() {
            return Err(fault);
        }
        self.record(Event::CallStarted { step: step.to_owned(), seat: ask.seat.clone() });
        self.count_against_quota(self.agent_at(&ask.seat));
        Ok(true)
    }

    /// Fails a new run that could not make even one call, before it announces or writes anything.
    pub fn require_budget(&self) -> Result<()> {
        let state = self.state();
        let is_new = state.steps.is_empty() && state.stops == 0 && !state.attended;
        match reached(&state) {
            Some(reached) if is_new => Err(self.out_of_budget(&reached)),
            _ => Ok(()),
        }
    }

    fn out_of_budget(&self, ReachedLimit { what, flag, .. }: &ReachedLimit) -> Error {
        let hint = format!("`magui resume {} {flag} N` carries on with a higher limit", self.spec().id);
        Error::new(ErrorKind::OutOfBudget, format!("out of budget: {what}")).hint(hint)
    }

    fn count_against_quota(&self, agent: &AgentSpec) {
        for quota in self
            .quotas
            .borrow_mut()
            .iter_mut()
            .filter(|quota| [&agent.id, &agent.base].iter().any(|name| name.eq_ignore_ascii_case(&quota.agent)))
        {
            quota.used += 1;
            if let Some(mark) = quota.mark() {
                self.note(format!("quota/{}/{mark}", quota.agent), Note::Warning(format!("{quota}.")));
            }
        }
    }

    async fn ask_for_more(&self, ReachedLimit { what, raised: (budget, more), .. }: ReachedLimit) {
        let open = self.state().gates.iter().find(|gate| gate.kind == GateKind::Budget).map(|gate| gate.key.clone());
        let key = open.unwrap_or_else(|| format!("budget/{}", self.next_seq()));
        let gate = Gate::new(key, format!("Out of budget: {what}."), Choice::Finish).of_kind(GateKind::Budget);
        match self.gate(gate.offer(Choice::Allow, more).offer(Choice::Refuse, "refuse")).await.choice {
            Choice::Allow => self.record(Event::Terms { attended: true, budget }),
            Choice::Refuse => {
                self.budget_refused.set(true);
                self.record(Event::StopRequested);
            }
            _ => {}
        }
    }

    pub(super) fn warn_if_cost_is_unseen(&self, turn: &Turn) {
        if self.state().budget.cost_usd.is_some() && turn.failure.is_none() && turn.usage.cost_usd.is_none() {
            let why = if turn.usage.tokens.is_some() {
                "it reports only tokens, so give it a `price`"
            } else {
                "it reports no usage"
            };
            self.warn(format!("--max-cost cannot see what {} costs: {why}.", turn.agent));
        }
    }
}

fn reached(state: &RunState) -> Option<ReachedLimit> {
    let budget = state.budget;
    if let Some(limit) = budget.calls.filter(|&limit| state.calls >= limit) {
        let what = format!("{} made, and the limit is {limit}", format::plural(state.calls as usize, "call"));
        let more = limit.max(1);
        let raised = (Budget { calls: Some(state.calls + more), ..budget }, format!("allow {more} more"));
        return Some(ReachedLimit { what, flag: "--max-calls", raised });
    }
    let spent = state.usage.cost_usd.unwrap_or(0.0);
    let limit = budget.cost_usd.filter(|&limit| spent >= limit)?;
    let what = format!("{} spent, and the limit is {}", format::dollars(spent), format::dollars(limit));
    let more = limit.max(0.01);
    let raised = (Budget { cost_usd: Some(spent + more), ..budget }, format!("allow {} more", format::dollars(more)));
    Some(ReachedLimit { what, flag: "--max-cost", raised })
}
