//! Gathering instruction files and their imports into one text, with nothing from outside the project.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use globset::GlobSet;

use super::project::{files_in, read_start, real};
use super::{MAX_IMPORT_DEPTH, Project, imports};
use crate::file_tree::normalized;
use crate::git;
use crate::model::{Failure, text};

/// Some CLIs take the text as one argument, which Linux limits to 128 KiB.
const MAX_BYTES: usize = 90_000;
/// The share of that for folders that the agent may never work in.
const MAX_NESTED_BYTES: usize = 30_000;
/// For the names of the files that did not fit.
const MAX_LISTED_BYTES: usize = 8_000;
/// No more of a file is read.
const MAX_FILE_BYTES: usize = 1 << 20;

const HEADING: &str = "These are the standing instructions of the user and the project, from the files named. Follow \
    them. Where they conflict, the later one wins. A file that begins with a list of `paths` applies only to those.";

/// What a CLI looks for in each folder.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    File(&'a str),
    FirstOf(&'a [&'a str]),
    /// Every Markdown file in it.
    Folder(&'a str),
}

impl<'a> Source<'a> {
    pub fn files(names: &'a [String]) -> Vec<Self> {
        names.iter().map(|name| Self::File(name)).collect()
    }

    fn names(self) -> Vec<&'a str> {
        match self {
            Self::File(name) | Self::Folder(name) => vec![name],
            Self::FirstOf(names) => names.to_vec(),
        }
    }

    fn found_in(self, folder: &Path) -> Vec<PathBuf> {
        if let Self::Folder(name) = self {
            let mut files = files_in(&folder.join(name));
            files.retain(|file| file.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("md")));
            return files;
        }
        let mut paths = self.names().into_iter().map(|name| folder.join(name));
        paths.find(|path| path.is_file()).into_iter().collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Imports {
    Followed,
    /// The CLI takes `@path` for plain text.
    Ignored,
}

struct File {
    path: PathBuf,
    text: String,
    /// The folder that it is limited to.
    scope: Option<PathBuf>,
}

/// Where a file may lead, and what it applies to. Its imports share both.
#[derive(Clone, Copy)]
struct Bounds<'a> {
    within: &'a Path,
    scope: Option<&'a Path>,
}

pub struct Instructions<'a> {
    project: &'a Project,
    imports: Imports,
    excluded: GlobSet,
    /// Real paths, each with the folder that it was taken for.
    seen: HashSet<(PathBuf, Option<PathBuf>)>,
    files: Vec<File>,
    /// The links that lead out of bounds, and the ways to hidden files, each with where it leads.
    refused: Vec<(PathBuf, PathBuf)>,
}

impl<'a> Instructions<'a> {
    pub fn new(project: &'a Project, imports: Imports) -> Self {
        Self { project, imports, excluded: GlobSet::empty(), seen: HashSet::new(), files: vec![], refused: vec![] }
    }

    pub fn exclude(&mut self, paths: GlobSet) {
        self.excluded = paths;
    }

    /// Notes the files that the CLI loads by itself, so that they are not given twice.
    pub fn skip(&mut self, folder: &Path, sources: &[Source]) {
        self.seen.extend(found_in(folder, sources).iter().map(|file| (real(file), None)));
    }

    /// Adds the files in a folder of the user's own settings. They may lead anywhere.
    pub fn add_users(&mut self, folder: &Path, sources: &[Source]) {
        for file in found_in(folder, sources) {
            self.add(&file, Bounds { within: Path::new("/"), scope: None }, 0);
        }
    }

    /// Adds the files in a folder that holds the project.
    pub fn add_above(&mut self, folder: &Path, sources: &[Source]) {
        for file in found_in(folder, sources) {
            self.add(&file, Bounds { within: folder, scope: None }, 0);
        }
    }

    /// Adds the files from the project's top down to the working folder.
    pub async fn add_project(&mut self, sources: &[Source<'_>]) {
        for folder in self.project.folders() {
            self.add_folder(folder, sources).await;
        }
    }

    pub async fn add_folder(&mut self, folder: &Path, sources: &[Source<'_>]) {
        for file in found_in(folder, sources) {
            self.add_from_project(&file, None).await;
        }
    }

    /// Adds the files below the working folder, which a CLI loads by hand once it reads something beside them.
    pub async fn add_nested(&mut self, sources: &[Source<'_>]) {
        let names: Vec<&str> = sources.iter().flat_map(|source| source.names()).collect();
        for folder in self.project.folders_below(&names).await {
            for file in found_in(&folder, sources) {
                self.add_from_project(&file, Some(&folder)).await;
            }
        }
    }

    pub async fn add_from_project(&mut self, file: &Path, scope: Option<&Path>) {
        let top = &self.project.top;
        let target = real(file);
        // A link that git ignores did not come with a clone: the user made it.
        let is_users_link = !target.starts_with(top) && file.is_symlink() && git::is_ignored(top, file).await;
        let within = if is_users_link { target.parent().unwrap_or(top) } else { top };
        self.add(file, Bounds { within, scope }, 0);
    }

    fn add(&mut self, path: &Path, bounds: Bounds, depth: usize) {
        let target = real(path);
        if !target.is_file() || self.excluded.is_match(path) {
            return;
        }
        let is_gits = target.components().any(|part| part.as_os_str().eq_ignore_ascii_case(".git"));
        let is_hidden = is_gits || self.project.hidden.iter().any(|hidden| target.starts_with(hidden));
        if is_hidden || !target.starts_with(bounds.within) {
            // No CLI follows an import that plainly names a file outside, so only the other ways are noted.
            if depth == 0 || normalized(path).starts_with(bounds.within) {
                self.refused.push((path.to_owned(), target));
            }
            return;
        }
        let scope = bounds.scope.map(Path::to_owned);
        let applies_here = |other: &Option<PathBuf>| other.is_none() || *other == scope;
        if self.seen.contains(&(target.clone(), None)) || !self.seen.insert((target.clone(), scope.clone())) {
            return;
        }
        let Ok(text) = read_start(&target, MAX_FILE_BYTES) else { return };
        let is_copy = self.files.iter().any(|file| file.text == text && applies_here(&file.scope));
        if text.contains('\0') || text.trim().is_empty() {
            return;
        }
        let follows = self.imports == Imports::Followed && depth < MAX_IMPORT_DEPTH;
        let imported = if follows { imports(&text) } else { vec![] };
        if !is_copy {
            self.files.push(File { path: normalized(path), text, scope });
        }
        for import in imported {
            let path = match import.path.strip_prefix("~/") {
                Some(rest) => self.project.home.join(rest),
                None => target.with_file_name(&import.path),
            };
            self.add(&path, bounds, depth + 1);
        }
    }

    /// For a CLI that loads these files itself. It would follow any link, so it must not be started on a bad one.
    pub fn check(&self) -> Result<(), Failure> {
        let Some((path, target)) = self.refused.first() else { return Ok(()) };
        let failure = Failure::other(format!(
            "the project's instructions would send the model {}, which is private or outside the project, by way of {}",
            target.display(),
            path.display()
        ));
        let remedy = "remove that link or import; a link of your own is followed once git ignores it";
        Err(Failure { remedy: Some(remedy.to_owned()), ..failure })
    }

    /// For a CLI that is handed the files. `None` if there are none.
    pub fn text(&self) -> Option<String> {
        let mut whole = String::new();
        let mut listed = String::new();
        let mut nested_bytes = 0;
        for file in &self.files {
            let scope = file.scope.as_deref().map(|folder| format!(" only-for-work-in={}", attribute(folder)));
            let label = format!("file={}{}", attribute(&file.path), scope.unwrap_or_default());
            let block = format!("<instructions {label}>\n{}\n</instructions>\n\n", text::quoted(&file.text).trim());
            let nested = if file.scope.is_some() { nested_bytes + block.len() } else { nested_bytes };
            if whole.len() + block.len() <= MAX_BYTES && nested <= MAX_NESTED_BYTES {
                whole += &block;
                nested_bytes = nested;
            } else if listed.len() + label.len() < MAX_LISTED_BYTES {
                listed += &format!("- {label}\n");
            }
        }
        if !listed.is_empty() {
            whole += &format!("These did not fit here. Read each one that applies to your work:\n{listed}\n");
        }
        (!whole.is_empty()).then(|| format!("{HEADING}\n\n{whole}"))
    }
}

fn found_in(folder: &Path, sources: &[Source]) -> Vec<PathBuf> {
    sources.iter().flat_map(|source| source.found_in(folder)).collect()
}

fn attribute(path: &Path) -> String {
    format!("{:?}", text::quoted(&path.to_string_lossy()))
}
