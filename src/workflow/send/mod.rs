//! One message to one agent.

mod definition;

use futures_util::future::OptionFuture;
use serde::Serialize;

pub use self::definition::*;

use crate::agent::with_steers;
use crate::engine::{Ask, Closed, Run};
use crate::git::Snapshotter;
use crate::model::{Access, Outcome, Result, Status, format};
use crate::view_model::OpenTurn;

#[derive(Serialize)]
struct SendResult<'a> {
    answer: Option<&'a str>,
    session: Option<&'a String>,
}

pub async fn run(run: &Run, Params { text, edit, session, new, .. }: Params) -> Result<Outcome> {
    let agent = &run.spec().roster[0];
    let access = if edit { Access::Edit } else { Access::ReadOnly };
    run.phase("answer", &[]);
    let mut held = None;
    if let Some(name) = &session {
        run.reserve(&agent.id, agent);
        let Some(session) = run.hold_session(name, &agent.id).await? else { return Ok(ended(None, Some(name))) };
        if new {
            run.effect("forget", session.forget()).await?;
        }
        run.sit("session", &agent.id, run.at_home(access)).await;
        let news = match run.recall(&agent.id, &session).await? {
            0 => "It begins here.".to_owned(),
            count => format!("It carries on after {}.", format::plural(count, "message")),
        };
        run.say("session", format!("Session {name}"), news);
        held = Some(session);
    } else {
        run.seat(&agent.id, agent, access);
    }
    let snapshotter = if edit { Snapshotter::new(&run.spec().dir, run.folder().join("snapshots")).await } else { None };
    let before = OptionFuture::from(snapshotter.as_ref().map(Snapshotter::snapshot)).await.flatten();
    let _open_turn = snapshotter.clone().zip(before.clone()).map(|(snapshotter, before)| {
        run.view_model.open_turn(&agent.id, OpenTurn::InOwnFolder { snapshotter, before })
    });
    let asked = converse(run, &agent.id, text).await;
    // Also after a failure, which may have left its work half done.
    if let Some((snapshotter, before)) = snapshotter.zip(before)
        && let Some(diff) = snapshotter.changes_since(&before).await.filter(|diff| !diff.0.is_empty())
    {
        run.note(format!("diff/{before}"), diff.read_only_note("Changes"));
    }
    let (text, closed) = asked?;
    if let Some((held, turn)) = held.zip(closed.turns.iter().find(|turn| turn.answer().is_some())) {
        run.remember(&held, &text, turn).await?;
    }
    Ok(ended(closed.answer(), session.as_ref()))
}

/// Asks, and asks again with any steers that the agent did not get in mid-turn. Returns all that it was asked, and
/// its last turn.
async fn converse(run: &Run, seat: &str, mut text: String) -> Result<(String, Closed)> {
    let mut closed = run.ask_all("answer", "Answer", vec![Ask::new(seat, text.as_str()).steerable()]).await?;
    for number in 2.. {
        let key = &format!("answer#{number}");
        // Most runs have no steer, and so need no record of having looked.
        let has_steers = run.state().steering_taken.contains_key(key) || run.state().waiting_steers().next().is_some();
        if closed.stopped || !has_steers {
            break;
        }
        let steers: Vec<String> = run.steering_due_to(key, seat).into_iter().map(|steer| steer.text).collect();
        if let Some(turn) = closed.turns.first() {
            text = run.prompt_as_steered(&text, &turn.step, seat);
        }
        text = with_steers(&text, &steers);
        let prompt = with_steers("Go on with your task, and give your whole answer again.", &steers);
        closed = run.ask_all(key, "Answer", vec![Ask::new(seat, prompt).steerable()]).await?;
    }
    Ok((text, closed))
}

fn ended(answer: Option<&str>, session: Option<&String>) -> Outcome {
    let status = if answer.is_some() { Status::Done } else { Status::Stopped };
    Outcome::of(Ok(status), answer.unwrap_or_default().to_owned(), SendResult { answer, session })
}
