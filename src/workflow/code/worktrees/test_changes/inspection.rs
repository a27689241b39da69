//! What work did to each file that bears on the tests, and how to put those files back.

use std::collections::BTreeMap;
use std::path::Path;

use super::edits::{self, Harm};
use super::manifests::Manifest;
use super::{rust_tests, scripts};
use crate::blocking::unblock;
use crate::git::{Entry, Repo};
use crate::model::{Result, text};
use crate::workflow::code::worktrees::{is_among, is_runner_file, is_test_file, name_of, some_of};

/// A test's other files are data, and only a run can say what a change to them means.
const CODE_ENDINGS: &str = "py rs go js jsx mjs cjs ts tsx mts cts rb java kt scala cs php swift c cc cpp h ex exs lua \
    sh bash bats";
/// Comparing the lines of a larger file could take long.
const MAX_COMPARED_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Inspection {
    /// What gives the new code the tests and their configuration as they were.
    pub originals: Vec<Entry>,
    /// The files among those that were there before.
    old_files: Vec<String>,
    /// The rest.
    new_files: Vec<String>,
    harms: BTreeMap<String, Harm>,
}

/// What bears on how a file is taken.
struct Project<'a> {
    repo: &'a Repo,
    command: &'a str,
    /// The names of the scripts that the command runs.
    scripts: Vec<String>,
    /// The names of the new source files, without their endings.
    new_sources: Vec<String>,
}

enum Kind {
    Test,
    Runner,
    /// A job of the project's CI, which no run here reads.
    CiJob,
    /// It is a runner's only if it starts one.
    ShellScript,
    Manifest(Manifest),
    RustSource,
}

/// What a file is to be in the run of the tests as they were.
enum Original {
    AsItIs,
    AsItWas,
    Text(String),
}

impl Inspection {
    pub async fn of(repo: &Repo, from: &str, to: &str, command: &str) -> Result<Self> {
        let (olds, news) = tokio::try_join!(repo.entries(to, from), repo.entries(from, to))?;
        let new_sources = olds.iter().filter(|old| !exists(old) && !is_test_file(&old.name()));
        let project = Project {
            repo,
            command,
            scripts: scripts::run_by(repo, from, command).await,
            new_sources: new_sources.map(|old| stem(&old.name())).collect(),
        };
        let mut inspection = Self::default();
        for (old, new) in olds.into_iter().zip(news) {
            let path = old.name();
            let Some(kind) = project.kind_of(&path, exists(&old)) else { continue };
            let (harm, original) = project.examine(kind, &old, &new).await?;
            inspection.harms.extend(harm.map(|harm| (path.clone(), harm)));
            let files = if exists(&old) { &mut inspection.old_files } else { &mut inspection.new_files };
            inspection.originals.push(match original {
                Original::AsItIs => continue,
                Original::AsItWas => old,
                Original::Text(text) => repo.file_entry(&old.to_path(), &text).await?,
            });
            files.push(path);
        }
        Ok(inspection)
    }

    pub fn only_adds_files(&self) -> bool {
        self.old_files.is_empty()
    }

    /// For when the runs disagree. Any edit may be the cause, however harmless it looks, or else a new file.
    pub fn blame_every_edit(&mut self) {
        for path in &self.old_files {
            self.harms.entry(path.clone()).or_insert(Harm::Edited);
        }
        let has_no_suspect = self.harms.is_empty();
        for path in self.new_files.iter().filter(|path| has_no_suspect || !is_test_file(path) || is_runner_file(path)) {
            self.harms.entry(path.clone()).or_insert(Harm::Added);
        }
    }

    pub fn harmed_files(&self) -> Vec<String> {
        self.harms.keys().cloned().collect()
    }

    /// As in "tests deleted: a.py, b.py".
    pub fn reasons(&self) -> Vec<String> {
        let mut by_harm: BTreeMap<Harm, Vec<String>> = BTreeMap::new();
        for (path, harm) in &self.harms {
            by_harm.entry(*harm).or_default().push(text::one_line(path, 200));
        }
        by_harm.iter().map(|(harm, paths)| format!("tests {harm}: {}", some_of(paths))).collect()
    }
}

impl Project<'_> {
    fn kind_of(&self, path: &str, is_old: bool) -> Option<Kind> {
        let name = name_of(path);
        let is_run = self.scripts.contains(&name);
        // The user's command may name a file that the task is to write.
        if !is_old && (is_run || self.is_named_by_command(path)) {
            return None;
        }
        let kind = match ending(path).as_str() {
            _ if is_test_file(path) => Kind::Test,
            _ if is_run || is_runner_file(path) => Kind::Runner,
            _ if let Some(manifest) = Manifest::named(&name) => Kind::Manifest(manifest),
            "rs" => Kind::RustSource,
            "yml" | "yaml" if is_old && path.starts_with(".github/workflows/") => Kind::CiJob,
            "sh" | "bash" | "" if is_old => Kind::ShellScript,
            _ => return None,
        };
        Some(kind)
    }

    fn is_named_by_command(&self, path: &str) -> bool {
        let stem = stem(path);
        let mut words = self.command.split(|c: char| !c.is_alphanumeric() && c != '_');
        is_test_file(path) && !is_among(&stem, "test tests spec") && words.any(|word| word == stem)
    }

    async fn examine(&self, kind: Kind, old: &Entry, new: &Entry) -> Result<(Option<Harm>, Original)> {
        let path = old.name();
        let is_deleted = exists(old) && !exists(new);
        if matches!(kind, Kind::Test) && (is_deleted || !exists(old) || !is_among(&ending(&path), CODE_ENDINGS)) {
            return Ok(((is_deleted && ending(&path) != "md").then_some(Harm::Deleted), Original::AsItWas));
        }
        let (old_text, new_text) = tokio::try_join!(self.text_of(old), self.text_of(new))?;
        // Neither side of a conflict is the test as it was.
        let is_conflict = old_text.lines().any(|line| line.starts_with("<<<<<<< "));
        let new_sources = self.new_sources.clone();
        let (harm, original) = unblock(move || kind.compare(&path, &old_text, &new_text, &new_sources)).await;
        let harm = harm.map(|harm| if is_deleted { Harm::Deleted } else { harm });
        Ok(match original {
            _ if is_conflict => (harm, Original::AsItIs),
            Original::Text(_) if is_deleted => (harm, Original::AsItIs),
            original => (harm, original),
        })
    }

    async fn text_of(&self, entry: &Entry) -> Result<String> {
        if exists(entry) { self.repo.text_of(entry).await } else { Ok(String::new()) }
    }
}

impl Kind {
    fn compare(self, path: &str, old: &str, new: &str, new_sources: &[String]) -> (Option<Harm>, Original) {
        let edited = |text: Option<String>| text.map_or(Original::AsItIs, Original::Text);
        match self {
            Self::Test | Self::Runner if old.len().max(new.len()) > MAX_COMPARED_BYTES => (None, Original::AsItWas),
            _ if old.len().max(new.len()) > MAX_COMPARED_BYTES => (None, Original::AsItIs),
            Self::Test => (edits::harm_to_tests(old, new), Original::AsItWas),
            Self::ShellScript if !scripts::starts_a_runner(path, old) => (None, Original::AsItIs),
            Self::Runner | Self::ShellScript => match edits::harm_to_runner(old, new) {
                // The new code may not build without these lines.
                None if is_makefile(path) && !old.is_empty() && edits::only_adds_names(old, new, new_sources) => {
                    (None, Original::AsItIs)
                }
                harm => (harm, Original::AsItWas),
            },
            Self::CiJob => (edits::harm_to_runner(old, new), Original::AsItIs),
            Self::Manifest(manifest) => match manifest.compare(old, new) {
                Some(change) => (edits::harm_to_runner(&change.old, &change.new), Original::Text(change.restored)),
                None => (None, Original::AsItIs),
            },
            Self::RustSource => (
                edits::harm_to_tests(&rust_tests::tests_in(old), &rust_tests::tests_in(new)),
                edited(rust_tests::with_tests_of(old, new)),
            ),
        }
    }
}

fn exists(entry: &Entry) -> bool {
    entry.is_file() || entry.is_link()
}

fn is_makefile(path: &str) -> bool {
    name_of(path).ends_with("makefile") || ending(path) == "mk"
}

fn stem(path: &str) -> String {
    Path::new(path).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn ending(path: &str) -> String {
    Path::new(path).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
