//! What can be asked of a run from a list, without opening it.

use crate::app::{App, ResumeOptions};
use crate::host::Handle;
use crate::model::{Command, Decision, Error, Gate, Pause, Result, Steer};

impl App {
    /// Looks on at a run. One that let its host go at a gate is first brought back to that gate.
    pub async fn open_awake(&self, id: &str) -> Result<Handle> {
        let run = self.open(id).await?;
        if run.state.paused == Some(Pause::Idle) { self.wake(&run).await } else { Ok(run) }
    }

    /// `shown` is the gate as the user saw it. If the run now asks something else, nothing is sent.
    pub async fn answer(&self, id: &str, shown: &Gate, decision: Decision) -> Result<()> {
        let mut run = self.open_awake(id).await?;
        let is_asked = run.state.gates.iter().any(|gate| gate.key == shown.key && gate.question == shown.question);
        if is_asked && run.send_and_wait(Command::Decide { gate: shown.key.clone(), decision }).await {
            return Ok(());
        }
        Err(Error::failed("that question is no longer asked, so the answer was not sent"))
    }

    /// Steers a run that is under way, and follows up on one that has ended.
    pub async fn tell(&self, id: &str, steers: Vec<Steer>) -> Result<()> {
        let mut run = self.open_awake(id).await?;
        if !run.state.is_live() {
            let found = self.check_follow_up(id, &steers).await?;
            let options = ResumeOptions { attended: true, follow_up: steers, ..ResumeOptions::default() };
            return self.carry_on(found, options).await.map(drop);
        }
        for steer in steers {
            if !run.steer(steer).await {
                return Err(Error::failed("the run has ended, so that was not sent"));
            }
        }
        Ok(())
    }
}
