//! Planning that the workflows on code share.

use super::{Order, Work};
use crate::agent::demo::Play;
use crate::config::Lineup;
use crate::git::Repo;
use crate::model::{Context, Error, ProjectCommands, Result};
use crate::workflow::{Plan, Planned, Planner, input};

/// The folder, beside the runs, that holds the demos' projects.
pub const DEMOS: &str = "demos";
/// The least default budget of a workflow that its arguments do not bound.
const MIN_DEFAULT_CALLS: u32 = 50;

pub(super) fn plan(work: Work, planner: &Planner) -> Result<Planned> {
    let lineup = planner.lineup()?.without_remotes()?;
    let default_max_calls = default_max_calls(&work, &lineup);
    Ok(Plan { default_max_calls, ..plan_with(work, planner.config.project_commands(), lineup)? }.into())
}

/// A demo has a repository of its own, and takes none of the user's commands.
pub(super) async fn plan_demo(work: Work, planner: &Planner<'_>) -> Result<Planned> {
    let name: &str = (&work).into();
    let scene = Play::named(name).scene;
    // This makes the state folder, and for the user alone.
    planner.services.store()?;
    let demos = planner.config.around.state_dir.join(DEMOS);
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
    Ok(Plan { dir: Some(dir), ..plan_with(work, project_commands, planner.demo_lineup(name)?)? }.into())
}

fn plan_with(work: Work, project_commands: ProjectCommands, lineup: Lineup) -> Result<Plan> {
    let pull = |reference: &str| if reference.contains('/') { reference.to_owned() } else { format!("#{reference}") };
    let title = match &work {
        Work::ReviewPr(params) => pull(&params.pull),
        Work::FixPr(params) => pull(params.pull.as_deref().unwrap_or_default()),
        Work::Review(_) => "Local changes".to_owned(),
        Work::Fix(_) => "Fix what the review found".to_owned(),
        Work::Collab(params) => input::title(&params.task),
        Work::Race(params) => input::title(&params.task),
    };
    Plan::new((&work).into(), title, &Order { work, project_commands }, lineup)
}

fn default_max_calls(work: &Work, lineup: &Lineup) -> Option<u32> {
    let agents = lineup.roster.iter().map(|agent| 1 + u32::from(agent.spec.team.unwrap_or(0))).sum();
    let needed = match work {
        Work::FixPr(params) => params.options.calls_needed(agents),
        Work::Fix(params) => params.options.calls_needed(agents),
        Work::Collab(params) => params.calls_needed(agents),
        Work::ReviewPr(_) | Work::Review(_) | Work::Race(_) => return None,
    };
    Some(needed.max(MIN_DEFAULT_CALLS))
}

pub(super) fn check_test(command: Option<&str>) -> Result<()> {
    command.map(super::test_command).transpose().map(drop).map_err(Error::usage)
}

pub(super) fn pull_reference(given: &str) -> Result<String> {
    crate::github::Pull::reference(given).map_err(|hint| Error::usage("that is not a pull request").hint(hint))
}
