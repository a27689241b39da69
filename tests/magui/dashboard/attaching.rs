//! Attaching files in the boxes.

use super::{AFTER_ROUND_1, AT_CAST, after_round_1};
use crate::attachments::NOTES;
use crate::sandbox::Sandbox;
use crate::support::{has, lacks};

#[test]
fn a_completed_path_goes_with_a_steer_to_that_seat_alone() {
    let sandbox = Sandbox::with_files();
    let mut terminal = after_round_1(&sandbox);
    terminal.press("2S").see("Steer bob").press("Read @note").see("▸ notes.txt").press("\t");
    terminal.see("Attached: notes.txt").press("first\r").see("synthesis/2?");
    has(&sandbox.whole_prompt("bob", "round/2"), "Read @notes.txt first");
    has(&sandbox.whole_prompt("bob", "round/2"), NOTES);
    lacks(&sandbox.whole_prompt("ann", "round/2"), NOTES);
}

#[test]
fn a_file_that_is_refused_leaves_the_box_open() {
    let sandbox = Sandbox::with_files();
    sandbox.write("home/paper.pdf", "%PDF-1.7");
    let mut terminal = after_round_1(&sandbox);
    terminal.press("s").see("drop a file").paste("~/paper.pdf").see("Attached: paper.pdf").press("\r");
    terminal.see("Not sent").see("Attached: paper.pdf");
    assert_eq!(sandbox.count("ann round/2"), 0);
}

#[test]
fn a_file_that_is_dropped_on_the_form_starts_with_the_run() {
    let sandbox = Sandbox::with_files();
    sandbox.write("home/my notes.txt", NOTES);
    let mut terminal = sandbox.open(&[]);
    terminal.see("Topic").press("Tabs?").paste(&format!("'{}' ", sandbox.path("home/my notes.txt").display()));
    terminal.see("Attached: my notes.txt").press("\r").see(AT_CAST).press("c").see(AFTER_ROUND_1);
    has(&sandbox.whole_prompt("ann", "round/1"), NOTES);
}

#[test]
fn a_follow_up_from_the_inbox_takes_an_image() {
    let sandbox = Sandbox::with_files();
    sandbox.run(&["ask", "seer", "What?"]).exits(0);
    let mut terminal = sandbox.open(&[]);
    terminal.see("s follow up").press("s").see("drop a file").press("@sho").see("▸ shot.png").press("\r");
    terminal.see("Attached: shot.png").press("\r");
    crate::support::until("the follow-up", || sandbox.read("seen").matches('\n').count() == 2);
    assert_eq!(sandbox.images_seen(), [0, 1]);
}
