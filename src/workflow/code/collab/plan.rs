//! Who builds what: the moderator's proposal, made sound, and the user's say on it.

use serde::Serialize;
use serde_json::{Value, json};

use super::halt::{Going, Halt, between};
use super::role::{CollabRole, agent_named, owned, read_role};
use crate::engine::{Ask, Run};
use crate::model::{AgentSpec, Choice, Gate, Note, Seat, format};
use crate::workflow::code::worktrees::Worktrees;
use crate::workflow::transcript::nested;
use crate::workflow::{name_seats, prompts, reading, tags};

const MAX_ROLES: usize = 8;
/// With fewer agents than this in roles, others come in to review.
const DEFAULT_REVIEWERS: usize = 3;

#[derive(Clone, Default, Serialize)]
pub struct Plan {
    /// The task asks for no change.
    pub is_opinion: bool,
    /// Each comes after those that it depends on.
    pub roles: Vec<CollabRole>,
    /// The moderator's words on it.
    pub reasons: String,
}

impl Plan {
    pub async fn agree(worktrees: &Worktrees<'_>, task: &str) -> Going<Self> {
        let run = worktrees.run;
        run.phase("plan", &["discuss", "implement", "verify", "deliver"]);
        let mut plan = Self::propose(worktrees, task, 1, None).await?;
        let mut draft = None;
        for showing in 1.. {
            let key = format!("plan/shown-{showing}");
            if draft.is_none() {
                run.say(&key, "Plan", plan.markdown(run));
            }
            let next = if plan.is_discussed() { "discuss" } else { "build" };
            let gate =
                between(key, format!("{}. Go on with this plan?", format::plural(plan.roles.len(), "role")), next);
            let gate = gate.offer(Choice::Edit, "edit").offer(Choice::Redo, "plan again");
            let decision = run.gate(Gate { draft: Some(draft.take().unwrap_or_else(|| plan.draft())), ..gate }).await;
            match (decision.choice, decision.text.unwrap_or_default()) {
                (Choice::Stop, _) => return Err(Halt::Stopped),
                (Choice::Redo, _) => plan = Self::propose(worktrees, task, showing + 1, Some(plan.draft())).await?,
                (Choice::Edit, edited) => match Self::from_draft(&edited, &run.spec().roster) {
                    Ok(theirs) => plan = theirs,
                    Err(why) => {
                        run.warn(format!(
                            "The edited plan is not used, since {why}. Your text is kept for the next edit."
                        ));
                        draft = Some(edited);
                    }
                },
                _ => break,
            }
        }
        Ok(plan)
    }

    async fn propose(worktrees: &Worktrees<'_>, task: &str, number: u32, rejected: Option<String>) -> Going<Self> {
        let run = worktrees.run;
        let key = format!("plan#{number}");
        let roster = &worktrees.run.spec().roster;
        let agents: Vec<Value> =
            roster.iter().map(|agent| json!({"id": agent.id, "tags": tags::listed(agent)})).collect();
        let steering = prompts::guidance(run, &key, Seat::MODERATOR);
        let values =
            json!({"task": task, "agents": agents, "rejected": rejected, "steering": steering, "most": MAX_ROLES});
        let ask = Ask::new(Seat::MODERATOR, prompts::render(run, "collab-plan", values)?).steerable();
        let closed = run.consult(&key, "Plan", ask).await?;
        if closed.stopped {
            return Err(Halt::Stopped);
        }
        let (reasons, data) = reading::split_for_show(closed.answer().unwrap_or_default(), &["roles"]);
        let mut roles: Vec<CollabRole> = data["roles"].as_array().into_iter().flatten().filter_map(read_role).collect();
        for index in 0..roles.len() {
            let named = agent_named(&roles[index].agent, roster);
            roles[index].agent =
                named.unwrap_or_else(|| best_for(&roles[index].builds, roster, &roles[..index])).id.clone();
        }
        let names: Vec<String> = roles.iter().map(|role| role.name.clone()).collect();
        roles.iter_mut().for_each(|role| role.after.retain(|name| names.contains(name) && *name != role.name));
        let is_opinion = data["kind"].as_str().is_some_and(|kind| kind.trim().eq_ignore_ascii_case("opinion"));
        Ok(Self::ordered(is_opinion, roles).map(|plan| Self { reasons, ..plan }).unwrap_or_else(|why| {
            run.warn(format!("No usable plan came back ({why}), so one agent takes the whole task."));
            let name = "writer".to_owned();
            let builds = "The whole task.".to_owned();
            let agent = best_for(task, roster, &[]).id.clone();
            Self {
                is_opinion,
                roles: vec![CollabRole { name, agent, builds, ..CollabRole::default() }],
                ..Self::default()
            }
        }))
    }

    pub(super) fn ordered(is_opinion: bool, mut waiting: Vec<CollabRole>) -> Result<Self, String> {
        if !(1..=MAX_ROLES).contains(&waiting.len()) {
            return Err(format!("it has {}, and needs 1 to {MAX_ROLES}", format::plural(waiting.len(), "role")));
        }
        let mut roles: Vec<CollabRole> = vec![];
        while let Some(first) = waiting.first() {
            let is_placed = |name: &String| roles.iter().any(|role| role.name == *name);
            let ready = waiting.iter().position(|role| role.after.iter().all(is_placed));
            let stuck = || format!("`{}` comes after a role that is missing, or that waits for it", first.name);
            let role = waiting.remove(ready.ok_or_else(stuck)?);
            if is_placed(&role.name) {
                return Err(format!("two roles are named `{}`", role.name));
            }
            roles.push(role);
        }
        Ok(Self { is_opinion, roles, ..Self::default() })
    }

    pub fn is_discussed(&self) -> bool {
        self.is_opinion || self.roles.len() > 1
    }

    /// Returns the seats that can review: the roles' own, and those of agents that build nothing.
    pub fn seat_everyone(&self, worktrees: &Worktrees<'_>) -> Vec<String> {
        let run = worktrees.run;
        let mut busy = vec![];
        let mut titles: Vec<(String, String)> = vec![];
        for role in &self.roles {
            run.reserve(&role.seat(), run.spec().agent(&role.agent).expect("roles go only to the run's agents"));
            titles.push((role.seat(), role.name.clone()));
            busy.extend(Some(&role.agent).filter(|agent| !busy.contains(agent)));
        }
        let wanted = if self.is_opinion { 0 } else { DEFAULT_REVIEWERS.saturating_sub(busy.len()) };
        let mut idle: Vec<&AgentSpec> = run.spec().roster.iter().filter(|agent| !busy.contains(&&agent.id)).collect();
        if idle.is_empty() && busy.len() == 1 && *busy[0] != run.spec().moderator.id {
            idle.push(&run.spec().moderator);
        }
        let reviewers = name_seats(idle.into_iter().take(wanted), |seat, agent| run.reserve(seat, agent));
        titles.extend(reviewers.into_iter().map(|seat| (seat, "Reviewer".to_owned())));
        if !self.is_opinion {
            worktrees.reserve_tests();
        }
        run.note("roles", Note::Roles(titles.clone()));
        titles.into_iter().map(|(seat, _)| seat).collect()
    }

    pub fn markdown(&self, run: &Run) -> String {
        let lines = self.roles.iter().map(|role| {
            let agent = run.spec().agent(&role.agent).map_or(&role.agent, |agent| &agent.name);
            let after =
                if role.after.is_empty() { String::new() } else { format!(", after {}", role.after.join(", ")) };
            format!("- **{}** ({agent}{after}): {}{}\n", role.name, role.builds, owned(role))
        });
        format!("{}\n\n{}", nested(&self.reasons, 2), lines.collect::<String>()).trim_start().to_owned()
            + if self.is_opinion { "\nThe task asks for an opinion, so no file will change.\n" } else { "" }
    }

    /// The part of the contract that no model writes.
    pub fn ownership(&self) -> String {
        let lines = self.roles.iter().map(|role| format!("- **{}**: {}{}\n", role.name, role.builds, owned(role)));
        format!("## Ownership\n\n{}", lines.collect::<String>())
    }
}

/// By its tags, and then by the fewest roles so far.
fn best_for<'a>(work: &str, roster: &'a [AgentSpec], taken: &[CollabRole]) -> &'a AgentSpec {
    let load = |agent: &AgentSpec| taken.iter().filter(|role| role.agent == agent.id).count();
    let fitted = roster.iter().zip(tags::fits(work, roster));
    let best = fitted.min_by(|(a, a_fit), (b, b_fit)| b_fit.score.total_cmp(&a_fit.score).then(load(a).cmp(&load(b))));
    best.expect("a roster is never empty").0
}
