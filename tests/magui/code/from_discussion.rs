//! Building what a discussion concluded.

use serde_json::json;

use super::says;
use crate::all_workflows::stored::formats;
use crate::sandbox::{MODERATOR, Sandbox};
use crate::support::{has, lacks, text};

const WRITES: &str = "echo built > built.txt; echo Built.";

/// A repository in which a round table has ended, and the run's id.
fn discussed() -> (Sandbox, String) {
    let sandbox = Sandbox::repository();
    let table = sandbox.round_table(&["--rounds=1", "--agents=bob,cy"]);
    sandbox.all_cast(&[("implement", WRITES)]);
    (sandbox, text(&table["run"]).to_owned())
}

#[test]
fn each_building_workflow_gets_the_conclusions_and_the_dissent() {
    for workflow in ["collab", "race", "route"] {
        let (sandbox, table) = discussed();
        let run = sandbox.run(&[workflow, "--from", &table, "--agents=ann", "--apply", "--json"]).exits(0).json();
        let prompt = sandbox.prompt("ann", "implement");
        for part in ["Tabs or spaces?", "The final summary.", "Critic: Against", "Dissent: Critic objects."] {
            has(&prompt, part);
        }
        assert_eq!(sandbox.read("project/built.txt"), "built\n");
        let subject = sandbox.git(&["log", "-1", "--format=%s", text(&run["result"]["branch"])]);
        assert_eq!(subject, "Build: Tabs or spaces?");
    }
}

#[test]
fn the_users_own_task_comes_first_and_names_the_run() {
    let (sandbox, table) = discussed();
    let report = sandbox.run(&["collab", "Only the tabs", "--from", &table, "--agents=ann"]).exits(0).stdout;
    assert_eq!(report.lines().next(), Some("# Only the tabs"));
    has(&sandbox.prompt("ann", "implement"), "<task>\nOnly the tabs\n\nAgents have discussed this");
}

#[test]
fn a_discussion_that_the_last_release_stored_is_built() {
    for name in ["ask", "round_table"] {
        let sandbox = Sandbox::repository();
        sandbox.all_cast(&[("implement", WRITES)]);
        let shown = sandbox.restore(&formats().join("format-1").join(name)).shown;
        sandbox.run(&["route", "--from", text(&shown["run"]), "--agents=ann"]).exits(0);
        has(&sandbox.prompt("ann", "implement"), "Words of mod in");
    }
}

#[test]
fn a_collab_that_gave_an_opinion_is_built_and_one_that_built_is_not() {
    let sandbox = Sandbox::repository();
    sandbox.all_cast(&[("implement", WRITES), ("discuss/*", r#"echo '{"agree": false, "objections": ["Too slow"]}'"#)]);
    let plan = json!({"kind": "opinion", "roles": [{"name": "judge", "agent": "ann", "builds": "A view."}]});
    sandbox.casts("mod", &[("plan", &says(plan)), ("contract", "echo Use a queue.")]);
    let opinion = sandbox.run(&["collab", "Which design?", "--rounds=1", "--json"]).exits(0).json();

    sandbox.casts("mod", &[]);
    let built = sandbox.run(&["collab", "--from", text(&opinion["run"]), "--agents=bob", "--json"]).exits(0).json();
    ["Use a queue.", "Too slow"].iter().for_each(|part| has(&sandbox.prompt("bob", "implement"), part));
    has(&sandbox.run(&["race", "--from", text(&built["run"])]).exits(2).stderr, "not a discussion");
}

#[test]
fn a_discussion_with_no_conclusions_is_refused() {
    let sandbox = Sandbox::repository();
    has(&sandbox.run(&["collab", "--from", "nothing"]).exits(2).stderr, "there is no run `nothing`");
    let mut screen = sandbox.open(&["round-table", "Tabs or spaces?"]);
    screen.see("Start with these roles?");
    let table = sandbox.newest()["run"].take();
    has(&sandbox.run(&["collab", "--from", text(&table)]).exits(2).stderr, "has not come to its conclusions");
    lacks(&screen.press("x").see("s follow up").screen(), "build it");
    has(&sandbox.run(&["collab", "--from", text(&table)]).exits(2).stderr, "before anyone had answered");
    sandbox.run(&["continue", "Well?"]).exits(0);
    sandbox.run(&["route", "--from", text(&table), "--dry-run"]).exits(0);
}

#[test]
fn one_key_has_the_same_agents_build_it() {
    let sandbox = Sandbox::repository();
    let plan = json!({"roles": [{"name": "writer", "agent": "cy", "builds": "All of it."}]});
    sandbox.agent("mod", &format!("case $MAGUI_STEP in plan) {}\n;; esac\n{MODERATOR}", says(plan)));
    sandbox.round_table(&["--rounds=1", "--agents=bob,cy"]);
    let mut screen = sandbox.open(&["attach"]);
    screen.see("B build it").press("B").see("Build: Tabs or spaces?").see("Go on with this plan?");
    let prompt = sandbox.prompt("mod", "plan");
    ["Critic objects.", "bob"].iter().for_each(|part| has(&prompt, part));
    lacks(&prompt.replace("cannot", "").replace("plann", ""), "ann");
}

#[test]
fn the_builders_get_the_discussions_files() {
    let sandbox = Sandbox::repository();
    sandbox.write("home/notes.txt", crate::attachments::NOTES);
    let table = sandbox.round_table(&["--rounds=1", "--agents=bob,cy", "--file=../home/notes.txt"]);
    sandbox.all_cast(&[("implement", WRITES)]);
    sandbox.run(&["route", "--from", text(&table["run"]), "--agents=ann"]).exits(0);
    has(&sandbox.whole_prompt("ann", "implement"), crate::attachments::NOTES);
}
