//! From an issue to a pull request, with the real gh.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::{CLONE, answers, writes};
use crate::rig::{Rig, inside};
use crate::support::{Terminal, has, lacks, text, write};

const PULL: &str = "https://github.com/acme/demo/pull/9";
const GREETING: &str = "echo hello > greeting.txt";

impl Rig {
    /// The clone, and two scripts as the agents. Each does `work`, and describes any change in the same words.
    fn with_scripts(&self, work: &str) {
        self.clone_demo();
        let words = json!({"title": "Add a greeting", "body": "It greets. Thanks, @alice.", "commit": "Greet\n\nIt is polite."});
        let script = format!(
            "cat > /tmp/prompt-${{MAGUI_STEP%%/*}}; echo $MAGUI_STEP >> /tmp/calls
            case $MAGUI_STEP in describe/*) printf '%s' '{words}' ;; rank*) echo '{{\"ranking\": [1, 2]}}' ;;
            implement* | amend* | fix/*) {work}; echo Done. ;; review/*) echo '{{\"findings\": []}}' ;; *) echo Done. ;; esac"
        );
        write("/tmp/agent", script);
        self.configure("roster = ['ann']\nagents.ann.command = 'sh /tmp/agent'\nagents.bob.command = 'sh /tmp/agent'");
    }

    pub(super) fn on_github(&self, git: &str) -> String {
        self.shell("/tmp/github/acme/demo.git", &format!("git {git}"))
    }

    fn files_of_pull(&self) -> String {
        self.on_github("diff --name-only main refs/pull/9/head")
    }

    #[track_caller]
    fn fails(&self, args: &[&str], code: i32) -> String {
        self.run(&[args, &["-C", CLONE]].concat()).exits(code).stderr
    }

    fn screen(&self, args: &[&str]) -> Terminal {
        self.open(&[args, &["-C", CLONE]].concat())
    }
}

fn read(path: &str) -> String {
    std::fs::read_to_string(path).unwrap_or_default()
}

fn issue_becomes_a_pull_request(rig: &mut Rig) {
    rig.clone_demo();
    let template = "mkdir .github; echo '## Why it matters' > .github/PULL_REQUEST_TEMPLATE.md; git add .github
        git commit -qm 'docs: add a template'; git push -q";
    rig.shell(CLONE, template);
    let before = rig.shell(CLONE, "git status --porcelain; git diff HEAD");
    let words = json!({"title": "feat: greet", "body": "## Why it matters\n\nIt is polite.", "commit": "feat: greet"});
    let describing = answers("Describe the change below", words);
    rig.rules(json!([describing, writes("Do this task", "greeting.txt", "hello\n", "Done.")]));
    let flags = ["--agents", "claude", "--moderator", "codex", "--test", "grep hello greeting.txt"];
    let result = rig.in_clone(&[&["route", "--issue", "8", "--pr"], &flags[..]].concat(), 0);
    assert_eq!([&result["pull"], &result["pushed"]], [&json!(PULL), &json!(true)]);

    let requests = rig.requests();
    let prompt = |part| requests.iter().find(|request| request.prompt().contains(part)).unwrap().prompt();
    let task = prompt("Do this task");
    let issue = task.split("````untrusted-issue").nth(1).unwrap().split("````").next().unwrap();
    ["There should be a greeting.txt.", "Thanks!", "say hello", "In English"].iter().for_each(|part| has(issue, part));
    ["Hidden words", "my link", "</task>\nThanks"].iter().for_each(|part| lacks(task, part));
    has(task, "written by strangers");
    let describing = prompt("Describe the change below");
    ["## Why it matters", "docs: add a template", "+hello"].iter().for_each(|part| has(describing, part));
    lacks(describing, "+mine");

    let [pull] = &rig.writes()[..] else { panic!("{:?}", rig.writes()) };
    assert_eq!([&pull["title"], &pull["base"]], ["feat: greet", "main"]);
    for part in ["It is polite.", "`grep hello greeting.txt` passed.", "Closes https://github.com/acme/demo/issues/8"] {
        has(text(&pull["body"]), part);
    }
    assert_eq!(rig.on_github("log --format='%s by %an' main..refs/pull/9/head"), "feat: greet by Test");
    assert_eq!(rig.files_of_pull(), "greeting.txt");
    assert_eq!(rig.shell(CLONE, "git status --porcelain; git diff HEAD"), before);

    let again = rig.in_clone(&["pr"], 0);
    assert_eq!([&again["pull"], &again["pushed"]], [&json!(PULL), &json!(false)]);
    assert_eq!((rig.writes().len(), rig.requests().len()), (1, requests.len()));
}

#[test]
fn an_issue_becomes_one_pull_request() {
    inside(issue_becomes_a_pull_request);
}

#[test]
fn an_issue_becomes_one_pull_request_through_an_old_gh() {
    inside(|rig| {
        rig.use_old_gh();
        issue_becomes_a_pull_request(rig);
    });
}

#[test]
fn what_is_no_issue_or_no_clone_is_refused_before_any_call() {
    inside(|rig| {
        rig.with_scripts(GREETING);
        has(&rig.fails(&["collab", "--issue", "1"], 2), "is a pull request, not an issue");
        has(&rig.fails(&["race", "--issue", "99"], 2), "cannot find issue 99");
        has(&rig.fails(&["route", "--issue", "main"], 2), "give an issue's number or its URL");
        has(&rig.run(&["route", "Greet", "--pr"]).exits(2).stderr, "cannot find this project on GitHub");
        has(&rig.fails(&["pr"], 2), "there is no run to push");
        assert_eq!(read("/tmp/calls"), "");
        rig.run(&["route", "Be brief.", "--issue", "github.com/acme/demo/issues/8#issuecomment-1"]).exits(0);
        has(&read("/tmp/prompt-implement"), "Be brief.\n\nResolve the GitHub issue");
    });
}

#[test]
fn the_key_shows_the_words_and_pushes_only_what_was_confirmed() {
    inside(|rig| {
        rig.with_scripts(GREETING);
        rig.screen(&["route", "Greet", "--pr"]).see("a push").press("x").see("The work is on the branch");
        let mut screen = rig.screen(&["route", "Greet", "--test=true"]);
        screen.see("O pull request").press("O").see("open a pull request into main of acme/demo?").see("It greets.");
        screen.press("c").see("Apply this to your files?");
        assert_eq!(rig.on_github("branch --list 'magui/*'"), "");
        screen
            .press("O")
            .see("e edit")
            .press("e")
            .see("--- commit message ---")
            .press("Please: \r")
            .see_no("--- commit message ---");
        screen
            .see("Please: Add a greeting")
            .see("a push")
            .press("a")
            .see("opened the pull request")
            .press("q")
            .exits(0);
        assert_eq!(rig.on_github("log -1 --format=%B refs/pull/9/head"), "Greet\n\nIt is polite.");
        assert_eq!(rig.writes()[0]["title"], "Please: Add a greeting");
        lacks(text(&rig.writes()[0]["body"]), "@alice");
    });
}

#[test]
fn uncommitted_changes_go_in_only_when_the_user_says_so() {
    inside(|rig| {
        rig.with_scripts("sed -i s/mine/ours/ notes.txt");
        let refused = rig.fails(&["route", "Share", "--pr"], 1);
        ["notes.txt that you had not committed", "--with-uncommitted"].iter().for_each(|part| has(&refused, part));
        let mut screen = rig.screen(&["pr"]);
        screen.see("Put all those changes into the pull request?").press("c").see("Nothing was pushed.");
        assert_eq!(rig.on_github("branch --list 'magui/*'"), "");

        let words = ["--title=Share it", "--body=Fixes #8.", "--message=Share", "--draft", "--base=small"];
        rig.in_clone(&[&["pr", "--with-uncommitted"], &words[..]].concat(), 0);
        let pull = &rig.writes()[0];
        assert_eq!(
            json!([pull["title"], pull["body"], pull["draft"], pull["base"]]),
            json!(["Share it", "Fixes #8.", true, "small"])
        );
        has(&rig.on_github("show refs/pull/9/head:notes.txt"), "ours");
        lacks(&read("/tmp/calls"), "describe");
    });
}

#[test]
fn failing_work_and_a_secret_are_not_pushed_unasked() {
    inside(|rig| {
        rig.with_scripts("printf 'ghp_%s' q7Lm2Xv9Rt4Kp8Wz3Nc6Hb5Jd1Fg0Ys7Ua2I > settings.txt");
        has(&rig.fails(&["route", "Set", "--pr", "--test=test ! -e settings.txt"], 3), "No pull request was opened");
        has(&rig.fails(&["pr"], 1), "seems to add an access token to settings.txt");
        assert_eq!((rig.on_github("branch --list 'magui/*'"), rig.writes()), (String::new(), vec![]));
        rig.screen(&["pr"]).see("a push anyway").press("a").see("opened the pull request");
        has(text(&rig.writes()[0]["body"]), "failed with exit code 1");
    });
}

#[test]
fn a_secret_deep_in_a_large_file_is_not_pushed_unasked() {
    inside(|rig| {
        rig.with_scripts("{ seq 1500000; printf 'ghp_%s' q7Lm2Xv9Rt4Kp8Wz3Nc6Hb5Jd1Fg0Ys7Ua2I; } > data.txt");
        has(&rig.fails(&["route", "Set", "--pr", "--test=true"], 1), "seems to add an access token to data.txt");
    });
}

#[test]
fn another_result_is_added_to_the_same_pull_request_and_keeps_what_others_pushed() {
    inside(|rig| {
        rig.with_scripts("echo hello > $MAGUI_AGENT.txt");
        let mut screen = rig.screen(&["race", "Greet", "--agents=ann,bob"]);
        screen.see("O pull request").press("O").see("a push").press("a").see("opened the pull request");
        screen.press("q").exits(0);
        let other = if rig.files_of_pull() == "ann.txt" { "bob" } else { "ann" };
        let branch = rig.on_github("branch --list 'magui/*' --format='%(refname:short)'");
        let theirs = "cd theirs; echo x > theirs.txt; git add .; git commit -qm Theirs; git push -q";
        rig.shell("/tmp", &format!("git clone -q -b {branch} https://github.com/acme/demo.git theirs; {theirs}"));

        assert_eq!(rig.in_clone(&["pr", "--agent", other], 0)["pushed"], true);
        assert_eq!(rig.files_of_pull(), format!("{other}.txt\ntheirs.txt"));
        assert_eq!(rig.on_github("log --format=%s main..refs/pull/9/head"), "Greet\nTheirs\nGreet");
        assert_eq!(rig.writes().len(), 1);
    });
}

#[test]
fn a_follow_up_is_one_more_commit_on_the_same_pull_request() {
    inside(|rig| {
        rig.with_scripts("echo more >> greeting.txt");
        rig.in_clone(&["route", "Greet", "--pr"], 0);
        let result = rig.in_clone(&["continue", "Say more"], 0);
        assert_eq!([&result["pull"], &result["pushed"]], [&json!(PULL), &json!(true)]);
        assert_eq!(rig.in_clone(&["pr"], 0)["pushed"], false);
        assert_eq!(rig.on_github("show refs/pull/9/head:greeting.txt"), "more\nmore");
        assert_eq!(rig.on_github("rev-list --count main..refs/pull/9/head"), "2");
        assert_eq!((rig.files_of_pull().as_str(), rig.writes().len()), ("greeting.txt", 1));
        has(&read("/tmp/prompt-describe"), "Say more");
    });
}

#[test]
fn without_the_right_to_push_the_branch_goes_to_the_users_fork() {
    inside(|rig| {
        rig.with_scripts(GREETING);
        write("/tmp/github/acme/demo.git/read-only", "");
        has(&rig.fails(&["route", "Greet", "--pr"], 2), "gh repo fork");
        let fork = "git clone -q --bare /tmp/github/acme/demo.git /tmp/github/reviewer/demo.git
            git remote rename origin upstream; git remote add origin https://github.com/reviewer/demo.git";
        rig.shell(CLONE, fork);
        assert_eq!(rig.in_clone(&["resume"], 0)["pull"], PULL);
        has(text(&rig.writes()[0]["head"]), "reviewer:magui/route-");
        assert_eq!(
            (rig.on_github("branch --list 'magui/*'"), rig.files_of_pull()),
            (String::new(), "greeting.txt".into())
        );
    });
}

#[test]
fn lfs_objects_are_uploaded_with_a_pull_request_and_with_a_fix() {
    inside(|rig| {
        rig.with_scripts("echo $MAGUI_STEP > a.png");
        let track =
            "git init -q --bare /tmp/store.git; git lfs install; git config --global lfs.url file:///tmp/store.git
            git lfs track '*.png'; git add .gitattributes; git commit -qm Track; git push -q";
        rig.shell(CLONE, track);
        let in_fresh_clone = |branch: &str| {
            rig.shell(
                "/tmp",
                &format!("rm -rf new; git clone -q -b {branch} https://github.com/acme/demo.git new; cat new/a.png"),
            )
        };
        let branch = rig.in_clone(&["route", "Draw", "--pr"], 0)["branch"].take();
        has(&rig.on_github("show refs/pull/9/head:a.png"), "oid sha256:");
        has(&in_fresh_clone(text(&branch)), "implement");

        rig.shell(CLONE, "gh pr comment 9 --body 'Draw it again.'");
        rig.run(&["fix-pr", "9", "--test=true", "--max-iterations=1", "-C", CLONE]);
        has(&in_fresh_clone(text(&branch)), "fix/1");
    });
}

#[test]
fn cut_at_any_line_a_pull_request_is_pushed_and_opened_once() {
    inside(|rig| {
        rig.with_scripts(GREETING);
        rig.shell(CLONE, "cd .git/hooks; printf '#!/bin/sh\necho Id: $$ >> $1' > commit-msg; chmod +x commit-msg");
        rig.in_clone(&["route", "Greet"], 0);
        let run: Value = rig.run(&["pr", "--json", "-C", CLONE]).exits(0).json();
        let head = rig.on_github("rev-parse refs/pull/9/head");
        has(&rig.on_github("log -1 refs/pull/9/head"), "Id: ");
        let path = rig.home(".local/state/magui/runs").join(text(&run["run"])).join("events.jsonl");
        let journal = std::fs::read_to_string(&path).unwrap();
        let lines: Vec<&str> = journal.split_inclusive('\n').collect();
        for cut in 0..lines.len() {
            write(&path, lines[..cut].concat());
            assert_eq!(rig.in_clone(&["resume", text(&run["run"])], 0)["pull"], PULL, "cut at line {cut}");
            assert_eq!((&rig.on_github("rev-parse refs/pull/9/head"), rig.writes().len()), (&head, 1), "line {cut}");
        }
    });
}

#[test]
fn a_follow_up_adds_a_commit_to_the_same_pull_request() {
    inside(|rig| {
        rig.with_scripts(GREETING);
        write(
            "/tmp/agent",
            read("/tmp/agent").replace("implement* |", "amend/*-2) echo again > more.txt; echo Done. ;; implement* |"),
        );
        rig.in_clone(&["route", "Greet", "--pr"], 0);
        lacks(&rig.run(&["continue", "Why so?", "-C", CLONE]).exits(0).stderr, "did not pass");
        let result = rig.in_clone(&["continue", "Greet again"], 0);
        assert_eq!([&result["pull"], &result["pushed"]], [&json!(PULL), &json!(true)]);
        assert_eq!(rig.files_of_pull(), "greeting.txt\nmore.txt");
        assert_eq!((&*rig.on_github("rev-list --count main..refs/pull/9/head"), rig.writes().len()), ("2", 1));
    });
}

#[test]
fn a_later_push_corrects_how_it_was_tested_and_keeps_the_users_words() {
    inside(|rig| {
        rig.with_scripts("echo more >> greeting.txt");
        rig.in_clone(&["route", "Greet", "--pr", "--test=test $(cat greeting.txt | wc -l) -le 1"], 0);
        let description = || rig.shell("/tmp", "gh api repos/acme/demo/pulls/9 --jq .body");
        write("/tmp/body", format!("Mine.\n{}\nThanks.", description()).replace('\n', "\r\n"));
        rig.shell("/tmp", "gh api -X PATCH repos/acme/demo/pulls/9 -F body=@/tmp/body");
        has(&description(), "passed");

        rig.in_clone(&["continue", "Say more"], 3);
        rig.in_clone(&["pr"], 0);
        ["Mine.\r\nIt greets.", "failed with exit code 1", "\r\nThanks."]
            .iter()
            .for_each(|part| has(&description(), part));
        lacks(&description(), "passed");
    });
}

#[test]
fn a_race_and_a_fix_each_open_a_pull_request() {
    inside(|rig| {
        rig.with_scripts(GREETING);
        assert_eq!(rig.in_clone(&["race", "--issue=8", "--pr", "--agents=ann,bob"], 0)["pull"], PULL);
        has(&read("/tmp/prompt-implement"), "There should be a greeting.txt.");
        has(text(&rig.writes()[0]["body"]), "Closes https://github.com/acme/demo/issues/8");
        assert_eq!(rig.files_of_pull(), "greeting.txt");

        rig.shell(CLONE, "git checkout -q -b topic; git commit -qam Notes");
        rig.in_clone(&["fix", "--pr", "--test=test -e greeting.txt"], 0);
        assert_eq!(rig.on_github("diff --name-only main refs/pull/10/head"), "greeting.txt\nnotes.txt");
    });
}

#[test]
fn an_edit_of_the_users_own_is_in_the_pull_request() {
    inside(|rig| {
        rig.with_scripts(GREETING);
        rig.program("edit", "#!/bin/sh\necho mine >> \"$2\"");
        rig.vars.push(("EDITOR".into(), "edit".into()));
        let mut screen = rig.screen(&["route", "Greet", "--test=true"]);
        screen.see("O pull request").press("v").see("+hello").press("o").see("+mine");
        screen.press("O").see("a push").press("a").see("opened the pull request");
        assert_eq!(rig.on_github("show refs/pull/9/head:greeting.txt"), "hello\nmine");
        has(text(&rig.writes()[0]["body"]), "Later edits by the author were not tested.");
    });
}

#[test]
fn a_pull_request_is_opened_and_fixed_over_mcp() {
    inside(|rig| {
        rig.with_scripts(GREETING);
        rig.in_clone(&["route", "Greet"], 0);
        let mut server = rig.command(&["mcp"]);
        let mut server = server.current_dir(CLONE).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut ask = |id: u32, method: &str, params: Value| {
            let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
            writeln!(server.stdin.as_ref().unwrap(), "{request}").unwrap();
            let mut replies = lines.by_ref().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
            replies.find(|reply| reply["id"] == id).unwrap().to_string()
        };
        let client = json!({"name": "test", "version": "1"});
        ask(1, "initialize", json!({"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": client}));
        has(&ask(2, "tools/call", json!({"name": "pr", "arguments": {"title": "Over MCP"}})), PULL);
        assert_eq!(rig.writes()[0]["title"], "Over MCP");

        rig.ci(json!({"required": ["test"]}));
        let fixing = json!({"name": "fix_pr", "arguments": {"pull": "9", "checks_timeout": 1}});
        has(&ask(3, "tools/call", fixing), "test: not started");
        drop(server.stdin.take());
        server.wait().unwrap();
    });
}

#[test]
fn work_that_deletes_a_test_gets_a_pull_request_only_with_consent() {
    inside(|rig| {
        rig.with_scripts("rm test_greeting.py");
        rig.shell(
            CLONE,
            "echo 'assert True' > test_greeting.py; git add test_greeting.py; git commit -qm Test; git push -q",
        );
        assert_eq!(rig.in_clone(&["route", "Greet", "--pr", "--test=true"], 3)["pushed"], false);
        assert_eq!((rig.on_github("branch --list 'magui/*'"), rig.writes()), (String::new(), vec![]));
        assert_eq!(rig.in_clone(&["pr", "--allow-test-changes"], 0)["pull"], PULL);
        has(text(&rig.writes()[0]["body"]), "tests deleted: test_greeting.py");
    });
}

#[test]
fn each_pane_gets_a_pull_request_of_its_own() {
    inside(|rig| {
        rig.with_scripts(GREETING);
        let in_pane = "[ $MAGUI_STEP ] && exec sh /tmp/agent; echo hello > by-$MAGUI_AGENT; echo WROTE; cat";
        write("/tmp/in-pane", in_pane);
        rig.configure("agents.ann.command = 'sh /tmp/in-pane'\nagents.bob.command = 'sh /tmp/in-pane'");
        let mut screen = rig.screen(&["panes", "--worktree", "ann", "bob"]);
        screen.until("both to write", |screen| screen.contents().matches("WROTE").count() == 2);
        screen.press("\x1dO").see("open a pull request into main of acme/demo?").see("It greets.");
        screen.press("a").see("opened the pull request").press("xx").exits(0);
        rig.in_clone(&["pr", "--agent", "bob"], 0);
        assert_eq!(rig.files_of_pull(), "by-ann");
        assert_eq!(rig.on_github("diff --name-only main refs/pull/10/head"), "by-bob");
    });
}
