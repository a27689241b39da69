//! The repository that git finds from within a worktree. It borrows the user's objects and settings and has copies of
//! their refs, so no branch, tag, stash or setting that an agent makes reaches theirs.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::Repo;
use super::command::{Git, copy_index};
use crate::blocking::unblock;
use crate::file_tree;
use crate::model::secrets::{PRIVATE_FILES, without_logins};
use crate::model::{Context, Result};

/// How git's log words the moves that leave a commit for another.
const MOVE_REASONS: [&str; 2] = ["checkout:", "reset:"];
/// Where git-crypt and transcrypt keep their keys, which they look for in the repository that runs them.
const FILTER_FOLDERS: [&str; 2] = ["git-crypt", "crypt"];

const STORAGE_SETTINGS: &str = "autocrlf eol filemode ignorecase precomposeunicode safecrlf symlinks";

pub struct ScratchRepo(PathBuf);

impl ScratchRepo {
    pub fn of(worktree: &Path) -> Self {
        Self(worktree.with_added_extension("git"))
    }

    /// `commit` only shows which hash the repository uses.
    pub async fn make(&self, repo: &Repo, worktree: &Path, commit: &str) -> Result<()> {
        let git = repo.git();
        let (theirs, refs) = tokio::try_join!(
            git.run(&["rev-parse", "--path-format=absolute", "--git-common-dir"]),
            git.bytes(
                &["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"],
                b""
            ),
        )?;
        let format = if commit.len() == 40 { "0" } else { "1\n[extensions]\nobjectFormat = sha256" };
        let settings = git.run(&["config", "--local", "--includes", "--list", "-z"]).await.unwrap_or_default();
        let config = format!(
            "{}[core]\nbare = false\nhooksPath = /dev/null\nlogAllRefUpdates = true\nrepositoryFormatVersion = {format}\n",
            settings.split_terminator('\0').filter_map(shared_setting).collect::<String>()
        );
        let dir = self.0.clone();
        let link = worktree.join(".git");
        let write = move || {
            let excluded = fs::read_to_string(format!("{theirs}/info/exclude")).unwrap_or_default();
            file_tree::remove(&dir)?;
            ["objects/info", "info", "refs"].iter().try_for_each(|folder| fs::create_dir_all(dir.join(folder)))?;
            fs::write(dir.join("config"), config)?;
            // Made now so that it can be read-only. Through it, git would take its settings from another folder.
            fs::write(dir.join("commondir"), ".\n")?;
            fs::write(dir.join("packed-refs"), refs)?;
            fs::write(dir.join("objects/info/alternates"), format!("{theirs}/objects\n"))?;
            fs::write(dir.join("info/exclude"), format!("{excluded}\n{}\n", PRIVATE_FILES.join("\n")))?;
            let _ = fs::copy(format!("{theirs}/shallow"), dir.join("shallow"));
            for folder in FILTER_FOLDERS.map(|name| Path::new(&theirs).join(name)).iter().filter(|it| it.is_dir()) {
                symlink(folder, dir.join(folder.file_name().unwrap_or_default()))?;
            }
            file_tree::remove(&link)?;
            fs::write(link, format!("gitdir: {}\n", dir.display()))
        };
        unblock(write).await.cannot(format_args!("make {}", self.0.display()))
    }

    /// Puts it at a commit, on no branch, and has it forget what was done in it.
    pub async fn restart(&self, commit: &str, index: PathBuf) -> Result<()> {
        let dir = self.0.clone();
        let head = format!("{commit}\n");
        let forget = move || {
            // A command may have left a link in the place of any of these, to have magui write outside its sandbox.
            for name in ["logs", "refs/heads", "refs/stash", "index.lock", "HEAD.lock", "index", "HEAD"] {
                if !file_tree::is_behind_link(&dir, name.as_ref()) {
                    file_tree::remove(&dir.join(name))?;
                }
            }
            std::io::Write::write_all(&mut fs::File::create_new(dir.join("HEAD"))?, head.as_bytes())
        };
        let writing = format!("write in {}", self.0.display());
        unblock(forget).await.cannot(&writing)?;
        copy_index(index, self.0.join("index")).await.cannot(&writing)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The trees of the commits and stashes that were made here and then left, copied into `repo`.
    pub async fn abandoned(&self, repo: &Repo, start: &str) -> Result<Vec<String>> {
        if !self.0.join("logs").exists() {
            return Ok(vec![]);
        }
        let git = self.git();
        let branches = git.run(&["for-each-ref", "--format=%(objectname)", "refs/heads"]).await.unwrap_or_default();
        let left = self.moves("HEAD", &MOVE_REASONS).into_iter().map(|(from, _)| from);
        let stashes: Vec<String> = self.moves("refs/stash", &[""]).into_iter().map(|(_, to)| to).collect();
        let tips: Vec<String> = left.chain(branches.lines().map(str::to_owned)).chain(stashes.clone()).collect();
        let tips = repo.lacks(&tips.join("\n")).await?;
        if tips.is_empty() {
            return Ok(vec![]);
        }
        let head = git.run(&["rev-parse", "-q", "--verify", "HEAD"]).await.unwrap_or_else(|_| start.to_owned());
        let newest: Vec<&str> =
            ["merge-base", "--independent", &head].into_iter().chain(tips.iter().map(String::as_str)).collect();

        let mut trees = vec![];
        for tip in git.run(&newest).await?.lines().filter(|tip| *tip != head) {
            let mut layers = vec![git.run(&["rev-parse", &format!("{tip}^{{tree}}")]).await?];
            // A stash has its untracked files in a third parent.
            if stashes.iter().any(|stash| stash == tip) {
                layers.extend(git.run(&["rev-parse", "-q", "--verify", &format!("{tip}^3^{{tree}}")]).await);
            }
            repo.import(&git, layers.iter().chain([&format!("^{start}^{{tree}}")])).await?;
            let (ours, _index) = repo.with_own_index()?;
            ours.run(&["read-tree"].into_iter().chain(layers.iter().map(String::as_str)).collect::<Vec<_>>()).await?;
            trees.push(ours.run(&["write-tree"]).await?);
        }
        Ok(trees)
    }

    /// After a checkout or a reset, the commit of `repo` on which the files now rest.
    pub async fn checked_out(&self, repo: &Repo) -> Result<Option<String>> {
        if self.moves("HEAD", &MOVE_REASONS).is_empty() {
            return Ok(None);
        }
        let line =
            self.git().run(&["rev-list", "--first-parent", "--max-count=1000", "HEAD"]).await.unwrap_or_default();
        let own = repo.lacks(&line).await?;
        Ok(line.lines().find(|commit| !own.iter().any(|own| own == commit)).map(str::to_owned))
    }

    /// From which commit to which a ref has moved, for the reasons that start in one of these ways.
    fn moves(&self, reference: &str, reasons: &[&str]) -> Vec<(String, String)> {
        let log = fs::read(self.0.join("logs").join(reference)).unwrap_or_default();
        let read = |line: &str| {
            let (mut words, reason) = line.split_once('\t').map(|(facts, reason)| (facts.split(' '), reason))?;
            let from = words.next()?;
            let to = words.next()?;
            let is_wanted = reasons.iter().any(|start| reason.starts_with(start));
            (is_wanted && from != to).then(|| (from.to_owned(), to.to_owned()))
        };
        String::from_utf8_lossy(&log).lines().filter_map(read).collect()
    }

    fn git(&self) -> Git {
        Git::at(&self.0).env("GIT_DIR", &self.0)
    }
}

/// One of the user's settings as a part of a file, if it is about files, branches or remotes. Others may hold a login.
fn shared_setting(entry: &str) -> Option<String> {
    let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
    let (section, name) = key.rsplit_once('.')?;
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
    let heading = match section.split_once('.') {
        Some((kind @ ("filter" | "branch"), which)) => format!("{kind} {}", quoted(which)),
        Some(("remote", which)) if matches!(name, "url" | "fetch") => format!("remote {}", quoted(which)),
        None if section == "user" && matches!(name, "name" | "email") => section.to_owned(),
        None if section == "core" && STORAGE_SETTINGS.split_whitespace().any(|known| known == name) => {
            section.to_owned()
        }
        _ => return None,
    };
    Some(format!("[{heading}]\n{name} = {}\n", quoted(&without_logins(value))))
}

impl Repo {
    /// Those of the objects, one on each line, that it does not have.
    async fn lacks(&self, ids: &str) -> Result<Vec<String>> {
        let git = self.git().env("GIT_NO_LAZY_FETCH", "1");
        let found = git.bytes(&["cat-file", "--batch-check"], ids.as_bytes()).await?;
        let found = String::from_utf8_lossy(&found);
        let missing = found.lines().filter_map(|line| line.strip_suffix(" missing"));
        // A log has zeros for a branch with no commit yet.
        Ok(missing.filter(|id| id.contains(|digit| digit != '0')).map(str::to_owned).collect())
    }
}
