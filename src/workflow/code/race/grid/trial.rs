//! Running one author's tests on the base and on its rivals' code.

use std::cell::Cell;
use std::collections::BTreeSet;

use super::new_tests::NewTests;
use super::reading::{Reading, Verdict, short_name};
use crate::model::{Ending, Execution, Result};
use crate::workflow::code::race::runner::Runner;
use crate::workflow::code::worktrees::{Worktrees, some_of};

/// One file that cannot be loaded often stops the whole run, so up to this many are then tried one at a time.
const MAX_FILES_APART: usize = 4;

pub struct Trials<'a> {
    pub worktrees: &'a Worktrees<'a>,
    pub author: &'a Runner,
    /// The tests on their author's own code.
    pub own_run: &'a Execution,
    pub new_tests: NewTests,
    pub was_stopped: Cell<bool>,
}

pub enum Test {
    /// `file` is known if the source shows its name.
    Single { name: String, file: Option<String> },
    /// Where the runner's output cannot be read, all the tests count as one, which is named after their files.
    All { name: String },
}

impl Test {
    pub fn name(&self) -> &str {
        let (Self::Single { name, .. } | Self::All { name }) = self;
        name
    }
}

/// The author's tests on some code.
struct Trial {
    together: Reading,
    /// Each file with a run of its own, where they could not be loaded together.
    apart: Vec<(String, Reading)>,
    missing_files: Vec<String>,
}

impl Trial {
    fn readings(&self) -> impl Iterator<Item = &Reading> {
        self.apart.iter().map(|(_, reading)| reading).chain([&self.together])
    }

    fn verdict(&self, test: &Test) -> Verdict {
        match test {
            Test::All { .. } => self.together.whole,
            Test::Single { file: Some(file), .. } if self.missing_files.contains(file) => Verdict::CannotLoad,
            Test::Single { name, file: Some(file) } => {
                let own = self.apart.iter().find(|(path, _)| path == file);
                own.map_or(&self.together, |(_, reading)| reading).verdict(name)
            }
            Test::Single { name, file: None } => {
                self.readings().find_map(|reading| reading.named(name)).unwrap_or(self.together.unnamed)
            }
        }
    }
}

impl Trials<'_> {
    /// The tests that pass on their author's code, and on the base either fail or cannot be loaded.
    pub async fn tests_that_count(&self) -> Result<Vec<Test>> {
        let own = Reading::of(self.own_run);
        let on_base = self.on(&self.worktrees.start.base, "@base", "the base").await?;
        let mut tests = if own.is_known_runner { self.single_tests(&on_base) } else { vec![] };
        if tests.is_empty() && on_base.readings().all(|reading| !own.is_known_runner || reading.failures().count() == 0)
        {
            let paths: Vec<String> = self.new_tests.files.iter().map(|file| file.path.clone()).collect();
            tests.push(Test::All { name: some_of(&paths) });
        }
        let on_own = Trial { together: own, apart: vec![], missing_files: vec![] };
        tests.retain(|test| on_own.verdict(test) == Verdict::Passed && on_base.verdict(test).is_failure());
        Ok(tests)
    }

    /// Those that the source defines, and any others that only now fail on the base, such as a table with a new row.
    fn single_tests(&self, on_base: &Trial) -> Vec<Test> {
        let before = self.worktrees.failed_before().map(Reading::of);
        let mut others: BTreeSet<&str> = on_base.readings().flat_map(Reading::failures).collect();
        others.retain(|name| !before.iter().flat_map(Reading::failures).any(|old| old == *name));
        let mut tests = vec![];
        for file in &self.new_tests.files {
            for name in &file.names {
                others.remove(short_name(name));
                tests.push(Test::Single { name: name.clone(), file: Some(file.path.clone()) });
            }
        }
        tests.extend(others.into_iter().map(|name| Test::Single { name: name.to_owned(), file: None }));
        tests
    }

    pub async fn on_rival(&self, rival: &Runner, tests: &[Test]) -> Result<Vec<Verdict>> {
        let trial = self.on(&rival.commit, &rival.entrant.seat, &format!("the code of {}", rival.entrant.name)).await?;
        let verdict = |test: &Test| match (test, trial.verdict(test)) {
            // It fails without them too, so the failure says nothing of these tests.
            (Test::All { .. }, Verdict::Failed) if rival.entrant.passed == Some(false) => Verdict::NotRun,
            (_, verdict) => verdict,
        };
        Ok(tests.iter().map(verdict).collect())
    }

    async fn on(&self, code: &str, key: &str, whose: &str) -> Result<Trial> {
        let key = format!("grid/{}/{key}", self.author.entrant.seat);
        let title = format!("Tests of {} on {whose}", self.author.entrant.name);
        let all = self.new_tests.beside(self.worktrees.repo(), code, None).await?;
        let together = self.run(&key, &title, &all.commit).await?;
        let files: Vec<_> = self.new_tests.files.iter().filter(|file| !file.names.is_empty()).collect();
        let mut apart = vec![];
        if together.unnamed == Verdict::CannotLoad && (2..=MAX_FILES_APART).contains(&files.len()) {
            for path in files.into_iter().map(|file| &file.path).filter(|path| !all.missing.contains(path)) {
                let one = self.new_tests.beside(self.worktrees.repo(), code, Some(path)).await?;
                let reading = self.run(&format!("{key}/{path}"), &format!("{title}: {path}"), &one.commit).await?;
                apart.push((path.clone(), reading));
            }
        }
        Ok(Trial { together, apart, missing_files: all.missing })
    }

    async fn run(&self, key: &str, title: &str, commit: &str) -> Result<Reading> {
        let execution = self.worktrees.test_once(key, title, &self.own_run.command, commit).await?;
        self.was_stopped.update(|stopped| stopped || execution.ending == Ending::Stopped);
        Ok(Reading::of(&execution))
    }
}
