//! Which result is the better, and why in plain words.

use std::cmp::Ordering;

use indexmap::IndexMap;

use super::runner::Runner;
use crate::model::{Tally, format};

/// What can set one result above another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Criterion {
    Finished,
    Tests,
    KeptTests,
    Grid,
    Judges,
    Size,
}

impl Criterion {
    /// Each counts only where all before it are equal, so no ballot lifts a result that fails over one that passes.
    const IN_ORDER: [Self; 6] = [Self::Finished, Self::Tests, Self::KeptTests, Self::Grid, Self::Judges, Self::Size];

    /// The better is less.
    fn compare(self, one: &Runner, other: &Runner) -> Ordering {
        let tests = |runner: &Runner| (!runner.is_proven, runner.entrant.passed == Some(false));
        let changed_tests = |runner: &Runner| !runner.test_changes.reasons.is_empty();
        let score = |runner: &Runner| runner.entrant.score.unwrap_or(0.5);
        let size = |runner: &Runner| (runner.code_lines, runner.entrant.diff.len());
        match self {
            Self::Finished => one.entrant.failure.is_some().cmp(&other.entrant.failure.is_some()),
            Self::Tests => tests(one).cmp(&tests(other)),
            Self::KeptTests => changed_tests(one).cmp(&changed_tests(other)),
            Self::Grid => one.failed_share.cmp(&other.failed_share),
            Self::Judges => score(other).total_cmp(&score(one)),
            Self::Size => size(one).cmp(&size(other)),
        }
    }

    fn deciding(one: &Runner, other: &Runner) -> Option<Self> {
        Self::IN_ORDER.into_iter().find(|criterion| criterion.compare(one, other).is_ne())
    }
}

pub(super) fn compare(one: &Runner, other: &Runner) -> Ordering {
    Criterion::deciding(one, other).map_or(Ordering::Equal, |criterion| criterion.compare(one, other))
}

/// Says of the first why it beat each of the others, and of each other why it lost to the first.
pub(super) fn explain(runners: &mut [Runner]) {
    let Some((best, rivals)) = runners.split_first_mut() else { return };
    let mut beaten: IndexMap<Option<Criterion>, Vec<&Runner>> = IndexMap::new();
    for rival in rivals.iter_mut() {
        let criterion = Criterion::deciding(best, rival);
        rival.entrant.why = Some(reason(criterion, best, &[rival]));
        beaten.entry(criterion).or_default().push(rival);
    }
    let reasons: Vec<String> = beaten.iter().map(|(criterion, rivals)| reason(*criterion, best, rivals)).collect();
    best.entrant.why = Some(reasons.join(" "));
}

fn reason(criterion: Option<Criterion>, best: &Runner, rivals: &[&Runner]) -> String {
    let winner = &best.entrant.name;
    let losers = format::list(rivals.iter().map(|rival| &rival.entrant.name));
    match criterion {
        Some(Criterion::Finished) => format!("{winner} finished, and {losers} did not."),
        Some(Criterion::Tests) if best.is_proven => format!("{winner} passed the tests, and {losers} did not."),
        Some(Criterion::Tests) => format!("The tests that {losers} added failed."),
        Some(Criterion::KeptTests) => format!("{losers} changed tests that were there before, and {winner} did not."),
        Some(Criterion::Grid) => {
            let figures = [best].into_iter().chain(rivals.iter().copied()).map(|Runner { entrant, .. }| {
                let tally = entrant.rivals_tests.map_or_else(|| "fails none".to_owned(), Tally::in_words);
                format!("{} {tally}", entrant.name)
            });
            format!("{winner} did better on the others' new tests: {}.", format::list(figures))
        }
        Some(Criterion::Judges) => format!("The judges preferred {winner} to {losers}."),
        Some(Criterion::Size) => format!("{winner} is ahead of {losers} only because its change is smaller."),
        None => format!("{winner} is tied with {losers}, and comes first only because it is listed earlier."),
    }
}
