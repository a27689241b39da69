use rustix::process::Signal;
use serde_json::json;

use super::Server;
use crate::sandbox::{Sandbox, signal};
use crate::support::discord::{LOBBY, MAX, OLGA, TOKEN};
use crate::support::{has, lacks, text, until};

#[test]
fn a_dotenv_of_claude_tmux_discord_starts_the_bot_however_it_was_saved() {
    let (mut server, mut sandbox) = (Server::prepared(), Sandbox::empty());
    ["polly", "pete", "mute"].iter().for_each(|name| sandbox.agent(name, super::PARROT));
    let dotenv = format!(
        "\u{feff}# Discord\r\nDISCORD_TOKEN=\"{TOKEN}\"\r\nREGISTER_GUILD_ID=\r\n\r\nBOT_OWNER_IDS=123456789012345678, {}\r\n\
         DATABASE_URL=file:./dev.db\r\nWORKSPACE_ROOT=./rooms\r\nTMUX_SESSION_PREFIX=claude-\r\nLOG_LEVEL=info\r\n\
         AGENT_PETE=pete --fast\r\nAGENT_POLLY=polly\r\nAGENT_POLLY_PROMPT=Speak like a pirate.\r\nAGENT_POLLY_RESUME=\r\n\
         AGENT_MUTE=mute\r\nAGENT_MUTE_PROMPT=OFF\r\nCLAUDE_SYSTEM_PROMPT=\r\nSOME_BASE_URL=there\r\n",
        MAX.id
    );
    sandbox.write("project/.env", dotenv);
    // As it is in a clone of that bot, where the workspaces are inside the repository.
    sandbox.write("project/.git/HEAD", "");
    sandbox.vars.push(("TMPDIR".to_owned(), sandbox.path("released").display().to_string()));
    server.sandbox = sandbox;
    server.restart();
    let (discord, sandbox) = (&server.discord, &server.sandbox);

    has(&discord.plain(MAX, LOBBY, "help"), "`mute`, `pete`, `polly`");
    for agent in ["pete", "polly", "mute"] {
        let room = discord.open(MAX, LOBBY, "new", json!({"name": agent, "agent": agent}));
        let told = server.exchange(room, "run echo \"in $PWD $SOME_BASE_URL$DATABASE_URL.\"", "in /");
        assert_eq!(told, format!("in {}/{room} there.", sandbox.path("project/rooms").display()));
    }
    has(&sandbox.whole_prompt("pete", "turn/1"), "discord-send");
    has(&sandbox.whole_prompt("polly", "turn/1"), "Speak like a pirate.");
    lacks(&sandbox.whole_prompt("mute", "turn/1"), "instructions");
}

#[test]
fn messages_and_files_collect_until_they_are_entered() {
    let server = Server::running();
    let (discord, room) = (&server.discord, server.room(json!({})));
    has(&discord.plain(OLGA, room, "enter"), "the buffer is empty");
    discord.attach(OLGA, room, "never mind", &[("old.txt", b"old")]);
    has(&discord.plain(OLGA, room, "cancel"), "Discarded 1 message");
    assert!(!server.workspace(room).join(".uploads").exists());

    let (typo, regret) = (discord.say(OLGA, room, "frist"), discord.say(OLGA, room, "regret"));
    let with_files = discord.attach(OLGA, room, "second", &[("../../my shot.png", b"pixels")]);
    discord.edit(OLGA, room, typo, "first");
    discord.retract(room, regret);
    let buffer = discord.plain(OLGA, room, "buffer");
    has(&buffer, "2 messages (11 characters, 1 file)");
    has(&buffer, "olga: first\nolga: second");
    assert_eq!([typo, with_files].map(|message| discord.reaction(message)), ["📥", "📎"]);
    assert!(server.sandbox.calls().is_empty());

    has(&discord.plain(OLGA, room, "enter"), "Sent 2 messages");
    discord.posted(room, "polly heard: [Attached image");
    let upload = std::fs::read_dir(server.workspace(room).join(".uploads")).unwrap().next().unwrap().unwrap().path();
    assert_eq!(std::fs::read(&upload).unwrap(), b"pixels");
    has(
        &server.sandbox.prompt("polly", "turn/1"),
        &format!("first\nsecond\n[Attached image; open it to see it: {}", upload.display()),
    );
    has(&discord.plain(OLGA, room, "buffer"), "empty");

    discord.attach(OLGA, room, "too much", &[("big.bin", &vec![0; (25 << 20) + 1])]);
    has(discord.posted(room, "left out").text(), "25 MiB");
    discord.command(OLGA, room, "autosend", json!({"on": true}));
    discord.say(OLGA, room, "at once");
    discord.posted(room, "polly heard: at once");
    assert_eq!(discord.count(room, "From the dashboard"), 0);
}

#[test]
fn a_turn_shows_progress_and_can_be_interrupted_with_nothing_lost() {
    let server = Server::running();
    let (discord, room) = (&server.discord, server.room(json!({})));
    has(&discord.plain(OLGA, room, "interrupt"), "no turn to interrupt");
    discord.enter(OLGA, room, "run echo so far; hold never");
    let progress = discord.offered(room, "Interrupt");
    until("typing", || discord.world().typed_in.contains(&room));
    server.sandbox.called("polly turn/1");
    discord.say(OLGA, room, "do it otherwise");
    has(&discord.plain(OLGA, room, "enter"), "when this turn ends");
    has(&discord.plain(OLGA, room, "status"), "working");

    discord.press(OLGA, &progress, "Interrupt");
    discord.posted(room, "Interrupted");
    discord.posted(room, "polly heard: do it otherwise");
    has(&server.sandbox.whole_prompt("polly", "turn/2"), "hold never");
    assert!(discord.posted(room, "-# Turn 1").labels().is_empty());

    discord.enter(OLGA, room, "run hold never");
    server.sandbox.called("polly turn/3");
    has(&discord.reply_to(&discord.press(OLGA, &progress, "Interrupt")), "no turn to interrupt");
    has(&discord.plain(OLGA, room, "interrupt"), "Interrupted");
}

#[test]
fn a_failure_is_told_and_can_be_tried_again_and_a_failed_start_keeps_the_buffer() {
    let server = Server::running();
    let (discord, room) = (&server.discord, server.room(json!({})));
    server.exchange(
        room,
        "run [ -e mended ] && echo fine || { echo 'usage limit reached' >&2; exit 1; }",
        "usage limit reached",
    );
    std::fs::write(server.workspace(room).join("mended"), "").unwrap();
    discord.press(OLGA, &discord.offered(room, "Try again"), "Try again");
    discord.posted(room, "fine");

    let other = server.room(json!({"agent": "pete"}));
    std::fs::remove_file(server.sandbox.path("bin/pete")).unwrap();
    discord.say(OLGA, other, "precious");
    has(&discord.plain(OLGA, other, "enter"), "the buffer is kept");
    has(&discord.plain(OLGA, other, "buffer"), "precious");
}

#[test]
fn rooms_that_share_a_workspace_keep_their_own_conversations() {
    let server = Server::running();
    let (discord, sandbox) = (&server.discord, &server.sandbox);
    let [one, two] = ["one", "two"].map(|name| server.room(json!({"name": name, "path": "shared"})));
    server.exchange(one, "apples", "heard: apples");
    server.exchange(two, "pears", "heard: pears");
    has(&discord.command(OLGA, one, "mode", json!({"mode": "plan"})), "`default` → `plan`");
    server.exchange(one, "more", "heard: more");
    has(&sandbox.whole_prompt("polly", "turn/2"), "apples");
    lacks(&sandbox.whole_prompt("polly", "turn/2"), "pears");

    discord.plain(OLGA, one, "reset");
    server.exchange(one, "afresh", "heard: afresh");
    lacks(&sandbox.whole_prompt("polly", "turn/1"), "apples");
    has(&discord.command(OLGA, two, "agent", json!({"name": "peet"})), "did you mean `pete`?");
    has(&discord.command(OLGA, two, "agent", json!({"name": "pete"})), "**polly** → **pete**");
    server.exchange(two, "hello", "pete heard: hello");
    has(&discord.plain(OLGA, LOBBY, "rooms"), &format!("<#{one}> · polly · `plan`"));
    has(&discord.plain(OLGA, LOBBY, "status"), "not a room");

    has(&discord.command(OLGA, one, "rename", json!({"name": "no spaces"})), "cannot be a name");
    ["First", "Second"]
        .iter()
        .for_each(|name| has(&discord.command(OLGA, one, "rename", json!({"name": name})), "is now"));
    has(&discord.command(OLGA, one, "rename", json!({"name": "third"})), "try again in ten minutes");
    assert_eq!(discord.world().channels[&one]["name"], "second");
    has(&discord.plain(OLGA, one, "status"), "**second**");
}

#[test]
fn a_restart_in_mid_turn_loses_nothing_and_repeats_nothing() {
    let mut server = Server::running();
    let room = server.room(json!({}));
    server.exchange(room, "before", "heard: before");
    server.discord.enter(OLGA, room, "run hold turn; echo the late answer");
    server.discord.offered(room, "Interrupt");
    server.discord.reaction(server.discord.say(OLGA, room, "still buffered"));
    server.bot = None;
    server.sandbox.release("turn");
    server.sandbox.reaches("waiting");
    // Discord remembers a nonce for a few minutes only.
    server.discord.world().posted.iter_mut().for_each(|post| post.body["nonce"] = json!(null));

    server.restart();
    server.discord.posted(room, "the late answer");
    has(&server.discord.plain(OLGA, room, "enter"), "Sent 1 message");
    server.discord.posted(room, "heard: still buffered");
    has(&server.sandbox.whole_prompt("polly", "turn/3"), "heard: before");
    assert_eq!(["heard: before", "the late answer"].map(|words| server.discord.count(room, words)), [1, 1]);
    assert_eq!(server.sandbox.calls(), ["polly turn/1", "polly turn/2", "polly turn/3"]);
}

#[test]
fn a_turn_whose_host_was_lost_too_waits_for_a_resume() {
    let mut server = Server::running();
    let room = server.room(json!({}));
    server.discord.enter(OLGA, room, "run hold turn; echo done at last");
    server.sandbox.called("polly turn/1");
    server.bot = None;
    server.sandbox.running(" host ").into_iter().for_each(|pid| signal(pid, Signal::KILL));
    server.sandbox.reaches("interrupted");
    server.sandbox.release("turn");
    server.restart();
    server.discord.press(OLGA, &server.discord.offered(room, "Resume"), "Resume");
    server.discord.posted(room, "done at last");
    server.discord.offered(room, "Resumed");
}

#[test]
fn an_idle_room_lets_its_host_go_and_the_dashboard_shares_the_conversation() {
    let mut server = Server::prepared();
    server.sandbox.configure("idle_timeout = 0.2");
    server.restart();
    let (discord, sandbox, room) = (&server.discord, &server.sandbox, server.room(json!({})));
    server.exchange(room, "from the phone", "heard: from the phone");
    until("the host's end", || sandbox.running(" host ").is_empty());
    server.exchange(room, "again", "heard: again");
    has(&discord.plain(OLGA, room, "status"), text(&sandbox.newest()["run"]));

    until("the host's end", || sandbox.running(" host ").is_empty());
    let mut terminal = sandbox.open(&["attach"]);
    terminal.see("polly heard: from the phone");
    terminal.see("Waiting for a message");
    terminal.press("s");
    terminal.see("Steer");
    terminal.press("from the desk\r");
    has(discord.posted(room, "From the dashboard").text(), "from the desk");
    discord.posted(room, "heard: from the desk");
    discord.enter(OLGA, room, "live");
    terminal.see("polly heard: live");
    terminal.press("x");
    discord.posted(room, "The conversation was ended");
    server.exchange(room, "anew", "heard: anew");
    lacks(&sandbox.whole_prompt("polly", "turn/1"), "from the phone");
}

#[test]
fn a_message_that_comes_while_an_idle_agent_is_ending_is_answered() {
    let mut server = Server::prepared();
    // An ACP server that is slow to end, and says when its input has been closed.
    let slow = r#"#!/bin/sh
trap '' TERM HUP
while read -r line; do id=${line#*\"id\":}
  case $line in *session/prompt*) echo '{"method": "session/update", "params": {"sessionId": "s", "update": {"sessionUpdate": "agent_message_chunk", "content": {"text": "Aye."}}}}' ;; esac
  echo '{"id": '"${id%%,*}"', "result": {"sessionId": "s", "stopReason": "end_turn"}}'
done; echo > "$SANDBOX/released/ending"; sleep 9"#;
    server.sandbox.program("slow", slow);
    server.sandbox.configure("idle_timeout = 0.2\n[agents.slow]\ncommand = 'slow'\nprotocol = 'acp'");
    server.restart();
    let room = server.room(json!({"agent": "slow"}));
    server.exchange(room, "one", "Aye.");
    // On a busy machine it may be killed before it can say so.
    until("the agent's ending", || {
        server.sandbox.path("released/ending").exists() || server.sandbox.running("bin/slow").is_empty()
    });
    server.discord.enter(OLGA, room, "two");
    until("a second answer", || server.discord.count(room, "Aye.") == 2);
}

#[test]
fn a_message_to_a_working_agent_joins_its_turn_where_its_cli_allows_that() {
    let mut server = Server::prepared();
    server.sandbox.program("dee", crate::steering::LATE_READER);
    server.sandbox.configure("[agents.dee]\ncli = 'claude'\ncommand = 'dee'");
    server.sandbox.release("answer");
    server.restart();
    let room = server.room(json!({"agent": "dee"}));
    server.discord.enter(OLGA, room, "Indent it");
    crate::steering::journal_has(&server.sandbox, "open_to_steers");
    server.exchange(room, "Use tabs", "The steered answer.");
    server.sandbox.reaches("waiting");
    assert_eq!(server.sandbox.read("told").matches("Use tabs").count(), 1);
}

#[test]
fn long_answers_are_split_with_whole_fences_or_go_as_a_file() {
    let server = Server::running();
    let (discord, room) = (&server.discord, server.room(json!({})));
    server.exchange(
        room,
        "run echo '@everyone <@&1> ```'; echo '```sh'; seq 1000 1900; echo '```'; echo Over.",
        "Over.",
    );
    let parts: Vec<String> = discord
        .all_in(room)
        .iter()
        .map(|post| post.text().to_owned())
        .filter(|text| text.starts_with("```sh"))
        .collect();
    assert!(parts.len() == 3 && parts.iter().all(|part| part.matches("```").count() == 2), "{parts:?}");
    assert_eq!(parts.iter().flat_map(|part| part.lines()).filter(|line| line.starts_with('1')).count(), 901);

    discord.enter(OLGA, room, "run seq 20000");
    let (name, contents) = discord.posted(room, "All of it is in this file").files.remove(0);
    assert_eq!((&*name, String::from_utf8(contents).unwrap().lines().count()), ("message.md", 20000));
}

#[test]
fn discord_send_posts_text_and_files_in_place_of_the_answer() {
    let server = Server::running();
    let (discord, room, other) = (&server.discord, server.room(json!({})), server.room(json!({"name": "other"})));
    let asked = discord.say(OLGA, room, "some context");
    let script = format!(
        "echo 1,2 > t.csv; discord-send 'a table' -f t.csv -r {asked} -c $DEFAULT_CHANNEL_ID; rm t.csv; echo unposted"
    );
    discord.enter(OLGA, room, &format!("run {script}"));
    let post = discord.posted(room, "a table");
    assert_eq!(post.files, [("t.csv".to_owned(), b"1,2\n".to_vec())]);
    assert_eq!(post.body["message_reference"]["message_id"], asked.to_string());
    server.sandbox.reaches("waiting");
    server.exchange(room, "run echo quietly | discord-send - > /dev/null", "quietly");
    server.sandbox.reaches("waiting");

    for (script, refusal) in [
        (format!("discord-send leak -c {other}"), "only the room that it is run in"),
        ("MAGUI_OUTBOX=guess:${MAGUI_OUTBOX#*:} discord-send leak".to_owned(), "only the room that it is run in"),
        ("discord-send -f ../../.env".to_owned(), "outside the workspace"),
        ("discord-send -f missing".to_owned(), "No such file"),
        ("head -c 10485761 /dev/zero > big; discord-send -f big".to_owned(), "limit of 10 MiB"),
        ("discord-send".to_owned(), "the message is empty"),
    ] {
        let mark = fastrand::u64(..).to_string();
        has(&server.exchange(room, &format!("run {script} 2>&1 || echo {mark}"), &mark), refusal);
    }
    assert_eq!(["unposted", "no answer", "leak"].map(|words| discord.count(room, words)), [0; 3]);
    assert_eq!(discord.all_in(other).len(), 1);
    has(&server.sandbox.run(&["discord-send", "hello"]).exits(1).stderr, "only for the agent of a room");
}

#[test]
fn a_project_is_a_category_whose_channels_become_rooms() {
    let server = Server::running();
    let discord = &server.discord;
    has(
        &discord.command(OLGA, LOBBY, "project create", json!({"name": "shop", "mode": "acceptEdits"})),
        "workspace/shop",
    );
    has(&discord.command(OLGA, LOBBY, "project create", json!({"name": "shop"})), "already");
    let category = discord.world().channels.values().find(|channel| channel["type"] == 4).unwrap()["id"].clone();
    let by_hand = discord.world().add_channel(&json!({"name": "by-hand", "type": 0, "parent_id": category}));
    let by_hand: u64 = text(&by_hand["id"]).parse().unwrap();
    has(discord.posted(by_hand, "This is a room").text(), "acceptEdits");
    let by_command = discord.open(OLGA, by_hand, "new", json!({"name": "api", "agent": "pete"}));
    for room in [by_hand, by_command] {
        server.exchange(room, "run echo $PWD | tr / :; echo x > kept", "workspace:shop");
        assert_eq!(discord.count(room, "This is a room"), 1);
    }
    has(&discord.plain(OLGA, by_command, "status"), "**pete**");
    has(&discord.plain(OLGA, by_hand, "project info"), "2 rooms");
    has(&discord.plain(OLGA, LOBBY, "project list"), "**shop**");

    has(&discord.command(OLGA, by_hand, "project delete", json!({"force": false})), "nothing was deleted");
    discord.command(OLGA, by_hand, "project delete", json!({"force": true, "delete_rooms": true}));
    assert_eq!(discord.world().channels.keys().collect::<Vec<_>>(), [&LOBBY]);
    assert!(server.workspace("shop/kept").exists());
    has(&discord.plain(OLGA, LOBBY, "rooms"), "no room yet");
    until("the hosts' end", || server.sandbox.running(" host ").is_empty());
}
