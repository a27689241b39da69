//! The parameters of `panes`, and how a run of it is planned.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::MAX_PANES;
use crate::config::{Agent, Lineup, Wanted};
use crate::engine::Run;
use crate::model::{AgentSpec, Driver, Error, Outcome, Program, ProjectCommands, Result};
use crate::workflow::{Definition, Effect, Plan, Planned, Planner, Workflow, input, stored_params};

pub const NAME: &str = "panes";

#[derive(Serialize, Deserialize)]
pub struct Params {
    pub programs: Vec<Program>,
    /// With `--worktree`, how the project is set up and tested.
    #[serde(default)]
    pub project_commands: Option<ProjectCommands>,
}

#[derive(Default, clap::Args)]
pub struct Request {
    /// Agents, as in claude or codex:gpt-5 [default: the roster, if there is no --cmd]
    #[arg(value_name = "AGENT")]
    pub agents: Vec<String>,
    /// A shell command for a pane; may be repeated
    #[arg(long, value_name = "COMMAND")]
    pub cmd: Vec<String>,
    /// Give each agent a worktree of its own, whose changes you can review, apply or push
    #[arg(long)]
    pub worktree: bool,
}

impl Workflow for Request {
    const DEFINITION: Definition = Definition {
        name: NAME,
        about: "Tile the agents' own interfaces, and any shell commands",
        subject: None,
        takes_roster: false,
        demo: None,
        effect: Effect::Changes,
        remote: None,
        prompts: &[],
    };

    async fn plan(self, planner: Planner<'_>) -> Result<Planned> {
        if self.agents.len() + self.cmd.len() > MAX_PANES {
            return Err(Error::usage(format!("`magui panes` takes at most {MAX_PANES} panes")));
        }
        if !planner.files.borrow().is_empty() {
            return Err(Error::usage("`magui panes` sends no prompt, so a file would reach nobody")
                .hint("drop the file into the agent's pane"));
        }
        if !planner.has_dashboard {
            return Err(Error::usage("`magui panes` needs a terminal on stdout"));
        }
        let config = planner.config;
        let mut programs = vec![];
        let lineup = planner
            .trusted(|| {
                let mut roster = vec![];
                for entry in &self.agents {
                    roster.push(config.soloist(entry, None)?.without_remotes()?.moderator);
                }
                if self.agents.is_empty()
                    && self.cmd.is_empty()
                    && let Ok(default) = config.lineup(&Wanted::default()).and_then(Lineup::without_remotes)
                {
                    roster = default.roster;
                }
                programs.extend(roster.iter().map(|agent| Program::Agent(agent.spec.id.clone())));
                // Any agent that has an interface can be given a pane later.
                let installed = config.installed_agents().into_iter();
                roster.extend(installed.filter(|agent| !agent.from_dotenv && crate::agent::has_interface(&agent.spec)));
                let mut seen = HashSet::new();
                roster.retain(|agent| seen.insert(agent.spec.id.clone()));
                let shell = AgentSpec::new("shell", "shell", Driver::Command, vec!["sh".to_owned()]);
                // The moderator is asked only to describe work for a pull request.
                let moderator = roster.first().filter(|_| self.worktree).cloned();
                Ok(Lineup::of(roster, moderator.unwrap_or_else(|| Agent::new(shell))))
            })
            .await?;
        if self.worktree && programs.is_empty() {
            return Err(Error::usage("--worktree gives each agent a worktree, and there is no agent")
                .hint("name one, as in `magui panes --worktree claude`"));
        }
        programs.extend(self.cmd.into_iter().map(Program::Shell));
        if programs.is_empty() {
            programs.push(Program::users_shell());
        }
        let folder = config.environment.dir.file_name().unwrap_or_default().display();
        // It is also the subject of each worktree's commit.
        let title = input::title(&if self.worktree { format!("Work on {folder}") } else { folder.to_string() });
        let project_commands = self.worktree.then(|| config.project_commands());
        Ok(Plan::new(NAME, title, &Params { programs, project_commands }, lineup)?.into())
    }

    async fn run(run: &Run) -> Result<Outcome> {
        super::run(run, stored_params(run)?).await
    }
}
