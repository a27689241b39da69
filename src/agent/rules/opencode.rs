//! opencode reads a project's AGENTS.md and permissions only together with its plugins and servers.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::instructions::Source::{File, FirstOf};
use super::instructions::{Imports, Instructions};
use super::project::files_in;
use super::settings::{parse_json, read_json};
use super::{CommandRules, Project, Verdict};
use crate::file_tree::normalized;
use crate::model::Failure;

pub const SETTINGS: [&str; 4] =
    ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"];
const NAMES: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "CONTEXT.md"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Allow,
    Ask,
    Deny,
}

/// One value for everything, or one for each name or pattern.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum ByPattern<T> {
    All(Action),
    Each(IndexMap<String, T>),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    instructions: Vec<String>,
    permission: Option<ByPattern<ByPattern<Action>>>,
    tools: IndexMap<String, bool>,
    default_agent: Option<String>,
    agent: IndexMap<String, Settings>,
}

/// An action for each tool and pattern. The last that matches wins, so the order matters.
#[derive(Default)]
pub struct Permissions(IndexMap<String, IndexMap<String, Action>>);

impl Serialize for Permissions {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Some tools take no patterns.
        serializer.collect_map(self.0.iter().map(|(tool, patterns)| match patterns.get("*") {
            Some(action) if patterns.len() == 1 => (tool, ByPattern::All(*action)),
            _ => (tool, ByPattern::Each(patterns.clone())),
        }))
    }
}

impl Permissions {
    /// Adds a rule that outranks the tool's earlier ones.
    pub fn set(&mut self, tool: &str, pattern: &str, action: Action) {
        let patterns = self.0.entry(tool.to_owned()).or_default();
        patterns.shift_remove(pattern);
        patterns.insert(pattern.to_owned(), action);
    }

    /// Adds the project's denials. An exception to one gives back no more than these permissions gave before.
    pub fn restrict(&mut self, project: &Project) -> Result<(), Failure> {
        let rules: Vec<Rule> = project_settings(project)?.iter().flat_map(Settings::rules).collect();
        let others = self.0.get("*").cloned().unwrap_or_default();
        for rule in rules.iter().filter(|rule| rule.action == Action::Deny && !rule.tool.contains(['*', '?'])) {
            self.0.entry(rule.tool.clone()).or_insert_with(|| others.clone());
        }
        for (tool, before) in self.0.clone() {
            let default = before.get("*").copied().unwrap_or(Action::Deny);
            for rule in rules.iter().filter(|rule| matches(&rule.tool, &tool)) {
                let action = if rule.action == Action::Deny { Action::Deny } else { default };
                for pattern in rule.patterns(&tool, &project.top) {
                    self.set(&tool, &pattern, action);
                }
            }
            for (pattern, _) in before.iter().filter(|(_, action)| **action == Action::Deny) {
                self.set(&tool, pattern, Action::Deny);
            }
        }
        Ok(())
    }
}

pub fn command_rules(project: &Project) -> Result<CommandRules, Failure> {
    let mut rules = CommandRules::in_dir(&project.dir);
    for Rule { tool, pattern, action } in project_settings(project)?.iter().flat_map(Settings::rules) {
        if matches(&tool, "bash") || tool == "shell" {
            rules.add(&pattern, if action == Action::Deny { Verdict::Deny } else { Verdict::Allow });
        } else if tool == "read" && action == Action::Deny && pattern != "*" {
            rules.forbid_reading(&pattern);
        }
    }
    Ok(rules)
}

struct Rule {
    tool: String,
    pattern: String,
    action: Action,
}

impl Rule {
    /// A path counts from the top of opencode's own project, and magui starts it outside this one.
    fn patterns(&self, tool: &str, top: &Path) -> Vec<String> {
        let mut patterns = vec![self.pattern.clone()];
        if matches!(tool, "read" | "edit") && !self.pattern.starts_with('*') {
            patterns.push(format!("*{}/{}", top.file_name().unwrap_or_default().display(), self.pattern));
        }
        patterns
    }
}

impl Settings {
    fn rules(&self) -> Vec<Rule> {
        let rule =
            |tool: &str, pattern: &str, action| Rule { tool: tool.to_owned(), pattern: pattern.to_owned(), action };
        let mut rules = vec![];
        for (tool, _) in self.tools.iter().filter(|(_, is_enabled)| !**is_enabled) {
            let is_edit = matches!(tool.as_str(), "write" | "patch" | "multiedit");
            rules.push(rule(if is_edit { "edit" } else { tool }, "*", Action::Deny));
        }
        match &self.permission {
            None => {}
            Some(ByPattern::All(action)) => rules.push(rule("*", "*", *action)),
            Some(ByPattern::Each(tools)) => {
                for (tool, patterns) in tools {
                    match patterns {
                        ByPattern::All(action) => rules.push(rule(tool, "*", *action)),
                        ByPattern::Each(each) => {
                            rules.extend(each.iter().map(|(path, action)| rule(tool, path, *action)))
                        }
                    }
                }
            }
        }
        // magui's agent stands in for the one that the user would get.
        let agent = self.agent.get(self.default_agent.as_deref().unwrap_or("build"));
        rules.extend(agent.into_iter().flat_map(Self::rules));
        rules
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    GlobBuilder::new(pattern).build().is_ok_and(|glob| glob.compile_matcher().is_match(text))
}

/// A file that a worktree has is not read from the user's copy too, since a later rule can undo an earlier one.
fn project_settings(project: &Project) -> Result<Vec<Settings>, Failure> {
    let paths = project.folders().into_iter().flat_map(|folder| SETTINGS.map(|name| folder.join(name)));
    let paths = paths.filter_map(|path| project.copies_of(path).into_iter().rfind(|copy| copy.is_file()));
    paths.map(|path| read_json(&path)).collect()
}

/// With `loads_nested`, opencode works in the project, and loads the files of a folder when it reads there.
pub async fn instructions(project: &Project, loads_nested: bool) -> Result<Option<String>, Failure> {
    let mut found = Instructions::new(project, Imports::Ignored);
    let folders = project.folders();
    if let Some(name) = NAMES.iter().find(|name| folders.iter().any(|folder| folder.join(name).is_file())) {
        found.add_project(&[File(name)]).await;
    }

    let mut globs: Vec<String> = project_settings(project)?.into_iter().flat_map(|found| found.instructions).collect();
    // opencode reads the user's settings itself, but would not look in the project for what they name.
    let users = project.env.folder("XDG_CONFIG_HOME", ".config").join("opencode");
    let settings = SETTINGS.iter().filter_map(|name| read_json::<Settings>(&users.join(name)).ok());
    globs.extend(settings.flat_map(|found| found.instructions).filter(|glob| !glob.starts_with('/')));
    for file in globs.iter().flat_map(|glob| folders.iter().flat_map(|folder| matching(project, folder, glob))) {
        found.add_from_project(&file, None).await;
    }

    if loads_nested {
        let mut loaded = Instructions::new(project, Imports::Ignored);
        loaded.add_nested(&[FirstOf(&NAMES)]).await;
        loaded.check()?;
    } else {
        found.add_nested(&[FirstOf(&NAMES)]).await;
    }
    Ok(found.text())
}

/// The project's files that a glob names, counted from one of its folders.
fn matching(project: &Project, folder: &Path, glob: &str) -> Vec<PathBuf> {
    let glob = normalized(Path::new(glob));
    let fixed: PathBuf =
        glob.iter().take_while(|part| !part.to_string_lossy().contains(['*', '?', '[', '{'])).collect();
    let start = normalized(&folder.join(&fixed));
    let rest = glob.strip_prefix(&fixed).unwrap_or(&glob).to_string_lossy();
    if !start.starts_with(&project.top) {
        return vec![];
    }
    if rest.is_empty() {
        return vec![start];
    }
    let Ok(pattern) = GlobBuilder::new(&rest).literal_separator(true).build() else { return vec![] };
    let pattern = pattern.compile_matcher();
    let mut files = files_in(&start);
    files.retain(|file| file.strip_prefix(&start).is_ok_and(|inner| pattern.is_match(inner)));
    files
}

pub(super) fn declared_files(settings: &str) -> Vec<String> {
    parse_json::<Settings>(settings).unwrap_or_default().instructions
}
