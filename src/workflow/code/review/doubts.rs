//! The moderator settles the pairs of findings that their words leave in doubt.

use serde_json::{Value, json};

use super::merging::{Doubt, Groups};
use super::{Brief, Panel, Review, dismissals};
use crate::engine::{Ask, Closed, Run};
use crate::model::{Event, Finding, Note, Result, Seat, StepKind, text};
use crate::workflow::{prompts, reading};

/// The words decide any more, which are the least alike.
const MAX_DOUBTS: usize = 60;
const DETAIL_COLUMNS: usize = 1500;

impl Panel<'_> {
    /// Gives the review one finding for each bug that was raised, with those set aside that the user has dismissed.
    pub(super) async fn merge(
        &self,
        number: u32,
        raised: Vec<Finding>,
        brief: &Brief,
        review: &mut Review,
    ) -> Result<()> {
        let run = self.worktrees.run;
        let key = format!("match/{number}");
        if let Some(list) = journalled_list(run, number) {
            review.findings = list;
            review.stopped |= run.state().steps.get(&key).is_some_and(|step| step.stopped);
        } else {
            let recalled = dismissals::recall(self.worktrees, number, &raised, &review.shown).await?;
            let earlier: Vec<&Finding> = brief.earlier.iter().chain(&brief.closed).chain(&recalled).collect();
            let groups = Groups::new(raised);
            let mut doubts = groups.doubts(&earlier);
            doubts.truncate(MAX_DOUBTS);
            let mut answers = vec![];
            if !doubts.is_empty() && review.error.is_none() && !review.stopped {
                let ask = question(run, &key, &groups, &doubts)?;
                match self.ask_in_checkout(&key, &format!("Matching {number}"), vec![ask], &review.shown, false).await {
                    Ok(closed) => {
                        answers = answered(&doubts, &closed);
                        review.stopped = closed.stopped;
                    }
                    Err(error) => review.error = Some(error),
                }
            }
            review.findings = groups.merge(&earlier, &answers);
            dismissals::apply(&mut review.findings, &recalled);
        }
        Ok(())
    }
}

pub(super) fn list_key(number: u32) -> String {
    format!("findings/{number}/raised")
}

/// The verdicts in a journal name findings by number, so a resume keeps the list, even if an older release made it.
fn journalled_list(run: &Run, number: u32) -> Option<Vec<Finding>> {
    let wanted = list_key(number);
    run.view_model.records().iter().find_map(|record| match &record.event {
        Event::Noted { key, note: Note::Findings(findings) } if *key == wanted => Some(findings.list.clone()),
        _ => None,
    })
}

fn question(run: &Run, key: &str, groups: &Groups, doubts: &[Doubt]) -> Result<Ask> {
    // A finding is written out once, however many pairs it is in.
    let mut listed: Vec<&Finding> = vec![];
    let mut pairs = vec![];
    for doubt in doubts {
        pairs.push(groups.findings_in(doubt).map(|finding| {
            let index = listed.iter().position(|&known| known == finding).unwrap_or_else(|| {
                listed.push(finding);
                listed.len() - 1
            });
            index + 1
        }));
    }
    let describe = |finding: &&Finding| {
        let detail = text::fit(&finding.detail, DETAIL_COLUMNS);
        json!({"title": finding.title, "place": finding.place(), "detail": detail})
    };
    let findings: Vec<Value> = listed.iter().map(describe).collect();
    let steering = prompts::guidance(run, key, Seat::MODERATOR);
    let prompt =
        prompts::render(run, "code-match", json!({"findings": findings, "pairs": pairs, "steering": steering}))?;
    let has_answers = |answer: &str| {
        if read(answer).is_empty() { Err("it has no readable `pairs` list".to_owned()) } else { Ok(()) }
    };
    Ok(Ask::new(Seat::MODERATOR, prompt).of_kind(StepKind::CodeReview).returning(&["pairs"]).checked_by(has_answers))
}

fn answered<'a>(doubts: &[Doubt<'a>], closed: &Closed) -> Vec<(Doubt<'a>, bool)> {
    let answers = closed.answer().map(read).unwrap_or_default();
    let answer_to = |number| answers.iter().find(|(id, _)| *id == number).map(|&(_, is_same)| is_same);
    (1..).zip(doubts).filter_map(|(number, &doubt)| Some((doubt, answer_to(number)?))).collect()
}

/// Each pair's number, and whether it is one bug.
fn read(answer: &str) -> Vec<(usize, bool)> {
    let read_one = |entry: &Value| {
        let written = || entry["same"].as_str()?.trim().to_lowercase().parse().ok();
        Some((reading::number(&entry["id"])?, entry["same"].as_bool().or_else(written)?))
    };
    reading::split(answer, &["pairs"]).1["pairs"].as_array().into_iter().flatten().filter_map(read_one).collect()
}
