//! Remembers the logins that a CLI's makers have refused for good, so that their seats are not offered again.

use std::fs;
use std::path::{Path, PathBuf};

use super::{UserEnv, spec};
use crate::model::{AgentSpec, Cli};

/// One file for each CLI. Only a refusal proves that gemini's login is a retired one.
pub struct RetiredLogins(PathBuf);

impl RetiredLogins {
    pub fn in_state_dir(state: &Path) -> Self {
        Self(state.join("retired-logins"))
    }

    /// A refusal counts until the CLI's settings change, or it answers again.
    pub fn has(&self, cli: Cli, env: &UserEnv) -> bool {
        let Some(retired) = &spec(cli).login.retired else { return false };
        let modified = |path: PathBuf| path.metadata().and_then(|file| file.modified()).ok();
        let refused = modified(self.0.join(cli.program()));
        refused.is_some() && refused >= modified((retired.settings)(env))
    }

    pub fn add(&self, agent: &AgentSpec) {
        if let Some(file) = self.file(agent)
            && let Err(error) = fs::create_dir_all(&self.0).and_then(|()| fs::write(file, "\n"))
        {
            tracing::warn!(%error, "a retired login could not be remembered");
        }
    }

    pub fn remove(&self, agent: &AgentSpec) {
        if let Some(file) = self.file(agent) {
            let _ = fs::remove_file(file);
        }
    }

    fn file(&self, agent: &AgentSpec) -> Option<PathBuf> {
        let cli = agent.cli()?;
        (spec(cli).login.retired.is_some() && !agent.brings_own_login()).then(|| self.0.join(cli.program()))
    }
}
