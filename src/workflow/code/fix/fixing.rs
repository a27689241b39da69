//! The fixer's turns, until the tests and the checks pass.

use serde_json::json;

use super::iteration::Item;
use super::{End, FIXER, FixLoop};
use crate::engine::{Ask, Place};
use crate::git::Diff;
use crate::model::{Access, Choice, Ending, Execution, Finding, Miss, Result, Standing};
use crate::workflow::code::review::shows_fault;
use crate::workflow::code::worktrees::{Job, MAX_REPAIRS, Steers, TestChanges};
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
            self.iterations.last_mut().expect("the iteration has begun").test_changes = TestChanges::default();
            let hook_failure = self.run_pre_commit(number, turn, &start).await?;
            let diff = worktrees.repo().diff(&start, self.work()).await?;
            if diff.0.is_empty() && merge.is_none() {
                return Ok(Some(End::NoProgress));
            }
            // This comes first, so that the tests' pane ends with the result of the fix.
            let doubt = self.doubt_about_kept_checks(&format!("{number}/{turn}")).await?;
            failure = match hook_failure {
                Some(failed) => Some(failed),
                None => self.try_out(&format!("{number}/{turn}"), &start, &diff).await?,
            };
            match &failure {
                Some(failed) if failed.ending == Ending::Stopped => return Ok(Some(End::Stopped)),
                Some(failed) if repairs == MAX_REPAIRS || !worktrees.can_be_repaired(failed).await? => {
                    run.miss(&format!("test {number}"), Miss::Failed);
                    return Ok(Some(End::TestsFailed));
                }
                Some(_) => repairs += 1,
                None => {
                    if let Some(doubt) = doubt {
                        run.warn(format!("In fix {number}, {doubt}."));
                        self.iterations.last_mut().expect("the iteration has begun").flags.push(doubt.to_owned());
                    }
                    let key = format!("publish/{number}/{turn}");
                    if !self.may_change_tests(&key).await? {
                        if run.steering_due_to(&key, FIXER).is_empty() {
                            return Ok(Some(End::TestsChanged));
                        }
                        turn += 1;
                        continue;
                    }
                    match self.offer(&key, &diff).await {
                        Choice::Stop => return Ok(Some(End::Stopped)),
                        Choice::Redo => {
                            self.iterations.last_mut().expect("the iteration has begun").keeps_checks = true
                        }
                        // A steer sends the fixer back to work.
                        _ if !run.steering_due_to(&key, FIXER).is_empty() => {}
                        choice => return self.publish(number, choice).await,
                    }
                }
            }
            turn += 1;
        }
    }

    /// `key` is that of the question whether to keep the fix.
    async fn may_change_tests(&self, key: &str) -> Result<bool> {
        let worktrees = &self.subject.worktrees;
        let changes = &self.iterations.last().expect("the iteration has begun").test_changes;
        // An earlier release went on without asking.
        if worktrees.run.state().decisions.contains_key(key) {
            changes.accept();
        }
        worktrees.ask_about_test_changes(key, changes, Steers::Taken).await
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
        let mut prompt = prompts::render(worktrees.run, "code-fix", values)?;
        let proven = iteration.proven();
        if iteration.keeps_checks && !proven.is_empty() {
            let request = prompts::render(worktrees.run, "code-keep-checks", json!({"findings": proven}))?;
            prompt = format!("{prompt}\n\n{request}");
        }
        let ask = Ask::new(FIXER, prompt).returning(&["items"]);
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
    async fn try_out(&mut self, attempt: &str, start: &str, diff: &Diff) -> Result<Option<Execution>> {
        let worktrees = &self.subject.worktrees;
        let (agent_worktree, iteration) =
            self.agent_worktree.as_mut().zip(self.iterations.last_mut()).expect("the iteration has begun");
        worktrees.run.phase(&format!("test {}", iteration.number), &["review"]);
        let key = &format!("test/{attempt}");
        let commit = &agent_worktree.commit;
        iteration.tests = worktrees.test(key, &format!("Tests of fix {}", iteration.number), commit).await?;
        iteration.test_changes = worktrees.compare_tests(key, start, commit, iteration.tests.as_ref()).await?;
        iteration.flags.clone_from(&iteration.test_changes.reasons);
        let untouched =
            iteration.merge.iter().flat_map(|merge| &merge.conflicts).filter(|path| diff.file(path).is_none());
        iteration.flags.extend(untouched.map(|path| format!("only one side of the conflict in {path} is kept")));
        iteration.flags.iter().for_each(|flag| worktrees.run.warn(format!("In fix {}, {flag}.", iteration.number)));
        if let Some(failed) = iteration.tests.clone().filter(|tests| !tests.passed()) {
            return Ok(Some(failed));
        }
        for Item { finding, fixed, claim, request, .. } in &mut iteration.items {
            if let Some(script) = finding.proof() {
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
        self.find_regression(attempt).await
    }

    /// Runs the checks of earlier fixes, and returns the first that shows its fault again.
    async fn find_regression(&mut self, attempt: &str) -> Result<Option<Execution>> {
        let worktrees = &self.subject.worktrees;
        let work = self.work().to_owned();
        let (current, earlier) = self.iterations.split_last_mut().expect("the iteration has begun");
        for iteration in earlier.iter().filter(|iteration| iteration.commit.is_some()) {
            for Item { finding, .. } in &iteration.items {
                let Some(script) = finding.proof() else { continue };
                let key = format!("recheck/{attempt}/{}/{}", iteration.number, finding.id);
                let title = format!("Check of finding {} of review {}, again", finding.id, iteration.number);
                let checked = worktrees.check(&key, &title, script, &work).await?;
                // Later work may rightly have renamed what the check uses, so another failure does not count.
                if checked.ending == Ending::Stopped || shows_fault(finding, &checked) {
                    current.tests = Some(checked.clone());
                    return Ok(Some(checked));
                }
            }
        }
        Ok(None)
    }
}
