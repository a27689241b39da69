//! The agents rank the results that are not their own.

use serde::Serialize;

use super::grid::{Grid, Scorecard};
use super::runner::Runner;
use crate::model::{Result, text};
use crate::workflow::code::review;
use crate::workflow::code::worktrees::Worktrees;
use crate::workflow::{Flow, ranking};

pub(super) const KEY: &str = "rank";
/// Every ranker is given all the other diffs.
const RANKED_BYTES: usize = 400_000;
const MAX_REASON_COLUMNS: usize = 600;

/// One judge's ballot.
#[derive(Serialize)]
pub(super) struct Judgement {
    pub judge: String,
    /// The seats whose results it was shown as answer 1, answer 2 and so on.
    pub shown: Vec<String>,
    /// The same seats, best first.
    pub order: Vec<String>,
    pub reason: String,
}

pub(super) async fn rank(
    worktrees: &Worktrees<'_>,
    task: &str,
    grid: &Grid,
    runners: &mut [Runner],
) -> Result<(Vec<Judgement>, Flow)> {
    let run = worktrees.run;
    let mut finished: Vec<&mut Runner> = runners.iter_mut().filter(|runner| runner.entrant.failure.is_none()).collect();
    if finished.len() < 2 {
        return Ok((vec![], Flow::GoOn));
    }
    run.phase("rank", &["deliver"]);
    let mut diffs = vec![];
    for runner in &finished {
        let diff = as_ranked(worktrees, runner, RANKED_BYTES / finished.len()).await?;
        diffs.push(row_of(grid, &runner.entrant.seat) + &diff);
    }
    let entries: Vec<(&str, &str)> =
        finished.iter().zip(&diffs).map(|(runner, diff)| (&*runner.entrant.seat, &**diff)).collect();
    let ranking = ranking::rank(run, KEY, task, &entries).await?;
    if !run.state().steps.contains_key(KEY) && !ranking.stopped {
        let words = "Nobody ranks the results, since no agent may rank its own. A --moderator who does not race can.";
        run.say("rank/no-judge", "Judges", words);
    } else if ranking.ballots.is_empty() && !ranking.stopped {
        run.warn("No judge's ranking could be read, so the results are not ranked.".to_owned());
    }
    let seats = |indexes: &[usize]| indexes.iter().map(|&index| entries[index].0.to_owned()).collect();
    let judgements = ranking.ballots.iter().map(|ballot| Judgement {
        judge: finished
            .iter()
            .find(|runner| runner.entrant.seat == ballot.seat)
            .map_or_else(|| run.agent_at(&ballot.seat).name.clone(), |runner| runner.entrant.name.clone()),
        shown: seats(&ballot.shown),
        order: seats(&ballot.order),
        reason: text::one_line(&ballot.reason, MAX_REASON_COLUMNS),
    });
    let judgements = judgements.collect();
    finished.iter_mut().zip(ranking.scores).for_each(|(runner, score)| runner.entrant.score = score);
    Ok((judgements, Flow::stopped_if(ranking.stopped)))
}

/// A result's row of the grid, with numbers in place of the authors. It is part of the answer, so that a prompt of the
/// user's own has it too.
fn row_of(grid: &Grid, seat: &str) -> String {
    let sets = (1..).zip(grid.0.iter().filter(|set| !set.tests.is_empty()));
    let lines = sets.map(|(number, set)| {
        let failed = set.scorecard(seat).and_then(Scorecard::failed_tests).map(|names| format!(" (failed: {names})"));
        format!("- Test set {number}: {}{}\n", set.cell(seat), failed.unwrap_or_default())
    });
    let lines: String = lines.collect();
    if lines.is_empty() {
        return lines;
    }
    format!(
        "Each answer's new tests were run on every other answer. They all fail without the change, but one may ask \
        for more than the task does. This answer's results:\n{lines}\n"
    )
}

/// A result's diff, in which a lock file does not crowd out the code.
async fn as_ranked(worktrees: &Worktrees<'_>, runner: &Runner, bytes: usize) -> Result<String> {
    let (_, pieces, aside) = review::pieces(worktrees.repo(), &worktrees.start.base, &runner.commit).await?;
    let aside = aside.iter().map(|file| format!("Changed, and not shown: {} ({})\n", file.what, file.why));
    let mut diff: String = pieces.into_iter().map(|piece| piece.patch).chain(aside).collect();
    if diff.len() > bytes {
        let name = &runner.entrant.name;
        worktrees.run.warn(format!("The diff of {name} is too long to rank whole, so only its start is ranked."));
        diff.replace_range(diff.floor_char_boundary(bytes).., "\n(The rest of this diff is left out.)");
    }
    Ok(diff)
}
