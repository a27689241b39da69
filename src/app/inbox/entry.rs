//! One run in the inbox.

use jiff::{SignedDuration, Timestamp};

use crate::journal::RunFolder;
use crate::model::{Error, Gate, Status};
use crate::store::RunSummary;
use crate::workflow::room;

/// Work that nobody has looked at for this long is taken to be unwanted.
const REVIEW_PERIOD: SignedDuration = SignedDuration::from_hours(7 * 24);

/// In the order in which they are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    NeedsYou,
    Working,
    /// It has ended with changes to files, which the user has neither seen nor applied.
    ReadyToReview,
    Done,
}

#[derive(PartialEq)]
pub struct Entry {
    pub summary: RunSummary,
    pub group: Group,
    /// A run that has not changed has none until `Inbox::load` asks for it.
    pub preview: Option<Preview>,
}

#[derive(Default, PartialEq)]
pub struct Preview {
    /// What the run asks, whether or not it still has a host.
    pub gate: Option<Gate>,
    /// What only the run's own dashboard can give, as in "Claude needs you to trust the folder".
    pub needs: Vec<String>,
    /// What a run that is working does.
    pub progress: Option<String>,
    /// Who waits for a usage limit to reset, and until when.
    pub wait: Option<String>,
    pub error: Option<Error>,
    /// The start of its report or of its latest words, as Markdown.
    pub news: String,
    /// A run that was left waiting has no host, and can be removed.
    pub is_live: bool,
    /// It takes a steer, or else a follow-up.
    pub takes_text: bool,
}

impl Entry {
    pub(super) fn new(summary: RunSummary, folder: &RunFolder, preview: Option<Preview>) -> Self {
        let is_recent = Timestamp::now().duration_since(summary.details.updated) < REVIEW_PERIOD;
        let group = match summary.status {
            // A room waits between messages for as long as it exists, and asks its questions in Discord.
            Status::Waiting if summary.workflow == room::NAME => Group::Done,
            Status::Waiting if summary.details.waits_until.is_some() && !summary.details.needs_resume => Group::Working,
            Status::Waiting => Group::NeedsYou,
            Status::Running => Group::Working,
            _ if summary.details.has_work && is_recent && !folder.is_reviewed() => Group::ReadyToReview,
            Status::Interrupted | Status::Done | Status::Failed | Status::Stopped => Group::Done,
        };
        Self { summary, group, preview }
    }

    pub fn gate(&self) -> Option<&Gate> {
        self.preview.as_ref()?.gate.as_ref()
    }
}
