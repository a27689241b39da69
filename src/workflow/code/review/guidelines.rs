//! A repository's guidelines for reviews. They come from the base, so that a change cannot write its own.

use std::path::Path;

use super::{Brief, Panel};
use crate::config::PROJECT_FILE;
use crate::file_tree::normalized;
use crate::git::Repo;
use crate::model::Result;

const DEFAULT_FILE: &str = "REVIEW.md";
const SETTING: &str = "review_guidelines";
const MAX_KIB: usize = 40;
const MAX_LINKS: usize = 8;

impl Panel<'_> {
    /// Empty if there are none. They are read once for a run.
    pub(super) async fn guidelines(&self, brief: &Brief) -> Result<String> {
        let base = brief.base_tip.as_ref().unwrap_or(&brief.base);
        self.worktrees.run.effect("guidelines", self.read_guidelines(base)).await
    }

    async fn read_guidelines(&self, base: &str) -> Result<String> {
        let run = self.worktrees.run;
        let repo = self.worktrees.repo();
        let paths = match named_in(repo, base).await? {
            Some(path) => vec![path],
            // The user's settings may be part of the change, so they add to the default and do not replace it.
            None => {
                let named = self.worktrees.project_commands.review_guidelines.clone();
                let named = named.filter(|path| !path.eq_ignore_ascii_case(DEFAULT_FILE));
                [DEFAULT_FILE.to_owned()].into_iter().chain(named).collect()
            }
        };
        let mut texts = vec![];
        for path in paths {
            let Some(mut text) = read(repo, base, Path::new(&path)).await? else {
                if path != DEFAULT_FILE {
                    run.warn(format!(
                        "`{SETTING}` names {path}, but the base has no such file, so the reviewers do not get it. \
                        Give its path from the top of the repository."
                    ));
                }
                continue;
            };
            if text.len() > MAX_KIB << 10 {
                text.truncate(text.floor_char_boundary(MAX_KIB << 10));
                run.warn(format!("The reviewers get only the first {MAX_KIB} KiB of {path}."));
            }
            texts.push(text.replace("\r\n", "\n").trim().to_owned());
        }
        Ok(texts.join("\n\n"))
    }
}

/// The file that the commit's own magui.toml names.
async fn named_in(repo: &Repo, commit: &str) -> Result<Option<String>> {
    for folder in repo.prefix.ancestors() {
        if let Some(text) = read(repo, commit, &folder.join(PROJECT_FILE)).await? {
            let settings: toml::Table = text.parse().unwrap_or_default();
            return Ok(settings.get(SETTING).and_then(toml::Value::as_str).map(str::to_owned));
        }
    }
    Ok(None)
}

/// A file's text in a commit. Its name may be in any letter case, and it may be a link to another of the commit's files.
async fn read(repo: &Repo, commit: &str, path: &Path) -> Result<Option<String>> {
    let mut path = normalized(path);
    for _ in 0..MAX_LINKS {
        let is_inside = path.is_relative() && !path.starts_with("..");
        let (true, Some(folder), Some(name)) = (is_inside, path.parent(), path.file_name()) else { break };
        let names = repo.names_in(commit, folder).await;
        let alike = names.iter().filter(|other| name.eq_ignore_ascii_case(other));
        let Some(name) = alike.min_by_key(|other| name != other.as_str()) else { break };
        let found = folder.join(name);
        match repo.entry_at(commit, &found).await?.filter(|entry| entry.to_path() == found) {
            Some(entry) if entry.is_link() => path = normalized(&folder.join(repo.text_of(&entry).await?)),
            Some(entry) if entry.is_file() => return repo.text_of(&entry).await.map(Some),
            _ => break,
        }
    }
    Ok(None)
}
