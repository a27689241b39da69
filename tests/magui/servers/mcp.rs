use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};

use super::Served;
use crate::sandbox::Sandbox;
use crate::support::{WAIT_TIMEOUT, has, lacks, text, until};

struct Client {
    server: Child,
    lines: Receiver<String>,
    /// What came while something else was awaited.
    others: Vec<Value>,
    sent: u64,
}

impl Client {
    fn bare(sandbox: &Sandbox) -> Self {
        let mut server = sandbox.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (stdout, (sender, lines)) = (BufReader::new(server.stdout.take().unwrap()), channel());
        std::thread::spawn(move || stdout.lines().try_for_each(|line| sender.send(line.unwrap())));
        Self { server, lines, others: vec![], sent: 0 }
    }

    fn new(sandbox: &Sandbox) -> Self {
        let mut client = Self::bare(sandbox);
        let hello =
            json!({"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
        assert_eq!(client.ask("initialize", hello)["result"]["protocolVersion"], "2024-11-05");
        client.write(json!({"method": "notifications/initialized"}));
        client
    }

    fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.sent += 1;
        self.write(json!({"id": self.sent, "method": method, "params": params}));
        self.sent
    }

    fn reply(&mut self, id: u64) -> Value {
        loop {
            if let Some(index) = self.others.iter().position(|message| message["id"] == id) {
                return self.others.remove(index);
            }
            self.others.push(serde_json::from_str(&self.lines.recv_timeout(WAIT_TIMEOUT).unwrap()).unwrap());
        }
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.reply(id)
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.ask("tools/call", json!({"name": tool, "arguments": arguments}))["result"].take()
    }

    /// How the run stands.
    #[track_caller]
    fn run(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.call(tool, arguments);
        assert_eq!(result["isError"], false, "{result}");
        result["structuredContent"].take()
    }

    #[track_caller]
    fn text(&mut self, tool: &str, arguments: Value, is_error: bool) -> String {
        let result = self.call(tool, arguments);
        assert_eq!(result["isError"], is_error, "{result}");
        text(&result["content"][0]["text"]).to_owned()
    }
}

#[test]
fn every_workflow_is_a_tool_with_its_flags_and_true_annotations() {
    let sandbox = Sandbox::table();
    let tools = Client::new(&sandbox).ask("tools/list", json!({}))["result"]["tools"].take();
    let tools = tools.as_array().unwrap();
    let tool = |name: &str| tools.iter().find(|tool| tool["name"] == name).unwrap_or_else(|| panic!("no tool {name}"));
    let help = sandbox.run(&["--help"]).stdout;
    let commands = help
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|word| word.starts_with(char::is_alphabetic));
    for (command, help) in commands
        .map(|command| (command, sandbox.run(&[command, "-h"]).stdout))
        .filter(|(_, help)| help.contains("--plain"))
    {
        let properties = &tool(&command.replace('-', "_"))["inputSchema"]["properties"];
        for flag in help.lines().filter_map(|line| line.strip_prefix("      --")?.split(' ').next()) {
            let is_withheld = ["auto", "plain", "json", "native", "demo", "config"].contains(&flag);
            assert_eq!(properties[flag.replace('-', "_")].is_null(), is_withheld, "{command} --{flag}");
        }
    }
    let schema = &tool("round_table")["inputSchema"]["properties"];
    let kinds = ["topic", "rounds", "agents", "max_cost", "interactive"].map(|name| text(&schema[name]["type"]));
    assert_eq!(kinds, ["string", "integer", "array", "number", "boolean"]);
    assert_eq!(tool("send")["inputSchema"]["required"], json!(["agent", "text"]));
    for (name, subject) in [("round_table", "topic"), ("review_pr", "pull"), ("fix_pr", "pull"), ("supervise", "task")]
    {
        assert_eq!(tool(name)["inputSchema"]["required"], json!([subject]));
    }
    // An issue can stand in for the task.
    assert_eq!(tool("collab")["inputSchema"]["required"], json!([]));
    for name in tools.iter().flat_map(|tool| tool["inputSchema"]["properties"].as_object().unwrap().keys()) {
        assert!(!name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase() || c == '_'), "{name}");
    }
    assert!(tool("remote_add")["inputSchema"]["properties"]["token_env"].is_null());

    let reading: BTreeSet<&str> = tools
        .iter()
        .filter(|tool| tool["annotations"]["readOnlyHint"] == true)
        .map(|tool| text(&tool["name"]))
        .collect();
    let expected = "agents ask cost dismissals doctor pipeline quota remote_card remote_list runs show status supervise team_inbox team_list \
        team_show team_tasks_list team_tasks_show wait";
    assert_eq!(reading, expected.split(' ').collect());
    for name in [
        "send",
        "route",
        "team_work",
        "review_pr",
        "fix_pr",
        "fix",
        "collab",
        "race",
        "pr",
        "resume",
        "answer",
        "apply",
    ] {
        let annotations = &tool(name)["annotations"];
        assert_eq!(annotations["destructiveHint"], true, "{name}");
    }
    assert!(tools.iter().all(|tool| !["trust", "config_set", "serve", "panes"].contains(&text(&tool["name"]))));
}

#[test]
fn the_current_revision_needs_no_handshake() {
    let sandbox = Sandbox::table();
    let mut client = Client::bare(&sandbox);
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    has(&client.ask("server/discover", json!({"_meta": meta}))["result"].to_string(), "2026-07-28");
    let call = json!({"name": "send", "arguments": {"agent": "ann", "text": "Hi"}, "_meta": meta});
    let result = client.ask("tools/call", call)["result"].take();
    assert_eq!(
        (text(&result["resultType"]), text(&result["structuredContent"]["summary"])),
        ("complete", "words of ann in answer")
    );
}

#[test]
fn a_result_is_a_summary_and_a_transcript_and_text_stays_text() {
    let sandbox = Sandbox::table();
    let mut client = Client::new(&sandbox);
    let told = client.text("round_table", json!({"topic": "--rounds", "rounds": 1, "agents": ["ann", "bob"]}), false);
    has(&told, "The final summary.");
    lacks(&told, "words of ann");
    has(&std::fs::read_to_string(told.rsplit_once("Transcript: ").unwrap().1).unwrap(), "words of ann in round/1");
    has(&sandbox.prompt("ann", "round/1"), "--rounds");

    sandbox.agent("cy", "yes 語 | head -50000; echo The end");
    sandbox.write("elsewhere/file", "");
    let run = client.run("send", json!({"agent": "cy", "text": "-", "dir": sandbox.path("elsewhere")}));
    assert_eq!(sandbox.prompt("cy", "answer"), "-");
    assert!(text(&run["summary"]).len() < 41_000);
    has(&std::fs::read_to_string(text(&run["transcript"])).unwrap(), "The end");
    let listed = sandbox.run(&["runs", "--json"]).json()[0].take();
    assert_eq!((&listed["run"], &listed["dir"]), (&run["run"], &json!(sandbox.path("elsewhere"))));
}

#[test]
fn a_long_call_reports_progress_returns_an_id_and_is_steered_and_awaited() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", "hold ann; echo Late");
    let mut client = Client::new(&sandbox);
    let run = client.run("round_table", json!({"topic": "Tabs?", "wait_seconds": 0}));
    assert_eq!(run["status"], "running");
    sandbox.called("ann round/1");
    let waiting = client.begin(
        "tools/call",
        json!({"name": "wait", "arguments": {"run": run["run"]}, "_meta": {"progressToken": "p"}}),
    );
    client.run("steer", json!({"run": run["run"], "text": "Think of Makefiles", "wait_seconds": 0}));
    assert_eq!(client.run("send", json!({"agent": "bob", "text": "Meanwhile"}))["status"], "done");
    sandbox.release("ann");
    assert_eq!(client.reply(waiting)["result"]["structuredContent"]["status"], "done");
    has(&sandbox.prompt("bob", "round/2"), "Think of Makefiles");
    let progress: Vec<f64> =
        client.others.iter().map(|report| report["params"]["progress"].as_f64().unwrap()).collect();
    assert!(progress.len() > 1 && progress.is_sorted_by(|a, b| a < b), "{progress:?}");
    has(text(&client.others[0]["params"]["message"]), "round 1: waiting for ann");
    has(&client.text("steer", json!({"run": run["run"], "text": "Too late"}), true), "takes no guidance");
}

#[test]
fn giving_up_on_a_call_or_on_the_server_leaves_the_run_going_and_cancel_ends_it() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", "hold never");
    let mut client = Client::new(&sandbox);
    let call = client.begin("tools/call", json!({"name": "send", "arguments": {"agent": "ann", "text": "Go"}}));
    sandbox.called("ann answer");
    client.write(json!({"method": "notifications/cancelled", "params": {"requestId": call}}));
    has(&client.text("runs", json!({}), false), "running");
    client.server.stdin = None;
    assert!(client.server.wait().unwrap().success());
    assert!(client.others.is_empty() && client.lines.iter().next().is_none());
    assert_eq!(sandbox.newest()["status"], "running");

    let (mut client, run) = (Client::new(&sandbox), sandbox.newest()["run"].take());
    assert_eq!(client.run("cancel", json!({"run": run, "no_summary": true}))["status"], "interrupted");
    assert_eq!(client.run("resume", json!({"run": run, "wait_seconds": 0}))["status"], "running");
    assert_eq!(client.run("cancel", json!({"run": run}))["status"], "stopped");
    assert!(sandbox.running("bin/ann").is_empty());
}

#[test]
fn a_gate_is_a_follow_up_call_even_after_its_host_has_gone() {
    let sandbox = Sandbox::table();
    sandbox.configure("idle_timeout = 0.2");
    let mut client = Client::new(&sandbox);
    let run = client.run("round_table", json!({"topic": "Tabs?", "interactive": true}));
    has(text(&run["next"]), "Start with these roles?");
    until("the host to go", || sandbox.running("magui host").is_empty());
    has(&client.text("answer", json!({"run": run["run"], "choice": "allow"}), true), "the choices are continue");
    has(
        text(&client.run("answer", json!({"run": run["run"], "choice": "continue"}))["summary"]),
        "Gist of synthesis/1",
    );
    has(text(&client.run("steer", json!({"run": run["run"], "text": "Go on"}))["summary"]), "Gist of synthesis/2");
    has(text(&client.run("cancel", json!({"run": run["run"]}))["summary"]), "The final summary.");
}

#[test]
fn mistakes_and_failures_are_errors_that_say_why() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", "echo 'disk on fire' >&2; exit 1");
    let mut client = Client::new(&sandbox);
    for (tool, arguments, why) in [
        ("send", json!({"agent": "ann", "text": "Go"}), "disk on fire"),
        ("send", json!({"agent": "anne", "text": "Go"}), "did you mean `ann`"),
        ("send", json!({"text": "Go"}), "`agent` is missing"),
        ("send", json!({"agent": "bob", "text": "Go", "edit": "no"}), "must be of type boolean"),
        ("send", json!({"agent": "bob", "text": "x".repeat(5 << 20)}), "limit of 4 MiB"),
        ("round_table", json!({"topic": "T", "round": 1}), "did you mean `rounds`"),
        ("round_table", json!({"topic": "T", "rounds": "many"}), "invalid value"),
        ("wait", json!({"run": "nothing"}), "there is no run"),
        ("wait", json!({"run": "x", "wait_seconds": -1}), "must be from 0"),
        ("cancel", json!({"run": ""}), "there is no run"),
    ] {
        has(&client.text(tool, arguments, true), why);
    }
    assert_eq!(client.ask("tools/call", json!({"name": "trust"}))["error"]["code"], -32602);
    has(&client.text("ask", json!({"question": "Well?"}), false), "disk on fire");
    sandbox.write("project/magui.toml", "[agents.bob]\ncommand = 'sh'\n");
    has(&client.text("send", json!({"agent": "bob", "text": "Go"}), true), "not trusted");
}

#[test]
fn agents_teams_remotes_cost_and_quota_are_tools() {
    let (sandbox, there) = (Sandbox::table(), Sandbox::table());
    sandbox.configure("[agents.lab]\nquota = { requests = 4, window = '5h' }");
    let served = Served::start(&there, &[]);
    let (mut client, url) = (Client::new(&sandbox), format!("http://{}/agents/cy", served.address));
    assert_eq!(client.run("remote_card", json!({"remote": url}))["name"], "cy");
    client.text("remote_add", json!({"name": "lab", "url": url, "token": served.token}), false);
    client.text("team_create", json!({"name": "pair", "members": ["ann", "lab"]}), false);
    has(&client.text("team_list", json!({}), false), "pair");
    let task = client.run("team_tasks_add", json!({"name": "pair", "text": "--json", "to": "lab"}));
    assert_eq!(client.run("team_tasks_show", json!({"name": "pair", "id": task["id"]}))["text"], "--json");
    has(&client.text("agents", json!({}), false), "\"a2a\"");
    let run = client.run("ask", json!({"question": "Well?", "team": "pair", "no_synthesis": true}));
    has(&client.text("show", json!({"run": run["run"]}), false), "words of cy in answer");
    assert_eq!(client.run("cost", json!({"by": "agent"}))["total"]["calls"], 2);
    has(&client.text("quota", json!({}), false), "\"used\":1");
}

#[test]
fn an_agents_question_is_listed_and_needs_an_answer_with_text() {
    let sandbox = Sandbox::table();
    sandbox.add_asker(false);
    let mut client = Client::new(&sandbox);
    let asked = client.run("send", json!({"agent": "asker", "text": "Choose", "edit": true, "interactive": true}));
    has(text(&asked["next"]), "asker asks: Which store?\n- SQLite: a file\n- Postgres: a server\n");
    has(&client.text("answer", json!({"run": asked["run"], "choice": "answer"}), true), "the answer is empty");
    let ended = client.run("answer", json!({"run": asked["run"], "choice": "answer", "text": "Postgres"}));
    assert_eq!([&ended["status"], &sandbox.answer_given()], ["done", "Postgres"]);
}

#[test]
fn show_says_how_calls_ended_and_leaves_out_what_tools_printed() {
    let sandbox = Sandbox::with_worker(&crate::scripted::usual_work());
    sandbox.run(&["send", "worker", "Go"]).exits(0);
    let run = Client::new(&sandbox).run("show", json!({}));
    assert_eq!(run["turns"][0]["tool_calls"][0], json!({"title": "pytest", "status": "failed", "exit_code": 1}));
}

#[test]
fn a_tool_refuses_what_the_command_line_refuses() {
    let sandbox = Sandbox::table();
    let mut client = Client::new(&sandbox);
    for (tool, arguments, reason) in [
        ("round_table", json!({"topic": "Tabs?", "rounds": 1001}), "`rounds` must be from 1 to 1000"),
        ("round_table", json!({"topic": "Tabs?", "team": "crew", "agents": "ann"}), "cannot be used with"),
        ("round_table", json!({"topic": "Tabs?", "models": ["opus"]}), "AGENT:MODEL"),
        ("round_table", json!({"topic": "Tabs?", "max_cost": 0}), "max_cost"),
        ("ask", json!({"question": "Tabs?", "quorum": 0}), "`quorum` must be from 1"),
        ("ask", json!({"question": "Tabs?", "judge": "ann", "no_synthesis": true}), "cannot be used with"),
        ("ask", json!({"question": "ann", "second": "Tabs?"}), "unknown parameter"),
        ("supervise", json!({"task": "Go", "max_retries": 11}), "`max_retries` must be from 0 to 10"),
        ("route", json!({"task": "Go", "apply": true, "dry_run": true}), "cannot be used with"),
        ("pipeline", json!({"task": "Go", "chain": "mine", "writer": "ann"}), "cannot be used with"),
        ("send", json!({"agent": "ann", "text": "Go", "new": true}), "needs a `session`"),
        ("review_pr", json!({"pull": "--web"}), "not a pull request"),
        ("fix_pr", json!({"pull": "--web"}), "not a pull request"),
        ("fix", json!({"max_iterations": 101}), "`max_iterations` must be from 1 to 100"),
        ("collab", json!({"task": "Go", "rounds": 21}), "`rounds` must be from 1 to 20"),
        ("race", json!({"task": "Go", "test": " "}), "the test command is empty"),
        ("team_work", json!({"name": "crew", "apply": true}), "needs `edit`"),
        ("fork", json!({"round": 0}), "`round` must be from 1"),
        ("rm", json!({}), "either `run` or `older_than`"),
        ("rm", json!({"run": "x", "older_than": "1d"}), "either `run` or `older_than`"),
    ] {
        has(&client.text(tool, arguments, true), reason);
    }
    assert_eq!(sandbox.run(&["runs", "--json"]).json(), json!([]));
}

#[test]
fn a_call_that_waits_for_the_database_holds_up_no_other() {
    let sandbox = Sandbox::table();
    sandbox.run(&["send", "ann", "Tabs?"]).exits(0);
    let mut client = Client::new(&sandbox);
    let database = rusqlite::Connection::open(sandbox.run_folder().join("../../magui.db")).unwrap();
    database.execute_batch("BEGIN EXCLUSIVE").unwrap();

    let waiting = client.begin("tools/call", json!({"name": "team_list", "arguments": {}}));
    // The second of these is sent after the first call has begun.
    for _ in 0..2 {
        assert_eq!(client.text("remote_list", json!({}), false).trim(), "[]");
    }
    assert!(client.others.iter().all(|message| message["id"] != waiting));
    drop(database);
    assert_eq!(client.reply(waiting)["result"]["isError"], false);
}

#[test]
fn a_result_is_changed_at_its_gate_and_after_its_end() {
    let sandbox = Sandbox::repository();
    sandbox.agent(
        "ann",
        r#"case $MAGUI_STEP in review*) echo '{"findings": []}' ;; *) echo $MAGUI_STEP >> steps; echo Done. ;; esac"#,
    );
    let mut client = Client::new(&sandbox);
    let first = client.run("route", json!({"task": "Write it", "agents": "ann", "interactive": true}));
    has(text(&first["next"]), "`steer` asks for a change");
    let run = &first["run"];
    has(text(&client.run("steer", json!({"run": run, "text": "More"}))["next"]), "+2 -0");
    has(text(&client.run("continue", json!({"text": "More", "interactive": true}))["next"]), "+3 -0");
    assert_eq!(client.run("answer", json!({"run": run, "choice": "continue"}))["status"], "done");

    has(text(&client.run("continue", json!({"run": run, "text": "The last"}))["summary"]), "# Follow-up 3: The last");
    client.text("apply", json!({}), false);
    assert_eq!(sandbox.read("project/steps"), "implement\namend/follow-up-1\namend/follow-up-2\namend/follow-up-3\n");
}

#[test]
fn an_ask_is_continued_and_then_built() {
    let sandbox = Sandbox::repository();
    let mut client = Client::new(&sandbox);
    let run = client.run("ask", json!({"question": "Which format?", "agents": "ann"}))["run"].take();
    has(text(&client.run("continue", json!({"text": "And its name?"}))["summary"]), "# And its name?");
    has(&sandbox.whole_prompt("ann", "answer"), "<earlier-message>\nWhich format?");
    assert_eq!(client.run("route", json!({"from": run, "agents": "bob"}))["status"], "done");
    has(&sandbox.prompt("bob", "implement"), "# And its name?");
}

#[test]
fn comments_on_lines_reach_their_author_with_the_code() {
    let sandbox = Sandbox::repository();
    sandbox.agent("ann", "seq 11 20 > new.txt; echo Done.");
    let mut client = Client::new(&sandbox);
    let run = client.run("route", json!({"task": "Write it", "agents": "ann"}))["run"].take();
    let comments = |comments: &[&str]| json!({"run": run, "comments": comments});
    has(&client.text("comment", comments(&["new.txt:11: Where?"]), true), "line 11 of new.txt is not in the diff");
    has(&client.text("comment", comments(&["now.txt:1: Where?"]), true), "new.txt");
    has(&client.text("comment", comments(&["Just words"]), true), "lacks its place");
    let amended = client.run("comment", comments(&["new.txt:2-3: Note: too low", "new.txt: Rename it"]));
    assert_eq!(amended["status"], "done");
    has(text(&amended["summary"]), "# Follow-up 1: Your comments on the diff");
    let prompt = sandbox.prompt("ann", "amend/follow-up-1");
    has(&prompt, "On new.txt:2-3: Note: too low\n```\n      1 +11\n>     2 +12\n>     3 +13\n      4 +14\n");
    has(&prompt, "On new.txt: Rename it");
}

#[test]
fn asking_about_the_agents_ends_no_process_of_a_run() {
    let sandbox = Sandbox::table();
    sandbox.program("claude", "#!/bin/sh\necho 2.0.0");
    let mut client = Client::new(&sandbox);
    client.run("round_table", json!({"topic": "Tabs?", "interactive": true}));
    let hosts = sandbox.running("magui host");
    assert_eq!(hosts.len(), 2);
    client.text("agents", json!({}), false);
    assert_eq!(sandbox.running("magui host"), hosts);
}

#[test]
fn a_start_and_a_steer_take_the_projects_files() {
    let sandbox = Sandbox::with_files();
    let mut client = Client::new(&sandbox);
    let start = json!({"topic": "Tabs?", "agents": ["seer", "ann"], "file": "notes.txt", "interactive": true});
    let run = client.run("round_table", start)["run"].take();
    client.run("steer", json!({"run": run, "text": "Look", "file": [sandbox.path("project/shot.png")]}));
    assert_eq!(sandbox.images_seen(), [1]);
    has(&sandbox.read("seen"), crate::attachments::NOTES);
}

#[test]
fn no_file_outside_the_working_folder_is_read() {
    let sandbox = Sandbox::table();
    sandbox.write("home/secret", "kiwi");
    std::os::unix::fs::symlink("../home/secret", sandbox.path("project/link")).unwrap();
    let mut client = Client::new(&sandbox);
    let ended = client.run("ask", json!({"question": "Why?"}))["run"].take();
    let waiting = client.run("round_table", json!({"topic": "Tabs?", "interactive": true}))["run"].take();
    for file in [json!("../home/secret"), json!(sandbox.path("home/secret")), json!("link"), json!("../home/gone")] {
        for (tool, arguments) in [
            ("ask", json!({"question": "Why?", "file": file})),
            ("supervise", json!({"task": "Do", "subtasks_file": file})),
            ("continue", json!({"run": ended, "text": "More", "file": file})),
            ("steer", json!({"run": waiting, "text": "More", "file": file})),
        ] {
            has(&client.text(tool, arguments, true), "it is not a file in the working folder");
        }
    }
}
