//! The commands for runs that exist already.

use super::flags::Output;
use super::front::{Front, carry_on};
use super::output::{FAILURE, SUCCESS, UNRESOLVED, emit, emit_json, tell};
use crate::app::{App, Continue, Fork, Found, Remove, ResumeOptions, SteerRequest, is_under_way};
use crate::model::{Budget, Pause, Result, SteerStatus, text};
use crate::print;
use crate::workflow::Reach;

pub async fn list_runs(app: &App, json: bool) -> Result<u8> {
    let runs = app.runs().await?;
    if json {
        emit_json(&runs)?;
    } else if runs.is_empty() {
        tell("No runs yet. Try `magui round-table --demo`.\n");
    } else {
        emit(&print::lists::runs(&runs))?;
    }
    Ok(SUCCESS)
}

pub async fn show(app: &App, id: Option<&str>, json: bool) -> Result<u8> {
    let Found { stored, state, .. } = app.find_any(id, "show").await?;
    emit(&if json {
        print::to_terminal_safe(&print::run_object(&stored.spec, &state))
    } else {
        print::whole_run(&stored.spec, &state)
    })?;
    Ok(SUCCESS)
}

pub async fn attach(app: &App, id: Option<&str>) -> Result<u8> {
    let found = app.find(id, "attach to", &[&is_under_way, &|_| true]).await?;
    let front = Front::choose(Output::default(), &app.config()?)?;
    if found.state.paused == Some(Pause::Idle) && front.is_dashboard() {
        return carry_on(app, found, Output::default(), ResumeOptions::default()).await;
    }
    front.look_on(app, &found.folder, &found.stored.spec).await
}

pub async fn resume(app: &App, id: Option<&str>, output: Output, options: ResumeOptions) -> Result<u8> {
    carry_on(app, app.find_resumable(id).await?, output, options).await
}

pub async fn follow_up(app: &App, request: Continue, output: Output, budget: Budget) -> Result<u8> {
    let (found, follow_up) = app.prepare_follow_up(request, Reach::Anywhere).await?;
    carry_on(app, found, output, ResumeOptions { budget, follow_up, ..ResumeOptions::default() }).await
}

pub async fn steer(app: &App, request: SteerRequest) -> Result<u8> {
    let run = app.steer(request).await?;
    let mut told = format!("Steered run {}.\n", run.spec.id);
    for seat in run.state.seats.values().filter(|held| held.seat.helps.is_none()) {
        match run.state.steer_status(&seat.seat.id) {
            Some(SteerStatus::Sent) => told += &format!("{} gets it in this turn.\n", seat.label()),
            Some(SteerStatus::Queued) => told += &format!("{} is in a turn, so it is queued.\n", seat.label()),
            None => {}
        }
    }
    emit(&text::printable(&told))?;
    Ok(SUCCESS)
}

pub async fn stop(app: &App, id: Option<&str>) -> Result<u8> {
    let found = app.find_stoppable(id).await?;
    if !found.state.is_resumable() {
        tell(&format!("Run {} has ended already: {}.\n", found.stored.spec.id, found.state.status()));
        return Ok(SUCCESS);
    }
    let output = Output { plain: true, ..Output::default() };
    let code = carry_on(app, found, output, ResumeOptions { stop: true, ..ResumeOptions::default() }).await?;
    // The run has not passed, but it has stopped, which is all that was asked.
    Ok(if matches!(code, FAILURE | UNRESOLVED) { SUCCESS } else { code })
}

pub async fn fork(app: &App, request: Fork, output: Output, budget: Budget) -> Result<u8> {
    let config = app.config()?;
    let found = app.fork(request, Front::choose(output, &config)?.is_attended()).await?;
    carry_on(app, found, output, ResumeOptions { budget: budget.or(config.budget()), ..ResumeOptions::default() }).await
}

pub async fn remove(app: &App, which: Remove) -> Result<u8> {
    let mut written = Ok(());
    let failures = app.remove(which, &mut |line| written = written.clone().and(emit(line))).await?;
    for error in &failures {
        tell(&print::error(error));
    }
    written?;
    Ok(failures.last().map_or(SUCCESS, |error| error.exit_code()))
}
