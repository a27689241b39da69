use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Thread;
use super::gh::{self, Rejection};
use crate::model::{Error, Result};

/// Only fields that gh 2.23 has.
const FIELDS: &str = "number,title,body,author,state,url,baseRefName,headRefName,headRepository,headRepositoryOwner,isCrossRepository,maintainerCanModify";
const RESOLVE: &str = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { isResolved } } }";

#[derive(Clone, Serialize, Deserialize)]
pub struct Pull {
    pub url: String,
    pub host: String,
    /// As in "owner/name".
    pub repo: String,
    pub number: u64,
    pub title: String,
    pub body: String,
    pub author: String,
    pub is_open: bool,
    pub base_branch: String,
    pub head_branch: String,
    /// `None` once the fork is deleted.
    pub head_repo: Option<String>,
    pub is_fork: bool,
    maintainer_can_modify: bool,
}

#[derive(Serialize)]
pub struct InlineComment {
    pub path: String,
    /// The first line, if it is on several.
    pub start_line: Option<u32>,
    pub line: u32,
    pub body: String,
}

impl Pull {
    /// GitHub's limit on the characters of a comment.
    pub const MAX_BODY_BYTES: usize = 65_536;

    /// A number or an address as gh takes it, from how people write and paste them.
    pub fn reference(text: &str) -> Result<String, &'static str> {
        reference(text, "pull").ok_or("give a pull request's number or its URL")
    }

    pub async fn find(dir: &Path, reference: &str) -> Result<Self> {
        let what = format!("pull request {reference}");
        let found: Value =
            gh::find(dir, &["pr", "view", reference, "--json", FIELDS], &what, gh::REFERENCE_HINT).await?;
        let text = |pointer: &str| found.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
        let url = text("/url");
        let (host, repo) =
            gh::host_and_repository(&url).ok_or_else(|| Error::usage(format!("gh gave no address for {what}")))?;
        let head = [text("/headRepositoryOwner/login"), text("/headRepository/name")];
        Ok(Self {
            host,
            repo,
            number: found["number"].as_u64().unwrap_or_default(),
            title: text("/title"),
            body: text("/body"),
            author: text("/author/login"),
            is_open: found["state"] == "OPEN",
            base_branch: text("/baseRefName"),
            head_branch: text("/headRefName"),
            head_repo: head.iter().all(|part| !part.is_empty()).then(|| head.join("/")),
            is_fork: found["isCrossRepository"] == true,
            maintainer_can_modify: found["maintainerCanModify"] == true,
            url,
        })
    }

    /// Whether GitHub's rules for forks let the user push to its branch.
    pub async fn takes_pushes(&self) -> bool {
        let Some(head) = &self.head_repo else { return false };
        if !self.is_fork || self.maintainer_can_modify {
            return true;
        }
        let get = async |path: &str| {
            gh::read::<Value>("/".as_ref(), &["api", "--hostname", &self.host, path]).await.ok()?.pop()
        };
        let is_theirs = |user: Value| head.split('/').next() == user["login"].as_str();
        get("user").await.is_some_and(is_theirs)
            || get(&format!("repos/{head}")).await.is_some_and(|fork| fork["permissions"]["push"] == true)
    }

    /// The review's address; or `None` if GitHub would not take its inline comments, and so took nothing.
    pub async fn post_review(&self, commit: &str, body: &str, inline: &[InlineComment]) -> Result<Option<String>> {
        let comment = |at: &InlineComment| {
            let mut comment = json!({"path": at.path, "line": at.line, "side": "RIGHT", "body": at.body});
            if let Some(first) = at.start_line {
                comment["start_line"] = json!(first);
                comment["start_side"] = json!("RIGHT");
            }
            comment
        };
        let comments: Vec<Value> = inline.iter().map(comment).collect();
        let review = json!({"commit_id": commit, "event": "COMMENT", "body": body, "comments": comments});
        match self.write(&format!("pulls/{}/reviews", self.number), review).await {
            Ok(posted) => Ok(Some(posted["html_url"].as_str().unwrap_or(&self.url).to_owned())),
            Err(Rejection { status: 422, .. }) if !inline.is_empty() => Ok(None),
            Err(rejection) => Err(rejection.error),
        }
    }

    pub async fn comment(&self, body: &str) -> Result<()> {
        done(self.write(&format!("issues/{}/comments", self.number), json!({"body": body})).await)
    }

    pub async fn reply(&self, thread: &Thread, body: &str) -> Result<()> {
        let first = thread.comments.first().map_or(0, |comment| comment.id);
        done(self.write(&format!("pulls/{}/comments/{first}/replies", self.number), json!({"body": body})).await)
    }

    pub async fn resolve(&self, thread: &Thread) -> Result<()> {
        done(gh::write(&self.host, "graphql", &json!({"query": RESOLVE, "variables": {"id": thread.id}})).await)
    }

    async fn write(&self, path: &str, body: Value) -> Result<Value, Rejection> {
        gh::write(&self.host, &format!("repos/{}/{path}", self.repo), &body).await
    }
}

/// `kind` is the part of an address before the number.
pub(super) fn reference(text: &str, kind: &str) -> Option<String> {
    let text = text.trim().trim_start_matches('#');
    let Some((start, rest)) = text.rsplit_once(&format!("/{kind}/")) else {
        return text.parse::<u32>().ok().map(|number| number.to_string());
    };
    let number: u32 = rest.split(['/', '#', '?']).next()?.parse().ok()?;
    let scheme = if start.starts_with("https://") || start.starts_with("http://") { "" } else { "https://" };
    Some(format!("{scheme}{start}/{kind}/{number}"))
}

fn done(written: Result<Value, Rejection>) -> Result<()> {
    written.map(drop).map_err(|rejection| rejection.error)
}

#[cfg(test)]
mod tests {
    use super::Pull;

    #[test]
    fn a_reference_is_read_as_people_paste_it() {
        assert_eq!(Pull::reference("#12").as_deref(), Ok("12"));
        for pasted in ["https://github.com/a/b/pull/12/files#diff-1", "github.com/a/b/pull/12?w=1"] {
            assert_eq!(Pull::reference(pasted).as_deref(), Ok("https://github.com/a/b/pull/12"));
        }
        assert!(
            ["--web", "main", "https://github.com/a/b/issues/12"].iter().all(|wrong| Pull::reference(wrong).is_err())
        );
    }
}
