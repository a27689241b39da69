//! The merged work is tested and reviewed, and each fault goes back to its owner.

use std::collections::HashMap;

use super::crew::{Crew, Job, Part};
use super::halt::{Going, Halt};
use super::whole::Whole;
use crate::git::FileDiff;
use crate::model::{Choice, Ending, Execution, Finding, Miss};
use crate::workflow::code::review::{Brief, MAX_REVIEWS, Panel, ask_to_send_back};
use crate::workflow::code::worktrees::{MAX_REPAIRS, is_test_path};

impl Whole {
    pub(super) async fn verify(
        &mut self,
        crew: &Crew<'_>,
        parts: &mut [Part],
        seats: Vec<String>,
        run_checks: bool,
    ) -> Going {
        let run = crew.worktrees.run;
        let idle = parts.iter().filter(|part| part.files.is_empty());
        self.flags.extend(idle.map(|part| format!("the role {} built nothing", part.role.name)));
        for number in 1..=MAX_REVIEWS {
            if !self.pass_tests(crew, parts, number).await? {
                run.miss("verify", Miss::Failed);
                break;
            }
            self.have_it_reviewed(crew, number, &seats, run_checks).await?;
            parts.iter_mut().for_each(|part| part.is_briefed = false);
            let findings = &mut self.review.as_mut().expect("it was just reviewed").findings;
            if number == MAX_REVIEWS || !findings.iter().any(Finding::blocks) {
                break;
            }
            match ask_to_send_back(run, number, findings, "the roles").await {
                Choice::Stop => return Err(Halt::Stopped),
                Choice::Continue if self.fix_findings(crew, parts, number).await? => {}
                _ => break,
            }
        }
        Ok(())
    }

    async fn pass_tests(&mut self, crew: &Crew<'_>, parts: &mut [Part], number: u32) -> Going<bool> {
        let worktrees = crew.worktrees;
        let mut tested = None;
        for attempt in 0..=MAX_REPAIRS {
            let key = format!("{number}/{attempt}");
            let commit = self.commit.clone().unwrap_or_default();
            let diff = worktrees.repo().diff(&worktrees.start.base, &commit).await?;
            worktrees.run.note(format!("diff/{commit}"), diff.note("Changes", &worktrees.start.base, &commit));
            self.tests = worktrees.test(&format!("test/{key}"), "Tests", &commit).await?;
            self.compare_tests(crew, &format!("test/{key}"), &commit).await?;
            if tested.replace(commit.clone()) == Some(commit) && self.tests.as_ref().is_some_and(Execution::passed) {
                self.repairs -= 1;
            }
            let Some(failed) = self.tests.clone().filter(|tests| !tests.passed()) else { return Ok(true) };
            if failed.ending == Ending::Stopped {
                return Err(Halt::Stopped);
            }
            if attempt == MAX_REPAIRS || !worktrees.can_be_repaired(&failed).await? {
                break;
            }
            self.repairs += 1;
            self.repair_turns += 1;
            let part = &mut parts[suspect(parts, &failed.output, attempt as usize)];
            worktrees.run.say(format!("test/{key}"), "The tests fail", format!("They go back to {}.", part.role.name));
            let job = Job::Failure { command: &failed.command, output: &failed.output };
            self.send_back(crew, &format!("repair/{}#{}", self.repair_turns, part.role.name), "Repair", part, job)
                .await?;
        }
        Ok(false)
    }

    async fn compare_tests(&mut self, crew: &Crew<'_>, key: &str, commit: &str) -> Going {
        let worktrees = crew.worktrees;
        // A repair may have put the tests back.
        self.flags.retain(|flag| !self.test_changes.reasons.contains(flag));
        self.test_changes = worktrees.compare_tests(key, &worktrees.start.base, commit, self.tests.as_ref()).await?;
        for reason in self.test_changes.reasons.clone() {
            self.flag(crew, reason);
        }
        Ok(())
    }

    async fn have_it_reviewed(&mut self, crew: &Crew<'_>, number: u32, seats: &[String], run_checks: bool) -> Going {
        let worktrees = crew.worktrees;
        let run = crew.worktrees.run;
        // Stored, since a seat may be handed to another agent later.
        let lineup = async {
            let mut reviewers: Vec<String> = vec![];
            for seat in seats {
                let is_twin = |other: &String| run.agent_at(other).id == run.agent_at(seat).id;
                reviewers.extend((!reviewers.iter().any(is_twin)).then(|| seat.clone()));
            }
            let seats_of = |agents: &[String]| {
                reviewers.iter().filter(|seat| agents.contains(&run.agent_at(seat).id)).cloned().collect()
            };
            let authors = crew.authors.borrow().iter().map(|(path, agents)| (path.clone(), seats_of(agents))).collect();
            Ok((reviewers, authors))
        };
        let (seats, authors): (Vec<String>, HashMap<String, Vec<String>>) =
            run.effect(&format!("reviewers/{number}"), lineup).await?;
        if authors.values().any(|authors| authors.len() == seats.len()) {
            self.flag(
                crew,
                "an author reviewed its own work, in a new conversation, since no other agent was left".to_owned(),
            );
        }
        let earlier = self.review.take().map(|review| review.findings).unwrap_or_default();
        let (dismissed, earlier): (Vec<_>, Vec<_>) = earlier.into_iter().partition(|finding| finding.dismissed);
        let brief = Brief {
            base: worktrees.start.base.clone(),
            head: self.commit.clone().unwrap_or_default(),
            description: crew.task.to_owned(),
            contract: crew.contract.to_owned(),
            earlier: earlier.into_iter().filter(Finding::blocks).collect(),
            closed: dismissed.clone(),
            authors,
            has_task: true,
            ..Brief::default()
        };
        let review =
            self.review.insert(Panel { worktrees, seats, run_checks }.review(number, &brief, &["deliver"]).await?);
        review.dismiss_again(dismissed);
        match review.error.take() {
            Some(error) => Err(error.into()),
            None if review.stopped => Err(Halt::Stopped),
            None => Ok(()),
        }
    }

    /// Returns whether anything changed.
    async fn fix_findings(&mut self, crew: &Crew<'_>, parts: &mut [Part], number: u32) -> Going<bool> {
        crew.worktrees.run.phase("fix", &["review", "deliver"]);
        let before = self.commit.clone();
        let blocking = self.review.iter().flat_map(|review| &review.findings).filter(|finding| finding.blocks());
        let owned: Vec<(usize, Finding)> = blocking
            .map(|finding| (suspect(parts, finding.path.as_deref().unwrap_or_default(), 0), finding.clone()))
            .collect();
        for (index, part) in parts.iter_mut().enumerate() {
            let findings: Vec<&Finding> =
                owned.iter().filter(|(owner, _)| *owner == index).map(|(_, finding)| finding).collect();
            if !findings.is_empty() {
                let step = format!("fix/{number}#{}", part.role.name);
                self.send_back(crew, &step, "Fix", part, Job::Findings { findings }).await?;
            }
        }
        Ok(self.commit != before)
    }

    async fn send_back(&mut self, crew: &Crew<'_>, step: &str, title: &str, part: &mut Part, job: Job<'_>) -> Going {
        let before = self.commit.clone().unwrap_or_default();
        crew.place(step, part, &before).await?;
        let worked = crew.work(step, title, part, job).await;
        self.commit = Some(part.at().to_owned());
        let diff = crew.worktrees.repo().diff(&before, part.at()).await?;
        let unnamed = diff.0.iter().map(|file| file.path.clone()).filter(|path| !self.mended.contains(path));
        self.mended.extend(unnamed.collect::<Vec<_>>());
        // Also the tests that this run wrote.
        for flag in crew.worktrees.test_flags(&before, part.at()).await? {
            self.flag(crew, flag);
        }
        worked
    }
}

/// The role whose files a text names most, with tests counting for less than the code under them; or, with a `rank`
/// above 0, the next that it names.
fn suspect(parts: &[Part], text: &str, rank: usize) -> usize {
    let weight = |file: &FileDiff| {
        let name = file.path.rsplit('/').next().unwrap_or_default();
        let named = 2 * usize::from(text.contains(&file.path)) + usize::from(text.contains(name));
        named * if is_test_path(&file.path) { 1 } else { 4 }
    };
    let size = |part: &Part| part.files.iter().map(|file| file.added + file.removed).sum::<usize>();
    let mut ranked: Vec<_> = parts
        .iter()
        .enumerate()
        .map(|(index, part)| (part.files.iter().map(weight).max().unwrap_or(0), size(part), index))
        .collect();
    ranked.sort_by(|a, b| b.cmp(a));
    ranked.get(rank).filter(|(named, ..)| *named > 0 || ranked[0].0 == 0).unwrap_or(&ranked[0]).2
}
