//! copilot loads a project's instructions itself, and has no deny rules for a project's files or commands.

use super::Project;
use super::instructions::Source::{self, File, Folder};
use super::instructions::{Imports, Instructions};
use crate::model::Failure;

const SOURCES: [Source; 7] = [
    File(".github/copilot-instructions.md"),
    File("AGENTS.md"),
    File("CLAUDE.md"),
    File(".claude/CLAUDE.md"),
    File("GEMINI.md"),
    Folder(".github/instructions"),
    Folder(".claude/rules"),
];

pub async fn check(project: &Project) -> Result<(), Failure> {
    let mut loaded = Instructions::new(project, Imports::Followed);
    loaded.add_project(&SOURCES).await;
    loaded.add_nested(&SOURCES).await;
    loaded.check()
}
