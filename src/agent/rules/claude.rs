//! claude reads a project's CLAUDE.md only together with its settings, which can name programs to run.

use std::path::Path;

use globset::{Glob, GlobSet};
use serde_json::Value;

use super::instructions::Source::{self, File, Folder};
use super::instructions::{Imports, Instructions};
use super::settings::{read_json, strings};
use super::{CommandRules, Project, Verdict};
use crate::agent::user_env;
use crate::model::Failure;

const SETTINGS: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];
const MANAGED_SETTINGS: [&str; 2] =
    ["/etc/claude-code/managed-settings.json", "/Library/Application Support/ClaudeCode/managed-settings.json"];
const OWN_FILES: [&str; 3] = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];
const USERS_FILES: [Source; 2] = [File("CLAUDE.md"), Folder("rules")];
const PATH_TOOLS: [&str; 6] = ["Read", "Edit", "Write", "NotebookEdit", "Glob", "Grep"];

pub struct Rules {
    pub instructions: Option<String>,
    /// For `permissions.deny` and `permissions.ask`.
    pub deny: Vec<String>,
    pub ask: Vec<String>,
}

pub async fn rules(project: &Project) -> Result<Rules, Failure> {
    let mut deny = vec![];
    let mut ask = vec![];
    let mut excluded = vec![];
    for folder in project.folders() {
        for path in SETTINGS.iter().flat_map(|name| project.copies_of(folder.join(name))) {
            let settings: Value = read_json(&path)?;
            let listed = |kind: &str| strings(&settings["permissions"][kind]);
            deny.extend(listed("deny").iter().flat_map(|rule| anchored(rule, folder, &project.dir)));
            ask.extend(listed("ask").iter().flat_map(|rule| anchored(rule, folder, &project.dir)));
            excluded.extend(strings(&settings["claudeMdExcludes"]));
        }
    }
    Ok(Rules { instructions: instructions(project, excluded).await, deny, ask })
}

pub fn command_rules(project: &Project) -> Result<CommandRules, Failure> {
    let users = user_env::read_json(&project.env.folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json"));
    let mut files = vec![(project.dir.as_path(), users)];
    files.extend(MANAGED_SETTINGS.map(|path| (project.dir.as_path(), user_env::read_json(path.as_ref()))));
    for folder in project.folders() {
        for path in SETTINGS.iter().flat_map(|name| project.copies_of(folder.join(name))) {
            files.push((folder, read_json(&path)?));
        }
    }
    let mut rules = CommandRules::in_dir(&project.dir);
    for (kind, verdict) in [("ask", Verdict::Ask), ("deny", Verdict::Deny)] {
        for (folder, settings) in &files {
            for rule in
                strings(&settings["permissions"][kind]).iter().flat_map(|rule| anchored(rule, folder, &project.dir))
            {
                rules.add_tool_rule(&rule, verdict);
            }
        }
    }
    Ok(rules)
}

async fn instructions(project: &Project, mut excluded: Vec<String>) -> Option<String> {
    let mut found = Instructions::new(project, Imports::Followed);
    let users = project.env.folder("CLAUDE_CONFIG_DIR", ".claude");
    found.skip(&users, &USERS_FILES);
    excluded.extend(strings(&user_env::read_json(&users.join("settings.json"))["claudeMdExcludes"]));
    found.exclude(GlobSet::new(excluded.iter().filter_map(|glob| Glob::new(glob).ok())).unwrap_or_default());

    let mut sources =
        vec![File("CLAUDE.md"), File(".claude/CLAUDE.md"), Folder(".claude/rules"), File("CLAUDE.local.md")];
    if !has_own_file(project) {
        sources.push(File("AGENTS.md"));
    }
    for folder in project.folders_above() {
        found.add_above(folder, &sources);
    }
    found.add_project(&sources).await;
    found.add_nested(&sources).await;
    found.text()
}

/// Where there is none, claude reads AGENTS.md. The user's file for all projects does not count.
fn has_own_file(project: &Project) -> bool {
    let users = project.home.join(".claude/CLAUDE.md");
    let folders = [project.folders_above(), project.folders()].concat();
    let mut files = folders.iter().flat_map(|folder| OWN_FILES.map(|name| folder.join(name)));
    files.any(|file| file.is_file() && file != users)
}

/// A path in a rule may start from the folder of its settings file, and magui's settings are in no file.
fn anchored(rule: &str, folder: &Path, working_dir: &Path) -> Vec<String> {
    let mut rules = vec![rule.to_owned()];
    let Some((tool, path)) = rule.split_once('(') else { return rules };
    let relative = path.strip_prefix("./").or(path.strip_prefix('/'));
    if let Some(rest) = relative.filter(|rest| PATH_TOOLS.contains(&tool) && !rest.starts_with('/')) {
        let start = if folder == working_dir { ".".to_owned() } else { format!("/{}", folder.display()) };
        rules.push(format!("{tool}({start}/{rest}"));
    }
    rules.dedup();
    rules
}
