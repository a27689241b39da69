//! The tools for a run that is under way.

use schemars::JsonSchema;
use serde::Deserialize;

use super::tools::{Reply, Tool};
use crate::app::App;
use crate::host::Handle;
use crate::model::{BadReply, Command, Error, Pause, Result, Steer};
use crate::workflow::Effect::{Changes, ReadOnly};
use crate::workflow::{FileFlag, Reach};

#[derive(Deserialize, JsonSchema)]
struct Wait {
    /// The run's id
    run: String,
}

#[derive(Deserialize, JsonSchema)]
struct Guidance {
    /// The run's id
    run: String,
    /// The guidance
    text: String,
    /// One seat [default: everyone]
    to: Option<String>,
    #[serde(flatten)]
    files: FileFlag,
}

#[derive(Deserialize, JsonSchema)]
struct Answer {
    /// The run's id
    run: String,
    /// One of the choices offered
    choice: String,
    /// The new text for `edit`, or the answer for `answer`
    text: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Cancel {
    /// The run's id
    run: String,
    /// Pay for nothing more, and leave the run to be resumed
    #[serde(default)]
    no_summary: bool,
}

pub fn tools() -> [Tool; 4] {
    let about_wait = "Wait for a run's result or its next question. Giving up on it leaves the run going";
    let about_answer = "Answer the question that a run waits at. It may then write, push or post, as the question says";
    [
        Tool::new("wait", about_wait, ReadOnly, wait),
        Tool::new(
            "steer",
            "Give a run guidance. An agent gets it in mid-turn where its CLI allows that",
            Changes,
            steer,
        ),
        Tool::new("answer", about_answer, Changes, answer),
        Tool::new("cancel", "End a run, with a summary of what there is", Changes, cancel),
    ]
    .map(Tool::waiting)
}

/// A run that was left at a question has let its host go, and comes back to that question.
async fn open(app: &App, run: &str) -> Result<Handle> {
    let handle = app.open(run).await?;
    if handle.state.paused == Some(Pause::Idle) { app.wake(&handle).await } else { Ok(handle) }
}

async fn wait(app: &App, Wait { run }: Wait) -> Result<Reply> {
    open(app, &run).await.map(Reply::from)
}

async fn steer(app: &App, Guidance { run, text, to, files }: Guidance) -> Result<Reply> {
    app.steer_run(&run, Steer::new(text, to), files, Reach::WorkingFolder).await.map(Reply::from)
}

async fn answer(app: &App, Answer { run, choice, text }: Answer) -> Result<Reply> {
    let mut handle = open(app, &run).await?;
    let Some(gate) = handle.state.gates.first() else {
        return Err(Error::usage(format!("run {} is {}, and asks nothing", handle.spec.id, handle.state.status())));
    };
    let command = gate.answer(&choice, text).map_err(|bad| match bad {
        BadReply::NotOffered => {
            Error::usage(format!("`{choice}` is not offered")).hint(format!("the choices are {}", gate.menu()))
        }
        BadReply::NoText => Error::usage("the answer is empty").hint("give it as `text`"),
    })?;
    handle.send_and_wait(command).await;
    Ok(handle.into())
}

async fn cancel(app: &App, Cancel { run, no_summary }: Cancel) -> Result<Reply> {
    let mut handle = app.open(&run).await?;
    if !no_summary && handle.state.outcome.is_none() {
        return app.stop(&handle.spec.id).await.map(Reply::from);
    }
    handle.send(Command::Interrupt).await;
    handle.until(|_| false).await;
    Ok(handle.into())
}
