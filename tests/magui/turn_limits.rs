//! When a turn is ended, and whether it is started again.

use serde_json::Value;

use crate::sandbox::Sandbox;
use crate::support::{has, text};

const STEADY: &str = "for i in $(seq 15); do echo $i; sleep 0.2; done";

fn send(config: &str, script: &str) -> Value {
    let sandbox = Sandbox::table();
    sandbox.configure(config);
    sandbox.agent("ann", script);
    sandbox.run(&["send", "ann", "Hello", "--json"]).json()
}

#[test]
fn a_turn_that_keeps_printing_outlasts_the_silence_timeout() {
    assert_eq!(send("silence_timeout = 2", STEADY)["status"], "done");
}

#[test]
fn progress_on_stderr_counts_as_output() {
    assert_eq!(send("silence_timeout = 2", &format!("{STEADY} >&2; echo Done."))["status"], "done");
}

#[test]
fn a_turn_that_was_working_at_its_timeout_is_not_started_again() {
    for script in ["echo Begun.; hold never", "while echo Working. >&2; do sleep 0.05; done"] {
        let run = send("timeout = 1", script);
        assert_eq!((text(&run["turns"][0]["status"]), &run["calls"]), ("timeout", &1.into()), "{script}");
    }
}

#[test]
fn a_turn_that_never_printed_is_tried_again() {
    let run = send("silence_timeout = 0.3", "hold never");
    assert_eq!(run["calls"], 3);
    has(text(&run["turns"][0]["error"]), "raise `silence_timeout`");
}
