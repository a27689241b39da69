//! Findings that a fixer cannot mend, and what the user can do about each.

use super::FixLoop;
use super::iteration::Item;
use crate::git::Unseen;
use crate::model::{Finding, Result, Standing};

impl FixLoop<'_> {
    /// Keeps from the fixer the items in files that its worktree cannot change, and returns the others.
    pub(super) async fn without_unfixable(&mut self, items: Vec<Item>) -> Result<Vec<Item>> {
        let mut fixable = vec![];
        self.unfixable.clear();
        for item in items {
            match self.why_unfixable(&item.finding).await? {
                Some(note) => self.unfixable.push(Item { note, ..item }),
                None => fixable.push(item),
            }
        }
        Ok(fixable)
    }

    async fn why_unfixable(&self, finding: &Finding) -> Result<Option<String>> {
        // A person's request must be answered, if only by the fixer's word that it cannot be met.
        let Some(path) = finding.path.as_ref().filter(|_| finding.state != Standing::Requested) else {
            return Ok(None);
        };
        if let Some(file) = path.strip_prefix(Unseen::STAGED) {
            return Ok(Some(format!(
                "It is in the staged version of {file}, and magui never changes your index. \
                Fix the file if it needs it, and stage it again."
            )));
        }
        let submodule = self.subject.worktrees.repo().submodule_with(&self.head, path).await?;
        Ok(submodule.map(|submodule| {
            format!(
                "It is in the submodule {submodule}, which is a repository of its own. Run `magui fix` in that folder."
            )
        }))
    }
}
