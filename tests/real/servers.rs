//! MCP and A2A against programs that are not magui's: PyPI's SDKs, and the real CLIs.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};

use serde_json::json;

use crate::rig::{PEERS, PROJECT, Rig, inside};
use crate::support::{MAGUI, Ran, WAIT_TIMEOUT, has, lacks, text, turn};

const SDKS: [&str; 2] = ["a2a_0_3", "a2a_1"];
const STAND_INS: &str =
    "retry_delay = 0\n[agents.echo]\ncommand = 'cat'\n[agents.slow]\ncommand = \"sh -c 'echo Begun; sleep 600'\"\n";

/// A server, and the lines that it prints. It ends with the sandbox.
struct Server(Child, Receiver<String>);

impl Server {
    fn start(mut command: Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let (stdout, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || stdout.lines().try_for_each(|line| sender.send(line.unwrap())));
        Self(child, lines)
    }

    fn last_word(&mut self) -> String {
        self.1.recv_timeout(WAIT_TIMEOUT).unwrap().rsplit(' ').next().unwrap().to_owned()
    }
}

fn program(rig: &Rig, name: &str, args: &[&str]) -> Command {
    let mut command = Command::new(name);
    command.args(args).current_dir(PROJECT).env_clear().envs(rig.vars.iter().cloned()).stdin(Stdio::null());
    command
}

#[track_caller]
fn succeeds(mut command: Command) -> String {
    let ran = Ran::from(command.output().unwrap()).exits(0);
    ran.stdout + &ran.stderr
}

fn peer(rig: &Rig, name: &str, args: &[&str]) -> Command {
    let script = format!("{}/tests/rig/peers/{name}.py", env!("CARGO_MANIFEST_DIR"));
    program(rig, &format!("{PEERS}/{name}/bin/python"), &[&[&*script], args].concat())
}

/// Returns its URL, and puts its token in $TOKEN.
fn serve(rig: &mut Rig, flags: &[&str]) -> (Server, String) {
    let mut server = Server::start(rig.command(&[&["serve", "--listen", "0"], flags].concat()));
    let url = server.last_word();
    let token = std::fs::read_to_string(rig.home(".local/state/magui/serve-token")).unwrap();
    rig.vars.push(("TOKEN".to_owned(), token.trim().to_owned()));
    (server, url)
}

#[test]
fn both_a2a_sdks_drive_magui_serve() {
    inside(|rig| {
        // The slow agent is served, and answers at once in a round table.
        rig.configure(&STAND_INS.replace("echo Begun; sleep", "echo Begun; [ $MAGUI_STEP != answer ] || sleep"));
        let (_server, url) = serve(rig, &["--agents", "echo,slow", "--allow-unconfined"]);
        SDKS.iter().for_each(|sdk| _ = succeeds(peer(rig, sdk, &["client", &url])));
    });
}

#[test]
fn magui_seats_a_server_on_either_a2a_sdk() {
    inside(|rig| {
        rig.configure(&format!("retries = 0\n{STAND_INS}"));
        for (sdk, mode) in SDKS.iter().flat_map(|sdk| [(sdk, "streaming"), (sdk, "polled")]) {
            let mut server = Server::start(peer(rig, sdk, &["server", mode]));
            rig.run(&["remote", "add", "lab", &server.last_word(), "--force"]).exits(0);
            let session = format!("{sdk}-{mode}");
            assert_eq!(rig.run(&["send", "lab", "One", "--session", &session]).exits(0).stdout, "Echo: One\n");
            has(&rig.run(&["send", "lab", "Two", "--session", &session]).exits(0).stdout, "One");
            let mut screen = rig.open(&["send", "lab", "HANG"]);
            screen.see("Echo:").press("x");
            assert_eq!(server.last_word(), "canceled");
        }
    });
}

#[test]
fn the_mcp_sdk_drives_magui_mcp() {
    inside(|rig| {
        rig.configure(STAND_INS);
        succeeds(peer(rig, "mcp_2", &[MAGUI]));
    });
}

#[test]
fn a_real_cli_is_served_over_tls_read_only_and_a_table_survives_its_loss() {
    inside(|rig| {
        rig.configure("retry_delay = 0");
        // As in docs/a2a.md.
        let openssl = "req -x509 -newkey rsa:2048 -nodes -days 365 -keyout /tmp/key.pem -out /tmp/cert.pem -subj /CN=lab \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
        succeeds(program(rig, "openssl", &openssl.split_whitespace().collect::<Vec<_>>()));
        let (mut server, url) =
            serve(rig, &["--agents", "claude", "--tls-cert", "/tmp/cert.pem", "--tls-key", "/tmp/key.pem"]);
        let add = ["remote", "add", "lab", &format!("{url}/agents/claude"), "--token-env", "TOKEN"];
        has(&rig.run(&add).exits(1).stderr, "certificate");
        rig.run(&[&add[..], &["--ca", "/tmp/cert.pem"]].concat()).exits(0);

        let writing = json!({"name": "Write", "input": {"file_path": "/tmp/demo/made", "content": "x"}});
        rig.rules(json!([{"contains": "Make it", "tool": writing, "after": "I could not.", "usage": {"input": 70, "output": 7}}]));
        let run = rig.run(&["send", "lab", "Make it", "--json"]).exits(0).json();
        assert_eq!(run["result"]["answer"], "I could not.");
        assert!(run["tokens"]["output"].as_u64() >= Some(7) && !std::path::Path::new("/tmp/demo/made").exists());

        let long = format!("From afar {}", "and on ".repeat(2000));
        rig.rules(json!([{"api": "anthropic", "text": long, "chunk": 10, "delay": 0.1}, {"text": "Near at hand."}]));
        let mut screen = rig.open(&["round-table", "Tabs?", "--agents", "lab,codex,gemini", "--auto"]);
        screen.see("From afar");
        server.0.kill().unwrap();
        screen.exits(0);
        let runs = rig.run(&["runs", "--json"]).json();
        let table = runs.as_array().unwrap().iter().find(|run| run["workflow"] == "round-table").unwrap();
        let run = rig.run(&["show", text(&table["run"]), "--json"]).json();
        let statuses = ["codex", "gemini", "lab"].map(|seat| text(&turn(&run, "round/2", seat)["status"]));
        assert_eq!((text(&run["status"]), statuses), ("done", ["ok", "ok", "failed"]));
        assert_eq!(turn(&run, "summary", "@moderator")["status"], "ok");
    });
}

#[test]
fn a_served_codex_reads_neither_the_servers_token_nor_a_remotes() {
    inside(|rig| {
        let (_server, url) = serve(rig, &["--agents", "codex"]);
        rig.run(&["remote", "add", "lab", &format!("{url}/agents/codex"), "--token-env", "TOKEN"]).exits(0);
        let state = rig.home(".local/state/magui");
        let token = std::fs::read_to_string(state.join("serve-token")).unwrap();
        let reading = format!("cd {}; ls remotes; cat serve-token remotes/lab.json", state.display());
        rig.rules(json!([{"contains": "Read them", "shell": reading, "after": "I could not."}]));
        rig.run(&["send", "lab", "Read them"]).exits(0);
        let seen = rig.requests().pop().unwrap();
        has(&seen.0["tool_result"].to_string(), "lab.json");
        lacks(&seen.body(), token.trim());
    });
}

#[test]
fn setup_is_repeatable_and_undone_and_claude_then_calls_magui() {
    inside(|rig| {
        rig.vars.push(("XDG_STATE_HOME".to_owned(), "/tmp/my state".to_owned()));
        let files = [".claude.json", ".claude/settings.json", ".codex/config.toml", ".gemini/settings.json"];
        let settings = |rig: &Rig| files.map(|file| std::fs::read_to_string(rig.home(file)).unwrap());
        rig.run(&["setup", "--install"]).exits(0);
        let installed = settings(rig);
        lacks(&rig.run(&["setup", "--install"]).exits(0).stdout, "added");
        assert_eq!(settings(rig), installed);
        succeeds(program(rig, "claude", &["plugin", "validate", "/tmp/my state/magui/claude-plugin"]));
        has(&succeeds(program(rig, "gemini", &["mcp", "list"])), "Connected");

        let call = json!({"name": "mcp__magui__ask", "input": {"question": "Which colour?", "agents": ["codex"]}});
        rig.rules(json!([{"api": "anthropic", "contains": "mcp__magui__ask", "tool": call, "after": "Relayed."}, {"text": "Ultramarine."}]));
        has(&succeeds(program(rig, "claude", &["-p", "/ask codex Which colour?"])), "Relayed.");
        let relaying = rig.requests().pop().unwrap();
        has(&relaying.0["tool_result"].to_string(), "Ultramarine.");
        has(&relaying.body(), "Context from the conversation:");
        assert_eq!(rig.run(&["show", "--json"]).json()["turns"][0]["text"], "Ultramarine.");
        for command in ["round-table", "review-pr", "send", "magui:review", "magui:status"] {
            succeeds(program(rig, "claude", &["-p", &format!("/{command} 7")]));
            has(
                &rig.requests().pop().unwrap().body(),
                &format!("Call the tool `mcp__magui__{}`", command.trim_start_matches("magui:").replace('-', "_")),
            );
        }
        // magui's own seats get none of its tools, or a read-only one could start a writer.
        for agent in ["claude", "codex", "gemini"] {
            rig.run(&["send", agent, "Hello"]).exits(0);
            lacks(&rig.requests().pop().unwrap().body(), "round_table");
        }
        // Run by the user, it does.
        has(&succeeds(program(rig, "gemini", &["--yolo", "-p", "Hello"])), "Ultramarine.");
        has(&rig.requests().pop().unwrap().body(), "round_table");

        rig.run(&["setup", "--remove"]).exits(0);
        settings(rig).iter().for_each(|left| lacks(left, MAGUI));
        lacks(&succeeds(program(rig, "claude", &["plugin", "list"])), "magui");
        lacks(&rig.run(&["setup", "--remove"]).exits(0).stdout, "removed");
    });
}

#[test]
fn with_no_sandbox_a_served_agent_runs_a_command_only_if_the_caller_allows_it() {
    inside(|rig| {
        rig.configure("sandbox.kind = 'off'");
        let (_server, url) = serve(rig, &["--agents", "claude", "--edit"]);
        rig.run(&["remote", "add", "lab", &format!("{url}/agents/claude"), "--token-env", "TOKEN"]).exits(0);
        rig.rules(json!([
            {"contains": "Write it", "write": {"path": "/tmp/demo/made", "content": "x"}, "after": "Written."},
            {"contains": "Run it", "shell": "python3 -c 'open(\"/tmp/demo/ran\", \"w\")'", "after": "Tried."},
        ]));
        ["Write it", "Run it"].iter().for_each(|words| _ = rig.run(&["send", "lab", words]).exits(0));
        let exists = |name: &str| std::path::Path::new(PROJECT).join(name).exists();
        assert_eq!((exists("made"), exists("ran")), (true, false));

        succeeds(peer(rig, "a2a_1", &["allow", &format!("{url}/agents/claude")]));
        assert!(exists("ran"));
    });
}
