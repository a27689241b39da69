//! How many calls a workflow makes with its default options, if no call fails and no work is sent back.

use std::fmt;
use std::ops::{Add, Mul};

use super::code::{collab, fix};
use super::{round_table, supervise};
use crate::config::{Agent, Lineup};
use crate::model::format;

#[derive(Clone, Copy, PartialEq)]
pub struct Calls {
    least: u32,
    most: u32,
}

pub struct Estimate {
    /// For a run that goes on until the user stops it.
    each_round: Option<Calls>,
    once: Calls,
}

/// What a step costs, by who takes it.
pub struct StepCosts {
    agents: u32,
    everyone: Calls,
    anyone: Calls,
    moderator: Calls,
    is_moderator_seated: bool,
}

impl StepCosts {
    pub fn of(lineup: &Lineup) -> Self {
        let costs = || lineup.roster.iter().map(calls_for_a_turn);
        Self {
            agents: lineup.roster.len() as u32,
            everyone: Calls::exactly(costs().sum()),
            anyone: Calls { least: costs().min().unwrap_or(0), most: costs().max().unwrap_or(0) },
            moderator: Calls::exactly(calls_for_a_turn(&lineup.moderator)),
            is_moderator_seated: lineup.roster.iter().any(|agent| agent.spec.id == lineup.moderator.spec.id),
        }
    }

    pub fn round_table(&self) -> Estimate {
        let seats_each = if self.agents == 1 { round_table::SEATS_FOR_ONE_AGENT as u32 } else { 1 };
        Estimate { each_round: Some(self.everyone * seats_each + self.moderator), once: self.moderator * 2 }
    }

    /// Short answers that match need no judge.
    pub fn ask(&self) -> Estimate {
        (self.everyone + self.moderator.at_most() * u32::from(self.agents > 1)).into()
    }

    pub fn send(&self) -> Estimate {
        self.anyone.into()
    }

    pub fn route(&self) -> Estimate {
        (self.moderator * u32::from(self.agents > 1) + self.anyone).into()
    }

    pub fn pipeline(&self) -> Estimate {
        (self.anyone * 3).into()
    }

    /// Each subtask is done and then scored.
    pub fn supervise(&self) -> Estimate {
        let subtask = self.anyone * 2;
        let more = self.moderator + subtask * (supervise::MAX_SUBTASKS as u32 - 1);
        (self.moderator + subtask + more.at_most()).into()
    }

    /// Nobody ranks its own result, so two results can be ranked only by a moderator that did not race.
    pub fn race(&self) -> Estimate {
        let ballots = match self.agents {
            0 | 1 => Calls::exactly(0),
            2 => self.moderator * u32::from(!self.is_moderator_seated),
            _ => self.everyone,
        };
        (self.everyone + ballots).into()
    }

    /// The smallest task has a plan, one writer and one reviewer.
    pub fn collab(&self) -> Estimate {
        let least = (self.moderator + self.anyone * 2).least;
        Calls { least, most: collab::Params::default().max_calls(self.everyone.most) }.into()
    }

    pub fn review(&self) -> Estimate {
        (self.everyone + (self.everyone + self.moderator).at_most()).into()
    }

    pub fn fix(&self) -> Estimate {
        Calls { least: self.everyone.least, most: fix::Options::default().calls_needed(self.everyone.most) }.into()
    }
}

/// A team's copies answer, and then the seat itself does.
pub fn calls_for_a_turn(agent: &Agent) -> u32 {
    1 + u32::from(agent.spec.team.unwrap_or(0))
}

impl Calls {
    fn exactly(count: u32) -> Self {
        Self { least: count, most: count }
    }

    fn at_most(self) -> Self {
        Self { least: 0, ..self }
    }
}

impl Add for Calls {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { least: self.least + other.least, most: self.most + other.most }
    }
}

impl Mul<u32> for Calls {
    type Output = Self;

    fn mul(self, times: u32) -> Self {
        Self { least: self.least * times, most: self.most * times }
    }
}

impl From<Calls> for Estimate {
    fn from(once: Calls) -> Self {
        Self { each_round: None, once }
    }
}

impl fmt::Display for Calls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.least < self.most {
            write!(f, "{} to ", self.least)?;
        }
        f.write_str(&format::plural(self.most as usize, "call"))
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.each_round {
            Some(round) => write!(f, "Expect {round} for each round, and {} to open and close it.", self.once),
            None => write!(f, "Expect {}.", self.once),
        }
    }
}
