//! Reviewing in the diff: the cursor, colours, comments and the user's own edits.

use rustix::process::Signal;
use vt100::Color;

use super::{collab, fix, numbered, race};
use crate::sandbox::{Sandbox, signal};
use crate::support::{Terminal, has, lacks};

const ESC: &str = "\x1b[27u";
const AT_DELIVERY: &str = "Apply this to your files?";
const ROUTE: [&str; 4] = ["route", "Do it", "--agents", "ann"];

/// A script that replaces the line "line NUMBER" of code.txt.
fn replaces(number: usize, text: &str) -> String {
    format!(
        r#"old=$(cat code.txt); echo "$old" | while read -r line; do
            if [ "$line" = "line {number}" ]; then echo "{text}"; else echo "$line"; fi
        done > code.txt"#
    )
}

/// ann runs this at her first turn, and writes amended.txt at any later one.
fn routed(script: &str) -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.casts(
        "ann",
        &[("implement", &format!("{script}\necho Done.")), ("amend", "echo new > amended.txt; echo OK.")],
    );
    sandbox
}

impl Sandbox {
    /// An editor that notes its arguments and runs a script.
    fn with_editor(mut self, script: &str) -> Self {
        self.program("edit", &format!("#!/bin/sh\necho \"$@\" > \"$SANDBOX/edited\"\n{script}\n"));
        self.vars.push(("EDITOR".into(), "edit".into()));
        self
    }

    /// All that an agent was last sent, at whichever step.
    fn prompts_of(&self, agent: &str) -> String {
        let steps =
            self.calls().into_iter().filter_map(|call| Some(call.strip_prefix(&format!("{agent} "))?.to_owned()));
        steps.filter(|step| !step.starts_with("review")).map(|step| self.whole_prompt(agent, &step)).collect()
    }
}

fn go_to<'a>(screen: &'a mut Terminal, text: &str) -> &'a mut Terminal {
    let is_there = |line: &str| line.contains(text) && line.contains('▸');
    screen
        .press(&format!("/{text}\r{ESC}"))
        .until("the cursor there", |screen| screen.contents().lines().any(is_there));
    screen
}

fn comment<'a>(screen: &'a mut Terminal, place: &str, text: &str) -> &'a mut Terminal {
    screen.press("\r").see(&format!("Comment on {place} ")).press(text).press("\r").see(&format!("▌ {text}"))
}

fn colors_at(screen: &mut Terminal, text: &str) -> (Color, Color) {
    let (row, column) = screen.find(text);
    let cells = screen.cells();
    let cell = cells.cell(row, column).unwrap();
    (cell.fgcolor(), cell.bgcolor())
}

#[test]
fn changed_words_and_syntax_have_colours_of_their_own() {
    let sandbox = routed(r#"printf 'let same = "text";\nlet total = price + duty;\n' > a.rs"#);
    sandbox.write("project/a.rs", "let same = \"text\";\nlet total = price + tax;\n");
    sandbox.commit();
    let mut screen = sandbox.open(&ROUTE);
    screen.see(AT_DELIVERY).press("v").see("Enter comment").see("1/1 a.rs");
    let [added, added_word, removed, removed_word] =
        ["price + duty", "duty", "price + tax", "tax"].map(|text| colors_at(&mut screen, text).1);
    assert_eq!([added, added_word, removed, removed_word], [22, 28, 52, 88].map(Color::Idx));
    // A string is green in an answer, and here it is yellow.
    assert_eq!(colors_at(&mut screen, "\"text\""), (Color::Idx(3), Color::Default));
    assert_eq!(colors_at(&mut screen, "let total").0, Color::Idx(5));
}

#[test]
fn a_wide_window_has_the_sides_beside_each_other_and_any_size_can_be_drawn() {
    let sandbox = routed(&format!("{}\necho 語語語 > other.txt", replaces(20, "line twenty")));
    let mut screen = sandbox.open(&ROUTE);
    screen.see(AT_DELIVERY).press("v").see("M code.txt").see("A other.txt");
    let are_beside = |screen: &vt100::Screen| {
        screen.contents().lines().any(|line| line.contains("-line 20") && line.contains("+line twenty"))
    };
    assert!(!are_beside(&screen.cells()));
    screen.resize(200, 50).until("two sides", are_beside);
    screen.press("l").until("one column", |screen| !are_beside(screen));
    screen.press("l]").see("2/2 other.txt");
    for (columns, rows) in [(5, 5), (8, 12), (43, 9), (60, 6), (6, 30)] {
        let before = screen.output().len();
        screen.resize(columns, rows);
        crate::support::until("a frame", || screen.output()[before..].contains("\x1b[2J"));
    }
    let file = screen.resize(120, 36).see("2/2 other.txt").find("M code.txt");
    screen.drag(file, file).see("1/2 code.txt");
}

#[test]
fn nothing_in_a_line_is_hidden_or_acts_on_the_terminal() {
    let sandbox = routed(r"printf 'a\033]0;x\007b\342\200\256c\n' > odd.txt; printf 'one\r\n' > ends.txt");
    sandbox.write("project/ends.txt", "one\n");
    sandbox.commit();
    sandbox.open(&ROUTE).see(AT_DELIVERY).press("v").see("+a␛]0;x␇b<202E>c").see("+one␍");
}

#[test]
fn a_diff_of_fifty_thousand_lines_is_searched_and_scrolled() {
    let sandbox = routed("seq 100001 150000 > big.txt");
    let mut screen = sandbox.open(&ROUTE);
    screen.see(AT_DELIVERY).press("v").see("1 file +50000 -0");
    go_to(&mut screen, "137777").press("\x1b[F").see("50000 +150000").press("\x1b[H").see("1 +100001");
}

#[test]
fn in_mid_turn_the_diff_follows_the_agent_and_shows_what_is_new() {
    let sandbox = routed("echo first > one.txt; echo begun; hold more; echo second > two.txt; echo again; hold end");
    let mut screen = sandbox.open(&ROUTE);
    screen.see("begun").press("v").see("still working").see("+first");
    sandbox.release("more");
    screen.see("+second").press(ESC).see("again");
    screen.press("v").see("+second").press("u").see("Nothing has changed since your last look.").press(ESC);
    screen.press("sOne more\r").see("You: One more");
    sandbox.release("end");
    screen.see(AT_DELIVERY).press("d").exits(0);

    let mut screen = sandbox.open(&["attach"]);
    screen.see(AT_DELIVERY).press("v").see("u shows what is new");
    screen.press("u").see("since your last look").see("1 file +1 -0").see("amended.txt");
    screen.press("u").see("3 files +3 -0");
}

#[test]
fn an_edit_of_the_users_own_folder_is_shown_in_mid_turn() {
    let sandbox = Sandbox::repository();
    sandbox.agent("ann", "echo first > one.txt; echo begun; hold end");
    sandbox.open(&["send", "ann", "Change it", "--edit"]).see("begun").press("v").see("still working").see("+first");
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "?? one.txt");
}

#[test]
fn a_comment_in_mid_turn_reaches_the_agent_with_its_code() {
    let sandbox = routed(&format!("{}\necho begun; hold end", replaces(20, "line twenty")));
    let mut screen = sandbox.open(&ROUTE);
    screen.see("begun").press("v").see("+line twenty");
    comment(go_to(&mut screen, "twenty").press("Vjj"), "code.txt:20-22", "Use digits");
    screen.press("\r").see("Comment on").press(" here\r").see("▌ Use digits here");
    comment(screen.press("k"), "code.txt:21", "Never mind").see("S send 2").press("D").see("S send 1");
    screen.press("S").see("Sent 1 comment to ann.");
    sandbox.release("end");
    screen
        .see(AT_DELIVERY)
        .see_no("Sent 1 comment")
        .press("v")
        .see("Enter comment")
        .see("amended.txt")
        .see_no("Use digits");
    let prompt = sandbox.prompt("ann", "amend");
    has(&prompt, "On code.txt:20-22: Use digits here\n");
    has(&prompt, "     20 -line 20\n>    20 +line twenty\n>    21  line 21\n>    22  line 22\n     23  line 23\n");
    lacks(&prompt, "Never mind");
}

/// Two roles change different lines of one file, and a third writes a file of its own.
fn shared_file() -> Sandbox {
    let sandbox = Sandbox::repository().planning(&[
        collab::role("api", "ann", &["code.txt"], &[]),
        collab::role("web", "bob", &["code.txt"], &[]),
        collab::role("docs", "cy", &["cy.txt"], &[]),
    ]);
    sandbox.member("ann", &[("implement", &format!("{}\necho Built.", replaces(5, "alpha")))]);
    sandbox.member("bob", &[("implement", &format!("{}\necho Built.", replaces(30, "beta")))]);
    sandbox
}

fn to_parts(sandbox: &Sandbox) -> Terminal {
    let mut screen = sandbox.open(&["collab", "Build a shop"]);
    screen.see("Go on with this plan?").press("c").see("Build to this contract?").press("c");
    screen.see("Merge, test and review the parts?");
    screen
}

#[test]
fn comments_survive_a_kill_and_each_goes_to_the_role_that_wrote_its_line() {
    let sandbox = shared_file();
    let mut screen = to_parts(&sandbox);
    screen.press("c").see(AT_DELIVERY).press("v").see("1/2 code.txt");
    comment(go_to(&mut screen, "line 5"), "code.txt:5 (removed)", "Why did this go?");
    comment(go_to(&mut screen, "beta"), "code.txt:30", "Say gamma");
    screen.press("d").exits(0);
    signal(sandbox.host().unwrap(), Signal::KILL);
    sandbox.falls_silent();

    let mut screen = sandbox.open(&["resume"]);
    screen.see(AT_DELIVERY).see("2 comments to send").press("v").see("▌ Say gamma").press("S");
    crate::support::until("both prompts", || {
        sandbox.prompts_of("ann").contains("Why did this go?") && sandbox.prompts_of("bob").contains("Say gamma")
    });
    screen.see("The result is as it was.").see_no("to send");
    lacks(&sandbox.prompts_of("ann"), "Say gamma");
    lacks(&sandbox.prompts_of("bob"), "Why did this go?");
    lacks(&sandbox.prompts_of("cy"), "review comments");
}

#[test]
fn a_comment_on_a_finished_race_goes_to_the_agent_whose_result_is_shown() {
    let sandbox = race::field();
    sandbox.run(&[&["race", "Answer"], &race::TEST[..]].concat()).exits(0);
    let mut screen = sandbox.open(&["attach"]);
    screen.see("v diff").press("v").see("Work of cy").see("+good-long").press("\x1b[Z").see("Work of bob");
    comment(go_to(screen.see("+good-short"), "good-short"), "answer.txt:1", "Longer, please").press("S");
    crate::support::until("bob's prompt", || sandbox.prompts_of("bob").contains("Longer, please"));
    lacks(&sandbox.prompts_of("cy"), "Longer, please");
}

#[test]
fn an_edit_at_the_delivery_gate_is_applied_and_on_the_branch() {
    let sandbox = routed(&replaces(20, "line twenty")).with_editor(r#"echo mine >> "$2"; echo swap > .code.txt.swp"#);
    let mut screen = sandbox.open(&ROUTE);
    screen.see(AT_DELIVERY).press("v").see("1/1 ");
    go_to(&mut screen, "twenty").press("o").see("Your edit is kept").see("with your edits").see("+mine");
    has(&sandbox.read("edited"), "+20 /");
    assert_eq!(sandbox.read("project/code.txt"), numbered(0, ""));
    screen.press("a").see("in your files").press("q").exits(0);
    assert_eq!(sandbox.read("project/code.txt"), numbered(20, "line twenty") + "mine\n");
    assert_eq!(sandbox.git(&["status", "--porcelain"]), " M code.txt");
    let run = sandbox.newest();
    has(&sandbox.git(&["show", &format!("{}:code.txt", run["result"]["branch"].as_str().unwrap())]), "mine");
    lacks(&run["warnings"].to_string(), "not in the result");
}

#[test]
fn an_edit_in_mid_turn_is_merged_with_what_the_agent_does_later_and_tested() {
    let script = format!("{}\necho begun; hold end\n{}", replaces(20, "line twenty"), replaces(3, "line three"));
    let sandbox = routed(&script).with_editor(r#"echo mine >> "$2""#);
    let test = "[ ! -e code.txt ] || case $(cat code.txt) in *three*mine) ;; *three*) exit 1 ;; esac";
    let mut screen = sandbox.open(&[&ROUTE[..], &["--test", test]].concat());
    screen.see("begun").press("v").see("+line twenty").press("o").see("+mine").press(ESC);
    sandbox.release("end");
    screen.see(AT_DELIVERY).press("d").exits(0);
    signal(sandbox.host().unwrap(), Signal::KILL);
    sandbox.falls_silent();
    sandbox.open(&["resume"]).see(AT_DELIVERY).press("a").see("in your files").press("q").exits(0);
    assert_eq!(
        sandbox.read("project/code.txt"),
        numbered(20, "line twenty").replace("line 3\n", "line three\n") + "mine\n"
    );
    assert_eq!(sandbox.calls().iter().filter(|call| call.starts_with("ann")).count(), 1);
}

#[test]
fn an_edit_that_conflicts_with_the_agents_is_kept_on_a_branch() {
    let sandbox =
        routed("echo first > one.txt; echo begun; hold end; echo theirs > one.txt").with_editor(r#"echo mine > "$2""#);
    let mut screen = sandbox.open(&ROUTE);
    screen.see("begun").press("v").see("+first").press("o").see("+mine").press(ESC);
    sandbox.release("end");
    screen.see(AT_DELIVERY).press("a").see("in your files").press("q").exits(0);
    let run = sandbox.newest();
    let branch = format!("magui/edited-{}", run["run"].as_str().unwrap());
    has(&run["warnings"].to_string(), &format!("is left out. It is on the branch `{branch}`"));
    assert_eq!(sandbox.git(&["show", &format!("{branch}:one.txt")]), "mine");
    assert_eq!(sandbox.read("project/one.txt"), "theirs\n");
}

#[test]
fn an_edit_of_one_result_of_a_race_is_applied_with_that_result() {
    let sandbox = race::field().with_editor(r#"echo mine >> "$2""#);
    let mut screen = sandbox.open(&[&["race", "Answer"], &race::TEST[..]].concat());
    screen.see("cy comes first").press("v").see("Work of cy").see("1/1 ").press("o").see("+mine");
    screen
        .press("\t")
        .see("Work of ann")
        .see("+shiny")
        .see_no("+mine")
        .press("a")
        .see("in your files")
        .press("q")
        .exits(0);
    assert_eq!(sandbox.read("project/answer.txt"), "good-long\nmine\n");
}

#[test]
fn an_edit_of_a_finished_run_is_applied_with_it_even_if_the_editor_fails() {
    let sandbox = routed("echo first > one.txt").with_editor(r#"echo mine >> "$2"; exit 3"#);
    sandbox.run(&ROUTE).exits(0);
    let mut screen = sandbox.open(&["attach"]);
    screen.see("v diff").press("v").see("1/1 ").press("o").see("with your edits").press("qq").exits(0);
    sandbox.run(&["apply"]).exits(0);
    assert_eq!(sandbox.read("project/one.txt"), "first\nmine\n");
}

#[test]
fn an_editor_that_is_missing_is_reported() {
    let mut sandbox = routed("echo first > one.txt");
    sandbox.vars.push(("EDITOR".into(), "absent".into()));
    sandbox.open(&ROUTE).see(AT_DELIVERY).press("v").see("1/1 one.txt").press("o").see("`absent` failed");
}

#[test]
fn an_edit_of_a_fix_is_in_its_commit() {
    let sandbox = fix::mending().with_editor(r#"echo mine >> "$2""#);
    let mut screen = sandbox.open(&["fix", "--run-checks"]);
    screen.see("Fix 1 item?").press("c").see("Keep this, and review again?");
    screen.press("v").see("1/1 code.txt").press("o").see("+mine").press("c");
    screen.see(AT_DELIVERY).press("a").see("in your files").press("q").exits(0);
    assert_eq!(sandbox.read("project/code.txt"), numbered(20, "mended") + "mine\n");
    has(&sandbox.newest()["warnings"].to_string(), "edits of yours that were not tested");
}

#[test]
fn a_follow_up_builds_on_an_edit_of_a_finished_run() {
    let sandbox = routed("echo first > one.txt").with_editor(r#"echo mine >> "$2""#);
    sandbox.run(&ROUTE).exits(0);
    let mut screen = sandbox.open(&["attach"]);
    screen.see("v diff").press("v").see("1/1 one.txt").press("o").see("with your edits").press("qq").exits(0);
    sandbox.casts("ann", &[("amend/*", "cat one.txt > seen.txt; echo OK.")]);
    sandbox.run(&["continue", "Copy it"]).exits(0);
    sandbox.run(&["apply"]).exits(0);
    assert_eq!([sandbox.read("project/one.txt"), sandbox.read("project/seen.txt")], ["first\nmine\n"; 2]);
}

#[test]
fn a_comment_that_is_typed_while_the_diff_opens_does_not_act_as_keys() {
    let sandbox = routed(&replaces(20, "line twenty"));
    let mut screen = sandbox.open(&ROUTE);
    screen.see(AT_DELIVERY).press("v\radd a test\r").see("S send 1").see("add a test");
    assert_eq!(sandbox.read("project/code.txt"), numbered(0, ""));
}
