//! The Claude Code plugin: a folder that is its own marketplace, with a slash command for each of some workflows.

use std::path::Path;

use serde_json::json;

use crate::config::replace_file;
use crate::mcp::tool_name;
use crate::model::{Context, Result};
use crate::workflow::{self, Definition, Subject};

pub const COMMANDS: [&str; 12] = [
    "ask",
    "send",
    "round-table",
    "pipeline",
    "supervise",
    "route",
    "collab",
    "race",
    "review",
    "review-pr",
    "fix-pr",
    "status",
];
const ABOUT: &str = "Put other AI coding agents to work, through magui";

/// Writes the files that differ, and says whether any did.
pub fn write(dir: &Path) -> Result<bool> {
    let plugins = json!([{"name": "magui", "source": "./magui", "description": ABOUT}]);
    let marketplace = json!({"name": "magui", "description": ABOUT, "owner": {"name": "magui"}, "plugins": plugins});
    let plugin = json!({"name": "magui", "version": env!("CARGO_PKG_VERSION"), "description": ABOUT, "author": {"name": "magui"}});
    let manifests = [(".claude-plugin/marketplace.json", marketplace), ("magui/.claude-plugin/plugin.json", plugin)];
    let manifests = manifests.map(|(name, json)| (name.to_owned(), format!("{json:#}\n")));
    // Only a skill answers to its bare name; a command of a plugin needs `magui:` before it.
    let skills = workflow::public().filter(|(definition, _)| COMMANDS.contains(&definition.name));
    let skills = skills.map(|(definition, _)| (definition.name, skill(definition)));
    let skills = skills.chain([("status", include_str!("status-skill.md").to_owned())]);
    let skills = skills.map(|(name, skill)| (format!("magui/skills/{name}/SKILL.md"), skill));
    let mut changed = false;
    for (name, contents) in manifests.into_iter().chain(skills) {
        let path = dir.join(name);
        if std::fs::read_to_string(&path).ok().as_ref() != Some(&contents) {
            replace_file(&path, &contents).cannot(format_args!("write {}", path.display()))?;
            changed = true;
        }
    }
    Ok(changed)
}

fn skill(definition: &Definition) -> String {
    let rest = match definition.subject {
        Some(Subject::Text(name)) => format!(include_str!("skill-context.md"), subject = name),
        Some(Subject::Reference(name)) => format!("The rest is `{name}`, word for word."),
        None => String::new(),
    };
    let subject = definition.subject.map_or("", Subject::parameter).to_uppercase();
    let (hint, agents) = if definition.takes_roster {
        (format!("{subject} [--agents a,b] [--skip NAME]"), "agents")
    } else {
        (format!("AGENT {subject}"), "agent")
    };
    format!(
        include_str!("skill.md"),
        name = definition.name,
        about = json!(definition.about),
        tool = tool_name(definition),
        hint = hint.trim(),
        agents = agents,
        rest = rest.trim(),
    )
}
