//! ask, send, route, pipeline, supervise and team tasks.

use serde_json::json;

use crate::rig::{PROJECT, inside};
use crate::round_table::AGENTS;
use crate::support::{has, lacks, text, write};

#[test]
fn ask_ranks_in_new_conversations_and_counts_families() {
    inside(|rig| {
        let groups =
            json!({"groups": [{"position": "Composite", "answers": [1, 2]}, {"position": "Prime", "answers": [3]}]});
        rig.rules(json!([
            {"contains": "compare their answers", "text": format!("[#3] is wrong. {groups}")},
            {"contains": "Rank these", "text": r#"{"ranking": [1, 2]}"#},
            {"api": "anthropic", "text": "Claude says no."},
            {"api": "responses", "text": "Codex says no."},
            {"api": "gemini", "text": "Gemini says yes."},
        ]));
        let result = &rig.run(&["ask", "Is 91 prime?", AGENTS, "--rank", "--json"]).exits(0).json()["result"];
        assert_eq!((text(&result["outlier"]), &result["families"]), ("gemini", &json!(2)));
        assert_eq!(result["synthesis"], "Gemini is wrong.");
        assert!((0..3).all(|index| result["answers"][index]["score"].is_number()));
        lacks(&rig.request(&["Rank these", "Codex says", "Gemini says"]).body(), "Claude says");
        assert_eq!(rig.requests().len(), 7);
        assert_eq!(rig.agent_processes(), [""; 0]);
    });
}

#[test]
fn each_cli_carries_on_a_session_by_itself() {
    inside(|rig| {
        rig.rules(
            json!([{"regex": r"First to (\w+)", "text": "Noted by {1}."}, {"contains": "Second", "text": "Yes."}]),
        );
        for cli in ["claude", "codex", "gemini", "opencode", "pi", "qwen", "copilot", "kimi", "grok", "cline"] {
            rig.run(&["send", cli, &format!("First to {cli}"), "--session=s"]).exits(0);
            assert_eq!(
                rig.run(&["send", cli, &format!("Second to {cli}"), "--session=s"]).exits(0).stdout,
                "Yes.\n",
                "{cli}"
            );
            let request = rig.request(&[&format!("Second to {cli}")]);
            has(&request.body(), &format!("Noted by {cli}."));
            lacks(request.prompt(), "<earlier-");
        }
        rig.run(&["send", "claude", "Elsewhere", "--session=s", "-C", "/tmp"]).exits(0);
        has(rig.request(&["Elsewhere"]).prompt(), "Noted by claude.");
    });
}

#[test]
fn a_removed_message_does_not_come_back_through_the_clis_own_conversation() {
    inside(|rig| {
        let send = |words| rig.run(&["send", "claude", words, "--session=s", "--json"]).exits(0).json();
        send("My cat is Tom");
        rig.run(&["rm", text(&send("My PIN is 4711")["run"])]).exits(0);
        send("Who am I?");
        let request = rig.request(&["Who am I?"]).body();
        has(&request, "My cat is Tom");
        lacks(&request, "My PIN");
    });
}

#[test]
fn route_gives_styling_to_gemini_which_edits_a_worktree() {
    inside(|rig| {
        let task = "fix the login button styling";
        assert_eq!(rig.run(&["route", task, "--dry-run", "--json"]).exits(0).json()["result"]["picked"], "gemini");
        assert_eq!(rig.requests().len(), 0);
        rig.rules(json!([
            {"contains": "Choose the agent", "text": r#"{"agent": "gemini", "reason": "It is CSS.", "confidence": 0.9}"#},
            {"contains": "Do this task", "write": {"path": "login.css", "content": "button {}\n"}, "after": "Styled."},
        ]));
        let result = &rig.run(&["route", task, AGENTS, "--apply", "--json"]).exits(0).json()["result"];
        assert_eq!(["agent", "reason", "answer"].map(|key| text(&result[key])), ["gemini", "It is CSS.", "Styled."]);
        assert_eq!(std::fs::read_to_string(format!("{PROJECT}/login.css")).unwrap(), "button {}\n");
    });
}

#[test]
fn a_megabyte_passes_through_a_pipeline_of_three_clis() {
    inside(|rig| {
        let draft: String =
            (0..40_000).map(|line| format!("Line {line:06} of the long draft\n")).collect::<String>() + "End.";
        rig.rules(json!([
            {"contains": "Review another", "text": "Too long."},
            {"contains": "Write the final", "text": "The final answer."},
            {"contains": "A saga", "text": draft, "chunk": 20_000},
        ]));
        // codex refuses a prompt of more than 1,048,576 characters.
        let ran = rig.run(&["pipeline", "A saga", "--writer=codex", "--reviewer=gemini", "--synth=claude"]).exits(0);
        assert_eq!(ran.stdout, "The final answer.\n");
        assert!(
            ["Review another", "Write the final"].iter().all(|stage| rig.request(&[stage]).prompt().contains(&draft))
        );
    });
}

#[test]
fn supervise_retries_with_the_feedback_and_merges() {
    inside(|rig| {
        let plan = json!({"subtasks": [
            {"id": "soup", "task": "Make soup", "agent": "codex"},
            {"id": "menu", "task": "Write the menu", "agent": "gemini", "needs": ["soup"]},
        ]});
        rig.rules(json!([
            {"contains": "You supervise", "text": plan.to_string()},
            {"contains": "Score another", "times": 1, "text": r#"{"score": 3, "feedback": "More salt."}"#},
            {"contains": "Score another", "text": r#"{"score": 9}"#},
            {"contains": "Merge these", "text": "Dinner."},
            {"contains": "More salt.", "text": "Salty soup."},
        ]));
        assert_eq!(rig.run(&["supervise", "Dinner for two", AGENTS]).exits(0).stdout, "Dinner.\n");
        assert_eq!(rig.request(&["You have one part", "Salty soup.", "Write the menu"]).0["api"], "gemini");
        assert_eq!(rig.requests().len(), 8);
    });
}

#[test]
fn a_team_works_through_its_list() {
    inside(|rig| {
        rig.rules(json!([{"regex": r"You are (\w+) of the team", "text": "Done by {1}."}]));
        rig.run(&["team", "create", "crew", "claude", "codex"]).exits(0);
        rig.run(&["team", "tasks", "crew", "add", "Cook", "--to=codex"]).exits(0);
        rig.run(&["team", "msg", "crew", "Ready?", "--to=claude"]).exits(0);
        has(&rig.run(&["team", "work", "crew"]).exits(0).stdout, "Done by codex.");
        has(&rig.run(&["team", "inbox", "crew"]).exits(0).stdout, "Done by claude.");
    });
}

/// An empty conversation may be one that another seat has just opened.
#[test]
fn a_starting_gemini_deletes_only_old_empty_conversations() {
    inside(|rig| {
        rig.run(&["send", "gemini", "First"]).exits(0);
        let projects = std::fs::read_dir(rig.home(".gemini/tmp")).unwrap().map(|entry| entry.unwrap().path());
        let chats = projects.map(|project| project.join("chats")).find(|chats| chats.exists()).unwrap();
        let [new, old] = ["aaaaaaaa", "bbbbbbbb"].map(|id| {
            let path = chats.join(format!("session-2020-01-01T00-00-{id}.jsonl"));
            write(&path, format!("{}\n", json!({"sessionId": id, "projectHash": "h"})));
            path
        });
        std::fs::File::open(&old).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        rig.run(&["send", "gemini", "Second"]).exits(0);
        assert_eq!((new.exists(), old.exists()), (true, false));
    });
}
