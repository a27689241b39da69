//! The grid: each entrant's new tests, run on each other entrant's code.

mod new_tests;
mod reading;
mod trial;

use futures_util::future::try_join_all;
use serde::Serialize;

use self::new_tests::NewTests;
use self::reading::Verdict;
use self::trial::Trials;
use super::judging;
use super::runner::Runner;
use crate::model::{Result, Tally, format};
use crate::view_model::markdown;
use crate::workflow::code::worktrees::Worktrees;

const MAX_NAMED: usize = 5;

/// It has a set for each entrant that brought tests.
#[derive(Default, Serialize)]
#[serde(transparent)]
pub(super) struct Grid(pub Vec<TestSet>);

/// One entrant's new tests.
#[derive(Serialize)]
pub(super) struct TestSet {
    pub author: String,
    /// Those that count: they pass on their author's code and not on the base.
    pub tests: Vec<String>,
    /// How they did on each other entrant's code. It is empty if none counts.
    pub results: Vec<Scorecard>,
}

#[derive(Serialize)]
pub(super) struct Scorecard {
    pub seat: String,
    pub passed: Vec<String>,
    pub failed: Vec<String>,
    /// They need names that only their author's code has.
    pub cannot_load: Vec<String>,
    /// The runner ended without a result for them.
    pub not_run: Vec<String>,
}

/// `None` if the user stopped the run meanwhile.
pub(super) async fn run(worktrees: &Worktrees<'_>, runners: &[Runner]) -> Result<Option<Grid>> {
    let run = worktrees.run;
    let finished: Vec<&Runner> = runners.iter().filter(|runner| runner.entrant.failure.is_none()).collect();
    // A stored run that was ranked without a grid keeps its order.
    let is_due = async { Ok(!run.state().effects.contains_key(&format!("{}/authors", judging::KEY))) };
    if finished.len() < 2 || !run.effect("grid", is_due).await? {
        return Ok(Some(Grid::default()));
    }
    let mut authors = vec![];
    for runner in &finished {
        let Some(own_run) = &runner.tests else { continue };
        let new_tests = NewTests::find(worktrees.repo(), &worktrees.start.base, &runner.commit).await?;
        authors.extend(new_tests.map(|new_tests| Trials {
            worktrees,
            author: runner,
            own_run,
            new_tests,
            was_stopped: false.into(),
        }));
    }
    if !authors.is_empty() {
        run.phase("grid", &["rank", "deliver"]);
        run.say("grid", "Grid", "Each result's new tests are run on the base, and then on the other results.");
    }
    let sets = try_join_all(authors.iter().map(|trials| test_set(trials, &finished))).await?;
    let was_stopped = authors.iter().any(|trials| trials.was_stopped.get());
    Ok((!was_stopped).then_some(Grid(sets)))
}

async fn test_set(trials: &Trials<'_>, finished: &[&Runner]) -> Result<TestSet> {
    let author = &trials.author.entrant.seat;
    let tests = trials.tests_that_count().await?;
    let scorecard = async |rival: &Runner| {
        let verdicts = trials.on_rival(rival, &tests).await?;
        let with = |wanted: Verdict| {
            let found = tests.iter().zip(&verdicts).filter(|(_, verdict)| **verdict == wanted);
            found.map(|(test, _)| test.name().to_owned()).collect()
        };
        Result::Ok(Scorecard {
            seat: rival.entrant.seat.clone(),
            passed: with(Verdict::Passed),
            failed: with(Verdict::Failed),
            cannot_load: with(Verdict::CannotLoad),
            not_run: with(Verdict::NotRun),
        })
    };
    let rivals = finished.iter().filter(|rival| rival.entrant.seat != *author && !tests.is_empty());
    let results = try_join_all(rivals.map(|rival| scorecard(rival))).await?;
    Ok(TestSet { author: author.clone(), tests: tests.iter().map(|test| test.name().to_owned()).collect(), results })
}

impl Grid {
    /// How a result did on all the others' tests. `None` if none of them ran on it.
    pub fn tally(&self, seat: &str) -> Option<Tally> {
        let passed = self.scorecards(seat).map(|card| card.passed.len()).sum();
        let failed = self.scorecards(seat).map(|card| card.failed.len()).sum();
        (passed + failed > 0).then_some(Tally { passed, failed })
    }

    /// The share of each rival's tests that a result fails, added up, in millionths. So each rival weighs the same,
    /// however many tests it wrote.
    pub fn failed_share(&self, seat: &str) -> usize {
        let share = |card: &Scorecard| 1_000_000 * card.failed.len() / (card.failed.len() + card.passed.len()).max(1);
        self.scorecards(seat).map(share).sum()
    }

    fn scorecards(&self, seat: &str) -> impl Iterator<Item = &Scorecard> {
        self.0.iter().filter_map(move |set| set.scorecard(seat))
    }
}

impl TestSet {
    pub fn scorecard(&self, seat: &str) -> Option<&Scorecard> {
        self.results.iter().find(|card| card.seat == seat)
    }

    /// How these tests did on a result, in a few words.
    pub fn cell(&self, seat: &str) -> String {
        let count = self.tests.len();
        let card = match self.scorecard(seat) {
            Some(card) => card,
            None if self.author == seat && count > 0 => return format!("its own {count}"),
            None => return "-".to_owned(),
        };
        let tally = Tally { passed: card.passed.len(), failed: card.failed.len() };
        let result = (tally.passed + tally.failed > 0).then(|| tally.in_words());
        let others = [("cannot load", &card.cannot_load), ("no result for", &card.not_run)];
        let others = others.into_iter().filter(|(_, tests)| !tests.is_empty());
        let others = others.map(|(words, tests)| format!("{words} {}", tests.len()));
        result.into_iter().chain(others).collect::<Vec<_>>().join(", ")
    }
}

impl Scorecard {
    /// The first few of the tests that failed, as Markdown.
    pub fn failed_tests(&self) -> Option<String> {
        let mut names: Vec<String> = self.failed.iter().take(MAX_NAMED).map(|name| markdown::code(name)).collect();
        names.extend((self.failed.len() > MAX_NAMED).then(|| format!("{} more", self.failed.len() - MAX_NAMED)));
        (!names.is_empty()).then(|| format::list(names))
    }
}
