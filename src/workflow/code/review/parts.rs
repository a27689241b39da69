//! Cuts a diff into parts that each fit one turn.

use super::{Unread, aside};
use crate::git::{Diff, Repo};
use crate::model::Result;

/// About 90,000 tokens.
const PART_BYTES: usize = 350_000;
pub const MAX_PARTS: usize = 20;

/// A file's diff, or some of a very long one.
pub struct Piece {
    pub path: String,
    pub patch: String,
}

/// A change, what is to be read of it, and what is set aside.
pub async fn pieces(repo: &Repo, base: &str, head: &str) -> Result<(Diff, Vec<Piece>, Vec<Unread>)> {
    let (diff, marked) = repo.diff_by_base_attributes(base, head).await?;
    let mut pieces = vec![];
    let mut unread = vec![];
    for file in &diff.0 {
        match aside::reason(file, marked.contains(&file.path)) {
            Some(why) => unread.push(Unread { what: file.path.clone(), why }),
            None => {
                let patches =
                    file.pieces(PART_BYTES).into_iter().flat_map(|patch| within_a_part(&patch, file.header()));
                pieces.extend(patches.map(|patch| Piece { path: file.path.clone(), patch }));
            }
        }
    }
    Ok((diff, pieces, unread))
}

/// A piece is too long only for a single line's sake, and that line is then cut.
fn within_a_part(patch: &str, header: &str) -> Vec<String> {
    let mut rest = patch;
    let mut start = String::new();
    let mut cuts = vec![];
    while rest.len() > PART_BYTES + PART_BYTES / 10 {
        let cut;
        (cut, rest) = rest.split_at(rest.floor_char_boundary(PART_BYTES));
        cuts.push(format!("{start}{cut}\n"));
        start = format!("{header}(A long line goes on.)\n");
    }
    cuts.push(start + rest);
    cuts
}

/// The indexes of the pieces in each part. Neighbours stay together.
pub fn pack<'a>(pieces: impl Iterator<Item = (usize, &'a Piece)>) -> Vec<Vec<usize>> {
    let mut parts: Vec<Vec<usize>> = vec![];
    let mut room: usize = 0;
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
