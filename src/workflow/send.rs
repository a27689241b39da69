//! One message to one agent.

use futures_util::future::OptionFuture;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::engine::{Ask, Run};
use crate::git::Camera;
use crate::model::{Access, Note, Outcome, Result, Status};

pub const NAME: &str = "send";

#[derive(Serialize, Deserialize, clap::Args)]
pub struct Params {
    /// What to say, or - to read it from stdin
    pub text: String,
    /// Let the agent change files in the working folder
    #[arg(long)]
    pub edit: bool,
}

pub async fn run(run: &Run, Params { text, edit }: Params) -> Result<Outcome> {
    let agent = &run.spec().roster[0];
    run.seat(&agent.id, agent, if edit { Access::Edit } else { Access::ReadOnly });
    run.phase("answer", &[]);
    let camera = if edit { Camera::new(&run.spec().dir, run.folder().join("snapshots")).await } else { None };
    let before = OptionFuture::from(camera.as_ref().map(Camera::snapshot)).await.flatten();
    let asked = run.ask_all("answer", "Answer", vec![Ask::new(&agent.id, text)]).await;
    // Also after a failure, which may have left its work half done.
    if let Some((camera, before)) = camera.zip(before)
        && let Some(patch) = camera.changes_since(&before).await.filter(|patch| !patch.is_empty())
    {
        run.note(format!("diff/{before}"), Note::Diff { title: "Changes".to_owned(), patch });
    }
    let closed = asked?;
    let status = if closed.answer().is_some() { Status::Done } else { Status::Stopped };
    Ok(Outcome {
        status,
        report: closed.answer().unwrap_or_default().to_owned(),
        result: json!({"answer": closed.answer()}),
        error: None,
    })
}
