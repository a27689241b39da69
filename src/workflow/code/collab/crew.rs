//! Having a role do a job in its own worktree, whichever agent it takes.

use std::cell::RefCell;
use std::collections::HashMap;

use serde::Serialize;
use serde_json::json;

use super::halt::{Going, Halt};
use super::role::CollabRole;
use crate::engine::Ask;
use crate::git::FileDiff;
use crate::model::{Access, Error, Finding};
use crate::workflow::code::worktrees::{self, AgentWorktree, Worktrees};
use crate::workflow::prompts;

pub struct Crew<'a> {
    pub worktrees: &'a Worktrees<'a>,
    pub task: &'a str,
    pub contract: &'a str,
    /// The agents that have changed each file.
    pub authors: RefCell<HashMap<String, Vec<String>>>,
}

/// A role, and what it has done.
#[derive(Default, Serialize)]
pub struct Part {
    /// Its agent is the last that held it.
    #[serde(flatten)]
    pub role: CollabRole,
    /// What it changed before the merge.
    #[serde(rename = "changes")]
    pub files: Vec<FileDiff>,
    pub flags: Vec<String>,
    /// The files whose conflicts it resolved.
    #[serde(skip)]
    pub resolved: Vec<String>,
    /// Those that it was asked to resolve, and left as git had them.
    #[serde(skip)]
    pub one_sided: Vec<String>,
    /// Where it began, and its own work on that.
    #[serde(skip)]
    pub start: String,
    #[serde(skip)]
    pub commit: String,
    #[serde(skip)]
    pub agent_worktree: Option<AgentWorktree>,
    /// Its conversation has the task and the contract.
    #[serde(skip)]
    pub is_briefed: bool,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Job<'a> {
    Implement,
    Idle,
    Strayed { paths: &'a [String] },
    Steered,
    Conflicts { paths: &'a [String] },
    Failure { command: &'a str, output: &'a str },
    Findings { findings: Vec<&'a Finding> },
}

impl Part {
    pub fn new(role: CollabRole) -> Self {
        Self { role, ..Self::default() }
    }

    /// What its worktree has now.
    pub fn at(&self) -> &str {
        self.agent_worktree.as_ref().map_or(&self.commit, |agent_worktree| &agent_worktree.commit)
    }
}

impl<'a> Crew<'a> {
    pub fn new(worktrees: &'a Worktrees<'a>, task: &'a str, contract: &'a str) -> Self {
        Self { worktrees, task, contract, authors: RefCell::default() }
    }

    /// Gives a role's worktree the files of a commit.
    pub(super) async fn place(&self, key: &str, part: &mut Part, commit: &str) -> Going {
        match &mut part.agent_worktree {
            Some(agent_worktree) if agent_worktree.commit == commit => {}
            Some(agent_worktree) => {
                self.worktrees.move_to(&format!("bench/{key}/{}", part.role.name), agent_worktree, commit).await?
            }
            None => part.agent_worktree = Some(self.worktrees.add_worktree(&part.role.worktree_name(), commit).await?),
        }
        Ok(())
    }

    /// `step` has a `#`. When an agent fails, the next takes the role and finds what it left.
    pub(super) async fn work(&self, step: &str, title: &str, part: &mut Part, job: Job<'_>) -> Going {
        let worktrees = self.worktrees;
        let run = self.worktrees.run;
        let seat = part.role.seat();
        let agent_worktree = part.agent_worktree.as_mut().expect("a role is placed before it works");
        let mut failed: Vec<String> = vec![];
        loop {
            let key = format!("{step}/{}", failed.len() + 1);
            if !part.is_briefed {
                run.sit(&key, &seat, worktrees.place(agent_worktree, Access::Edit)).await;
            }
            let values = json!({
                "is_new": !part.is_briefed, "takes_over": !failed.is_empty(), "task": self.task, "role": part.role,
                "contract": self.contract, "test": worktrees.project_commands.test, "job": job,
                "failure_before": worktrees.failure_before(), "steering": prompts::guidance(run, &key, &seat),
            });
            let ask = Ask::new(&seat, prompts::render(run, "collab-work", values)?);
            let holder = run.agent_at(&seat);
            let is_last = run.spec().roster.iter().all(|agent| agent.id == holder.id || failed.contains(&agent.id));
            let before = agent_worktree.commit.clone();
            let message = format!("{title}: {}", part.role.name);
            let closed = worktrees
                .edit(agent_worktree, worktrees::Job { key: &key, title, ask, message: &message, required: is_last })
                .await?;

            part.role.agent = closed.turns.last().map_or(&part.role.agent, |turn| &turn.agent).clone();
            for entry in worktrees.repo().entries(&before, &agent_worktree.commit).await? {
                self.authors.borrow_mut().entry(entry.name()).or_default().push(part.role.agent.clone());
            }
            part.is_briefed = closed.answer().is_some();
            if closed.stopped || part.is_briefed {
                return if closed.stopped { Err(Halt::Stopped) } else { Ok(()) };
            }
            failed.push(part.role.agent.clone());
            let next = run.spec().roster.iter().find(|agent| !failed.contains(&agent.id));
            let next = next.ok_or_else(|| Error::failed(format!("every agent failed as {}", part.role.name)))?;
            let why = format!("{} failed as {}, so {} took the role.", part.role.agent, part.role.name, next.id);
            part.flags.push(format!("{} failed, and {} took over", part.role.agent, next.id));
            run.hand_over(&format!("{key}/handed-over"), &seat, next, why);
        }
    }
}
