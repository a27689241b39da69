//! Asking GitHub again and again: soon at first, then less often, and through a short outage.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::engine::Run;
use crate::model::Result;
use crate::workflow::Flow;

const FIRST_INTERVAL: Duration = Duration::from_millis(500);
const MAX_OUTAGE: Duration = Duration::from_secs(15 * 60);

pub(super) struct Poller<'a> {
    run: &'a Run,
    interval: Duration,
    max_interval: Duration,
    last_answer: Option<Instant>,
}

impl<'a> Poller<'a> {
    pub fn new(run: &'a Run, max_interval: Duration) -> Self {
        Self { run, interval: FIRST_INTERVAL, max_interval, last_answer: None }
    }

    /// `None` if the user stops the run. Once GitHub has answered, a failure is tried again for a while.
    pub async fn ask<T>(&mut self, question: impl AsyncFn() -> Result<T>) -> Result<Option<T>> {
        loop {
            let Some(answer) = self.unless_stopped(question()).await else { return Ok(None) };
            match answer {
                Ok(answer) => {
                    self.last_answer = Some(Instant::now());
                    return Ok(Some(answer));
                }
                Err(error) if self.last_answer.is_none_or(|last| last.elapsed() > MAX_OUTAGE) => return Err(error),
                Err(error) => self.run.warn(format!("GitHub did not answer, and is asked again: {error}.")),
            }
            if self.pause(Duration::MAX).await.is_stopped() {
                return Ok(None);
            }
        }
    }

    /// Waits until it is time to ask again, but no longer than `limit`.
    pub async fn pause(&mut self, limit: Duration) -> Flow {
        let pause = self.interval.min(limit);
        self.interval = self.interval.mul_f32(1.5).min(self.max_interval);
        Flow::stopped_if(self.unless_stopped(sleep(pause)).await.is_none())
    }

    async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.run.view_model.until(|state| state.stop_pending.then_some(())) => None,
            done = work => Some(done),
        }
    }
}
