//! One terminal's time with the dashboard: keys first, and frames only when something has changed.

use std::rc::Rc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use tokio::time::{Instant, sleep_until};

use super::Settings;
use super::dashboard::Dashboard;
use crate::board::Board;
use crate::host::{Control, HostLink, ToClient, ToHost};
use crate::model::{Error, Status};

const FRAME: Duration = Duration::from_millis(33);
const TICK: Duration = Duration::from_secs(1);

pub fn serve(
    mut link: HostLink,
    board: Rc<Board>,
    control: Control,
    settings: serde_json::Value,
) -> LocalBoxFuture<'static, ()> {
    Box::pin(async move {
        let last_word = match serde_json::from_value::<Settings>(settings) {
            Ok(settings) => attend(&mut link, Dashboard::new(board, control, settings)).await.map(|()| ToClient::Bye),
            Err(error) => {
                Some(ToClient::Refused(Error::failed(format!("the run's host cannot use these settings: {error}"))))
            }
        };
        if let Some(last_word) = last_word {
            let _ = link.send(&last_word).await;
        }
    })
}

/// `None` if the terminal went away.
async fn attend(link: &mut HostLink, mut dashboard: Dashboard) -> Option<()> {
    let mut changes = dashboard.board.watch_all();
    let mut next_tick = Instant::now() + TICK;
    while !dashboard.is_over() {
        changes.mark_unchanged();
        let frame = dashboard.frame();
        let next_frame = Instant::now() + FRAME;
        // A slow terminal holds up only this task, and then gets one frame for all that it missed.
        if !frame.is_empty() {
            link.send(&ToClient::Frame(frame.into())).await.ok()?;
        }
        let ticking = dashboard.board.state().status() == Status::Running;
        tokio::select! {
            biased;
            message = link.receive() => {
                let mut message = Some(message);
                while let Some(received) = message {
                    if let ToHost::Input(event) = received? {
                        dashboard.take(event);
                    }
                    message = link.receive().now_or_never();
                }
            }
            () = sleep_until(next_tick), if ticking => {
                next_tick = Instant::now() + TICK;
                dashboard.stale = true;
            }
            () = async {
                let _ = changes.changed().await;
                sleep_until(next_frame).await;
            } => {}
        }
    }
    Some(())
}
