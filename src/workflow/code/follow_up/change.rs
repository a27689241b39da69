//! One result while its authors change it.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::Serialize;
use serde_json::json;

use super::{Author, Builders};
use crate::engine::{Ask, Place};
use crate::model::{Access, Event, Execution, Finding, Outcome, Result, Status, Steer, Turn};
use crate::workflow::code::review::Review;
use crate::workflow::code::worktrees::{
    self, AgentWorktree, EarlierResult, KeptWork, TestChanges, Worktrees, edit_steps,
};
use crate::workflow::{Flow, prompts};

pub struct Change<'a> {
    pub worktrees: &'a Worktrees<'a>,
    pub builders: &'a Builders,
    /// In a race, the seat whose result it is.
    pub rival: Option<&'a str>,
    pub earlier: EarlierResult,
    pub was_unresolved: bool,
    /// The commit whose tests the change is held to. It is the earlier result, if that had passed.
    pub tests_from: String,
    /// All the work so far.
    pub commit: String,
    /// The authors' answers, oldest first.
    pub turns: Vec<Turn>,
    /// The files that each seat has changed in this follow-up, with the latest last.
    pub touched: Vec<(&'a Author, Vec<String>)>,
    pub tests: Option<Execution>,
    pub test_changes: TestChanges,
    pub flags: Vec<String>,
    pub review: Option<Review>,
    agent_worktrees: HashMap<&'a str, AgentWorktree>,
    /// How many steps and runs of the tests it has had.
    keys: u32,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Job<'a> {
    Requests { requests: Vec<&'a str> },
    Failure { command: &'a str, output: &'a str },
    Findings { findings: Vec<&'a Finding> },
}

impl<'a> Change<'a> {
    pub async fn new(
        worktrees: &'a Worktrees<'a>,
        builders: &'a Builders,
        kept: &KeptWork,
        rival: Option<&'a str>,
        before: &Outcome,
    ) -> Result<Self> {
        let result = kept.result(rival);
        let delivered = result.map_or(&worktrees.start.base, |(result, _)| &result.commit);
        let key = worktrees.run.result_key(&format!("earlier/{}", rival.unwrap_or("result")));
        let earlier = worktrees.earlier_result(&key, delivered, result.and_then(|(_, branch)| branch.as_ref())).await?;
        let was_unresolved = result.is_some_and(|(result, _)| result.unresolved);
        let had_passed = before.status == Status::Done && !was_unresolved;
        Ok(Self {
            worktrees,
            builders,
            rival,
            commit: earlier.commit.clone(),
            tests_from: if had_passed { &earlier.commit } else { &worktrees.start.base }.clone(),
            earlier,
            was_unresolved,
            turns: vec![],
            touched: vec![],
            tests: None,
            test_changes: TestChanges::default(),
            flags: vec![],
            review: None,
            agent_worktrees: HashMap::new(),
            keys: 0,
        })
    }

    /// The authors work one after another, each on what the last one left, so nothing has to be merged.
    pub(super) async fn make(&mut self, steers: &[&Steer]) -> Result<Flow> {
        for author in self.authors() {
            let own =
                steers.iter().filter(|steer| self.author_for(steer.to.as_deref(), &steer.text).seat == author.seat);
            let requests: Vec<&str> = own.map(|steer| steer.text.as_str()).collect();
            if !requests.is_empty() && self.work(author, Job::Requests { requests }).await?.is_stopped() {
                return Ok(Flow::Stopped);
            }
        }
        if self.is_changed() { self.verify().await } else { Ok(Flow::GoOn) }
    }

    pub fn is_changed(&self) -> bool {
        self.commit != self.earlier.delivered
    }

    pub fn authors(&self) -> Vec<&'a Author> {
        self.builders.authors.iter().filter(|author| self.rival.is_none_or(|seat| seat == author.seat)).collect()
    }

    /// The author at a seat, or else the one whose files a text names, or else the first.
    pub fn author_for(&self, seat: Option<&str>, text: &str) -> &'a Author {
        let fitness = |author: &&Author| Reverse((seat == Some(&author.seat), author.is_named_in(text)));
        self.authors().into_iter().min_by_key(fitness).unwrap_or(&self.builders.authors[0])
    }

    /// What a change does is in a fixed order, so a count names each step.
    pub fn next_key(&mut self, name: &str) -> String {
        self.keys += 1;
        let rival = self.rival.map(|seat| format!("/{seat}")).unwrap_or_default();
        format!("{}#{}{rival}", self.worktrees.run.result_key(name), self.keys)
    }

    pub(super) async fn work(&mut self, author: &'a Author, job: Job<'_>) -> Result<Flow> {
        let worktrees = self.worktrees;
        let run = worktrees.run;
        let (name, title) = match job {
            Job::Requests { .. } => ("amend", "Change"),
            Job::Failure { .. } => ("repair", "Repair"),
            Job::Findings { .. } => ("fix", "Fix"),
        };
        let key = &self.next_key(name);
        let seat = author.seat.as_str();
        let mut agent_worktree = match self.agent_worktrees.remove(seat) {
            Some(agent_worktree) if agent_worktree.commit == self.commit => agent_worktree,
            _ => worktrees.reopen_worktree(&format!("bench/{key}"), &author.worktree, &self.commit).await?,
        };
        let mut place = worktrees.place(&agent_worktree, Access::Edit);
        if author.works_at_top {
            place = Place { dir: agent_worktree.root.clone(), ..place };
        }
        let steps = edit_steps(&run.state(), seat);
        run.rejoin(seat, place, &steps, key).await;

        let has_answered = |step: &String| run.state().steps[step].answered(seat);
        let values = json!({
            "is_new": !steps.iter().take_while(|step| *step != key).any(has_answered), "task": self.builders.task,
            "contract": self.builders.contract, "test": worktrees.project_commands.test, "job": job,
            "steering": self.steering_for(key, seat),
        });
        let ask = Ask::new(seat, prompts::render(run, "code-follow-up", values)?);
        let job = worktrees::Job { key, title, ask, message: title, required: true };
        let closed = worktrees.edit(&mut agent_worktree, job).await?;

        let entries = worktrees.repo().entries(&self.commit, &agent_worktree.commit).await?;
        if !entries.is_empty() {
            self.touched.push((author, entries.iter().map(|entry| entry.name()).collect()));
        }
        self.commit.clone_from(&agent_worktree.commit);
        self.agent_worktrees.insert(seat, agent_worktree);
        self.turns.extend(closed.turns.into_iter().filter(|turn| turn.answer().is_some()));
        Ok(Flow::stopped_if(closed.stopped))
    }

    /// What the user has told a seat since this follow-up began. What is new counts as taken at the step `key`.
    fn steering_for(&self, key: &str, seat: &str) -> Vec<String> {
        let run = self.worktrees.run;
        run.steering(key);
        let records = run.view_model.records();
        let since = records.rsplit(|record| matches!(record.event, Event::FollowedUp(_))).next().unwrap_or_default();
        let taken = Event::SteeringTaken { key: key.to_owned() };
        let since = since.split(|record| record.event == taken).next().unwrap_or_default();
        let meant = since.iter().filter_map(|record| match &record.event {
            Event::Steered(steer) if steer.is_for(seat) => Some(steer.text.clone()),
            _ => None,
        });
        meant.collect()
    }
}
