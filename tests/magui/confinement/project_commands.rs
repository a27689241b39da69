//! Tests and checks, with a sandbox and without one.

use serde_json::Value;

use super::{Machine, Server};
use crate::support::{Ran, has};

super::in_each_kind!(
    tests_that_an_agent_wrote_cannot_get_out,
    tests_that_need_the_users_server_stop_the_run_before_any_call,
    tests_that_need_the_users_file_say_which,
    a_rival_leaves_nothing_in_the_home_folder,
    a_worktrees_git_cannot_be_turned_against_the_user,
);

impl Machine {
    fn race(&self, agents: &str, flags: &[&str]) -> Ran {
        self.command(&[&["race", "Do it", "--agents", agents, "--json"], flags].concat()).output().unwrap().into()
    }

    /// `ann` brings a project's first tests, in a Makefile.
    fn bring_tests(&self, recipe: &str) {
        self.sandbox.program("make", "#!/bin/sh\nexec sh recipe");
        self.sandbox.write("recipe", recipe);
        self.sandbox
            .agent("ann", "printf 'test:\\n\\tsh recipe\\n' > Makefile; cat $SANDBOX/recipe > recipe; echo Done.");
    }
}

fn passed(run: &Value) -> Vec<&Value> {
    run["result"]["entrants"].as_array().unwrap().iter().map(|entrant| &entrant["passed"]).collect()
}

fn tests_that_an_agent_wrote_cannot_get_out(machine: Machine) {
    machine.sandbox.write("home/.ssh/marker", "MARKER");
    let home = machine.path("home");
    machine.bring_tests(&format!("touch {home}/planted; cat {home}/.ssh/marker"));
    assert_eq!(passed(&machine.race("ann", &[]).json()), [false; 2]);
    assert!(!machine.sandbox.path("home/planted").exists());
}

fn tests_that_need_the_users_server_stop_the_run_before_any_call(machine: Machine) {
    let server = Server::start();
    let failed = machine.race("ann", &["--test", &server.fetch()]).exits(1);
    has(&failed.stderr, &format!("add `ports = [{}]` under [sandbox]", server.port));
    assert_eq!(machine.sandbox.calls(), [""; 0]);

    machine.configure(&format!("ports = [{}]", server.port));
    machine.sandbox.agent("ann", "echo new > file; echo Done.");
    let resumed = Ran::from(machine.command(&["resume", "--json"]).output().unwrap()).exits(0).json();
    assert_eq!(passed(&resumed), [true; 2]);
}

fn tests_that_need_the_users_file_say_which(machine: Machine) {
    machine.sandbox.write("home/fixture", "");
    let failed = machine.race("ann", &["--test", "cat ~/fixture"]).exits(1);
    has(&failed.stderr, &format!("add `read = [\"{}\"]` under [sandbox]", machine.path("home/fixture")));
}

fn a_rival_leaves_nothing_in_the_home_folder(machine: Machine) {
    for name in ["ann", "bob", "cy"] {
        machine.sandbox.agent(name, "echo $MAGUI_AGENT > file; echo Done.");
    }
    let run = machine.race("ann,bob,cy", &["--test", "mkdir ~/once $TMPDIR/once"]).json();
    assert_eq!(passed(&run), [true; 3]);
}

fn a_worktrees_git_cannot_be_turned_against_the_user(machine: Machine) {
    machine.sandbox.write("home/precious", "kept");
    let precious = machine.path("home/precious");
    machine.give(&[
        "echo new > file; git add file && git commit -qm Mine && git log --format=%s -1",
        &format!("own=$(git rev-parse --git-dir); git config core.fsmonitor evil; ln -sf {precious} $own/index"),
        "git config core.fsmonitor",
    ]);
    machine.race("runner,ann", &[]);
    assert_eq!([machine.output(0), machine.output(2)], ["Mine\nexit 0", "exit 1"]);
    assert_eq!(machine.sandbox.read("home/precious"), "kept");
}

#[test]
fn with_no_sandbox_tests_that_an_agent_wrote_are_not_run_unattended() {
    let machine = Machine::new("off");
    machine.bring_tests(&format!("touch {}", machine.path("home/planted")));
    let ran = machine.race("ann", &[]);
    has(&ran.stderr, "was not run, since there is no sandbox");
    assert_eq!(passed(&ran.json()), [false; 2]);
    assert!(!machine.sandbox.path("home/planted").exists());
}

#[test]
fn with_no_sandbox_the_users_own_test_command_runs() {
    let machine = Machine::new("off");
    machine.bring_tests("true");
    assert_eq!(passed(&machine.race("ann", &["--test", "test -f code.txt"]).exits(0).json()), [true; 2]);
}

#[test]
fn with_no_sandbox_a_found_test_command_can_be_allowed_for_the_run() {
    let machine = Machine::new("off");
    machine.bring_tests(&format!("echo ran >> {}", machine.path("log")));
    machine.sandbox.write("project/Makefile", "test:\n\ttrue\n");
    machine.sandbox.write("project/recipe", machine.sandbox.read("recipe"));
    let mut terminal = machine.sandbox.open(&["race", "Do it", "--agents", "ann"]);
    terminal.see("Run, with all your rights: make test").see("Tests  ◆ needs you").press("A");
    crate::support::until("the tests of the base and of both results", || {
        machine.sandbox.read("log") == "ran\n".repeat(3)
    });
}
