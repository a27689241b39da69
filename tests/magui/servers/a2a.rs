use serde_json::{Value, json};

use super::{Served, answer, message};
use crate::sandbox::{Sandbox, signal};
use crate::support::{has, lacks, text, until};

const ANN: &str = "/agents/ann";
const SLOW: &str = "printf 'First half,'; hold ann; echo ' second half.'";

fn message_1(words: &str) -> Value {
    json!({"message": {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": words}]}})
}

#[test]
fn each_agent_and_workflow_has_a_public_card_for_both_versions() {
    let sandbox = Sandbox::table();
    let served = Served::start(&sandbox, &[]);
    let card = |path: &str| served.request(&format!("GET {path}/.well-known/agent-card.json"), "", "");
    let team = card("").json();
    let skills: Vec<&str> = team["skills"].as_array().unwrap().iter().map(|skill| text(&skill["id"])).collect();
    assert!(skills.contains(&"ask") && skills.contains(&"round-table") && !skills.contains(&"fix-pr"), "{skills:?}");
    has(text(&team["description"]), &format!("http://{}/agents/bob", served.address));
    for path in [ANN, "/workflows/round-table"] {
        let (card, url) = (card(path).json(), format!("http://{}{path}/", served.address));
        assert_eq!((text(&card["url"]), text(&card["protocolVersion"])), (&*url, "0.3.0"));
        assert_eq!(
            card["supportedInterfaces"][0],
            json!({"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"})
        );
    }
    assert_eq!(card("/agents/nobody").status, 404);
    assert!(sandbox.calls().is_empty());
}

#[test]
fn a_card_is_sent_again_only_if_the_callers_copy_is_another() {
    let sandbox = Sandbox::table();
    let served = Served::start(&sandbox, &[]);
    let card =
        |path: &str, headers: &str| served.request(&format!("GET {path}/.well-known/agent-card.json"), headers, "");
    let head = card(ANN, "").head;
    has(&head, "cache-control: max-age=300");
    let tag = head.lines().find_map(|line| line.strip_prefix("etag: ")).unwrap();
    let known = format!("If-None-Match: \"other\", W/{tag}\r\n");
    assert_eq!([card(ANN, &known).status, card("/agents/bob", &known).status], [304, 200]);
}

#[test]
fn a_message_in_either_version_is_a_run_and_its_text_stays_text() {
    let sandbox = Sandbox::table();
    let served = Served::start(&sandbox, &[]);
    for words in ["-", "--edit", "é\u{2028}$(x)"] {
        let task = served.send(ANN, words, json!({}));
        assert_eq!((text(&task["kind"]), text(&task["status"]["state"])), ("task", "completed"));
        assert_eq!((answer(&task), &*sandbox.prompt("ann", "answer")), ("words of ann in answer", words));
        assert_eq!(sandbox.newest()["run"], task["id"]);
    }
    let task = served.result("/agents/bob/", "SendMessage", message_1("Hello"))["task"].take();
    assert_eq!(task["status"]["state"], "TASK_STATE_COMPLETED");
    assert_eq!(task["artifacts"][0]["parts"], json!([{"text": "words of bob in answer"}]));
    assert_eq!(task["history"][0]["role"], "ROLE_USER");
    lacks(&task.to_string(), "kind");
    assert!(served.result("/", "GetTask", json!({"id": task["id"], "historyLength": 0}))["history"].is_null());
    assert_eq!(served.error(ANN, "GetTask", json!({"id": task["id"]})).0, -32001);
}

#[test]
fn a_task_gets_none_of_the_operators_mcp_servers() {
    let sandbox = Sandbox::table();
    crate::mcp_servers::with_dee(&sandbox);
    sandbox.write_config(&format!("roster = ['dee']\n{}", crate::mcp_servers::TABLE));
    assert_eq!(answer(&Served::start(&sandbox, &[]).send("/agents/dee", "Hello", json!({}))), "Hi.");
    lacks(&sandbox.read("arguments"), "mcp__docs");
}

#[test]
fn a_failure_is_a_failed_task() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", "echo half; echo 'disk on fire' >&2; exit 1");
    let task = Served::start(&sandbox, &[]).send(ANN, "Hello", json!({}));
    assert_eq!((text(&task["status"]["state"]), &task["artifacts"]), ("failed", &Value::Null));
    has(text(&task["status"]["message"]["parts"][0]["text"]), "disk on fire");
}

#[test]
fn a_stream_has_the_text_as_it_comes_and_can_be_rejoined() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", SLOW);
    let served = Served::start(&sandbox, &[]);
    let mut first = served.post(ANN, "message/stream", message("Go", json!({}))).events();
    let id = first.next().unwrap()["id"].take();
    assert_eq!(
        first.find(|event| event["kind"] == "artifact-update").unwrap()["artifact"]["parts"][0]["text"],
        "First half,"
    );
    drop(first);
    sandbox.open(&["attach", text(&id)]).see("First half,");

    let mut old = served.post(ANN, "tasks/resubscribe", json!({"id": id})).events();
    let mut new = served.post(ANN, "SubscribeToTask", json!({"id": id})).events();
    assert_eq!(old.next().unwrap()["status"]["state"], "working");
    assert_eq!(new.next().unwrap()["task"]["id"], id);
    assert_eq!(new.next().unwrap()["artifactUpdate"]["artifact"]["parts"][0]["text"], "First half,");
    sandbox.release("ann");
    let (old, new): (Vec<Value>, Vec<Value>) = (old.collect(), new.collect());
    let [.., whole, last] = &old[..] else { panic!("{old:?}") };
    assert_eq!((&whole["append"], &whole["lastChunk"]), (&json!(false), &json!(true)));
    assert_eq!(whole["artifact"]["parts"][0]["text"], "First half, second half.");
    assert_eq!((&last["final"], text(&last["status"]["state"])), (&json!(true), "completed"));
    assert_eq!(new.last().unwrap()["statusUpdate"]["status"]["state"], "TASK_STATE_COMPLETED");
    assert_eq!(served.error(ANN, "SubscribeToTask", json!({"id": id})).0, -32004);
    assert_eq!(sandbox.calls(), ["ann answer"]);
}

#[test]
fn a_context_keeps_its_conversation_in_order_and_across_a_restart() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", "hold ann; echo Noted");
    sandbox.run(&["send", "bob", "The operator's secret", "--session", "mine"]).exits(0);
    let mut served = Served::start(&sandbox, &[]);
    let ids = ["One", "Two", "Three"].map(|words| served.submit(ANN, words, json!({"contextId": "c"})));
    sandbox.release("ann");
    served.reaches(&ids[2], "completed");
    served.kill();

    let served = Served::start(&sandbox, &[]);
    served.send(ANN, "Four", json!({"contextId": "c"}));
    let prompt = sandbox.whole_prompt("ann", "answer");
    assert!(["One", "Two", "Three", "Four"].map(|word| prompt.find(word).expect(word)).is_sorted(), "{prompt}");
    served.send(ANN, "Alone", json!({}));
    assert_eq!(sandbox.whole_prompt("ann", "answer"), "Alone");
    served.send("/agents/bob", "Well?", json!({"contextId": "mine"}));
    lacks(&sandbox.whole_prompt("bob", "answer"), "secret");

    let asked = served.send("/", "Which colour?", json!({"metadata": {"agents": ["bob"]}}));
    has(answer(&asked), "words of bob");
    served.send("/", "And why?", json!({"contextId": asked["contextId"], "metadata": {"agents": "cy"}}));
    has(&sandbox.whole_prompt("cy", "answer"), "Which colour?");
    has(&sandbox.whole_prompt("cy", "answer"), "words of bob");
}

#[test]
fn cancel_ends_the_agent_and_a_finished_task_cannot_be_canceled() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", SLOW);
    let served = Served::start(&sandbox, &[]);
    for (path, step) in [(ANN, "answer"), ("/workflows/round-table", "round/1")] {
        let id = served.submit(path, "Go", json!({"metadata": {"auto": true}}));
        sandbox.called(&format!("ann {step}"));
        assert_eq!(served.result(path, "CancelTask", json!({"id": id}))["status"]["state"], "TASK_STATE_CANCELED");
        assert!(sandbox.running("bin/ann").is_empty());
        assert_eq!(served.error(path, "tasks/cancel", json!({"id": id})).0, -32002);
        assert_eq!(served.error(path, "message/send", message("More", json!({"taskId": id}))).0, -32004);
    }
    assert_eq!(sandbox.count("mod summary"), 0);
}

#[test]
fn a_gate_is_input_required_and_outlasts_the_server_and_the_host() {
    let sandbox = Sandbox::table();
    sandbox.configure("idle_timeout = 0.2");
    let mut served = Served::start(&sandbox, &[]);
    let task = served.send("/", "Tabs or spaces?", json!({"metadata": {"workflow": "round-table"}}));
    assert_eq!(task["status"]["state"], "input-required");
    has(text(&task["status"]["message"]["parts"][0]["text"]), "Cook");
    let reply = |words| message(words, json!({"taskId": task["id"]}));
    let choose =
        |choice| message("", json!({"taskId": task["id"], "parts": [{"kind": "data", "data": {"choice": choice}}]}));
    let (code, why) = served.error("/", "message/send", choose("allow"));
    assert_eq!(code, -32602);
    has(&why, "continue");
    let asking = served.result("/", "message/send", reply("Continue"));
    has(text(&asking["status"]["message"]["parts"][0]["text"]), "Gist of synthesis/1");

    until("the host to go", || sandbox.running("magui host").is_empty());
    served.kill();
    let served = Served::start(&sandbox, &[]);
    assert_eq!(served.task(text(&task["id"]))["status"], asking["status"]);
    assert_eq!(served.result("/", "message/send", reply("Think of Makefiles"))["status"]["state"], "input-required");
    has(&sandbox.prompt("ann", "round/2"), "Think of Makefiles");
    let done = served.result("/", "message/send", choose("stop"));
    assert_eq!(done["status"]["state"], "completed");
    has(answer(&done), "The final summary.");
    assert_eq!(sandbox.count("ann round/1"), 1);
    assert_eq!(std::fs::read_dir(sandbox.path("project")).unwrap().count(), 0);
}

#[test]
fn the_operator_can_answer_a_gate_in_the_dashboard() {
    let sandbox = Sandbox::table();
    let served = Served::start(&sandbox, &[]);
    let task = served.send("/workflows/round-table", "Tabs?", json!({"metadata": {"rounds": 1.0}}));
    sandbox.open(&["attach"]).see("Start with these roles?").press("c").see("The final summary.");
    has(answer(&served.reaches(text(&task["id"]), "completed")), "The final summary.");
}

#[test]
fn tasks_survive_a_restart_whether_done_running_queued_or_crashed() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", SLOW);
    sandbox.agent("cy", "hold ann; echo Again");
    let mut served = Served::start(&sandbox, &["--max-tasks", "2"]);
    let done = served.send("/agents/bob", "Done", json!({}));
    let [running, crashed, queued] =
        [ANN, "/agents/cy", "/agents/bob"].map(|path| served.submit(path, "Go", json!({})));
    ["ann answer", "cy answer"].iter().for_each(|call| sandbox.called(call));
    assert_eq!(served.task(&queued)["status"]["state"], "submitted");
    served.kill();
    signal(*sandbox.running(&crashed).last().unwrap(), rustix::process::Signal::KILL);
    until("the host's end", || sandbox.running(&crashed).is_empty());

    let served = Served::start(&sandbox, &[]);
    assert_eq!(served.task(text(&done["id"])), done);
    assert_eq!(answer(&served.reaches(&queued, "completed")), "words of bob in answer");
    sandbox.release("ann");
    assert_eq!(answer(&served.reaches(&running, "completed")), "First half, second half.");
    assert_eq!(answer(&served.reaches(&crashed, "completed")), "Again");
    assert_eq!(sandbox.calls(), ["ann answer", "bob answer", "bob answer", "cy answer", "cy answer"]);
}

#[test]
fn tasks_are_listed_latest_first_in_pages() {
    let sandbox = Sandbox::table();
    let served = Served::start(&sandbox, &[]);
    let tasks = [(ANN, "a"), (ANN, "b"), ("/agents/bob", "a")]
        .map(|(path, context)| served.send(path, "Hi", json!({"contextId": context})));
    let list = |path, params| served.result(path, "ListTasks", params);
    let first = list("/", json!({"pageSize": 2}));
    assert_eq!((&first["tasks"][0]["id"], &first["totalSize"]), (&tasks[2]["id"], &json!(3)));
    assert!(first["tasks"][0]["artifacts"].is_null());
    let second = list("/", json!({"pageSize": 2, "pageToken": first["nextPageToken"], "includeArtifacts": true}));
    assert_eq!((&second["tasks"][0]["id"], text(&second["nextPageToken"])), (&tasks[0]["id"], ""));
    assert_eq!(answer(&second["tasks"][0]), "words of ann in answer");
    for (path, filter, total) in [
        (ANN, json!(null), 2),
        ("/", json!({"contextId": "a"}), 2),
        ("/", json!({"status": "TASK_STATE_WORKING"}), 0),
        ("/", json!({"statusTimestampAfter": tasks[2]["status"]["timestamp"]}), 1),
    ] {
        assert_eq!(list(path, filter.clone())["totalSize"], total, "{filter}");
    }
}

#[test]
fn errors_have_the_specified_codes() {
    let sandbox = Sandbox::table();
    let served = Served::start(&sandbox, &[]);
    let with = |configuration: Value| json!({"message": message_1("Hi")["message"], "configuration": configuration});
    for (method, params, code) in [
        ("tasks/get", json!({"id": "nothing"}), -32001),
        ("CancelTask", json!({"id": "nothing"}), -32001),
        ("message/stream", message("Hi", json!({"taskId": "nothing"})), -32001),
        ("tasks/pushNotificationConfig/set", json!({}), -32003),
        ("SendMessage", with(json!({"taskPushNotificationConfig": {"url": "x"}})), -32003),
        ("GetExtendedAgentCard", json!({}), -32004),
        ("SendMessage", with(json!({"acceptedOutputModes": ["image/png"]})), -32005),
        ("tasks/explode", json!({}), -32601),
        ("tasks/get", json!({}), -32602),
        ("tasks/get", json!([1]), -32602),
        ("message/send", message(" ", json!({})), -32602),
        ("message/send", json!({"message": "Hi"}), -32602),
        ("ListTasks", json!({"pageSize": 101}), -32602),
        ("ListTasks", json!({"pageToken": "?"}), -32602),
        ("GetTask", json!({"id": "x", "historyLength": -1}), -32602),
    ] {
        assert_eq!(served.error(ANN, method, params.clone()).0, code, "{method} {params}");
    }
    let get = r#"{"jsonrpc": "2.0", "id": "a", "method": "GetTask", "params": {"id": "x"}}"#;
    let error = |header: &str, body| served.request("POST /", &(served.bearer() + header), body).json()["error"].take();
    assert_eq!(error("", "{")["code"], -32700);
    assert_eq!(error("", "[]")["code"], -32600);
    assert_eq!(error("A2A-Version: 2.0\r\n", get)["code"], -32009);
    assert_eq!(error("A2A-Version: 1.0\r\n", get)["data"][0]["reason"], "TASK_NOT_FOUND");
    assert!(sandbox.calls().is_empty());
}

#[test]
fn a_burst_of_tasks_each_gets_its_own_answer() {
    let sandbox = Sandbox::table();
    sandbox.program("ann", "#!/bin/sh\ncat\n");
    let served = Served::start(&sandbox, &["--max-tasks", "8"]);
    let ids: Vec<String> = (0..30).map(|number| served.submit(ANN, &format!("n{number}"), json!({}))).collect();
    for (number, id) in ids.iter().enumerate() {
        assert_eq!(answer(&served.reaches(id, "completed")), format!("n{number}"));
    }
}

#[test]
fn an_agents_question_has_its_options_and_takes_any_answer_that_is_not_empty() {
    let sandbox = Sandbox::table();
    sandbox.add_asker(false);
    let server = Served::start(&sandbox, &["--agents", "asker", "--edit"]);
    let task = server.send("/agents/asker/", "Choose", json!({}));
    let parts = &task["status"]["message"]["parts"];
    has(text(&parts[0]["text"]), "Which store?\n- SQLite: a file\n");
    assert_eq!(parts[1]["data"]["options"][1], json!({"label": "Postgres", "description": "a server"}));
    let empty = json!({"taskId": task["id"], "parts": [{"kind": "data", "data": {"choice": "answer"}}]});
    has(&server.error("/agents/asker/", "message/send", message("", empty)).1, "the answer is empty");
    assert_eq!(answer(&server.send("/agents/asker/", "Flat files", json!({"taskId": task["id"]}))), "Noted.");
    assert_eq!(sandbox.answer_given(), "Flat files");
}
