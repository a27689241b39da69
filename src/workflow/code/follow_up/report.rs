//! What a follow-up came to.

use serde::Serialize;
use serde_json::{Value, json};

use super::change::Change;
use crate::engine::Run;
use crate::model::{Deliverable, Execution, Finding, FollowUp, Outcome, Status, Steer, Turn, text};
use crate::workflow::Flow;
use crate::workflow::code::changes::title_of;
use crate::workflow::code::review::Verdict;
use crate::workflow::code::wording::{UNRESOLVED, last_words, tests_in_words};
use crate::workflow::code::worktrees::{Delivery, KeptWork, TestChanges};
use crate::workflow::transcript::{Transcript, nested};

/// The fields that take the place of those in the result before.
#[derive(Serialize)]
struct Changed<'a> {
    tests: Option<&'a Execution>,
    test_changes: &'a TestChanges,
    flags: &'a [String],
    verdict: Verdict,
    findings: &'a [Finding],
    unresolved: bool,
    #[serde(flatten)]
    delivery: &'a Delivery,
}

impl Change<'_> {
    fn verdict(&self) -> Verdict {
        self.review.as_ref().map_or(Verdict::Inconclusive, |review| review.verdict_on(&self.commit))
    }

    fn is_unresolved(&self) -> bool {
        if !self.is_changed() {
            return self.was_unresolved;
        }
        self.tests.as_ref().is_some_and(Execution::failed)
            || self.test_changes.is_pending()
            || self.verdict() == Verdict::Findings
    }

    /// Whether it has passed. If nobody changed it, the outcome before says so.
    pub fn is_sound(&self, before: &Outcome) -> bool {
        if !self.is_changed() {
            return before.status == Status::Done && !self.was_unresolved;
        }
        let is_read = self.review.as_ref().is_some_and(|review| review.why_partly_read().is_none());
        is_read && !self.is_unresolved()
    }

    pub fn caveat(&self) -> String {
        match (self.is_changed(), self.was_unresolved) {
            (true, _) => format!(
                "{}{} {}",
                tests_in_words(self.tests.as_ref(), &self.flags),
                self.test_changes.in_words(),
                self.verdict().in_words()
            ),
            (false, true) => format!("The result is as it was. {UNRESOLVED}"),
            (false, false) => "The result is as it was.".to_owned(),
        }
    }

    fn headline(&self, delivery: &Delivery, flow: Flow) -> String {
        let whose = self.rival.map(|seat| format!("{}: ", self.worktrees.run.state().label(seat)));
        let standing = match flow {
            Flow::GoOn => self.caveat(),
            Flow::Stopped => "You stopped the run, so the change is unfinished.".to_owned(),
        };
        format!("{}{standing} {}", whose.unwrap_or_default(), delivery.report)
    }

    fn details(&self) -> String {
        let state = self.worktrees.run.state();
        let said = |turn: &Turn| format!("\n\n## {}\n\n{}", state.label(&turn.seat), nested(&turn.text, 2));
        let mut details: String = self.turns.iter().map(said).collect();
        let failed = self.tests.iter().filter(|tests| !tests.passed());
        details.extend(failed.map(|tests| format!("\n\n## Tests\n\n{}", last_words(tests))));
        details += &self.test_changes.markdown();
        details.extend(self.review.iter().map(|review| format!("\n\n## Review\n\n{}", review.markdown())));
        details
    }
}

/// The first of the changes becomes the run's result.
pub(super) fn outcome(
    run: &Run,
    follow_up: &FollowUp,
    kept: &KeptWork,
    changes: &[(Change<'_>, Delivery)],
    flow: Flow,
) -> Outcome {
    let (first, delivery) = &changes[0];
    let headlines: Vec<String> = changes.iter().map(|(change, delivery)| change.headline(delivery, flow)).collect();
    let headlines = headlines.join("\n\n");
    let details: String = changes.iter().map(|(change, _)| change.details()).collect();
    let request = text::one_line(title_of(&Steer::joined(&follow_up.steers)), 200);
    let report = format!("# Follow-up {}: {request}\n\n{headlines}{details}", run.state().follow_ups.len());

    let unread = first.review.as_ref().filter(|_| !first.is_unresolved()).and_then(|review| review.why_partly_read());
    let error = delivery.error.clone().or(unread);
    if error.is_none() {
        Transcript::in_run_folder(run).add_below(&report);
        run.say_result(headlines);
    }
    let status = if flow.is_stopped() { Status::Stopped } else { Status::Done };
    let mut outcome = Outcome::of(error.map_or(Ok(status), Err), report, result(follow_up, changes))
        .with_work(delivery.commit.clone(), first.is_unresolved());
    for (earlier, _) in kept.results.iter().filter(|(earlier, _)| earlier.seat.is_some()) {
        let changed = changes.iter().find(|(change, _)| change.rival == earlier.seat.as_deref());
        outcome.deliverables.push(changed.map_or(earlier.clone(), |(change, _)| Deliverable {
            seat: earlier.seat.clone(),
            commit: change.worktrees.as_edited(&change.commit),
            unresolved: change.is_unresolved(),
        }));
    }
    outcome
}

/// The workflow's own result, with the fields that the change has made untrue replaced, and a list of the follow-ups.
fn result(follow_up: &FollowUp, changes: &[(Change<'_>, Delivery)]) -> Value {
    let (first, delivery) = &changes[0];
    let mut result = follow_up.after.result.clone();
    let is_news = first.is_changed() || delivery.applied || result["commit"] != json!(delivery.commit);
    let replaced = if first.is_changed() {
        json!(Changed {
            tests: first.tests.as_ref(),
            test_changes: &first.test_changes,
            flags: &first.flags,
            verdict: first.verdict(),
            findings: first.review.as_ref().map_or(&[], |review| &review.findings),
            unresolved: first.is_unresolved(),
            delivery,
        })
    } else {
        json!(is_news.then_some(delivery))
    };
    for (field, value) in replaced.as_object().into_iter().flatten() {
        result[field] = value.clone();
    }
    result["answer"] = json!(first.turns.last().map(|turn| &turn.text));

    let turns = changes.iter().flat_map(|(change, _)| &change.turns);
    let answers: Vec<Value> =
        turns.map(|turn| json!({"seat": turn.seat, "agent": turn.agent, "text": turn.text})).collect();
    let mut follow_ups = result["follow_ups"].as_array().cloned().unwrap_or_default();
    follow_ups.push(json!({"requests": follow_up.steers, "answers": answers}));
    result["follow_ups"] = follow_ups.into();
    result
}
