//! Going back to the start of a round.

use super::{CAST_GATE, Params};
use crate::model::{Choice, Error, Event, Note, Record, Result, RunState, Steer};

/// The records of a run up to the start of a round, by default its last.
pub struct Fork {
    pub records: Vec<Record>,
    round: u32,
    /// The gate that leads into the round, unless a follow-up does.
    gate: Option<String>,
}

impl Fork {
    pub fn new(records: &[Record], round: Option<u32>) -> Result<Self> {
        let state = RunState::from_records(records);
        let is_summed_up = |round: &u32| {
            state.steps.get(&format!("synthesis/{round}")).is_some_and(|step| step.closed && !step.stopped)
        };
        let latest = 1 + (1..).take_while(is_summed_up).count() as u32;
        let held = (1..).take_while(|round| state.steps.contains_key(&format!("round/{round}"))).count() as u32;
        let round = round.unwrap_or(held.max(1));
        let found = records.iter().enumerate().find_map(|(index, record)| match &record.event {
            Event::GateClosed { gate, decision }
                if round == 1
                    && matches!(decision.choice, Choice::Continue | Choice::Stop)
                    && gate.starts_with(CAST_GATE) =>
            {
                Some((index, gate.clone()))
            }
            Event::StepClosed { step, stopped: false } if *step == format!("synthesis/{}", round - 1) => {
                Some((index + 1, format!("after-round/{}", round - 1)))
            }
            _ => None,
        });
        let no_such_round = || {
            Error::usage(format!("the run never reached the start of round {round}"))
                .hint(format!("choose one from 1 to {latest}"))
        };
        let after_follow_up = follow_up_of(records, round).map(|index| (index + 1, None));
        if after_follow_up.is_none() && round > held && !state.follow_ups.is_empty() {
            return Err(no_such_round().hint("`magui continue` adds a round"));
        }
        let (end, gate) = after_follow_up.or(found.map(|(end, gate)| (end, Some(gate)))).ok_or_else(no_such_round)?;

        // What was meant for the round that is now held again is left behind, and so is the old transcript.
        let mut records = records[..end].to_vec();
        let last_taken = records.iter().rposition(|record| matches!(record.event, Event::SteeringTaken { .. }));
        let stale = |index: usize, event: &Event| match event {
            Event::Steered(_) => last_taken.is_none_or(|taken| index > taken),
            event => matches!(event, Event::StopRequested | Event::Noted { note: Note::Transcript(_), .. }),
        };
        records = records
            .into_iter()
            .enumerate()
            .filter(|(index, record)| !stale(*index, &record.event))
            .map(|(_, record)| record)
            .collect();
        Ok(Self { records, round, gate })
    }

    /// Makes sure that the run is long enough to have the round.
    pub fn lengthen(&self, params: &mut Params) {
        if self.gate.is_some() {
            params.rounds = params.rounds.map(|rounds| rounds.max(self.round));
        }
    }

    /// The events that take the run into the round, with any steering.
    pub fn entry(&self, steer: Option<String>) -> Vec<Event> {
        let steered = steer.map(|text| Event::Steered(Steer::new(text, None)));
        let closed = self.gate.clone().map(|gate| Event::GateClosed { gate, decision: Choice::Continue.into() });
        steered.into_iter().chain(closed).collect()
    }
}

/// The place of the follow-up that added a round, if one did. Once there is one, only follow-ups add rounds.
fn follow_up_of(records: &[Record], round: u32) -> Option<usize> {
    let key = format!("round/{round}");
    let opened = records.iter().position(|record| matches!(&record.event, Event::StepOpened(step) if step.key == key));
    records[..opened?].iter().rposition(|record| matches!(record.event, Event::FollowedUp(_)))
}
