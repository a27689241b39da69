//! A steer while each CLI runs a command.

use std::path::Path;
use std::process::Stdio;

use serde_json::json;

use crate::rig::{PROJECT, Rig, inside};
use crate::support::{Ran, has, until, write};

const STEER: &str = "Use tabs instead";

macro_rules! steers {
    ($($name:ident: $agent:expr, in_mid_turn: $in_mid_turn:expr;)*) => {$(
        #[test]
        fn $name() {
            inside(|rig| {
                if stringify!($name) == "opencode_2" {
                    rig.use_opencode_2();
                }
                gets_a_steer_once(rig, $agent, $in_mid_turn);
            });
        }
    )*};
}

steers! {
    claude: "claude", in_mid_turn: true;
    codex: "codex", in_mid_turn: true;
    gemini: "gemini", in_mid_turn: false;
    opencode: "opencode", in_mid_turn: true;
    opencode_2: "opencode", in_mid_turn: false;
    pi: "pi", in_mid_turn: true;
    qwen: "qwen", in_mid_turn: true;
    copilot: "copilot", in_mid_turn: false;
    kimi: "kimi", in_mid_turn: true;
    grok: "grok", in_mid_turn: false;
    cline: "cline", in_mid_turn: false;
}

fn gets_a_steer_once(rig: &Rig, agent: &str, in_mid_turn: bool) {
    // claude puts the steer into a message that is not the user's, so only the first rule would match there.
    rig.rules(json!([
        {"contains": STEER, "text": "The answer."},
        {"contains": "Indent it", "text": "One way.\n\nAnother way.", "after": "The answer.",
         "shell": "touch begun; until [ -e go ]; do sleep 0.1; done"},
    ]));
    let mut send = rig.command(&["send", agent, "Indent it", "--edit", "--json"]);
    let send = send.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    until("the command", || Path::new(PROJECT).join("begun").exists());
    let told = rig.run(&["steer", STEER]).exits(0).stdout;
    has(&told, if in_mid_turn { "gets it in this turn" } else { "so it is queued" });
    write(Path::new(PROJECT).join("go"), "");

    let run = Ran::from(send.wait_with_output().unwrap()).exits(0).json();
    assert_eq!(run["result"]["answer"], "The answer.", "{run}");
    assert_eq!(run["turns"].as_array().unwrap().len(), if in_mid_turn { 1 } else { 2 }, "{run}");
    assert_eq!(rig.requests().last().unwrap().body().matches(STEER).count(), 1);
}
