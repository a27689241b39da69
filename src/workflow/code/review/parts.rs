//! Cuts a diff into parts that each fit one turn.

use super::Unread;
use crate::git::{Diff, Repo};
use crate::model::Result;
use crate::workflow::code::workshop::is_generated;

/// About 90,000 tokens.
const PART_BYTES: usize = 350_000;
pub const MOST_PARTS: usize = 20;

/// A file's diff, or some of a very long one.
pub struct Piece {
    pub path: String,
    pub patch: String,
}

/// What is to be read, and what is set aside.
pub async fn pieces(repo: &Repo, diff: &Diff) -> Result<(Vec<Piece>, Vec<Unread>)> {
    let marked = repo.marked_generated(diff.0.iter().map(|file| file.path.as_str())).await?;
    let (mut pieces, mut aside) = (vec![], vec![]);
    for file in &diff.0 {
        match is_generated(file).or(marked.contains(&file.path).then_some("generated")) {
            Some(why) => aside.push(Unread { what: file.path.clone(), why }),
            None => {
                pieces.extend(file.pieces(PART_BYTES).into_iter().map(|patch| Piece { path: file.path.clone(), patch }))
            }
        }
    }
    Ok((pieces, aside))
}

/// The indexes of the pieces in each part. Neighbours stay together.
pub fn pack<'a>(pieces: impl Iterator<Item = (usize, &'a Piece)>) -> Vec<Vec<usize>> {
    let (mut parts, mut room): (Vec<Vec<usize>>, usize) = (vec![], 0);
    for (index, piece) in pieces {
        if piece.patch.len() > room {
            parts.push(vec![]);
            room = PART_BYTES;
        }
        room = room.saturating_sub(piece.patch.len());
        parts.last_mut().expect("the first piece made one").push(index);
    }
    parts
}
