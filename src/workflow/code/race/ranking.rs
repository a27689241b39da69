//! Which result is the better.

use std::cmp::Ordering;

use super::runner::Runner;
use crate::model::{Entrant, Result};
use crate::workflow::code::review;
use crate::workflow::code::worktrees::Worktrees;
use crate::workflow::{Flow, ranking};

/// Every ranker is given all the other diffs.
const RANKED_BYTES: usize = 400_000;

pub(super) async fn rank(worktrees: &Worktrees<'_>, task: &str, runners: &mut [Runner]) -> Result<Flow> {
    let run = worktrees.run;
    let mut finished: Vec<&mut Runner> = runners.iter_mut().filter(|runner| runner.entrant.failure.is_none()).collect();
    if finished.len() < 2 {
        return Ok(Flow::GoOn);
    }
    run.phase("rank", &["deliver"]);
    let mut diffs = vec![];
    for runner in &finished {
        diffs.push(as_ranked(worktrees, runner, RANKED_BYTES / finished.len()).await?);
    }
    let entries: Vec<(&str, &str)> =
        finished.iter().zip(&diffs).map(|(runner, diff)| (&*runner.entrant.seat, &**diff)).collect();
    let ranking = ranking::rank_or_concede(run, "rank", task, &entries).await?;
    if ranking.ballots == 0 && !ranking.stopped {
        run.warn("No agent ranked the results, so the smaller change comes first.".to_owned());
    }
    finished.iter_mut().zip(ranking.scores).for_each(|(runner, score)| runner.entrant.score = score);
    Ok(Flow::stopped_if(ranking.stopped))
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

impl Runner {
    /// The better comes first. No ranking lifts a result that fails the tests over one that passes.
    pub(super) fn against(&self, other: &Self) -> Ordering {
        let class = |runner: &Self| {
            let Entrant { failure, passed, .. } = &runner.entrant;
            (failure.is_some(), !runner.is_proven, *passed == Some(false), !runner.test_changes.reasons.is_empty())
        };
        let score = |runner: &Self| runner.entrant.score.unwrap_or(0.5);
        let by_score = class(self).cmp(&class(other)).then(score(other).total_cmp(&score(self)));
        by_score.then(self.entrant.diff.len().cmp(&other.entrant.diff.len()))
    }
}
