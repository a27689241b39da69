//! A changed result is tested and reviewed, and each fault goes back to an author.

use std::collections::BTreeMap;

use super::Author;
use super::change::{Change, Job};
use crate::model::{Choice, Ending, Event, Finding, Miss, Note, Result};
use crate::workflow::Flow;
use crate::workflow::code::review::{Brief, MAX_REVIEWS, Panel, ask_to_send_back};
use crate::workflow::code::worktrees::MAX_REPAIRS;

impl<'a> Change<'a> {
    pub(super) async fn verify(&mut self) -> Result<Flow> {
        let run = self.worktrees.run;
        let first: u32 = run.effect(&self.next_key("first-review"), async { Ok(self.next_review()) }).await?;
        for number in first..first + MAX_REVIEWS {
            if self.test_and_repair().await?.is_stopped() {
                return Ok(Flow::Stopped);
            }
            if self.tests.as_ref().is_some_and(|tests| !tests.passed()) {
                let follow_up = run.state().follow_ups.len();
                run.miss(&format!("change {follow_up}"), Miss::Failed);
                break;
            }
            self.have_it_reviewed(number).await?;
            let review = self.review.as_mut().expect("it was just reviewed");
            if review.stopped {
                return Ok(Flow::Stopped);
            }
            if number + 1 == first + MAX_REVIEWS || !review.findings.iter().any(Finding::blocks) {
                break;
            }
            match ask_to_send_back(run, number, &mut review.findings, "the agents").await {
                Choice::Stop => return Ok(Flow::Stopped),
                Choice::Continue => {}
                _ => break,
            }
            let before = self.commit.clone();
            if self.fix_findings().await?.is_stopped() {
                return Ok(Flow::Stopped);
            }
            if self.commit == before {
                break;
            }
        }
        Ok(Flow::GoOn)
    }

    async fn test_and_repair(&mut self) -> Result<Flow> {
        let worktrees = self.worktrees;
        for repairs in 0.. {
            let whole = worktrees.repo().diff(&worktrees.start.base, &self.commit).await?;
            let key = self.next_key("test");
            worktrees.run.note(&key, whole.note("Changes", &worktrees.start.base, &self.commit));
            self.tests = worktrees.test(&key, "Tests", &self.commit).await?;
            self.test_changes =
                worktrees.compare_tests(&key, &self.tests_from, &self.commit, self.tests.as_ref()).await?;
            self.flags.clone_from(&self.test_changes.reasons);

            let Some(failed) = self.tests.clone().filter(|tests| !tests.passed()) else { break };
            if failed.ending == Ending::Stopped {
                return Ok(Flow::Stopped);
            }
            if repairs == MAX_REPAIRS || !worktrees.can_be_repaired(&failed).await? {
                break;
            }
            let last = self.touched.last().map(|(author, _)| author.seat.as_str());
            let job = Job::Failure { command: &failed.command, output: &failed.output };
            if self.work(self.author_for(last, &failed.output), job).await?.is_stopped() {
                return Ok(Flow::Stopped);
            }
        }
        Ok(Flow::GoOn)
    }

    async fn fix_findings(&mut self) -> Result<Flow> {
        let findings = self.review.iter().flat_map(|review| &review.findings);
        let blocking: Vec<Finding> = findings.filter(|finding| finding.blocks()).cloned().collect();
        let owner = |finding: &Finding| {
            let path = finding.path.clone().unwrap_or_default();
            let last = self.touched.iter().rfind(|(_, paths)| paths.contains(&path));
            self.author_for(last.map(|(author, _)| author.seat.as_str()), &path)
        };
        let owners: Vec<&'a Author> = blocking.iter().map(owner).collect();
        for author in self.authors() {
            let own = blocking.iter().zip(&owners).filter(|(_, owner)| owner.seat == author.seat);
            let findings: Vec<&Finding> = own.map(|(finding, _)| finding).collect();
            if !findings.is_empty() && self.work(author, Job::Findings { findings }).await?.is_stopped() {
                return Ok(Flow::Stopped);
            }
        }
        Ok(Flow::GoOn)
    }

    /// Reviews are numbered through the whole run.
    fn next_review(&self) -> u32 {
        let state = self.worktrees.run.state();
        (1..).find(|number| !state.noted.contains(&format!("review/{number}"))).unwrap_or_default()
    }

    async fn have_it_reviewed(&mut self, number: u32) -> Result<()> {
        let worktrees = self.worktrees;
        let run = worktrees.run;
        for seat in &self.builders.reviewers {
            if let Some(agent) = run.spec().agent(seat).filter(|_| !run.state().seats.contains_key(seat)) {
                run.reserve(seat, agent);
            }
        }
        let base = self.builders.review_base.as_ref().unwrap_or(&worktrees.start.base);
        // Stored, since a seat may be handed to another agent later.
        let lineup = async {
            let mut seats: Vec<String> = vec![];
            for seat in &self.builders.reviewers {
                if seats.iter().all(|other| run.agent_at(other).id != run.agent_at(seat).id) {
                    seats.push(seat.clone());
                }
            }
            let entries = worktrees.repo().entries(&worktrees.start.base, &self.commit).await?;
            let authors = entries.iter().map(|entry| (entry.name(), self.writers_among(&seats, &entry.name())));
            Ok((authors.collect(), seats))
        };
        let (authors, seats) = run.effect(&format!("reviewers/{number}"), lineup).await?;

        let earlier = self.findings_before(number);
        let (dismissed, earlier): (Vec<_>, Vec<_>) = earlier.into_iter().partition(|finding| finding.dismissed);
        let brief = Brief {
            base: base.clone(),
            head: self.commit.clone(),
            description: self.builders.task_so_far(run),
            contract: self.builders.contract.clone(),
            earlier: earlier.into_iter().filter(Finding::blocks).collect(),
            closed: dismissed.clone(),
            authors,
            has_task: self.builders.review_base.is_none(),
            ..Brief::default()
        };
        let panel = Panel { worktrees, seats, run_checks: self.builders.run_checks };
        let review = self.review.insert(panel.review(number, &brief, &["deliver"]).await?);
        review.dismiss_again(dismissed);
        review.error.take().map_or(Ok(()), Err)
    }

    /// Those of the seats whose agents wrote a file.
    fn writers_among(&self, seats: &[String], path: &str) -> Vec<String> {
        let run = self.worktrees.run;
        let touched = self.touched.iter().filter(|(_, paths)| paths.iter().any(|touched| touched == path));
        let mut writers: Vec<&Author> = touched.map(|(author, _)| *author).collect();
        writers.extend(self.authors().into_iter().filter(|author| author.wrote(path)));
        let wrote =
            |seat: &&String| writers.iter().any(|author| run.agent_at(&author.seat).id == run.agent_at(seat).id);
        seats.iter().filter(wrote).cloned().collect()
    }

    /// The findings of the review before this one, and all that the user has dismissed in any.
    fn findings_before(&self, number: u32) -> Vec<Finding> {
        let records = self.worktrees.run.view_model.records();
        let shown = records.iter().filter_map(|record| match &record.event {
            Event::Noted { note: Note::Findings(findings), .. } if findings.review < number => Some(findings),
            _ => None,
        });
        let as_left: BTreeMap<u32, &[Finding]> = shown.map(|findings| (findings.review, &findings.list[..])).collect();
        let mut findings = vec![];
        for (review, list) in as_left {
            findings.extend(list.iter().filter(|finding| finding.dismissed || review + 1 == number).cloned());
        }
        findings
    }
}
