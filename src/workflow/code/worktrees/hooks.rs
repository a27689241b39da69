//! Running the user's git hooks. They may run the agents' code, so they run as the tests do, in the sandbox.

use serde::{Deserialize, Serialize};

use super::agent_worktree::Keep;
use super::commit_changes::some_of;
use super::preparation::Installs;
use super::testing::lacks_a_program;
use super::{TEST_WORKTREE, Worktrees};
use crate::engine::ProjectCommand;
use crate::git::{Entry, Hook, Hooks, Worktree};
use crate::model::{Ending, Error, Execution, Result, text};

/// A commit that is about to be made or pushed, as a hook sees it.
#[derive(Clone, Copy)]
pub struct HookInput<'a> {
    pub branch: &'a str,
    /// The commit that the branch is at.
    pub head: &'a str,
    /// The commit whose files are staged.
    pub work: &'a str,
}

/// What the pre-commit hook made of some work.
#[derive(Serialize, Deserialize)]
pub struct Checked {
    /// The work, with whatever the hook has reformatted.
    pub commit: String,
    pub failure: Option<Execution>,
}

pub(super) struct HookRun {
    pub execution: Execution,
    pub message: Option<String>,
    /// What it changed in the files of the change.
    edits: Vec<Entry>,
}

impl Worktrees<'_> {
    /// A hook that fails after it has reformatted files is run once more, as a person would do. Call it within an effect.
    pub async fn pre_commit(&self, input: HookInput<'_>) -> Result<Checked> {
        let mut checked = Checked { commit: input.work.to_owned(), failure: None };
        for _ in 0..2 {
            let input = HookInput { work: &checked.commit, ..input };
            let Some(ran) = self.run_hooks(&[Hook::PreCommit], input, "", |_, _| String::new()).await? else { break };
            checked.failure = Some(ran.execution).filter(|execution| !execution.passed());
            if ran.edits.is_empty() {
                break;
            }
            let paths: Vec<String> = ran.edits.iter().map(Entry::name).collect();
            self.run.warn(format!("Your pre-commit hook changed {}.", some_of(&paths)));
            checked.commit = self.repo().amend(&checked.commit, &ran.edits, "What the hook changed").await?;
            self.protect(&checked.commit).await?;
            if checked.failure.is_none() {
                break;
            }
        }
        match &checked.failure {
            // No change to the code would mend these.
            Some(failed) if failed.ending == Ending::NotAllowed || lacks_a_program(failed) => Err(refusal(failed)),
            _ => Ok(checked),
        }
    }

    /// Runs those of the hooks that the user has. `arguments` gives the rest of each one's command line, from the
    /// message's file. Nothing is replayed, so call it within an effect.
    pub(super) async fn run_hooks(
        &self,
        wanted: &[Hook],
        HookInput { branch, head, work }: HookInput<'_>,
        message: &str,
        arguments: impl Fn(Hook, &str) -> String,
    ) -> Result<Option<HookRun>> {
        if self.skips_hooks {
            return Ok(None);
        }
        let repo = self.repo();
        let hooks = repo.hooks(self.start.trusted.as_ref().unwrap_or(&self.start.base)).await?;
        let present = present(&hooks, wanted).await?;
        if present.is_empty() {
            return Ok(None);
        }
        let names = present.iter().map(Hook::to_string).collect::<Vec<_>>().join(" and ");

        let replaced = hooks.replacements(work).await?;
        let staged = match replaced[..] {
            [] => work.to_owned(),
            _ => repo.amend(work, &replaced, "Use the base's hooks").await?,
        };
        let root = self.folder(&format!("{TEST_WORKTREE}-hooks"))?;
        let mut not_the_works = self.check_out(&root, &staged, Keep::Dependencies).await?;
        not_the_works.extend(replaced.iter().map(Entry::name));
        let worktree = Worktree::open(repo, &root, &staged).await?;
        worktree.point_at(head).await?;
        let installed = hooks.install(&root, branch, head, message).await?;
        let test = self.project_commands.test.as_deref().unwrap_or_default();
        if let Some(failed) = self.prepare(&root, &staged, Installs::For(test)).await? {
            let error = format!("your {names} hook could not be run, since `{}` {}", failed.command, failed.verdict());
            return Err(Error::failed(error).hint(SKIP_HINT));
        }

        let file = installed.message_file.to_string_lossy();
        let line = |&hook: &Hook| {
            let program = installed.dir.join(hook.to_string());
            // Git LFS's part of a hook has no login in the sandbox. The push uploads those objects itself.
            let variable = if matches!(hook, Hook::PrePush) { "GIT_LFS_SKIP_PUSH=1 " } else { "" };
            let program = shell_words::quote(&program.to_string_lossy()).into_owned();
            format!("{variable}{program}{}", arguments(hook, &shell_words::quote(&file)))
        };
        let command = present.iter().map(line).collect::<Vec<_>>().join(" && ");
        let mut keys = (1..).map(|number| format!("hook/{number}"));
        let key = keys.find(|key| !self.run.state().executions.contains_key(key)).unwrap_or_default();
        let wanted = ProjectCommand {
            title: &format!("Your {names} hook"),
            command: &command,
            dir: &root,
            timeout: self.project_commands.timeout,
            is_approved: self.are_tests_approved && !self.is_fork,
        };
        let execution = Execution { command: format!("{names} hook"), ..self.run.execute(&key, wanted).await? };
        self.run.clear_sandbox(&root).await;

        let changed = repo.entries(head, work).await?;
        let mut edits = repo.entries(&staged, &worktree.capture().await?).await?;
        edits.retain(|edit| changed.iter().any(|it| it.path == edit.path) && !not_the_works.contains(&edit.name()));
        Ok(Some(HookRun { execution, message: installed.message(), edits }))
    }
}

async fn present(hooks: &Hooks, wanted: &[Hook]) -> Result<Vec<Hook>> {
    let mut present = vec![];
    for &hook in wanted {
        present.extend(hooks.has(hook).await?.then_some(hook));
    }
    Ok(present)
}

const SKIP_HINT: &str = "fix the cause, or run the command again with --no-verify to skip your hooks";

/// The error for a hook that did not pass.
pub fn refusal(hook: &Execution) -> Error {
    let lines: Vec<&str> = hook.output.lines().collect();
    let said = text::one_line(&lines[lines.len().saturating_sub(8)..].join(" "), 600);
    let said = if said.is_empty() { said } else { format!(": {said}") };
    Error::failed(format!("your {} {}{said}", hook.command, hook.verdict())).hint(SKIP_HINT)
}
