//! Real programs in panes: beside tmux, taken over, and taking a workflow's turns.

mod native;
mod panes;
mod takeover;
mod tmux;

use std::time::{Duration, Instant};

use crate::rig::Rig;
use crate::support::{Terminal, WAIT_TIMEOUT};

/// The CLIs' own settings, which magui must leave as they are.
fn settings(rig: &Rig) -> Vec<String> {
    let files = ".claude/settings.json .codex/config.toml .gemini/settings.json .gemini/trustedFolders.json .kimi-code/config.toml";
    let read = |file| std::fs::read_to_string(rig.home(file)).unwrap_or_default();
    // Codex adds this the first time that its interface ever opens, whoever opens it.
    files.split(' ').map(|file| read(file).replace("\n[tui]\nscreen_reader_detection_done = true\n", "")).collect()
}

/// The rig does not tell kimi that the folder is trusted.
fn pass_trust_dialog(terminal: &mut Terminal, cli: &str) {
    if cli == "kimi" {
        press_while(terminal.see("Trust this project?"), "\r", |screen| screen.contains("Trust this project?"));
    }
}

/// Types a message as a person would: again if a CLI that was still starting dropped it, and Enter once it shows.
#[track_caller]
fn say(terminal: &mut Terminal, message: &str, answer: &str) {
    press_until(terminal, &format!("\x15{message}"), message);
    press_until(terminal, "\r", answer);
}

#[track_caller]
fn press_until(terminal: &mut Terminal, keys: &str, shown: &str) {
    press_while(terminal, keys, |screen| !screen.contains(shown));
}

#[track_caller]
fn press_while(terminal: &mut Terminal, keys: &str, holds: impl Fn(&str) -> bool) {
    let (start, mut pressed) = (Instant::now(), None::<Instant>);
    while holds(&terminal.cells().contents()) {
        assert!(start.elapsed() < WAIT_TIMEOUT, "{keys:?} did nothing:\n{}", terminal.cells().contents());
        // Some take an Enter that comes hard on the text as part of a paste.
        std::thread::sleep(Duration::from_millis(150));
        if pressed.is_none_or(|pressed| pressed.elapsed() > Duration::from_secs(3))
            && holds(&terminal.cells().contents())
        {
            terminal.press(keys);
            pressed = Some(Instant::now());
        }
    }
}
