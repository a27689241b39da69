//! Links reach the user's terminal.

use super::{HAND_BACK, after_round_1};
use crate::sandbox::Sandbox;
use crate::support::{Terminal, lacks, until};

/// Waits until the terminal has been sent this text as a link to this address.
fn gets_link(terminal: &Terminal, text: &str, address: &str) {
    let [text, address] = [text, address].map(regex_lite::escape);
    let pattern =
        format!(r"\x1b\]8;id=magui-\d+;{address}\x1b\\(\x1b\[[0-9;]*m)?{text}(\x1b\[[0-9;]*[CH])?\x1b\]8;;\x1b\\");
    let pattern = regex_lite::Regex::new(&pattern).unwrap();
    until("the link", || pattern.is_match(&terminal.output()));
}

#[test]
fn a_link_that_a_program_prints_is_a_link_when_it_is_scrolled_back_to() {
    let sandbox = Sandbox::empty();
    let link = |name: &str| format!("\x1b]8;;https://a.test/{name}\x07{}\x1b]8;;\x07\n", name.to_uppercase());
    sandbox.write("project/text", format!("{}{}{}", link("old"), "-\n".repeat(100), link("new")));
    let mut terminal = sandbox.open_panes(&["cat text; cat"]);
    gets_link(&terminal, "NEW", "https://a.test/new");
    terminal.see("▸ typing").press(HAND_BACK).press("\x1b[H");
    gets_link(&terminal, "OLD", "https://a.test/old");
}

#[test]
fn a_link_in_an_answer_cannot_carry_terminal_codes() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", "echo '[Guide&#27;c](https://a.test/&#7;&#27;]52;c;eA==&#7;)'");
    let terminal = after_round_1(&sandbox);
    gets_link(&terminal, "Guidec", "https://a.test/%07%1B]52;c;eA==%07");
    ["\x1b]52", "\x1bc"].iter().for_each(|code| lacks(&terminal.output(), code));
}
