//! Going back to a round of a round table, as a new run.

use jiff::ZonedDateTime;
use schemars::JsonSchema;
use serde::Deserialize;

use super::App;
use super::runs::{Found, WhichRun};
use super::start::new_id;
use crate::journal::Journal;
use crate::model::{Context, Error, Event, Pause, Record, Result, RunSpec};
use crate::workflow::{check_range, round_table};

#[derive(clap::Args, Deserialize, JsonSchema)]
#[group(skip)]
pub struct Fork {
    #[command(flatten)]
    #[serde(flatten)]
    run: WhichRun,
    /// The round to hold again [default: the last]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    round: Option<u32>,
    /// Steer that round, and start it at once
    #[arg(long, value_name = "TEXT")]
    steer: Option<String>,
}

impl App {
    /// Stores the new run, ready to be carried on. If `can_steer`, it waits before the round unless it has a steer.
    pub async fn fork(&self, Fork { run, round, steer }: Fork, can_steer: bool) -> Result<Found> {
        check_range("round", round, 1..=u32::MAX.into())?;
        let parent = self.find(run.id.as_deref(), "fork", &[&|run| run.workflow == round_table::NAME]).await?.stored;
        if parent.spec.workflow != round_table::NAME {
            return Err(Error::usage(format!(
                "only a round table has rounds to go back to, and this is a `{}` run",
                parent.spec.workflow
            )));
        }
        let fork = round_table::Fork::new(&parent.records, round)?;
        let parent_folder = self.run_folders().folder(&parent.spec.id);
        let now = ZonedDateTime::now();
        let mut params = serde_json::from_value(parent.spec.params.clone()).cannot("read the run's parameters")?;
        fork.lengthen(&mut params);
        let params = serde_json::to_value(params).cannot("store the run")?;
        let spec = RunSpec {
            id: new_id(&now),
            created: now.timestamp(),
            local_time: now.datetime(),
            params,
            ..parent.spec.clone()
        };

        let starts_at_once = steer.is_some() || !can_steer;
        let entry = if starts_at_once { fork.entry(steer) } else { vec![] };
        let new = [Event::Forked { from: parent.spec.id }]
            .into_iter()
            .chain(entry)
            .chain([Event::Paused(Pause::Interrupted)]);
        let events = fork
            .records
            .into_iter()
            .map(|record| (record.at, record.event))
            .chain(new.map(|event| (now.timestamp(), event)));
        let folder = self.run_folders().create(&spec)?;
        folder.share_attachments(&parent_folder).await?;
        let written = Journal::open(&folder, 0).and_then(|journal| {
            events.enumerate().try_for_each(|(seq, (at, event))| journal.append(&Record { seq, at, event }))
        });
        written.cannot("store the run")?;

        Found::read(folder)
    }
}
