//! One message to one agent.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::engine::{Ask, Run};
use crate::model::{Access, Outcome, Result, Status};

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
    let closed = run.ask_all("answer", "Answer", vec![Ask::new(&agent.id, text)]).await?;
    let status = if closed.answer().is_some() { Status::Done } else { Status::Stopped };
    Ok(Outcome {
        status,
        report: closed.answer().unwrap_or_default().to_owned(),
        result: json!({"answer": closed.answer()}),
        error: None,
    })
}
