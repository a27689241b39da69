//! Making and pushing the commits that will be the user's own.

use std::sync::Arc;

use std::fs;

use sha2::{Digest, Sha256};

use super::Worktrees;
use super::commit_style::CommitStyle;
use super::hooks::{HookInput, refusal};
use crate::git::{Diff, Hook, Remote, Signing};
use crate::model::{Choice, Context, Decision, Ending, Gate, Result, format, secrets};
use crate::workflow::code::wording::last_words;

/// The folder, within a run's, that says which commit was made of what.
const COMMITS: &str = "commits";
/// How many subjects show a repository's style.
const STYLE_SAMPLE: usize = 20;

pub struct NewCommit<'a> {
    pub branch: &'a str,
    /// The commit whose files it gets.
    pub work: &'a str,
    pub parents: &'a [&'a str],
    pub message: &'a str,
}

pub struct Push<'a> {
    pub remote: &'a Remote,
    pub branch: &'a str,
    pub commit: &'a str,
    /// Where the remote's branch is now, if it exists.
    pub theirs: Option<&'a str>,
}

impl Worktrees<'_> {
    pub async fn recent_subjects(&self) -> Vec<String> {
        self.repo().recent_subjects(self.start.before_change(), STYLE_SAMPLE).await
    }

    pub async fn commit_style(&self) -> CommitStyle {
        CommitStyle::of(&self.recent_subjects().await)
    }

    /// Makes a commit that is to be pushed, once its message has passed the user's hooks.
    pub async fn commit_for_user(&self, key: &str, new: NewCommit<'_>) -> Result<String> {
        let committing = async {
            let tree = self.repo().tree_of(new.work).await?;
            let message = async { Ok(self.run.secrets().for_publishing(&self.checked_message(key, &new).await?)) };
            self.commit_once(&tree, new.parents, new.message, message, Signing::AsConfigured).await
        };
        self.run.effect(key, committing).await
    }

    /// A commit has the real time, so one that is made again would differ. After a crash, this finds the first one.
    /// `draft` tells it from others with the same files, and `message` is worked out only for a new commit.
    pub(super) async fn commit_once(
        &self,
        tree: &str,
        parents: &[&str],
        draft: &str,
        message: impl Future<Output = Result<String>>,
        signing: Signing,
    ) -> Result<String> {
        let folder = self.run.folder().join(COMMITS);
        let record = folder.join(format::hex(&Sha256::digest(format!("{tree} {parents:?} {signing:?} {draft}"))));
        if let Ok(made) = fs::read_to_string(&record)
            && let Some(commit) = self.repo().resolve(&made).await
        {
            return Ok(commit);
        }
        let commit = self.repo().commit_now(tree, parents, &message.await?, signing).await?;
        fs::create_dir_all(&folder).and_then(|()| fs::write(record, &commit)).cannot("note a new commit")?;
        Ok(commit)
    }

    /// The message as the hooks leave it. If they refuse it, whoever is there can edit it.
    async fn checked_message(&self, key: &str, new: &NewCommit<'_>) -> Result<String> {
        let run = self.run;
        let input = HookInput { branch: new.branch, head: new.parents[0], work: new.work };
        let arguments = |hook, file: &str| match hook {
            Hook::PrepareCommitMsg => format!(" {file} message"),
            _ => format!(" {file}"),
        };
        let mut message = new.message.to_owned();
        for attempt in 1.. {
            let key = format!("{key}/message/{attempt}");
            let earlier = run.state().decisions.get(&key).cloned();
            if let Some(decision) = earlier {
                message = edited_message(decision).unwrap_or(message);
                continue;
            }
            let hooks = [Hook::PrepareCommitMsg, Hook::CommitMsg];
            let Some(ran) = self.run_hooks(&hooks, input, &message, arguments).await? else { break };
            if ran.execution.passed() {
                return Ok(ran.message.filter(|left| !left.trim().is_empty()).unwrap_or(message));
            }
            if !run.state().attended || !matches!(ran.execution.ending, Ending::Exit(_)) {
                return Err(refusal(&ran.execution));
            }
            run.say(&key, "The commit message was refused", last_words(&ran.execution));
            let gate = Gate::new(&key, format!("Your {} refuses the message.", ran.execution.command), Choice::Refuse);
            let gate = gate.offer(Choice::Edit, "edit the message").offer(Choice::Refuse, "give up");
            let decision = run.gate(Gate { draft: Some(message.clone()), ..gate }).await;
            if decision.choice != Choice::Edit {
                return Err(refusal(&ran.execution));
            }
            message = edited_message(decision).unwrap_or(message);
        }
        Ok(message)
    }

    /// Pushes if the user's pre-push hook agrees. Call it within an effect.
    pub async fn push(&self, Push { remote, branch, commit, theirs }: Push<'_>) -> Result<()> {
        let (name, url) = self.repo().name_and_url(remote).await;
        let zeros = "0".repeat(commit.len());
        let update = format!("refs/heads/{branch} {commit} refs/heads/{branch} {}", theirs.unwrap_or(&zeros));
        let words = shell_words::join([name, url].map(|word| secrets::without_logins(&word)));
        // With its word in quotes, the shell takes the document as it is. A ref's name has no line break.
        let arguments = |_, _: &str| format!(" {words} <<'END'\n{update}\nEND");
        let input = HookInput { branch, head: commit, work: commit };
        match self.run_hooks(&[Hook::PrePush], input, "", arguments).await? {
            Some(ran) if !ran.execution.passed() => Err(refusal(&ran.execution)),
            _ => self.repo().push(remote, commit, branch, false).await,
        }
    }

    /// What kind of secret a change adds, and to which file.
    pub async fn secret_in(&self, diff: &Diff) -> Option<String> {
        let known = Arc::new(self.run.secrets());
        for file in diff.0.iter().filter(|file| file.added > 0) {
            let kind = if file.is_cut {
                let known = Arc::clone(&known);
                let found = self.repo().find_in_blob(&file.blob, move |text| kind_of_secret(text, &known)).await;
                found.unwrap_or_else(|_| Some("text that could not be searched for secrets".to_owned()))
            } else {
                let added: Vec<&str> = file.lines().filter_map(|line| line.text.strip_prefix('+')).collect();
                kind_of_secret(&added.join("\n"), &known)
            };
            if let Some(kind) = kind {
                return Some(format!("{kind} to {}", file.path));
            }
        }
        None
    }
}

fn kind_of_secret(text: &str, known: &secrets::Secrets) -> Option<String> {
    let by_value = known.are_in(text.as_bytes()).then(|| "a secret from your variables".to_owned());
    by_value.or_else(|| Some(secrets::find(text)?.kind.to_string()))
}

/// The text of an edit, unless it is empty.
pub fn edited_message(decision: Decision) -> Option<String> {
    decision.text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}
