//! What `magui serve` refuses.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{Served, TOKEN_FILE, message};
use crate::sandbox::Sandbox;
use crate::support::{has, lacks, text};

const ANN: &str = "/agents/ann";

#[test]
fn every_call_needs_the_token_which_can_be_rotated_and_shows_nowhere() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", "env");
    let mut served = Served::start(&sandbox, &[]);
    assert_eq!(sandbox.path(TOKEN_FILE).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": message("Hi", json!({}))}).to_string();
    for header in ["", "Authorization: Bearer\r\n", "Authorization: Bearer wrong\r\n"] {
        for path in ["/", ANN, "/nowhere"] {
            let reply = served.request(&format!("POST {path}"), header, &call);
            assert_eq!(reply.status, 401);
            has(&reply.head, "www-authenticate: bearer");
        }
    }
    assert!(sandbox.calls().is_empty());
    let task = served.send(ANN, "Hi", json!({}));
    let journal = std::fs::read_to_string(sandbox.run_folder().join("events.jsonl")).unwrap();
    for seen in [task.to_string(), journal, sandbox.read("serve.log"), format!("{:?}", sandbox.processes())] {
        lacks(&seen, &served.token);
    }

    let rotated = sandbox.run(&["serve", "--rotate-token"]).exits(0);
    assert_eq!(served.post("/", "ListTasks", json!({})).status, 401);
    served.token = sandbox.read(TOKEN_FILE).trim().to_owned();
    lacks(&rotated.stdout, &served.token);
    assert_eq!(served.post("/", "ListTasks", json!({})).status, 200);
    sandbox.write(TOKEN_FILE, "\u{feff}saved-by-hand\r\n");
    served.token = "saved-by-hand".to_owned();
    assert_eq!(served.post("/", "ListTasks", json!({})).status, 200);
    sandbox.write(TOKEN_FILE, "\n");
    served.token.clear();
    assert_eq!(served.post("/", "ListTasks", json!({})).status, 401);
}

#[test]
fn it_does_not_start_in_the_open_or_with_unconfined_agents_or_twice() {
    let sandbox = Sandbox::table();
    let refusal = |flags: &[&str]| sandbox.run(&[&["serve"], flags].concat()).exits(2).stderr;
    has(&refusal(&["--listen", "0.0.0.0:0"]), "needs TLS");
    has(&refusal(&["--listen", "0"]), "--allow-unconfined");
    has(&refusal(&["--listen", "0", "--allow-unconfined", "--workflow", "fix"]), "--edit");
    sandbox.write("project/cert.pem", "not one");
    has(
        &refusal(&["--listen", "0", "--allow-unconfined", "--tls-cert", "cert.pem", "--tls-key", "cert.pem"]),
        "no certificate",
    );
    let _served = Served::start(&sandbox, &[]);
    has(&refusal(&["--listen", "0", "--allow-unconfined"]), "already");
}

#[test]
fn a_caller_reaches_no_agent_file_command_or_budget_that_is_not_served() {
    let sandbox = Sandbox::table();
    sandbox.program("claude", "#!/bin/sh\nexit 1\n");
    sandbox.write("project/private", "private words");
    let served = Served::at(&sandbox, "127.0.0.1:0", &["--agents", "ann,claude"]);
    has(&sandbox.read("serve.log"), "ann is not served");
    assert_eq!(served.post(ANN, "message/send", message("Hi", json!({}))).status, 404);
    for metadata in [
        json!({"agents": ["ann"]}),
        json!({"judge": "mod"}),
        json!({"moderator": "claude:opus"}),
        json!({"file": "private"}),
        json!({"max_calls": 1000}),
        json!({"team": "other"}),
        json!({"workflow": "fix"}),
        json!({"workflow": "send"}),
    ] {
        assert_eq!(
            served.error("/", "message/send", message("Hi", json!({"metadata": metadata}))).0,
            -32602,
            "{metadata}"
        );
    }
    let file = format!("file://{}", sandbox.path("project/private").display());
    for part in [json!({"kind": "file", "file": {"uri": file}}), json!({"url": file}), json!({"raw": "aGk="})] {
        let params = message("", json!({"parts": [{"kind": "text", "text": "Read this"}, part]}));
        assert_eq!(served.error("/agents/claude", "message/send", params).0, -32005);
    }
    assert_eq!(sandbox.run(&["runs", "--json"]).json(), json!([]));

    assert_eq!(served.send("/", "Hi", json!({}))["status"]["state"], "failed");
    assert!(sandbox.calls().is_empty());
}

#[test]
fn only_the_operator_raises_the_budget() {
    let sandbox = Sandbox::table();
    let served = Served::start(&sandbox, &["--max-calls", "1", "--edit"]);
    let task = served.send("/workflows/round-table", "Tabs?", json!({}));
    let reply = |words| message(words, json!({"taskId": task["id"]}));
    let question =
        served.result("/", "message/send", reply("continue"))["status"]["message"]["parts"][1]["data"].take();
    has(text(&question["question"]), "Out of budget");
    assert_eq!(question["choices"], json!(["refuse"]));
    assert_eq!(served.error("/", "message/send", reply("allow")).0, -32602);
    has(&served.result("/", "message/send", reply("refuse"))["status"].to_string(), "The run was stopped");
    assert_eq!(sandbox.calls(), ["mod cast"]);
}

#[test]
fn a_caller_cannot_have_work_applied_that_deletes_a_test() {
    let sandbox = Sandbox::repository();
    sandbox.write("project/tests/sum.sh", "true\n");
    sandbox.commit();
    sandbox.all_cast(&[("implement", "rm tests/sum.sh; echo Done.")]);
    let served = Served::start(&sandbox, &["--edit", "--workflow", "route"]);
    let task = served.send("/workflows/route", "Tidy up", json!({}));
    has(&task["status"].to_string(), "Apply this to your files?");
    let applying = served.result("/", "message/send", message("allow", json!({"taskId": task["id"]})));
    has(&applying.to_string(), "only the server's operator can accept that");
    assert!(sandbox.path("project/tests/sum.sh").exists());
}

#[test]
fn a_large_body_and_a_full_queue_are_refused_at_once() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", "hold ann; echo Done");
    let served = Served::start(&sandbox, &["--max-tasks", "1", "--max-queue", "1"]);
    let reply = served.post(ANN, "message/send", message(&"x".repeat(2 << 20), json!({})));
    assert_eq!(reply.status, 413);

    let [running, queued] = [(); 2].map(|()| served.submit(ANN, &"y".repeat(1 << 20), json!({})));
    let reply = served.post(ANN, "message/send", message("One too many", json!({})));
    assert_eq!(reply.status, 429);
    has(text(&reply.json()["error"]["message"]), "1 tasks running and 1 waiting");
    assert_eq!(served.result(ANN, "tasks/cancel", json!({"id": queued}))["status"]["state"], "canceled");
    let next = served.submit(ANN, "Room again", json!({}));
    sandbox.release("ann");
    [running, next].iter().for_each(|id| _ = served.reaches(id, "completed"));
    assert_eq!(sandbox.calls().len(), 2);
}

#[test]
fn a_queued_task_does_not_keep_rights_that_a_restart_took_away() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", "hold never");
    let mut served = Served::start(&sandbox, &["--edit", "--max-tasks", "1"]);
    let [_, queued] = [ANN, "/agents/bob"].map(|path| served.submit(path, "Go", json!({})));
    sandbox.called("ann answer");
    served.kill();
    Served::start(&sandbox, &[]).reaches(&queued, "rejected");
    assert_eq!(sandbox.calls(), ["ann answer"]);
}

#[test]
fn every_workflow_on_the_teams_card_runs() {
    let sandbox = Sandbox::table();
    sandbox.agent("mod", r#"echo '{"subtasks": [{"agent": "ann", "task": "All of it"}], "score": 9}'"#);
    ["bob", "cy"].iter().for_each(|name| sandbox.agent(name, r#"echo '{"score": 9}'"#));
    let served = Served::start(&sandbox, &[]);
    let card = served.request("GET /.well-known/agent-card.json", "", "").json();
    for skill in card["skills"].as_array().unwrap() {
        let task = served.send("/", "Tabs?", json!({"metadata": {"workflow": skill["id"], "auto": true}}));
        assert_eq!(
            (text(&task["status"]["state"]), &sandbox.newest()["workflow"]),
            ("completed", &skill["id"]),
            "{task}"
        );
    }
    assert_eq!(std::fs::read_dir(sandbox.path("project")).unwrap().count(), 0);
}

#[test]
fn a_served_task_never_has_the_web() {
    let sandbox = Sandbox::table();
    sandbox.configure("web = true");
    let has_web = || std::fs::read_to_string(sandbox.run_folder().join("spec.json")).unwrap().contains("\"web\": true");
    let served = Served::start(&sandbox, &[]);
    served.send(ANN, "Hi", json!({}));
    assert!(!has_web());
    has(&served.error("/", "message/send", message("Hi", json!({"metadata": {"web": true}}))).1, "web");
    sandbox.run(&["send", "ann", "Hi"]).exits(0);
    assert!(has_web());
}
