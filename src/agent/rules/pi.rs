//! pi loads AGENTS.md itself, and nothing from `.pi` in a folder that is not approved. It has no deny rules.

use super::Project;
use super::instructions::Source::{self, File, FirstOf};
use super::instructions::{Imports, Instructions};
use crate::model::Failure;

const SOURCES: [Source; 1] = [FirstOf(&["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"])];
const APPENDED: [Source; 1] = [File("APPEND_SYSTEM.md")];

/// The text for `--append-system-prompt`.
pub async fn instructions(project: &Project) -> Result<Option<String>, Failure> {
    let mut loaded = Instructions::new(project, Imports::Ignored);
    loaded.add_project(&SOURCES).await;
    loaded.check()?;

    let mut found = Instructions::new(project, Imports::Ignored);
    // A worktree is not within the folders that hold the project.
    for folder in project.folders_above().into_iter().filter(|folder| !project.top.starts_with(folder)) {
        found.add_above(folder, &SOURCES);
    }
    let own_folder = project.dir.join(".pi");
    if own_folder.join("APPEND_SYSTEM.md").is_file() {
        found.add_folder(&own_folder, &APPENDED).await;
    } else if found.text().is_some() {
        // The option takes the place of this file.
        found.add_users(&project.env.folder("PI_CODING_AGENT_DIR", ".pi/agent"), &APPENDED);
    }
    Ok(found.text())
}
