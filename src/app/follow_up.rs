//! Asking for more of a run's result: `continue`, and building what a discussion concluded.

use schemars::JsonSchema;
use serde::Deserialize;

use super::runs::{Found, WhichRun};
use super::{App, Request};
use crate::config::unknown;
use crate::model::{Error, Event, Pause, Result, RunSpec, Status, Steer};
use crate::workflow::code::collab;
use crate::workflow::code::worktrees::{Start, TestChangesFlag};
use crate::workflow::conclusions::FromFlag;
use crate::workflow::{FileFlag, Files, Reach, follow_up, input};

#[derive(clap::Args, Deserialize, JsonSchema)]
#[command(allow_missing_positional = true)]
#[group(skip)]
pub struct Continue {
    #[command(flatten)]
    #[serde(flatten)]
    run: WhichRun,
    /// The next question or the change to make, or - to read it from stdin
    text: String,
    /// Say it to one seat; in a race, that agent's result is changed
    #[arg(long, value_name = "SEAT")]
    to: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    test_changes: TestChangesFlag,
    #[command(flatten)]
    #[serde(flatten)]
    files: FileFlag,
}

impl Request {
    /// A collab in which a discussion's own agents build what they concluded.
    pub fn to_build(discussion: &RunSpec) -> Self {
        let mut request = Self::new(collab::Params { from: FromFlag::run(&discussion.id), ..Default::default() });
        request.options.roster.agents = discussion.roster.iter().map(|agent| agent.entry.clone()).collect();
        request.options.roster.moderator = Some(discussion.moderator.entry.clone());
        request
    }
}

impl App {
    /// Finds the run and checks the request. The steers are for `ResumeOptions`.
    pub async fn prepare_follow_up(
        &self,
        Continue { run, text, to, test_changes, files }: Continue,
        reach: Reach,
    ) -> Result<(Found, Vec<Steer>)> {
        let text = input::text("text", text, self)?;
        let id = match run.id {
            Some(id) => id,
            None => self.run_to_continue(&text).await?,
        };
        let mut steers = vec![Steer { allows_test_changes: test_changes.allow_test_changes, ..Steer::new(text, to) }];
        let found = self.check_follow_up(&id, &steers).await?;
        let dir = match reach {
            Reach::Anywhere => &self.environment.dir,
            Reach::WorkingFolder => &found.stored.spec.dir,
        };
        let files = Files::new(files.file, reach).read(dir, || self.user.stdin()).await?;
        found.folder.attach(&mut steers[0].text, files).await?;
        Ok((found, steers))
    }

    /// A follow-up spends money and may change files, so it never goes to another project's run unasked.
    async fn run_to_continue(&self, text: &str) -> Result<String> {
        self.refuse_run_as_text(text).await?;
        let newest = self.newest_here(self.nearness(), |run| follow_up::is_offered_by(&run.workflow)).await?;
        newest.ok_or_else(|| Error::usage("there is no run to continue here").hint("name one that `magui runs` lists"))
    }

    /// For a command that was given one argument, where it takes a run and a text.
    pub(super) async fn refuse_run_as_text(&self, text: &str) -> Result<()> {
        // The end of an id is four characters, and a shorter text may be part of one by chance.
        if text.len() >= 4 && self.find_id(Some(text), "continue", &[]).await.is_ok() {
            return Err(Error::usage(format!("there is no text for run `{text}`"))
                .hint("give it in quotes after the run, or as - to read it from stdin"));
        }
        Ok(())
    }

    pub async fn check_follow_up(&self, id: &str, steers: &[Steer]) -> Result<Found> {
        let mut found = self.find(Some(id), "continue", &[]).await?;
        let Found { folder, stored, state } = &mut found;
        let spec = &mut stored.spec;
        let id = spec.id.clone();
        follow_up::check_workflow(spec)?;
        let last_gate = stored.records.iter().rev().find_map(|record| match &record.event {
            Event::GateOpened(gate) => Some(gate),
            _ => None,
        });
        match (&state.outcome, state.status()) {
            (Some(outcome), _) => follow_up::check(spec, state, outcome)?,
            (None, Status::Waiting)
                if state.waits_until().is_none() && last_gate.is_some_and(|gate| gate.steerable) => {}
            (None, _) if state.paused == Some(Pause::Interrupted) => {
                return Err(Error::usage(format!("run {id} was interrupted"))
                    .hint(format!("`magui resume {id}` carries it on to its result")));
            }
            (None, _) => {
                return Err(Error::usage(format!("run {id} is under way"))
                    .hint(format!("wait for its result, or steer it with `magui steer {id} TEXT`")));
            }
        }
        for seat in steers.iter().filter_map(|steer| steer.to.as_ref()) {
            let seats = follow_up::seats(spec, state);
            if !seats.contains(seat) {
                return Err(unknown("seat", seat, &seats));
            }
        }
        if let Some(start) = Start::of(state).filter(|_| !spec.dir.exists())
            && let Some(dir) = self.moved_folder(&id, &start.repo.prefix).await
        {
            spec.dir = dir;
            folder.save(spec)?;
        }
        Ok(found)
    }
}
