//! Hosts, crashes, resumes, and what is left behind.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::Value;

use crate::sandbox::{PANELIST, Sandbox, signal};
use crate::support::{Ran, has, lacks, text, turn, until};

/// Ignores every polite signal, and has a child that does too.
const STUBBORN: &str = "trap '' TERM HUP INT; sleep 987 & wait";

/// A table at which only cy is still working on round 2.
fn with_straggler(script: &str, flags: &[&str]) -> (Sandbox, std::process::Child) {
    let sandbox = Sandbox::table();
    sandbox.agent("cy", &format!("[ $MAGUI_STEP = round/1 ] || {{ {script}; }}; {PANELIST}"));
    let child = sandbox.spawn(&[&["round-table", "Tabs?", "--json"], flags].concat());
    sandbox.called("cy round/2");
    until("the others' answers", || sandbox.newest()["turns"].as_array().unwrap().len() == 7);
    (sandbox, child)
}

fn with_stubborn_straggler() -> (Sandbox, std::process::Child) {
    let (sandbox, child) = with_straggler(STUBBORN, &[]);
    until("the stray", || !sandbox.running("sleep 987").is_empty());
    (sandbox, child)
}

#[test]
fn after_kill_9_of_everything_a_resume_repeats_no_finished_call_and_clears_survivors() {
    let (sandbox, mut child) = with_stubborn_straggler();
    let magui = sandbox.running("/magui ");
    [Signal::STOP, Signal::KILL].into_iter().for_each(|kind| magui.iter().for_each(|&pid| signal(pid, kind)));
    child.wait().unwrap();
    sandbox.reaches("interrupted");
    assert!(!sandbox.running("sleep 987").is_empty());

    sandbox.agent("cy", PANELIST);
    assert_eq!(sandbox.run(&["resume", "--json"]).exits(0).json()["status"], "done");
    assert_eq!((sandbox.calls().len(), sandbox.count("cy round/2")), (11, 2));
    assert_eq!(sandbox.transcript().matches("## Round 1").count(), 1);
    sandbox.falls_silent();
}

#[test]
fn a_journal_cut_anywhere_resumes_to_the_same_result_and_pays_only_for_what_is_missing() {
    let sandbox = Sandbox::table();
    let (whole, transcript) = (sandbox.round_table(&[]), sandbox.transcript());
    let journal = sandbox.run_folder().join("events.jsonl");
    let recorded = fs::read_to_string(&journal).unwrap();
    let lines: Vec<&str> = recorded.split_inclusive('\n').collect();
    for cut in crate::all_workflows::crashes::cuts(lines.len()) {
        sandbox.falls_silent();
        let kept = lines[..cut].concat();
        fs::write(&journal, format!("{kept}{}", &lines[cut][..20])).unwrap();
        sandbox.write("calls", "");
        let run = sandbox.run(&["resume", text(&whole["run"]), "--json"]).exits(0).json();
        assert_eq!(sandbox.calls().len(), 10 - kept.matches("\"call_ended\"").count(), "cut at line {cut}");
        assert_eq!((&run["result"], sandbox.transcript()), (&whole["result"], transcript.clone()), "cut at line {cut}");
    }
}

#[test]
fn commands_that_resume_a_run_at_once_share_one_host() {
    let (sandbox, child) = with_straggler("hold go", &[]);
    signal(child.id(), Signal::INT);
    let run = Ran::from(child.wait_with_output().unwrap()).exits(130).json();
    sandbox.falls_silent();
    let log = sandbox.run_folder().join("host.log");
    let clients = || fs::read_to_string(&log).unwrap().matches("a client joined").count();
    let before = clients();

    let resumes = [(); 4].map(|()| sandbox.spawn(&["resume", text(&run["run"]), "--json"]));
    until("four more clients", || clients() == before + 4);
    sandbox.release("go");
    for resume in resumes {
        assert_eq!(Ran::from(resume.wait_with_output().unwrap()).exits(0).json()["status"], "done");
    }
    assert_eq!(sandbox.count("mod summary"), 1);
}

#[test]
fn an_interrupt_ends_the_agents_and_leaves_the_run_to_be_resumed() {
    let (sandbox, child) = with_stubborn_straggler();
    signal(child.id(), Signal::INT);
    let ran = Ran::from(child.wait_with_output().unwrap()).exits(130);
    assert_eq!(sandbox.running("sleep 987"), [0; 0]);
    assert_eq!(ran.json()["status"], "interrupted");
    has(&ran.stderr, "magui resume");
    assert_eq!(sandbox.count("mod synthesis/2"), 0);
}

#[test]
fn killing_an_unattended_command_interrupts_its_run() {
    let (sandbox, mut child) = with_stubborn_straggler();
    child.kill().unwrap();
    child.wait().unwrap();
    sandbox.falls_silent();
    sandbox.reaches("interrupted");
    assert_eq!(sandbox.count("mod synthesis/2"), 0);
}

#[test]
fn a_host_that_crashes_leaves_no_agent_behind() {
    let (sandbox, child) = with_stubborn_straggler();
    signal(sandbox.host().unwrap(), Signal::KILL);
    Ran::from(child.wait_with_output().unwrap()).exits(130);
    sandbox.falls_silent();
}

#[test]
#[cfg(target_os = "linux")]
fn what_left_its_process_group_still_ends_with_its_agent() {
    let sandbox = Sandbox::table();
    let setsid = which::which("setsid").unwrap();
    let stray = format!(
        "({} sh -c 'trap \"\" TERM HUP; : > \"$SANDBOX/released/stray\"; exec sleep 987' &); hold stray",
        setsid.display()
    );
    sandbox.agent("ann", &format!("{stray}; {PANELIST}"));
    sandbox.agent("cy", &format!("hold go; {PANELIST}"));
    let child = sandbox.spawn(&["round-table", "Tabs?", "--rounds", "1"]);
    sandbox.called("cy round/1");
    until("ann's answer", || sandbox.newest()["turns"].as_array().unwrap().iter().any(|turn| turn["seat"] == "ann"));
    assert_eq!(sandbox.running("sleep 987"), [0; 0]);
    sandbox.release("go");
    assert!(child.wait_with_output().unwrap().status.success());
}

#[test]
fn stop_ends_a_run_from_outside_with_a_summary() {
    let (sandbox, child) = with_stubborn_straggler();
    has(&sandbox.run(&["stop"]).exits(0).stdout, "The final summary.");
    assert_eq!(sandbox.running("sleep 987"), [0; 0]);
    let run = Ran::from(child.wait_with_output().unwrap()).exits(0).json();
    assert_eq!((text(&run["status"]), text(&turn(&run, "round/2", "cy")["status"])), ("stopped", "cancelled"));
    has(&sandbox.prompt("mod", "summary"), "words of ann in round/2");
    has(&sandbox.run(&["stop", text(&run["run"])]).exits(0).stderr, "ended already");
}

#[test]
fn runs_are_listed_newest_first_and_found_by_part_of_their_id() {
    let sandbox = Sandbox::table();
    assert_eq!(sandbox.run(&["runs", "--json"]).exits(0).json(), Value::Array(vec![]));
    has(&sandbox.run(&["resume"]).exits(2).stderr, "there is no run to resume");
    let ids = [0, 1].map(|_| text(&sandbox.round_table(&["--rounds", "1"])["run"]).to_owned());
    let listed = sandbox.run(&["runs", "--json"]).exits(0).json();
    assert_eq!([&listed[1]["run"], &listed[0]["run"], &listed[0]["status"]], [&ids[0], &ids[1], "done"]);
    has(&sandbox.run(&["show", &ids[0][11..]]).exits(0).stdout, "words of bob in round/1");
    has(&sandbox.run(&["show", "2"]).exits(2).stderr, "fits 2 runs");
    has(&sandbox.run(&["show", "../.."]).exits(2).stderr, "there is no run");

    sandbox.run(&["resume", &ids[0], "--plain"]).exits(0);
    assert_eq!(sandbox.calls().len(), 12);
}

#[test]
fn a_runs_folder_is_private_and_holds_no_secret_yet_a_resume_has_it() {
    let sandbox = Sandbox::table();
    sandbox.configure("[agents.keyed]\ncommand = 'keyed'\nenv = { KEY = 'hunter2' }");
    sandbox.agent("keyed", "exit 1");
    sandbox.run(&["round-table", "Tabs?", "--agents", "keyed"]).exits(1);
    sandbox.agent("keyed", r#"[ "$KEY" = hunter2 ] && echo unlocked"#);
    sandbox.run(&["resume", "--plain"]).exits(0);
    let folder = sandbox.run_folder();
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    ["spec.json", "events.jsonl"]
        .iter()
        .for_each(|file| lacks(&fs::read_to_string(folder.join(file)).unwrap(), "hunter2"));
}

#[test]
fn a_run_in_a_newer_format_gets_a_clear_message() {
    let sandbox = Sandbox::table();
    let id = text(&sandbox.round_table(&["--rounds", "1"])["run"]).to_owned();
    fs::write(sandbox.run_folder().join("spec.json"), r#"{"format": 99}"#).unwrap();
    has(&sandbox.run(&["show", &id]).exits(1).stderr, "upgrade magui");
}
