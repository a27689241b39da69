//! Any program with a prompt as an agent, and the ways in which typing into one can go wrong.

use super::{AFTER_ROUND_1, AT_CAST, HAND_BACK};
use crate::sandbox::Sandbox;
use crate::support::{has, lacks, text, turn};

/// The agent `repl`, which runs `before` once and `answer` for each `$line`, numbered `$n`.
fn with_repl(before: &str, answer: &str, settings: &str) -> Sandbox {
    let sandbox = Sandbox::table();
    let each = format!("n=$((n+1)); printf '%s\\n' \"$line\" >> heard; {answer}");
    sandbox.program("repl", &format!("#!/bin/sh\n{before}\nwhile printf 'repl> '; IFS= read -r line; do {each}; done"));
    sandbox.configure(&format!("[agents.repl]\nprotocol = 'interactive'\ncommand = 'repl'\n{settings}"));
    sandbox
}

fn answer_of(sandbox: &Sandbox, prompt: &str) -> String {
    text(&sandbox.run(&["send", "repl", prompt, "--json"]).exits(0).json()["turns"][0]["text"]).to_owned()
}

#[test]
fn its_instructions_come_first_and_a_prompt_is_one_message_that_no_shell_sees() {
    let sandbox = with_repl("", "echo \"answer $n\"; seq 100", "instructions = 'Be brief.'");
    let long = "語 word".repeat(2000);
    let numbers: String = (1..=100).map(|number| format!("\n{number}")).collect();
    assert_eq!(answer_of(&sandbox, &format!("one\n$(echo x > ran) {long}")), format!("answer 2{numbers}"));
    sandbox.holds("heard", &format!("Be brief.\none $(echo x > ran) {long}\n"));
    assert!(!sandbox.path("project/ran").exists());
}

#[test]
fn a_program_that_exits_fails_its_turn() {
    let sandbox = with_repl("", "echo 'out of fuel'; exit 4", "");
    let run = sandbox.run(&["send", "repl", "echo x > ran", "--json"]).exits(1).json();
    has(text(&run["turns"][0]["error"]), "out of fuel");
    assert!(!sandbox.path("project/ran").exists());
}

#[test]
fn a_ready_pattern_can_be_given() {
    let sandbox = with_repl("", "printf 'a > '; sleep 6; echo b", "ready = '^repl> $'");
    assert_eq!(answer_of(&sandbox, "Hello"), "a > b");
}

#[test]
fn neither_quiet_nor_the_last_turns_answer_is_taken_for_an_answer() {
    let sandbox =
        with_repl("", "[ $n = 2 ] && sleep 3 && printf 'Working 50%%' && sleep 2 && echo; echo \"answer $n\"", "");
    let run = sandbox.round_table(&["--agents", "repl,bob"]);
    assert_eq!(turn(&run, "round/1", "repl")["text"], "answer 1");
    assert_eq!(turn(&run, "round/2", "repl")["text"], "Working 50%\nanswer 2");
}

#[test]
fn a_clock_that_repaints_does_not_keep_it_busy() {
    let clock = r"printf '\n\n'; (i=0; while sleep 0.1; do i=$((i+1)); printf '\0337\033[1;1H%s\0338' $i; done) &";
    assert_eq!(answer_of(&with_repl(clock, "echo heard", ""), "Hello"), "heard");
}

#[test]
fn an_enter_that_is_swallowed_is_sent_again_and_the_text_is_not() {
    let sandbox = with_repl("", "", "");
    let take = |count, file| format!("dd bs=1 count={count} 2>/dev/null >> {file}");
    let (paste, enter) = (take(17, "heard"), take(1, "heard"));
    let draw = r"printf '\033[?2004hrepl> '";
    let answer = r"printf '\r\nheard\r\nrepl> '";
    sandbox.program(
        "repl",
        &format!("#!/bin/sh\nstty raw -echo; {draw}; {paste}; printf Hello; {enter}; {enter}; {answer}; cat >> heard"),
    );
    assert_eq!(answer_of(&sandbox, "Hello"), "heard");
    sandbox.holds("heard", "\x1b[200~Hello\x1b[201~\r\r");
}

#[test]
fn a_dialog_is_left_to_the_user() {
    let dialog = r"printf 'Trust this folder?\n❯ No, exit\n  Yes\n'; read reply; echo $reply > replied";
    let sandbox = with_repl(dialog, "echo 'heard it'", "");
    let mut terminal = sandbox.open(&["send", "repl", "Hello"]);
    terminal.see("No, exit").see("◆ needs you").receives("\x07");
    assert!(!sandbox.path("project/replied").exists());
    terminal.press("t").see("▸ typing").press("yes\r").see("repl>").press(HAND_BACK).see("heard it").see("✓ done");
    sandbox.holds("replied", "yes\n");
}

#[test]
fn a_half_written_line_is_not_typed_over() {
    let sandbox = with_repl("", "echo \"answer $n\"", "");
    let mut terminal = sandbox.open(&["round-table", "Tabs?", "--agents=repl,bob,cy"]);
    terminal.see(AT_CAST).press("c").see(AFTER_ROUND_1).press("t").see("▸ typing").press("half > ").see("repl> half >");
    terminal.press(HAND_BACK).press("c").see("◆ needs you");
    lacks(&sandbox.read("project/heard"), "round 2");
    terminal.press("t").see("▸ typing").press("whole\r").see("answer 2").press(HAND_BACK).see("synthesis/2?");
    has(&sandbox.read("project/heard"), "\nhalf > whole\n");
    assert_eq!(turn(&sandbox.newest(), "round/2", "repl")["text"], "answer 3");
}
