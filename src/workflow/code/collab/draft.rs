//! A plan as the text that the user edits.

use super::plan::Plan;
use super::role::{CollabRole, agent_named, listed, slug};
use crate::model::{AgentSpec, text};

impl Plan {
    pub(super) fn draft(&self) -> String {
        let roles = self.roles.iter().map(|CollabRole { name, agent, builds, files, after }| {
            format!(
                "\n\nrole: {name}\nagent: {agent}\nbuilds: {builds}\nfiles: {}\nafter: {}",
                files.join(", "),
                after.join(", ")
            )
        });
        format!("kind: {}{}", if self.is_opinion { "opinion" } else { "build" }, roles.collect::<String>())
    }

    pub(super) fn from_draft(draft: &str, roster: &[AgentSpec]) -> Result<Self, String> {
        let mut is_opinion = false;
        let mut roles = Vec::<CollabRole>::new();
        for line in draft.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (key, value) = line.split_once(':').unwrap_or_default();
            let value = value.trim();
            match (key.trim().to_lowercase().as_str(), roles.last_mut()) {
                ("kind", _) => is_opinion = value.eq_ignore_ascii_case("opinion"),
                ("role", _) if !slug(value).is_empty() => {
                    roles.push(CollabRole { name: slug(value), ..CollabRole::default() })
                }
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
