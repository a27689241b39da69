//! Every role builds its part: at once, but for those that wait for another's work.

use futures_util::future::join_all;
use tokio::sync::SetOnce;

use super::crew::{Crew, Job, Part};
use super::halt::{Going, Halt, between};
use crate::model::{Choice, Error};

impl Crew<'_> {
    pub(super) async fn implement(&self, parts: &mut [Part]) -> Going {
        let run = self.worktrees.run;
        run.phase("implement", &["verify", "deliver"]);
        // Each role's commit, or nothing if it was cut short.
        let done: Vec<(String, SetOnce<Option<String>>)> =
            parts.iter().map(|part| (part.role.name.clone(), SetOnce::new())).collect();
        let building = parts.iter_mut().zip(&done).map(async |(part, (_, own))| {
            let needed =
                done.iter().filter(|(name, _)| part.role.after.contains(name)).map(|(_, commit)| commit.wait());
            let needed: Option<Vec<String>> = join_all(needed).await.into_iter().cloned().collect();
            let built = match &needed {
                Some(needed) => self.build(part, needed).await,
                None => Ok(()),
            };
            let _ = own.set((needed.is_some() && built.is_ok()).then(|| part.commit.clone()));
            built
        });
        all_well(join_all(building).await)?;

        for showing in 1.. {
            let key = format!("implement/shown-{showing}");
            // A steer sends those that it is for back to work, unless they had it in mid-turn.
            let mut steering = run.steering(&format!("{key}/before"));
            if steering.is_empty() {
                self.offer(&key, parts).await?;
                steering = run.steering(&key);
            }
            if steering.is_empty() {
                break;
            }
            let steered =
                parts.iter_mut().filter(|part| steering.iter().any(|steer| steer.is_due_to(&part.role.seat())));
            let again =
                steered.map(async |part| self.take_turn(&format!("steered-{showing}"), part, Job::Steered).await);
            all_well(join_all(again).await)?;
        }
        Ok(())
    }

    async fn offer(&self, key: &str, parts: &[Part]) -> Going {
        self.worktrees.run.say(key, "Built", super::report::parts(parts));
        if parts.iter().all(|part| part.files.is_empty()) {
            let hint = "read what the agents said with `magui show`, and describe the task more precisely";
            return Err(Error::failed("no role changed any file").hint(hint).into());
        }
        let question = if parts.len() > 1 { "Merge, test and review the parts?" } else { "Test and review it?" };
        let choice = self.worktrees.run.gate(between(key.to_owned(), question, "verify")).await.choice;
        if choice == Choice::Stop { Err(Halt::Stopped) } else { Ok(()) }
    }

    async fn build(&self, part: &mut Part, needed: &[String]) -> Going {
        let mut start = needed.first().unwrap_or(&self.worktrees.start.base).clone();

        for (number, other) in needed.iter().enumerate().skip(1) {
            start = self.merge(&format!("start-{number}"), part, &start, other).await?;
        }
        self.place("started", part, &start).await?;
        part.start = start;

        self.take_turn("", part, Job::Implement).await?;
        if part.files.is_empty() {
            self.take_turn("idle", part, Job::Idle).await?;
            self.flag(
                part,
                if part.files.is_empty() { "changed nothing" } else { "changed nothing until it was asked again" }
                    .to_owned(),
            );
        }
        let strays = self.strays(part);
        if !strays.is_empty() {
            self.take_turn("strayed", part, Job::Strayed { paths: &strays }).await?;
            let left = self.strays(part);
            let flag = if left.is_empty() {
                format!("changed {}, outside its files, and undid that when told", strays.join(", "))
            } else {
                format!("changed {}, outside its files", left.join(", "))
            };
            self.flag(part, flag);
        }
        Ok(())
    }

    /// Takes stock afterwards, also of a turn that was cut short.
    async fn take_turn(&self, occasion: &str, part: &mut Part, job: Job<'_>) -> Going {
        let (step, title) = if occasion.is_empty() { ("implement", "Implement") } else { ("amend", "Amend") };
        let worked = self.work(&format!("{step}#{}/{occasion}", part.role.name), title, part, job).await;
        part.commit = part.at().to_owned();
        part.files = self.worktrees.repo().diff(&part.start, &part.commit).await?.0;
        worked
    }

    fn strays(&self, part: &Part) -> Vec<String> {
        let paths = part.files.iter().flat_map(|file| file.paths());
        paths.filter(|path| !part.role.owns(&self.worktrees.repo().prefix, path)).take(20).map(str::to_owned).collect()
    }

    fn flag(&self, part: &mut Part, flag: String) {
        self.worktrees.run.warn(format!("The role {} {flag}.", part.role.name));
        part.flags.push(flag);
    }
}

/// A stop outranks the failures that came with it.
fn all_well(mut results: Vec<Going>) -> Going {
    results.sort_by_key(|result| !matches!(result, Err(Halt::Stopped)));
    results.into_iter().collect()
}
