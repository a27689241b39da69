//! The parameters of `round-table`, and how a run of it is planned.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::demo::Play;
use crate::engine::Run;
use crate::model::{Error, Outcome, Result};
use crate::workflow::{
    Definition, Demo, Effect, FollowUps, Plan, Planned, Planner, Remote, RemoteField, Subject, Workflow, check_range,
    input, stored_params,
};

pub const NAME: &str = "round-table";
const ROUNDS: RangeInclusive<i64> = 1..=1000;

#[derive(Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct Params {
    /// What to discuss, or - to read it from stdin
    #[arg(required_unless_present = "demo", default_value = "", hide_default_value = true)]
    pub topic: String,
    /// End after this many rounds [default: when you stop it, or 2 if unattended]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(ROUNDS))]
    pub rounds: Option<u32>,
    /// Write the transcript in this folder [default: the working folder]
    #[arg(long, value_name = "DIR")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transcript_dir: Option<PathBuf>,
}

impl Workflow for Params {
    const DEFINITION: Definition = Definition {
        name: NAME,
        about: "Have the agents discuss a topic, round by round",
        subject: Some(Subject::Text("topic")),
        takes_roster: true,
        demo: Some(Demo::WorkingFolder),
        effect: Effect::Adds,
        remote: Some(Remote {
            fields: &[RemoteField::Value("rounds"), RemoteField::AGENTS, RemoteField::MODERATOR],
            attended: true,
        }),
        prompts: &[
            ("cast", include_str!("prompts/cast.md")),
            ("round", include_str!("prompts/round.md")),
            ("summary", include_str!("prompts/summary.md")),
            ("synthesis", include_str!("prompts/synthesis.md")),
        ],
    };
    const FOLLOW_UPS: FollowUps = FollowUps::Replayed;

    async fn plan(mut self, planner: Planner<'_>) -> Result<Planned> {
        check_range("rounds", self.rounds, ROUNDS)?;
        let is_demo = planner.options.demo;
        self.topic = if is_demo && self.topic.is_empty() {
            Play::named(NAME).scene.task
        } else {
            planner.text("topic", self.topic)?
        };
        let lineup = if is_demo { planner.demo_lineup(NAME)? } else { planner.lineup().await? };
        self.transcript_dir = match &self.transcript_dir {
            Some(dir) => Some(planner.config.environment.expand(dir, &planner.config.environment.dir)),
            // A demo has not asked for trust in the project's settings.
            None if is_demo => None,
            None => planner.config.transcript_dir(),
        };
        if let Some(dir) = &self.transcript_dir {
            std::fs::create_dir_all(dir).map_err(|error| {
                Error::usage(format!("cannot make the transcript's folder {}: {error}", dir.display()))
                    .hint("name another with --transcript-dir, or with `transcript_dir` in your configuration")
            })?;
        }
        Ok(Plan::new(NAME, input::title(&self.topic), &self, lineup)?.into())
    }

    async fn run(run: &Run) -> Result<Outcome> {
        super::run(run, stored_params(run)?).await
    }
}
