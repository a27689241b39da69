//! The workflows that read and change code.

pub mod collab;
pub mod fix;
mod planning;
mod posting;
pub mod race;
mod review;
pub mod review_pr;
mod subject;
mod wording;
pub mod worktrees;

use serde::{Deserialize, Serialize};

pub use self::planning::DEMOS;

use crate::engine::Run;
use crate::model::{Outcome, ProjectCommands, Result};

/// A workflow with its parameters.
#[derive(Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Work {
    ReviewPr(review_pr::PullParams),
    Review(review_pr::LocalParams),
    FixPr(fix::PullParams),
    Fix(fix::LocalParams),
    Collab(collab::Params),
    Race(race::Params),
}

/// What a run stores: the work, and the project's settings as they were.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub work: Work,
    #[serde(rename = "chores")]
    pub project_commands: ProjectCommands,
}

async fn perform(run: &Run) -> Result<Outcome> {
    let Order { work, project_commands } = super::stored_params(run)?;
    match work {
        Work::ReviewPr(params) => review_pr::of_pull(run, params, project_commands).await,
        Work::Review(params) => review_pr::of_local(run, params, project_commands).await,
        Work::FixPr(params) => fix::of_pull(run, params, project_commands).await,
        Work::Fix(params) => fix::of_local(run, params, project_commands).await,
        Work::Collab(params) => collab::run(run, params, project_commands).await,
        Work::Race(params) => race::run(run, params, project_commands).await,
    }
}

/// An empty one, as from a variable that is not set, would pass.
fn test_command(command: &str) -> Result<String, &'static str> {
    if command.trim().is_empty() { Err("the test command is empty") } else { Ok(command.to_owned()) }
}
