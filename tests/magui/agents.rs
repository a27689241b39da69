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
    assert_eq!(sandbox.calls().iter().filter(|call| call.contains("--resume s1")).count(), 6);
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

#[test]
fn a_command_can_take_the_prompt_as_an_argument_or_a_file() {
    let sandbox = Sandbox::table();
    sandbox.program("args", "#!/bin/sh\ncat; printf '[%s]' \"$@\"");
    sandbox.configure(
        "[agents.arg]\ncommand = 'args -m {model} --text={prompt}'\n[agents.file]\ncommand = 'cat {prompt_file}'",
    );
    let awkward = "it's $(touch x) {model} {prompt_file}\n\"two\"";
    assert_eq!(sandbox.run(&["send", "arg:big", awkward]).exits(0).stdout, format!("[-m][big][--text={awkward}]\n"));
    let large = "x".repeat(300_000);
    assert!(sandbox.run_with_input(&["send", "file", "-"], large.as_bytes()).exits(0).stdout.trim_end() == large);
    has(
        &sandbox.run_with_input(&["send", "arg:big", "-"], large.as_bytes()).exits(1).stderr,
        "use {prompt_file} or stdin",
    );
}

#[test]
fn an_unknown_program_is_labelled_and_what_it_changes_is_reported() {
    let sandbox = Sandbox::table();
    ["kept", "edited", "dir/deleted"].iter().for_each(|file| sandbox.write(&format!("project/{file}"), "x"));
    sandbox.agent("bob", "[ $MAGUI_STEP = round/2 ] && { echo y >> edited; rm -r dir; echo z > new; }; echo done");
    let run = sandbox.round_table(&[]);
    assert_eq!(run["seats"][2]["unconfined"], true);
    let warnings = run["warnings"].as_array().unwrap();
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    has(text(&warnings[0]), "read-only step round/2: dir/deleted (deleted), edited (edited), new (new).");
}

#[test]
fn a_teams_copies_answer_alone_and_one_merges_and_a_resume_repeats_no_draft() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", r#"echo "reply $$""#);
    sandbox.run(&["send", "ann-team", "Hello", "--max-calls=3"]).exits(1);
    assert_eq!(sandbox.whole_prompt("ann-team", "answer"), "Hello");
    let run = sandbox.run(&["resume", "--json", "--max-calls=4"]).exits(0).json();
    assert_eq!(sandbox.calls().len(), 4);
    (1..=3).for_each(|copy| {
        has(&sandbox.prompt("ann-team", "answer"), text(&turn(&run, "answer", &format!("ann-team/{copy}"))["text"]))
    });
    assert_eq!(run["result"]["answer"], turn(&run, "answer", "ann-team")["text"]);

    sandbox.agent("ann", "echo 'no fuel' >&2; exit 1");
    sandbox.configure("[agents.ann-team]\ncopies = 2");
    assert_eq!(sandbox.run(&["send", "ann-team", "Hello", "--json"]).exits(1).json()["calls"], 2);
}

#[test]
fn a_permission_request_is_shown_to_the_user_and_refused_when_nobody_is_there() {
    let sandbox = Sandbox::empty();
    let ask = r#"{"id":"p","method":"session/request_permission","params":{"toolCall":{"title":"Run","rawInput":{"command":"make clean"}},"options":[{"optionId":"forever","kind":"allow_always"},{"optionId":"yes","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]}}"#;
    let chunk = r#"{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"text":"I was told %s"}}}}"#;
    let script = format!(
        "#!/bin/sh\nread -r m; echo '{{\"id\":1,\"result\":{{}}}}'\nread -r m; echo '{{\"id\":2,\"result\":{{\"sessionId\":\"s\"}}}}'\nread -r m; echo '{ask}'\n\
         read -r m; case $m in *'\"yes\"'*) m=yes;; *'\"no\"'*) m=no;; esac; printf '{chunk}\\n' \"$m\"; echo '{{\"id\":3,\"result\":{{\"stopReason\":\"end_turn\"}}}}'; cat"
    );
    sandbox.program("server", &script);
    sandbox.write_config("[agents.a]\nprotocol = 'acp'\ncommand = 'server'");
    let ran = sandbox.run(&["send", "a", "Hello"]).exits(0);
    assert_eq!(ran.stdout, "I was told no\n");
    has(&ran.stderr, "a was refused: Run: make clean");
    sandbox
        .open(&["send", "a", "Hello"])
        .see("a asks to: Run: make clean")
        .see("unconfined")
        .press("c\ra")
        .see("I was told yes");
}
