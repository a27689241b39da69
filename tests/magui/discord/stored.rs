//! A room's run, and a `magui.db` with some of everything, as earlier builds stored them. When the format or the
//! schema changes, `MAGUI_STORE=1 cargo test stored` adds the new one's; those that are there never change.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::Server;
use crate::all_workflows::stored::{Restored, formats};
use crate::sandbox::Sandbox;
use crate::support::discord::{LOBBY, MAX, OLGA};
use crate::support::{has, text};

/// Stands for the id of the room's run.
const ROOM_RUN: &str = "@ROOM_RUN@";
const PROJECT_FILE: &str = "[agents.own]\ncommand = 'ann'\n";

fn schemas() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored-databases")
}

fn all_in(folder: PathBuf) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_stored_room_is_resumed_and_a_stored_database_opens_whole() {
    if std::env::var_os("MAGUI_STORE").is_some() {
        store();
    }
    all_in(formats()).iter().for_each(|format| resume(&format.join("room")));
    all_in(schemas()).iter().for_each(|dump| open(dump));
}

fn resume(stored: &Path) {
    let sandbox = Server::prepared().sandbox;
    let Restored { shown, folder, journal } = sandbox.restore(stored);
    sandbox.assert_shows(&shown);
    fs::write(folder.join("events.jsonl"), &journal[..journal.rfind("\"step_opened\"").unwrap()]).unwrap();
    fs::create_dir_all(sandbox.path("project/workspace/shop")).unwrap();
    assert_eq!(sandbox.run(&["resume", "--json"]).json()["turns"][1]["text"], "polly heard: pears");
    assert_eq!(sandbox.calls(), ["polly turn/2"]);
}

fn open(dump: &Path) {
    let (mut server, first_format) = (Server::prepared(), formats().join("format-1"));
    let sandbox = &server.sandbox;
    let [_, conversation] = ["review", "room"].map(|name| sandbox.restore(&first_format.join(name)).shown);
    sandbox
        .database()
        .execute_batch(&sandbox.read_fixture(dump).replace(ROOM_RUN, text(&conversation["run"])))
        .unwrap();
    sandbox.write("project/magui.toml", PROJECT_FILE);
    fs::create_dir_all(sandbox.path("project/workspace/shop")).unwrap();

    let told = |words: &str| sandbox.run(&words.split(' ').collect::<Vec<_>>()).exits(0).stdout;
    has(&told("runs"), "#den");
    has(&told("cost --since=2020-01-01"), "polly");
    let scores = sandbox.run(&["status", "--json"]).json()["scorecard"].take();
    assert_eq!([&scores[0]["runs"], &scores[0]["confirmed"]], [1, 1]);
    assert_eq!(told("dismissals").contains("Freed at exit"), !dump.ends_with("schema-1.sql"));
    has(&told("team show crew"), "bob");
    has(&told("team tasks crew show 1"), "words of ann in task/1");
    has(&told("team inbox crew"), "from bob, in reply to #2");
    has(&told("team work crew"), "1 done, 0 left");
    assert_eq!(sandbox.calls(), ["bob task/4"]);
    // The project's own agent runs only if it is still trusted.
    told("send own Who? --session=pets");
    has(&sandbox.whole_prompt("own", "answer"), "Tom");

    let select = "SELECT key FROM documents WHERE shelf LIKE '%/room'";
    let room: u64 = sandbox.database().query_row(select, [], |row| row.get::<_, String>(0)).unwrap().parse().unwrap();
    server.discord.world().channels.insert(room, json!({"id": room.to_string(), "name": "den", "type": 0}));
    server.restart();
    has(&server.discord.plain(MAX, LOBBY, "project list"), "**shop**");
    has(&server.discord.plain(MAX, room, "status"), "Mode: `acceptEdits`");
    has(&server.discord.plain(MAX, room, "enter"), "Sent 1 message");
    server.discord.posted(room, "heard: plums");
    has(&server.sandbox.whole_prompt("polly", "turn/3"), "heard: apples");
    assert_eq!(server.discord.count(room, "heard:"), 1);
}

fn store() {
    let mut server = Server::running();
    let (discord, sandbox) = (&server.discord, &server.sandbox);
    discord.command(OLGA, LOBBY, "acl add", json!({"type": "user", "value": MAX.id.to_string()}));
    discord.command(OLGA, LOBBY, "project create", json!({"name": "shop"}));
    let room = server.room(json!({"path": "shop", "mode": "acceptEdits"}));
    ["apples", "pears"].iter().for_each(|fruit| _ = server.exchange(room, fruit, &format!("heard: {fruit}")));
    discord.reaction(discord.say(OLGA, room, "plums"));
    sandbox.reaches("waiting");
    server.kill_all();
    let (sandbox, shown) = (&server.sandbox, server.sandbox.newest());
    sandbox.store("room", &shown);

    sandbox.restore(&formats().join("format-1/review"));
    sandbox.write("project/magui.toml", PROJECT_FILE);
    for words in [
        "trust",
        "send own Tom --session=pets",
        "team create crew ann bob --moderator=mod",
        "team tasks crew add Cook --to=ann",
        "team msg crew Ready? --to=bob",
        "team work crew",
        "team tasks crew add Wash --to=bob",
        "runs",
    ] {
        sandbox.run(&words.split(' ').collect::<Vec<_>>()).exits(0);
    }
    let dismissal =
        "INSERT INTO dismissals VALUES (1, 'acme/demo', 'a.rs', 3, 'A leak', '', 'Freed at exit', 0, '00', 13, 2)";
    sandbox.database().execute(dismissal, []).unwrap();
    let (version, sql) = dump(sandbox);
    let file = schemas().join(format!("schema-{version}.sql"));
    if !file.exists() {
        sandbox.write_fixture(&file, &sql.replace(text(&shown["run"]), ROOM_RUN));
    }
}

fn dump(sandbox: &Sandbox) -> (u32, String) {
    let database = sandbox.database();
    let column = |query: &str| -> Vec<String> {
        database.prepare(query).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    let version = database.pragma_query_value(None, "user_version", |row| row.get(0)).unwrap();
    let own = "FROM sqlite_schema WHERE name NOT LIKE 'sqlite_%'";
    let mut statements =
        [vec![format!("PRAGMA user_version = {version}")], column(&format!("SELECT sql {own}"))].concat();
    for table in column(&format!("SELECT name {own} AND type = 'table'")) {
        let values = column(&format!("SELECT 'quote(' || name || ')' FROM pragma_table_info('{table}')"));
        let rows = column(&format!("SELECT concat_ws(', ', {}) FROM {table}", values.join(", ")));
        assert!(!rows.is_empty(), "the stored database must have something in `{table}`");
        statements.extend(rows.iter().map(|row| format!("INSERT INTO {table} VALUES ({row})")));
    }
    (version, statements.join(";\n") + ";\n")
}
