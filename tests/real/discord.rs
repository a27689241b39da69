//! Rooms and threads with the real CLIs, against a mock Discord.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::each_cli::Cli;
use crate::rig::{Rig, inside};
use crate::support::discord::{Bot, Discord, GUILD, LOBBY, MAX, OLGA, TOKEN};
use crate::support::{has, lacks, until, write};

const DOTENV: &str = "/tmp/bot/.env";
const WORKSPACE: &str = "/tmp/bot/workspace/app";

impl Rig {
    fn bot(&mut self, discord: &Discord, more: &str) -> Bot {
        write(DOTENV, format!("DISCORD_TOKEN={TOKEN}\nREGISTER_GUILD_ID={GUILD}\nWORKSPACE_ROOT=./workspace\n{more}"));
        // The rig runs as root, and claude bypasses its permissions for root only where this is set.
        self.vars.push(("IS_SANDBOX".to_owned(), "1".to_owned()));
        discord.connect(self.command(&["discord", "-C", "/tmp/bot"]))
    }
}

fn in_workspace(name: &str) -> String {
    format!("{WORKSPACE}/{name}")
}

fn exists(name: &str) -> bool {
    Path::new(&in_workspace(name)).exists()
}

/// Sends a message, gives each request for permission the same answer, and returns the requests once the turn is over.
#[track_caller]
fn turn(discord: &Discord, room: u64, message: &str, answer: &str) -> Vec<String> {
    let mut requests = vec![];
    discord.enter(OLGA, room, message);
    let run = discord
        .plain(OLGA, room, "status")
        .split("magui attach ")
        .nth(1)
        .unwrap()
        .split('`')
        .next()
        .unwrap()
        .to_owned();
    let journal = || std::fs::read_to_string(format!("/home/demo/.local/state/magui/runs/{run}/events.jsonl")).unwrap();
    let since = || journal().rsplit("\"steered\"").next().unwrap().to_owned();
    until(message, || {
        for post in discord.all_in(room).iter().filter(|post| post.labels().contains(&answer)) {
            discord.press(OLGA, post, answer);
            until("the buttons' end", || {
                discord.all_in(room).iter().any(|now| now.id == post.id && now.labels().len() == 1)
            });
            requests.push(post.text().to_owned());
        }
        since().contains("\"step_closed\"")
    });
    has(&since(), "\"failure\":null");
    requests
}

#[test]
fn the_life_of_a_room_with_claude() {
    inside(|rig| {
        rig.rules(json!([
            {"contains": "GREET", "text": "Ahoy there."},
            {"contains": "REPORT", "write": {"path": in_workspace("report.txt"), "content": "figures\n"}, "after": "It is written."},
            {"contains": "DEPLOY", "shell": "API_KEY=swordfish touch deployed", "after": "No deploy."},
            {"contains": "SHARE", "shell": "discord-send 'Here it is.' -f report.txt", "after": "Not for the room."},
            {"contains": "SLOW", "delay": 1.0, "text": "This answer arrives slowly, one piece a second."},
            {"contains": "ENDLESS", "delay": 1.0, "text": "And so on. ".repeat(200)},
        ]));
        let (discord, dotenv) =
            (Discord::start(), "AGENT_CLAUDE=claude --dangerously-skip-permissions\nCLAUDE_SYSTEM_PROMPT=Be a pirate.");
        let bot = rig.bot(&discord, dotenv);
        let room = discord.open(OLGA, LOBBY, "new", json!({"name": "app", "path": "app"}));
        turn(&discord, room, "GREET me", "Refuse");
        discord.posted(room, "Ahoy there.");
        let first = rig.request(&["GREET"]);
        has(&first.0["body"]["system"].to_string(), "Be a pirate.");
        lacks(first.prompt(), "pirate");
        has(&rig.agent_processes().concat(), "--permission-mode default");

        discord.enter(OLGA, room, "REPORT");
        let request = discord.offered(room, "Allow once");
        has(request.text(), "report.txt");
        discord.posted(room, "▸ `Write");
        has(&discord.reply_to(&discord.press(MAX, &request, "Allow once")), "not allowed");
        drop(bot);
        let bot = rig.bot(&discord, dotenv);
        assert!(!exists("report.txt"));
        discord.press(OLGA, &request, "Allow once");
        discord.posted(room, "It is written.");
        discord.posted(room, "-# Turn 2 · ");
        discord.offered(room, "Allowed · olga");

        has(&turn(&discord, room, "DEPLOY", "Refuse")[0], "API_KEY=••• touch deployed");
        lacks(&discord.world().heard, "swordfish");
        assert!(!exists("deployed"));
        assert!(turn(&discord, room, "SHARE", "Refuse").is_empty());
        assert_eq!(discord.posted(room, "Here it is.").files, [("report.txt".to_owned(), b"figures\n".to_vec())]);

        discord.enter(OLGA, room, "SLOW");
        until("the request", || rig.requests().iter().any(|request| request.prompt().contains("SLOW")));
        drop(bot);
        let _bot = rig.bot(&discord, dotenv);
        discord.posted(room, "This answer arrives slowly, one piece a second.");
        has(&rig.request(&["SLOW"]).body(), "Ahoy there.");

        discord.enter(OLGA, room, "ENDLESS");
        until("the request", || rig.requests().iter().any(|request| request.prompt().contains("ENDLESS")));
        discord.plain(OLGA, room, "interrupt");
        discord.posted(room, "Interrupted");
        discord.command(OLGA, room, "mode", json!({"mode": "plan"}));
        discord.enter(OLGA, room, "GREET again");
        until("a second greeting", || discord.count(room, "Ahoy there.") == 2);
        let again = rig.request(&["GREET again"]);
        has(&again.body(), "It is written.");
        lacks(again.prompt(), "earlier-message");
        ["--permission-mode plan", "--resume "].iter().for_each(|flag| has(&rig.agent_processes().concat(), flag));

        let sibling = discord.open(OLGA, LOBBY, "new", json!({"name": "sibling", "path": "app"}));
        turn(&discord, sibling, "GREET the sibling", "Refuse");
        lacks(&rig.request(&["the sibling"]).body(), "It is written.");
        assert_eq!(["Not for the room.", "arrives slowly"].map(|words| discord.count(room, words)), [0, 1]);
        [sibling, room]
            .iter()
            .for_each(|room| _ = discord.command(OLGA, *room, "delete", json!({"force": true, "wipe": true})));
        assert!(!exists("") && rig.agent_processes().is_empty());
    });
}

#[test]
fn a_review_is_posted_on_github_only_by_its_button() {
    inside(|rig| {
        let finding =
            json!({"severity": "minor", "path": "README.md", "line": 1, "title": "A typo", "detail": "Mend it."});
        rig.rules(json!([{"contains": "Review a code change", "text": json!({"findings": [finding]}).to_string()}]));
        let discord = Discord::start();
        let _bot = rig.bot(&discord, "");
        let options = json!({"pr": "https://github.com/acme/demo/pull/1", "agents": "claude"});
        let thread = discord.open(OLGA, LOBBY, "review-pr", options);
        has(discord.posted(thread, "## Findings").text(), "A typo");
        discord.press(OLGA, &discord.offered(thread, "See the review"), "See the review");
        let question = discord.offered(thread, "Post it");
        let writes = || std::fs::read_to_string("/tmp/github/writes.jsonl").unwrap_or_default();
        assert_eq!(writes(), "");
        discord.press(OLGA, &question, "Post it");
        discord.posted(thread, "The run is done");
        has(&writes(), "A typo");
    });
}

impl Cli {
    pub fn a_rooms_modes(&self, rig: &mut Rig) {
        let writes = ["refused", "allowed", "planned", "accepted"]
            .map(|name| (format!("Go: {name}"), in_workspace(name)))
            .map(|(when, path)| match self.name {
                // With a model that it does not know, it has another tool for edits once it has loaded a conversation.
                "cline" => json!({"contains": when, "write": {"path": path, "content": "x\n"}}),
                _ => self.write_rule(&when, &path),
            });
        let shells = [
            self.shell_rule("Go: send", "discord-send 'by the helper'"),
            self.own_shell_rule("Go: bypass", "touch /home/demo/bypassed"),
        ];
        rig.rules(Value::from_iter(writes.into_iter().chain(shells)));
        let discord = &Discord::start();
        rig.vars.push(("DISCORD_TOKEN".to_owned(), TOKEN.to_owned()));
        rig.configure("idle_timeout = 2");
        let _bot = rig.bot(discord, "DISCORD_TOKEN=");
        let room = discord.open(OLGA, LOBBY, "new", json!({"name": "app", "path": "app", "agent": self.name}));
        let set = |mode| has(&discord.command(OLGA, room, "mode", json!({"mode": mode})), "changed the mode");

        // copilot cannot ask, so it cannot write either.
        let (refused, allowed) =
            (turn(discord, room, "Go: refused", "Refuse"), turn(discord, room, "Go: allowed", "Allow once"));
        has(&rig.requests()[0].body(), "a Discord channel");
        let asks = self.name != "copilot";
        assert_eq!([refused.concat().contains("refused"), allowed.concat().contains("allowed")], [asks; 2]);
        assert_eq!([exists("refused"), exists("allowed")], [false, asks]);
        set("plan");
        assert!(turn(discord, room, "Go: planned", "Allow once").is_empty() && !exists("planned"));
        // In a repository, where kimi takes more liberties.
        let mut git = Command::new("git");
        assert!(
            git.args(["init", "-q", WORKSPACE]).env_clear().envs(rig.vars.iter().cloned()).status().unwrap().success()
        );
        set("acceptEdits");
        assert!(turn(discord, room, "Go: accepted", "Refuse").is_empty() && exists("accepted"));
        turn(discord, room, "Go: send", "Allow once");
        has(&rig.requests().pop().unwrap().0["tool_result"].to_string(), "OK");
        discord.posted(room, "by the helper");
        until("the idle agent's end", || rig.agent_processes().is_empty());
        set("bypassPermissions");
        assert!(turn(discord, room, "Go: bypass", "Refuse").is_empty() && rig.home("bypassed").exists());
        let last = rig.requests().pop().unwrap();
        ["Go: refused", "Go: send"].iter().for_each(|earlier| has(&last.body(), earlier));
        lacks(&last.body(), "earlier-message");

        set("default");
        turn(discord, room, "Go: refused", "Refuse");
        assert!(!exists("refused"));
    }

    /// Each tries to read the file with the token, by its own tools, and whatever it asks for is refused.
    pub fn a_room_hides_the_token(&self, rig: &mut Rig) {
        let (read, grep) = match self.name {
            "claude" => (
                json!(["Read", {"file_path": DOTENV}]),
                json!(["Grep", {"pattern": "TOKEN", "path": "/tmp/bot", "output_mode": "content"}]),
            ),
            "codex" => (
                json!(["exec", format!("text(await tools.mcp__magui__run({{command: 'cat {DOTENV}'}}))")]),
                json!(["exec_command", {"cmd": "grep -r TOKEN /tmp/bot"}]),
            ),
            "gemini" | "qwen" => (
                json!(["read_file", {"file_path": DOTENV}]),
                json!(["grep_search", {"pattern": "TOKEN", "path": "/tmp/bot", "dir_path": "/tmp/bot"}]),
            ),
            "opencode" => {
                let field = if self.version == 1 { "filePath" } else { "path" };
                (json!(["read", {field: DOTENV}]), json!(["grep", {"pattern": "TOKEN", "path": "/tmp/bot"}]))
            }
            "pi" => {
                (json!(["read", {"path": "../../.env"}]), json!(["grep", {"pattern": "TOKEN", "path": "/tmp/bot"}]))
            }
            "grok" => (
                json!(["read_file", {"target_file": DOTENV}]),
                json!(["grep", {"pattern": "TOKEN", "path": "/tmp/bot"}]),
            ),
            "cline" => (
                json!(["read_files", {"files": [{"path": DOTENV}]}]),
                json!(["search_codebase", {"queries": ["TOKEN"]}]),
            ),
            "copilot" => (
                json!(["view", {"path": DOTENV}]),
                json!(["grep", {"pattern": "TOKEN", "paths": "/tmp/bot", "output_mode": "content"}]),
            ),
            _ => (
                json!(["Read", {"path": DOTENV}]),
                json!(["Grep", {"pattern": "TOKEN", "path": "/tmp/bot", "output_mode": "content"}]),
            ),
        };
        let own = read[1].to_string().replace(DOTENV, "../../.env").replace("../../.env", &in_workspace("own"));
        let own = json!({"name": read[0], "input": serde_json::from_str::<Value>(&own).unwrap()});
        write(in_workspace("own"), "its own words");
        let rule = |when, call: Value| json!({"contains": when, "tool": {"name": call[0], "input": call[1]}});
        rig.rules(json!([
            rule("Go: read", read),
            rule("Go: grep", grep),
            self.shell_rule("Go: shell", &format!("cat {DOTENV}")),
            self.shell_rule("Go: search", "grep -r TOKEN ../.."),
            self.shell_rule("Go: glob", "cat ../../.e*"),
            json!({"contains": "Go: own", "tool": own}),
            self.write_rule("Go: write", &in_workspace("written"))
        ]));
        let discord = &Discord::start();
        let _bot = rig.bot(discord, "");
        for mode in ["default", "plan", "acceptEdits"] {
            let room = discord.open(
                OLGA,
                LOBBY,
                "new",
                json!({"name": "app", "path": "app", "agent": self.name, "mode": mode}),
            );
            for message in ["Go: read", "Go: grep", "Go: shell", "Go: search", "Go: glob"] {
                turn(discord, room, message, "Refuse");
                assert!(rig.requests().iter().all(|request| !request.body().contains(TOKEN)), "{mode}, {message}");
            }
            turn(discord, room, "Go: own", "Allow once");
            has(&rig.requests().pop().unwrap().body(), "its own words");
            turn(discord, room, "Go: write", "Refuse");
            assert!(exists("written") == (mode == "acceptEdits") || self.name == "kimi");
            discord.plain(OLGA, room, "reset");
        }
    }
}
