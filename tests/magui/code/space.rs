//! What gets the room on the screen, and what is folded to a line.

use super::{confirms, finding, finds, numbered, race};
use crate::dashboard::screens::small;
use crate::sandbox::Sandbox;
use crate::support::{Terminal, has, lacks};

const TITLE: &str = "A prompt is pasted twice when the CLI redraws its input line";

/// A review that waits at its findings. The second has `TITLE`, so only the table shows that.
fn at_findings() -> (Sandbox, Terminal) {
    let sandbox = Sandbox::with_bug();
    let found = finds(&[finding("critical", 20, "The bug"), finding("minor", 35, TITLE)]);
    sandbox.all_cast(&[("verify/*", &confirms(None))]);
    sandbox.casts("ann", &[("review/*", &format!("echo 'I read it.'; {found}"))]);
    let mut terminal = sandbox.open(&["review"]);
    terminal.see("1 blocking finding.");
    (sandbox, terminal)
}

#[test]
fn finished_reviewers_give_way_to_the_findings() {
    let (_sandbox, mut terminal) = at_findings();
    let rows = ["1 ann", "2 bob", "3 cy", "Moderator"].map(|title| terminal.find(title).0);
    assert_eq!(rows, [1, 2, 3, 4]);
}

#[test]
fn a_folded_seat_opens_at_its_digit_and_folds_when_the_focus_leaves() {
    let (_sandbox, mut terminal) = at_findings();
    terminal.press("1").see("I read it.").press("2").see_no("I read it.");
}

#[test]
fn a_folded_seat_opens_at_a_click() {
    let (_sandbox, mut terminal) = at_findings();
    let line = terminal.find("1 ann");
    terminal.drag(line, line).see("I read it.");
}

#[test]
fn a_findings_title_is_whole_at_120_columns() {
    let (_sandbox, mut terminal) = at_findings();
    has(&terminal.screen(), TITLE);
}

#[test]
fn a_race_on_the_smallest_screen_shows_the_changed_lines_of_the_chosen_result() {
    let sandbox = Sandbox::repository();
    for name in ["ann", "bob", "cy"] {
        let change = format!("printf '{}' > code.txt; echo Done.", numbered(20, &format!("by {name}")));
        sandbox.casts(name, &[("implement", &change), ("rank", r#"echo '{"ranking": [1, 2]}'"#)]);
    }
    let mut terminal = small(&sandbox, &["race", "Answer"]);
    terminal.see("Apply a result");
    let shows_chosen = |screen: &vt100::Screen| {
        let text = screen.contents();
        ["ann", "bob", "cy"]
            .into_iter()
            .find(|name| text.contains(&format!("▸ {name}")) && text.contains(&format!("+by {name}")))
    };
    terminal.until("the first result", |screen| shows_chosen(screen).is_some());
    let first = shows_chosen(&terminal.cells());
    terminal.press("j").until("the second", |screen| shows_chosen(screen).is_some_and(|name| Some(name) != first));
}

#[test]
fn tests_that_have_passed_are_a_line_while_agents_work() {
    let sandbox = race::field();
    sandbox.casts("cy", &[("implement", "echo begun; hold never")]);
    let mut terminal = sandbox.open(&["race", "Answer", "--test=true"]);
    lacks(&terminal.see("begun").see("  4 Tests  ✓ passed").screen(), "╭ 4 Tests");
}

#[test]
fn tests_that_fail_get_a_pane() {
    let sandbox = race::field();
    sandbox.casts("cy", &[("implement", "echo begun; hold never")]);
    let mut terminal = sandbox.open(&["race", "Answer", "--test=seq -f 'case %g broke' 3; exit 1"]);
    terminal.see("begun").see("╭ 4 Tests").see("case 2 broke");
}
