//! One message to one agent.

mod definition;

use futures_util::future::OptionFuture;
use serde::Serialize;

pub use self::definition::*;

use crate::engine::{Ask, Run};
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
    let asked = run.ask_all("answer", "Answer", vec![Ask::new(&agent.id, text.as_str())]).await;
    // Also after a failure, which may have left its work half done.
    if let Some((snapshotter, before)) = snapshotter.zip(before)
        && let Some(diff) = snapshotter.changes_since(&before).await.filter(|diff| !diff.0.is_empty())
    {
        run.note(format!("diff/{before}"), diff.read_only_note("Changes"));
    }
    let closed = asked?;
    if let Some((held, turn)) = held.zip(closed.turns.iter().find(|turn| turn.answer().is_some())) {
        run.remember(&held, &text, turn).await?;
    }
    Ok(ended(closed.answer(), session.as_ref()))
}

fn ended(answer: Option<&str>, session: Option<&String>) -> Outcome {
    let status = if answer.is_some() { Status::Done } else { Status::Stopped };
    Outcome::of(Ok(status), answer.unwrap_or_default().to_owned(), SendResult { answer, session })
}
