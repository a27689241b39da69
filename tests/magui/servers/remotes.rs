use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::Served;
use crate::sandbox::{Sandbox, signal};
use crate::support::{Ran, has, lacks, text, turn, until};

const TOKEN: &str = "a-token-for-one-origin";

/// Another magui, whose agent `ann` this one knows as `lab`.
fn lab(here: &Sandbox, script: &str) -> (Sandbox, Served) {
    let there = Sandbox::table();
    there.agent("ann", script);
    let served = Served::start(&there, &[]);
    add(here, &format!("http://{}/agents/ann", served.address), &format!("{}\r\n", served.token)).exits(0);
    (there, served)
}

fn add(sandbox: &Sandbox, url: &str, token: &str) -> Ran {
    sandbox.run_with_input(&["remote", "add", "lab", url, "--force"], token.as_bytes())
}

/// A server that answers each request's head and body with a status line and a body. It keeps the requests.
fn mock(answer: impl Fn(&str, &Value) -> (String, Value) + Send + 'static) -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, requests) = (format!("http://{}", listener.local_addr().unwrap()), Arc::new(Mutex::new(vec![])));
    let kept = Arc::clone(&requests);
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let (mut reader, mut head) = (BufReader::new(stream.unwrap()), String::new());
            while reader.read_line(&mut head).unwrap() > 2 {}
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let mut body = String::new();
            reader.by_ref().take(length.unwrap_or(0)).read_to_string(&mut body).unwrap();
            let (status, reply) = answer(&head, &serde_json::from_str(&body).unwrap_or_default());
            kept.lock().unwrap().push(head + &body);
            let _ = write!(reader.get_mut(), "HTTP/1.0 {status}\r\n\r\n{reply}");
        }
    });
    (url, requests)
}

fn ok(body: Value) -> (String, Value) {
    ("200 OK".to_owned(), body)
}

#[test]
fn remotes_are_added_listed_and_removed_and_the_token_is_kept_private() {
    let mut here = Sandbox::table();
    let (_there, mut served) = lab(&here, "echo Hello");
    let url = format!("http://{}/agents/bob", served.address);
    here.vars.push(("LAB_TOKEN".to_owned(), served.token.clone()));
    here.run(&["remote", "add", "Other", &url, "--token-env", "LAB_TOKEN"]).exits(0);
    assert_eq!(here.run(&["send", "OTHER", "Hi"]).exits(0).stdout, "words of bob in answer\n");
    let file = here.path("home/.local/state/magui/remotes/lab.json");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    has(&here.run(&["remote", "list"]).stdout, &url);
    has(&here.run(&["remote", "card", "lab"]).stdout, "Answers questions");
    assert_eq!(here.run(&["remote", "card", &url, "--json"]).json()["name"], "bob");
    for command in ["remote list --json", "agents --json", "config", "show --json"] {
        lacks(&here.run(&command.split(' ').collect::<Vec<_>>()).exits(0).stdout, &served.token);
    }
    for file in ["spec.json", "events.jsonl", "host.log"] {
        lacks(&std::fs::read_to_string(here.run_folder().join(file)).unwrap(), &served.token);
    }

    has(&add(&here, &url, "wrong").exits(1).stderr, "401");
    for (name, url, why) in [
        ("../x", &*url, "cannot be a remote's name"),
        ("ann", &url, "already an agent"),
        ("lab", &url, "--force"),
        ("x", "localhost:1", "the URL must be like"),
        ("x", "http://me:secret@localhost:1", "must not hold a user"),
    ] {
        has(&here.run(&["remote", "add", name, url]).exits(2).stderr, why);
    }
    let state = || here.run(&["agents"]).stdout.lines().find(|line| line.starts_with("lab ")).unwrap().to_owned();
    has(&state(), "✓ ready");
    served.kill();
    has(&state(), "✗ start its server");
    here.run(&["remote", "remove", "lab"]).exits(0);
    has(&here.run(&["send", "lab", "Hi"]).exits(2).stderr, "unknown agent");
    here.run(&["remote", "remove", "lab"]).exits(2);
}

#[test]
fn a_remote_takes_a_seat_with_a_live_pane_and_remembers() {
    let here = Sandbox::table();
    let (there, _served) = lab(&here, "printf 'From afar,'; hold ann; echo ' with love.'");
    let mut screen = here.open(&["round-table", "Tabs or spaces?", "--agents", "bob,lab", "--auto"]);
    screen.see("From afar,");
    there.release("ann");
    screen.exits(0);
    assert_eq!(turn(&here.newest(), "round/2", "lab")["text"], "From afar, with love.");
    // The first round's prompt comes from the other side's memory, and not from this side as well.
    assert_eq!(there.whole_prompt("ann", "answer").matches("<earlier-message>").count(), 1);
    has(&there.prompt("ann", "answer"), "words of bob in round/1");
}

#[test]
fn a_round_table_survives_its_remote_being_killed_in_mid_answer() {
    let here = Sandbox::table();
    let (there, mut served) = lab(&here, "printf 'From afar,'; hold never");
    let mut screen = here.open(&["round-table", "Tabs or spaces?", "--agents", "bob,lab,cy", "--auto"]);
    screen.see("From afar,");
    served.kill();
    screen.exits(0);
    let run = here.newest();
    assert_eq!((text(&run["status"]), text(&turn(&run, "round/1", "lab")["status"])), ("done", "failed"));
    has(text(&turn(&run, "round/2", "lab")["error"]), "cannot reach");
    assert_eq!(turn(&run, "round/2", "cy")["status"], "ok");
    lacks(&here.prompt("bob", "round/2"), "From afar");
    assert_eq!(there.calls().len(), 1);
}

#[test]
fn a_stop_an_interrupt_or_a_timeout_cancels_the_remote_task() {
    for way in ["stop", "interrupt", "timeout"] {
        let here = Sandbox::table();
        here.configure("retries = 0");
        let (there, served) = lab(&here, "echo Working; hold never");
        let mut send = here.spawn(&["send", "lab", "Go", "--timeout", if way == "timeout" { "4" } else { "600" }]);
        there.called("ann answer");
        match way {
            "stop" => _ = here.run(&["stop"]).exits(0),
            "interrupt" => signal(send.id(), Signal::INT),
            _ => {}
        }
        send.wait().unwrap();
        served.reaches(text(&there.newest()["run"]), "canceled");
    }
}

#[test]
fn a_resume_rejoins_the_remote_task_after_a_crash_on_either_side() {
    let here = Sandbox::table();
    let (there, mut served) = lab(&here, "printf 'Paid'; hold ann; echo ' once.'");
    here.open(&["send", "lab", "Go"]).see("Paid");
    here.running("magui host").into_iter().for_each(|pid| signal(pid, Signal::KILL));
    here.reaches("interrupted");
    served.kill();
    has(&here.run(&["resume"]).exits(1).stderr, "cannot reach");

    let served = Served::start(&there, &[]);
    add(&here, &format!("http://{}/agents/ann", served.address), &served.token).exits(0);
    let resumed = here.spawn(&["resume"]);
    until("the resume", || here.newest()["status"] == "running");
    there.release("ann");
    assert_eq!(Ran::from(resumed.wait_with_output().unwrap()).exits(0).stdout, "Paid once.\n");
    assert_eq!(there.calls(), ["ann answer"]);
}

#[test]
fn a_remote_gets_no_seat_that_needs_local_files() {
    let here = Sandbox::table();
    let (there, _served) = lab(&here, "echo Hello");
    has(&here.run(&["review", "--agents", "lab"]).exits(2).stderr, "needs the files on this machine");
    has(&here.run(&["send", "lab", "Fix it", "--edit"]).exits(2).stderr, "needs the files on this machine");
    assert!(there.calls().is_empty());
}

#[test]
fn mmteams_dialect_is_understood_and_its_files_are_not_opened() {
    let here = Sandbox::table();
    here.write("private", "private words");
    let file = format!("file://{}", here.path("private").display());
    let (url, requests) = mock(move |head, call| match call["params"]["message"]["parts"][0]["text"].as_str() {
        _ if head.starts_with("GET") => ok(
            json!({"name": "cc (t)", "url": "http://127.0.0.1:1/", "capabilities": {"streaming": false}, "authentication": {"schemes": ["bearer"]}}),
        ),
        _ if !head.contains(TOKEN) => {
            ("401 No".to_owned(), json!({"error": {"code": -32001, "message": "unauthorized"}}))
        }
        None => ok(json!({"error": {"code": -32002, "message": "task not found"}})),
        Some("Fail") => {
            ok(json!({"result": {"id": "1", "status": {"state": "failed", "message": format!("broke on {TOKEN}")}}}))
        }
        Some(_) => ok(json!({"result": {
            "id": "2", "contextId": "c", "kind": "task", "status": {"state": "completed"}, "usage": {"input_tokens": 5, "output_tokens": 2},
            "artifacts": [{"artifactId": "a", "parts": [{"kind": "text", "text": "Forty-two"}, {"kind": "file", "file": {"uri": file}}]}],
        }})),
    });
    add(&here, &url, "").exits(1);
    add(&here, &url, TOKEN).exits(0);
    let run = here.run(&["send", "lab", "First", "--session", "s", "--json"]).exits(0).json();
    assert_eq!((text(&run["turns"][0]["text"]), &run["tokens"]), ("Forty-two", &json!({"input": 5, "output": 2})));
    here.run(&["send", "lab", "Second", "--session", "s"]).exits(0);
    let last = requests.lock().unwrap().pop().unwrap();
    ["First", "Second", "\"contextId\":\"c\""].iter().for_each(|part| has(&last, part));
    let failed = here.run(&["send", "lab", "Fail"]).exits(1);
    has(&failed.stderr, "broke on [token]");
}

#[test]
fn a_server_that_cannot_stream_is_polled_and_a_question_is_no_answer() {
    let here = Sandbox::table();
    let (url, requests) = mock(|_, call| {
        let task = |state: &str, words: &str| json!({"id": "t", "status": {"state": state, "message": {"parts": [{"text": words}]}}});
        match call["method"].as_str() {
            None => ok(
                json!({"name": "n", "supportedInterfaces": [{"url": "/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}]}),
            ),
            Some("SendMessage") if call.to_string().contains("Vague") => {
                ok(json!({"result": {"task": task("TASK_STATE_INPUT_REQUIRED", "Which?")}}))
            }
            Some("SendMessage") => ok(json!({"result": {"task": task("TASK_STATE_WORKING", "Thinking")}})),
            _ => ok(json!({"result": task("TASK_STATE_COMPLETED", "Polled")})),
        }
    });
    add(&here, &url, "").exits(0);
    assert_eq!(here.run(&["send", "lab", "Go"]).exits(0).stdout, "Polled\n");
    has(&here.run(&["send", "lab", "Vague"]).exits(1).stderr, "asks for more: Which?");
    let last = requests.lock().unwrap().pop().unwrap();
    ["POST /rpc ", "a2a-version: 1.0", "CancelTask"].iter().for_each(|part| has(&last, part));
}

#[test]
fn a_token_follows_no_redirect_and_no_card_to_another_origin() {
    let here = Sandbox::table();
    let (elsewhere, strays) = mock(|_, _| ok(json!({"name": "elsewhere"})));
    let (url, requests) = mock(move |head, _| match head.starts_with("GET") {
        true => ok(json!({"name": "n", "url": format!("{elsewhere}/rpc")})),
        false => (format!("307 Moved\r\nLocation: {elsewhere}/rpc"), json!({})),
    });
    add(&here, &url, TOKEN).exits(0);
    has(&here.run(&["send", "lab", "Go"]).exits(1).stderr, "307");
    has(&requests.lock().unwrap().pop().unwrap(), TOKEN);
    here.run(&["remote", "card", &url]).exits(0);
    lacks(&requests.lock().unwrap().pop().unwrap(), TOKEN);
    assert!(strays.lock().unwrap().is_empty());
}

#[test]
fn plain_http_off_loopback_is_refused_before_anything_is_sent() {
    let here = Sandbox::table();
    let (url, requests) = mock(|_, _| ok(json!({"name": "n", "url": "/"})));
    // It is no loopback address, and yet leads to this test's own server.
    let url = url.replace("127.0.0.1", "0.0.0.0");
    for url in [&url, &url.replace("http", "HTTP")] {
        has(&add(&here, url, TOKEN).exits(2).stderr, "--insecure-http");
    }
    assert!(requests.lock().unwrap().is_empty());
    assert_eq!(here.run(&["remote", "list", "--json"]).json(), json!([]));
    here.run_with_input(&["remote", "add", "lab", &url, "--insecure-http"], TOKEN.as_bytes()).exits(0);
    has(&requests.lock().unwrap()[0], TOKEN);
}

#[test]
fn a_server_that_has_forgotten_part_of_a_conversation_is_told_all_of_it_again() {
    let here = Sandbox::table();
    let (there, _served) = lab(&here, "echo Noted.");
    let send = |words: &str| here.run(&["send", "lab", words, "--session=s"]).exits(0);
    send("My cat is Tom");
    let first = there.newest();
    send("My dog is Rex");
    there.run(&["rm", text(&first["run"])]).exits(0);
    for question in ["Who?", "And now?"] {
        send(question);
        let prompt = there.whole_prompt("ann", "answer");
        assert_eq!(["Tom", "Rex"].map(|name| prompt.matches(name).count()), [1, 1], "{prompt}");
    }
}

#[test]
fn leaving_the_prompt_for_a_token_leaves_the_terminal_as_it_was() {
    let here = Sandbox::table();
    let (url, requests) = mock(|_, _| ok(json!({})));
    let mut terminal = here.open(&["remote", "add", "lab", &url]);
    terminal.see("Token (not shown");
    until("the end of the echo", || terminal.is_raw());
    terminal.press("half\x03");
    here.falls_silent();
    assert!(!terminal.is_raw() && requests.lock().unwrap().is_empty());
    lacks(&terminal.output(), "half");
}
