//! The parameters of `send`, and how a run of it is planned.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Positive;
use crate::engine::Run;
use crate::model::{Error, Outcome, Result};
use crate::workflow::{Definition, Effect, Plan, Planned, Planner, Subject, Workflow, stored_params};

pub const NAME: &str = "send";

#[derive(Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
#[schemars(extend("required" = ["agent"]))]
pub struct Params {
    /// An agent, as in codex or claude:opus
    #[serde(skip_serializing)]
    pub agent: String,
    /// What to say, or - to read it from stdin
    pub text: String,
    /// Let the agent change files in the working folder
    #[arg(long)]
    pub edit: bool,
    /// Carry on the agent's conversation of this name, or begin it
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub session: Option<String>,
    /// Forget what the session holds, and begin it again
    #[arg(long, requires = "session")]
    pub new: bool,
    /// A hard limit on the turn [default: none, while the agent keeps working]
    #[arg(long, value_name = "SECONDS")]
    #[serde(skip_serializing)]
    #[schemars(with = "Option<f64>")]
    pub timeout: Option<Positive>,
}

impl Workflow for Params {
    const DEFINITION: Definition = Definition {
        name: NAME,
        about: "Send one message to one agent",
        subject: Some(Subject::Text("text")),
        takes_roster: false,
        demo: None,
        effect: Effect::Changes,
        remote: None,
        prompts: &[],
    };

    async fn plan(mut self, planner: Planner<'_>) -> Result<Planned> {
        match self.session.as_deref() {
            Some("") => return Err(Error::usage("the session's name is empty")),
            None if self.new => return Err(Error::usage("`new` needs a `session`")),
            _ => {}
        }
        let (title, message) = planner.text_with_files("message", self.text)?;
        self.text = message;
        let mut lineup = planner.trusted(|| planner.config.soloist(&self.agent, self.timeout.map(f64::from))).await?;
        if self.edit {
            lineup = lineup.without_remotes()?;
        }
        Ok(Plan::new(NAME, title, &self, lineup)?.into())
    }

    async fn run(run: &Run) -> Result<Outcome> {
        super::run(run, stored_params(run)?).await
    }
}
