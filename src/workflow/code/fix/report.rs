//! What a fix run came to.

use serde::Serialize;

use super::checks::Checks;
use super::iteration::{Item, Iteration};
use super::{End, FixLoop};
use crate::model::{Error, Execution, Finding, Outcome, Result, Status, format, text};
use crate::workflow::code::review::{Review, Verdict};
use crate::workflow::code::wording::{last_words, tests_in_words};
use crate::workflow::code::worktrees::Delivery;
use crate::workflow::transcript::Transcript;

#[derive(Serialize)]
struct FixResult<'a> {
    #[serde(flatten)]
    review: &'a Review,
    verdict: Verdict,
    unresolved: bool,
    ended: End,
    iterations: &'a [Iteration],
    left_alone: Vec<&'a Finding>,
    unfixable: &'a [Item],
    pull: Option<&'a String>,
    /// `None` if they were not read.
    checks: Option<&'a Checks>,
    #[serde(flatten)]
    destination: Destination<'a>,
}

/// Where the fixes went.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Destination<'a> {
    Local(&'a Delivery),
    Pull {
        branch: Option<String>,
        /// The last one that was reviewed.
        commit: String,
    },
}

impl End {
    pub(super) fn in_words(self) -> &'static str {
        match self {
            Self::Clean => "The last review is clean.",
            Self::IterationLimit => "Blocking findings remain after the last iteration.",
            Self::NoProgress => "No progress was made on what remains.",
            Self::RequestsRemain => "The reviewers find nothing more, but the fixer did not meet every request.",
            Self::FindingReturned => "A finding that the fixer had dealt with was found again.",
            Self::TestsFailed => "The tests fail, so that work was not committed as a fix.",
            Self::TestsChanged => "The fix changes the tests, so it was not committed as a fix.",
            Self::AlreadyFailing => "The review finds nothing to fix, but the tests fail.",
            Self::ChecksFailed => "The review finds nothing to fix, but not every check has passed.",
            Self::ChecksPending => {
                "The review finds nothing to fix, but the checks did not end within --checks-timeout."
            }
            Self::Conflict => "The pull request still conflicts with its base.",
            Self::Merged => "The pull request has been merged.",
            Self::Closed => "The pull request has been closed.",
            Self::HeadMoved => "Someone has pushed to the pull request meanwhile, so magui pushed nothing over it.",
            Self::NotPushed => "You kept the last fix local.",
            Self::SecretFound => "The last fix seems to add a secret, so it was not pushed.",
            Self::Stopped => "You stopped the run.",
            Self::Error => "The run ended early.",
        }
    }
}

impl FixLoop<'_> {
    /// Why the loop ended, and how the last tests and checks went.
    pub(super) fn standing(&self, end: End) -> String {
        let tests = match self.iterations.last() {
            Some(last) if self.tests.is_none() => last.caveat(),
            _ => tests_in_words(self.tests.as_ref(), &[]),
        };
        let baseline = self.subject.worktrees.baseline_in_words();
        let are_stale = !self.checks.list.is_empty() && self.checks.commit != self.head;
        let stale = if are_stale { " They are from before the last commit." } else { "" };
        let unfixable = match &self.unfixable[..] {
            [] => String::new(),
            [only] => format!(" \"{}\" cannot be fixed here. {}", only.finding.title, only.note),
            several => format!(" {} findings cannot be fixed here, and the report says why.", several.len()),
        };
        format!("{}{unfixable} {tests}{baseline}{}{stale}", end.in_words(), self.checks.in_words())
    }

    /// A sentence and a space, if anything was pushed.
    pub(super) fn pushes_in_words(&self) -> String {
        let count = self.iterations.iter().filter(|iteration| iteration.pushed).count();
        match &self.subject.hosted {
            Some(hosted) if count > 0 => format!("Pushed {} to {}. ", format::plural(count, "commit"), hosted.pull.url),
            _ => String::new(),
        }
    }

    pub(super) async fn outcome(
        mut self,
        ended: Result<End>,
        whereabouts: &str,
        destination: Destination<'_>,
    ) -> Outcome {
        let run = self.subject.worktrees.run;
        let end = *ended.as_ref().unwrap_or(&End::Error);
        self.review.findings.extend(self.unmet.drain(..).map(|request| request.finding));
        // A review says nothing of a commit that came after it.
        let is_stale = self.review.commit != self.head;
        let verdict = if is_stale && self.review.verdict() == Verdict::Clean {
            Verdict::Inconclusive
        } else {
            self.review.verdict()
        };

        let headline = format!("{} {whereabouts}", self.standing(end));
        let mut report = format!("# Fixes for {}\n\n{}", self.subject.title(), headline.trim_end());
        report += &failure(self.tests.as_ref());
        report += &self.checks.markdown();
        report.extend(self.iterations.iter().map(Iteration::markdown));
        if !self.unfixable.is_empty() {
            report += "\n\n## Not given to the fixer\n";
            report.extend(self.unfixable.iter().map(|item| format!("\n- {}. {}", line(&item.finding), item.note)));
        }
        report += &format!(
            "\n\n## The last review{}\n\n{}",
            if is_stale { ", from before the last fix" } else { "" },
            self.review.markdown()
        );
        if !self.left_alone.is_empty() {
            report += "\n\n## Left alone\n\nThese are from neither the author nor a collaborator, so only you can allow them, in the dashboard.\n";
            report.extend(self.left_alone.iter().map(|request| format!("\n- {}", line(&request.finding))));
        }

        let left_alone: Vec<&Finding> = self.left_alone.iter().map(|request| &request.finding).collect();
        let pull = self.subject.hosted.as_ref().map(|hosted| &hosted.pull.url);
        let unresolved = verdict == Verdict::Findings
            || matches!(end, End::TestsFailed | End::TestsChanged)
            || self.failed_tests().is_some()
            || self.has_conflict
            || if end == End::Stopped { self.checks.is_red() } else { !self.checks.is_green() };
        let to_apply = match &destination {
            Destination::Local(delivery) => delivery.commit.clone(),
            Destination::Pull { .. } => None,
        };
        let result = FixResult {
            review: &self.review,
            verdict,
            unresolved,
            ended: end,
            iterations: &self.iterations,
            left_alone,
            unfixable: &self.unfixable,
            pull,
            checks: (!self.checks.commit.is_empty()).then_some(&self.checks),
            destination,
        };

        let moved =
            || Error::failed("the pull request's head has moved").hint("run it again, to start from the new head");
        let error = ended.err().or((end == End::HeadMoved).then(moved));
        if error.is_none() {
            Transcript::in_run_folder(run).add(&report);
            run.say_result(headline);
        }
        let status = if matches!(end, End::Stopped | End::NotPushed) { Status::Stopped } else { Status::Done };
        Outcome::of(error.map_or(Ok(status), Err), report, result).with_work(to_apply, unresolved)
    }
}

impl Iteration {
    fn markdown(&self) -> String {
        let items = self.items.iter().map(|item| {
            let note = if item.note.is_empty() { String::new() } else { format!(": {}", item.note) };
            format!(
                "- {}: {}{note}\n",
                if item.fixed && self.commit.is_some() { "Fixed" } else { "Not fixed" },
                line(&item.finding)
            )
        });
        let commit = self
            .commit
            .as_ref()
            .map(|commit| format!("Commit {commit:.7}{}. ", if self.pushed { ", pushed" } else { "" }));

        format!(
            "\n\n## Iteration {}\n\n{}\n{}{}{}{}",
            self.number,
            items.collect::<String>(),
            commit.unwrap_or_default(),
            self.caveat(),
            failure(self.tests.as_ref()),
            self.test_changes.markdown()
        )
    }
}

fn failure(tests: Option<&Execution>) -> String {
    tests.filter(|tests| !tests.passed()).map(|tests| format!("\n\n{}", last_words(tests))).unwrap_or_default()
}

fn line(finding: &Finding) -> String {
    let facts = [text::one_line(&finding.place(), 200), format!("from {}", finding.raised_by.join(", "))];
    format!("{} ({})", finding.title, facts.join(", ").trim_start_matches(", "))
}
