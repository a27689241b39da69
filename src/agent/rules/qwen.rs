//! qwen's safe mode drops every instruction file and deny rule, the user's own too.

use std::path::PathBuf;

use serde_json::Value;

use super::gemini::file_names;
use super::instructions::Source::{self, File, Folder};
use super::instructions::{Imports, Instructions};
use super::settings::{read_json, strings};
use super::{CommandRules, Project, Verdict};
use crate::model::Failure;

pub const SETTINGS: &str = ".qwen/settings.json";

pub struct Rules {
    pub instructions: Option<String>,
    /// For `--exclude-tools`.
    pub deny: Vec<String>,
}

pub async fn rules(project: &Project) -> Result<Rules, Failure> {
    let users = users_folder(project);
    let (users_settings, settings) = all_settings(project)?;

    let mut users_names = file_names(&users_settings);
    if users_names.is_empty() {
        users_names = vec!["QWEN.md".to_owned(), "AGENTS.md".to_owned()];
    }
    // The project's names count only within it, or they could pick a file out of the home folder.
    let mut names = settings.iter().map(file_names).rfind(|names| !names.is_empty());
    let names = names.get_or_insert_with(|| users_names.clone());

    let mut found = Instructions::new(project, Imports::Followed);
    found.add_users(&users, &[Source::files(&users_names), vec![Folder("rules")]].concat());
    if let Some(parent) = project.original.parent() {
        found.add_above(parent, &Source::files(&users_names));
    }
    found.add_project(&Source::files(names)).await;
    found.add_folder(&project.top, &[File(".qwen/QWEN.local.md"), Folder(".qwen/rules")]).await;

    let deny = settings.iter().chain([&users_settings]).flat_map(denied).map(|rule| without_commas(&rule));
    Ok(Rules { instructions: found.text(), deny: deny.collect() })
}

pub fn command_rules(project: &Project) -> Result<CommandRules, Failure> {
    let (users_settings, settings) = all_settings(project)?;
    let mut rules = CommandRules::in_dir(&project.dir);
    for rule in settings.iter().chain([&users_settings]).flat_map(denied) {
        rules.add_tool_rule(&rule, Verdict::Deny);
    }
    Ok(rules)
}

fn users_folder(project: &Project) -> PathBuf {
    project.env.folder("QWEN_HOME", ".qwen")
}

/// The user's, and the project's.
fn all_settings(project: &Project) -> Result<(Value, Vec<Value>), Failure> {
    let users = read_json(&users_folder(project).join("settings.json"))?;
    let paths = project.folders().into_iter().flat_map(|folder| project.copies_of(folder.join(SETTINGS)));
    Ok((users, paths.map(|path| read_json(&path)).collect::<Result<_, _>>()?))
}

fn denied(settings: &Value) -> Vec<String> {
    let tools = &settings["tools"];
    let lists = [&settings["permissions"]["deny"], &tools["exclude"], &tools["disabled"], &settings["excludeTools"]];
    lists.into_iter().flat_map(strings).collect()
}

/// The option is split at commas, so a rule that has one is widened to all that starts as it does.
fn without_commas(rule: &str) -> String {
    match rule.split_once([',', '{']) {
        Some((start, _)) if rule.contains(',') && start.contains('(') => format!("{start}**)"),
        _ => rule.to_owned(),
    }
}
