//! Each racer's new tests, run on the others' code.

use serde_json::{Value, json};

use super::each;
use crate::dashboard::screens::{small, snapshot};
use crate::sandbox::Sandbox;
use crate::support::{has, lacks};

/// Prints what pytest would. The code is the words in `code.txt`. `import WORD` needs one for the file to load,
/// and `def NAME(): # WORD` needs one to pass. Like pytest, it runs nothing if a file cannot be loaded.
const RUNNER: &str = r#"passed=0 failed=0
has() { case $(cat code.txt) in *$1*) ;; *) return 1 ;; esac; }
for file in test_*.py; do while read -r first word; do
    [ $first != import ] || has $word || { echo "ERROR $file"; echo '1 error in 0.01s'; exit 2; }
done < $file; done
for file in test_*.py; do while read -r first name _ word; do
    [ $first = def ] || continue
    if has $word; then passed=$((passed + 1)); else failed=$((failed + 1)); echo "FAILED $file::${name%():}"; fi
done < $file; done
echo "$failed failed, $passed passed in 0.01s"; [ $failed = 0 ]"#;
const RACE: [&str; 4] = ["race", "Halve", "--test", "sh runner"];
/// Every judge prefers the result that has the word `shiny`, and else the one without `and more`, in whichever order
/// they are shown.
const BALLOT: &str = r#"case $(cat "$SANDBOX/prompts/$name") in
    *+shiny*'number="2"'*) echo '{"ranking": [1, 2]}' ;;
    *+shiny* | *'and more'*'number="2"'*) echo '{"ranking": [2, 1]}' ;;
    *) echo '{"ranking": [1, 2]}' ;;
esac"#;

fn project() -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.write("project/runner", RUNNER);
    sandbox.write("project/test_calc.py", "def test_old(): # line\n");
    sandbox.commit();
    sandbox
}

impl Sandbox {
    /// An agent that adds these words to the code, and then runs a script.
    fn racer(&self, name: &str, words: &str, script: &str) {
        let implement = format!("echo {words} >> code.txt\n{script}\necho Done.");
        self.casts(name, &[("implement", &implement), ("rank", BALLOT)]);
    }
}

fn adds_tests(words: &[&str]) -> String {
    words.iter().map(|word| format!("echo 'def test_{word}(): # {word}' >> test_calc.py\n")).collect()
}

/// bob's result is the smallest and the judges' favourite, and it fails one of ann's tests.
fn field() -> Sandbox {
    let sandbox = project();
    sandbox.racer("ann", "even odd negative and more", &adds_tests(&["even", "negative"]));
    sandbox.racer("bob", "shiny even odd", &adds_tests(&["odd"]));
    sandbox.racer("cy", "even odd negative", "");
    sandbox
}

fn set_of<'a>(result: &'a Value, author: &str) -> &'a Value {
    result["grid"].as_array().unwrap().iter().find(|set| set["author"] == author).unwrap()
}

#[test]
fn failing_a_rivals_test_outweighs_the_ballots() {
    let result = field().result_of(&RACE, 0);
    let last = &result["entrants"][2];
    assert_eq!([&last["seat"], &last["score"]], [&json!("bob"), &json!(1.0)]);
    assert_eq!(last["rivals_tests"], json!({"passed": 1, "failed": 1}));
    assert_eq!(
        set_of(&result, "ann")["results"][0],
        json!({"seat": "bob", "passed": ["test_even"], "failed": ["test_negative"], "cannot_load": [], "not_run": []})
    );
}

#[test]
fn no_grid_leaves_it_to_the_ballots() {
    let result = field().result_of(&[&RACE[..], &["--no-grid"]].concat(), 0);
    assert_eq!([&result["winner"], &result["grid"]], [&json!("bob"), &json!([])]);
}

#[test]
fn the_report_has_the_grid() {
    let report = field().run(&RACE).exits(0).stdout;
    has(&report, "| Code of | Tests of ann | Tests of bob |");
    has(&report, "| bob | fails 1 of 2 | its own 1 |");
    has(&report, "Of the tests of ann, bob fails `test_negative`.");
    has(&report, "did better on the others' new tests");
}

#[test]
fn the_judges_get_the_grid_without_names() {
    let sandbox = field();
    sandbox.run(&RACE).exits(0);
    let prompt = sandbox.whole_prompt("cy", "rank");
    has(&prompt, "- Test set 1: fails 1 of 2 (failed: `test_negative`)\n- Test set 2: its own 1");
    lacks(&prompt, "bob");
}

#[test]
fn the_grid_fits_the_smallest_screen() {
    snapshot("race_grid", small(&field(), &RACE).see("comes first").press("z").see("4 hidden"));
}

#[test]
fn a_test_counts_only_if_it_fails_on_the_base_and_passes_on_its_authors_code() {
    let sandbox = field();
    sandbox.racer("ann", "even", &adds_tests(&["even", "line", "unwritten"]));
    assert_eq!(set_of(&sandbox.result_of(&RACE, 0), "ann")["tests"], json!(["test_even"]));
}

#[test]
fn a_test_that_needs_its_authors_own_names_fails_nobody_and_hides_no_other() {
    let sandbox = field();
    let private = "echo 'import helper' > test_helper.py; echo 'def test_helper(): # helper' >> test_helper.py";
    sandbox.racer("ann", "even odd negative helper", &(adds_tests(&["line", "negative"]) + private));
    let result = sandbox.result_of(&RACE, 0);
    let results = &set_of(&result, "ann")["results"];
    assert_eq!(each(results, "cannot_load"), [&json!(["test_helper"]); 2]);
    assert_eq!(each(results, "failed"), [&json!(["test_negative"]), &json!([])]);
    assert_eq!(each(results, "passed"), [&json!([]), &json!(["test_negative"])]);
}

#[test]
fn with_an_unknown_runner_all_of_an_authors_tests_count_as_one() {
    let sandbox = Sandbox::repository();
    sandbox.racer("ann", "negative", "echo 'case $(cat code.txt) in *negative*) ;; *) exit 1; esac' > test_sign.sh");
    sandbox.racer("bob", "shiny", "");
    let test = "for file in test_*.sh; do [ ! -e $file ] || sh $file || exit; done";
    let result = sandbox.result_of(&["race", "Halve", "--agents=bob,ann", "--test", test], 0);
    assert_eq!(set_of(&result, "ann")["results"][0]["failed"], json!(["test_sign.sh"]));
    assert_eq!(result["winner"], "ann");
}

#[test]
fn cut_off_within_the_grid_it_resumes_to_the_same_grid() {
    let sandbox = field();
    let whole = sandbox.result_of(&RACE, 0);
    let path = sandbox.run_folder().join("events.jsonl");
    let journal = std::fs::read_to_string(&path).unwrap();
    let line_start = journal[..journal.find("\"grid/ann/bob\"").unwrap()].rfind('\n').unwrap();
    std::fs::write(&path, &journal[..=line_start]).unwrap();
    let resumed = sandbox.result_of(&["resume"], 0);
    assert_eq!([&resumed["grid"], &resumed["winner"]], [&whole["grid"], &whole["winner"]]);
}
