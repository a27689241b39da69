//! Which tests run, and which failures go back to an agent.

use serde_json::json;

use super::each;
use super::fix::{MEND, fix, with_fixer};
use crate::sandbox::Sandbox;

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
fn a_program_that_an_agent_took_away_is_repaired() {
    let sandbox = with_fixer(&format!("if [ -e check.sh ]; then rm check.sh; else echo true > check.sh; fi; {MEND}"));
    sandbox.write("project/check.sh", "true\n");
    fix(&sandbox, &["--test", "[ -e check.sh ] || exit 127"], 0);
    assert_eq!(sandbox.count("mod fix/1"), 2);
}

#[test]
fn each_result_is_tested_with_nothing_that_a_rivals_tests_left() {
    let sandbox = Sandbox::repository();
    sandbox.write("project/.gitignore", "built\n");
    sandbox.add_submodule();
    sandbox.all_cast(&[("implement", "echo $MAGUI_AGENT > new.txt; echo Done.")]);
    let test = "[ ! -e built ] && [ ! -e lib/built ] && echo x > built && echo x > lib/built";
    let entrants = &sandbox.run(&["race", "Do it", "--json", "--test", test]).exits(0).json()["result"]["entrants"];
    assert_eq!(each(entrants, "passed"), [true; 3]);
}

/// The tests of ann's and bob's results run `both` once the two are under way together.
fn race_together(both: &str) -> Vec<bool> {
    let sandbox = Sandbox::repository();
    sandbox.all_cast(&[("implement", "echo $MAGUI_AGENT > new.txt; echo Done.")]);
    sandbox.configure(crate::sandbox::SHARE_RELEASED);
    let test = format!(
        r#"[ -e new.txt ] || exit 0; agent=$(cat new.txt); cd "$SANDBOX/released"; echo x >> $agent
        until [ -e ann ] && [ -e bob ]; do sleep 0.01; done; {both}"#
    );
    let run = sandbox.run(&["race", "Do it", "--agents=ann,bob", "--json", "--test", &test]).json();
    each(&run["result"]["entrants"], "passed").iter().map(|passed| **passed == true).collect()
}

#[test]
fn results_are_tested_at_the_same_time() {
    assert_eq!(race_together("true"), [true, true]);
}

#[test]
fn tests_that_find_their_port_taken_by_a_rivals_run_again_alone() {
    let first_time_fails = r#"[ "$(cat $agent)" != x ] || { echo 'Address already in use'; exit 1; }"#;
    assert_eq!(race_together(first_time_fails), [true, true]);
}

#[test]
fn a_workspaces_tests_are_those_of_all_its_packages() {
    for (file, content, command) in [
        ("Cargo.toml", "[workspace]", "cargo test --workspace"),
        ("package.json", r#"{"workspaces": ["a"]}"#, "npm run test --workspaces --if-present"),
        ("pnpm-workspace.yaml", "packages: [a]", "pnpm --recursive run test"),
        ("go.work", "use ./a", "go test $(go list -m -f '{{.Path}}/...')"),
    ] {
        let sandbox = with_fixer(MEND);
        sandbox.write(&format!("project/{file}"), content);
        sandbox.write("project/a/package.json", r#"{"scripts": {"test": "jest"}}"#);
        ["cargo", "npm", "pnpm", "go"].iter().for_each(|name| sandbox.program(name, "#!/bin/sh"));
        assert_eq!(fix(&sandbox, &[], 0)["iterations"][0]["tests"]["command"], command);
    }
}
