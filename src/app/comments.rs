//! Commenting on lines of a run's changes, for a front end that has no diff to move in.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::Deserialize;

use super::runs::Found;
use super::{App, ResumeOptions};
use crate::blocking::unblock;
use crate::config::unknown;
use crate::host::Handle;
use crate::model::{Error, Result, Status, Steer};
use crate::view_model::patch::Patch;
use crate::workflow::code::changes::{self, Changes, Comment};

#[derive(Deserialize, JsonSchema)]
pub struct Comments {
    /// The run's id
    run: String,
    /// Each as `PATH:LINE: TEXT`, `PATH:FIRST-LAST: TEXT` or `PATH: TEXT`, with the changed file's line numbers
    comments: Vec<String>,
    /// Whose work they are on, as in a race [default: the run's as a whole]
    seat: Option<String>,
}

impl App {
    /// Sends each comment to the agent that wrote its lines. On a result, they make one follow-up.
    pub async fn comment(&self, request: Comments, options: ResumeOptions) -> Result<Handle> {
        let found = self.find(Some(&request.run), "comment on", &[]).await?;
        let id = &found.stored.spec.id;
        let steers = steers(&found, &request).await?;
        if found.state.status() != Status::Running {
            let found = self.check_follow_up(id, &steers).await?;
            return self.carry_on(found, ResumeOptions { follow_up: steers, ..options }).await;
        }
        let mut handle = self.open(id).await?;
        for steer in steers {
            if !handle.steer(steer).await {
                return Err(Error::usage(format!("run {id} ended meanwhile")).hint("send the comments again"));
            }
        }
        Ok(handle)
    }
}

async fn steers(Found { folder, stored, state }: &Found, request: &Comments) -> Result<Vec<Steer>> {
    if request.comments.is_empty() {
        return Err(Error::usage("there are no comments to send"));
    }
    let changes = Changes::new(&stored.spec, state, &folder.0);
    let mut sources = changes.sources(state, |_| None);
    let seats: Vec<String> = sources.iter().filter_map(|source| source.seat.clone()).collect();
    let index = match (sources.iter().position(|source| source.seat == request.seat), &request.seat) {
        _ if sources.is_empty() => return Err(Error::usage(format!("run {} has no changes yet", stored.spec.id))),
        (Some(index), _) => index,
        // A seat's work is not listed apart when it is the whole.
        (None, Some(seat)) if sources[0].seat.is_none() && state.seats.contains_key(seat) => 0,
        (None, Some(seat)) => return Err(unknown("seat", seat, &seats)),
        (None, None) if sources.len() == 1 => 0,
        (None, None) => {
            return Err(Error::usage("several agents changed files").hint(format!("give `seat`: {}", seats.join(", "))));
        }
    };
    let (version, text) = changes.read(sources.swap_remove(index)).await?;
    let patch = unblock(move || Patch::parse(text)).await;
    let mut comments = vec![];
    for asked in &request.comments {
        let (lines, text) = read(asked, &patch)?;
        let comment = Comment::new(&patch, lines.clone(), text, 0);
        comments.push(changes.address(comment, &version, &patch, lines).await);
    }
    Ok(changes::steers(&comments))
}

/// The lines of the patch that a comment is about, and its text.
fn read<'a>(comment: &'a str, patch: &Patch) -> Result<(RangeInclusive<usize>, &'a str)> {
    let (place, text) = comment.split_once(": ").filter(|(_, text)| !text.trim().is_empty()).ok_or_else(|| {
        Error::usage("a comment lacks its place or its text").hint("write it as in `src/main.rs:12: Check for zero`")
    })?;
    let numbered = place.rsplit_once(':').and_then(|(path, lines)| {
        let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
        Some((path, first.parse::<u32>().ok()?, last.parse::<u32>().ok()?))
    });
    let path = numbered.map_or(place, |(path, ..)| path);
    let heading = patch.lines_of(path).next();
    let heading = heading.ok_or_else(|| unknown("changed file", path, patch.files.iter().map(|file| &file.path)))?;
    let Some((_, first, last)) = numbered else { return Ok((heading..=heading, text)) };
    let find = |number: u32| {
        patch.lines_of(path).find(|&line| patch.lines[line].new == Some(number)).ok_or_else(|| {
            Error::usage(format!("line {number} of {path} is not in the diff"))
                .hint("name a line that `show` has in its diff, or none for the whole file")
        })
    };
    Ok((find(first.min(last))?..=find(first.max(last))?, text))
}
