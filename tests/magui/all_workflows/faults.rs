use std::process::Stdio;

use rustix::process::Signal;

use super::Trial;
use crate::dashboard::assert_restored;
use crate::sandbox::signal;
use crate::support::{Ran, Terminal, has, text, until};

super::for_every_workflow!(
    a_failure_is_never_a_pass,
    a_usage_limit_parks_the_seat,
    a_long_prompt_arrives_whole,
    quiet_is_not_done,
    nothing_survives_a_stop_a_timeout_or_a_crash,
    the_terminal_and_the_users_settings_are_left_as_they_were,
    what_a_failed_agent_wrote_outlives_the_run
);

fn a_failure_is_never_a_pass(trial: Trial) {
    for failure in ["echo Fine.; exit 1", "exit 0"] {
        trial.cast(failure);
        let run = trial.run(&[]).exits(1).json();
        assert_eq!(run["status"], "failed");
        assert!(run["result"]["verdict"] != "clean" && run["result"]["applied"] != true);
    }
}

fn a_usage_limit_parks_the_seat(trial: Trial) {
    trial.cast("echo 'usage limit reached' >&2; exit 1");
    let run = trial.run(&[]).exits(1).json();
    has(&run["seats"].to_string(), "usage limit reached");
    assert!(run["turns"].as_array().unwrap().iter().all(|turn| turn["attempts"].as_u64() <= Some(1)));
}

fn a_long_prompt_arrives_whole(trial: Trial) {
    let task = "x語 ".repeat(60_000) + "end";
    trial.prepare(&task);
    let run = trial.succeeds();
    let first = run["turns"].as_array().unwrap().iter().find(|turn| turn["seat"] != "@moderator").unwrap();
    assert!(trial.sandbox.whole_prompt(text(&first["agent"]), text(&first["step"])).contains(&task));
}

fn quiet_is_not_done(trial: Trial) {
    trial.cast("echo Working; hold go");
    let run = trial.command(&["--json"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    until("a call", || !trial.sandbox.calls().is_empty());
    assert!(trial.sandbox.newest()["turns"].as_array().unwrap().is_empty());
    trial.sandbox.release("go");
    let run = Ran::from(run.wait_with_output().unwrap()).exits(trial.code).json();
    assert!(run["turns"].as_array().unwrap().iter().all(|turn| text(&turn["text"]).ends_with('}')));
}

fn nothing_survives_a_stop_a_timeout_or_a_crash(trial: Trial) {
    let sandbox = &trial.sandbox;
    trial.cast(r#"[ "$MAGUI_STEP" = summary ] || { trap '' TERM HUP; sleep 999 & wait; }"#);
    sandbox.configure("retries = 0");
    trial.run(&["--timeout=0.05"]).exits(1);
    sandbox.falls_silent();
    let gives_verdict = !["round_table", "ask", "send"].contains(&trial.name);
    for crashes in [false, true] {
        let mut run = trial.command(&["--json"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        until("an agent's child", || !sandbox.running("sleep 999").is_empty());
        if crashes {
            signal(sandbox.host().unwrap(), Signal::KILL);
        } else {
            sandbox.run(&["stop"]).exits(0);
        }
        assert_eq!(run.wait().unwrap().code(), Some(if crashes { 130 } else { i32::from(gives_verdict) }));
        sandbox.falls_silent();
    }
}

fn the_terminal_and_the_users_settings_are_left_as_they_were(trial: Trial) {
    let settings = [".claude/settings.json", ".codex/config.toml", ".gemini/settings.json", ".gitconfig"]
        .map(|name| format!("home/{name}"));
    settings.iter().for_each(|path| trial.sandbox.write(path, "\n"));
    assert_restored(Terminal::open(&trial.typed(&["--auto"]), 80, 24).exits(trial.code.cast_unsigned()));
    assert!(settings.iter().all(|path| trial.sandbox.read(path) == "\n"));
}

fn what_a_failed_agent_wrote_outlives_the_run(trial: Trial) {
    let sandbox = &trial.sandbox;
    trial.cast("case $PWD in */trees/review) ;; */trees/*) echo x > left.txt; exit 1; esac");
    let run = trial.run(&[]).json();
    sandbox.run(&["rm", text(&run["run"])]).exits(0);
    assert_eq!(!sandbox.git(&["log", "--branches", "--oneline", "--", "left.txt"]).is_empty(), trial.edits);
    assert_eq!(sandbox.git(&["worktree", "list"]).lines().count(), 1);
}
