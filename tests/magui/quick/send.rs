use std::process::Child;

use crate::support::{Ran, has, lacks, until};

#[test]
fn a_session_carries_on_and_no_other_message_hears_of_it() {
    let sandbox = super::table();
    let send = |agent: &str, words: &[&str]| {
        let ran = sandbox.run(&[&["send", agent], words].concat()).exits(0);
        assert_eq!(ran.stdout, format!("words of {agent} in answer\n"));
        (sandbox.whole_prompt(agent, "answer"), ran.stderr)
    };
    assert_eq!(send("ann", &["My cat is Tom", "--session=pets"]).0, "My cat is Tom");
    let (prompt, progress) = send("ann", &["And my dog Rex", "--session=pets", "-C", ".."]);
    has(&prompt, "My cat is Tom\n</earlier-message>\n<earlier-reply>\nwords of ann in answer");
    has(&progress, "carries on after 1 message");
    assert_eq!(send("ann", &["Hi"]).0, "Hi");
    assert_eq!(send("ann", &["Hi", "--session=../other"]).0, "Hi");
    assert_eq!(send("bob", &["Hi", "--session=pets"]).0, "Hi");
    has(&send("ann", &["Who?", "--session=pets"]).0, "Rex");
    assert_eq!(send("ann", &["Anew", "--session=pets", "--new"]).0, "Anew");
    lacks(&send("ann", &["Who?", "--session=pets"]).0, "Tom");
}

#[test]
fn a_failed_message_joins_its_session_only_once_it_is_answered() {
    let sandbox = super::table();
    sandbox.agent("ann", r#"[ -e "$SANDBOX/released/ann" ] && echo fine"#);
    let failed = sandbox.run(&["send", "ann", "First", "--session=s", "--json"]).exits(1).json();
    sandbox.release("ann");
    sandbox.run(&["send", "ann", "Second", "--session=s"]).exits(0);
    assert_eq!(sandbox.whole_prompt("ann", "answer"), "Second");
    assert_eq!(sandbox.run(&["resume", failed["run"].as_str().unwrap()]).exits(0).stdout, "fine\n");
    sandbox.run(&["send", "ann", "Third", "--session=s"]).exits(0);
    assert_eq!(sandbox.whole_prompt("ann", "answer").matches("<earlier-message>").count(), 2);
}

#[test]
fn two_messages_at_once_take_turns_in_a_session() {
    let sandbox = super::table();
    sandbox.agent("ann", "hold ann; echo fine");
    let first = sandbox.spawn(&["send", "ann", "First", "--session=s"]);
    sandbox.called("ann answer");
    let second = sandbox.spawn(&["send", "ann", "Second", "--session=s"]);
    until("the second one's wait", || {
        let runs = sandbox.run(&["runs", "--json"]).json();
        let newest = runs[0]["run"].as_str().unwrap().to_owned();
        sandbox.run(&["show", &newest, "--json"]).stdout.contains("This one follows it")
    });
    sandbox.release("ann");
    [first, second].map(Child::wait_with_output).into_iter().for_each(|done| _ = Ran::from(done.unwrap()).exits(0));
    has(&sandbox.whole_prompt("ann", "answer"), "First");
}

#[test]
fn a_session_is_shown_in_the_dashboard() {
    let sandbox = super::table();
    sandbox.run(&["send", "ann", "First", "--session=s", "--plain"]).exits(0);
    let mut terminal = sandbox.open(&["send", "ann", "Second", "--session=s"]);
    terminal.see("carries on after 1 message").see("words of ann").see("✓ done").press("q").exits(0);
}
