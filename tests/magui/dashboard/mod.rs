//! The dashboard through a PTY.

mod attaching;
mod inbox;
mod interactive;
mod keyboards;
mod links;
mod looks;
mod new_run;
mod palette;
mod pane_agents;
mod panes;
mod questions;
mod reading;
mod resting;
pub mod screens;
mod steering;
mod table;
mod terminals;
mod tool_calls;
mod ways_in;

use crate::sandbox::{PANELIST, Sandbox};
use crate::support::Terminal;

const ESC: &str = "\x1b[27u";
const HAND_BACK: &str = "\x1d";
pub const AT_CAST: &str = "Start with these roles?";
pub const AFTER_ROUND_1: &str = "Next: Question after synthesis/1?";

pub fn open_table(sandbox: &Sandbox) -> Terminal {
    let mut terminal = sandbox.open(&["round-table", "Tabs or spaces?"]);
    terminal.see(AT_CAST);
    terminal
}

/// A table in round 1, with cy still writing until "go" is released.
pub fn mid_round() -> (Sandbox, Terminal) {
    let sandbox = Sandbox::table();
    let terminal = mid_round_in(&sandbox);
    (sandbox, terminal)
}

pub fn mid_round_in(sandbox: &Sandbox) -> Terminal {
    sandbox.agent("cy", &format!("echo 'I begin'; hold go; {PANELIST}"));
    let mut terminal = open_table(sandbox);
    terminal.press("c").see("I begin").until("two answers", |screen| screen.contents().matches("✓ done").count() == 3);
    terminal
}

#[track_caller]
pub fn assert_restored(terminal: &Terminal) {
    let (screen, output) = (terminal.cells(), terminal.output());
    assert!(!terminal.is_raw() && !screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
    for set in regex_lite::Regex::new(r"\x1b\[\?(\d+)([hl])").unwrap().captures_iter(&output) {
        let usual = if ["7", "25"].contains(&&set[1]) { 'h' } else { 'l' };
        assert!(
            output.rfind(&format!("\x1b[?{}{usual}", &set[1])) >= output.rfind(&set[0]),
            "mode {} was left changed",
            &set[1]
        );
    }
}

/// A table that waits after round 1.
fn after_round_1(sandbox: &Sandbox) -> Terminal {
    let mut terminal = open_table(sandbox);
    terminal.press("c").see(AFTER_ROUND_1);
    terminal
}

impl Sandbox {
    fn open_panes(&self, commands: &[&str]) -> Terminal {
        let args: Vec<&str> = commands.iter().flat_map(|command| ["--cmd", command]).collect();
        self.open(&[&["panes"], &args[..]].concat())
    }

    /// Waits until a file in the project is exactly this.
    #[track_caller]
    pub fn holds(&self, file: &str, contents: &str) {
        let read = || self.read(&format!("project/{file}"));
        crate::support::until(&format!("{} bytes in {file}", contents.len()), || read().len() >= contents.len());
        assert_eq!(read(), contents);
    }
}
