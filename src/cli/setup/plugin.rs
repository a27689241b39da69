//! The Claude Code plugin: a folder that is its own marketplace, with a slash command for each of some workflows.

use std::path::Path;

use serde_json::json;

use crate::config::replace_file;
use crate::host::Operation;
use crate::model::{Context, Result};

pub const COMMANDS: [&str; 6] = ["ask", "round-table", "review-pr", "fix-pr", "collab", "route"];
const ABOUT: &str = "Put other AI coding agents to work, through magui";

/// Writes the files that differ, and says whether any did.
pub fn write(dir: &Path, operations: &[Operation]) -> Result<bool> {
    let plugins = json!([{"name": "magui", "source": "./magui", "description": ABOUT}]);
    let marketplace = json!({"name": "magui", "description": ABOUT, "owner": {"name": "magui"}, "plugins": plugins});
    let plugin = json!({"name": "magui", "version": env!("CARGO_PKG_VERSION"), "description": ABOUT, "author": {"name": "magui"}});
    let manifests = [(".claude-plugin/marketplace.json", marketplace), ("magui/.claude-plugin/plugin.json", plugin)];
    let manifests = manifests.map(|(name, json)| (name.to_owned(), format!("{json:#}\n")));
    // Only a skill answers to its bare name; a command of a plugin needs `magui:` before it.
    let skills = operations.iter().filter(|operation| COMMANDS.contains(&&*operation.command));
    let skills = skills.map(|operation| (format!("magui/skills/{}/SKILL.md", operation.command), skill(operation)));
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

fn skill(operation: &Operation) -> String {
    let subject = operation.parameters.iter().find(|parameter| parameter.flag.is_none());
    let subject = subject.map_or("", |parameter| &parameter.name);
    format!(
        include_str!("skill.md"),
        name = operation.command,
        about = json!(operation.about),
        tool = operation.command.replace('-', "_"),
        subject = subject,
        hint = subject.to_uppercase(),
    )
}
