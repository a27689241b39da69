//! Telling when two findings are one.

use crate::model::Finding;

const NEAR_LINES: u32 = 2;

/// One list, the gravest first, in which what several agents raised stands once.
pub fn merge(raised: Vec<Finding>) -> Vec<Finding> {
    let mut merged: Vec<Finding> = vec![];
    for finding in raised {
        // One agent's two findings are two, unless they are the very same.
        let is_same = |known: &&mut Finding| match known.raised_by.contains(&finding.raised_by[0]) {
            true => (&known.path, known.line, &known.title) == (&finding.path, finding.line, &finding.title),
            false => known.path == finding.path && is_near(known, &finding) && likeness(known, &finding) >= 0.6,
        };
        match merged.iter_mut().find(is_same) {
            Some(known) => absorb(known, finding),
            None => merged.push(finding),
        }
    }
    merged.sort_by(|a, b| (a.severity, &a.path, a.line).cmp(&(b.severity, &b.path, b.line)));
    (1..).zip(&mut merged).for_each(|(id, finding)| finding.id = id);
    merged
}

/// Nothing that the other said is lost, in case they were not the same after all.
pub fn absorb(known: &mut Finding, other: Finding) {
    if (&known.title, &known.detail) != (&other.title, &other.detail) {
        let title =
            if known.title == other.title { String::new() } else { format!(" {}.", other.title.trim_end_matches('.')) };
        known.detail = format!("{}\n\n{} adds:{title} {}", known.detail, other.raised_by.join(", "), other.detail)
            .trim()
            .to_owned();
    }
    known.severity = known.severity.min(other.severity);
    for agent in other.raised_by {
        known.raised_by.extend(Some(agent).filter(|agent| !known.raised_by.contains(agent)));
    }
}

/// Takes from an earlier review's findings the one that is this one. Lines move between commits, so a very like
/// title is enough.
pub fn take_match<T>(earlier: &mut Vec<T>, finding: &Finding, as_finding: impl Fn(&T) -> &Finding) -> Option<T> {
    let fits = |old: &Finding| {
        old.path == finding.path && likeness(old, finding) >= if is_near(old, finding) { 0.6 } else { 0.85 }
    };
    let candidates = earlier.iter().map(as_finding).enumerate().filter(|(_, old)| fits(old));
    let (index, _) = candidates.min_by_key(|(_, old)| {
        (old.title != finding.title, old.line.unwrap_or(0).abs_diff(finding.line.unwrap_or(0)))
    })?;
    Some(earlier.remove(index))
}

fn is_near(a: &Finding, b: &Finding) -> bool {
    a.line.zip(b.line).map_or(a.line == b.line, |(a, b)| a.abs_diff(b) <= NEAR_LINES)
}

fn likeness(a: &Finding, b: &Finding) -> f64 {
    strsim::sorensen_dice(&a.title.to_lowercase(), &b.title.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Severity;

    #[test]
    fn the_same_fault_is_merged_and_another_on_its_line_is_not() {
        let finding = |agent: &str, line, title: &str, severity| Finding {
            raised_by: vec![agent.into()],
            path: Some("a".into()),
            line: Some(line),
            title: title.into(),
            severity,
            ..Finding::default()
        };
        let merged = merge(vec![
            finding("ann", 10, "Division by zero on an empty list", Severity::Major),
            finding("bob", 11, "Division by zero when the list is empty", Severity::Critical),
            finding("cy", 10, "The total overflows", Severity::Major),
            finding("cy", 90, "Division by zero on an empty list", Severity::Major),
        ]);
        let facts: Vec<_> = merged.iter().map(|finding| (finding.severity, finding.raised_by.join("+"))).collect();
        assert_eq!(
            facts,
            [(Severity::Critical, "ann+bob".into()), (Severity::Major, "cy".into()), (Severity::Major, "cy".into())]
        );
    }
}
