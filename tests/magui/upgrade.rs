//! The binary changes while `magui mcp` runs. `serve` and `discord` start their runs in the same way.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::support::{MAGUI, has, text};

/// What a call gives after `upgrade` has been done to the server's own file.
fn answer_after(upgrade: impl FnOnce(&Sandbox, &Path)) -> String {
    let sandbox = Sandbox::table();
    // On the binary's own file system, where a link can stand in for a copy.
    let installed = tempfile::tempdir_in(Path::new(MAGUI).parent().unwrap()).unwrap();
    let magui = installed.path().join("magui");
    fs::hard_link(MAGUI, &magui).unwrap();
    let mut command = Command::new(&magui);
    command.env_clear().envs(sandbox.command(&[]).get_envs().map(|(name, value)| (name, value.unwrap())));
    command.arg("mcp").current_dir(sandbox.path("project")).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = command.spawn().unwrap();
    let mut stdin = server.stdin.take().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut ask = move |id: u32, method: &str, params: Value| {
        writeln!(stdin, "{}", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})).unwrap();
        let mut messages = lines.by_ref().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        messages.find(|message| message["id"] == id).unwrap()["result"].take()
    };
    let client = json!({"name": "test", "version": "1"});
    ask(1, "initialize", json!({"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": client}));

    upgrade(&sandbox, &magui);
    let result = ask(2, "tools/call", json!({"name": "send", "arguments": {"agent": "ann", "text": "Hello"}}));
    drop(ask);
    server.wait().unwrap();
    assert_eq!(result["isError"], false, "{result}");
    text(&result["content"][0]["text"]).to_owned()
}

#[test]
fn a_server_starts_runs_after_a_version_that_it_cannot_talk_to_replaces_it() {
    let answer = answer_after(|sandbox, magui| {
        sandbox.program("other-version", "#!/bin/sh\nexit 1\n");
        let new = magui.with_extension("new");
        fs::copy(sandbox.path("bin/other-version"), &new).unwrap();
        fs::rename(new, magui).unwrap();
    });
    has(&answer, "words of ann");
}

#[test]
fn a_server_starts_runs_after_its_file_is_removed() {
    has(&answer_after(|_, magui| fs::remove_file(magui).unwrap()), "words of ann");
}
