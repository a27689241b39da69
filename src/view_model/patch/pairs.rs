//! Finds which added line is an edit of which removed one, and lines the two sides up.

use std::ops::Range;

use super::{LineKind, Patch};

/// How many added lines are tried for each removed one.
const REACH: usize = 12;
/// The share of their words that two lines have in common, at least, if one is an edit of the other.
const MIN_LIKENESS: f32 = 0.3;

/// One row of the side-by-side layout. A line that is not a change is on both sides.
#[derive(Clone, Copy, PartialEq)]
pub struct Pair {
    pub left: Option<usize>,
    pub right: Option<usize>,
}

pub fn fill(patch: &mut Patch) {
    let mut at = 0;
    while at < patch.lines.len() {
        let run =
            |from: usize, kind| from..from + patch.lines[from..].iter().take_while(|line| line.kind == kind).count();
        let removed = run(at, LineKind::Removed);
        let added = run(removed.end, LineKind::Added);
        if added.end == at {
            push(patch, Pair { left: Some(at), right: Some(at) });
            at += 1;
        } else {
            at = added.end;
            line_up(patch, removed, added);
        }
    }
}

fn line_up(patch: &mut Patch, mut removed: Range<usize>, mut added: Range<usize>) {
    for (old, new) in edits(patch, removed.clone(), added.clone()) {
        push_unrelated(patch, removed.start..old, added.start..new);
        push(patch, Pair { left: Some(old), right: Some(new) });
        patch.lines[old].partner = Some(new);
        patch.lines[new].partner = Some(old);
        removed.start = old + 1;
        added.start = new + 1;
    }
    push_unrelated(patch, removed, added);
}

/// Each removed line that was edited, with what it became, in order.
fn edits(patch: &Patch, removed: Range<usize>, added: Range<usize>) -> Vec<(usize, usize)> {
    if removed.is_empty() {
        return vec![];
    }
    let added_words: Vec<u128> = added.clone().map(|line| word_set(patch.text(line))).collect();
    let mut edits = vec![];
    let mut next = 0;
    for old in removed {
        let words = word_set(patch.text(old));
        let candidates =
            (next..added_words.len()).take(REACH).map(|index| (likeness(words, added_words[index]), index));
        // Of equals, `max_by` takes the last, which is to be the nearest.
        let best = candidates.rev().max_by(|one, other| one.0.total_cmp(&other.0));
        if let Some((_, index)) = best.filter(|(likeness, _)| *likeness >= MIN_LIKENESS) {
            edits.push((old, added.start + index));
            next = index + 1;
        }
    }
    edits
}

/// A bit for each word's hash, so that comparing two lines takes a few instructions. A line with no words, such as a
/// closing bracket, is one word.
fn word_set(text: &str) -> u128 {
    let bit = |word: &str| {
        let hash = word.bytes().fold(7_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x9e37_79b1));
        1_u128 << (hash >> 25)
    };
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(bit).reduce(|set, bit| set | bit).unwrap_or_else(|| bit(text.trim()))
}

fn likeness(one: u128, other: u128) -> f32 {
    (one & other).count_ones() as f32 / (one | other).count_ones() as f32
}

fn push_unrelated(patch: &mut Patch, mut removed: Range<usize>, mut added: Range<usize>) {
    while !removed.is_empty() || !added.is_empty() {
        push(patch, Pair { left: removed.next(), right: added.next() });
    }
}

fn push(patch: &mut Patch, pair: Pair) {
    for line in [pair.left, pair.right].into_iter().flatten() {
        patch.lines[line].pair = patch.pairs.len();
    }
    patch.pairs.push(pair);
}
