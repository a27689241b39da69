//! The repository that a folder is a clone of, and opening a pull request in it.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::gh::{self, Rejection};
use crate::model::{Context, Error, Result};

#[derive(Serialize, Deserialize)]
pub struct Repository {
    pub host: String,
    /// As in "owner/name".
    pub path: String,
    pub default_branch: String,
    /// The user may only read it, and so has to push to a fork.
    pub is_read_only: bool,
}

/// A pull request that exists.
#[derive(Serialize, Deserialize)]
pub struct PullLink {
    pub html_url: String,
    state: String,
}

#[derive(Serialize)]
pub struct NewPull<'a> {
    pub title: &'a str,
    pub body: &'a str,
    /// As in "owner:branch".
    pub head: &'a str,
    pub base: &'a str,
    pub draft: bool,
}

impl PullLink {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }
}

impl Repository {
    /// Of several remotes, gh chooses as it does for its own commands.
    pub async fn of(dir: &Path) -> Result<Self> {
        let args = ["repo", "view", "--json", "url,defaultBranchRef,viewerPermission"];
        let hint = "work in a clone of a repository on GitHub";
        let found: Value = gh::find(dir, &args, "this project on GitHub", hint).await?;
        let url = found["url"].as_str().unwrap_or_default();
        let (host, path) = gh::host_and_repository(url).ok_or_else(|| Error::failed("gh gave no address for it"))?;
        Ok(Self {
            host,
            path,
            default_branch: found["defaultBranchRef"]["name"].as_str().unwrap_or_default().to_owned(),
            is_read_only: matches!(found["viewerPermission"].as_str(), Some("READ" | "TRIAGE")),
        })
    }

    /// The path that the user's own fork has, if they have one and have not renamed it.
    pub async fn users_fork(&self) -> Option<String> {
        let user: Value = gh::read("/".as_ref(), &["api", "--hostname", &self.host, "user"]).await.ok()?.pop()?;
        Some(format!("{}/{}", user["login"].as_str()?, self.path.split_once('/')?.1))
    }

    /// The pull request from a branch, as in "owner:branch". An open one comes before any other.
    pub async fn pull_from(&self, head: &str) -> Result<Option<PullLink>> {
        let path = format!("repos/{}/pulls", self.path);
        let head = format!("head={head}");
        let args = ["api", "--hostname", &self.host, "--method", "GET", &path, "-f", &head, "-f", "state=all"];
        let pages: Vec<Vec<PullLink>> = gh::read("/".as_ref(), &args).await?;
        Ok(pages.into_iter().flatten().min_by_key(|pull| !pull.is_open()))
    }

    /// Replaces a pull request's description with what `edit` makes of it, if that is anything else.
    pub async fn edit_description(&self, pull: &PullLink, edit: impl FnOnce(&str) -> String) -> Result<()> {
        let number = pull.html_url.rsplit('/').next().unwrap_or_default();
        let path = format!("repos/{}/pulls/{number}", self.path);
        let found: Vec<Value> = gh::read("/".as_ref(), &["api", "--hostname", &self.host, &path]).await?;
        let old = found.first().and_then(|pull| pull["body"].as_str()).unwrap_or_default();
        let new = edit(old);
        if new != old {
            gh::update(&self.host, &path, &json!({"body": new})).await.map_err(|rejection| rejection.error)?;
        }
        Ok(())
    }

    /// Returns the pull request's address. If its branch has one already, that is the one.
    pub async fn open_pull(&self, new: NewPull<'_>) -> Result<String> {
        if let Some(pull) = self.pull_from(new.head).await? {
            return Ok(pull.html_url);
        }
        match gh::write(&self.host, &format!("repos/{}/pulls", self.path), &json!(new)).await {
            Ok(made) => Ok(PullLink::deserialize(made).cannot("read the new pull request's address")?.html_url),
            // Another run may have been quicker, or the answer may have been lost.
            Err(Rejection { error, .. }) => match self.pull_from(new.head).await {
                Ok(Some(pull)) => Ok(pull.html_url),
                _ => Err(error),
            },
        }
    }
}
