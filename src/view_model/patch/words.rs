//! Which words differ between a line and its edited form.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{LineKind, Patch};

/// Comparing takes the square of this at worst, and is done for each line in sight.
const MAX_TOKENS: usize = 400;

/// The bytes of a line's text that its partner lacks.
pub fn changed_words(patch: &Patch, line: usize) -> Vec<Range<usize>> {
    let Some(partner) = patch.lines[line].partner else { return vec![] };
    // Always old against new, so that the marks on the two lines agree.
    if patch.lines[line].kind == LineKind::Removed {
        differences(patch.text(line), patch.text(partner)).0
    } else {
        differences(patch.text(partner), patch.text(line)).1
    }
}

fn differences(old: &str, new: &str) -> (Vec<Range<usize>>, Vec<Range<usize>>) {
    let old_tokens = tokens(old);
    let new_tokens = tokens(new);
    let mut changed = (vec![], vec![]);
    if old_tokens.len().max(new_tokens.len()) > MAX_TOKENS {
        return changed;
    }
    for operation in capture_diff_slices(Algorithm::Myers, &old_tokens, &new_tokens) {
        if operation.tag() != DiffTag::Equal {
            mark(&mut changed.0, old, &old_tokens, operation.old_range());
            mark(&mut changed.1, new, &new_tokens, operation.new_range());
        }
    }
    changed
}

/// Marks that only a space parts become one.
fn mark(marks: &mut Vec<Range<usize>>, text: &str, tokens: &[&str], changed: Range<usize>) {
    if changed.is_empty() {
        return;
    }
    let offset = |token: usize| tokens[..token].iter().map(|token| token.len()).sum::<usize>();
    let bytes = offset(changed.start)..offset(changed.end);
    match marks.last_mut() {
        Some(last) if text[last.end..bytes.start].trim().is_empty() => last.end = bytes.end,
        _ => marks.push(bytes),
    }
}

/// Whole words, and every other character alone. It stops once there are too many to compare.
fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = vec![];
    while let Some(first) = text.chars().next().filter(|_| tokens.len() <= MAX_TOKENS) {
        let word = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
        let (token, rest) = text.split_at(word.max(first.len_utf8()));
        tokens.push(token);
        text = rest;
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_words_are_marked_and_neighbours_are_joined() {
        let old = "let größe = count(a, b); // so be it";
        let new = "let größer = count(a); // as it is it";
        let (removed, added) = differences(old, new);
        assert_eq!(removed.into_iter().map(|bytes| &old[bytes]).collect::<Vec<_>>()[..2], ["größe", ", b"]);
        assert_eq!(added.into_iter().map(|bytes| &new[bytes]).next(), Some("größer"));
        let (removed, added) = differences("a one two z", "a six ten z");
        assert_eq!(
            (removed.as_slice(), added.as_slice()),
            (std::slice::from_ref(&(2..9)), std::slice::from_ref(&(2..9)))
        );
    }
}
