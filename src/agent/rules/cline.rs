//! cline works from an empty folder, so it finds none of the project's instructions. It has no deny rules.

use super::Project;
use super::instructions::Source::{self, File, Folder};
use super::instructions::{Imports, Instructions};

/// `.clinerules` may be a file or a folder.
const SOURCES: [Source; 4] = [File("AGENTS.md"), File(".clinerules"), Folder(".clinerules"), Folder(".cline/rules")];

/// It looks only at the top of a repository, and loads the user's own by itself.
pub async fn instructions(project: &Project) -> Option<String> {
    let mut found = Instructions::new(project, Imports::Ignored);
    for folder in [".clinerules/workflows", ".clinerules/skills", ".clinerules/hooks"] {
        found.skip(&project.top, &[Folder(folder)]);
    }
    found.add_folder(&project.top, &SOURCES).await;
    found.text()
}
