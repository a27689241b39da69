//! An issue, as the task for a run.

use std::path::Path;

use serde::Deserialize;

use super::gh;
use super::pull::reference;
use crate::model::{Error, Result};

#[derive(Deserialize)]
pub struct Issue {
    pub url: String,
    pub title: String,
    pub body: String,
    state: String,
    author: Option<Author>,
    comments: Vec<IssueComment>,
}

#[derive(Deserialize, PartialEq)]
struct Author {
    #[serde(default)]
    login: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct IssueComment {
    pub body: String,
    author: Option<Author>,
    author_association: String,
    is_minimized: bool,
    viewer_did_author: bool,
}

impl Issue {
    /// A number or an address as gh takes it, from how people write and paste them.
    pub fn reference(text: &str) -> Result<String, &'static str> {
        reference(text, "issues").ok_or("give an issue's number or its URL")
    }

    pub async fn find(dir: &Path, reference: &str) -> Result<Self> {
        let args = ["issue", "view", reference, "--json", "url,title,body,state,author,comments"];
        let issue: Self = gh::find(dir, &args, &format!("issue {reference}"), gh::REFERENCE_HINT).await?;
        // Issues and pull requests share their numbers, and gh shows either.
        if issue.url.rsplit('/').nth(1) == Some("pull") {
            return Err(Error::usage(format!("{} is a pull request, not an issue", issue.url))
                .hint("`magui fix-pr` works on a pull request"));
        }
        Ok(issue)
    }

    pub fn is_open(&self) -> bool {
        self.state == "OPEN"
    }

    /// The comments of the user, the issue's author and collaborators. Anyone at all can write the others.
    pub fn comments_with_standing(&self) -> impl Iterator<Item = &IssueComment> {
        self.comments.iter().filter(|comment| {
            // A deleted account has no name.
            let is_author = comment.author == self.author && !comment.author().is_empty();
            let is_collaborator = super::feedback::is_collaborator(&comment.author_association);
            !comment.is_minimized && (comment.viewer_did_author || is_author || is_collaborator)
        })
    }
}

impl IssueComment {
    pub fn author(&self) -> &str {
        self.author.as_ref().map_or("", |author| &author.login)
    }
}
