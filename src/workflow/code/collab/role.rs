//! One role of a plan, and reading it as models and people write it.

use std::path::Path;

use ignore::gitignore::GitignoreBuilder;
use serde::Serialize;
use serde_json::Value;

use crate::model::AgentSpec;
use crate::workflow::reading;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct CollabRole {
    pub name: String,
    pub agent: String,
    pub builds: String,
    /// Paths and globs from the working folder. With none, it may change any file.
    pub files: Vec<String>,
    pub after: Vec<String>,
}

impl CollabRole {
    pub fn seat(&self) -> String {
        format!("role:{}", self.name)
    }

    pub fn worktree_name(&self) -> String {
        format!("role-{}", self.name)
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

pub(super) fn read_role(entry: &Value) -> Option<CollabRole> {
    let list = |value: &Value| match value {
        Value::String(names) => listed(names),
        _ => value.as_array().into_iter().flatten().filter_map(|name| reading::phrase(name, 300)).collect(),
    };
    Some(CollabRole {
        name: Some(slug(entry["name"].as_str()?)).filter(|name| !name.is_empty())?,
        agent: entry["agent"].as_str().unwrap_or_default().to_owned(),
        builds: reading::phrase(&entry["builds"], 4000)?,
        files: list(&entry["files"]),
        after: list(&entry["after"]).iter().map(|name| slug(name)).collect(),
    })
}

/// Split at commas, but not at those of a glob such as `*.{c,h}`.
pub(super) fn listed(names: &str) -> Vec<String> {
    let mut depth = 0;
    let pieces = names.split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    });
    pieces.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect()
}

/// A role's name is also that of a folder and a branch.
pub(super) fn slug(name: &str) -> String {
    let name = name.to_lowercase();
    let words: Vec<&str> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("-").chars().take(32).collect()
}

pub(super) fn owned(role: &CollabRole) -> String {
    let files: Vec<String> = role.files.iter().map(|file| format!("`{file}`")).collect();
    if files.is_empty() { String::new() } else { format!(" (owns {})", files.join(", ")) }
}

pub(super) fn agent_named<'a>(name: &str, roster: &'a [AgentSpec]) -> Option<&'a AgentSpec> {
    let name = name.trim_matches([' ', '`']);
    roster.iter().find(|agent| agent.id.eq_ignore_ascii_case(name) || agent.name.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_role_owns_its_folders_globs_and_odd_names() {
        let role = CollabRole { files: listed("./api/, web/*.css, pages/[id].tsx"), ..CollabRole::default() };
        for path in ["sub/api/v1/a.rs", "sub/web/a.css", "sub/pages/[id].tsx"] {
            assert!(role.owns("sub".as_ref(), path), "{path}");
        }
        for path in ["api/a.rs", "sub/web/a.js", "sub/apix"] {
            assert!(!role.owns("sub".as_ref(), path), "{path}");
        }
    }
}
