use serde_json::json;

use super::{CLONE, answers, clean, writes};
use crate::rig::inside;
use crate::support::has;

#[test]
fn three_clis_build_resolve_repair_and_deliver_through_their_own_tools() {
    inside(|rig| {
        rig.clone_demo();
        rig.shell(CLONE, "echo draft > draft.txt");
        let role = |name, agent, files| json!({"name": name, "agent": agent, "builds": "A part.", "files": files});
        let roles = [
            role("lib", "codex", ["lib.sh", "README"]),
            role("main", "claude", ["main.sh", "README"]),
            role("test", "gemini", ["test.sh", "-"]),
        ];
        // The second call of a turn, after the first one's result.
        let then = |role: &str, content: &str| {
            let mut rule = writes(&format!("(?s)You are `{role}`.*Build your part now"), "README", content, "Built.");
            (rule["always"], rule["times"]) = (json!(true), json!(1));
            rule
        };
        let first = |role: &str, path, content| {
            let mut rule = writes(&format!("(?s)You are `{role}`.*Build your part now"), path, content, "Built.");
            rule["times"] = json!(1);
            rule
        };
        rig.rules(json!([
            answers("You lead a team", json!({"roles": roles})),
            answers("`agree` is true only", json!({"agree": true})),
            {"contains": "Write the contract", "text": "`double N` prints twice N."},
            first("lib", "lib.sh", "double() { echo $(($1 * 3)); }\n"), then("lib", "The library.\n"),
            first("main", "main.sh", ". ./lib.sh; double \"$1\"\n"), then("main", "The command.\n"),
            first("test", "test.sh", "[ \"$(sh main.sh 4)\" = 8 ] || { echo 'double in lib.sh is wrong'; exit 1; }\n"),
            {"contains": "Build your part now", "text": "Built."},
            writes("these files conflict", "README", "The library and the command.\n", "Resolved."),
            writes("the tests fail", "lib.sh", "double() { echo $(($1 * 2)); }\n", "Repaired."),
            clean(),
        ]));
        let result = rig.in_clone(
            &["collab", "Double a number", "--agents", "claude,codex,gemini", "--test", "sh test.sh", "--apply"],
            0,
        );
        assert_eq!(
            (&result["conflicts"], &result["repairs"], &result["verdict"]),
            (&json!(["README"]), &json!(1), &json!("clean"))
        );
        assert!(result["roles"].as_array().unwrap().iter().all(|role| role["flags"] == json!([])), "{result:#}");
        assert_eq!(
            rig.shell(CLONE, "sh main.sh 21; cat README draft.txt; tail -1 notes.txt"),
            "42\nThe library and the command.\ndraft\nmine"
        );
    });
}

#[test]
fn three_clis_race_and_the_one_that_passes_is_applied() {
    inside(|rig| {
        rig.clone_demo();
        let entry = |api, content| {
            let mut rule = writes("Do this task", "answer.txt", content, "Done.");
            rule["api"] = json!(api);
            rule
        };
        let ballot = answers("\"ranking\"", json!({"ranking": [1, 2]}));
        rig.rules(json!([entry("anthropic", "41\n"), entry("responses", "43\n"), entry("gemini", "42\n"), ballot]));
        let flags = ["--agents", "claude,codex,gemini", "--test", "grep 42 answer.txt", "--apply"];
        let result = rig.in_clone(&[&["race", "Write the answer"], &flags[..]].concat(), 0);
        assert_eq!((result["winner"].as_str(), &*rig.shell(CLONE, "cat answer.txt")), (Some("gemini"), "42"));
        assert!(result["entrants"].as_array().unwrap().iter().all(|entrant| entrant["score"].is_number()));
        has(&rig.shell(CLONE, "tail -1 notes.txt"), "mine");
    });
}
