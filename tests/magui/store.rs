//! `magui.db`: what a removed run leaves in it, and the files of earlier and later builds.

use std::path::Path;

use crate::sandbox::Sandbox;
use crate::support::{has, lacks, text};

const STATE: &str = "home/.local/state/magui";

impl Sandbox {
    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path(STATE).join("magui.db")).unwrap()
    }

    /// The files in magui's state folder that hold these words.
    pub fn files_with(&self, words: &str) -> Vec<String> {
        let files = ignore::WalkBuilder::new(self.path(STATE)).standard_filters(false).build().flatten();
        let holds =
            |file: &Path| std::fs::read(file).is_ok_and(|all| memchr::memmem::find(&all, words.as_bytes()).is_some());
        files
            .filter(|file| file.path().is_file() && holds(file.path()))
            .map(|file| file.path().display().to_string())
            .collect()
    }
}

#[test]
fn a_removed_message_leaves_its_session_and_every_file_and_the_user_is_told() {
    let sandbox = Sandbox::table();
    let send = |agent: &str, words: &str| {
        let run = sandbox.run(&["send", agent, words, "--session=pets", "--json"]).exits(0).json();
        text(&run["run"]).to_owned()
    };
    // Long enough to have pages of its own in the database.
    let private = send("ann", &"My PIN is 4711. ".repeat(1000));
    send("ann", "My cat is Tom");
    send("bob", "My dog is Rex");
    sandbox.run(&["runs"]).exits(0);
    assert!(sandbox.files_with("PIN is").iter().any(|file| file.ends_with("magui.db")));

    let told = sandbox.run(&["rm", &private]).exits(0).stdout;
    has(&told, "Deleted 1 message from the session `pets` of ann. It carries on with the other 1 message.");
    lacks(&told, "bob");
    assert_eq!(sandbox.files_with("PIN is"), [""; 0]);
    send("ann", "Who?");
    has(&sandbox.whole_prompt("ann", "answer"), "Tom");
    lacks(&sandbox.whole_prompt("ann", "answer"), "PIN");

    let told = sandbox.run(&["rm", "--older-than=2999-01-01"]).exits(0).stdout;
    has(&told, "Deleted 2 messages from the session `pets` of ann. The session is now empty.");
    ["cat is", "dog is", "words of"].iter().for_each(|words| assert_eq!(sandbox.files_with(words), [""; 0]));
}

#[test]
fn pruning_spares_a_session_that_is_still_in_use() {
    let sandbox = Sandbox::table();
    sandbox.run(&["send", "ann", "My cat is Tom", "--session=pets"]).exits(0);
    sandbox.run(&["send", "ann", "My PIN is 4711", "--session=bank"]).exits(0);
    let then = jiff::Timestamp::now().to_string();
    sandbox.run(&["send", "ann", "Who?", "--session=pets"]).exits(0);
    let told = sandbox.run(&["rm", "--older-than", &then]).exits(0).stdout;
    has(&told, "`bank`");
    lacks(&told, "`pets`");
    assert_eq!(std::fs::read_dir(sandbox.path(STATE).join("sessions")).unwrap().count(), 0);
}

#[test]
fn a_removed_runs_answers_leave_the_teams_list_and_its_tasks_stay_done() {
    let sandbox = Sandbox::table();
    let team = |words: &[&str]| sandbox.run(&[&["team"], words].concat()).exits(0);
    team(&["create", "crew", "ann"]);
    team(&["tasks", "crew", "add", "Cook"]);
    team(&["msg", "crew", "Ready?", "--to=ann"]);
    let run = team(&["work", "crew", "--json"]).json();
    team(&["tasks", "crew", "add", "Wash"]);
    team(&["work", "crew"]);

    has(&sandbox.run(&["rm", text(&run["run"])]).exits(0).stdout, "Deleted 2 answers from the list and the inboxes");
    ["in task/1", "in mail/2"].iter().for_each(|words| assert_eq!(sandbox.files_with(words), [""; 0]));
    has(&team(&["tasks", "crew"]).stdout, "1   done    ann     Cook");
    has(&team(&["tasks", "crew", "show", "4"]).stdout, "words of ann in task/4");
}

#[test]
fn a_newer_database_is_named_and_left_as_it_is() {
    let sandbox = Sandbox::table();
    sandbox.run(&["team", "create", "crew", "ann"]).exits(0);
    let file = sandbox.path(STATE).join("magui.db");
    sandbox.database().pragma_update(None, "user_version", 999).unwrap();
    let before = std::fs::read(&file).unwrap();
    for words in ["runs", "cost", "team list", "team work crew", "send ann Hi --session=s"] {
        let told = sandbox.run(&words.split(' ').collect::<Vec<_>>()).exits(1).stderr;
        ["magui.db was written by a newer magui", "upgrade magui"].iter().for_each(|part| has(&told, part));
    }
    assert!(std::fs::read(file).unwrap() == before && sandbox.calls().is_empty());
}
