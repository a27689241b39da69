//! Work that has a large generated file in it.

use std::fs;

use serde_json::json;

use super::{collab, each, fix};
use crate::sandbox::Sandbox;
use crate::support::{Terminal, has};

const BYTES: u64 = 30_000_000;

fn writes_data() -> String {
    format!("yes some,row,of,data,that,a,script,wrote | head -c {BYTES} > data.csv")
}

impl Sandbox {
    /// Runs to the last question, and checks that neither the host nor the journal has held the file.
    #[track_caller]
    fn stays_small(&self, args: &[&str], question: &str) -> Terminal {
        let mut screen = self.open(args);
        screen.see(question);
        let status = fs::read_to_string(format!("/proc/{}/status", self.host().unwrap())).unwrap();
        let kilobytes = |field: &str| -> u64 {
            let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
            line.trim_end_matches("kB").trim().parse().unwrap()
        };
        // The program's own pages are not what it holds.
        let peak = (kilobytes("VmHWM:") - kilobytes("RssFile:")) * 1024;
        assert!(peak < 2 * BYTES, "the host took {peak} bytes");
        self.has_small_journal();
        screen
    }

    #[track_caller]
    fn has_small_journal(&self) {
        assert!(fs::metadata(self.run_folder().join("events.jsonl")).unwrap().len() < 200_000);
    }
}

#[test]
fn a_race_does_not_hold_it() {
    let sandbox = Sandbox::repository();
    sandbox.all_cast(&[("implement", &format!("{}; echo Done.", writes_data()))]);
    sandbox.stays_small(&["race", "Do it"], "Apply a result");
}

#[test]
fn a_collab_keeps_it_out_of_the_journal() {
    let sandbox = Sandbox::repository().planning(&[collab::role("data", "ann", &["data.csv", "ann.txt"], &[])]);
    sandbox.member("ann", &[("implement", &format!("{}; echo x > ann.txt; echo Done.", writes_data()))]);
    sandbox.collab(&[], 1);
    sandbox.has_small_journal();
}

#[test]
fn a_fix_keeps_it_out_of_the_journal() {
    let sandbox = fix::with_fixer(&format!("{}; {}", writes_data(), fix::MEND));
    fix::fix(&sandbox, &[], 1);
    sandbox.has_small_journal();
}

#[test]
fn a_route_counts_its_lines_and_applies_it_whole() {
    let sandbox = Sandbox::repository();
    sandbox.casts("ann", &[("implement", &format!("{}; echo Done.", writes_data()))]);
    let mut screen = sandbox.stays_small(&["route", "Do it", "--agents=ann"], "Apply this");
    screen.see("1 file, +810811 -0").press("v").see("+810811 -0").see("Too large to show in full");
    screen.press("a").see("in your files");
    assert_eq!(fs::metadata(sandbox.path("project/data.csv")).unwrap().len(), BYTES);
}

#[test]
fn a_review_reads_the_rest_and_is_inconclusive() {
    let sandbox = Sandbox::with_bug();
    sandbox.all_cast(&[]);
    sandbox.write("project/a.csv", "some,row\n".repeat(1_000_000));
    sandbox.git(&["add", "a.csv"]);
    let result = sandbox.result_of(&["review"], 1);
    assert_eq!(result["verdict"], "inconclusive");
    assert_eq!(result["unread"], json!([{"what": "a.csv", "why": "too large"}]));
    has(&sandbox.prompt("ann", "review/1"), "+BUG");
    sandbox.has_small_journal();
}

#[test]
fn one_that_the_base_calls_generated_leaves_a_review_clean() {
    let sandbox = Sandbox::repository();
    sandbox.all_cast(&[]);
    sandbox.write("project/table.py", "# @generated\n");
    sandbox.commit();
    sandbox.write("project/table.py", "# @generated\n".to_owned() + &"some,row\n".repeat(1_000_000));
    sandbox.write("project/code.txt", "Harmless.\n");
    assert_eq!(each(&sandbox.result_of(&["review"], 0)["unread"], "why"), ["generated"]);
}

#[test]
fn the_diff_page_shows_more_than_the_journal_has() {
    let sandbox = Sandbox::repository();
    sandbox.casts("ann", &[("implement", "seq 100001 250000 > big.txt; echo Done.")]);
    let mut screen = sandbox.stays_small(&["route", "Do it", "--agents=ann"], "Apply this");
    screen.press("v").see("1 file +150000 -0").press("\x1b[F").see("150000 +250000");
}
