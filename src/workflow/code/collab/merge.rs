//! Merging the roles' work, with a role to resolve each conflict.

use super::crew::{Crew, Job, Part};
use super::halt::Going;
use super::whole::Whole;
use crate::model::Error;
use crate::workflow::code::worktrees::MAX_REPAIRS;

impl Crew<'_> {
    /// Merges two commits. The role resolves what conflicts, in its own worktree.
    pub(super) async fn merge(&self, occasion: &str, part: &mut Part, ours: &str, theirs: &str) -> Going<String> {
        let repo = self.worktrees.repo();
        let key = format!("{}/{occasion}", part.role.name);
        let merging = async {
            let merged = repo.merge(ours, theirs).await?;
            Ok((repo.commit(&merged.tree, &[ours, theirs], "Merge").await?, merged.conflicts))
        };
        let (commit, conflicts): (String, Vec<String>) =
            self.worktrees.run.effect(&format!("merge/{key}"), merging).await?;
        if conflicts.is_empty() {
            return Ok(commit);
        }
        let told = format!("{} resolves {}.", part.role.name, conflicts.join(", "));
        self.worktrees.run.say(format!("conflicts/{key}"), "Conflicts", told);
        if part.agent_worktree.is_none() {
            // The first set-up has to work, and might not with markers in its files.
            self.place(occasion, part, ours).await?;
        }
        self.place(&format!("merge-{occasion}"), part, &commit).await?;
        let mut left = conflicts.clone();
        for attempt in 0..=MAX_REPAIRS {
            self.work(&format!("resolve#{key}/{attempt}"), "Resolve", part, Job::Conflicts { paths: &left }).await?;
            left.clear();
            for path in &conflicts {
                left.extend(repo.has_conflict_markers(path, part.at(), [ours, theirs]).await.then(|| path.clone()));
            }
            if left.is_empty() {
                let edited = repo.diff(&commit, part.at()).await?;
                for path in conflicts {
                    let read = |commit| repo.read(commit, &path);
                    let (kept, ours, theirs) = tokio::join!(read(part.at()), read(ours), read(theirs));
                    // A file is left as it is where it is binary, or a side deleted it.
                    let is_resolved = edited.file(&path).is_some() && kept.is_some();
                    part.one_sided.extend((!is_resolved || kept == ours || kept == theirs).then(|| path.clone()));
                    part.resolved.extend(is_resolved.then_some(path));
                }
                return Ok(part.at().to_owned());
            }
        }
        let error = Error::failed(format!("conflict markers remain in {}, so nothing was merged", left.join(", ")));
        Err(error.hint("merge the roles' branches yourself").into())
    }
}

impl Whole {
    pub(super) async fn merge(&mut self, crew: &Crew<'_>, parts: &mut [Part]) -> Going {
        crew.worktrees.run.phase("verify", &["review", "deliver"]);
        // Dependents go first, since they have resolved the conflicts between those that they depend on.
        let (last, others) = parts.split_last_mut().expect("a plan has a role");
        let mut commit = last.commit.clone();
        for part in others.iter_mut().rev() {
            commit = crew.merge("whole", part, &commit, &part.commit.clone()).await?;
        }
        self.conflicts = parts.iter().flat_map(|part| part.resolved.clone()).collect();
        for path in parts.iter().flat_map(|part| &part.one_sided) {
            let mut branches = vec![];
            for part in parts.iter().filter(|part| part.files.iter().any(|file| file.paths().any(|own| own == path))) {
                branches.push(format!("`{}`", crew.worktrees.save_to_own_branch(&part.role.name, &part.commit).await?));
            }
            let sides = branches.join(" and ");
            self.flag(crew, format!("the roles' changes to {path} conflict, and not all are kept; {sides} have each"));
            self.is_one_sided |= !self.conflicts.contains(path);
        }
        self.commit = Some(commit);
        Ok(())
    }
}
