//! Another agent tries to refute each blocking finding, and magui runs the checks that it offers.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{Brief, Panel, Review, merging};
use crate::engine::Ask;
use crate::model::{Cause, Finding, Result, Seat, Standing, StepKind, Turn, text};
use crate::workflow::{prompts, reading};

const FINDINGS_PER_TURN: usize = 10;
const MAX_VERIFIED: usize = 60;
/// A person has to read a check before allowing it.
const MAX_CHECK_BYTES: usize = 4000;

/// What a verifier said of one finding.
struct Judgement {
    id: usize,
    state: Standing,
    reason: String,
    duplicate_of: Option<usize>,
    check: Option<String>,
    expect: Option<String>,
}

impl Panel<'_> {
    pub(super) async fn verify(&self, number: u32, brief: &Brief, review: &mut Review) -> Result<()> {
        let run = self.worktrees.run;
        // Stored, since a seat may be handed to another agent later.
        let assigning = async { Ok(Vec::from_iter(self.assign(review))) };
        let shares = run.effect(&format!("verifiers/{number}"), assigning).await?;
        for finding in review.findings.iter_mut().filter(|finding| is_due(finding)) {
            finding.reason = "No verifier got to it.".to_owned();
        }
        let mut judgements = vec![];
        for batch in 0..shares.iter().map(|(_, ids)| ids.len().div_ceil(FINDINGS_PER_TURN)).max().unwrap_or(0) {
            let key = format!("verify/{number}#{}", batch + 1);
            let due: Vec<(&String, &[usize])> = shares
                .iter()
                .filter_map(|(seat, ids)| Some((seat, ids.chunks(FINDINGS_PER_TURN).nth(batch)?)))
                .collect();
            let asks = due.iter().map(|(seat, ids)| {
                let (own, others): (Vec<&Finding>, Vec<_>) =
                    review.findings.iter().take(2 * MAX_VERIFIED).partition(|finding| ids.contains(&finding.id));
                let values = json!({
                    "findings": own, "others": others, "guidelines": review.guidelines,
                    "steering": prompts::guidance(run, &key, seat),
                });
                let has_verdicts = |answer: &str| {
                    if read(answer).is_empty() { Err("it has no readable `verdicts` list".to_owned()) } else { Ok(()) }
                };
                let ask = Ask::new(seat, prompts::render(run, "code-verify", values)?).steerable();
                Ok(ask.of_kind(StepKind::CodeReview).returning(&["verdicts"]).checked_by(has_verdicts))
            });
            let closed = self
                .ask_in_checkout(
                    &key,
                    &format!("Verification {number}"),
                    asks.collect::<Result<_>>()?,
                    &review.shown,
                    false,
                )
                .await?;
            for turn in &closed.turns {
                let ids = due.iter().find(|(seat, _)| **seat == turn.seat).map_or(&[][..], |(_, ids)| ids);
                judgements.extend(judge(turn, review.findings.iter_mut().filter(|finding| ids.contains(&finding.id))));
            }
            review.stopped = closed.stopped;
            if review.stopped {
                break;
            }
        }
        fold_duplicates(&mut review.findings, &judgements);
        run.note(format!("findings/{number}/verified"), review.interim_note(number));

        for Judgement { id, .. } in judgements {
            let has_check = |finding: &Finding| finding.id == id && finding.check.is_some();
            if !review.stopped
                && let Some(index) = review.findings.iter().position(has_check)
            {
                review.stopped = self.prove(number, brief, review, index).await?.is_stopped();
            }
        }
        Ok(())
    }

    /// The findings for each seat. A verifier is, if at all possible, one that did not raise it and runs another CLI.
    fn assign(&self, review: &Review) -> IndexMap<String, Vec<usize>> {
        let run = self.worktrees.run;
        let has_failed = |seat: &&str| {
            review.failed.iter().any(|failed| failed.agent == run.agent_at(seat).id)
                && !review.reviewers.contains(&run.agent_at(seat).id)
        };
        let seats: Vec<&str> =
            self.seats.iter().map(String::as_str).chain([Seat::MODERATOR]).filter(|seat| !has_failed(seat)).collect();
        let mut shares: IndexMap<String, Vec<usize>> = IndexMap::new();
        for finding in review.findings.iter().filter(|finding| is_due(finding)).take(MAX_VERIFIED) {
            let unfitness = |seat: &&&str| {
                let agent = run.agent_at(seat);
                let is_kin = |raiser: &String| run.spec().agent(raiser).is_some_and(|raiser| raiser.base == agent.base);
                let load = shares.get(**seat).map_or(0, Vec::len);
                (
                    finding.raised_by.contains(&agent.id),
                    finding.raised_by[0] == agent.id,
                    **seat == Seat::MODERATOR,
                    finding.raised_by.iter().any(is_kin),
                    load,
                )
            };
            if let Some(seat) = seats.iter().min_by_key(unfitness) {
                shares.entry((*seat).to_owned()).or_default().push(finding.id);
            }
        }
        shares
    }
}

/// One that an earlier review's check still shows needs no verifier.
fn is_due(finding: &Finding) -> bool {
    finding.blocks() && finding.state != Standing::Proven
}

/// Applies a verifier's turn to its findings, and returns its judgements of them.
fn judge<'a>(turn: &Turn, findings: impl Iterator<Item = &'a mut Finding>) -> Vec<Judgement> {
    let mut given = turn.answer().map(read).unwrap_or_default();
    let judged = findings.filter_map(|finding| {
        finding.verifier = Some(turn.agent.clone());
        // This may be posted, and why an agent failed may name the user's accounts and files.
        finding.reason = match turn.cause() {
            None => "The verifier gave no verdict on it.",
            Some(Cause::Cancelled) => "The verifier was stopped.",
            Some(_) => "The verifier failed.",
        }
        .to_owned();
        let judgement = given.remove(given.iter().position(|judgement| judgement.id == finding.id)?);
        finding.state = judgement.state;
        finding.reason = judgement.reason.clone();
        finding.check = judgement.check.clone();
        finding.expect = judgement.expect.clone();
        if finding.raised_by.contains(&turn.agent) {
            finding.reason += " (Its verifier had raised it too, as no other agent was left.)";
        }
        Some(judgement)
    });
    judged.collect()
}

fn read(answer: &str) -> Vec<Judgement> {
    let judgement = |entry: &Value| {
        let reason = reading::phrase(&entry["reason"], 1000);
        let state = match entry["verdict"].as_str()?.trim().to_lowercase().as_str() {
            "confirmed" => Standing::Confirmed,
            // A bare denial refutes nothing.
            "refuted" if reason.is_some() => Standing::Refuted,
            "unsure" | "refuted" => Standing::Unverified,
            _ => return None,
        };
        // What the user is shown must be all that runs.
        let is_plain = |script: &&str| {
            script.len() <= MAX_CHECK_BYTES
                && text::printable(script) == **script
                && !script
                    .contains(|c| ('\u{202a}'..='\u{202e}').contains(&c) || ('\u{2066}'..='\u{2069}').contains(&c))
        };
        let check = entry["check"]
            .as_str()
            .map(str::trim)
            .filter(|script| !script.is_empty() && state != Standing::Refuted)
            .filter(is_plain);
        let reason = reason.unwrap_or_else(|| "It gave no reason.".to_owned());
        let expect = entry["expect"].as_str().map(str::trim).filter(|words| !words.is_empty()).map(str::to_owned);
        Some(Judgement {
            id: reading::number(&entry["id"])?,
            state,
            reason,
            duplicate_of: reading::number(&entry["duplicate_of"]),
            check: check.map(str::to_owned),
            expect,
        })
    };
    reading::split(answer, &["verdicts"]).1["verdicts"].as_array().into_iter().flatten().filter_map(judgement).collect()
}

/// A verifier has traced the code, and so may see one fault where the words showed two.
fn fold_duplicates(findings: &mut Vec<Finding>, judgements: &[Judgement]) {
    for (id, other) in judgements.iter().filter_map(|judgement| Some((judgement.id, judgement.duplicate_of?))) {
        let index_of = |id| findings.iter().position(|finding| finding.id == id && finding.stands());
        let Some((one, other)) = index_of(id).zip(index_of(other)).filter(|&(one, other)| one != other) else {
            continue;
        };
        let strength = |index: usize| (findings[index].check.is_none(), findings[index].state, index);
        let (kept, gone) = if strength(one) < strength(other) { (one, other) } else { (other, one) };
        let duplicate = findings[gone].clone();
        merging::absorb(&mut findings[kept], duplicate);
        findings.remove(gone);
    }
}
