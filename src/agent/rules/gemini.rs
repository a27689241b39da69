//! gemini reads nothing of a folder that it does not trust, and has no way to add to its system prompt.

use serde_json::Value;

use super::Project;
use super::instructions::{Imports, Instructions, Source};
use super::settings::{read_json, strings};
use crate::agent::user_env;
use crate::model::Failure;

pub const SETTINGS: &str = ".gemini/settings.json";

/// What the project's settings take away.
#[derive(Default)]
pub struct Limits {
    pub tools: Vec<String>,
    /// The starts of shell commands.
    pub commands: Vec<String>,
}

/// `offered` has the tools that magui would allow.
pub fn limits(project: &Project, offered: &[&str]) -> Result<Limits, Failure> {
    let mut limits = Limits::default();
    for settings in project_settings(project)? {
        for rule in [&settings["tools"]["exclude"], &settings["excludeTools"]].into_iter().flat_map(strings) {
            match split_rule(&rule) {
                ("run_shell_command", Some(command)) => limits.commands.push(command.to_owned()),
                (tool, _) => limits.tools.push(tool.to_owned()),
            }
        }
        if settings["tools"]["core"].is_array() {
            let core = strings(&settings["tools"]["core"]);
            let unlisted = offered.iter().filter(|tool| core.iter().all(|rule| split_rule(rule).0 != **tool));
            limits.tools.extend(unlisted.map(|tool| (*tool).to_owned()));
        }
    }
    limits.tools.retain(|tool| !tool.is_empty());
    Ok(limits)
}

/// A tool's name, and what follows it in brackets.
fn split_rule(rule: &str) -> (&str, Option<&str>) {
    let parts = rule.strip_suffix(')').and_then(|rule| rule.split_once('('));
    let (tool, argument) = parts.map_or((rule, None), |(tool, argument)| (tool, Some(argument)));
    (if tool == "ShellTool" { "run_shell_command" } else { tool }, argument)
}

/// The text for a conversation's first message. With `loads_files`, gemini has been told to trust the folder after
/// it has read its settings, so it lacks only the files that the project's settings name.
pub async fn instructions(project: &Project, loads_files: bool) -> Result<Option<String>, Failure> {
    let users = project.env.folder("GEMINI_CLI_HOME", "").join(".gemini");
    let mut default_names = vec!["GEMINI.md".to_owned()];
    default_names.extend(file_names(&user_env::read_json(&users.join("settings.json"))));
    let mut names: Vec<String> = project_settings(project)?.iter().flat_map(file_names).collect();
    names.retain(|name| !default_names.contains(name));

    let mut found = Instructions::new(project, Imports::Followed);
    found.skip(&users, &Source::files(&default_names));
    if loads_files {
        let mut loaded = Instructions::new(project, Imports::Followed);
        loaded.add_project(&Source::files(&default_names)).await;
        loaded.add_nested(&Source::files(&default_names)).await;
        loaded.check()?;
    } else {
        names.extend(default_names);
    }
    found.add_project(&Source::files(&names)).await;
    found.add_nested(&Source::files(&names)).await;
    Ok(found.text())
}

fn project_settings(project: &Project) -> Result<Vec<Value>, Failure> {
    let paths = project.folders().into_iter().flat_map(|folder| project.copies_of(folder.join(SETTINGS)));
    paths.map(|path| read_json(&path)).collect()
}

/// The names that a settings file gives to instruction files. qwen's settings have the same form.
pub(super) fn file_names(settings: &Value) -> Vec<String> {
    [&settings["context"]["fileName"], &settings["contextFileName"]].into_iter().flat_map(strings).collect()
}

pub(super) fn declared_files(settings: &str) -> Vec<String> {
    file_names(&user_env::parse_json(settings))
}
