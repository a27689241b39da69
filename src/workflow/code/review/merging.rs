//! Making one finding of all that the reviewers said about one bug.

use std::collections::HashSet;

use super::likeness::Terms;
use super::matching::{LIKELY, SURE, distance, is_near, is_repeat, may_be_same};
use crate::model::{Comparison, Finding, text};

/// What the reviewers raised, in groups that are each one bug.
pub struct Groups {
    raised: Vec<Finding>,
    terms: Vec<Terms>,
    /// For each finding, the index of one in its group that stands for it.
    leaders: Vec<usize>,
    /// For each leader, the findings in its group.
    members: Vec<Vec<usize>>,
    /// The pairs that may be one bug, the most alike first.
    candidates: Vec<Pair>,
}

/// Two findings that the words do not settle.
#[derive(Clone, Copy)]
pub struct Doubt<'a> {
    pub likeness: f64,
    raised: usize,
    other: Other<'a>,
}

#[derive(Clone, Copy)]
enum Other<'a> {
    Raised(usize),
    Earlier(&'a Finding),
}

#[derive(Clone, Copy)]
struct Pair {
    likeness: f64,
    one: usize,
    other: usize,
}

impl Groups {
    /// Groups what is surely the same.
    pub fn new(raised: Vec<Finding>) -> Self {
        let terms: Vec<Terms> = raised.iter().map(Terms::of).collect();
        let mut candidates: Vec<Pair> = (0..raised.len())
            .flat_map(|other| (0..other).map(move |one| (one, other)))
            .map(|(one, other)| Pair { likeness: terms[one].likeness(&terms[other]), one, other })
            .filter(|pair| may_be_same(&raised[pair.one], &raised[pair.other], pair.likeness))
            .collect();
        let apart = |pair: &Pair| distance(&raised[pair.one], &raised[pair.other]);
        candidates.sort_by(|a, b| b.likeness.total_cmp(&a.likeness).then(apart(a).cmp(&apart(b))));
        let leaders = (0..raised.len()).collect();
        let members = (0..raised.len()).map(|index| vec![index]).collect();
        let mut groups = Self { leaders, members, raised, terms, candidates };
        groups.join_alike(SURE, &[]);
        groups
    }

    /// One for each two groups that may be one, and for each group and earlier finding; the most alike first.
    pub fn doubts<'a>(&self, earlier: &[&'a Finding]) -> Vec<Doubt<'a>> {
        let mut doubts = vec![];
        let mut seen = HashSet::new();
        for &pair in &self.candidates {
            let is_open = if self.is_by_one_agent(pair) { pair.likeness >= SURE } else { !self.share_an_agent(pair) };
            let [first, second] = self.leaders_of(pair);
            if first != second && is_open && seen.insert([first, second]) {
                doubts.push(Doubt { likeness: pair.likeness, raised: pair.one, other: Other::Raised(pair.other) });
            }
        }
        for old in earlier.iter().filter(|old| !self.raised.iter().any(|new| is_repeat(old, new))) {
            doubts.extend(self.doubts_about(old));
        }
        doubts.sort_by(|a, b| b.likeness.total_cmp(&a.likeness));
        doubts
    }

    fn doubts_about<'a>(&self, old: &'a Finding) -> Vec<Doubt<'a>> {
        let old_terms = Terms::of(old);
        let mut doubts: Vec<Doubt> = (self.terms.iter().enumerate())
            .map(|(raised, terms)| Doubt { likeness: terms.likeness(&old_terms), raised, other: Other::Earlier(old) })
            .filter(|doubt| may_be_same(old, &self.raised[doubt.raised], doubt.likeness))
            .collect();
        doubts.sort_by(|a, b| b.likeness.total_cmp(&a.likeness));
        let mut seen = HashSet::new();
        doubts.retain(|doubt| seen.insert(self.leaders[doubt.raised]));
        doubts
    }

    pub fn findings_in<'a>(&'a self, doubt: &Doubt<'a>) -> [&'a Finding; 2] {
        match doubt.other {
            Other::Raised(other) => [&self.raised[doubt.raised], &self.raised[other]],
            Other::Earlier(old) => [&self.raised[doubt.raised], old],
        }
    }

    /// One finding for each bug, the gravest first. `answers` say whether a doubt's findings are the same bug, and
    /// the words decide the doubts that have none.
    pub fn merge(mut self, earlier: &[&Finding], answers: &[(Doubt, bool)]) -> Vec<Finding> {
        // A repeat is known by its title, which a merge may replace with another reviewer's.
        for new in &mut self.raised {
            let repeated = earlier.iter().filter(|old| is_repeat(old, new));
            new.comparisons = repeated.map(|old| Comparison::with(old, true)).collect();
        }
        let mut same = vec![];
        let mut different = vec![];
        for &(Doubt { likeness, raised, other }, is_same) in answers {
            match other {
                Other::Raised(other) if is_same => same.push(Pair { likeness, one: raised, other }),
                Other::Raised(other) => different.push(Pair { likeness, one: raised, other }),
                Other::Earlier(old) => self.raised[raised].comparisons.push(Comparison::with(old, is_same)),
            }
        }
        for pair in same {
            // A finding that covers two of another agent's does not make those two one.
            if self.is_by_one_agent(pair) || !self.share_an_agent(pair) {
                self.join(pair, &different);
            }
        }
        self.join_alike(LIKELY, &different);

        let mut merged: Vec<Finding> = (0..self.raised.len()).filter_map(|leader| self.merged(leader)).collect();
        merged.sort_by(|a, b| (a.severity, &a.path, a.line).cmp(&(b.severity, &b.path, b.line)));
        (1..).zip(&mut merged).for_each(|(id, finding)| finding.id = id);
        merged
    }

    /// The gravest finding with a place gives the group its title and place.
    fn merged(&self, leader: usize) -> Option<Finding> {
        let mut members: Vec<Finding> = self.members(leader).map(|index| self.raised[index].clone()).collect();
        members.sort_by_key(|finding| (finding.path.is_none(), finding.line.is_none(), finding.severity));
        members.into_iter().reduce(|mut known, other| {
            absorb(&mut known, other);
            known
        })
    }

    /// Joins groups whose findings are near, and on average at least this alike. The average keeps a chain of like
    /// pairs from joining unlike ends.
    fn join_alike(&mut self, needed: f64, different: &[Pair]) {
        for pair in self.candidates.clone().into_iter().take_while(|pair| pair.likeness >= needed) {
            let [one, other] = [&self.raised[pair.one], &self.raised[pair.other]];
            let is_same = if self.is_by_one_agent(pair) {
                // One agent's two findings are two, unless they are the very same.
                is_repeat(one, other) && one.line == other.line
            } else {
                is_near(one, other) && !self.share_an_agent(pair) && self.average_likeness(pair) >= needed
            };
            if is_same {
                self.join(pair, different);
            }
        }
    }

    fn join(&mut self, pair: Pair, different: &[Pair]) {
        let [kept, gone] = self.leaders_of(pair);
        if kept == gone || different.iter().any(|&apart| self.leaders_of(apart) == [kept, gone]) {
            return;
        }
        for index in std::mem::take(&mut self.members[gone]) {
            self.leaders[index] = kept;
            self.members[kept].push(index);
        }
        self.members[kept].sort_unstable();
    }

    /// The lower one comes first.
    fn leaders_of(&self, pair: Pair) -> [usize; 2] {
        let mut leaders = [self.leaders[pair.one], self.leaders[pair.other]];
        leaders.sort_unstable();
        leaders
    }

    fn members(&self, leader: usize) -> impl Iterator<Item = usize> {
        self.members[leader].iter().copied()
    }

    /// Each finding of the one's group with each of the other's.
    fn across(&self, pair: Pair) -> impl Iterator<Item = (usize, usize)> {
        let [first, second] = self.leaders_of(pair);
        self.members(first).flat_map(move |one| self.members(second).map(move |other| (one, other)))
    }

    fn average_likeness(&self, pair: Pair) -> f64 {
        let all: Vec<f64> =
            self.across(pair).map(|(one, other)| self.terms[one].likeness(&self.terms[other])).collect();
        all.iter().sum::<f64>() / all.len() as f64
    }

    fn is_by_one_agent(&self, pair: Pair) -> bool {
        self.raised[pair.one].raised_by == self.raised[pair.other].raised_by
    }

    fn share_an_agent(&self, pair: Pair) -> bool {
        self.across(pair).any(|(one, other)| self.raised[one].raised_by == self.raised[other].raised_by)
    }
}

/// Nothing that the other said is lost, in case they were not the same after all.
pub fn absorb(known: &mut Finding, other: Finding) {
    let mut words = vec![];
    if other.title != known.title {
        words.push(format!("**{}**", other.title));
    }
    if other.detail != known.detail && !other.detail.is_empty() {
        words.push(other.detail.clone());
    }
    if let Some(suggestion) = other.suggestion.as_ref().filter(|&theirs| known.suggestion.as_ref() != Some(theirs)) {
        match known.suggestion {
            None if known.path == other.path => known.suggestion = Some(suggestion.clone()),
            _ => words.push(suggestion.as_markdown()),
        }
    }
    let is_elsewhere = other.path.is_some() && other.place() != known.place();
    if is_elsewhere || !words.is_empty() {
        let place = if is_elsewhere { format!(" at `{}`", text::one_line(&other.place(), 300)) } else { String::new() };
        let agents = other.raised_by.join(", ");
        let heading =
            if words.is_empty() { format!("{agents} found it{place} too.") } else { format!("{agents} adds{place}:") };
        let paragraphs = [text::with_fence_closed(&known.detail), heading, words.join("\n\n")];
        known.detail = paragraphs.join("\n\n").trim().to_owned();
    }
    known.severity = known.severity.min(other.severity);
    known.comparisons.extend(other.comparisons);
    for agent in other.raised_by {
        if !known.raised_by.contains(&agent) {
            known.raised_by.push(agent);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finding(agent: &str, line: u32, title: &str) -> Finding {
        let raised_by = vec![agent.into()];
        Finding { raised_by, path: Some("a".into()), line: Some(line), title: title.into(), ..Finding::default() }
    }

    fn raisers(merged: &[Finding]) -> Vec<String> {
        merged.iter().map(|finding| finding.raised_by.join("+")).collect()
    }

    #[test]
    fn the_same_fault_is_merged_and_another_on_its_line_is_not() {
        let groups = Groups::new(vec![
            finding("ann", 10, "Division by zero on an empty list"),
            finding("bob", 11, "Division by zero when the list is empty"),
            finding("cy", 10, "The total overflows"),
            finding("cy", 90, "Division by zero on an empty list"),
        ]);
        assert_eq!(raisers(&groups.merge(&[], &[])), ["ann+bob", "cy", "cy"]);
    }

    #[test]
    fn a_fault_that_is_made_twice_is_paired_by_its_lines() {
        let raised = [("ann", 10), ("ann", 14), ("bob", 14), ("bob", 10)];
        let merged = Groups::new(raised.map(|(agent, line)| finding(agent, line, "Leak")).into()).merge(&[], &[]);
        assert_eq!(raisers(&merged), ["ann+bob", "ann+bob"]);
        assert!(merged.iter().all(|finding| finding.detail.is_empty()));
    }

    #[test]
    fn a_repeat_still_matches_when_it_is_merged_under_another_title() {
        let earlier = finding("bob", 10, "Race");
        let elsewhere = Finding { path: Some("b".into()), ..finding("ann", 10, "RACE") };
        let groups = Groups::new(vec![elsewhere, earlier.clone()]);
        let answers: Vec<_> = groups.doubts(&[&earlier]).into_iter().zip([true]).collect();
        let merged = groups.merge(&[&earlier], &answers);
        assert_eq!(merged[0].place(), "b:10");
        assert!(super::super::fit(&earlier, &merged[0]).is_some());
    }

    #[test]
    fn two_findings_that_were_judged_different_are_not_joined_through_a_third() {
        let groups =
            Groups::new(vec![finding("ann", 10, "Leak"), finding("bob", 10, "Race"), finding("cy", 10, "Overflow")]);
        let answers: Vec<_> = groups.doubts(&[]).into_iter().zip([true, true, false]).collect();
        assert_eq!(raisers(&groups.merge(&[], &answers)), ["ann+bob", "cy"]);
    }
}
