//! The fixer's turns, until the tests and the checks pass.

use serde_json::json;

use super::iteration::Item;
use super::{End, FIXER, FixLoop};
use crate::engine::{Ask, Place};
use crate::git::Diff;
use crate::model::{Access, Choice, Ending, Execution, Finding, Miss, Result, Standing};
use crate::workflow::code::worktrees::{Job, MAX_REPAIRS};
use crate::workflow::{Flow, prompts, reading};

impl FixLoop<'_> {
    pub(super) async fn fix_and_publish(&mut self, number: u32) -> Result<Option<End>> {
        let worktrees = &self.subject.worktrees;
        let run = self.subject.worktrees.run;
        run.phase(&format!("fix {number}"), &["test", "review"]);
        let merge = self.iterations.last().and_then(|iteration| iteration.merge.clone());
        // What the base brings is not the fixer's work.
        let start = merge.as_ref().map_or(&self.head, |merge| &merge.unresolved_commit).clone();
        self.prepare_worktree(number, &start).await?;
        run.sit(&format!("fix/{number}"), FIXER, Place { dir: worktrees.folder("fix")?, access: Access::Edit }).await;
        let mut turn = 1;
        let mut repairs = 0;
        let mut failure = None;
        let mut unresolved = vec![];
        loop {
            if self.have_it_fixed(number, turn, failure.take(), &unresolved).await?.is_stopped() {
                return Ok(Some(End::Stopped));
            }
            unresolved = self.unresolved_conflicts().await?;
            if !unresolved.is_empty() {
                if repairs == MAX_REPAIRS {
                    run.miss(&format!("fix {number}"), Miss::Failed);
                    return Ok(Some(End::Conflict));
                }
                repairs += 1;
                turn += 1;
                continue;
            }
            let hook_failure = self.run_pre_commit(number, turn, &start).await?;
            let diff = worktrees.repo().diff(&start, self.work()).await?;
            if diff.0.is_empty() && merge.is_none() {
                return Ok(Some(End::NoProgress));
            }
            failure = match hook_failure {
                Some(failed) => Some(failed),
                None => self.try_out(&format!("{number}/{turn}"), &diff).await?,
            };
            match &failure {
                Some(failed) if failed.ending == Ending::Stopped => return Ok(Some(End::Stopped)),
                Some(failed) if repairs == MAX_REPAIRS || !worktrees.can_be_repaired(failed).await? => {
                    run.miss(&format!("test {number}"), Miss::Failed);
                    return Ok(Some(End::TestsFailed));
                }
                Some(_) => repairs += 1,
                None => {
                    let key = format!("publish/{number}/{turn}");
                    match self.offer(&key, &diff).await {
                        Choice::Stop => return Ok(Some(End::Stopped)),
                        // A steer sends the fixer back to work.
                        _ if !run.steering(&key).is_empty() => {}
                        choice => return self.publish(number, choice).await,
                    }
                }
            }
            turn += 1;
        }
    }

    async fn prepare_worktree(&mut self, number: u32, start: &str) -> Result<()> {
        let worktrees = &self.subject.worktrees;
        if self.agent_worktree.is_none() {
            // Tests that have just run need not run again.
            let may_build =
                async { if self.can_fix_tests { Ok(()) } else { worktrees.require_runnable_tests().await } };
            let (may_build, added) = tokio::join!(may_build, worktrees.add_worktree("fix", &self.head));
            self.agent_worktree = Some(may_build.and(added)?);
        }
        match &mut self.agent_worktree {
            Some(agent_worktree) if agent_worktree.commit != start => {
                worktrees.move_to(&format!("bench/fix/{number}"), agent_worktree, start).await
            }
            _ => Ok(()),
        }
    }

    async fn have_it_fixed(
        &mut self,
        number: u32,
        turn: u32,
        failure: Option<Execution>,
        unresolved: &[String],
    ) -> Result<Flow> {
        let worktrees = &self.subject.worktrees;
        let key = format!("fix/{number}#{turn}");
        let (agent_worktree, iteration) =
            self.agent_worktree.as_mut().zip(self.iterations.last_mut()).expect("the iteration has begun");
        let findings: Vec<&Finding> = iteration.items.iter().map(|item| &item.finding).collect();
        let values = json!({
            "description": self.subject.brief.description, "findings": findings, "again": turn > 1, "failure": failure,
            "test": worktrees.project_commands.test, "failure_before": worktrees.failure_before(),
            "subjects": if self.subject.hosted.is_some() { worktrees.recent_subjects().await } else { vec![] },
            "is_merge": iteration.merge.is_some(), "unresolved": unresolved,
            "steering": prompts::guidance(worktrees.run, &key, FIXER),
        });
        let title = if turn == 1 { format!("Fix {number}") } else { format!("Fix {number}, turn {turn}") };
        let ask = Ask::new(FIXER, prompts::render(worktrees.run, "code-fix", values)?).returning(&["items"]);
        let closed = worktrees
            .edit(
                agent_worktree,
                Job {
                    key: &key,
                    title: &title,
                    ask,
                    message: "Work in progress on the review's findings",
                    required: true,
                },
            )
            .await?;

        let (_, data) = reading::split(closed.answer().unwrap_or_default(), &["items"]);
        iteration.subject = reading::phrase(&data["commit"], 100).or(iteration.subject.take());
        for said in data["items"].as_array().into_iter().flatten() {
            let is_meant = |item: &&mut Item| reading::number(&said["id"]) == Some(item.finding.id);
            if let Some(item) = iteration.items.iter_mut().find(is_meant) {
                item.claim = said["fixed"].as_bool();
                item.note = reading::phrase(&said["note"], 500).unwrap_or_default();
            }
        }
        Ok(Flow::stopped_if(closed.stopped))
    }

    /// Runs the tests and the proven findings' checks, and returns the first that fails.
    async fn try_out(&mut self, attempt: &str, diff: &Diff) -> Result<Option<Execution>> {
        let worktrees = &self.subject.worktrees;
        let (agent_worktree, iteration) =
            self.agent_worktree.as_mut().zip(self.iterations.last_mut()).expect("the iteration has begun");
        worktrees.run.phase(&format!("test {}", iteration.number), &["review"]);
        iteration.flags = worktrees.test_flags(diff);
        let untouched =
            iteration.merge.iter().flat_map(|merge| &merge.conflicts).filter(|path| diff.file(path).is_none());
        iteration.flags.extend(untouched.map(|path| format!("only one side of the conflict in {path} is kept")));
        iteration.flags.iter().for_each(|flag| worktrees.run.warn(format!("In fix {}, {flag}.", iteration.number)));
        iteration.tests = worktrees
            .test(&format!("test/{attempt}"), &format!("Tests of fix {}", iteration.number), &agent_worktree.commit)
            .await?;
        if let Some(failed) = iteration.tests.clone().filter(|tests| !tests.passed()) {
            return Ok(Some(failed));
        }
        for Item { finding, fixed, claim, request, .. } in &mut iteration.items {
            if finding.state == Standing::Proven
                && let Some(script) = &finding.check
            {
                let checked = worktrees
                    .check(
                        &format!("recheck/{attempt}/{}", finding.id),
                        &format!("Check of finding {}, again", finding.id),
                        script,
                        &agent_worktree.commit,
                    )
                    .await?;
                if !checked.passed() {
                    iteration.tests = Some(checked.clone());
                    return Ok(Some(checked));
                }
            }
            // The next review has the last word on a finding. A person is told "fixed" only on the fixer's word and git's.
            let is_touched = finding.path.as_ref().is_none_or(|path| diff.file(path).is_some());
            *fixed = finding.state == Standing::Proven
                || if request.is_some() { *claim == Some(true) && is_touched } else { claim.unwrap_or(is_touched) };
        }
        Ok(None)
    }
}
