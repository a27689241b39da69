//! One review of a change: reviewers read it alone, code merges and places what they found, and another agent
//! tries to refute each blocking finding.

mod answer;
mod aside;
mod curate;
mod dismissals;
mod doubts;
mod guidelines;
mod likeness;
mod matching;
mod merging;
mod parts;
mod places;
mod proof;
mod report;
mod symptom;
mod verify;

use std::collections::{HashMap, HashSet};

use serde::Serialize;
use serde_json::json;

pub use self::curate::{ask_to_send_back, curate};
pub use self::matching::{fit, match_earlier};
pub use self::parts::pieces;
pub use self::report::{blocking_in_words, finding_in_full, sarif};
pub use self::symptom::shows_fault;

use self::parts::Piece;
use super::worktrees::Worktrees;
use crate::engine::{Ask, Closed, Place, Run};
use crate::git::{Diff, Entry, Unseen};
use crate::model::{Access, Error, Finding, Findings, Note, Result, Seat, StepKind};
use crate::workflow::{name_seats, prompts};

/// For work that magui's own agents built. The second is of what was fixed after the first.
pub const MAX_REVIEWS: u32 = 2;

/// The change, and what reviewers are told about it.
#[derive(Clone, Default)]
pub struct Brief {
    pub base: String,
    /// The latest commit of the branch that `base` is on, where there is such a branch.
    pub base_tip: Option<String>,
    pub head: String,
    /// The user's changes that `head` does not hold.
    pub unseen: Unseen,
    pub description: String,
    /// What people have said of it already.
    pub feedback: String,
    /// What earlier reviews by magui found. These are to be reported again if they still hold.
    pub earlier: Vec<Finding>,
    /// Earlier findings that were resolved or dismissed. New ones are matched with these too.
    pub closed: Vec<Finding>,
    pub contract: String,
    /// Agents made it to do a task. That may have been to mend a fault of the base, so no finding counts as older.
    pub has_task: bool,
    /// The seats whose agents wrote each file, which then do not review it.
    pub authors: HashMap<String, Vec<String>>,
    /// What is known not to have been read.
    pub unread: Vec<Unread>,
}

pub struct Panel<'a> {
    pub worktrees: &'a Worktrees<'a>,
    pub seats: Vec<String>,
    /// Run the verifiers' checks without asking.
    pub run_checks: bool,
}

#[derive(Default, Serialize)]
pub struct Review {
    /// A result names its own commit, which may be a later one.
    #[serde(skip)]
    pub commit: String,
    pub findings: Vec<Finding>,
    /// The agents that answered.
    pub reviewers: Vec<String>,
    pub failed: Vec<Failed>,
    pub unread: Vec<Unread>,
    #[serde(skip)]
    pub diff: Diff,
    /// The commit in the reviewers' checkout, which also has what is staged or in submodules.
    #[serde(skip)]
    shown: String,
    /// What the repository asks of its reviewers.
    #[serde(skip)]
    guidelines: String,
    /// Someone answered for every part that was put to the reviewers.
    #[serde(skip)]
    pub is_complete: bool,
    #[serde(skip)]
    pub stopped: bool,
    /// What cut it short. A resume takes it up there.
    #[serde(skip)]
    pub error: Option<Error>,
}

#[derive(Serialize)]
pub struct Failed {
    pub agent: String,
    pub reason: String,
}

#[derive(Clone, Serialize)]
pub struct Unread {
    pub what: String,
    pub why: &'static str,
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Clean,
    Findings,
    Inconclusive,
}

impl Verdict {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Clean => "The review is clean.",
            Self::Findings => "Blocking findings remain.",
            Self::Inconclusive => "Not reviewed in full.",
        }
    }
}

impl Review {
    pub fn verdict(&self) -> Verdict {
        match (self.findings.iter().any(Finding::blocks), self.is_complete) {
            (true, _) => Verdict::Findings,
            (false, true) => Verdict::Clean,
            (false, false) => Verdict::Inconclusive,
        }
    }

    /// A review cannot clear a commit that came after it.
    pub fn verdict_on(&self, commit: &str) -> Verdict {
        match self.verdict() {
            Verdict::Clean if self.commit != commit => Verdict::Inconclusive,
            verdict => verdict,
        }
    }

    /// As `why_inconclusive`, but work that has nothing for a reviewer to read needs no review.
    pub fn why_partly_read(&self) -> Option<Error> {
        if self.reviewers.is_empty() && !self.has_too_large_file() { None } else { self.why_inconclusive() }
    }

    fn has_too_large_file(&self) -> bool {
        self.unread.iter().any(|unread| unread.why == aside::TOO_LARGE)
    }

    /// For a review that nothing cut short, and that still says nothing.
    pub fn why_inconclusive(&self) -> Option<Error> {
        let message = if self.reviewers.is_empty() && self.failed.is_empty() {
            "every changed file is binary, generated, too large, a lock file or a submodule"
        } else {
            "part of the change was not read"
        };
        (self.verdict() == Verdict::Inconclusive && !self.stopped).then(|| {
            Error::failed(format!("the review is inconclusive: {message}")).hint("the report names what was not read")
        })
    }

    /// What the user has dismissed stays so when it is raised again.
    pub fn dismiss_again(&mut self, mut dismissed: Vec<Finding>) {
        // Those hold only while their code is unchanged, which each review checks anew.
        dismissed.retain(|old| !old.is_recalled());
        dismissals::apply(&mut self.findings, &dismissed);
    }

    /// The findings as they stand while the agents are still at them.
    fn interim_note(&self, number: u32) -> Note {
        Note::Findings(Findings { review: number, is_final: false, list: self.findings.clone() })
    }
}

/// Gives the moderator its pane and each agent of the roster a seat, and returns those seats.
pub fn seat_reviewers(run: &Run) -> Vec<String> {
    run.reserve(Seat::MODERATOR, &run.spec().moderator);
    name_seats(run.spec().roster.iter(), |seat, agent| run.reserve(seat, agent))
}

impl Panel<'_> {
    /// `later` names the phases that follow this review.
    pub async fn review(&self, number: u32, brief: &Brief, later: &[&str]) -> Result<Review> {
        let run = self.worktrees.run;
        let repo = self.worktrees.repo();
        let suffix = if number == 1 { String::new() } else { format!(" {number}") };
        run.phase(&format!("review{suffix}"), &[&["verify"], later].concat());
        let [base, shown] = repo.with_unseen(&brief.unseen, &brief.base, &brief.head).await?;
        let (diff, pieces, mut unread) = pieces(repo, &base, &shown).await?;
        unread.extend(brief.unread.iter().cloned());
        run.note(format!("review/{number}/diff"), diff.note("Under review", &base, &shown));
        let aside = unread.iter().take(10).map(|unread| format!("\n- Not read: {} ({})", unread.what, unread.why));
        run.say(
            format!("review/{number}"),
            format!("Review{suffix}"),
            format!("{}.\n{}", diff.summary(), aside.collect::<String>()),
        );

        let guidelines = self.guidelines(brief).await?;
        let mut review = Review { commit: brief.head.clone(), diff, shown, unread, guidelines, ..Review::default() };
        let unfixed = self.still_proven(number, brief).await?;
        let raised = self.read(number, brief, &pieces, &mut review).await?;
        let raised = places::locate(raised, self.worktrees, &review).await?;
        self.merge(number, raised, brief, &mut review).await?;
        review.carry_over(unfixed);
        dismissals::stamp(self.worktrees, &mut review.findings, &review.shown).await?;
        if review.error.is_none() {
            run.note(doubts::list_key(number), review.interim_note(number));
        }
        if review.error.is_none() && !review.stopped && review.findings.iter().any(Finding::blocks) {
            run.phase(&format!("verify{suffix}"), later);
            review.error = self.verify(number, brief, &mut review).await.err();
        }
        Ok(review)
    }

    /// Puts each part of the diff to the reviewers, and returns all that they raise.
    async fn read(&self, number: u32, brief: &Brief, pieces: &[Piece], review: &mut Review) -> Result<Vec<Finding>> {
        let run = self.worktrees.run;

        let wrote =
            |seat: &String, piece: &Piece| brief.authors.get(&piece.path).is_some_and(|authors| authors.contains(seat));
        let may_read =
            |seat: &String, piece: &Piece| !wrote(seat, piece) || self.seats.iter().all(|other| wrote(other, piece));
        let shares: Vec<_> = self
            .seats
            .iter()
            .map(|seat| parts::pack(pieces.iter().enumerate().filter(|(_, piece)| may_read(seat, piece))))
            .collect();
        let mut raised = vec![];
        let mut read = HashSet::<usize>::new();
        for part in 0..shares.iter().map(Vec::len).max().unwrap_or(0).min(parts::MAX_PARTS) {
            let key = format!("review/{number}#{}", part + 1);
            let due: Vec<_> = self.seats.iter().zip(&shares).filter(|(_, share)| part < share.len()).collect();
            let asks = due.iter().map(|(seat, share)| {
                let diff: String = share[part].iter().map(|&index| pieces[index].patch.as_str()).collect();
                let values = json!({
                    "description": brief.description, "feedback": brief.feedback, "earlier": brief.earlier, "contract": brief.contract,
                    "diff": diff, "part": part + 1, "parts": share.len(), "steering": prompts::guidance(run, &key, seat),
                    "has_unseen": review.shown != review.commit, "guidelines": review.guidelines,
                });
                let prompt = prompts::render(run, "code-review", values)?;
                let ask = Ask::new(seat, prompt.as_str()).of_kind(StepKind::CodeReview).returning(&["findings"]);
                let needs_verdict = answer::needs_verdict(run.agent_at(seat), &run.spec().templates["code-review"]);
                Ok(ask.steerable().checked_by(move |answer| answer::check(answer, &prompt, needs_verdict)))
            });
            let title =
                format!("Review {number}{}", if part > 0 { format!(", part {}", part + 1) } else { String::new() });
            let asked = self.ask_in_checkout(&key, &title, asks.collect::<Result<_>>()?, &review.shown, true).await;
            for (seat, share) in &due {
                let Some(turn) = run.state().call(&key, seat).and_then(|call| call.last.clone()) else { continue };
                match &turn.failure {
                    Some(_) if review.failed.iter().any(|failed| failed.agent == turn.agent) => {}
                    Some(failure) => review.failed.push(Failed { agent: turn.agent, reason: failure.to_string() }),
                    None => {
                        let found = answer::read(&turn.text).unwrap_or_default();
                        raised.extend(
                            found.into_iter().map(|finding| Finding { raised_by: vec![turn.agent.clone()], ..finding }),
                        );
                        if answer::could_not_review(&turn.text) {
                            let reason = "it could not review all of the change".to_owned();
                            review.failed.push(Failed { agent: turn.agent, reason });
                            continue;
                        }
                        review.reviewers.extend(Some(turn.agent).filter(|agent| !review.reviewers.contains(agent)));
                        read.extend(&share[part]);
                    }
                }
            }
            (review.stopped, review.error) =
                asked.map_or_else(|error| (false, Some(error)), |closed| (closed.stopped, None));
            if review.stopped || review.error.is_some() {
                break;
            }
        }
        let mut missed: Vec<&String> = (0..)
            .zip(pieces)
            .filter(|(index, _): &(usize, _)| !read.contains(index))
            .map(|(_, piece)| &piece.path)
            .collect();
        missed.dedup();
        // A fix may have undone all of the change.
        review.is_complete = missed.is_empty() && (!review.reviewers.is_empty() || review.diff.0.is_empty());
        review.is_complete &= !review.has_too_large_file();
        // The reviewer that a stop cut off might have been the one to find something.
        review.is_complete &= !review.stopped;
        review.unread.extend(missed.into_iter().map(|path| Unread { what: path.clone(), why: "no reviewer read it" }));
        Ok(raised)
    }

    /// Asks seats in fresh conversations, in a checkout of the commit.
    async fn ask_in_checkout(
        &self,
        key: &str,
        title: &str,
        asks: Vec<Ask>,
        commit: &str,
        required: bool,
    ) -> Result<Closed> {
        let run = self.worktrees.run;
        let is_due = run.state().steps.get(key).is_none_or(|step| !step.closed);
        let checkout = if is_due { Some(self.worktrees.review_worktree(commit).await?) } else { None };
        let place = Place { dir: self.worktrees.folder("review")?, access: Access::ReadOnly };
        let mut unconfined = vec![];
        for ask in &asks {
            run.sit(key, &ask.seat, place.clone()).await;
            unconfined
                .extend(run.state().seats[&ask.seat].seat.unconfined.then(|| run.agent_at(&ask.seat).name.as_str()));
        }
        let asked =
            if required { run.ask_all(key, title, asks).await } else { run.ask_optional(key, title, asks).await };
        if let Some(checkout) = checkout
            && !unconfined.is_empty()
        {
            let changed = self
                .worktrees
                .repo()
                .entries(&checkout.last_capture().await?, &checkout.capture_without_links().await?)
                .await?;
            let names: Vec<_> = changed.iter().take(20).map(Entry::name).collect();
            if !names.is_empty() {
                run.warn(format!("Files of the checkout changed during the read-only step {title}, and are put back: {}. These agents were able to write: {}.", names.join(", "), unconfined.join(", ")));
            }
        }
        asked
    }
}
