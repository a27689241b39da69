//! What changes about a pull request while it is open.

use serde::{Deserialize, Serialize};

use super::Pull;
use crate::model::{Error, Result};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PullState {
    Open,
    Merged,
    Closed,
}

#[derive(Deserialize)]
pub struct PullStatus {
    pub state: PullState,
    /// It can lag behind a push.
    pub head: String,
    /// `None` while GitHub works it out.
    pub mergeable: Option<bool>,
}

impl Pull {
    pub async fn status(&self) -> Result<PullStatus> {
        let filter = r#"{state: (if .merged then "merged" else .state end), head: .head.sha, mergeable}"#;
        let mut found = self.items(&format!("pulls/{}", self.number), filter).await?;
        found.pop().ok_or_else(|| Error::failed(format!("gh returned nothing about {}", self.url)))
    }
}
