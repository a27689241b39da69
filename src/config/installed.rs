//! Whether an agent is there and looks set up, judged without starting it: that would cost the first frame a second.

use std::path::PathBuf;

use super::{Agent, Config};
use crate::agent::{self, LoginState, RetiredLogins, Subscriptions, UntestedCli};
use crate::model::Driver;
use crate::model::UsageWindow;

impl Config {
    /// Why an agent cannot be started, if its program is missing.
    pub fn absence(&self, agent: &Agent) -> Option<String> {
        if agent.spec.driver == Driver::Remote {
            return None;
        }
        let program = &agent.spec.command[0];
        let own_path = agent.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.as_str());
        let found = which::which_in(program, own_path.or(self.environment.var("PATH")), &self.environment.dir).is_ok();
        let install = agent
            .spec
            .cli()
            .filter(|cli| cli.program() == program)
            .map(|cli| format!("; `{}` installs it", agent::spec(cli).install_command()));
        let install = install.or(UntestedCli::of(&agent.spec).map(|cli| format!("; {}", cli.install)));
        if !found && let Some(file) = self.unexecutable(agent) {
            return Some(format!("`{program}` is not executable; `chmod +x {}` fixes that", file.display()));
        }
        (!found).then(|| {
            format!(
                "`{program}` is not {}{}",
                if program.contains('/') { "a program" } else { "on PATH" },
                install.unwrap_or_default()
            )
        })
    }

    /// For an agent whose program is not found: the file that would be, if it were executable.
    pub fn unexecutable(&self, agent: &Agent) -> Option<PathBuf> {
        let program = &agent.spec.command[0];
        let dirs = if program.contains('/') { "" } else { self.environment.var("PATH")? };
        dirs.split(':').map(|dir| self.environment.dir.join(dir).join(program)).find(|file| file.is_file())
    }

    /// Every agent that could be started here.
    pub fn installed_agents(&self) -> Vec<Agent> {
        let agents = self.agent_names().into_iter().filter_map(|name| self.agent(&name).ok());
        agents.filter(|agent| agent.enabled && self.absence(agent).is_none()).collect()
    }

    pub fn login_state(&self, agent: &Agent) -> LoginState {
        let Some(cli) = agent.spec.cli() else { return LoginState::NotNeeded };
        let env = self.environment.user_env().with(&agent.env);
        match (agent::spec(cli).login.state)(&env) {
            LoginState::NotNeeded => LoginState::NotNeeded,
            _ if agent.spec.brings_own_login() => LoginState::Found,
            _ if RetiredLogins::in_state_dir(&self.environment.state_dir).has(cli, &env) => LoginState::Retired,
            state => state,
        }
    }

    /// The window of its subscription that limits the agent most, as its CLI last reported it.
    pub fn fullest_window(&self, agent: &Agent) -> Option<UsageWindow> {
        Subscriptions::in_state_dir(&self.environment.state_dir).fullest(&agent.spec)
    }

    pub fn is_set_up(&self, agent: &Agent) -> bool {
        self.login_state(agent).is_usable()
    }

    /// What is wrong with the login of an agent that is not set up, and how to fix it.
    pub fn login_problem(&self, agent: &Agent) -> Option<(&'static str, &'static str)> {
        let login = &agent::spec(agent.spec.cli()?).login;
        match (self.login_state(agent), &login.retired) {
            (LoginState::Retired, Some(retired)) => Some((retired.problem, retired.remedy)),
            (state, _) if state.is_usable() => None,
            _ => Some(("it is not set up", login.remedy)),
        }
    }
}
