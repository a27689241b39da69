//! What keeps a long-lived `magui serve` from growing.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;

use super::{Served, answer};
use crate::sandbox::Sandbox;
use crate::support::{WAIT_TIMEOUT, has, lacks, text, until};

const ANN: &str = "/agents/ann";
const TASK_NOT_FOUND: i64 = -32001;

impl Served {
    fn connect(&self, opening: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(WAIT_TIMEOUT * 2)).unwrap();
        stream.write_all(opening.as_bytes()).unwrap();
        stream
    }
}

/// All that the server says until it closes the connection.
fn heard(mut stream: TcpStream) -> String {
    let mut said = String::new();
    stream.read_to_string(&mut said).unwrap();
    said
}

/// One test, since it has to wait out the real half minute.
#[test]
fn connections_are_limited_and_those_that_stall_lose_their_place() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: current.map(|files| files.max(4096)), maximum }).unwrap();
    let sandbox = Sandbox::table();
    let (served, began) = (Served::start(&sandbox, &[]), Instant::now());
    let half_a_head = served.connect("POST / HTTP/1.1\r\n");
    let half_a_body = served.connect(&format!("POST / HTTP/1.1\r\n{}Content-Length: 9\r\n\r\n{{", served.bearer()));
    let mut silent = vec![];
    for count in 2..2048 {
        // An answer shows that the server has taken those before, so that none overflows its backlog.
        if count % 512 == 0 {
            assert_eq!(served.request("GET /.well-known/agent-card.json", "", "").status, 200);
        }
        silent.push(served.connect(""));
    }
    has(&heard(served.connect("")), "503 Too Many Connections");

    assert_eq!(heard(half_a_head), "");
    assert!(began.elapsed() >= Duration::from_secs(30));
    has(&heard(half_a_body), "408 Request Timeout");
    silent.into_iter().for_each(|stream| assert_eq!(heard(stream), ""));
    assert_eq!(answer(&served.send(ANN, "Hi", json!({}))), "words of ann in answer");
}

#[test]
fn the_oldest_ended_tasks_go_with_their_runs_and_one_under_way_stays() {
    let sandbox = Sandbox::table();
    sandbox.agent("bob", "hold bob; echo At last.");
    let served = Served::start(&sandbox, &["--keep-tasks=2"]);
    let in_context = |name: &str| json!({"contextId": name});
    let slow = served.submit("/agents/bob", "Slow", in_context("slow"));
    let never_run = served.submit("/agents/bob", "Queued", in_context("slow"));
    served.result("/", "tasks/cancel", json!({"id": never_run}));
    let ids =
        ["First word", "Second word", "Third word"].map(|words| served.send(ANN, words, in_context("c"))["id"].take());

    until("the first run's removal", || sandbox.files_with("First word").is_empty());
    for id in [&json!(never_run), &ids[0]] {
        assert_eq!(served.error("/", "tasks/get", json!({"id": id})).0, TASK_NOT_FOUND);
    }
    assert_eq!(served.result("/", "ListTasks", json!({}))["totalSize"], 3);
    assert_eq!(sandbox.run(&["runs", "--json"]).json().as_array().unwrap().len(), 3);
    sandbox.release("bob");
    assert_eq!(answer(&served.reaches(&slow, "completed")), "At last.");
    lacks(&sandbox.read("serve.log"), "error");
}

#[test]
fn removing_a_run_removes_its_task_from_a_running_server() {
    let sandbox = Sandbox::table();
    sandbox.agent("bob", "hold never");
    let served = Served::start(&sandbox, &["--max-tasks=1"]);
    let private = served.send("/", "My PIN is 4711", json!({"metadata": {"agents": "ann"}}));
    // The second is queued, and so has no run yet.
    (0..2).for_each(|_| _ = served.submit("/agents/bob", "Go", json!({})));
    sandbox.run(&["rm", text(&private["id"])]).exits(0);
    assert_eq!(sandbox.files_with("PIN is"), [""; 0]);
    assert_eq!(served.error("/", "tasks/get", json!({"id": private["id"]})).0, TASK_NOT_FOUND);
    assert_eq!(served.result("/", "ListTasks", json!({}))["totalSize"], 2);
}
