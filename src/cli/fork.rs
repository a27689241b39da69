use jiff::ZonedDateTime;

use super::Invocation;
use super::flags::Output;
use super::front::Front;
use super::runs::Found;
use super::start::new_id;
use crate::journal::{Journal, Runs};
use crate::model::{Budget, Context, Error, Event, Pause, Record, Result, RunSpec};
use crate::workflow::round_table::{self, Fork};

impl Invocation {
    pub async fn fork(
        &self,
        id: Option<&str>,
        round: Option<u32>,
        steer: Option<String>,
        output: Output,
        budget: Budget,
    ) -> Result<u8> {
        let parent = self.find(id, "fork", &[&|run| run.workflow == round_table::NAME])?.stored;
        if parent.spec.workflow != round_table::NAME {
            return Err(Error::usage(format!(
                "only a round table has rounds to go back to, and this is a `{}` run",
                parent.spec.workflow
            )));
        }
        let (config, fork, now) = (self.config()?, Fork::new(&parent.records, round)?, ZonedDateTime::now());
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

        // With nothing given, someone at the dashboard gets to steer before the round starts.
        let starts_at_once = steer.is_some() || !Front::choose(output, &config)?.is_attended();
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
        let folder = Runs::in_state_dir(&self.around.state_dir).create(&spec)?;
        let written = Journal::open(&folder, 0).and_then(|journal| {
            events.enumerate().try_for_each(|(seq, (at, event))| journal.append(&Record { seq, at, event }))
        });
        written.cannot("store the run")?;

        let (stored, state) = folder.inspect()?;
        self.carry_on(Found { folder, stored, state }, output, |launch, _| launch.budget = budget.or(config.budget()))
            .await
    }
}
