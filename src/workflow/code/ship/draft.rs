//! The words of a pull request and of its commit.

use std::path::Path;

use serde_json::json;

use super::PullRequest;
use super::target::Target;
use crate::engine::Ask;
use crate::git::{Diff, Repo};
use crate::github::{Pull, inert, without_hidden};
use crate::model::{Result, Seat, text};
use crate::workflow::{prompts, reading};

pub(super) const PROMPT: &str = "pr-describe";
/// In the text that the user edits, the line between the description and the commit message.
const DIVIDER: &str = "--- commit message ---";
/// Where GitHub looks for a template, in its order.
const TEMPLATE_FOLDERS: [&str; 3] = [".github", "", "docs"];
const TEMPLATE_NAMES: [&str; 3] = ["pull_request_template.md", "pull_request_template.txt", "pull_request_template"];
/// How the description's line on the tests and the review begins.
const STANDING_LABEL: &str = "**How it was tested:**";
const MAX_TITLE_COLUMNS: usize = 200;
/// For the agent's description, before it is made inert, which lengthens it.
const MAX_DESCRIPTION_BYTES: usize = 15_000;
const MAX_PATCH_BYTES: usize = 60_000;
const MAX_FILES_NAMED: usize = 50;

pub(super) struct Draft {
    /// `None` if the pull request is open already.
    pub description: Option<Description>,
    /// `None` if there is nothing new to commit.
    pub message: Option<String>,
}

pub(super) struct Description {
    pub title: String,
    pub body: String,
}

impl Draft {
    /// As the user edits it.
    pub fn text(&self) -> String {
        let description = self.description.as_ref().map(|Description { title, body }| format!("{title}\n\n{body}"));
        let parts: Vec<String> = description.into_iter().chain(self.message.clone()).collect();
        parts.join(&format!("\n\n{DIVIDER}\n"))
    }

    /// The same parts from an edited text, or what is wrong with it.
    pub fn edited(&self, text: &str) -> Result<Self, String> {
        let (description, message) = match (&self.description, &self.message) {
            (Some(_), Some(_)) => {
                let parts = text.rsplit_once(DIVIDER);
                let (description, message) = parts.ok_or_else(|| format!("The line `{DIVIDER}` has to stay."))?;
                (Some(description), Some(message))
            }
            (Some(_), None) => (Some(text), None),
            (None, _) => (None, Some(text)),
        };
        let description = description.map(|text| {
            let (title, body) = text.trim().split_once('\n').unwrap_or((text, ""));
            Description { title: title.trim().to_owned(), body: body.trim().to_owned() }
        });
        let edited = Self { description, message: message.map(|message| message.trim().to_owned()) };
        match &edited.description {
            Some(Description { title, .. }) if title.is_empty() => Err("The title is empty.".to_owned()),
            Some(Description { body, .. }) if body.len() > Pull::MAX_BODY_BYTES => {
                Err("The description is longer than GitHub allows.".to_owned())
            }
            _ if edited.message.as_deref() == Some("") => Err("The commit message is empty.".to_owned()),
            _ => Ok(edited),
        }
    }

    pub fn preview(&self) -> String {
        let description = self.description.as_ref().map(|Description { title, body }| format!("## {title}\n\n{body}"));
        let message = self.message.as_ref().map(|message| format!("Commit message:\n\n{}", text::fenced(message, "")));
        description.into_iter().chain(message).collect::<Vec<_>>().join("\n\n---\n\n")
    }
}

/// What the words are to be about.
pub(super) struct Changes<'a> {
    /// All that the pull request shows.
    pub whole: &'a Diff,
    /// What the new commit adds.
    pub new: &'a Diff,
    /// How it was tested.
    pub standing: &'a str,
}

impl PullRequest<'_> {
    /// The moderator writes what the user has not given. If it fails, the words are plain ones of magui's.
    pub(super) async fn draft(&self, target: &Target, Changes { whole, new, standing }: Changes<'_>) -> Result<Draft> {
        let run = self.worktrees.run;
        let options = self.options;
        let needs_description = target.pull.is_none();
        let needs_message = !new.0.is_empty();
        let template = find_template(self.worktrees.repo(), &target.base_tip).await;
        let is_all_given = (!needs_description || options.title.is_some() && options.body.is_some())
            && (!needs_message || options.message.is_some());

        let mut said = json!({});
        // A run that an earlier release began has no such prompt.
        if !is_all_given && run.spec().templates.contains_key(PROMPT) {
            let diff = if needs_description { whole } else { new };
            let patch = diff.patch();
            let values = json!({
                "task": self.about.task, "standing": standing, "is_new": needs_description, "template": template,
                "subjects": self.worktrees.recent_subjects().await, "branch": self.worktrees.start.branch,
                "files": file_list(diff), "patch": patch[..patch.floor_char_boundary(MAX_PATCH_BYTES)],
                "is_cut": patch.len() > MAX_PATCH_BYTES,
            });
            let ask = Ask::new(Seat::MODERATOR, prompts::render(run, PROMPT, values)?).returning(&["commit"]);
            let closed = run.consult(&format!("describe/{}", self.key), "Describing the change", ask).await?;
            said = reading::split(closed.answer().unwrap_or_default(), &["commit"]).1;
            if said.is_null() && !closed.stopped {
                run.warn("The moderator did not describe the change, so magui wrote basic text for it.".to_owned());
            }
        }

        let safe = |words: &str| self.publishable(words);
        let written = |field: &str| said[field].as_str().map(safe).filter(|words| !words.trim().is_empty());
        let subject = safe(&self.worktrees.commit_style().await.subject(&self.about.title));
        let title = options.title.clone().or_else(|| written("title")).unwrap_or_else(|| subject.clone());
        let body = options.body.clone().unwrap_or_else(|| {
            let plain = || safe(&format!("{}\n\n{}", file_list(whole), template.unwrap_or_default()));
            let closes = self.about.issue.as_ref().map(|url| format!("\n\nCloses {url}")).unwrap_or_default();
            format!("{}\n\n{}{closes}", written("body").unwrap_or_else(plain), self.standing_line(standing))
        });
        let message = options.message.clone().or_else(|| written("commit")).unwrap_or(subject);
        Ok(Draft {
            description: needs_description
                .then(|| Description { title: text::one_line(&title, MAX_TITLE_COLUMNS), body }),
            message: needs_message.then_some(message),
        })
    }

    /// An open pull request's description with its line on testing brought up to date. The rest may be the user's.
    pub(super) fn with_standing(&self, description: &str, standing: &str) -> String {
        match description.lines().rfind(|line| line.starts_with(STANDING_LABEL)) {
            Some(old) => description.replace(old, &self.standing_line(standing)),
            None => description.to_owned(),
        }
    }

    fn standing_line(&self, standing: &str) -> String {
        format!("{STANDING_LABEL} {}", self.publishable(standing).replace('\n', " "))
    }

    fn publishable(&self, words: &str) -> String {
        // Before it is cut short or made inert, since part of a secret would no longer be recognised.
        let words = self.worktrees.run.secrets().for_publishing(&without_hidden(words));
        inert(&words[..words.floor_char_boundary(MAX_DESCRIPTION_BYTES)])
    }
}

fn file_list(diff: &Diff) -> String {
    let named = diff.0.iter().take(MAX_FILES_NAMED);
    let lines: String =
        named.map(|file| format!("\n- `{}` ({})", text::one_line(&file.path, 200), file.change)).collect();
    format!("{}:\n{lines}", diff.summary())
}

async fn find_template(repo: &Repo, commit: &str) -> Option<String> {
    for folder in TEMPLATE_FOLDERS.map(Path::new) {
        let names = repo.names_in(commit, folder).await;
        for name in names.iter().filter(|name| TEMPLATE_NAMES.contains(&&*name.to_lowercase())) {
            // A folder of that name holds several, of which GitHub chooses none by itself.
            if let Some(template) = repo.read(commit, &folder.join(name).to_string_lossy()).await {
                return Some(template);
            }
        }
    }
    None
}
