//! A run as a front end with no terminal holds it.

use std::path::Path;

use super::client::RETRY_INTERVAL;
use super::{ClientLink, ClientRole, Launch, ToClient, ToHost, join, start_or_join};
use crate::blocking::unblock;
use crate::journal::RunFolder;
use crate::model::{Command, Event, News, Record, Result, RunSpec, RunState, Steer};

/// Dropping it only stops looking. While one is held, a run at a gate keeps its host.
pub struct Handle {
    pub spec: RunSpec,
    pub state: RunState,
    news: News,
    pub folder: RunFolder,
    link: Option<ClientLink>,
    records: usize,
}

pub enum Update {
    Record(Box<Record>),
    /// More of an answer, which is of use in a run with one seat. If it is `anew`, what came before it is void.
    Text {
        text: String,
        anew: bool,
    },
}

impl Handle {
    /// Has the run go on. `known` is how many records it had before.
    pub async fn launch(magui: &Path, folder: &RunFolder, known: usize, launch: Launch) -> Result<Self> {
        let spec = folder.spec()?;
        // Each steer makes a record, and the state shows the run going on only with the one after them.
        let expected = known + launch.follow_up.len() + 1;
        let link = start_or_join(magui, folder, ClientRole::Reader, launch).await?;
        Self::catch_up(folder, spec, link, expected).await
    }

    pub async fn open(folder: &RunFolder) -> Result<Self> {
        loop {
            let inspected = folder.clone();
            let (stored, state) = unblock(move || inspected.inspect()).await?;
            if !state.is_live() {
                let mut handle = Self::new(folder, stored.spec, None);
                stored.records.iter().for_each(|record| handle.apply(record));
                handle.state.abandon();
                return Ok(handle);
            }
            match join(folder, ClientRole::Reader).await {
                Some(link) => return Self::catch_up(folder, stored.spec, link, stored.records.len()).await,
                None => tokio::time::sleep(RETRY_INTERVAL).await,
            }
        }
    }

    fn new(folder: &RunFolder, spec: RunSpec, link: Option<ClientLink>) -> Self {
        Self { spec, state: RunState::default(), news: News::default(), folder: folder.clone(), link, records: 0 }
    }

    async fn catch_up(folder: &RunFolder, spec: RunSpec, link: ClientLink, records: usize) -> Result<Self> {
        let mut handle = Self::new(folder, spec, Some(link));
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

    /// Sends a steer, and waits until the journal has it. False if the run ended first.
    pub async fn steer(&mut self, steer: Steer) -> bool {
        let known = self.records;
        let is_it = |record: &Record| matches!(&record.event, Event::Steered(taken) if *taken == steer);
        self.send(Command::Steer(steer.clone())).await;
        while let Some(update) = self.next().await {
            if matches!(&update, Update::Record(record) if is_it(record)) {
                break;
            }
        }
        // A host whose disk is full tells of records that it could not write, and one that is cut off may not tell at all.
        self.stored_records().await.iter().skip(known).any(is_it)
    }

    /// What the journal has. There are none if it cannot be read.
    async fn stored_records(&self) -> Vec<Record> {
        let folder = self.folder.clone();
        unblock(move || folder.read().map(|stored| stored.records).unwrap_or_default()).await
    }

    /// Sends a steer or a decision, and waits until any gate that it answers has closed. False if the run ended first.
    pub async fn send_and_wait(&mut self, command: Command) -> bool {
        let gate = match &command {
            Command::Decide { gate, .. } => Some(gate.clone()),
            _ => self.state.gates.iter().find(|gate| gate.steerable).map(|gate| gate.key.clone()),
        };
        if let Command::Steer(steer) = command {
            if !self.steer(steer).await {
                return false;
            }
        } else {
            self.send(command).await;
        }
        self.until(|state| state.gates.iter().all(|open| Some(&open.key) != gate.as_ref())).await;
        gate.is_none_or(|gate| self.state.decisions.contains_key(&gate))
    }

    /// What it is doing, in a line.
    pub fn progress(&self) -> String {
        self.state.progress()
    }

    /// What someone at a gate needs to have seen.
    pub fn news(&self) -> String {
        self.news.markdown(&self.state)
    }

    fn apply(&mut self, record: &Record) {
        self.news.apply(record);
        self.state.apply(record);
        self.records += 1;
    }

    async fn receive(&mut self) -> Result<Option<Update>> {
        let Some(link) = &mut self.link else { return Ok(None) };
        let last_word = match link.receive().await {
            Some(ToClient::Record(record)) => {
                self.apply(&record);
                return Ok(Some(Update::Record(record)));
            }
            Some(ToClient::Text { text, anew }) => return Ok(Some(Update::Text { text, anew })),
            other => other,
        };
        // A host that is cut off has written more than it has sent.
        if self.state.is_live() {
            self.stored_records().await.iter().skip(self.records).for_each(|record| self.apply(record));
        }
        self.link = None;
        self.state.abandon();
        if let Some(ToClient::Refused(error)) = last_word { Err(error) } else { Ok(None) }
    }
}
