//! Taking a pane's work as it is now into the user's files or a pull request, while its agent goes on.

use super::{Panes, put_away_tests, unseat};
use crate::engine::Run;
use crate::model::{Choice, Destination, Error, Gate, Note, ProjectCommands, Result, Seat};
use crate::workflow::code::ship::IssueFlag;
use crate::workflow::code::wording::tests_in_words;
use crate::workflow::code::worktrees::{Steers, Worktrees};

/// For whoever describes the work in a pull request.
const TASK: &str = "Not recorded, since the user gave it in the agent's own interface. Go by the changes.";

pub(super) async fn open_worktrees(run: &Run, project_commands: ProjectCommands) -> Result<Worktrees<'_>> {
    let worktrees = Worktrees::open(run, project_commands).await?.with_detected_tests().await?;
    Ok(worktrees.with_task(TASK, &IssueFlag::default()))
}

fn failure_key(commit: &str) -> String {
    format!("tests-failed/{commit}")
}

pub(super) fn has_failed_tests(run: &Run, commit: &str) -> bool {
    run.state().effects.contains_key(&failure_key(commit))
}

impl Panes<'_> {
    pub(super) async fn ship(&self, seat: String, to: Destination) {
        let run = self.run;
        let (Some(worktrees), Ok(_turn)) = (&self.worktrees, self.shipping.try_lock()) else { return };
        // Panes are not replayed, so each try has keys of its own.
        let key = format!("ship/{}", run.view_model.records().len());
        let shipped = ship(worktrees, &key, &seat, to).await;
        unseat(run, Seat::MODERATOR);
        put_away_tests(run);
        match shipped {
            Ok(Some(said)) => run.say(key, "Shipping", said),
            Ok(None) => {}
            Err(Error { message, hint, .. }) => {
                let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
                run.note(key, Note::Warning(format!("Not shipped: {message}{hint}.")));
            }
        }
    }
}

/// Returns what to tell the user, unless they have decided against it.
async fn ship(worktrees: &Worktrees<'_>, key: &str, seat: &str, to: Destination) -> Result<Option<String>> {
    let run = worktrees.run;
    let name = run.state().label(seat);
    let base = &worktrees.start.base;
    let Some(commit) = worktrees.snapshot_pane_work(seat).await? else { return Ok(None) };
    let diff = worktrees.repo().diff(base, &commit).await?;
    if diff.0.is_empty() {
        return Ok(Some(format!("{name} has changed no file.")));
    }

    let test_key = format!("test/{commit}");
    let tests = worktrees.test_apart(&test_key, &format!("Tests of {name}"), &commit).await?;
    let test_changes = worktrees.compare_tests(&test_key, base, &commit, tests.as_ref()).await?;
    if run.state().stops > 0 {
        return Ok(None);
    }
    if tests.as_ref().is_some_and(|tests| !tests.passed()) {
        run.effect(&failure_key(&commit), async { Ok(()) }).await?;
    }
    let standing = tests_in_words(tests.as_ref(), &test_changes.reasons);
    worktrees.record_standing(&commit, &standing).await?;
    put_away_tests(run);

    // Its pane is where the user reads what they are asked about.
    if to == Destination::PullRequest || test_changes.is_pending() {
        run.reserve(Seat::MODERATOR, &run.spec().moderator);
    }
    if !worktrees.ask_about_test_changes(key, &test_changes, Steers::NotTaken).await? {
        return Ok(None);
    }
    if to == Destination::PullRequest {
        return worktrees.open_own_pull(key, seat, &commit).await;
    }
    let question = format!("Apply the work of {name} to your files? {}. {standing}", diff.summary());
    let gate = Gate::new(key, question, Choice::Continue).offer(Choice::Allow, "apply");
    if run.gate(gate.offer(Choice::Continue, "not now")).await.choice != Choice::Allow {
        return Ok(None);
    }
    let id = &run.spec().id;
    let resources = run.state().resources.clone();
    worktrees.start.check_branch(id).await.map_err(|error| error.hint("switch back, and try again"))?;
    let applied = worktrees.start.apply(id, &commit, &resources).await;
    Ok(Some(match applied.map_err(|error| error.hint("put those edits aside, and try again"))? {
        true => format!("The work of {name} is in your files, uncommitted."),
        false => "Your files have that work already.".to_owned(),
    }))
}
