//! magui inside other agents, and with agents on other machines.

mod a2a;
mod guards;
mod limits;
mod mcp;
mod remotes;
mod setup;
mod statusline;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Child;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::support::{WAIT_TIMEOUT, eventually, text, until};

const TOKEN_FILE: &str = "home/.local/state/magui/serve-token";

/// A `magui serve` on loopback.
struct Served {
    child: Child,
    address: String,
    token: String,
}

struct Reply {
    status: u16,
    head: String,
    body: BufReader<TcpStream>,
}

impl Served {
    /// Stand-ins are commands, and so unconfined.
    fn start(sandbox: &Sandbox, flags: &[&str]) -> Self {
        Self::at(sandbox, "127.0.0.1:0", &[&["--allow-unconfined"], flags].concat())
    }

    fn at(sandbox: &Sandbox, address: &str, flags: &[&str]) -> Self {
        let log = std::fs::File::create(sandbox.path("serve.log")).unwrap();
        let mut command = sandbox.command(&[&["serve", "--listen", address], flags].concat());
        let mut child = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        let address = eventually("the server's address", || {
            let log = sandbox.read("serve.log");
            assert!(child.try_wait().unwrap().is_none(), "{log}");
            Some(log.split_once("Serving on http://")?.1.split_once('\n')?.0.to_owned())
        });
        Self { child, address, token: sandbox.read(TOKEN_FILE).trim().to_owned() }
    }

    fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// In HTTP/1.0 a body is not chunked, and ends with its connection.
    fn request(&self, line: &str, headers: &str, body: &str) -> Reply {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(WAIT_TIMEOUT)).unwrap();
        let request = format!(
            "{line} HTTP/1.0\r\nHost: {}\r\nContent-Length: {}\r\n{headers}\r\n{body}",
            self.address,
            body.len()
        );
        // A refusal may come before all of it is sent.
        let _ = stream.write_all(request.as_bytes());
        let (mut body, mut head) = (BufReader::new(stream), String::new());
        while body.read_line(&mut head).unwrap() > 2 {}
        Reply { status: head[9..12].parse().unwrap(), head: head.to_lowercase(), body }
    }

    fn bearer(&self) -> String {
        format!("Authorization: Bearer {}\r\n", self.token)
    }

    fn post(&self, path: &str, method: &str, params: Value) -> Reply {
        let version = if method.contains('/') { "" } else { "A2A-Version: 1.0\r\n" };
        let call = json!({"jsonrpc": "2.0", "id": 7, "method": method, "params": params});
        self.request(&format!("POST {path}"), &(self.bearer() + version), &call.to_string())
    }

    #[track_caller]
    fn result(&self, path: &str, method: &str, params: Value) -> Value {
        let reply = self.post(path, method, params).json();
        assert!(reply["error"].is_null() && reply["id"] == 7, "{reply}");
        reply["result"].clone()
    }

    /// The error's code and message.
    #[track_caller]
    fn error(&self, path: &str, method: &str, params: Value) -> (i64, String) {
        let reply = self.post(path, method, params).json();
        (
            reply["error"]["code"].as_i64().unwrap_or_else(|| panic!("{reply}")),
            text(&reply["error"]["message"]).to_owned(),
        )
    }

    fn send(&self, path: &str, words: &str, more: Value) -> Value {
        self.result(path, "message/send", message(words, more))
    }

    /// Returns the task's id, and does not wait for it.
    fn submit(&self, path: &str, words: &str, more: Value) -> String {
        let mut params = message(words, more);
        params["configuration"] = json!({"blocking": false});
        text(&self.result(path, "message/send", params)["id"]).to_owned()
    }

    fn task(&self, id: &str) -> Value {
        self.result("/", "tasks/get", json!({"id": id}))
    }

    fn reaches(&self, id: &str, state: &str) -> Value {
        until(state, || self.task(id)["status"]["state"] == state);
        self.task(id)
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Reply {
    fn json(self) -> Value {
        serde_json::from_reader(self.body).unwrap()
    }

    fn events(self) -> impl Iterator<Item = Value> {
        assert!(self.head.contains("text/event-stream"), "{}", self.head);
        let events = self
            .body
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line.unwrap().strip_prefix("data: ")?).ok());
        events.map(|event| event["result"].clone())
    }
}

/// The parameters of a send in 0.3, with more fields for the message.
fn message(words: &str, mut more: Value) -> Value {
    (more["kind"], more["role"], more["messageId"]) = (json!("message"), json!("user"), json!("m"));
    if more["parts"].is_null() {
        more["parts"] = json!([{"kind": "text", "text": words}]);
    }
    json!({"message": more})
}

#[track_caller]
fn answer(task: &Value) -> &str {
    task["artifacts"][0]["parts"][0]["text"].as_str().unwrap_or_else(|| panic!("no answer in {task:#}"))
}
