//! One terminal's time with the dashboard: keys first, and frames only when something has changed.

use std::rc::Rc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::Settings;
use super::dashboard::Dashboard;
use crate::host::{Control, HostLink, ToClient, ToHost};
use crate::journal::RunFolder;
use crate::model::{Error, Status};
use crate::term::pace::{self, ECHO_PAUSE, FRAME};
use crate::view_model::ViewModel;

/// After a quiet spell this many frames are drawn with no wait, so that only a steady stream is held to the clock.
const BURST: u32 = 10;
const TICK: Duration = Duration::from_secs(1);

pub fn serve(
    mut link: HostLink,
    view_model: Rc<ViewModel>,
    folder: RunFolder,
    control: Control,
    settings: serde_json::Value,
) -> LocalBoxFuture<'static, ()> {
    // Before the task first runs, so that the run's first programs know to wait for their panes' sizes.
    let changes = view_model.watch_all();
    Box::pin(async move {
        let last_word = match serde_json::from_value::<Settings>(settings) {
            Ok(settings) => {
                let mut dashboard = Dashboard::new(view_model, folder, control, settings);
                let last_word = attend(&mut link, &mut dashboard, changes).await;
                finish_jobs(&mut dashboard).await;
                last_word
            }
            Err(error) => Some(ToClient::Refused(Error::failed(format!(
                "the run's background process cannot use these settings: {error}"
            )))),
        };
        if let Some(last_word) = last_word {
            let _ = link.send(&last_word).await;
        }
    })
}

/// Returns the last word for the terminal, unless that went away.
async fn attend(link: &mut HostLink, dashboard: &mut Dashboard, mut changes: watch::Receiver<()>) -> Option<ToClient> {
    let mut next_tick = Instant::now() + TICK;
    let mut next_frame = None::<Instant>;
    let mut is_echo = false;
    while !dashboard.is_over() {
        if !is_echo && dashboard.undrawn.is_empty() {
            changes.mark_unchanged();
            let earliest = Instant::now().checked_sub(FRAME * BURST);
            next_frame = next_frame.max(earliest).map(|last| (last + FRAME).min(pace::next_frame()));
        }
        // A slow terminal holds up only this task, and then gets one frame for all that it missed.
        let frame = Some(dashboard.frame(is_echo));
        let frame = frame.filter(|frame| !frame.is_empty()).map(|frame| ToClient::Frame(frame.into()));
        for message in frame.into_iter().chain(dashboard.requests.drain(..).map(ToClient::ClientRequest)) {
            link.send(&message).await.ok()?;
        }
        let has_more = !dashboard.undrawn.is_empty();
        let wait_until = next_frame.filter(|&due| due > Instant::now() && !has_more).map(|_| pace::next_frame());
        let leaves_a_gap = std::mem::take(&mut is_echo) || has_more;
        let wait_until = wait_until.max(leaves_a_gap.then(|| Instant::now() + ECHO_PAUSE));
        let has_clock =
            dashboard.view_model.state().status() == Status::Running && !dashboard.view_model.state().free_panes;
        // A key that went to a pane changes nothing here, but its echo is drawn the moment that it comes.
        while !dashboard.stale {
            let alarm = dashboard.keyboard.hand_back_due();
            let echo = dashboard.keyboard.echo.take();
            tokio::select! {
                biased;
                message = link.receive() => {
                    dashboard.keyboard.echo = echo;
                    let mut message = Some(message);
                    while let Some(received) = message {
                        take(dashboard, received?);
                        message = link.receive().now_or_never();
                    }
                }
                Some(finish) = dashboard.jobs.next() => {
                    dashboard.keyboard.echo = echo;
                    dashboard.stale = true;
                    finish(dashboard);
                }
                Some(()) = async { dashboard.view_state.overlay.as_mut()?.find_paths().await } => dashboard.stale = true,
                Some(_) = async { Some(echo.clone()?.changed().await) } => { is_echo = true; break; }
                Some(()) = async { sleep_until(alarm?).await; Some(()) } => dashboard.stale = true,
                () = sleep_until(next_tick), if has_clock => (next_tick, dashboard.stale) = (Instant::now() + TICK, true),
                () = async {
                    if !has_more {
                        let _ = changes.clone().changed().await;
                    }
                    if let Some(due) = wait_until.filter(|&due| due > Instant::now()) { sleep_until(due).await; }
                } => {
                    dashboard.keyboard.echo = echo;
                    break;
                }
            }
        }
    }
    dashboard.leaving.take().or(Some(ToClient::Bye))
}

/// A comment or an edit that the user made just before they left is still stored.
async fn finish_jobs(dashboard: &mut Dashboard) {
    if dashboard.view_state.review.is_editing {
        dashboard.finish_editing(None);
    }
    while let Some(finish) = dashboard.jobs.next().await {
        finish(dashboard);
    }
}

fn take(dashboard: &mut Dashboard, message: ToHost) {
    match message {
        ToHost::Input(event) => dashboard.take(event),
        ToHost::Colors(foreground, background) => dashboard.learn_colors((foreground, background)),
        ToHost::Done(result) if dashboard.view_state.review.is_editing => dashboard.finish_editing(result.err()),
        ToHost::Done(result) => dashboard.take_edited_text(result),
        ToHost::OthersInNeed(count) => {
            dashboard.stale = true;
            dashboard.others_in_need = count;
        }
        ToHost::Notice(notice) => {
            dashboard.stale = true;
            dashboard.tell(notice);
        }
        _ => {}
    }
}
