//! The parameters of `review-pr` and `review`, and how a run is planned.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::Run;
use crate::model::{Outcome, Result};
use crate::workflow::code::planning::{self, CodeWorkflow};
use crate::workflow::{Definition, Effect, Planned, Planner, Remote, RemoteField, Subject, Workflow};

#[derive(Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct PullParams {
    /// The pull request's number or URL
    #[arg(value_name = "NUMBER|URL", value_parser = crate::github::Pull::reference)]
    pub pull: String,
    /// Print the review, and post nothing
    #[arg(long)]
    pub no_post: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub options: Options,
}

#[derive(Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct LocalParams {
    /// Review what has changed since this branch or commit [default: your branch's upstream, or the main branch]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub options: Options,
}

#[derive(Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct Options {
    /// Where there is no sandbox, run the checks that verifiers write without asking
    #[arg(long)]
    pub run_checks: bool,
    /// Also write the findings to this file, as SARIF
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
}

impl CodeWorkflow for PullParams {
    fn title(&self) -> String {
        planning::pull_title(&self.pull)
    }
}

impl Workflow for PullParams {
    const DEFINITION: Definition = Definition {
        name: "review-pr",
        about: "Have the agents review a pull request, check what they find, and post one review",
        subject: Some(Subject::Reference("pull")),
        takes_roster: true,
        demo: None,
        effect: Effect::Changes,
        remote: Some(Remote {
            fields: &[RemoteField::Value("no_post"), RemoteField::AGENTS, RemoteField::MODERATOR],
            attended: true,
        }),
        prompts: &[
            ("code-review", include_str!("../prompts/review.md")),
            ("code-verify", include_str!("../prompts/verify.md")),
        ],
    };
    const GIVES_VERDICT: bool = true;

    async fn plan(mut self, planner: Planner<'_>) -> Result<Planned> {
        self.pull = planning::pull_reference(&self.pull)?;
        planning::plan(self, &planner).await
    }

    async fn run(run: &Run) -> Result<Outcome> {
        let (params, project_commands) = planning::stored(run)?;
        super::of_pull(run, params, project_commands).await
    }
}

impl CodeWorkflow for LocalParams {
    fn title(&self) -> String {
        "Local changes".to_owned()
    }
}

impl Workflow for LocalParams {
    const DEFINITION: Definition = Definition {
        name: "review",
        about: "Review your own branch and uncommitted changes",
        subject: None,
        takes_roster: true,
        demo: None,
        effect: Effect::Changes,
        remote: Some(Remote { fields: &[RemoteField::AGENTS, RemoteField::MODERATOR], attended: true }),
        prompts: &[
            ("code-review", include_str!("../prompts/review.md")),
            ("code-verify", include_str!("../prompts/verify.md")),
        ],
    };
    const GIVES_VERDICT: bool = true;

    async fn plan(self, planner: Planner<'_>) -> Result<Planned> {
        planning::plan(self, &planner).await
    }

    async fn run(run: &Run) -> Result<Outcome> {
        let (params, project_commands) = planning::stored(run)?;
        super::of_local(run, params, project_commands).await
    }
}
