//! Comments on lines of a diff, and the steers that carry them to the agents.

use std::ops::RangeInclusive;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::notes::Notes;
use super::{Changes, Version};
use crate::model::{Event, Record, Result, Steer, text};
use crate::view_model::patch::Patch;

/// How many lines are quoted on each side of those that a comment is about.
const CONTEXT_LINES: usize = 3;
/// Of a longer range, the start and the end are quoted.
const MAX_QUOTED_LINES: usize = 80;
const MAX_QUOTED_COLUMNS: usize = 300;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub path: String,
    pub text: String,
    /// A comment on a whole file has none.
    pub lines: Option<Lines>,
    /// The seats that it is for, or else everyone.
    pub to: Vec<String>,
    /// The seat whose work was shown, unless that was the whole.
    pub shown_seat: Option<String>,
    /// How many records the journal had. A steer after those that has the comment means that it was sent.
    pub records: usize,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Lines {
    first: u32,
    last: u32,
    /// All of them were removed, so the numbers are those of the old file.
    are_removed: bool,
    /// The last line, by which the comment is placed when the diff has changed.
    last_text: String,
    quoted: String,
}

impl Lines {
    fn new(patch: &Patch, range: RangeInclusive<usize>) -> Option<Self> {
        let are_removed = range.clone().all(|line| patch.lines[line].new.is_none());
        let numbered = range.clone().filter_map(|index| {
            let line = &patch.lines[index];
            Some((if are_removed { line.old } else { line.new }?, index))
        });
        let (first, _) = numbered.clone().next()?;
        let (last, index) = numbered.clone().next_back()?;
        Some(Self { first, last, are_removed, last_text: patch.text(index).to_owned(), quoted: quote(patch, range) })
    }
}

/// The lines with their numbers and signs, and a few more on each side.
fn quote(patch: &Patch, range: RangeInclusive<usize>) -> String {
    let file = &patch.file_of(*range.start()).lines;
    let is_code = |line: &usize| patch.lines[*line].number().is_some();
    let before = (file.start..*range.start()).rev().take(CONTEXT_LINES).take_while(is_code).count();
    let after = (range.end() + 1..file.end).take(CONTEXT_LINES).take_while(is_code).count();
    let row = |index: usize| {
        let line = &patch.lines[index];
        let mark = if range.contains(&index) { '>' } else { ' ' };
        let number = line.number().map(|number| number.to_string()).unwrap_or_default();
        let code = text::printable(patch.text(index).trim_end_matches('\r'));
        format!("{mark} {number:>5} {}{}", line.kind.sign(), text::fit(&code, MAX_QUOTED_COLUMNS))
    };
    let all = range.start() - before..range.end() + after + 1;
    if all.len() <= MAX_QUOTED_LINES {
        return all.map(row).collect::<Vec<_>>().join("\n");
    }
    let half = MAX_QUOTED_LINES / 2;
    let gap = format!("> ({} more lines)", all.len() - MAX_QUOTED_LINES);
    let rows = (all.start..all.start + half).map(row).chain([gap]).chain((all.end - half..all.end).map(row));
    rows.collect::<Vec<_>>().join("\n")
}

impl Comment {
    /// As in "src/main.rs:4-7".
    pub fn place(&self) -> String {
        let path = text::one_line(&self.path, 400);
        let Some(Lines { first, last, are_removed, .. }) = &self.lines else { return path };
        let numbers = if first == last { first.to_string() } else { format!("{first}-{last}") };
        format!("{path}:{numbers}{}", if *are_removed { " (removed)" } else { "" })
    }

    /// The line of a patch that it belongs below. If its line is gone, that is its file's heading.
    pub fn line_in(&self, patch: &Patch) -> Option<usize> {
        let locate = |lines: &Lines| patch.locate(&self.path, &lines.last_text, lines.last, lines.are_removed);
        self.lines.as_ref().and_then(locate).or_else(|| patch.lines_of(&self.path).next())
    }

    /// The journal is asked, so that no crash can lose a comment or send it twice.
    pub fn was_sent(&self, records: &[Record]) -> bool {
        let words = self.in_words();
        let mut steers = records.iter().skip(self.records).flat_map(|record| match &record.event {
            Event::Steered(steer) => std::slice::from_ref(steer),
            Event::FollowedUp(follow_up) => &follow_up.steers,
            _ => &[],
        });
        steers.any(|steer| steer.text.contains(&words))
    }

    fn in_words(&self) -> String {
        let code = self.lines.as_ref().map(|lines| format!("\n{}", text::fenced(&lines.quoted, "")));
        format!("On {}: {}{}", self.place(), self.text, code.unwrap_or_default())
    }

    /// A comment on some lines of one file, for nobody in particular yet.
    pub fn new(patch: &Patch, range: RangeInclusive<usize>, text: &str, records: usize) -> Self {
        Self {
            path: patch.file_of(*range.start()).path.clone(),
            text: text.trim().to_owned(),
            lines: Lines::new(patch, range),
            to: vec![],
            shown_seat: None,
            records,
        }
    }
}

const OPENING: &str = "Address these review comments. Where one quotes code, `>` marks the lines that it is about.";

/// What to call a request in a heading. The words that introduce comments are meant for the agent.
pub fn title_of(request: &str) -> &str {
    if request.starts_with(OPENING) { "Your comments on the diff" } else { request }
}

/// One steer for each seat, with all the comments that are for it.
pub fn steers(comments: &[Comment]) -> Vec<Steer> {
    let mut by_seat: IndexMap<Option<&String>, Vec<String>> = IndexMap::new();
    for comment in comments {
        let everyone = comment.to.is_empty().then_some(None);
        for seat in comment.to.iter().map(Some).chain(everyone) {
            by_seat.entry(seat).or_default().push(comment.in_words());
        }
    }
    let steer = |(seat, comments): (Option<&String>, Vec<String>)| Steer {
        allows_test_changes: false,
        heard_by: vec![],
        text: format!("{OPENING}\n\n{}", comments.join("\n\n")),
        to: seat.cloned(),
    };
    by_seat.into_iter().map(steer).collect()
}

impl Changes {
    /// Has a comment go to whoever wrote its lines.
    pub async fn address(
        &self,
        comment: Comment,
        version: &Version,
        patch: &Patch,
        range: RangeInclusive<usize>,
    ) -> Comment {
        Comment { to: self.authors(version, patch, range).await, shown_seat: version.seat.clone(), ..comment }
    }

    /// All that were written, sent or not.
    pub async fn comments(&self) -> Result<Vec<Comment>> {
        Ok(Notes::read(&self.folder).await?.comments)
    }

    /// Removes one comment and adds another, and returns all that there are then.
    pub async fn replace_comment(&self, old: Option<Comment>, new: Option<Comment>) -> Result<Vec<Comment>> {
        let mut notes = Notes::lock(&self.folder).await?;
        let place = notes.comments.iter().position(|comment| Some(comment) == old.as_ref());
        let end = notes.comments.len();
        notes.comments.splice(place.map_or(end..end, |place| place..place + 1), new);
        notes.save().await?;
        Ok(notes.comments.clone())
    }
}
