//! Starting runs and giving them commands. Each command has a connection of its own, so it never waits for a post.

use std::path::Path;
use std::rc::Rc;

use super::store::{Feed, Room};
use super::{Bot, ChannelId, digest};
use crate::app::Request;
use crate::host::Handle;
use crate::journal::RunFolder;
use crate::model::{Command, Error, NewFile, Result, Steer, SteerStatus};
use crate::workflow::room;

impl Bot {
    pub(super) fn folder_of(&self, run: &str) -> RunFolder {
        self.hosting.app.run_folders().folder(run)
    }

    pub(super) async fn start(&self, mut request: Request, dir: &Path) -> Result<Handle> {
        request.origin.attended = true;
        request.origin.withheld = self.settings.withheld.clone();
        self.hosting.app.in_dir(dir)?.start(request).await
    }

    pub(super) async fn show_in(self: &Rc<Self>, channel: ChannelId, run: &str) -> Result<()> {
        self.store
            .put(&Feed { run: run.to_owned(), channel, told: 0, progress: None, questions: Default::default() })
            .await?;
        self.wake_relay(run);
        Ok(())
    }

    /// The run with a host. One that was let go at a gate is back at that gate.
    pub(super) async fn awake(self: &Rc<Self>, run: &str) -> Result<Handle> {
        let mut handle = self.hosting.app.open(run).await?;
        if !handle.state.is_live() {
            handle = self.hosting.app.wake(&handle).await?;
            self.wake_relay(run);
        }
        if handle.state.is_live() { Ok(handle) } else { Err(ended(&handle)) }
    }

    /// Returns once the run has journalled it.
    pub(super) async fn steer(self: &Rc<Self>, handle: &mut Handle, steer: Steer) -> Result<()> {
        let is_journalled = handle.steer(steer).await;
        self.wake_relay(&handle.spec.id);
        if is_journalled {
            return Ok(());
        }
        handle.until(|_| false).await;
        Err(ended(handle))
    }

    pub(super) async fn stop(self: &Rc<Self>, run: &str) -> Result<Handle> {
        let mut handle = self.hosting.app.open(run).await?;
        // Directly where that can be, since a mistake in the configuration must not keep a run from stopping.
        if handle.state.is_live() {
            handle.send(Command::Stop).await;
        } else {
            handle = self.hosting.app.stop(run).await?;
        }
        self.wake_relay(run);
        Ok(handle)
    }

    /// Ends a room's turn; with the digest of a step's key, only that turn.
    pub(super) async fn interrupt(self: &Rc<Self>, run: Option<&str>, step: Option<&str>) -> Result<String> {
        let idle = || Error::usage("there is no turn to interrupt");
        let run = run.ok_or_else(idle)?;
        let state = self.hosting.app.open(run).await?.state;
        let open =
            state.open_steps().map(|open| &open.step.key).find(|key| step.is_none_or(|step| digest(key) == step));
        let key = open.ok_or_else(idle)?;
        let mut handle = self.awake(run).await?;
        if !handle.state.steps[key].closed {
            handle.send(Command::GoOn).await;
            handle.until(|state| state.steps[key].closed).await;
        }
        Ok("Interrupted.".to_owned())
    }

    /// Returns where the message stands, if the agent is still busy with an earlier one.
    pub(super) async fn say_to_agent(
        self: &Rc<Self>,
        room: &Room,
        mut text: String,
        files: Vec<NewFile>,
    ) -> Result<Option<SteerStatus>> {
        let dir = room.workspace.checked()?;
        let mut handle = match self.conversation_of(room).await? {
            Some(old) => self.awake(&old.spec.id).await?,
            None => {
                let params = room::Params { channel: room.channel.to_string(), helper: self.helper.clone() };
                let request =
                    Request::new(room::Request { agent: room.agent.clone(), name: room.name.clone(), params });
                let handle = self.start(request, dir).await?;
                // In this order, so that no crash leaves the room with a run that is not shown.
                self.show_in(room.channel, &handle.spec.id).await?;
                self.store.change(room.channel, |room: &mut Room| room.run = Some(handle.spec.id.clone())).await?;
                handle
            }
        };
        if handle.state.granted != Some(room.mode.access()) {
            handle.send(Command::Grant(room.mode.access())).await;
        }
        self.folder_of(&handle.spec.id).attach(&mut text, files).await?;
        let steer = Steer::new(text, None);
        let status = handle.state.open_steps().next().map(|open| {
            if open.calls.values().any(|call| call.takes_steers) && !steer.has_files() {
                SteerStatus::Sent
            } else {
                SteerStatus::Queued
            }
        });
        self.store.change(room.channel, |room: &mut Room| room.own_words.push(digest(&steer.text))).await?;
        self.steer(&mut handle, steer).await.map(|()| status)
    }

    /// The room's run, unless it has been stopped or removed.
    pub(super) async fn conversation_of(&self, room: &Room) -> Result<Option<Handle>> {
        let Some(run) = room.run.as_ref().filter(|run| self.folder_of(run).0.exists()) else { return Ok(None) };
        Ok(Some(self.hosting.app.open(run).await?)
            .filter(|handle| handle.state.is_resumable() && handle.state.stops == 0))
    }

    /// Returns once the room's agent is gone.
    pub(super) async fn end_conversation(self: &Rc<Self>, room: &Room) -> Result<()> {
        self.store.change(room.channel, |room: &mut Room| room.run = None).await?;
        if let Some(run) = room.run.as_ref().filter(|run| self.folder_of(run).0.exists()) {
            match self.stop(run).await {
                Ok(mut handle) => handle.until(|state| !state.is_live()).await,
                Err(error) => self.log(format!("Run {run} is left as it was: {error}")),
            }
        }
        Ok(())
    }
}

fn ended(handle: &Handle) -> Error {
    let error = handle.state.outcome.as_ref().and_then(|outcome| outcome.error.clone());
    error.unwrap_or_else(|| Error::failed(format!("the run is {}", handle.state.status())))
}
