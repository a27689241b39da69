//! A run as a front end with no terminal holds it.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use super::{ClientLink, Launch, Role, ToClient, ToHost, join, start_or_join};
use crate::journal::RunFolder;
use crate::model::{Command, Event, Record, Result, RunSpec, RunState};

/// A host takes its lock just before it listens, and a dead one's keeper holds it a moment longer.
const LOOK_AGAIN: Duration = Duration::from_millis(10);

/// Dropping it only stops looking. While one is held, a run at a gate keeps its host.
pub struct Handle {
    pub spec: RunSpec,
    pub state: RunState,
    folder: RunFolder,
    link: Option<ClientLink>,
    records: usize,
    streaming: HashMap<String, String>,
}

pub enum Update {
    Record(Box<Record>),
    /// More of a seat's answer. If it is `anew`, what came before it is void.
    Text {
        seat: String,
        text: String,
        anew: bool,
    },
}

impl Handle {
    /// Has the run go on. `known` is how many records it had before.
    pub async fn launch(magui: &Path, folder: &RunFolder, known: usize, launch: Launch) -> Result<Self> {
        let spec = folder.spec()?;
        let link = start_or_join(magui, folder, Role::Reader, launch).await?;
        Self::catch_up(folder, spec, link, known + 1).await
    }

    pub async fn open(folder: &RunFolder) -> Result<Self> {
        loop {
            let (stored, state) = folder.inspect()?;
            if !state.is_live() {
                let (folder, records, streaming) = (folder.clone(), stored.records.len(), HashMap::new());
                return Ok(Self { spec: stored.spec, state, folder, link: None, records, streaming });
            }
            match join(folder, Role::Reader).await {
                Some(link) => return Self::catch_up(folder, stored.spec, link, stored.records.len()).await,
                None => tokio::time::sleep(LOOK_AGAIN).await,
            }
        }
    }

    async fn catch_up(folder: &RunFolder, spec: RunSpec, link: ClientLink, records: usize) -> Result<Self> {
        let (state, streaming) = Default::default();
        let mut handle = Self { spec, state, folder: folder.clone(), link: Some(link), records: 0, streaming };
        while handle.records < records && handle.receive().await?.is_some() {}
        Ok(handle)
    }

    /// Waits for a change. `None` once the run has ended, paused or lost its host. It is safe to cancel.
    pub async fn next(&mut self) -> Option<Update> {
        self.receive().await.ok().flatten()
    }

    /// Waits until the state passes the test, or will change no more.
    pub async fn until(&mut self, test: impl Fn(&RunState) -> bool) {
        while !test(&self.state) && self.next().await.is_some() {}
    }

    /// Does nothing to a run that has no host; the state then says so.
    pub async fn send(&mut self, command: Command) {
        if let Some(link) = &mut self.link {
            let _ = link.send(&ToHost::Command(command)).await;
        }
    }

    /// What the seat has written so far of the answer that it is working on.
    pub fn streaming(&self, seat: &str) -> &str {
        self.streaming.get(seat).map_or("", String::as_str)
    }

    async fn receive(&mut self) -> Result<Option<Update>> {
        let Some(link) = &mut self.link else { return Ok(None) };
        let last_word = match link.receive().await {
            Some(ToClient::Record(record)) => {
                if let Event::CallEnded(turn) = &record.event {
                    self.streaming.remove(&turn.seat);
                }
                self.state.apply(&record);
                self.records += 1;
                return Ok(Some(Update::Record(record)));
            }
            Some(ToClient::Text { seat, text, anew }) => {
                let answer = self.streaming.entry(seat.clone()).or_default();
                if anew {
                    answer.clear();
                }
                answer.push_str(&text);
                return Ok(Some(Update::Text { seat, text, anew }));
            }
            other => other,
        };
        self.link = None;
        self.streaming.clear();
        // A host that is cut off has written more than it has sent.
        if let Some(stored) = self.state.is_live().then(|| self.folder.read().ok()).flatten() {
            self.state = RunState::from_records(&stored.records);
        }
        self.state.abandon();
        if let Some(ToClient::Refused(error)) = last_word { Err(error) } else { Ok(None) }
    }
}
