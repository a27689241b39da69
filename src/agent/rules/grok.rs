//! grok takes no instructions and no rules from a folder that it does not trust. It reads claude's files too.

use serde_json::Value;

use super::instructions::Source::{self, File, Folder};
use super::instructions::{Imports, Instructions};
use super::settings::{read_json, read_toml, strings};
use super::{CommandRules, Project, Verdict};
use crate::model::Failure;

const SOURCES: [Source; 11] = [
    File("Agents.md"),
    File("Claude.md"),
    File("CLAUDE.md"),
    File("CLAUDE.local.md"),
    File("AGENT.md"),
    File("AGENTS.md"),
    File(".claude/CLAUDE.md"),
    File(".claude/CLAUDE.local.md"),
    Folder(".grok/rules"),
    Folder(".claude/rules"),
    Folder(".cursor/rules"),
];
const CLAUDES_SETTINGS: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];

/// The project's. It loads the user's own by itself.
pub async fn instructions(project: &Project) -> Option<String> {
    let mut found = Instructions::new(project, Imports::Ignored);
    found.add_project(&SOURCES).await;
    found.add_nested(&SOURCES).await;
    found.text()
}

pub fn users_settings(project: &Project) -> Result<Value, Failure> {
    read_toml(&project.env.folder("GROK_HOME", ".grok").join("config.toml"))
}

pub fn denied(project: &Project) -> Result<Vec<String>, Failure> {
    Ok(all_permissions(project)?.iter().flat_map(|table| rules_that(table, "deny")).collect())
}

pub fn command_rules(project: &Project) -> Result<CommandRules, Failure> {
    let tables = all_permissions(project)?;
    let mut rules = CommandRules::in_dir(&project.dir);
    for (action, verdict) in [("ask", Verdict::Ask), ("deny", Verdict::Deny)] {
        for rule in tables.iter().flat_map(|table| rules_that(table, action)) {
            rules.add_tool_rule(&rule, verdict);
        }
    }
    Ok(rules)
}

/// The tables of rules in the user's settings and the project's.
fn all_permissions(project: &Project) -> Result<Vec<Value>, Failure> {
    let mut tables = vec![users_settings(project)?["permission"].clone()];
    for folder in [vec![&*project.home], project.folders()].concat() {
        for path in CLAUDES_SETTINGS.iter().flat_map(|name| project.copies_of(folder.join(name))) {
            tables.push(read_json::<Value>(&path)?["permissions"].clone());
        }
    }
    for path in project.folders().iter().flat_map(|folder| project.copies_of(folder.join(".grok/config.toml"))) {
        tables.push(read_toml(&path)?["permission"].clone());
    }
    Ok(tables)
}

/// A rule is written as claude's are, or as a table. Each comes back in the first form.
fn rules_that(permissions: &Value, action: &str) -> Vec<String> {
    let tables = permissions["rules"].as_array().into_iter().flatten().filter(|rule| rule["action"] == action);
    let written_out = tables.map(|rule| {
        let tool = match rule["tool"].as_str().unwrap_or("any") {
            "bash" => "Bash",
            "read" => "Read",
            "edit" => "Edit",
            "grep" => "Grep",
            "mcp" => "MCPTool",
            "webfetch" => "WebFetch",
            "websearch" => "WebSearch",
            _ => "*",
        };
        rule["pattern"].as_str().map_or(tool.to_owned(), |pattern| format!("{tool}({pattern})"))
    });
    strings(&permissions[action]).into_iter().chain(written_out).collect()
}
