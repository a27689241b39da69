//! Which tests run, and which failures go back to an agent.

use serde_json::json;

use super::collab::team;
use super::each;
use super::fix::{MEND, fix, mending, with_fixer};
use crate::sandbox::Sandbox;
use crate::support::has;

const MAKE: &str = "#!/bin/sh\n[ -e Makefile ] && [ \"$(cat ann.txt)\" = right ]";

#[test]
fn tests_that_the_agents_bring_are_run_and_cannot_be_deleted_to_pass() {
    for (repair, code) in [("echo right > ann.txt", 0), ("rm -f Makefile", 3)] {
        let sandbox = Sandbox::repository().planning(&[]);
        sandbox.program("make", MAKE);
        let cases = [
            ("implement", "echo wrong > ann.txt; echo test: > Makefile; echo Built."),
            ("repair/*", &format!("{repair}; echo Done.")),
        ];
        sandbox.casts("ann", &cases);
        let result = sandbox.collab(&["--agents=ann"], code);
        assert_eq!(result["tests"]["command"], "make test");
        assert_ne!(result["repairs"], 0);
    }
}

#[test]
fn tests_with_no_project_file_are_found() {
    for (path, content, command) in [
        ("test_a.py", "class A(unittest.TestCase)", "python3 -m unittest discover"),
        ("tests/test_a.py", "class A(unittest.TestCase)", "python3 -m unittest discover tests"),
        ("tests/test_a.py", "def test_a():", "python3 -m pytest"),
        ("a.test.js", "require(\"node:test\")", "node --test"),
    ] {
        let sandbox = with_fixer(&format!("echo '{content}' > {path}; {MEND}"));
        sandbox.write("project/tests/README", "None yet.\n");
        ["python3", "node"].iter().for_each(|name| sandbox.program(name, "#!/bin/sh"));
        assert_eq!(fix(&sandbox, &[], 0)["iterations"][0]["tests"]["command"], command);
    }
}

#[test]
fn in_a_race_a_results_own_tests_can_sink_it_and_cannot_lift_it() {
    let sandbox = Sandbox::repository();
    sandbox.program("make", MAKE);
    sandbox.casts("ann", &[("implement", "echo right > ann.txt; echo test: > Makefile; echo Done.")]);
    sandbox.casts("bob", &[("implement", "echo test: > Makefile; echo Done.")]);
    sandbox.casts("cy", &[("implement", "echo 'a longer file' > cy.txt; echo Done.")]);
    let entrants = &sandbox.run(&["race", "Do it", "--json"]).exits(0).json()["result"]["entrants"];
    assert_eq!(each(entrants, "seat"), ["cy", "ann", "bob"]);
    assert_eq!(each(entrants, "passed"), [&json!(null), &json!(true), &json!(false)]);
}

#[test]
fn a_missing_program_pays_for_no_repair_unless_an_agent_took_it_away() {
    let sandbox = mending();
    let ran = sandbox.run(&["fix", "--json", "--apply", "--test", "no-such-program"]).exits(3);
    has(&ran.stderr, "needs a program that is missing");
    assert_eq!((&ran.json()["result"]["applied"], sandbox.count("mod fix/1")), (&json!(false), 1));

    let sandbox = team();
    assert_eq!(sandbox.collab(&["--test", "no-such-program"], 3)["repairs"], 0);

    let sandbox = with_fixer(&format!("if [ -e check.sh ]; then rm check.sh; else echo true > check.sh; fi; {MEND}"));
    sandbox.write("project/check.sh", "true\n");
    fix(&sandbox, &["--test", "[ -e check.sh ] || exit 127"], 0);
    assert_eq!(sandbox.count("mod fix/1"), 2);
}
