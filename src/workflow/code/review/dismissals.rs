//! A finding that the user dismissed with a reason stays dismissed in later runs, while its code is unchanged.

use std::collections::HashMap;

use jiff::Timestamp;

use super::matching::{fit_with_dismissed, match_earlier};
use crate::engine::Run;
use crate::git::Repo;
use crate::model::{CodeStamp, Dismissal, Finding, Result};
use crate::store::StoredDismissal;
use crate::workflow::code::worktrees::{Start, Worktrees};

/// The findings that were dismissed in this repository and whose code the commit still has, each at its line now.
pub async fn recall(worktrees: &Worktrees<'_>, number: u32, raised: &[Finding], commit: &str) -> Result<Vec<Finding>> {
    if raised.is_empty() {
        return Ok(vec![]);
    }
    let run = worktrees.run;
    let recalling = async {
        let stored = stored_for(run, &worktrees.start).await.unwrap_or_else(|error| {
            run.warn(format!("Findings that you dismissed before may be raised again: {}.", error.message));
            vec![]
        });
        let mut code = Code::new(worktrees.repo(), commit);
        let mut recalled = vec![];
        for StoredDismissal { id, path, line, title, detail, reason, stamp, .. } in stored {
            let Some(moved_to) = stamp.find_in(code.of(&path).await?, line) else { continue };
            let dismissal = Some(Dismissal { reason, id: Some(id), is_recalled: true });
            recalled.push(Finding {
                path,
                line: line.and(Some(moved_to)),
                title,
                detail,
                dismissal,
                ..Finding::default()
            });
        }
        Ok(recalled)
    };
    run.effect(&format!("dismissals/{number}"), recalling).await
}

/// Dismisses each finding that is the same bug as one of those.
pub fn apply(findings: &mut [Finding], dismissed: &[Finding]) {
    let matches = match_earlier(findings, dismissed, fit_with_dismissed);
    for (finding, index) in findings.iter_mut().zip(matches) {
        if let Some(index) = index
            && !finding.dismissed
        {
            finding.dismissed = true;
            finding.dismissal.clone_from(&dismissed[index].dismissal);
        }
    }
}

/// Notes the code that each finding is about, in case the user dismisses it.
pub async fn stamp(worktrees: &Worktrees<'_>, findings: &mut [Finding], commit: &str) -> Result<()> {
    let mut code = Code::new(worktrees.repo(), commit);
    for finding in findings {
        finding.stamp = Some(CodeStamp::of(code.of(&finding.path).await?, finding.line));
    }
    Ok(())
}

/// Stores the reasons that the user has just given, and forgets those that they took back.
pub async fn save_changes(run: &Run, key: &str, before: &[Finding], after: &mut [Finding]) {
    // A demo's repository is thrown away, and a caller on another machine must not silence the user's own reviews.
    if run.spec().demo || run.spec().served {
        return;
    }
    for (old, new) in before.iter().zip(after).filter(|(old, new)| old.dismissal != new.dismissal) {
        match run.effect(&format!("{key}/dismissal-{}", new.id), replace(run, old, new)).await {
            Ok(id) => new.dismissal.iter_mut().for_each(|dismissal| dismissal.id = id),
            Err(error) => {
                run.warn(format!("That change to a dismissal could not be saved for later runs: {}.", error.message))
            }
        }
    }
}

/// Returns the id of the dismissal that is now stored, if one is.
async fn replace(run: &Run, old: &Finding, new: &Finding) -> Result<Option<i64>> {
    let store = run.store().await?;
    if let Some(id) = old.dismissal.as_ref().and_then(|dismissal| dismissal.id) {
        store.call(move |store| store.remove_dismissal(id)).await?;
    }
    let start = Start::of(&run.state());
    let (Some(dismissal), Some(stamp), Some(start)) = (&new.dismissal, &new.stamp, start) else { return Ok(None) };
    let stored = StoredDismissal {
        id: 0,
        repository: repository_of(&start).await,
        path: new.path.clone(),
        line: new.line,
        title: new.title.clone(),
        detail: new.detail.clone(),
        reason: dismissal.reason.clone(),
        created: Timestamp::now(),
        stamp: stamp.clone(),
    };
    store.call(move |store| store.add_dismissal(&stored)).await.map(Some)
}

async fn stored_for(run: &Run, start: &Start) -> Result<Vec<StoredDismissal>> {
    let repository = repository_of(start).await;
    let mut stored = run.store().await?.call(|store| store.dismissals()).await?;
    stored.retain(|dismissal| dismissal.repository == repository);
    Ok(stored)
}

/// All of a clone's `git worktree` folders are one repository.
async fn repository_of(start: &Start) -> String {
    start.repo.main_folder().await.unwrap_or_else(|| start.name.clone())
}

/// The files of a commit, each read once.
struct Code<'a> {
    repo: &'a Repo,
    commit: &'a str,
    files: HashMap<Option<String>, String>,
}

impl<'a> Code<'a> {
    fn new(repo: &'a Repo, commit: &'a str) -> Self {
        Self { repo, commit, files: HashMap::new() }
    }

    /// A finding with no file is about all of the code, for which the tree's id stands.
    async fn of(&mut self, path: &Option<String>) -> Result<&str> {
        if !self.files.contains_key(path) {
            let text = match path {
                Some(path) if let Some(text) = self.repo.read(self.commit, path).await => text,
                _ => self.repo.tree_of(self.commit).await?,
            };
            self.files.insert(path.clone(), text);
        }
        Ok(&self.files[path])
    }
}
