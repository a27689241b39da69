//! Who builds what: the moderator's proposal, made sound, and the user's say on it.

use std::path::Path;

use ignore::gitignore::GitignoreBuilder;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Going, Halt, between};
use crate::engine::{Ask, Run};
use crate::model::{AgentSpec, Choice, Gate, Note, Seat, format, text};
use crate::workflow::code::workshop::Workshop;
use crate::workflow::transcript::nested;
use crate::workflow::{name_seats, prompts, reading, tags};

const MOST_ROLES: usize = 8;
/// With fewer agents than this in roles, others come in to review.
const USUAL_REVIEWERS: usize = 3;

#[derive(Clone, Default, Serialize)]
pub struct Plan {
    /// The task asks for no change.
    pub is_opinion: bool,
    /// Each comes after those that it depends on.
    pub roles: Vec<Role>,
    /// The moderator's words on it.
    pub reasons: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Role {
    pub name: String,
    pub agent: String,
    pub builds: String,
    /// Paths and globs from the working folder. With none, it may change any file.
    pub files: Vec<String>,
    pub after: Vec<String>,
}

impl Role {
    pub fn seat(&self) -> String {
        format!("role:{}", self.name)
    }

    /// `path` is from the top of the repository, and `prefix` is the working folder.
    pub fn owns(&self, prefix: &Path, path: &str) -> bool {
        let mut globs = GitignoreBuilder::new("");
        for glob in &self.files {
            // Brackets are as often part of a name, as in pages/[id].tsx.
            let glob = glob.trim_start_matches("./");
            let _ = globs.add_line(None, &glob.replace('[', "\\[").replace(']', "\\]"));
            let _ = globs.add_line(None, if glob == "." || glob.is_empty() { "*" } else { glob });
        }
        let within = Path::new(path).strip_prefix(prefix).ok().zip(globs.build().ok());
        self.files.is_empty()
            || within.is_some_and(|(path, globs)| globs.matched_path_or_any_parents(path, false).is_ignore())
    }
}

impl Plan {
    pub async fn agree(shop: &Workshop<'_>, task: &str) -> Going<Self> {
        let run = shop.run;
        run.phase("plan", &["discuss", "implement", "verify", "deliver"]);
        let (mut plan, mut draft) = (Self::propose(shop, task, 1, None).await?, None);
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
                (Choice::Redo, _) => plan = Self::propose(shop, task, showing + 1, Some(plan.draft())).await?,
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

    async fn propose(shop: &Workshop<'_>, task: &str, number: u32, rejected: Option<String>) -> Going<Self> {
        let (run, key, roster) = (shop.run, format!("plan#{number}"), &shop.run.spec().roster);
        let agents: Vec<Value> =
            roster.iter().map(|agent| json!({"id": agent.id, "tags": tags::listed(agent)})).collect();
        let steering = prompts::guidance(run, &key, Seat::MODERATOR);
        let values =
            json!({"task": task, "agents": agents, "rejected": rejected, "steering": steering, "most": MOST_ROLES});
        let ask = Ask::new(Seat::MODERATOR, prompts::render(run, "collab-plan", values)?);
        let closed = run.consult(&key, "Plan", ask).await?;
        if closed.stopped {
            return Err(Halt::Stopped);
        }
        let (reasons, data) = reading::split_for_show(closed.answer().unwrap_or_default(), &["roles"]);
        let mut roles: Vec<Role> = data["roles"].as_array().into_iter().flatten().filter_map(read_role).collect();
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
            let (name, builds) = ("writer".to_owned(), "The whole task.".to_owned());
            let agent = best_for(task, roster, &[]).id.clone();
            Self { is_opinion, roles: vec![Role { name, agent, builds, ..Role::default() }], ..Self::default() }
        }))
    }

    fn ordered(is_opinion: bool, mut waiting: Vec<Role>) -> Result<Self, String> {
        if !(1..=MOST_ROLES).contains(&waiting.len()) {
            return Err(format!("it has {}, and needs 1 to {MOST_ROLES}", format::plural(waiting.len(), "role")));
        }
        let mut roles: Vec<Role> = vec![];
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
    pub fn seat_everyone(&self, shop: &Workshop<'_>) -> Vec<String> {
        let (run, mut busy) = (shop.run, vec![]);
        let mut titles: Vec<(String, String)> = vec![];
        for role in &self.roles {
            run.reserve(&role.seat(), run.spec().agent(&role.agent).expect("roles go only to the run's agents"));
            titles.push((role.seat(), role.name.clone()));
            busy.extend(Some(&role.agent).filter(|agent| !busy.contains(agent)));
        }
        let wanted = if self.is_opinion { 0 } else { USUAL_REVIEWERS.saturating_sub(busy.len()) };
        let mut idle: Vec<&AgentSpec> = run.spec().roster.iter().filter(|agent| !busy.contains(&&agent.id)).collect();
        if idle.is_empty() && busy.len() == 1 && *busy[0] != run.spec().moderator.id {
            idle.push(&run.spec().moderator);
        }
        let reviewers = name_seats(idle.into_iter().take(wanted), |seat, agent| run.reserve(seat, agent));
        titles.extend(reviewers.into_iter().map(|seat| (seat, "Reviewer".to_owned())));
        if !self.is_opinion {
            shop.reserve_tests();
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

    fn draft(&self) -> String {
        let roles = self.roles.iter().map(|Role { name, agent, builds, files, after }| {
            format!(
                "\n\nrole: {name}\nagent: {agent}\nbuilds: {builds}\nfiles: {}\nafter: {}",
                files.join(", "),
                after.join(", ")
            )
        });
        format!("kind: {}{}", if self.is_opinion { "opinion" } else { "build" }, roles.collect::<String>())
    }

    fn from_draft(draft: &str, roster: &[AgentSpec]) -> Result<Self, String> {
        let (mut is_opinion, mut roles) = (false, Vec::<Role>::new());
        for line in draft.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (key, value) = line.split_once(':').unwrap_or_default();
            let value = value.trim();
            match (key.trim().to_lowercase().as_str(), roles.last_mut()) {
                ("kind", _) => is_opinion = value.eq_ignore_ascii_case("opinion"),
                ("role", _) if !slug(value).is_empty() => roles.push(Role { name: slug(value), ..Role::default() }),
                ("agent", Some(role)) => role.agent = value.to_owned(),
                ("builds", Some(role)) => role.builds = value.to_owned(),
                ("files", Some(role)) => role.files = listed(value),
                ("after", Some(role)) => role.after = listed(value).iter().map(|name| slug(name)).collect(),
                _ => {
                    return Err(format!(
                        "\"{}\" is not a role, agent, builds, files or after line",
                        text::one_line(line, 40)
                    ));
                }
            }
        }
        for role in &mut roles {
            let ids: Vec<&str> = roster.iter().map(|agent| agent.id.as_str()).collect();
            let unknown = || format!("the agent of `{}` is none of {}", role.name, ids.join(", "));
            role.agent = agent_named(&role.agent, roster).ok_or_else(unknown)?.id.clone();
        }
        Self::ordered(is_opinion, roles)
    }
}

fn read_role(entry: &Value) -> Option<Role> {
    let list = |value: &Value| match value {
        Value::String(names) => listed(names),
        _ => value.as_array().into_iter().flatten().filter_map(|name| reading::phrase(name, 300)).collect(),
    };
    Some(Role {
        name: Some(slug(entry["name"].as_str()?)).filter(|name| !name.is_empty())?,
        agent: entry["agent"].as_str().unwrap_or_default().to_owned(),
        builds: reading::phrase(&entry["builds"], 4000)?,
        files: list(&entry["files"]),
        after: list(&entry["after"]).iter().map(|name| slug(name)).collect(),
    })
}

/// Split at commas, but not at those of a glob such as `*.{c,h}`.
fn listed(names: &str) -> Vec<String> {
    let mut depth = 0;
    let pieces = names.split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    });
    pieces.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect()
}

/// A role's name is also that of a folder and a branch.
fn slug(name: &str) -> String {
    let name = name.to_lowercase();
    let words: Vec<&str> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("-").chars().take(32).collect()
}

fn owned(role: &Role) -> String {
    let files: Vec<String> = role.files.iter().map(|file| format!("`{file}`")).collect();
    if files.is_empty() { String::new() } else { format!(" Owns {}.", files.join(", ")) }
}

fn agent_named<'a>(name: &str, roster: &'a [AgentSpec]) -> Option<&'a AgentSpec> {
    let name = name.trim_matches([' ', '`']);
    roster.iter().find(|agent| agent.id.eq_ignore_ascii_case(name) || agent.name.eq_ignore_ascii_case(name))
}

/// By its tags, and then by the fewest roles so far.
fn best_for<'a>(work: &str, roster: &'a [AgentSpec], taken: &[Role]) -> &'a AgentSpec {
    let load = |agent: &AgentSpec| taken.iter().filter(|role| role.agent == agent.id).count();
    let fitted = roster.iter().zip(tags::fits(work, roster));
    let best = fitted.min_by(|(a, a_fit), (b, b_fit)| b_fit.score.total_cmp(&a_fit.score).then(load(a).cmp(&load(b))));
    best.expect("a roster is never empty").0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Driver;

    fn roster() -> Vec<AgentSpec> {
        vec![AgentSpec::new("ann", "Ann", Driver::Command, vec![])]
    }

    #[test]
    fn a_draft_reads_back_however_it_was_saved() {
        let saved = "\u{feff}Role: Web UI\r\nAGENT: Ann\r\nafter: api\r\n\r\n\r\nrole: api\r\nagent: ann\r\nfiles: src/*.{c,h}, doc\r\n";
        let plan = Plan::from_draft(saved, &roster()).unwrap();
        assert_eq!(plan.roles.iter().map(|role| role.name.as_str()).collect::<Vec<_>>(), ["api", "web-ui"]);
        assert_eq!(plan.roles[0].files, ["src/*.{c,h}", "doc"]);
        assert_eq!(Plan::from_draft(&plan.draft(), &roster()).unwrap().roles, plan.roles);
    }

    #[test]
    fn a_plan_that_cannot_work_says_why() {
        let why = |draft| Plan::from_draft(draft, &roster()).err().unwrap();
        assert!(why("role: a\nagent: ann\nafter: b\nrole: b\nagent: ann\nafter: a").contains("waits for it"));
        assert!(why("role: a\nagent: ann\nrole: A\nagent: ann").contains("two roles"));
        assert!(why("role: a\nagent: bob").contains("none of ann"));
    }

    #[test]
    fn a_role_owns_its_folders_globs_and_odd_names() {
        let role = Role { files: listed("./api/, web/*.css, pages/[id].tsx"), ..Role::default() };
        for path in ["sub/api/v1/a.rs", "sub/web/a.css", "sub/pages/[id].tsx"] {
            assert!(role.owns("sub".as_ref(), path), "{path}");
        }
        for path in ["api/a.rs", "sub/web/a.js", "sub/apix"] {
            assert!(!role.owns("sub".as_ref(), path), "{path}");
        }
    }

    #[test]
    fn any_draft_that_is_taken_has_safe_names_and_reads_back() {
        for text in
            crate::model::fuzz::texts("role: b\nagent: ann\nafter: a\nrole: a\nagent: ann\nfiles: src/*.{c,h}, [x]")
        {
            let Ok(plan) = Plan::from_draft(&text, &roster()) else { continue };
            assert!(plan.roles.iter().all(|role| !role.name.contains(['/', '.', '#'])), "{text:?}");
            assert_eq!(Plan::from_draft(&plan.draft(), &roster()).unwrap().roles.len(), plan.roles.len(), "{text:?}");
        }
    }
}
