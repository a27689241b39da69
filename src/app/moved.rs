//! Runs of a repository that has been moved since.

use std::path::{Path, PathBuf};

use super::App;
use crate::git::Repo;
use crate::model::Result;
use crate::store::RunSummary;

impl App {
    /// The repository around the working folder.
    async fn repo(&self) -> Option<Repo> {
        Repo::find(&self.environment.dir, jiff::Timestamp::UNIX_EPOCH).await.ok().flatten()
    }

    /// The newest run that `is_wanted`, and that either `is_here` or began in this repository before it was moved.
    pub(super) async fn newest_here(
        &self,
        is_here: impl Fn(&RunSummary) -> bool,
        is_wanted: impl Fn(&RunSummary) -> bool,
    ) -> Result<Option<String>> {
        let refs = match self.repo().await {
            Some(repo) => repo.refs().await,
            None => vec![],
        };
        // A run's branches and refs have its id in their names.
        let was_here =
            |run: &RunSummary| !Path::new(&run.dir).exists() && refs.iter().any(|name| name.contains(&run.run));
        let newest = self.runs().await?.into_iter().find(|run| (is_here(run) || was_here(run)) && is_wanted(run));
        Ok(newest.map(|run| run.run))
    }

    /// Where a run's working folder is now, if this is its repository. `prefix` is that folder from the top.
    pub(super) async fn moved_folder(&self, run: &str, prefix: &Path) -> Option<PathBuf> {
        let repo = self.repo().await?;
        let is_its_own = repo.refs().await.iter().any(|name| name.contains(run));
        is_its_own.then_some(repo.top?.join(prefix).components().collect())
    }
}
