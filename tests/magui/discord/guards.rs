use std::io::Write;

use serde_json::json;

use super::Server;
use crate::support::discord::{APPLICATION, GUILD, LOBBY, MAX, OLGA, RITA, ROLE, TOKEN};
use crate::support::{Terminal, has, lacks, text, until, write};

const REFUSED: &str = "you are not allowed";

#[test]
fn a_stranger_is_refused_every_command_message_and_button() {
    let server = Server::running();
    let (discord, room) = (&server.discord, server.room(json!({})));
    discord.enter(OLGA, room, "run hold turn; echo undisturbed");
    has(&discord.reply_to(&discord.press(MAX, &discord.offered(room, "Interrupt"), "Interrupt")), REFUSED);
    discord.attach(MAX, room, "run echo intruder", &[("a.txt", b"a")]);
    let commands = discord.world().commands.clone();
    for command in &commands {
        let subcommands = command["options"].as_array().unwrap().iter().filter(|option| option["type"] == 1);
        let mut lines: Vec<String> =
            subcommands.map(|sub| format!("{} {}", text(&command["name"]), text(&sub["name"]))).collect();
        lines.extend(lines.is_empty().then(|| text(&command["name"]).to_owned()));
        lines.iter().for_each(|words| has(&discord.plain(MAX, room, words), REFUSED));
    }
    server.sandbox.release("turn");
    discord.posted(room, "undisturbed");
    has(&discord.plain(OLGA, room, "buffer"), "empty");
    assert!(!server.workspace(room).join(".uploads").exists());
    assert_eq!(server.sandbox.calls(), ["polly turn/1"]);
}

#[test]
fn the_acl_lets_in_users_roles_and_channels_and_only_owners_keep_it() {
    let mut server = Server::running();
    let room = server.room(json!({}));
    for (kind, value) in
        [("user", format!("<@{}>", RITA.id)), ("role", format!("<@&{ROLE}>")), ("channel", room.to_string())]
    {
        let entry = json!({"type": kind, "value": value});
        has(&server.discord.command(OLGA, room, "acl add", entry.clone()), "may now");
        server.restart();
        let discord = &server.discord;
        has(&discord.plain(OLGA, room, "acl list"), &format!("- {kind} <"));
        discord.enter(RITA, room, kind);
        discord.posted(room, &format!("heard: {kind}"));
        has(&discord.command(RITA, room, "mode", json!({"mode": "acceptEdits"})), "needs Discord's Manage Channels");
        has(&discord.command(RITA, room, "acl remove", entry.clone()), "only an owner");
        has(&discord.plain(MAX, LOBBY, "rooms"), REFUSED);
        has(&discord.command(OLGA, room, "acl remove", entry), "off the ACL");
        has(&discord.plain(RITA, room, "status"), REFUSED);
    }
    let mistaken = json!({"type": "user", "value": format!("<@&{ROLE}>")});
    has(&server.discord.command(OLGA, room, "acl add", mistaken), "mention a user");
}

#[test]
fn a_new_room_or_project_is_seen_only_by_those_who_may_use_it() {
    let server = Server::running();
    let discord = &server.discord;
    discord.command(OLGA, LOBBY, "acl add", json!({"type": "role", "value": ROLE.to_string()}));
    discord.command(OLGA, LOBBY, "acl add", json!({"type": "channel", "value": LOBBY.to_string()}));
    discord.open(MAX, LOBBY, "new", json!({"name": "den"}));
    discord.command(MAX, LOBBY, "project create", json!({"name": "shop"}));
    discord.open(MAX, LOBBY, "new", json!({"name": "hall", "inherit": true}));

    let overwrites = |name: &str| {
        discord.world().channels.values().find(|channel| channel["name"] == name).unwrap()["permission_overwrites"]
            .clone()
    };
    let (role, member, view) = (0, 1, "1024");
    let sees = |id: u64, kind: u8| json!({"id": id.to_string(), "type": kind, "allow": view, "deny": "0"});
    let everyone = json!({"id": GUILD.to_string(), "type": role, "allow": "0", "deny": view});
    let private =
        json!([sees(OLGA.id, member), sees(MAX.id, member), sees(APPLICATION, member), everyone, sees(ROLE, role)]);
    assert_eq!(["den", "shop", "hall"].map(overwrites), [private.clone(), private, json!(null)]);
}

#[test]
fn only_an_owner_leaves_the_root_or_bypasses_permissions() {
    let server = Server::running();
    let (discord, outside) = (&server.discord, server.sandbox.path("home"));
    discord.command(OLGA, LOBBY, "acl add", json!({"type": "user", "value": MAX.id.to_string()}));
    std::os::unix::fs::symlink(&outside, server.workspace("door")).unwrap();
    for path in ["..", "../x", "new/../../x", ".", "door", "door/x", "~", outside.to_str().unwrap()] {
        has(
            &discord.command(MAX, LOBBY, "new", json!({"name": "out", "path": path})),
            "not a folder under the workspace root",
        );
        has(&discord.command(MAX, LOBBY, "project create", json!({"name": "out", "dir": path})), "not a folder under");
    }
    has(&discord.command(MAX, LOBBY, "new", json!({"name": "out", "mode": "bypassPermissions"})), "only an owner");
    has(&discord.command(OLGA, LOBBY, "new", json!({"name": "out", "path": ".."})), "could read the bot's token");
    assert_eq!(discord.world().channels.len(), 1);

    let room = discord.open(MAX, LOBBY, "new", json!({"name": "in", "path": "a/b"}));
    has(&discord.plain(MAX, room, "status"), "Mode: `default`");
    has(&discord.command(MAX, room, "mode", json!({"mode": "bypassPermissions"})), "only an owner");
    has(&discord.command(OLGA, room, "mode", json!({"mode": "bypassPermissions"})), "→ `bypassPermissions`");
    std::os::unix::fs::symlink(&outside, server.workspace("a/b/.uploads")).unwrap();
    discord.attach(MAX, room, "", &[("a.txt", b"a")]);
    discord.posted(room, "not a plain folder");
    let owners = server.room(json!({"path": "~/elsewhere"}));
    server.exchange(owners, "run echo $PWD", "home/elsewhere");
}

#[test]
fn a_wipe_deletes_only_what_the_bot_made() {
    let server = Server::running();
    let discord = &server.discord;
    write(server.workspace("old/mine.txt"), "mine");
    let rooms = [None, Some("old"), Some("both"), Some("both/inner"), None]
        .map(|path| server.room(path.map_or(json!({}), |path| json!({"path": path}))));
    let [own, old, both, _, unwiped] = rooms;
    std::os::unix::fs::symlink(server.workspace("old"), server.workspace(own).join("link")).unwrap();
    rooms.iter().for_each(|room| _ = discord.reaction(discord.attach(OLGA, *room, "", &[("a.txt", b"a")])));
    discord.enter(OLGA, own, "hello");
    discord.posted(own, "heard");

    has(&discord.command(OLGA, own, "delete", json!({"force": false, "wipe": true})), "nothing was deleted");
    [own, old, both]
        .iter()
        .for_each(|room| _ = discord.command(OLGA, *room, "delete", json!({"force": true, "wipe": true})));
    discord.command(OLGA, unwiped, "delete", json!({"force": true}));
    let exists = |path: &str| server.workspace(path).exists();
    assert!(!exists(&own.to_string()) && !exists("old/.uploads") && !exists("both/.uploads"));
    assert!(exists("old/mine.txt") && exists("both/inner/.uploads") && exists(&format!("{unwiped}/.uploads")));
    assert_eq!(discord.world().channels.len(), 2);
    until("the host's end", || server.sandbox.running(" host ").is_empty());
}

#[test]
fn agents_do_not_get_the_token_and_no_secret_is_posted() {
    let mut server = Server::prepared();
    let vars = [
        ("DISCORD_TOKEN", TOKEN),
        ("A_COPY", TOKEN),
        ("AGENT_SLY", "MY_KEY=hunter2hunter2 polly --token opensesame99"),
    ];
    server.sandbox.vars.extend(vars.map(|(name, value)| (name.to_owned(), value.to_owned())));
    server.sandbox.configure("idle_timeout = 0.2");
    server.restart();
    let (discord, sandbox, room) = (&server.discord, &server.sandbox, server.room(json!({"agent": "sly"})));
    server.exchange(room, "run env > first.txt; echo \"key $MY_KEY $*\"", "key ••• --token •••");
    // A shell that has the token resumes the run.
    until("the host's end", || sandbox.running(" host ").is_empty());
    sandbox.open(&["attach"]).see("Waiting for a message");
    server.exchange(room, "run env > second.txt; echo saved", "saved");
    for file in ["first.txt", "second.txt"] {
        let seen = std::fs::read_to_string(server.workspace(room).join(file)).unwrap();
        has(&seen, "MAGUI_RUN=");
        lacks(&seen, TOKEN);
    }

    server.exchange(room, "run cat ../../.env", "DISCORD_TOKEN=•••");
    discord.posted(room, "is unconfined, and so can read the bot's token");
    discord.enter(OLGA, room, "run echo $MY_KEY | cat - ../../.env > copy; discord-send -f copy");
    assert!(
        discord.posted(room, "The secrets in copy are masked").files[0]
            .1
            .starts_with("•••\nDISCORD_TOKEN=•••".as_bytes())
    );
    server.exchange(room, r"run printf '\377' >> copy; discord-send -f copy", "copy was not posted");
    has(&discord.plain(OLGA, room, "status"), "runs `polly`");
    discord.plain(OLGA, room, "help");
    [TOKEN, "hunter2hunter2", "opensesame99"].iter().for_each(|secret| lacks(&discord.world().heard, secret));
}

#[test]
fn a_token_that_is_typed_or_piped_is_in_no_file_or_variable() {
    let mut server = Server::prepared();
    server.sandbox.write("project/.env", server.sandbox.read("project/.env").replace(TOKEN, ""));
    let mut command = server.sandbox.command(&["discord"]);
    command.env("DISCORD_API_PROXY", &server.discord.address);
    let mut terminal = Terminal::open(&command, 120, 24);
    terminal.see("The bot's token");
    until("the end of the echo", || terminal.is_raw());
    terminal.press(&format!("{TOKEN}\r")).see("Connected");
    lacks(&terminal.output(), TOKEN);
    let room = server.room(json!({}));
    server.exchange(room, "run env | cat - ../../.env > seen; echo Saved.", "Saved.");
    lacks(&std::fs::read_to_string(server.workspace(room).join("seen")).unwrap(), TOKEN);
    assert_eq!((server.sandbox.files_with(TOKEN), server.discord.count(room, "token")), (vec![], 0));
    terminal.press("\x03").exits(0);

    let (reader, mut writer) = std::io::pipe().unwrap();
    write!(writer, "\u{feff}{TOKEN}\r\n").unwrap();
    drop(writer);
    command.env("DISCORD_TOKEN", "-").stdin(reader);
    server.restart_as(command);
    server.exchange(room, "again", "heard: again");
}
