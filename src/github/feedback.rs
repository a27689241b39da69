//! What has been said on a pull request so far.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Pull, gh};
use crate::model::Result;

const COMMENT: &str = "fullDatabaseId author { __typename login } authorAssociation viewerDidAuthor body url";
const PAGE: &str = "pageInfo { hasNextPage endCursor }";
/// Parts of the names of bots that report on builds, coverage, deployments and paperwork.
const NOISY_BOTS: &str = "actions codecov coveralls netlify vercel cloudflare render sonar dependabot renovate changeset stale cla mergify circleci travis azure-pipelines buildkite linear socket";
const NOISY_WORDS: [&str; 6] = ["quota", "rate limit", "usage limit", "billing", "review skipped", "img.shields.io"];

#[derive(Default, Serialize, Deserialize)]
pub struct Feedback {
    pub threads: Vec<Thread>,
    pub reviews: Vec<Comment>,
    pub comments: Vec<Comment>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Thread {
    pub id: String,
    pub path: String,
    /// `None` once the code has changed under it.
    pub line: Option<u32>,
    pub is_resolved: bool,
    pub comments: Vec<Comment>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Comment {
    pub id: u64,
    pub url: String,
    pub author: String,
    pub body: String,
    /// For a review: APPROVED, CHANGES_REQUESTED and so on.
    pub state: String,
    /// The user wrote it, or magui did for them.
    pub is_own: bool,
    /// It is from the user, the pull request's author or a collaborator.
    pub has_standing: bool,
    pub is_noise: bool,
}

impl Pull {
    /// Every page of it.
    pub async fn feedback(&self) -> Result<Feedback> {
        let thread = format!(
            "id path line diffSide isResolved comments(first: 100) {{ totalCount nodes {{ {COMMENT} isMinimized }} }}"
        );
        let review = format!("{COMMENT} state");
        let comment = format!("{COMMENT} isMinimized");
        let (found, reviews, comments) = tokio::try_join!(
            self.list("reviewThreads", &thread),
            self.list("reviews", &review),
            self.list("comments", &comment)
        )?;
        let read = |nodes: &[Value]| nodes.iter().map(|node| self.read_comment(node)).collect::<Vec<_>>();
        let mut threads = vec![];
        for node in found {
            let id = text(&node["id"]);
            let mut said = node["comments"]["nodes"].as_array().cloned().unwrap_or_default();
            if node["comments"]["totalCount"].as_u64() > Some(said.len() as u64) {
                let inner = format!(
                    "node(id: $id) {{ ... on PullRequestReviewThread {{ comments(first: 100, after: $endCursor) {{ {PAGE} nodes {{ {comment} }} }} }} }}"
                );
                said = self.pages("$id: ID!", &inner, &["-f", &format!("id={id}")], ".data.node.comments").await?;
            }
            let line = if node["diffSide"] == "RIGHT" { node["line"].as_u64().map(|line| line as u32) } else { None };
            threads.push(Thread {
                id,
                path: text(&node["path"]),
                line,
                is_resolved: node["isResolved"] == true,
                comments: read(&said),
            });
        }
        Ok(Feedback { threads, reviews: read(&reviews), comments: read(&comments) })
    }

    async fn list(&self, name: &str, fields: &str) -> Result<Vec<Value>> {
        let (owner, repo) = self.repo.split_once('/').unwrap_or_default();
        let list = format!("{name}(first: 100, after: $endCursor) {{ {PAGE} nodes {{ {fields} }} }}");
        let inner = format!("repository(owner: $owner, name: $name) {{ pullRequest(number: $number) {{ {list} }} }}");
        let values =
            ["-f", &format!("owner={owner}"), "-f", &format!("name={repo}"), "-F", &format!("number={}", self.number)];
        self.pages(
            "$owner: String!, $name: String!, $number: Int!",
            &inner,
            &values,
            &format!(".data.repository.pullRequest.{name}"),
        )
        .await
    }

    async fn pages(&self, variables: &str, inner: &str, values: &[&str], list: &str) -> Result<Vec<Value>> {
        let query = format!("query=query({variables}, $endCursor: String) {{ {inner} }}");
        let nodes = format!("{list}.nodes[]");
        gh::read(
            "/".as_ref(),
            &[&["api", "graphql", "--hostname", &self.host, "--paginate", "-f", &query, "--jq", &nodes], values]
                .concat(),
        )
        .await
    }

    fn read_comment(&self, node: &Value) -> Comment {
        let author = node["author"]["login"].as_str().unwrap_or("ghost");
        let body = text(&node["body"]);
        let state = text(&node["state"]);
        let is_own = node["viewerDidAuthor"] == true;
        let is_collaborator = node["authorAssociation"].as_str().is_some_and(is_collaborator);
        let is_bot = node["author"]["__typename"] == "Bot" || author.ends_with("[bot]");
        Comment {
            // It may not fit in 32 bits, so GitHub sends it as a string.
            id: text(&node["fullDatabaseId"]).parse().unwrap_or_default(),
            url: text(&node["url"]),
            author: author.to_owned(),
            is_own,
            // Every deleted account goes by one name.
            has_standing: is_own || is_collaborator || author == self.author && author != "ghost",
            is_noise: node["isMinimized"] == true
                || state == "PENDING"
                || is_bot && !is_own && is_chatter(author, &body),
            body,
            state,
        }
    }
}

pub(super) fn is_collaborator(association: &str) -> bool {
    matches!(association, "OWNER" | "MEMBER" | "COLLABORATOR")
}

/// A bot that reviews code is kept, but for its notices.
fn is_chatter(bot: &str, body: &str) -> bool {
    let bot = bot.to_lowercase();
    let body = body.to_lowercase();
    NOISY_BOTS
        .split(' ')
        .any(|name| bot.split(['-', '[']).any(|word| word == name) || name.len() > 3 && bot.contains(name))
        || body.len() < 600 && NOISY_WORDS.iter().any(|words| body.contains(words))
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

impl Feedback {
    pub fn all(&self) -> impl Iterator<Item = &Comment> {
        self.threads.iter().flat_map(|thread| &thread.comments).chain(&self.reviews).chain(&self.comments)
    }
}

impl Comment {
    pub fn is_from_magui(&self) -> bool {
        self.is_own && self.body.contains(super::markup::MARK)
    }

    /// What a person sees of it. An HTML comment is hidden from them, and so is no place for words to a model.
    pub fn visible(&self) -> String {
        super::markup::without_hidden(&self.body)
    }
}

#[cfg(test)]
mod tests {
    use super::is_chatter;

    #[test]
    fn a_reviewing_bot_is_heard_and_a_build_bot_is_not() {
        assert!(is_chatter("github-actions", "Deployed.") && is_chatter("codecov[bot]", "Coverage fell."));
        assert!(is_chatter("gemini-code-assist", "You have reached your daily quota."));
        assert!(
            !is_chatter("gemini-code-assist", "This loop never ends.") && !is_chatter("claude[bot]", "Off by one.")
        );
    }
}
