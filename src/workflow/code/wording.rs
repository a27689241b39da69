//! Words that the reports of several workflows share.

use crate::engine::Run;
use crate::model::{Execution, format, text};

/// What may be wrong with work that is unresolved.
pub const UNRESOLVED: &str = "Its tests fail or were changed, or blocking findings remain.";

/// The end of a command's output, as a block of Markdown.
pub fn last_words(execution: &Execution) -> String {
    let lines: Vec<&str> = execution.output.lines().collect();
    lines[lines.len().saturating_sub(20)..].iter().map(|line| format!("    {line}")).collect::<Vec<_>>().join("\n")
}

/// How the tests went, and what bears on how far to trust that.
pub fn tests_in_words(tests: Option<&Execution>, flags: &[String]) -> String {
    let tests = tests.map_or("Not tested.".to_owned(), |tests| {
        format!("`{}` {}.", text::one_line(&tests.command, 60), tests.verdict())
    });
    flags.iter().fold(tests, |words, flag| format!("{words} Note, {flag}."))
}

/// The calls of the whole run, and what each seat has used, where that is known.
pub fn cost_list(run: &Run) -> String {
    let state = run.state();
    let figures = |usage| {
        let known = format::usage(usage);
        if known.is_empty() { "no tokens or cost reported".to_owned() } else { known.join(", ") }
    };
    let asked = state.seats.values().filter(|held| held.step.is_some() && held.seat.helps.is_none());
    let seats: String = asked.map(|held| format!("\n- {}: {}", held.label(), figures(held.usage))).collect();
    format!("{}, {}.\n{seats}", format::plural(state.calls as usize, "call"), figures(state.usage))
}
