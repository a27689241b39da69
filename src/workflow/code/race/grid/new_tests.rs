//! The tests that one result brings, and how to put them beside other code.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::git::{Change, FileDiff, Repo};
use crate::model::Result;
use crate::workflow::code::worktrees::{is_test_file, name_of, rust_tests};

pub struct NewTests {
    base: String,
    commit: String,
    pub files: Vec<TestFile>,
}

/// A file in which the author has added or changed tests, or their data.
pub struct TestFile {
    pub path: String,
    /// The tests that it defines, and did not before.
    pub names: Vec<String>,
    /// The text of a source file that has tests inside it. Only those are taken from it.
    source: Option<String>,
}

/// Some code with the author's tests.
pub struct Combined {
    pub commit: String,
    /// The source files that the code lacks, so that the tests within them have no place.
    pub missing: Vec<String>,
}

impl NewTests {
    /// `None` if it brings none.
    pub async fn find(repo: &Repo, base: &str, commit: &str) -> Result<Option<Self>> {
        let mut files = vec![];
        for file in repo.diff(base, commit).await?.0.iter().filter(|file| file.change != Change::Deleted) {
            files.extend(TestFile::read(repo, base, commit, file).await);
        }
        Ok((!files.is_empty()).then(|| Self { base: base.to_owned(), commit: commit.to_owned(), files }))
    }

    /// The code of a commit with the author's test files in place of its own. With `only`, the other files that
    /// define new tests are as they were on the base.
    pub async fn beside(&self, repo: &Repo, code: &str, only: Option<&str>) -> Result<Combined> {
        let (taken, left): (Vec<_>, Vec<_>) =
            self.files.iter().partition(|file| file.names.is_empty() || only.is_none_or(|path| path == file.path));
        let mut entries = repo.entries(code, &self.commit).await?;
        entries.retain(|entry| belongs_to_tests(&entry.name()));
        let mut missing = vec![];
        for file in taken {
            let Some(authors) = &file.source else { continue };
            match repo.read(code, &file.path).await {
                Some(own) => {
                    let combined = rust_tests::with_tests_of(authors, &own).unwrap_or(own);
                    entries.push(repo.file_entry(Path::new(&file.path), &combined).await?);
                }
                None => missing.push(file.path.clone()),
            }
        }
        // Of two entries for one path, the later counts.
        let mut undoing = repo.entries(&self.commit, &self.base).await?;
        undoing.retain(|entry| left.iter().any(|file| file.source.is_none() && file.path == entry.name()));
        entries.extend(undoing);
        Ok(Combined { commit: repo.amend(code, &entries, "Another result's tests").await?, missing })
    }
}

impl TestFile {
    async fn read(repo: &Repo, base: &str, commit: &str, file: &FileDiff) -> Option<Self> {
        let path = file.path.clone();
        let is_whole = belongs_to_tests(&path);
        if file.is_cut || file.is_binary() || !is_whole && !path.ends_with(".rs") {
            return is_whole.then_some(Self { path, names: vec![], source: None });
        }
        let old = repo.read(base, file.renamed_from.as_ref().unwrap_or(&path)).await.unwrap_or_default();
        let new = repo.read(commit, &path).await?;
        if !is_whole && [rust_tests::tests_in(&old), String::new()].contains(&rust_tests::tests_in(&new)) {
            return None;
        }
        let names = defined_tests(&new).difference(&defined_tests(&old)).cloned().collect();
        Some(Self { path, names, source: (!is_whole).then_some(new) })
    }
}

/// pytest's fixtures are in `conftest.py`.
fn belongs_to_tests(path: &str) -> bool {
    is_test_file(path) || name_of(path) == "conftest.py"
}

/// The names of the tests in some Python, Go, Rust or JavaScript. Most runners do not print those that pass.
fn defined_tests(source: &str) -> BTreeSet<String> {
    static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
        let python = r"^[ \t]*(?:async )?def (test\w*)\(";
        let go = r"^func (Test\w*)\(\w+ \*testing\.T";
        let rust = r"^[ \t]*#\[(?:\w+::)?test\b.*?\]\s*(?:#\[.*?\]\s*)*(?:async )?fn (\w+)";
        let javascript = r#"^[ \t]*(?:it|test)\(\s*(?:'([^'\\\n]+)'|"([^"\\\n]+)"|`([^`\\\n$]+)`)"#;
        Regex::new(&format!("(?m){python}|{go}|{rust}|{javascript}")).expect("a valid pattern")
    });
    let name = |found: regex_lite::Captures| Some(found.iter().skip(1).flatten().next()?.as_str().to_owned());
    DEFINITION.captures_iter(source.trim_start_matches('\u{feff}')).filter_map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_found_in_each_language() {
        let source = "\u{feff}def test_a():\r\n    async def test_b(self):\ndef helper():\n# def test_off():\n\
            func TestC(t *testing.T) {\nfunc TestMain(m *testing.M) {\n\
            #[tokio::test]\n#[should_panic]\nasync fn d() {}\nfn helper() {}\n  it(\"e's\", () => {\n  it.skip('off', f)";
        assert_eq!(Vec::from_iter(defined_tests(source)), ["TestC", "d", "e's", "test_a", "test_b"]);
    }
}
