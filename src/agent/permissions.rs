//! What a CLI's own file tools may do without a question.

use std::io;
use std::path::{Component, Path, PathBuf};

use super::LaunchContext;
use super::protocol::Subject;
use super::rules::Project;
use super::run_tool::RunTool;
use crate::file_tree::{self, normalized};
use crate::model::Access;

impl LaunchContext {
    /// Whether a request of the CLI's needs no question.
    pub(super) fn allows(&self, subject: &Subject) -> bool {
        match subject {
            Subject::Edits(files) => {
                self.access == Access::Edit
                    && !files.is_empty()
                    && files.iter().all(|file| is_plainly_within(&self.dir, file))
            }
            Subject::Reads(path) => {
                let project = Project::of(self);
                let plain = normalized(path);
                let stays = |path: &Path| {
                    path.canonicalize().ok().is_none_or(|real| real == plain || real.starts_with(project.top()))
                };
                stays(path) && stays(&plain)
            }
            Subject::ReadsAnywhere(paths) => paths.iter().all(|path| self.may_read(path)),
            // magui asks for itself, where it has to.
            Subject::RunTool => self.run_tool().is_some_and(RunTool::is_connected),
            Subject::ServerTool(tool) => {
                self.agent.mcp_servers.iter().any(|server| tool.starts_with(&format!("mcp__{server}__")))
            }
            Subject::Fetches => self.web,
            Subject::Other => false,
        }
    }

    /// Whether a path is the project's, and holds nothing that is hidden.
    fn may_read(&self, path: &str) -> bool {
        let top = Project::of(self).top().to_owned();
        let is_allowed = |real: PathBuf| {
            let mut hidden = self.hidden.iter().filter_map(|file| file.canonicalize().ok());
            real.starts_with(&top) && !hidden.any(|file| file.starts_with(&real) || real.starts_with(&file))
        };
        // A CLI may take `..` out before it follows a link, or after.
        let whole = self.dir.join(path);
        is_taken_as_written(path) && [normalized(&whole), whole].iter().all(|path| target(path).is_some_and(is_allowed))
    }

    /// Reads a file for a CLI that would otherwise read any. Its own instruction files and records may be elsewhere.
    pub(super) fn read_for_agent(&self, path: &Path, own_folder: &Path) -> io::Result<String> {
        let real = self.dir.join(path).canonicalize()?;
        let is_within = |folder: &Path| folder.canonicalize().is_ok_and(|folder| real.starts_with(folder));
        let top = Project::of(self).top().to_owned();
        let is_for_this_project = |folder: PathBuf| {
            top.starts_with(&folder)
                || folder.starts_with(&top)
                || own_folder.starts_with(&folder)
                || folder.ends_with(".agents")
        };
        let is_instructions = path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("agents.md"))
            && real.extension().is_some_and(|kind| kind == "md")
            && path
                .parent()
                .and_then(|folder| self.dir.join(folder).canonicalize().ok())
                .is_some_and(is_for_this_project);
        let is_allowed = self.access == Access::Bypass || is_within(&top) || is_within(own_folder) || is_instructions;
        if !is_allowed || !real.is_file() || self.hidden.iter().any(|file| is_within(file)) {
            return Err(io::Error::other("only the project's files can be read"));
        }
        Ok(String::from_utf8_lossy(&std::fs::read(real)?).into_owned())
    }
}

/// Not by way of `..` or a link, and not git's own files, where a hook would be a command.
fn is_plainly_within(dir: &Path, file: &str) -> bool {
    let path = dir.join(file);
    let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok());
    let real = existing.and_then(|part| Some(part.canonicalize().ok()?.join(path.strip_prefix(part).ok()?)));
    let is_plain = |part: Component| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
    is_taken_as_written(file)
        && real.is_some_and(|real| real.strip_prefix(dir).is_ok_and(|inner| inner.components().all(is_plain)))
}

/// Some agents expand a path themselves, or take blanks and quotes off it.
fn is_taken_as_written(path: &str) -> bool {
    let is_wrapping = |c: char| c.is_whitespace() || ['"', '\'', '`'].contains(&c);
    !path.starts_with(['~', '@']) && !path.contains("://") && path.trim_matches(is_wrapping) == path
}

/// Where a read of this path ends up. For a file that is missing, some CLIs take one whose name looks the same.
fn target(path: &Path) -> Option<PathBuf> {
    let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok())?;
    let missing = path.strip_prefix(existing).ok()?;
    let has_lookalike = || {
        let is_odd = |entry: &PathBuf| entry.file_name().is_some_and(|name| !name.is_ascii());
        !missing.as_os_str().is_ascii() || file_tree::children(existing).iter().any(is_odd)
    };
    let is_sure = existing == path || !has_lookalike();
    is_sure.then_some(existing.canonicalize().ok()?.join(missing))
}

#[cfg(test)]
mod tests {
    use super::is_plainly_within;

    #[test]
    fn only_files_that_are_really_inside_the_folder_count() {
        let scratch = tempfile::tempdir().unwrap();
        let dir = scratch.path().canonicalize().unwrap();
        std::os::unix::fs::symlink("/", dir.join("door")).unwrap();
        std::os::unix::fs::symlink("/no/such/file", dir.join("trap")).unwrap();
        for inside in ["a.txt", "new/deep/a.txt", dir.join("b.txt").to_str().unwrap()] {
            assert!(is_plainly_within(&dir, inside), "{inside}");
        }
        for outside in ["../a", "new/../../a", "/etc/a", "door/a", "trap", ".git/hooks/pre-commit", "~/a", " /etc/a"] {
            assert!(!is_plainly_within(&dir, outside), "{outside}");
        }
    }
}
