//! What agents in `magui panes` are doing, and their conversations after a restart.

use rustix::process::Signal;

use super::HAND_BACK;
use crate::sandbox::{Sandbox, signal};
use crate::support::until;

/// Reports each line that is typed as its state. `save` saves its conversation, and `clear` moves it to another.
const CLAUDE: &str = r#"#!/bin/sh
echo "$*" >> "$SANDBOX/started"
id=$2
report() { echo "{\"sessionId\": \"$id\"}" > "$HOME/.claude/sessions/$$.json"; printf '\033]7501;state=%s\033\\' "$1"; }
report idle
while read -r line; do
    case $line in
    save) echo '{}' > "$HOME/.claude/projects/here/$id.jsonl"; echo "SA""VED" ;;
    clear) id=00000000-0000-4000-8000-000000000000 ;;
    *) report "$line" ;;
    esac
done"#;

fn with_claude() -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.program("claude", CLAUDE);
    ["sessions", "projects/here"].iter().for_each(|folder| sandbox.write(&format!("home/.claude/{folder}/keep"), ""));
    sandbox
}

/// Kills the run, resumes it, and returns the arguments of the first start and of the second.
fn arguments_around_a_crash(sandbox: &Sandbox) -> [String; 2] {
    signal(sandbox.host().unwrap(), Signal::KILL);
    sandbox.reaches("interrupted");
    let _terminal = sandbox.open(&["resume"]);
    until("a second start", || sandbox.read("started").matches('\n').count() == 2);
    let started = sandbox.read("started");
    let (first, second) = started.trim_end().split_once('\n').unwrap();
    [first.to_owned(), second.to_owned()]
}

#[test]
fn a_pane_shows_whether_its_agent_is_idle_working_or_asking() {
    let sandbox = with_claude();
    let mut terminal = sandbox.open(&["panes", "claude"]);
    terminal.see("○ idle").press("working\r").see("● working").press("blocked:kind=permission\r").see("◆ needs you");
}

#[test]
fn the_run_waits_only_while_an_agent_needs_the_user() {
    let sandbox = with_claude();
    let mut terminal = sandbox.open(&["panes", "claude"]);
    terminal.see("○ idle").press("blocked:kind=permission\r");
    sandbox.reaches("waiting");
    assert_eq!(sandbox.newest()["seats"][0]["status"], "needs_user");
    terminal.press("\x04").see("✓ exited");
    sandbox.reaches("running");
}

#[test]
fn a_dialog_of_gemini_needs_the_user_though_its_title_says_ready() {
    let sandbox = Sandbox::empty();
    sandbox.program("gemini", "#!/bin/sh\nprintf '\\033]0;◇  Ready\\007 │ ● 1. Trust folder │\\n'; cat");
    sandbox.open(&["panes", "gemini"]).see("◆ needs you");
}

#[test]
fn a_dialog_of_gemini_above_its_input_line_has_been_answered() {
    let sandbox = Sandbox::empty();
    let screen = r"\033]0;◇  Ready\007 │ ● 1. Trust folder │\n > half a line";
    sandbox.program("gemini", &format!("#!/bin/sh\nprintf '{screen}'; cat"));
    sandbox.open(&["panes", "gemini"]).see("○ idle");
}

#[test]
fn attaching_gives_the_keys_to_the_pane_that_needs_the_user() {
    let sandbox = with_claude();
    let mut terminal = sandbox.open(&["panes", "claude", "claude"]);
    terminal.until("both to start", |screen| screen.contents().matches("○ idle").count() == 2);
    terminal.press(HAND_BACK).press("2\rblocked\r").see("◆ needs you").press(HAND_BACK).press("d").exits(0);
    sandbox.open(&["attach"]).see("◆ needs you ▸ typing");
}

#[test]
fn a_resume_reopens_the_conversation() {
    let sandbox = with_claude();
    let mut terminal = sandbox.open(&["panes", "claude"]);
    terminal.see("○ idle").press("save\r").see("SAVED");
    let [first, second] = arguments_around_a_crash(&sandbox);
    assert_eq!(second, first.replace("--session-id", "--resume"));
}

#[test]
fn a_resume_reopens_the_conversation_that_the_user_moved_to() {
    let sandbox = with_claude();
    let mut terminal = sandbox.open(&["panes", "claude"]);
    terminal.see("○ idle").press("save\rclear\rsave\rworking\r").see("● working");
    let [_, second] = arguments_around_a_crash(&sandbox);
    assert_eq!(second, "--resume 00000000-0000-4000-8000-000000000000");
}

#[test]
fn a_resume_begins_anew_where_no_conversation_was_saved() {
    let sandbox = with_claude();
    let mut terminal = sandbox.open(&["panes", "claude"]);
    terminal.see("○ idle");
    let [first, second] = arguments_around_a_crash(&sandbox);
    assert!(second.starts_with("--session-id") && second != first, "{second}");
}

#[test]
fn a_command_that_chooses_its_conversation_is_left_alone() {
    let sandbox = with_claude();
    sandbox.write_config("[agents.claude]\ncli = 'claude'\ncommand = 'claude --continue'");
    sandbox.open(&["panes", "claude"]).see("○ idle");
    assert_eq!(sandbox.read("started"), "--continue\n");
}

#[test]
fn the_inbox_counts_a_pane_as_idle_working_or_in_need() {
    let sandbox = with_claude();
    let mut pane = sandbox.open(&["panes", "claude"]);
    pane.see("○ idle");
    let mut inbox = sandbox.open(&[]);
    inbox.see("1 idle").see_no("1 working");
    pane.press("working\r");
    inbox.see("1 working");
    pane.press("blocked:kind=permission\r");
    inbox.see("1 needs you");
}
