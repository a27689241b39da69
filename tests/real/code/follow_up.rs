use serde_json::json;

use super::{CLONE, REVIEWING, answers, clean, writes};
use crate::rig::inside;
use crate::support::{has, lacks};

/// Each role has reviewed since it built, in another conversation, and its worktree has been deleted.
#[test]
fn each_cli_makes_a_change_in_the_conversation_in_which_it_built() {
    inside(|rig| {
        rig.clone_demo();
        let clis = ["claude", "codex", "gemini"];
        let roles =
            clis.map(|cli| json!({"name": cli, "agent": cli, "builds": "A part.", "files": [format!("{cli}*")]}));
        let mut rules = vec![
            answers("You lead a team", json!({"roles": roles})),
            answers("`agree` is true only", json!({"agree": true})),
            json!({"contains": "Write the contract", "text": "A file each."}),
            clean(),
        ];
        for cli in clis {
            rules.push(writes(&format!("Add one more, {cli}"), &format!("{cli}-2.txt"), "second\n", "Added."));
            let building = format!("(?s)You are `{cli}`.*Build your part now");
            rules.push(writes(&building, &format!("{cli}-1.txt"), "first\n", &format!("Built by {cli}.")));
        }
        rig.rules(rules.into());
        rig.in_clone(&["collab", "Write files", "--agents", "claude,codex,gemini", "--test", "true", "--apply"], 0);

        for cli in clis {
            let request = format!("Add one more, {cli}");
            let known = rig.requests().len();
            let result = rig.in_clone(&["continue", &request, "--to", &format!("role:{cli}")], 0);
            assert_eq!(result["verdict"], "clean");
            assert_eq!(rig.shell(CLONE, &format!("cat {cli}-1.txt {cli}-2.txt")), "first\nsecond");

            let sent = rig.requests().split_off(known).into_iter().find(|sent| sent.prompt().contains(&request));
            let body = sent.unwrap().body();
            has(&body, &format!("Built by {cli}."));
            ["<earlier-message>", REVIEWING].iter().for_each(|part| lacks(&body, part));
        }
    });
}
