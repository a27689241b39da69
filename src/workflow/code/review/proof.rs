//! Running the checks that verifiers offer: on the change, on its base, and again after a fix.

use super::symptom::shows_fault;
use super::{Brief, Panel, Review, fit, match_earlier};
use crate::git::Change;
use crate::model::{Choice, Ending, Execution, Finding, Gate, Result, Standing, text};
use crate::workflow::Flow;

impl Panel<'_> {
    /// Runs the check of the finding at `index`, if that is allowed, and sets its state by what the check shows.
    pub(super) async fn prove(&self, number: u32, brief: &Brief, review: &mut Review, index: usize) -> Result<Flow> {
        let run = self.worktrees.run;
        let finding = &review.findings[index];
        let key = format!("check/{number}/{}", finding.id);
        let title = format!("Check of finding {}", finding.id);
        let script = finding.check.as_deref().unwrap_or_default();

        let choice = self.ask_to_check(&key, finding).await;
        let mut is_stopped = choice == Choice::Stop;
        let (state, result) = if choice == Choice::Allow {
            let base_key = format!("{key}/base");
            // An earlier release did not try the base, and the run has gone on from what it concluded.
            let has_run = |key| run.state().executions.contains_key(key);
            let is_past = has_run(&key) && !has_run(&base_key);
            // The base comes first, so that the tests' pane ends with the result on the change.
            let mut on_base = None;
            if !is_past && self.may_be_older(finding, brief, review).await {
                let title = format!("{title}, before the change");
                on_base = Some(self.worktrees.check(&base_key, &title, script, &brief.base).await?);
            }
            let on_change = self.worktrees.check(&key, &title, script, &review.commit).await?;
            is_stopped = on_change.ending == Ending::Stopped;
            conclude(finding, &on_change, on_base.as_ref())
        } else {
            (finding.state, "Its check was not run.".to_owned())
        };
        let finding = &mut review.findings[index];
        finding.state = state;
        finding.reason = format!("{} {result}", finding.reason).trim().to_owned();
        let key = format!("findings/{number}/checked-{}", finding.id);
        run.note(key, review.interim_note(number));
        Ok(Flow::stopped_if(is_stopped))
    }

    async fn ask_to_check(&self, key: &str, finding: &Finding) -> Choice {
        let run = self.worktrees.run;
        // An answer from before a resume stands, whatever the machine has now.
        let was_asked = run.state().decisions.contains_key(key);
        if self.run_checks || !was_asked && run.has_sandbox().await {
            return Choice::Allow;
        }
        let setup = self.worktrees.project_commands.setup.as_ref().map(|setup| format!(", after `{setup}`"));
        let question = format!(
            "{} offers this check for \"{}\". Run it without a sandbox, in a copy of the code{}?\n{}",
            finding.verifier.as_deref().unwrap_or_default(),
            text::one_line(&finding.title, 60),
            setup.unwrap_or_default(),
            finding.check.as_deref().unwrap_or_default()
        );
        let gate = Gate::new(key, question, Choice::Refuse)
            .offer(Choice::Allow, "run it")
            .offer(Choice::Refuse, "skip it")
            .offer(Choice::Stop, "stop");
        run.gate(gate).await.choice
    }

    /// A check of a file that the base lacks would fail there whatever the file holds.
    async fn may_be_older(&self, finding: &Finding, brief: &Brief, review: &Review) -> bool {
        let file = finding.path.as_ref().and_then(|path| review.diff.file(path));
        let is_new = file.is_some_and(|file| file.change == Change::New || file.renamed_from.is_some());
        // Before a repository's first commit, the base is an empty tree.
        let has_base = self.worktrees.repo().resolve(&brief.base).await.is_some();
        finding.expect.is_some() && !brief.has_task && !is_new && has_base
    }

    /// The proven findings of the review before, whose checks do not pass yet.
    pub(super) async fn still_proven(&self, number: u32, brief: &Brief) -> Result<Vec<Finding>> {
        let run = self.worktrees.run;
        let mut unfixed = vec![];
        for finding in &brief.earlier {
            let Some(script) = finding.proof() else { continue };
            let key = format!("check/{number}/earlier-{}", finding.id);
            // An earlier release began this review without.
            if run.state().steps.contains_key(&format!("review/{number}#1"))
                && !run.state().executions.contains_key(&key)
            {
                continue;
            }
            let title = format!("Check of finding {}, again", finding.id);
            let checked = self.worktrees.check(&key, &title, script, &brief.head).await?;
            if !checked.passed() {
                let reason =
                    format!("An earlier review proved it. magui ran its check again, which {}.", checked.verdict());
                unfixed.push(Finding { reason, ..finding.clone() });
            }
        }
        Ok(unfixed)
    }
}

impl Review {
    /// A finding stays until its check passes, whether or not a reviewer raises it again.
    pub(super) fn carry_over(&mut self, unfixed: Vec<Finding>) {
        let matches = match_earlier(&self.findings, &unfixed, fit);
        for (index, old) in unfixed.into_iter().enumerate() {
            let Some(raised) = matches.iter().position(|matched| *matched == Some(index)) else {
                let id = self.findings.iter().map(|finding| finding.id).max().unwrap_or(0) + 1;
                self.findings.push(Finding { id, suggestion: None, ..old });
                continue;
            };
            let new = &mut self.findings[raised];
            let Finding { severity, state, reason, verifier, check, expect, .. } = old;
            let severity = severity.min(new.severity);
            *new = Finding { severity, state, reason, verifier, check, expect, ..new.clone() };
        }
    }
}

/// The finding's state after its check has run, and a sentence that says why.
fn conclude(finding: &Finding, on_change: &Execution, on_base: Option<&Execution>) -> (Standing, String) {
    if !shows_fault(finding, on_change) {
        let (state, words) = match on_change.ending {
            Ending::Exit(0) => (Standing::Unverified, "But its check passed, so the problem was not reproduced."),
            Ending::Exit(_) if finding.expect.is_none() => {
                (finding.state, "Its check failed, but the verifier did not say what that failure should print.")
            }
            Ending::Exit(_) => (finding.state, "Its check failed, but for another reason."),
            _ => return (finding.state, format!("Its check {}.", on_change.verdict())),
        };
        return (state, words.to_owned());
    }
    let (state, before) = match on_base {
        None => (Standing::Proven, String::new()),
        Some(on_base) if shows_fault(finding, on_base) && on_base.ending == on_change.ending => {
            (Standing::Older, " It fails in the same way before the change.".to_owned())
        }
        Some(on_base) if matches!(on_base.ending, Ending::Exit(1..)) => {
            (Standing::Proven, " Before the change, it failed for another reason.".to_owned())
        }
        Some(on_base) => (Standing::Proven, format!(" Before the change, it {}.", on_base.verdict())),
    };
    (state, format!("magui ran its check, which {}.{before}", on_change.verdict()))
}
