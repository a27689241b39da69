//! ask, send, route, pipeline, supervise and team tasks.

mod ask;
mod pipeline;
mod prompts;
mod route;
mod send;
mod supervise;
mod team;

use crate::sandbox::Sandbox;

/// The table's agents, of three model families, with more keys and tables.
fn configure(sandbox: &Sandbox, more: &str) {
    let tables = [("ann", "claude"), ("bob", "claude"), ("cy", "gpt"), ("mod", "gemini")]
        .map(|(name, family)| format!("[agents.{name}]\ncommand = '{name}'\nfamily = '{family}'\n"));
    let roster = "roster = ['ann', 'bob', 'cy']\nmoderator = 'mod'\nretry_delay = 0";
    sandbox.write_config(&format!("{roster}\n{more}\n{}", tables.concat()));
}

fn table() -> Sandbox {
    let sandbox = Sandbox::table();
    configure(&sandbox, "");
    sandbox
}

/// Cuts a finished run's journal after each call's start and end, and resumes it from there.
fn assert_resumes_from_any_call(sandbox: &Sandbox, words: &[&str]) {
    let whole = sandbox.run(&[words, &["--json"]].concat()).exits(0).json();
    let (journal, calls) = (sandbox.run_folder().join("events.jsonl"), sandbox.calls().len());
    let (recorded, mut kept) = (std::fs::read_to_string(&journal).unwrap(), String::new());
    for line in recorded.split_inclusive('\n') {
        kept += line;
        if line.contains("\"call_") {
            sandbox.falls_silent();
            std::fs::write(&journal, &kept).unwrap();
            sandbox.write("calls", "");
            let run = sandbox.run(&["resume", "--json"]).exits(0).json();
            assert_eq!(sandbox.calls().len(), calls - kept.matches("\"call_ended\"").count(), "{line}");
            assert_eq!(run["result"], whole["result"], "{line}");
        }
    }
}

/// A script that prints a text as it is.
fn saying(text: &str) -> String {
    format!("cat <<'END'\n{text}\nEND")
}

#[test]
fn the_home_screen_starts_each_of_them() {
    let sandbox = table();
    for (steps, about, call) in [
        (1, "a judge says", "cy answer"),
        (3, "best-suited", "mod route"),
        (4, "another reviews", "ann write"),
        (5, "score each other", "mod plan"),
    ] {
        let mut terminal = sandbox.open(&[]);
        if steps > 1 {
            terminal.see("n new run").press("n");
        }
        terminal.see("Workflow").press("--why?\x1b[Z\x1b[Z").press(&"\x1b[C".repeat(steps)).see(about).press("\r");
        sandbox.called(call);
        let (agent, step) = call.split_once(' ').unwrap();
        crate::support::has(&sandbox.prompt(agent, step), "--why?");
    }
}
