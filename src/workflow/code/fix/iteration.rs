//! One iteration, from its review to whether the loop goes on.

use serde::Serialize;
use tokio::time::Instant;

use super::conflicts::Merge;
use super::requests::Request;
use super::{End, FixLoop};
use crate::github::inert_message;
use crate::model::{Execution, Finding, Result, Standing, text};
use crate::workflow::code::review::{Brief, fit, match_earlier};
use crate::workflow::code::wording::tests_in_words;
use crate::workflow::code::worktrees::{CommitStyle, TestChanges};

#[derive(Default, Serialize)]
pub struct Iteration {
    pub number: u32,
    pub items: Vec<Item>,
    /// The last run of the tests; `None` if there was none.
    pub tests: Option<Execution>,
    pub test_changes: TestChanges,
    pub flags: Vec<String>,
    /// `None` if the work did not pass.
    pub commit: Option<String>,
    pub pushed: bool,
    /// The fixer is to add the proven findings' checks to the project's tests.
    #[serde(skip)]
    pub keeps_checks: bool,
    /// The fixer's subject for the commit.
    #[serde(skip)]
    pub subject: Option<String>,
    /// As the user last saw it.
    #[serde(skip)]
    pub commit_message: String,
    /// It merges the base branch, and does nothing else.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merge: Option<Merge>,
}

/// One thing that the fixer was given.
#[derive(Serialize)]
pub struct Item {
    #[serde(flatten)]
    pub finding: Finding,
    pub fixed: bool,
    /// What the fixer said of it.
    pub note: String,
    /// Whether the fixer said that it had fixed it, if it said either.
    #[serde(skip)]
    pub claim: Option<bool>,
    #[serde(skip)]
    pub request: Option<Request>,
}

impl Item {
    pub fn new(finding: Finding, request: Option<Request>) -> Self {
        Self { finding, fixed: false, note: String::new(), claim: None, request }
    }
}

impl Iteration {
    /// The parents of its commit, given the commit that it began from.
    pub fn parents<'a>(&'a self, head: &'a str) -> Vec<&'a str> {
        [head].into_iter().chain(self.merge.as_ref().map(|merge| merge.theirs.as_str())).collect()
    }

    pub fn caveat(&self) -> String {
        tests_in_words(self.tests.as_ref(), &self.flags) + self.test_changes.in_words()
    }

    pub fn message(&self, style: &CommitStyle) -> String {
        if let Some(Merge { branch, conflicts, .. }) = &self.merge {
            return inert_message(&format!(
                "Merge branch '{branch}'\n\nConflicts were resolved in {}.",
                conflicts.join(", ")
            ));
        }
        let fixed: Vec<&Finding> = self.items.iter().filter(|item| item.fixed).map(|item| &item.finding).collect();
        let subject = match fixed[..] {
            [only] => format!("Fix: {}", text::one_line(&only.title, 66)),
            _ => "Fix what the review found".to_owned(),
        };
        let subject = self.subject.clone().unwrap_or_else(|| style.subject(&subject));
        let lines = fixed.iter().map(|finding| {
            format!("- {} ({}; raised by {})\n", finding.title, finding.place(), finding.raised_by.join(", "))
        });
        inert_message(&format!(
            "{subject}\n\n{}\n{}",
            lines.collect::<String>(),
            self.flags.iter().map(|flag| format!("Note, {flag}\n")).collect::<String>()
        ))
    }
}

impl FixLoop<'_> {
    /// `Some` once the loop is to end.
    pub(super) async fn iterate(&mut self, number: u32, is_last_look: bool) -> Result<Option<End>> {
        let began = Instant::now();
        // GitHub runs no workflow for a pull request that conflicts, so that comes first.
        if let Some(merge) = self.find_conflict(number).await? {
            return if is_last_look {
                Ok(Some(End::Conflict))
            } else {
                self.fix(Iteration::of_merge(number, merge)).await
            };
        }
        // The checks run meanwhile.
        self.look(number).await?;
        let has_returned = self.mark_returned_findings();
        if self.review.stopped {
            return Ok(Some(End::Stopped));
        }
        let has_findings = self.review.findings.iter().any(Finding::blocks);
        if !has_findings && self.test_head(number).await?.is_stopped() {
            return Ok(Some(End::Stopped));
        }
        if let Some(end) = self.wait_for_checks(number, began).await? {
            return Ok(Some(end));
        }
        if has_returned {
            return Ok(Some(End::FindingReturned));
        }
        if is_last_look && has_findings {
            return Ok(Some(End::IterationLimit));
        }
        let items = if is_last_look {
            Some(vec![])
        } else {
            let mut others = self.failures(number).await?;
            if !has_findings {
                others.extend(self.steers_as_requests(number));
            }
            self.choose(number, others).await
        };
        let Some(items) = items else { return Ok(Some(End::Stopped)) };
        let items = self.without_unfixable(items).await?;
        if items.is_empty() {
            return self.review.why_inconclusive().map_or(Ok(Some(self.end_with_nothing_to_do())), Err);
        }
        self.fix(Iteration { number, items, keeps_checks: self.keeps_checks, ..Iteration::default() }).await
    }

    /// Returns whether the review has found again what a fix had dealt with.
    fn mark_returned_findings(&mut self) -> bool {
        let is_in_head =
            |iteration: &&mut Iteration| if self.pushes { iteration.pushed } else { iteration.commit.is_some() };
        let committed = self.iterations.iter_mut().filter(is_in_head);
        let mut fixed: Vec<_> =
            committed.flat_map(|iteration| &mut iteration.items).filter(|item| item.fixed).collect();
        let mut has_returned = false;
        let fit_if_blocking = |old: &Finding, new: &Finding| if new.blocks() { fit(old, new) } else { None };
        let matches = match_earlier(&self.review.findings, fixed.iter().map(|item| &item.finding), fit_if_blocking);
        for index in matches.into_iter().flatten() {
            let item = &mut fixed[index];
            item.fixed = false;
            item.note = "a later review found it again".to_owned();
            has_returned = true;
        }
        has_returned
    }

    async fn fix(&mut self, iteration: Iteration) -> Result<Option<End>> {
        let number = iteration.number;
        if self.has_head_moved(&format!("head/{number}")).await? {
            return Ok(Some(End::HeadMoved));
        }
        self.iterations.push(iteration);
        let ended = self.fix_and_publish(number).await;
        let iteration = self.iterations.last().expect("it was just added");
        if iteration.commit.is_some() {
            self.tests = None;
            self.has_conflict = false;
        }
        let unmet = iteration
            .items
            .iter()
            .filter(|item| item.finding.state == Standing::Requested && !(item.fixed && iteration.commit.is_some()));
        self.unmet.extend(unmet.filter_map(|item| {
            let finding = Finding { reason: item.note.clone(), ..item.finding.clone() };
            Some(Request { finding, ..item.request.clone()? })
        }));
        Ok(ended?.map(|end| if end == End::NoProgress { self.end_with_nothing_to_do() } else { end }))
    }

    fn end_with_nothing_to_do(&self) -> End {
        match () {
            () if self.review.findings.iter().any(Finding::blocks) => End::NoProgress,
            () if self.failed_tests().is_some() => End::AlreadyFailing,
            () if self.checks.is_red() => End::ChecksFailed,
            () if !self.checks.is_green() => End::ChecksPending,
            () if self.unmet.iter().any(|request| request.finding.blocks()) => End::RequestsRemain,
            () => End::Clean,
        }
    }

    async fn look(&mut self, number: u32) -> Result<()> {
        // A watch comes back to a commit when only its comments or checks have changed.
        if self.review.commit == self.head {
            return Ok(());
        }
        let first = &self.subject.brief;
        let tried = self
            .iterations
            .iter()
            .flat_map(|iteration| &iteration.items)
            .map(|item| &item.finding)
            .filter(|finding| !matches!(finding.state, Standing::Requested | Standing::Failing))
            // Their checks have been run on each fix already.
            .map(|finding| Finding { check: None, ..finding.clone() });
        let brief = Brief {
            base: self.base.fork_point.clone(),
            head: self.head.clone(),
            earlier: first.earlier.iter().cloned().chain(tried).collect(),
            closed: first.closed.iter().chain(&self.dismissed).cloned().collect(),
            ..first.clone()
        };
        self.review = self.panel.review(number, &brief, &["fix", "test"]).await?;
        self.review.dismiss_again(self.dismissed.clone());
        self.review.error.take().map_or(Ok(()), Err)
    }
}
