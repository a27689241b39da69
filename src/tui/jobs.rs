//! Slow work for one viewer, such as running git. Jobs run one after another, in a task of their own.

use futures_util::future::LocalBoxFuture;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::dashboard::Dashboard;

/// What a job that has ended does to the dashboard.
pub type Finish = Box<dyn FnOnce(&mut Dashboard)>;

pub struct Jobs {
    queue: UnboundedSender<LocalBoxFuture<'static, Finish>>,
    finished: UnboundedReceiver<Finish>,
    pending: usize,
}

impl Jobs {
    pub fn new() -> Self {
        let (queue, mut queued) = unbounded_channel::<LocalBoxFuture<'static, Finish>>();
        let (report, finished) = unbounded_channel();
        tokio::task::spawn_local(async move {
            while let Some(job) = queued.recv().await {
                let _ = report.send(job.await);
            }
        });
        Self { queue, finished, pending: 0 }
    }

    pub fn start<T: 'static>(
        &mut self,
        work: impl Future<Output = T> + 'static,
        finish: impl FnOnce(&mut Dashboard, T) + 'static,
    ) {
        self.pending += 1;
        let _ = self.queue.send(Box::pin(async move {
            let result = work.await;
            Box::new(move |dashboard: &mut Dashboard| finish(dashboard, result)) as Finish
        }));
    }

    /// The next job to end, or `None` at once if there is none.
    pub async fn next(&mut self) -> Option<Finish> {
        if self.pending == 0 {
            return None;
        }
        let finish = self.finished.recv().await?;
        self.pending -= 1;
        Some(finish)
    }
}
