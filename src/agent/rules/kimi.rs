//! kimi loads a project's instructions itself, and its deny rules only in a folder that the user has trusted.

use std::path::PathBuf;

use super::instructions::Source::{self, File, FirstOf};
use super::instructions::{Imports, Instructions};
use super::settings::read_toml;
use super::{CommandRules, Project, Verdict};
use crate::model::Failure;

const SETTINGS: &str = ".kimi-code/local.toml";
const SOURCES: [Source; 2] = [File(".kimi-code/AGENTS.md"), FirstOf(&["AGENTS.md", "agents.md"])];

pub async fn check(project: &Project) -> Result<(), Failure> {
    let mut loaded = Instructions::new(project, Imports::Ignored);
    loaded.add_project(&SOURCES).await;
    loaded.check()
}

/// The tools that the project denies whole. kimi has no switch for a rule on only some of a tool's uses.
pub fn denied_tools(project: &Project) -> Result<Vec<String>, Failure> {
    let mut tools = denied_in(project.copies_of(project.top.join(SETTINGS)))?;
    tools.retain(|pattern| !pattern.contains('('));
    Ok(tools)
}

pub fn command_rules(project: &Project) -> Result<CommandRules, Failure> {
    let users = project.env.folder("KIMI_CODE_HOME", ".kimi-code").join("config.toml");
    let mut rules = CommandRules::in_dir(&project.dir);
    for rule in denied_in([vec![users], project.copies_of(project.top.join(SETTINGS))].concat())? {
        rules.add_tool_rule(&rule, Verdict::Deny);
    }
    Ok(rules)
}

fn denied_in(files: Vec<PathBuf>) -> Result<Vec<String>, Failure> {
    let mut denied = vec![];
    for path in files {
        let settings = read_toml(&path)?;
        let rules = settings["permission"]["rules"].as_array().into_iter().flatten();
        let patterns = rules.filter(|rule| rule["decision"] == "deny").filter_map(|rule| rule["pattern"].as_str());
        denied.extend(patterns.map(str::to_owned));
    }
    Ok(denied)
}
