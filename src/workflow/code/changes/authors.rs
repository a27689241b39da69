//! Which seats wrote some lines. Each turn is a commit, so git knows.

use std::ops::RangeInclusive;

use super::{Changes, Version};
use crate::model::{Commits, Result};
use crate::view_model::patch::{LineKind, Patch};

/// Git is asked about each removed line apart, so only about so many.
const MAX_REMOVED_LINES: usize = 8;

impl Changes {
    /// The seats that added or removed the lines. For lines that no seat changed, it is the last seat that changed
    /// their file. It is empty if nothing is known.
    pub(super) async fn authors(&self, version: &Version, patch: &Patch, lines: RangeInclusive<usize>) -> Vec<String> {
        let mut seats = vec![];
        if let Some(commits) = &version.commits {
            match self.authors_by_git(version, commits, patch, lines).await {
                Ok(found) => seats = found,
                Err(_) => tracing::warn!("git cannot say who wrote the lines of a comment"),
            }
        }
        if seats.is_empty() {
            seats.extend(version.seat.as_deref().or(self.sole_writer()).map(str::to_owned));
        }
        seats.sort();
        seats.dedup();
        seats
    }

    async fn authors_by_git(
        &self,
        version: &Version,
        commits: &Commits,
        patch: &Patch,
        lines: RangeInclusive<usize>,
    ) -> Result<Vec<String>> {
        let repo = self.repo()?;
        let path = &patch.file_of(*lines.start()).path;
        let of_kind = |kind| lines.clone().filter(move |&line| patch.lines[line].kind == kind);
        let newest_seat = |changing: Vec<String>| changing.iter().find_map(|commit| self.seat_of(commit, version));
        let mut seats = vec![];

        let added: Vec<u32> = of_kind(LineKind::Added).filter_map(|line| patch.lines[line].new).collect();
        if let Some((&first, &last)) = added.first().zip(added.last()) {
            let mut blamed = repo.blame(commits, path, first, last).await?;
            blamed.retain(|(number, _)| added.binary_search(number).is_ok());
            seats.extend(blamed.iter().filter_map(|(_, commit)| self.seat_of(commit, version)));
        }
        let removed = of_kind(LineKind::Removed).map(|line| patch.text(line));
        for text in removed.filter(|text| !text.trim().is_empty()).take(MAX_REMOVED_LINES) {
            let start = &text[..text.floor_char_boundary(1000)];
            seats.extend(newest_seat(repo.commits_changing(commits, path, Some(start)).await?));
        }
        if seats.is_empty() {
            seats.extend(newest_seat(repo.commits_changing(commits, path, None).await?));
        }
        Ok(seats)
    }

    /// A turn that changed nothing has the commit of the one before it, so the first counts.
    fn seat_of(&self, commit: &str, version: &Version) -> Option<String> {
        if version.open_turn.as_deref() == Some(commit) {
            return version.seat.clone();
        }
        self.turns.iter().find(|turn| turn.commit == commit).map(|turn| turn.seat.clone())
    }
}
