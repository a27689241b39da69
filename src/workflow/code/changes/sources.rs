//! The diffs that a run has to show: the last one that it recorded, and each seat's work.

use super::notes::{Look, Notes};
use super::{Changes, Merge};
use crate::git::{Worktree, counts_in_cut_mark};
use crate::model::{Commits, Error, RecordedDiff, Result, RunState};
use crate::view_model::{OpenTurn, ViewModel};
use crate::workflow::code::worktrees::EndedTurn;

/// A diff that can be asked for.
pub struct Source {
    /// Whose work it is, unless it is the run's as a whole.
    pub seat: Option<String>,
    pub title: String,
    /// Nothing has been done since that would take its place.
    pub is_current: bool,
    content: Content,
}

enum Content {
    Recorded { patch: String, commits: Option<Commits> },
    Committed(Commits),
    Open(OpenTurn),
}

/// A source as it was when it was read.
#[derive(Clone, Default, PartialEq)]
pub struct Version {
    pub seat: Option<String>,
    pub commits: Option<Commits>,
    /// The commit that was made up for a turn that is under way.
    pub(super) open_turn: Option<String>,
    pub has_user_edits: bool,
}

impl Source {
    /// Whether there may be any, which is quicker to tell than which.
    pub fn exists(view_model: &ViewModel) -> bool {
        let state = view_model.state();
        state.diff.is_some() || !view_model.open_turns().is_empty() || !EndedTurn::all(&state).is_empty()
    }

    pub fn is_mid_turn(&self) -> bool {
        matches!(self.content, Content::Open(_))
    }

    /// Two sources with the same fingerprint read the same. In mid-turn, only reading can tell.
    pub fn fingerprint(&self) -> Option<(&str, usize)> {
        match &self.content {
            Content::Recorded { commits: Some(commits), .. } | Content::Committed(commits) => Some((&commits.to, 0)),
            Content::Recorded { patch, .. } => Some((&self.title, patch.len())),
            Content::Open(_) => None,
        }
    }
}

impl Changes {
    /// The whole first, and then the seats in their order. `open_turn` gives a seat's turn that is under way.
    pub fn sources(&self, state: &RunState, open_turn: impl Fn(&str) -> Option<OpenTurn>) -> Vec<Source> {
        let mut sources: Vec<Source> =
            state.seats.keys().filter_map(|seat| self.work_of(seat, state, open_turn(seat))).collect();
        if let Some(RecordedDiff { title, patch, commits, .. }) = state.diff.clone() {
            sources
                .retain(|source| !matches!(&source.content, Content::Committed(own) if Some(own) == commits.as_ref()));
            let is_current = sources.iter().all(|source| !source.is_current);
            sources.insert(0, Source { seat: None, title, is_current, content: Content::Recorded { patch, commits } });
        }
        sources
    }

    fn work_of(&self, seat: &str, state: &RunState, open_turn: Option<OpenTurn>) -> Option<Source> {
        let title = format!("Work of {}", state.label(seat));
        let source = |content, is_current| Source { seat: Some(seat.to_owned()), title, is_current, content };
        if let Some(turn) = open_turn {
            return Some(source(Content::Open(turn), true));
        }
        let last = self.turns.iter().rfind(|turn| turn.seat == seat)?;
        let base = &self.start.as_ref()?.base;
        // The user's edits may have been added since.
        let to = Merge::latest_after(state, &last.commit);
        let commits = Commits { from: base.clone(), to };
        // A table's patch can be read even when the repository is gone.
        let mut rows = state.table.iter().flat_map(|table| &table.rows).filter_map(|row| row.diff.as_ref());
        let in_table = rows.find(|diff| diff.seat == seat && last.step < state.steps_before_table);
        let content = match in_table {
            Some(diff) => Content::Recorded { patch: diff.patch.clone(), commits: Some(commits) },
            None if commits.from == commits.to => return None,
            None => Content::Committed(commits),
        };
        Some(source(content, state.diff.is_none() || last.step >= state.steps_before_diff))
    }

    /// A source's patch, with the user's edits that the workflow has yet to take.
    pub async fn read(&self, source: Source) -> Result<(Version, String)> {
        let mut version = Version { seat: source.seat, ..Version::default() };
        let (mut commits, recorded) = match source.content {
            Content::Recorded { patch, commits: None } => return Ok((version, patch)),
            Content::Recorded { patch, commits: Some(commits) } => (commits, Some(patch)),
            Content::Committed(commits) => (commits, None),
            Content::Open(OpenTurn::InOwnFolder { snapshotter, before }) => {
                let patch = snapshotter.changes_since(&before).await.map(|diff| diff.short_patch());
                return Ok((version, patch.ok_or_else(|| Error::failed("git cannot read the working folder"))?));
            }
            Content::Open(OpenTurn::InWorktree { root, commit, before, copied_paths }) => {
                let repo = self.repo()?;
                let worktree = Worktree::find(repo, &root).ok_or_else(|| Error::failed("its worktree is gone"))?;
                let mut entries = repo.entries(&before, &worktree.peek().await?).await?;
                entries.retain(|entry| !copied_paths.contains(&entry.name()));
                let to = repo.amend(&commit, &entries, "A turn that is under way").await?;
                version.open_turn = Some(to.clone());
                (Commits { from: self.start()?.base.clone(), to }, None)
            }
        };
        let edited = self.merge_edits(&commits.to, version.seat.as_deref()).await?.commit;
        version.has_user_edits = edited != commits.to;
        commits.to = edited;
        let patch = match recorded {
            // The journal has less of a large diff than git can give, if git still has the commits.
            Some(patch) if !version.has_user_edits && patch.lines().any(|line| counts_in_cut_mark(line).is_some()) => {
                self.whole_patch(&commits).await.unwrap_or(patch)
            }
            Some(patch) if !version.has_user_edits => patch,
            _ => self.whole_patch(&commits).await?,
        };
        Ok((Version { commits: Some(commits), ..version }, patch))
    }

    async fn whole_patch(&self, commits: &Commits) -> Result<String> {
        Ok(self.repo()?.diff(&commits.from, &commits.to).await?.patch())
    }

    /// What has changed in a version since the commit that the user saw earlier.
    pub async fn since(&self, seen: &str, version: &Version) -> Result<String> {
        let to = version.commits.as_ref().map_or(seen, |commits| &commits.to);
        Ok(self.repo()?.diff(seen, to).await?.patch())
    }

    pub async fn differs(&self, seen: &str, version: &Version) -> bool {
        let (Ok(repo), Some(commits)) = (self.repo(), &version.commits) else { return false };
        seen != commits.to && repo.entries(seen, &commits.to).await.is_ok_and(|entries| !entries.is_empty())
    }

    /// The commit that the user saw when they last looked at a seat's work, or at the whole.
    pub async fn last_look(&self, seat: Option<&str>) -> Result<Option<String>> {
        // One seat's work is the whole only if no other seat has any.
        let seat = seat.or(self.sole_writer());
        let looks = Notes::read(&self.folder).await?.looks;
        let last = looks.into_iter().rfind(|look| look.seat.is_none() || look.seat.as_deref() == seat);
        Ok(last.map(|look| look.commit))
    }

    pub async fn record_look(&self, version: &Version) -> Result<()> {
        let Some(commits) = &version.commits else { return Ok(()) };
        let mut notes = Notes::lock(&self.folder).await?;
        notes.looks.retain(|look| look.seat != version.seat);
        notes.looks.push(Look { seat: version.seat.clone(), commit: commits.to.clone() });
        notes.save().await
    }
}
