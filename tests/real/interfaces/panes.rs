//! Agents in `magui panes`: what they are doing, their worktrees, and their conversations after a restart.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{press_until, press_while, say};
use crate::rig::{Rig, inside};
use crate::support::{has, until};

/// Kills the run's host and its supervisor, as a power cut would. The sandbox has no other process of magui's name.
fn cut_the_power(rig: &Rig) {
    let is_host = |pid: &i32| {
        let line = std::fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        line.contains("magui") && line.split('\0').nth(1) == Some("host")
    };
    let pids =
        std::fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let hosts: Vec<Pid> = pids.filter(is_host).filter_map(Pid::from_raw).collect();
    hosts.into_iter().for_each(|pid| _ = kill_process(pid, Signal::KILL));
    until("the run to be interrupted", || rig.run(&["runs", "--json"]).json()[0]["status"] == "interrupted");
}

#[test]
fn a_trust_dialog_needs_the_user_and_a_resume_reopens_the_conversation() {
    inside(|rig| {
        rig.rules(json!([{"regex": r"Remember (\w+)", "text": "Noted: {1}."}]));
        for (cli, dialog, yes, input) in [
            ("claude", "Trust this folder?", "❯ Yes", "shift+tab"),
            ("codex", "Folder access", "› 1.", "Ask Codex"),
            ("gemini", "Trust folder", "● 1.", "Type your message"),
        ] {
            let folder = format!("/tmp/{cli}-project");
            rig.shell("/tmp", &format!("git init -q {folder}"));
            let mut terminal = rig.open(&["-C", &folder, "panes", cli]);
            terminal.see(dialog).see("◆ needs you");
            assert_eq!(rig.run(&["runs", "--json"]).json()[0]["status"], "waiting");
            press_until(&mut terminal, "\x1b[B", yes);
            press_while(&mut terminal, "\r", |screen| screen.contains("◆ needs you"));
            say(terminal.see(input).see("○ idle"), &format!("Remember {cli}"), &format!("Noted: {cli}."));
            terminal.see("○ idle");
            until("the turn to be saved", || {
                !rig.shell("/tmp", &format!("grep -rls 'Noted: {cli}' ~/.{cli} --include=*.jsonl || true")).is_empty()
            });

            cut_the_power(rig);
            let mut terminal = rig.open(&["-C", &folder, "resume"]);
            terminal.see(&format!("Noted: {cli}.")).see("○ idle");
            say(&mut terminal, &format!("Remember more_{cli}"), &format!("Noted: more_{cli}."));
            has(&rig.request(&[&format!("Remember more_{cli}")]).body(), &format!("Noted: {cli}."));
            terminal.press("\x1dxx").exits(0);
        }
    });
}
