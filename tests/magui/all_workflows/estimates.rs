//! The number of calls that the home screen gives is held against what each workflow then makes.

use std::ops::RangeInclusive;

use super::Trial;

/// The numbers in the form's estimate, for the workflow at this place in its list.
fn estimate(trial: &Trial, place: usize, name: &str) -> Vec<u64> {
    let mut terminal = trial.sandbox.open(&[]);
    terminal.see("[x] ann").press("\x1b[Z\x1b[Z").press(&"\x1b[C".repeat(place)).see(&format!("● {name}"));
    // The frame that shows this text was begun after the one with the estimate had ended.
    let screen = terminal.press("\t\tDrawn").see("Drawn").screen();
    let line = screen.lines().find(|line| line.contains("Expect")).unwrap_or_else(|| panic!("{screen}"));
    line.split(' ').filter_map(|word| word.parse().ok()).collect()
}

fn calls_made(trial: &Trial) -> u64 {
    trial.succeeds()["calls"].as_u64().unwrap()
}

#[track_caller]
fn holds(trial: Trial, place: usize, name: &str) {
    let numbers = estimate(&trial, place, name);
    let expected: RangeInclusive<u64> = numbers[0]..=numbers[numbers.len() - 1];
    let made = calls_made(&trial);
    assert!(expected.contains(&made), "{name} made {made} calls, and {expected:?} were expected");
}

#[test]
fn a_round_table_makes_the_calls_of_its_round_and_those_around_it() {
    let trial = Trial::of("round_table");
    assert_eq!(estimate(&trial, 0, "Round table").iter().sum::<u64>(), calls_made(&trial));
}

#[test]
fn ask_makes_the_expected_calls() {
    holds(Trial { words: &["ask", "-"], ..Trial::of("ask") }, 1, "Ask");
}

#[test]
fn the_other_workflows_make_the_expected_calls() {
    for (place, name) in (2..).zip(["Send", "Route", "Pipeline", "Supervise", "Collab", "Race", "Review", "Fix"]) {
        holds(Trial::of(name.to_lowercase().leak()), place, name);
    }
}
