//! What a user can ask for, as typed calls. Every front end goes through here, and nothing here prints.

mod arguments;
mod chosen_agents;
mod cleanup;
mod comments;
mod dismissals;
mod follow_up;
mod fork;
pub mod health;
pub mod inbox;
pub mod live_check;
pub mod models;
mod moved;
mod remotes;
mod runs;
mod spending;
mod start;
mod steer;
mod teams;
mod trust;
mod user;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;

pub use self::arguments::{Arguments, Schema};
pub use self::cleanup::{Apply, Remove};
pub use self::comments::Comments;
pub use self::dismissals::UndoDismissal;
pub use self::follow_up::Continue;
pub use self::fork::Fork;
pub use self::remotes::{AddRemote, RemoteSummary};
pub use self::runs::{Found, Resume, ResumeOptions, WhichRun, is_under_way};
pub use self::spending::{CostQuery, CostReport};
pub use self::start::{PendingRun, Prepared, Request, new_id};
pub use self::steer::SteerRequest;
pub use self::teams::{AddTask, CreateTeam, SendMessage};
pub use self::trust::describe_claim;
pub use self::user::{RemoteUser, User};

use crate::config::{Agent, Config, Environment};
use crate::journal::Runs;
use crate::model::{Error, QuotaUse, Result, RunSpec, RunState};
use crate::store::{RunSummary, SharedStore, Store, Team};
use crate::workflow::Services;
use crate::workflow::code::ship::Source;

#[derive(Clone)]
pub struct App {
    pub environment: Environment,
    /// The file given with `--config`.
    pub config_file: Option<PathBuf>,
    pub user: Rc<dyn User>,
}

impl App {
    /// The same, working in another folder.
    pub fn in_dir(&self, dir: &Path) -> Result<Self> {
        let mut app = self.clone();
        app.environment.dir = working_folder(&self.environment.dir.join(dir))?;
        Ok(app)
    }

    /// The same, with the folder and the settings that a run was started with.
    pub fn as_in(&self, spec: &RunSpec) -> Result<Self> {
        Ok(Self { config_file: spec.config.clone().filter(|file| file.exists()), ..self.in_dir(&spec.dir)? })
    }

    pub fn with_user(&self, user: Rc<dyn User>) -> Self {
        Self { user, ..self.clone() }
    }

    /// The same for a server, whose stdin and terminal are not its callers'.
    pub fn without_terminal(&self) -> Self {
        self.with_user(Rc::new(RemoteUser::default()))
    }

    pub fn config(&self) -> Result<Config> {
        Config::load(self.environment.clone(), self.config_file.as_deref())
    }

    /// Opens the store and uses it, on another thread.
    async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.store().await?.call(work).await
    }

    /// Newest first.
    pub async fn runs(&self) -> Result<Vec<RunSummary>> {
        self.with_store(Store::runs).await
    }

    pub fn run_folders(&self) -> Runs {
        Runs::in_state_dir(&self.environment.state_dir)
    }
}

impl Services for App {
    fn stdin(&self) -> Option<Box<dyn Read>> {
        self.user.stdin()
    }

    fn store(&self) -> LocalBoxFuture<'_, Result<SharedStore>> {
        Box::pin(SharedStore::open(&self.environment.state_dir))
    }

    fn find_team<'a>(&'a self, name: &'a str) -> LocalBoxFuture<'a, Result<Team>> {
        Box::pin(App::find_team(self, name))
    }

    fn find_work<'a>(&'a self, run: Option<&'a str>, agent: Option<&'a str>) -> LocalBoxFuture<'a, Result<Source>> {
        Box::pin(App::find_work(self, run, agent, "push"))
    }

    fn find_run<'a>(&'a self, id: &'a str) -> LocalBoxFuture<'a, Result<(RunSpec, RunState)>> {
        Box::pin(async move { self.find_any(Some(id), "build").await.map(|found| (found.stored.spec, found.state)) })
    }

    fn quota_use<'a>(&'a self, agents: &'a [Agent]) -> LocalBoxFuture<'a, Result<Vec<QuotaUse>>> {
        Box::pin(App::quota_use(self, agents))
    }

    fn require_trust<'a>(
        &'a self,
        config: &'a Config,
        with_dotenv: bool,
        attended: bool,
    ) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(App::require_trust(self, config, with_dotenv, attended))
    }

    fn problems<'a>(&'a self, agents: &'a [Agent], config: &'a Config) -> LocalBoxFuture<'a, Vec<Option<String>>> {
        Box::pin(health::problems(agents, config))
    }

    fn executable(&self) -> Result<PathBuf> {
        crate::executable::same_build(&self.environment.state_dir)
    }
}

pub fn working_folder(dir: &Path) -> Result<PathBuf> {
    let unusable =
        |why: String| Error::usage(format!("cannot work in {}: {why}", dir.display())).hint("name a folder with -C");
    let found = dir.canonicalize().map_err(|error| unusable(error.to_string()))?;
    if found.is_dir() { Ok(found) } else { Err(unusable("it is not a folder".to_owned())) }
}
