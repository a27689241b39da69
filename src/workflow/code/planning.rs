//! Planning that the workflows on code share.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::agent::demo::Play;
use crate::config::Lineup;
use crate::engine::Run;
use crate::git::Repo;
use crate::model::{Context, Error, ProjectCommands, Result, RunSpec};
use crate::workflow::estimate::calls_for_a_turn;
use crate::workflow::{Plan, Planned, Planner, Workflow, params_in};

/// The folder, beside the runs, that holds the demos' projects.
pub const DEMOS: &str = "demos";
/// The least default budget of a workflow that its arguments do not bound.
const MIN_DEFAULT_CALLS: u32 = 50;

/// What planning asks of a workflow on code.
pub(super) trait CodeWorkflow: Workflow + Serialize + DeserializeOwned {
    fn title(&self) -> String;

    /// How many calls a run with so many agents may need. `None` if its arguments bound that already.
    fn calls_needed(&self, _agents: u32) -> Option<u32> {
        None
    }
}

/// What a run stores: the parameters under the workflow's name, and the project's settings as they were.
#[derive(Serialize, Deserialize)]
struct StoredParams<W> {
    work: BTreeMap<String, W>,
    #[serde(rename = "chores")]
    project_commands: ProjectCommands,
}

/// In the host, reads back what `plan` stored.
pub(super) fn stored<W: CodeWorkflow>(run: &Run) -> Result<(W, ProjectCommands)> {
    stored_in(run.spec())
}

pub(super) fn stored_in<W: CodeWorkflow>(spec: &RunSpec) -> Result<(W, ProjectCommands)> {
    let StoredParams { mut work, project_commands } = params_in(spec)?;
    let params = work.remove(W::DEFINITION.name);
    Ok((params.ok_or_else(|| Error::failed("the run's parameters are those of another workflow"))?, project_commands))
}

pub(super) async fn plan(params: impl CodeWorkflow, planner: &Planner<'_>) -> Result<Planned> {
    let lineup = planner.lineup().await?.without_remotes()?;
    let agents = lineup.roster.iter().map(calls_for_a_turn).sum();
    let default_max_calls = params.calls_needed(agents).map(|needed| needed.max(MIN_DEFAULT_CALLS));
    Ok(Plan { default_max_calls, ..plan_with(params, planner.config.project_commands(), lineup)? }.into())
}

/// A demo has a repository of its own, and takes none of the user's commands.
pub(super) async fn plan_demo<W: CodeWorkflow>(params: W, planner: &Planner<'_>) -> Result<Planned> {
    let name = W::DEFINITION.name;
    let scene = Play::named(name).scene;
    // This makes the state folder, and for the user alone.
    planner.services.store().await?;
    let demos = planner.config.environment.state_dir.join(DEMOS);
    let made = std::fs::create_dir_all(&demos).and_then(|()| tempfile::Builder::new().prefix("").tempdir_in(&demos));
    let dir = made.and_then(|dir| dir.keep().canonicalize()).cannot("make the demo's folder")?;
    for (name, text) in &scene.files {
        std::fs::write(dir.join(name), text).cannot("write the demo's files")?;
    }
    Repo::init(&dir).await?;

    let project_commands = ProjectCommands {
        test: Some(scene.test),
        timeout: ProjectCommands::DEFAULT_TIMEOUT,
        ..ProjectCommands::default()
    };
    Ok(Plan { dir: Some(dir), ..plan_with(params, project_commands, planner.demo_lineup(name)?)? }.into())
}

fn plan_with<W: CodeWorkflow>(params: W, project_commands: ProjectCommands, lineup: Lineup) -> Result<Plan> {
    let name = W::DEFINITION.name;
    let title = params.title();
    let work = BTreeMap::from([(name.to_owned(), params)]);
    Plan::new(name, title, &StoredParams { work, project_commands }, lineup)
}

pub(super) fn pull_title(reference: &str) -> String {
    if reference.contains('/') { reference.to_owned() } else { format!("#{reference}") }
}

/// An empty one, as from a variable that is not set, would pass.
pub fn test_command(command: &str) -> Result<String, &'static str> {
    if command.trim().is_empty() { Err("the test command is empty") } else { Ok(command.to_owned()) }
}

pub fn check_test(command: Option<&str>) -> Result<()> {
    command.map(test_command).transpose().map(drop).map_err(Error::usage)
}

pub(super) fn pull_reference(given: &str) -> Result<String> {
    crate::github::Pull::reference(given).map_err(|hint| Error::usage("that is not a pull request").hint(hint))
}
