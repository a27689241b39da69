//! Giving a pull request's checkout the rules of its base.
//!
//! Instruction files and CLI settings are simply replaced. A file that they import may be code, such as package.json,
//! which reviewers and tests must see as the pull request has it. So the base's version is put in a folder of its own,
//! and the import is pointed there.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{GlobBuilder, GlobSet};

use super::files::configures_agents;
use crate::agent::rules::{Import, MAX_IMPORT_DEPTH, declared_files, imports, is_instruction_file};
use crate::blocking::unblock;
use crate::file_tree::normalized;
use crate::git::{Entry, Repo};
use crate::model::{Context, Result};

/// The folder for the base's versions of imported files.
const COPIES: &str = ".magui-base";
const MAX_LINKS: usize = 8;

/// The entries to put into `commit` so that agents find the rules of `trusted` there.
pub async fn replacements(repo: &Repo, commit: &str, trusted: &str) -> Result<Vec<Entry>> {
    let mut base = Base::read(repo, trusted).await?;
    let declared = base.declared_files().await?;
    let is_declared = |path: &str| declared.is_match(path);
    let globs = declared.clone();
    let is_replaced = move |path: &str| configures_agents(path) || globs.is_match(path);
    let (mut entries, others): (Vec<_>, Vec<_>) =
        repo.entries(commit, trusted).await?.into_iter().partition(|entry| is_replaced(&entry.name()));
    base.changed = others.iter().map(|entry| entry.name().to_lowercase().into()).collect();

    // A link could lead to a file of the pull request's, so what it leads to in the base takes its place.
    let replaced = base.paths_where(is_replaced).await;
    let links = replaced.iter().map(|path| &base.entries[path]).filter(|entry| entry.is_link());
    entries.extend(links.map(Entry::removal));
    let mut configuration = base.files_at(&replaced).await?;
    for (path, real) in configuration.iter().filter(|(path, real)| path != real) {
        entries.push(base.entries[real].at(path));
    }
    configuration.retain(|(path, _)| {
        let path = path.to_string_lossy();
        is_instruction_file(&path) || is_declared(&path)
    });
    base.read_imports(&configuration).await?;

    let copied = base.files_to_copy();
    let copies = copied.iter().map(|real| (copy_path(real), real.clone()));
    for (path, real) in configuration.iter().cloned().chain(copies) {
        let text = base.redirected(&path, &real, &copied);
        if path.starts_with(COPIES) || text != base.documents[&real].text {
            entries.push(repo.file_entry(&path, &text).await?);
        }
    }
    Ok(entries)
}

struct Base<'a> {
    repo: &'a Repo,
    entries: Arc<BTreeMap<PathBuf, Entry>>,
    /// The paths at which the checkout keeps the pull request's version, in lower case as macOS would match them.
    changed: HashSet<PathBuf>,
    /// The instruction files, and all that they import, by their real paths.
    documents: BTreeMap<PathBuf, Document>,
}

struct Document {
    text: String,
    imports: Vec<Imported>,
    /// It is one of the instruction files, which the checkout has as the base does.
    is_replaced: bool,
}

struct Imported {
    written: Import,
    /// The path that it names, from the top.
    named: PathBuf,
    /// The base's file at the end of any links, if there is one.
    real: Option<PathBuf>,
}

impl<'a> Base<'a> {
    async fn read(repo: &'a Repo, commit: &str) -> Result<Self> {
        let entries = repo.all_entries(commit).await?.into_iter().map(|entry| (entry.name().into(), entry));
        let entries = unblock(move || Arc::new(entries.collect())).await;
        Ok(Self { repo, entries, changed: HashSet::new(), documents: BTreeMap::new() })
    }

    /// The instruction files that the CLIs' settings name.
    async fn declared_files(&self) -> Result<GlobSet> {
        let mut globs = vec![];
        let settings = self.paths_where(|path| declared_files(path).is_some()).await;
        for (path, real) in self.files_at(&settings).await? {
            if let Some(read) = declared_files(&path.to_string_lossy()) {
                globs.extend(read(&self.repo.text_of(&self.entries[&real]).await?));
            }
        }
        let anywhere = |glob: &String| {
            let glob = normalized(Path::new(glob));
            let glob = format!("**/{}", glob.to_string_lossy().trim_start_matches("../"));
            GlobBuilder::new(&glob).literal_separator(true).case_insensitive(true).build().ok()
        };
        GlobSet::new(globs.iter().filter_map(anywhere)).cannot("read the names of the base's instruction files")
    }

    async fn paths_where(&self, is_wanted: impl Fn(&str) -> bool + Send + 'static) -> Vec<PathBuf> {
        let entries = Arc::clone(&self.entries);
        unblock(move || entries.keys().filter(|path| is_wanted(&path.to_string_lossy())).cloned().collect()).await
    }

    /// The files that are found at these paths or in linked folders there, each with its real path.
    async fn files_at(&self, paths: &[PathBuf]) -> Result<Vec<(PathBuf, PathBuf)>> {
        let mut found = vec![];
        for path in paths {
            let Some(target) = self.resolve(path).await? else { continue };
            for (real, entry) in self.entries.range(target.clone()..) {
                let Ok(inner) = real.strip_prefix(&target) else { break };
                if entry.is_file() {
                    found.push((normalized(&path.join(inner)), real.clone()));
                }
            }
        }
        Ok(found)
    }

    /// Where a path leads by the base's links, unless that is its top or outside it.
    async fn resolve(&self, path: &Path) -> Result<Option<PathBuf>> {
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            let Some(link) = path.ancestors().find(|part| self.entries.get(*part).is_some_and(Entry::is_link)) else {
                return Ok(is_inside(&path).then_some(path));
            };
            let target = link.with_file_name(self.repo.text_of(&self.entries[link]).await?);
            path = normalized(&target.join(path.strip_prefix(link).unwrap_or(&path)));
        }
        Ok(None)
    }

    async fn read_imports(&mut self, instruction_files: &[(PathBuf, PathBuf)]) -> Result<()> {
        let mut due: Vec<PathBuf> = instruction_files.iter().map(|(_, real)| real.clone()).collect();
        for _ in 0..=MAX_IMPORT_DEPTH {
            for real in std::mem::take(&mut due) {
                if self.documents.contains_key(&real) {
                    continue;
                }
                let text = self.repo.text_of(&self.entries[&real]).await?;
                let mut found = vec![];
                for written in imports(&text).into_iter().filter(|import| !import.path.starts_with(['~', '/'])) {
                    let named = normalized(&real.with_file_name(&written.path));
                    let target = self.resolve(&named).await?;
                    let target = target.filter(|target| self.entries.get(target).is_some_and(Entry::is_file));
                    due.extend(target.clone());
                    found.push(Imported { written, named, real: target });
                }
                let is_replaced = instruction_files.iter().any(|(path, _)| *path == real);
                self.documents.insert(real, Document { text, imports: found, is_replaced });
            }
        }
        Ok(())
    }

    fn is_changed(&self, path: &Path) -> bool {
        Path::new(&path.to_string_lossy().to_lowercase()).ancestors().any(|part| self.changed.contains(part))
    }

    /// The imported files that the pull request changes, and those that lead to one.
    fn files_to_copy(&self) -> BTreeSet<PathBuf> {
        let all = self.documents.values().flat_map(|document| &document.imports);
        let imported: BTreeSet<&PathBuf> = all.filter_map(|import| import.real.as_ref()).collect();
        let mut copied = BTreeSet::new();
        loop {
            let is_due = |real: &&PathBuf| {
                self.documents.get(*real).is_some_and(|document| {
                    let differs = self.is_changed(real) || self.redirected(real, real, &copied) != document.text;
                    !document.is_replaced && differs
                })
            };
            let due: BTreeSet<PathBuf> = imported.iter().copied().filter(is_due).cloned().collect();
            if due == copied {
                return copied;
            }
            copied = due;
        }
    }

    /// The text of the file `real` for use at `path`, where each import must lead to the base's text or to nothing.
    fn redirected(&self, path: &Path, real: &Path, copied: &BTreeSet<PathBuf>) -> String {
        let document = &self.documents[real];
        let mut text = document.text.clone();
        for import in document.imports.iter().rev() {
            let reached = normalized(&path.with_file_name(&import.written.path));
            let target = match &import.real {
                Some(real) if copied.contains(real) => copy_path(real),
                Some(real) => real.clone(),
                None if self.is_changed(&reached) => copy_path(&import.named),
                None => continue,
            };
            if target != reached {
                let to_top = "../".repeat(path.components().count() - 1);
                let written = format!("./{to_top}{}", target.display()).replace(' ', "\\ ");
                text.replace_range(import.written.place.clone(), &written);
            }
        }
        text
    }
}

fn is_inside(path: &Path) -> bool {
    path.is_relative() && !path.starts_with("..") && !path.as_os_str().is_empty()
}

/// It ends in `.md`, so that no build tool takes it for the project's own file.
fn copy_path(path: &Path) -> PathBuf {
    let name: String = path.to_string_lossy().replace('/', "--").replace(' ', "-");
    Path::new(COPIES).join(format!("{name}.md"))
}
