//! Telling when two findings are one bug, and matching a review's findings with earlier ones.

use super::likeness::Terms;
use crate::model::Finding;

// The three levels of likeness. docs/findings.md says how well they do.
/// From here on, two findings near each other are one bug, and nobody is asked.
pub const SURE: f64 = 0.45;
/// From here on they are one bug, unless the moderator says otherwise.
pub const LIKELY: f64 = 0.31;
/// From here on the moderator is asked, wherever they are.
const POSSIBLE: f64 = 0.15;

const NEAR_LINES: u32 = 10;
/// Findings this close are worth asking about, whatever their words.
const SAME_SPOT_LINES: u32 = 2;

/// A place that is not given may be anywhere.
pub fn is_near(a: &Finding, b: &Finding) -> bool {
    a.path.is_none() || b.path.is_none() || a.path == b.path && distance(a, b) <= NEAR_LINES
}

pub fn distance(a: &Finding, b: &Finding) -> u32 {
    a.line.zip(b.line).map_or(0, |(a, b)| a.abs_diff(b))
}

pub fn may_be_same(a: &Finding, b: &Finding, likeness: f64) -> bool {
    let has_lines = a.line.is_some() && b.line.is_some();
    likeness >= POSSIBLE || has_lines && a.path == b.path && distance(a, b) <= SAME_SPOT_LINES
}

/// Reviewers are asked to keep the title of a finding that still holds.
pub fn is_repeat(old: &Finding, new: &Finding) -> bool {
    old.path == new.path && old.title == new.title && is_near(old, new)
}

/// How well a finding fits as the same bug as an earlier one, if it does. Lines move between commits, so very like
/// words are enough anywhere in the file.
pub fn fit(old: &Finding, new: &Finding) -> Option<f64> {
    fit_from(old, new, if is_near(old, new) { LIKELY } else { SURE })
}

/// As `fit`, for a finding that the user dismissed. A wrong match would let a bug pass, so this asks for more.
pub fn fit_with_dismissed(old: &Finding, new: &Finding) -> Option<f64> {
    // A recalled finding has the line that its code is on now.
    let is_elsewhere = old.is_recalled() && !is_near(old, new);
    fit_from(old, new, if is_elsewhere { f64::INFINITY } else { SURE })
}

/// A repeat fits best, then what the moderator matched, and then what has at least the `needed` likeness.
fn fit_from(old: &Finding, new: &Finding, needed: f64) -> Option<f64> {
    let likeness = || Terms::of(old).likeness(&Terms::of(new));
    match new.was_judged_same_as(old) {
        _ if is_repeat(old, new) => Some(3.0),
        Some(true) => Some(1.0 + likeness()),
        None if old.path == new.path => Some(likeness()).filter(|&likeness| likeness >= needed),
        Some(false) | None => None,
    }
}

/// For each finding, the index of the earlier one that is the same bug. The best fits are settled first, and an
/// earlier finding is matched once at most.
pub fn match_earlier<'a>(
    findings: &[Finding],
    earlier: impl IntoIterator<Item = &'a Finding>,
    fit: impl Fn(&Finding, &Finding) -> Option<f64>,
) -> Vec<Option<usize>> {
    let mut fits = vec![];
    for (old_index, old) in earlier.into_iter().enumerate() {
        for (new_index, new) in findings.iter().enumerate() {
            fits.extend(fit(old, new).map(|fit| (fit, distance(old, new), old_index, new_index)));
        }
    }
    fits.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    let mut matches = vec![None; findings.len()];
    for (_, _, old_index, new_index) in fits {
        if matches[new_index].is_none() && !matches.contains(&Some(old_index)) {
            matches[new_index] = Some(old_index);
        }
    }
    matches
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finding(line: u32, title: &str) -> Finding {
        Finding { path: Some("a".into()), line: Some(line), title: title.into(), ..Finding::default() }
    }

    #[test]
    fn a_like_finding_does_not_take_the_match_of_a_repeat() {
        let earlier = [finding(10, "Division by zero on an empty list")];
        let findings = [finding(10, "Division by zero on an empty map"), earlier[0].clone()];
        assert_eq!(match_earlier(&findings, &earlier, fit), [None, Some(0)]);
    }

    #[test]
    fn a_finding_whose_lines_have_moved_is_matched() {
        let earlier = [finding(10, "The total overflows"), finding(12, "Division by zero on an empty list")];
        let findings = [finding(90, "Division by zero when the list is empty")];
        assert_eq!(match_earlier(&findings, &earlier, fit), [Some(1)]);
    }
}
