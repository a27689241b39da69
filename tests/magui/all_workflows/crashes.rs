use std::collections::HashSet;
use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Instant;

use rustix::process::{Resource, Rlimit, Signal, setrlimit};
use serde_json::Value;

use super::Trial;
use crate::sandbox::{Sandbox, signal};
use crate::support::{Ran, Terminal, has, text};

super::for_every_workflow!(
    cut_at_any_line_it_resumes_to_the_same_end,
    killed_at_random_moments_it_loses_and_repeats_nothing,
    a_full_disk_is_a_clear_error_and_costs_no_answer
);

/// The lines at which to cut a journal: a sample that starts at its end, or each one where CI asks for that.
pub fn cuts(lines: usize) -> impl Iterator<Item = usize> {
    const SAMPLES: usize = 6;
    let step = if std::env::var_os("MAGUI_EVERY_CUT").is_some() { 1 } else { lines.div_ceil(SAMPLES) };
    (0..lines).rev().step_by(step).rev()
}

fn cut_at_any_line_it_resumes_to_the_same_end(trial: Trial) {
    let (sandbox, whole) = (&trial.sandbox, trial.succeeds());
    let (upshot, calls, branches) = (trial.upshot(&whole), sandbox.calls().len(), sandbox.git(&["branch", "-v"]));
    let journal = sandbox.run_folder().join("events.jsonl");
    let recorded = fs::read_to_string(&journal).unwrap();
    let lines: Vec<&str> = recorded.split_inclusive('\n').collect();
    for cut in cuts(lines.len()) {
        let kept = lines[..cut].concat();
        fs::write(&journal, format!("{kept}{}", &lines[cut][..20])).unwrap();
        trial.rewind_pull(&kept);
        trial.rewind_list(&kept);
        if !kept.contains(r#""key":"apply""#) {
            trial.prepare("Make it so.");
        }
        sandbox.write("calls", "");
        let run = sandbox.run(&["resume", text(&whole["run"]), "--json", "--max-calls=99"]).exits(trial.code).json();
        assert_eq!(sandbox.calls().len(), calls - kept.matches("\"call_ended\"").count(), "cut at line {cut}");
        assert_eq!(trial.upshot(&run), upshot, "cut at line {cut}");
    }
    assert_eq!(sandbox.git(&["branch", "-v"]), branches);
}

/// `tests/soak` asks for more kills.
fn killed_at_random_moments_it_loses_and_repeats_nothing(undisturbed: Trial) {
    let began = Instant::now();
    let (whole, usual) = (undisturbed.succeeds(), began.elapsed());
    let (upshot, branches) = (undisturbed.upshot(&whole), undisturbed.sandbox.git(&["branch"]).lines().count());
    let kills = std::env::var("MAGUI_KILLS").map_or(4, |kills| kills.parse().unwrap());
    for seed in 0..kills {
        let (trial, victim) = (Trial::of(undisturbed.name), ["host", "viewer", "agent", "all"][seed % 4]);
        let (sandbox, case) = (&trial.sandbox, format!("seed {seed}, killing the {victim}"));
        let viewer = Terminal::open(&trial.typed(&["--auto"]), 80, 24);
        let runs = sandbox.path("home/.local/state/magui/runs");
        let folder = crate::support::eventually("the run's folder", || {
            Some(fs::read_dir(&runs).ok()?.next()?.ok()?.path()).filter(|folder| folder.join("spec.json").exists())
        });
        // The moment is the point of this test, so here alone it is a time and not a condition.
        std::thread::sleep(usual.mul_f64(fastrand::Rng::with_seed(seed as u64).f64()));
        let victims = match victim {
            "host" => Vec::from_iter(sandbox.host()),
            "viewer" => vec![viewer.pid()],
            // Not any shell: tests that are killed have failed, and are rightly repaired.
            "agent" => {
                let is_agent =
                    |line: &str| ["ann", "bob", "cy", "mod"].iter().any(|name| line.ends_with(&format!("/bin/{name}")));
                Vec::from_iter(sandbox.processes().into_iter().find_map(|(pid, line)| is_agent(&line).then_some(pid)))
            }
            _ => sandbox.processes().into_iter().map(|(pid, _)| pid).collect(),
        };
        victims.into_iter().for_each(|pid| signal(pid, Signal::KILL));
        sandbox.falls_silent();
        let before = sandbox.newest();
        let run = sandbox.run(&["resume", text(&before["run"]), "--json"]).json();
        sandbox.falls_silent();

        let turns = |run: &Value| run["turns"].as_array().unwrap().clone();
        assert!(turns(&before).iter().all(|turn| turn["status"] != "ok" || turns(&run).contains(turn)), "{case}");
        assert_no_answer_is_asked_for_again(&fs::read_to_string(folder.join("events.jsonl")).unwrap(), &case);
        assert!(sandbox.calls().len() as u64 <= run["calls"].as_u64().unwrap(), "{case}");
        // A killed agent has failed, which may rightly change the end.
        if turns(&run).iter().all(|turn| turn["status"] == "ok") {
            assert_eq!(
                (trial.upshot(&run), sandbox.git(&["branch"]).lines().count()),
                (upshot.clone(), branches),
                "{case}"
            );
        }
    }
}

pub fn assert_no_answer_is_asked_for_again(journal: &str, case: &str) {
    let mut answered = HashSet::new();
    for record in journal.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let (started, ended) = (&record["event"]["call_started"], &record["event"]["call_ended"]);
        let call = |call: &Value| format!("{} {}", call["step"], call["seat"]);
        assert!(!answered.contains(&call(started)), "{case}: {started}");
        answered.extend((ended.is_object() && ended["failure"].is_null()).then(|| call(ended)));
    }
}

/// A write past this size fails, as on a full disk.
pub fn with_files_up_to(bytes: usize, mut command: Command) -> Command {
    let limit = Some(bytes as u64);
    // SAFETY: both are plain system calls, which are safe between fork and exec.
    unsafe {
        command.pre_exec(move || {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            Ok(setrlimit(Resource::Fsize, Rlimit { current: limit, maximum: limit })?)
        })
    };
    command
}

fn a_full_disk_is_a_clear_error_and_costs_no_answer(trial: Trial) {
    let (sandbox, whole) = (&trial.sandbox, trial.succeeds());
    let (upshot, id, journal) = (trial.upshot(&whole), text(&whole["run"]), sandbox.run_folder().join("events.jsonl"));
    let recorded = fs::read_to_string(&journal).unwrap();
    // Blank lines make the journal the one file that meets the limit, which it does within its last line.
    let padding = "\n".repeat(1 << 20);
    fs::write(&journal, &padding).unwrap();
    trial.rewind_pull("");
    trial.rewind_list("");
    trial.prepare("Make it so.");
    let last_line = recorded.trim_end().rfind('\n').unwrap();
    let limit = padding.len() + (last_line + recorded.len()) / 2;
    let mut resume = with_files_up_to(limit, sandbox.command(&["resume", id, "--json"]));
    let failed = Ran::from(resume.output().unwrap()).exits(1);
    ["cannot write to", "make room"].iter().for_each(|part| has(&failed.stderr, part));
    assert_eq!(sandbox.newest()["turns"], failed.json()["turns"]);
    sandbox.write("calls", "");
    assert_eq!(trial.upshot(&sandbox.run(&["resume", id, "--json"]).exits(trial.code).json()), upshot);
    assert_eq!(sandbox.calls(), [""; 0]);
}

#[test]
fn a_state_folder_that_cannot_be_made_is_named_before_any_call() {
    let mut sandbox = Sandbox::table();
    sandbox.vars.push(("XDG_STATE_HOME".into(), "/dev/null/state".into()));
    ["/dev/null/state", "XDG_STATE_HOME"]
        .iter()
        .for_each(|part| has(&sandbox.run(&["ask", "Why?"]).exits(1).stderr, part));
    assert!(sandbox.calls().is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn in_a_read_only_folder_the_transcript_goes_to_the_runs_own() {
    let sandbox = Sandbox::table();
    let run = sandbox.round_table(&["-C", "/proc/sys/fs"]);
    assert!(text(&run["transcript"]).starts_with(&*sandbox.run_folder().to_string_lossy()));
    has(&sandbox.transcript(), "The final summary.");
}
