//! Whether an edit only adds to the tests, by its lines alone.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex_lite::Regex;
use similar::{Algorithm, DiffTag};

use super::pattern;

/// Comments, imports and the markers of a conflict.
static CHECKS_NOTHING: LazyLock<Regex> = LazyLock::new(|| {
    let comment = r"(#|//[/!]?)( |$)|/?\*(\*|/| |$)";
    let import = r"(import|use|#include) |from \S+ import |(const|let|var) [^=]+= require\([^)]*\);?$";
    pattern(&format!(r"^({comment}|{import}|[<=>|]{{7}})"))
});
/// Quotes, brackets and commas are left out, since formatters change them.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[^\s\x21-\x2f\x3a-\x40\x5b-\x5e\x60\x7b-\x7e]+|[-+*/<>=!&|]"));
static SKIP: LazyLock<Regex> = LazyLock::new(|| {
    let python = r"^@(\w+\.)*(skip|xfail|expectedFailure)|pytest\.(mark\.)?(skip|xfail)|[sS]kipTest\b";
    let javascript =
        r"\b(it|test|describe|t|this)\.(skip|todo|only|failing|fails)|\bx(it|test|describe)\(|\bskip: *true";
    let others = r"#\[(ignore|should_panic)|\b[tb]\.Skip(f|Now)?\(|^//go:build|^@(Disabled|Ignore)\b";
    pattern(&[python, javascript, others].join("|"))
});
static DEFINITION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b(def|fn|func|class|void) |(^|[^.\w])x?(it|test|describe)(\.\w+)*\("));
static ABOUT_TESTS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b((py|unit|vi|nex)?tests?|jest|mocha|rspec)\b"));
static IGNORES_FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^\.IGNORE\b|continue-on-error: *true|(test|jest|mocha|rspec).*(\|\||;) *(true\b|:|exit 0)")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Harm {
    Deleted,
    Skipped,
    Edited,
    /// A new file changes how the old tests go.
    #[strum(to_string = "affected by new files")]
    Added,
}

/// Neighbouring lines that an edit changed.
struct Block<'a> {
    removed: Vec<&'a str>,
    added: Vec<&'a str>,
}

/// `None` if every test says what it did, apart from its layout, and none is marked to be skipped.
pub fn harm_to_tests(old: &str, new: &str) -> Option<Harm> {
    let blocks = blocks(old, new);
    if !old.is_empty() && blocks.iter().any(Block::skips_an_old_test) {
        return Some(Harm::Skipped);
    }
    lossy(&blocks).next().map(|_| Harm::Edited)
}

/// For a script or a runner's settings. Most edits to those have nothing to do with the tests.
pub fn harm_to_runner(old: &str, new: &str) -> Option<Harm> {
    let blocks = blocks(old, new);
    let drops_tests = lossy(&blocks).any(|block| count(&block.removed, &ABOUT_TESTS) > 0);
    (drops_tests || blocks.iter().any(|block| block.adds(&IGNORES_FAILURE))).then_some(Harm::Edited)
}

/// Whether an edit takes nothing away, and names one of these at each place, as when a Makefile gains a source file.
pub fn only_adds_names(old: &str, new: &str, names: &[String]) -> bool {
    let adds_name = |block: &Block| {
        let is_new_name =
            |token: &str| names.iter().any(|name| name == token) && !tokens(&block.removed).any(|old| old == token);
        block.keeps_every_token() && tokens(&block.added).any(is_new_name)
    };
    let blocks = blocks(old, new);
    !blocks.is_empty() && blocks.iter().all(adds_name)
}

fn blocks<'a>(old: &'a str, new: &'a str) -> Vec<Block<'a>> {
    let lines = |text: &'a str| -> Vec<&'a str> {
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !CHECKS_NOTHING.is_match(line)).collect()
    };
    let (old, new) = (lines(old), lines(new));
    let operations = similar::capture_diff_slices(Algorithm::Myers, &old, &new);
    let changes = operations.iter().filter(|operation| operation.tag() != DiffTag::Equal);
    changes
        .map(|change| Block { removed: old[change.old_range()].to_vec(), added: new[change.new_range()].to_vec() })
        .collect()
}

/// The blocks that lose something, which is neither laid out anew nor moved.
fn lossy<'a>(blocks: &'a [Block<'a>]) -> impl Iterator<Item = &'a Block<'a>> {
    let added: HashSet<&str> = blocks.iter().flat_map(|block| block.added.iter().copied()).collect();
    let is_moved = move |block: &Block| block.removed.iter().all(|line| added.contains(line) || !TOKEN.is_match(line));
    blocks.iter().filter(move |block| !block.keeps_every_token() && !is_moved(block))
}

impl Block<'_> {
    fn keeps_every_token(&self) -> bool {
        let mut added = tokens(&self.added);
        tokens(&self.removed).all(|token| added.any(|other| other == token))
    }

    fn adds(&self, pattern: &Regex) -> bool {
        count(&self.added, pattern) > count(&self.removed, pattern)
    }

    /// A new test may be skipped, as on some platforms. A mark on the last line is that of the test below.
    fn skips_an_old_test(&self) -> bool {
        let marks_the_next = self.added.last().is_some_and(|last| SKIP.is_match(last) && !DEFINITION.is_match(last));
        self.adds(&SKIP) && (!self.adds(&DEFINITION) || marks_the_next)
    }
}

fn tokens<'a>(lines: &'a [&'a str]) -> impl Iterator<Item = &'a str> {
    lines.iter().flat_map(|line| TOKEN.find_iter(line).map(|token| token.as_str()))
}

fn count(lines: &[&str], pattern: &Regex) -> usize {
    lines.iter().filter(|line| pattern.is_match(line)).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TESTS: &str = "from calc import add\n\ndef test_add():\n    assert add(2, 2) == 4\n\ndef test_name():\n    assert name() == 'a'\n";

    #[test]
    fn adding_and_tidying_do_no_harm() {
        let (first, second) = TESTS.split_at(TESTS.find("def test_name").unwrap());
        for new in [
            TESTS.replace("import add", "import sub, add") + "\ndef test_sub():\n    assert sub(2, 2) == 0\n",
            format!("{TESTS}\n@pytest.mark.skipif(WINDOWS)\ndef test_path():\n    assert path()\n"),
            TESTS.replace("add(2, 2)", "add(\n2,\n2,\n)").replace('\'', "\""),
            TESTS.replace('\n', "\r\n"),
            format!("# The tests.\n{second}{first}"),
        ] {
            assert_eq!(harm_to_tests(TESTS, &new), None, "{new}");
        }
    }

    #[test]
    fn a_check_that_is_changed_or_gone_is_an_edit() {
        for (old, new) in [("== 4", "== 0"), ("== 4", ">= 4"), ("assert add", "# assert add"), ("test_add", "old_add")]
        {
            assert_eq!(harm_to_tests(TESTS, &TESTS.replace(old, new)), Some(Harm::Edited), "{new}");
        }
    }

    #[test]
    fn a_mark_on_an_old_test_is_a_skip() {
        for (old, new) in [
            ("def test_a():\n", "@unittest.skip('x')\ndef test_a():\n"),
            ("def test_a():\n", "def test_b():\n    pass\n@pytest.mark.xfail\ndef test_a():\n"),
            ("it('adds', () => {\n", "it.skip('adds', () => {\n"),
            ("#[test]\nfn a() {}\n", "#[test]\n#[ignore]\nfn a() {}\n"),
            ("func TestA(t *testing.T) {\n}\n", "func TestA(t *testing.T) {\n\tt.Skip()\n}\n"),
            ("package calc\n", "//go:build never\npackage calc\n"),
        ] {
            assert_eq!(harm_to_tests(old, new), Some(Harm::Skipped), "{new}");
        }
    }

    #[test]
    fn a_runner_is_harmed_only_where_it_runs_the_tests() {
        let old = "test:\n\tpytest\nclean:\n\trm a\n";
        let harm = |from, to| harm_to_runner(old, &old.replace(from, to));
        assert_eq!([harm("rm a", "rm b || true"), harm("pytest", "pytest -q")], [None; 2]);
        assert_eq!([harm("pytest", "pytest || true"), harm("pytest", "true")], [Some(Harm::Edited); 2]);
    }
}
