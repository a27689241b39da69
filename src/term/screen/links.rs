//! A link stays with its text.

use super::{Screen, Size};
use crate::term::Link;

const OPEN: &str = "\x1b]8;id=1;https://a.test/x;y\x1b\\";
const CLOSE: &str = "\x1b]8;;\x07";

fn after(output: &str) -> Screen {
    let mut screen = Screen::new(Size { rows: 3, cols: 10 });
    output.as_bytes().chunks(3).for_each(|read| screen.defer(read));
    screen.settle();
    screen
}

/// The characters of stored text that lead to the address in `OPEN`.
fn linked(line: &str) -> String {
    let digits = String::from_iter(Link::to(b"https://a.test/x;y").unwrap().digits());
    line.match_indices(&digits).filter_map(|(at, _)| line[..at].chars().next_back()).collect()
}

#[test]
fn only_the_text_between_its_ends_is_linked() {
    let screen = after(&format!("a{OPEN}b \x1b[1m語\x1b[mc{CLOSE}d"));
    assert_eq!((linked(&screen.lines()[0]), screen.contents()), ("b 語c".into(), "ab 語cd".into()));
}

#[test]
fn text_that_is_written_over_a_link_is_plain() {
    assert_eq!(linked(&after(&format!("{OPEN}abc{CLOSE}\rX")).lines()[0]), "bc");
}

#[test]
fn a_link_is_kept_in_the_history_and_through_a_resize() {
    let mut screen = after(&format!("{OPEN}0123456789abc{CLOSE}\r\n\r\n\r\n"));
    assert_eq!(linked(&screen.history_line(0).unwrap()), "0123456789abc");
    screen.resize(Size { rows: 9, cols: 7 });
    assert_eq!(linked(&screen.lines()[0]), "0123456789abc");
    assert_eq!(screen.text_from(0).trim(), "0123456789abc");
}

#[test]
fn text_whose_address_is_too_long_is_plain() {
    let screen = after(&format!("{OPEN}a\x1b]8;;https://{}\x07b", "x".repeat(9000)));
    assert_eq!((linked(&screen.lines()[0]), screen.contents()), ("a".into(), "ab".into()));
}

#[test]
fn a_flood_after_a_link_that_never_ends_still_skips_vt100() {
    let mut screen = after(OPEN);
    "a line\r\n".repeat(20_000).as_bytes().chunks(4096).for_each(|read| screen.defer(read));
    screen.settle();
    assert!(screen.callbacks().history.rows_scrolled < 2000);
}
