//! What counts as a `command` agent's answer, and what it is given.

use crate::sandbox::Sandbox;
use crate::support::{has, text, turn};

fn first_turn(script: &str) -> serde_json::Value {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", script);
    turn(&sandbox.round_table(&["--rounds", "1"]), "round/1", "ann").clone()
}

#[test]
fn the_answer_is_stdout_less_escapes_and_trailing_blank_space() {
    let turn = first_turn(
        r#"echo noise >&2; printf '  a\tb  \r\n\033[1m**c**\033[0m \346'; sleep 0.05; printf '\227\245\n\n \n'"#,
    );
    assert_eq!(turn["text"], "  a\tb  \r\n**c** 日");
}

#[test]
fn a_large_answer_arrives_whole() {
    let expected: Vec<String> = (1..=200_000).map(|number| number.to_string()).collect();
    assert!(first_turn("seq 200000")["text"] == expected.join("\n"));
}

#[test]
fn an_agent_that_prints_without_end_is_cut_off() {
    has(
        text(&first_turn("yes 'more and more and more and more and more and more and more and more'")["error"]),
        "limit of 16 MiB",
    );
}

#[test]
fn an_agent_has_a_terminal_that_answers_queries_with_nobody_watching() {
    let script = r#"[ -t 2 ] || exit 1; exec </dev/tty; stty raw -echo; printf '\033[3;7H\033[6n' >&2; dd bs=1 count=6 2>/dev/null | tr -d '\033'"#;
    assert_eq!(first_turn(script)["text"], "[3;7R");
}

#[test]
fn an_emoji_that_panics_the_parser_costs_nothing() {
    assert_eq!(first_turn(r#"printf '\033[24;200H⚠️\033[23;200Hy' >&2; echo fine"#)["text"], "fine");
}

#[test]
fn a_command_is_split_like_a_shell_would_but_no_shell_runs_it() {
    let sandbox = Sandbox::table();
    sandbox.program("args", "#!/bin/sh\nprintf '[%s]' \"$@\" \"$MAGUI_RUN\"");
    sandbox.configure(
        r#"agents.args.command = "args 'a b' $HOME ; *""#.replace("agents.args.", "[agents.args]\n").as_str(),
    );
    let run = sandbox.round_table(&["--rounds", "1", "--agents", "args,bob"]);
    assert_eq!(turn(&run, "round/1", "args")["text"], format!("[a b][$HOME][;][*][{}]", text(&run["run"])));
}

#[test]
fn a_cli_without_its_long_lived_mode_is_run_once_for_each_turn() {
    let sandbox = Sandbox::empty();
    let result = r#"{"type":"result","subtype":"success","is_error":false,"result":"one shot","session_id":"s1"}"#;
    let refuse = r#"case "$*" in *--input-format*) echo "error: unknown option" >&2; exit 1;; esac"#;
    sandbox.program(
        "claude",
        &format!("#!/bin/sh\n{refuse}\ncat >/dev/null\necho \"$*\" >> \"$SANDBOX/calls\"\necho '{result}'"),
    );
    let run = sandbox.round_table(&[]);
    assert_eq!(turn(&run, "round/2", "claude#3")["text"], "one shot");
    assert_eq!(sandbox.calls().iter().filter(|call| call.ends_with("--resume s1")).count(), 6);
}

#[test]
fn an_exit_code_of_zero_does_not_make_a_turn_good() {
    for (stream, error) in [
        (r#"{"type":"stream_event","event":{"delta":{"type":"text_delta","text":"half"}}}"#, "stopped before the end"),
        (r#"{"type":"result","subtype":"success","is_error":false,"result":" "}"#, "empty"),
        (
            r#"{"type":"result","subtype":"success","is_error":true,"result":"Not logged in · Please run /login"}"#,
            "claude auth login",
        ),
        (
            r#"{"type":"result","subtype":"success","is_error":false,"result":"half","terminal_reason":"aborted_streaming"}"#,
            "cut short",
        ),
    ] {
        let sandbox = Sandbox::empty();
        let ready = r#"{"type":"control_response"}"#;
        sandbox
            .program("claude", &format!("#!/bin/sh\nread -r hello\necho '{ready}'\nread -r prompt\necho '{stream}'"));
        has(&sandbox.run(&["round-table", "Tabs?"]).exits(1).stderr, error);
    }
}
