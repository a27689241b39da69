use super::{BRANCH, calls, prompt};
use crate::rig::{Rig, inside};
use crate::support::{has, lacks, text};

fn make_a_conflict(rig: &Rig) {
    rig.push_to(BRANCH, "echo ours > both.txt");
    rig.push_to("main", "echo theirs > both.txt; echo unrelated > base-only.txt");
}

#[test]
fn a_conflict_is_resolved_in_a_merge_commit_and_the_base_is_not_reviewed() {
    inside(|rig| {
        // The first turn leaves the markers in.
        rig.with_fixer("if [ -e /tmp/tried ]; then echo both > both.txt; fi; touch /tmp/tried");
        make_a_conflict(rig);
        let parents = rig.on_github("rev-parse mine main");
        let result = rig.fix_pull(&[], 0);

        assert_eq!(calls(), "fix/1 fix/1 review/2");
        assert_eq!(rig.on_github("rev-parse mine^1 mine^2"), parents);
        assert_eq!(rig.on_github("show mine:both.txt mine:base-only.txt"), "both\nunrelated");
        has(&prompt("review/2"), "+both");
        lacks(&prompt("review/2"), "base-only.txt");
        assert_eq!(rig.resume_before("push/1", 0), result);
    });
}

#[test]
fn conflict_markers_are_never_pushed_whatever_the_fixer_says() {
    inside(|rig| {
        rig.with_fixer(r#"echo more >> both.txt; echo '{"items": [{"id": 1, "fixed": true}]}'"#);
        make_a_conflict(rig);
        let head = rig.on_github("rev-parse mine");
        let result = rig.fix_pull(&[], 3);
        assert_eq!((text(&result["ended"]), rig.on_github("rev-parse mine")), ("conflict", head));
    });
}

#[test]
fn a_conflict_with_no_markers_needs_the_fixers_word_and_is_flagged() {
    inside(|rig| {
        rig.with_fixer("true");
        rig.push_to(BRANCH, "git rm -q 'notes é.txt'");
        rig.push_to("main", "echo more >> notes.txt");
        assert_eq!(rig.fix_pull(&[], 3)["ended"], "conflict");

        rig.with_fixer(r#"echo '{"items": [{"id": 1, "fixed": true}]}'"#);
        rig.push_to(BRANCH, "echo new > new.txt");
        let result = rig.fix_pull(&[], 0);
        assert_eq!(result["iterations"][0]["flags"][0], "only one side of the conflict in notes.txt is kept");
    });
}

#[test]
fn a_base_that_is_only_ahead_is_not_merged() {
    inside(|rig| {
        rig.with_fixer("true");
        rig.push_to("main", "echo unrelated > base-only.txt");
        let head = rig.on_github("rev-parse mine");
        rig.fix_pull(&[], 0);
        assert_eq!((calls().as_str(), rig.on_github("rev-parse mine")), ("review/1", head));
    });
}
