//! `magui agents --models`, and the models that the home screen offers.

use futures_util::future::join_all;
use serde::Serialize;

use super::App;
use crate::agent::{self, LaunchContext};
use crate::config::{Agent, Config};
use crate::model::{Context, Error, ListedModel, Result};
use crate::term::Processes;

#[derive(Serialize)]
pub struct AgentModels {
    pub agent: String,
    pub models: Vec<ListedModel>,
    /// Why they could not be listed.
    pub problem: Option<String>,
}

impl App {
    /// Those of every agent that is installed and set up.
    pub async fn all_models(&self) -> Result<Vec<AgentModels>> {
        let config = self.trusted_config().await?;
        let mut agents = config.installed_agents();
        agents.retain(|agent| agent::can_list_models(&agent.spec) && config.is_set_up(agent));
        let list = async |agent: &Agent| {
            let listed = self.list_models(agent).await;
            let problem = listed.as_ref().err().map(|error| error.message.clone());
            AgentModels { agent: agent.spec.id.clone(), models: listed.unwrap_or_default(), problem }
        };
        Ok(join_all(agents.iter().map(list)).await)
    }

    pub async fn models_of(&self, entry: &str) -> Result<Vec<ListedModel>> {
        let agent = self.trusted_config().await?.agent(entry)?;
        if agent::can_list_models(&agent.spec) { self.list_models(&agent).await } else { Ok(vec![]) }
    }

    /// Listing starts an agent's command, so a project that is not trusted must not name it.
    async fn trusted_config(&self) -> Result<Config> {
        let config = self.config()?;
        let untrusted = self.untrusted(&config, true).await?;
        config.without(&untrusted)
    }

    /// In an empty folder, so that the CLI reads no project's settings.
    async fn list_models(&self, agent: &Agent) -> Result<Vec<ListedModel>> {
        let scratch = tempfile::Builder::new().prefix("magui-models-").tempdir().cannot("make a scratch folder")?;
        let dir = scratch.path().canonicalize().cannot("make a scratch folder")?;
        let mut spec = agent.spec.clone();
        super::live_check::make_paths_absolute(&mut spec.command, &self.environment.dir);
        let processes = Processes::default();
        let context =
            LaunchContext::outside_a_run(spec, agent.env.clone(), &self.environment.user_env(), dir, processes.clone());
        let listed = agent::list_models(&context).await;
        processes.all_ended().await;
        listed.map_err(|failure| {
            let error = Error::failed(format!("{} did not list its models: {}", agent.spec.name, failure.message));
            error.hint(failure.remedy.unwrap_or_else(|| "see `magui doctor`".to_owned()))
        })
    }
}
