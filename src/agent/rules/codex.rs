//! codex loads AGENTS.md unless the folder is marked untrusted, and forbidden commands only if it is marked trusted.

use std::path::{Path, PathBuf};

use regex_lite::Regex;
use serde_json::Value;

use super::instructions::Source::FirstOf;
use super::instructions::{Imports, Instructions};
use super::project::files_in;
use super::settings::{parse_toml, strings};
use super::{CommandRules, Project, Verdict};
use crate::agent::user_env;
use crate::model::Failure;

pub const SETTINGS: &str = ".codex/config.toml";

pub struct Rules<'a> {
    project: &'a Project,
    users_settings: Value,
}

impl<'a> Rules<'a> {
    pub fn of(project: &'a Project) -> Self {
        Self {
            project,
            users_settings: user_env::read_toml(&project.env.folder("CODEX_HOME", ".codex").join("config.toml")),
        }
    }

    /// The folders whose `.codex` counts here.
    pub fn folders(&self) -> Vec<&Path> {
        self.project.folders()
    }

    /// Whether the project has rules on commands. They may allow some as well as forbid others.
    pub fn has_command_rules(&self) -> bool {
        self.folders().iter().any(|folder| folder.join(".codex/rules").exists())
    }

    /// Whether trusting the folder would load nothing but rules on commands.
    pub fn has_only_command_rules(&self) -> bool {
        let mut entries = self.folders().into_iter().flat_map(|folder| folder.join(".codex").read_dir()).flatten();
        entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == "rules"))
    }

    /// Whether the user has trusted the project in codex. That covers a worktree while its `.codex` is the same.
    pub fn is_trusted_by_user(&self) -> bool {
        let project = self.project;
        let level = |folder: &Path| self.users_settings["projects"][&*folder.to_string_lossy()]["trust_level"].as_str();
        let is_trusted = |folder: &Path| {
            let original: PathBuf = project.in_original(folder).components().collect();
            level(&original).or(level(&project.original)) == Some("trusted")
        };
        let is_unchanged = |file: &PathBuf| {
            let original = project.in_original(file);
            let size = |path: &Path| path.metadata().ok().filter(|found| found.is_file()).map(|found| found.len());
            size(file).is_some_and(|bytes| size(&original) == Some(bytes))
                && std::fs::read(file).ok() == std::fs::read(&original).ok()
        };
        self.folders().into_iter().all(|folder| {
            is_trusted(folder)
                && (project.top == project.original || files_in(&folder.join(".codex")).iter().all(is_unchanged))
        })
    }

    /// The MCP servers that the project's settings name.
    pub fn servers(&self) -> Vec<String> {
        let settings = self.settings();
        let servers = settings.iter().filter_map(|settings| settings["mcp_servers"].as_object());
        servers.flat_map(|servers| servers.keys().cloned()).collect()
    }

    /// Where codex loads these, it says so if it cannot.
    fn settings(&self) -> Vec<Value> {
        self.folders().iter().map(|folder| user_env::read_toml(&folder.join(SETTINGS))).collect()
    }

    /// For when codex loads the instructions itself.
    pub async fn check(&self) -> Result<(), Failure> {
        self.instructions().await.check()
    }

    /// For when it does not. The setting takes the place of the user's own, so that comes first in it.
    pub async fn developer_instructions(&self) -> Option<String> {
        let text = self.instructions().await.text()?;
        match self.users_settings["developer_instructions"].as_str() {
            Some(users) => Some(format!("{users}\n\n{text}")),
            None => Some(text),
        }
    }

    async fn instructions(&self) -> Instructions<'a> {
        let mut others = fallback_names(&self.users_settings);
        others.extend(self.settings().iter().flat_map(fallback_names));
        let mut names = vec!["AGENTS.override.md", "AGENTS.md"];
        names.extend(others.iter().map(String::as_str));
        let mut found = Instructions::new(self.project, Imports::Ignored);
        found.add_project(&[FirstOf(&names)]).await;
        found
    }
}

pub fn command_rules(project: &Project) -> Result<CommandRules, Failure> {
    let mut folders = vec![project.env.folder("CODEX_HOME", ".codex").join("rules")];
    folders.extend(project.folders().into_iter().flat_map(|folder| project.copies_of(folder.join(".codex/rules"))));
    let files = folders.iter().flat_map(|folder| files_in(folder));
    let mut found: Vec<_> = files.flat_map(|file| prefix_rules(&user_env::read_text(&file))).collect();
    // The strictest that matches decides.
    found.sort_by_key(|(_, verdict)| *verdict);
    let mut rules = CommandRules::in_dir(&project.dir);
    found.iter().for_each(|(places, verdict)| rules.add_prefix(places, *verdict));
    Ok(rules)
}

/// The rules of a file, as in `prefix_rule(pattern = ["git", ["push", "pull"]], decision = "forbidden")`.
fn prefix_rules(text: &str) -> Vec<(Vec<Vec<String>>, Verdict)> {
    let decision = Regex::new(r#"decision\s*=\s*["'](forbidden|prompt)"#).expect("a valid pattern");
    let pattern = Regex::new(r"pattern\s*=\s*(\[(?:[^\[\]]|\[[^\]]*\])*\])").expect("a valid pattern");
    let code: Vec<&str> = text.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
    let read = |call: &str| {
        let verdict = if &decision.captures(call)?[1] == "prompt" { Verdict::Ask } else { Verdict::Deny };
        let places = user_env::parse_json(&pattern.captures(call)?[1]);
        Some((places.as_array()?.iter().map(strings).collect(), verdict))
    };
    code.join("\n").split("prefix_rule").filter_map(read).collect()
}

fn fallback_names(settings: &Value) -> Vec<String> {
    strings(&settings["project_doc_fallback_filenames"])
}

pub(super) fn declared_files(settings: &str) -> Vec<String> {
    fallback_names(&parse_toml(settings).unwrap_or_default())
}
