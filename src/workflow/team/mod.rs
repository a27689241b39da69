//! A team's members work through their mail and the task list.

mod definition;

use serde::Serialize;
use std::collections::BTreeMap;

use futures_util::future::join_all;
use serde_json::json;

pub use self::definition::*;

use super::code::worktrees::{AgentWorktree, Delivery, FinishedWork, Job, Steers, TestChanges, Worktrees};
use super::transcript::nested;
use super::{name_seats, prompts};
use crate::engine::{Closed, Run};
use crate::model::{Access, Cause, Error, Outcome, Result, Seat, Status, format, text};
use crate::store::{Item, ItemStatus, SharedStore, Worker};

/// After this many failures in a row a member takes no more, so that a broken one does not fail the whole list.
const MAX_FAILURES: u8 = 3;
const RECENT_MAIL: usize = 10;
const MAIL_COLUMNS: usize = 4000;

#[derive(Serialize)]
struct TeamResult<'a> {
    team: &'a str,
    items: Vec<&'a Item>,
    done: usize,
    left: usize,
    test_changes: &'a TestChanges,
    #[serde(flatten)]
    delivery: &'a Delivery,
}

struct Member<'a> {
    run: &'a Run,
    store: &'a SharedStore,
    worker: Worker,
    seat: String,
    /// How often it has looked for work.
    looks: u32,
    failures: u8,
    handled: Vec<Item>,
}

type Workplace<'a, 'b> = Option<(&'a Worktrees<'a>, &'b mut AgentWorktree)>;

pub async fn run(run: &Run, StoredParams { params, project_commands }: StoredParams) -> Result<Outcome> {
    let spec = run.spec();
    let store = &run.store().await?;
    run.reserve(Seat::MODERATOR, &spec.moderator);
    let seats = name_seats(spec.roster.iter(), |seat, agent| run.reserve(seat, agent));
    let members = spec.roster.iter().zip(seats).map(|(agent, seat)| {
        let worker = Worker { team: params.name.clone(), member: agent.id.clone(), run: spec.id.clone() };
        Member { run, store, worker, seat, looks: 0, failures: 0, handled: vec![] }
    });
    let mut members: Vec<Member> = members.collect();
    run.require_budget()?;
    run.phase("work", &["done"]);
    if !params.edit {
        let ending = work_at_once(&mut members).await;
        return conclude(run, &members, ending, Delivery::default(), &TestChanges::default()).await;
    }

    let worktrees = Worktrees::open(run, project_commands).await?.with_pull_flags(&params.pull_flags);
    let worktrees = worktrees.with_test_changes(params.test_changes);
    let mut agent_worktree = worktrees.add_worktree("work", &worktrees.start.base).await?;
    let ending = work_in_turn(&mut members, &worktrees, &mut agent_worktree).await;
    let mut test_changes = TestChanges::default();
    let delivery = if ending.is_ok() && run.state().stops == 0 {
        test_changes = worktrees.compare_tests("test", &worktrees.start.base, &agent_worktree.commit, None).await?;
        let is_sound = worktrees.ask_about_test_changes("deliver", &test_changes, Steers::NotTaken).await?;
        worktrees
            .deliver(FinishedWork {
                commit: &agent_worktree.commit,
                caveat: &format!("No tests were run.{}", test_changes.in_words()),
                apply: params.apply && is_sound,
                is_sound,
            })
            .await?
    } else {
        worktrees.save_to_branch(&agent_worktree.commit).await?
    };
    conclude(run, &members, ending, delivery, &test_changes).await
}

/// Goes on until nobody finds work, since one may fail at a task after the others have run out.
async fn work_at_once(members: &mut [Member<'_>]) -> Result<()> {
    loop {
        let shifts = members.iter_mut().map(async |member| {
            let mut worked = false;
            while member.take_next(None).await? {
                worked = true;
            }
            Ok(worked)
        });
        if !join_all(shifts).await.into_iter().collect::<Result<Vec<_>>>()?.contains(&true) {
            return Ok(());
        }
    }
}

async fn work_in_turn(
    members: &mut [Member<'_>],
    worktrees: &Worktrees<'_>,
    agent_worktree: &mut AgentWorktree,
) -> Result<()> {
    let mut worked = true;
    while std::mem::take(&mut worked) {
        for member in members.iter_mut() {
            worked |= member.take_next(Some((worktrees, agent_worktree))).await?;
        }
    }
    Ok(())
}

impl Member<'_> {
    /// Returns whether there was anything for it.
    async fn take_next(&mut self, workplace: Workplace<'_, '_>) -> Result<bool> {
        self.looks += 1;
        let run = self.run;
        let look = format!("{}/{}", self.seat, self.looks);
        let is_willing = self.failures < MAX_FAILURES && run.state().stops == 0;
        let tried: Vec<i64> = self.handled.iter().map(|item| item.id).collect();
        let claimed =
            run.effect(&format!("claim/{look}"), self.claim(move |id| is_willing && !tried.contains(&id))).await?;
        let Some(mut item) = claimed else { return Ok(false) };

        let key = format!("{}/{}#{look}", if item.sender.is_some() { "mail" } else { "task" }, item.id);
        // While this run was interrupted, another may have taken the item.
        let held = item.id;
        if !self.has_finished(&key) && self.claim(move |id| id == held).await?.is_none() {
            return Ok(true);
        }
        let closed = self.attempt(&key, &item, workplace).await?;
        let turn = closed.turns.first().filter(|turn| turn.cause() != Some(Cause::Cancelled));
        (item.status, item.result, self.failures) = match turn.map(|turn| (turn, &turn.failure)) {
            None => (ItemStatus::Pending, None, self.failures),
            Some((turn, None)) => (ItemStatus::Done, Some(turn.text.clone()), 0),
            Some((_, Some(failure))) => {
                let is_lasting = matches!(failure.cause, Cause::Login | Cause::UnknownModel | Cause::UsageLimit);
                (
                    ItemStatus::Failed,
                    Some(failure.to_string()),
                    if is_lasting { MAX_FAILURES } else { self.failures + 1 },
                )
            }
        };
        item.worker = Some(self.worker.member.clone());
        item.run = Some(self.worker.run.clone());
        let worker = self.worker.clone();
        let settled = item.clone();
        run.effect(&format!("settle/{look}"), self.store.call(move |store| store.settle(&worker, &settled))).await?;
        run.say(&key, title_of(&item), format!("{}: {}", self.worker.member, item.status));
        if self.failures == MAX_FAILURES {
            run.warn(format!("{} is failing, and gets no more work in this run.", self.worker.member));
        }
        self.handled.push(item);
        Ok(true)
    }

    async fn claim(&self, is_wanted: impl Fn(i64) -> bool + Send + 'static) -> Result<Option<Item>> {
        let worker = self.worker.clone();
        self.store.call(move |store| store.claim(&worker, |item| is_wanted(item.id))).await
    }

    /// Each item has a conversation of its own, so a long list does not make each prompt longer than the last.
    async fn attempt(&self, key: &str, item: &Item, workplace: Workplace<'_, '_>) -> Result<Closed> {
        let run = self.run;
        let Worker { team, member, .. } = &self.worker;
        let title = &title_of(item);
        let worker = self.worker.clone();
        let mut mail = self.store.call(move |store| store.inbox(&worker.team, &worker.member)).await?;
        mail.retain(|letter| letter.status == ItemStatus::Done);
        let letter = |letter: &Item| json!({"sender": letter.sender, "text": text::fit(&letter.text, MAIL_COLUMNS)});
        let mail: Vec<_> = mail[mail.len().saturating_sub(RECENT_MAIL)..].iter().map(letter).collect();
        let values = json!({
            "team": team, "member": member, "mail": mail, "sender": item.sender, "text": item.text, "edit": workplace.is_some(),
        });
        let template = if item.sender.is_some() { "team-message" } else { "team-task" };
        let ask = prompts::steered(run, key, &self.seat, prompts::render(run, template, values)?)?;
        let Some((worktrees, agent_worktree)) = workplace else {
            run.sit(key, &self.seat, run.at_home(Access::ReadOnly)).await;
            return run.consult(key, title, ask).await;
        };
        let before = agent_worktree.commit.clone();
        // Someone may have deleted it while the run was interrupted.
        if !agent_worktree.root.exists() && !self.has_finished(key) {
            worktrees.move_to(&format!("{key}/remade"), agent_worktree, &before).await?;
        }
        run.sit(key, &self.seat, worktrees.place(agent_worktree, Access::Edit)).await;
        let closed = worktrees.edit(agent_worktree, Job { key, title, ask, message: title, required: false }).await?;
        // The next member builds only on finished work.
        if closed.answer().is_none() {
            if agent_worktree.commit != before {
                let branch = worktrees
                    .save_to_own_branch(&format!("unfinished-{:.7}", agent_worktree.commit), &agent_worktree.commit)
                    .await?;
                let place = worktrees.branch_in_words(&branch);
                run.warn(format!("{member} did not finish #{}. What it had changed is on {place}.", item.id));
            }
            worktrees.move_to(&format!("{key}/undo"), agent_worktree, &before).await?;
        }
        Ok(closed)
    }

    fn has_finished(&self, key: &str) -> bool {
        self.run.state().steps.get(key).is_some_and(|step| step.closed)
    }
}

fn title_of(item: &Item) -> String {
    let kind = item.sender.as_ref().map_or("Task".to_owned(), |sender| format!("Message from {sender}"));
    format!("{kind} #{}: {}", item.id, text::one_line(&item.text, 60))
}

async fn conclude(
    run: &Run,
    members: &[Member<'_>],
    ending: Result<()>,
    delivery: Delivery,
    test_changes: &TestChanges,
) -> Result<Outcome> {
    let mut handled: Vec<&Item> = members.iter().flat_map(|member| &member.handled).collect();
    // Where one member failed and another did not, the answer stands.
    handled.sort_by_key(|item| item.status == ItemStatus::Done);
    let items: BTreeMap<i64, &Item> = handled.into_iter().map(|item| (item.id, item)).collect();
    let done = items.values().filter(|item| item.status == ItemStatus::Done).count();
    let Member { store, worker: Worker { team, .. }, .. } = &members[0];
    let name = team.clone();
    let unfinished = store.call(move |store| store.unfinished(&name)).await?;
    let left = unfinished.iter().filter(|item| item.is_open()).count();

    let part = |item: &&Item| {
        let worker = item.worker.as_deref().unwrap_or_default();
        let result = item.result.as_deref().unwrap_or_default();
        format!("## {}\n\n*{worker}: {}*\n\n{}", title_of(item), item.status, nested(result, 2))
    };
    let tally = format!("{done} done, {left} left.{} {}", test_changes.in_words(), delivery.report).trim().to_owned();
    let report =
        items.values().map(part).chain([tally.clone()]).collect::<Vec<_>>().join("\n\n") + &test_changes.markdown();
    let result =
        TeamResult { team, items: items.values().copied().collect(), done, left, test_changes, delivery: &delivery };
    let has_failed = items.values().any(|item| item.status == ItemStatus::Failed)
        || members.iter().any(|member| member.failures == MAX_FAILURES);
    let ending = ending.and(delivery.error.clone().map_or(Ok(()), Err)).and_then(|()| {
        run.say_result(tally);
        match () {
            () if run.state().stops > 0 => Ok(Status::Stopped),
            () if has_failed && left > 0 => {
                Err(Error::failed(format!("{} could not be done", format::plural(left, "item")))
                    .hint(format!("`magui team work {team}` tries again")))
            }
            () => Ok(Status::Done),
        }
    });
    Ok(Outcome::of(ending, report, result).with_work(delivery.commit, test_changes.is_pending()))
}
