//! Whether a check failed for the reason that its verifier gave. In doubt it did not, and the finding then still blocks.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::model::{Ending, Execution, Finding};

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// What is said when a script cannot be read, or lacks a program or a package.
static BROKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)sh: .*(not found|syntax error)|no module named|cannot find (module|package)")
        .expect("a valid pattern")
});
/// What languages say when code uses a file, a name or a signature that is not there.
static MISSING: LazyLock<Regex> = LazyLock::new(|| {
    let words = "no such file|not found|can(no|')t (find|open|import)|could not (find|compile)|has no attribute|not defined\
        |undefined(:| method| reference| function)|not a (function|constructor)|does not (exist|provide)|unresolved\
        |undeclared|uninitialized constant|unexpected keyword|positional argument|wrong number of arguments\
        |build failed|(unknown|unrecognized|invalid) (option|argument|command|choice)";
    Regex::new(&format!("(?i){words}")).expect("a valid pattern")
});

/// Whether a run of a finding's check failed, and printed the words that the verifier expected.
pub fn shows_fault(finding: &Finding, execution: &Execution) -> bool {
    let (Some(script), Some(expected)) = (&finding.check, &finding.expect) else { return false };
    // Another command is an install or the set-up. 126 and 127 are the shell's codes for a program that cannot be run.
    if execution.command != *script || !matches!(execution.ending, Ending::Exit(code) if !matches!(code, 0 | 126 | 127))
    {
        return false;
    }
    let is_broken = execution.output.lines().any(|line| BROKEN.is_match(line) && !line.contains(expected));
    let quotations = quotations(script, expected);
    let own_lines = execution.output.lines().filter(|line| !quotations.iter().any(|quoted| line.contains(quoted)));
    let squeezed = |text: &str| text.split_whitespace().collect::<String>().to_lowercase();
    !is_broken && own_lines.map(squeezed).collect::<String>().contains(&squeezed(expected))
}

/// Whether the base has the fault too. A check may print its words after any failure, such as that of calling a
/// function which only the change has.
pub fn shows_same_fault(finding: &Finding, on_change: &Execution, on_base: &Execution) -> bool {
    let lacks_more = MISSING.find_iter(&on_base.output).any(|words| !on_change.output.contains(words.as_str()));
    shows_fault(finding, on_base) && on_base.ending == on_change.ending && !lacks_more
}

/// How the expected words look in the script's source. A traceback or a compiler quotes that whatever the error is.
fn quotations<'a>(script: &'a str, expected: &str) -> Vec<&'a str> {
    let quotation = |line: &'a str| {
        let start = line.find(expected)?;
        let end = start + expected.len();
        let (opening, closing) = (line[..start].rfind(QUOTES)?, line[end..].find(QUOTES)?);
        Some(&line[opening..=end + closing])
    };
    script.lines().filter_map(quotation).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCRIPT: &str = "cat > t.py <<'E'\nimport stats\nassert stats.mean([]) == 0, \"wrong mean\"\nE\npython3 t.py";
    const QUOTED: &str = "Traceback (most recent call last):\n    assert stats.mean([]) == 0, \"wrong mean\"\n";

    fn finding() -> Finding {
        Finding { check: Some(SCRIPT.to_owned()), expect: Some("wrong mean".to_owned()), ..Finding::default() }
    }

    fn failure(output: &str) -> Execution {
        Execution { output: output.to_owned(), ..Execution::not_run(SCRIPT, Ending::Exit(1)) }
    }

    #[test]
    fn the_expected_words_do_not_count_where_the_source_is_quoted() {
        assert!(shows_fault(&finding(), &failure(&format!("{QUOTED}AssertionError: wrong mean"))));
        assert!(!shows_fault(&finding(), &failure(&format!("{QUOTED}TypeError: bad operand"))));
    }

    #[test]
    fn a_check_that_lacks_a_program_or_a_package_shows_nothing() {
        for complaint in ["/bin/sh: 5: python3: not found", "/usr/bin/python3: No module named pytest"] {
            assert!(!shows_fault(&finding(), &failure(&format!("{complaint}\nwrong mean"))), "{complaint}");
        }
    }

    #[test]
    fn a_base_that_lacks_the_code_does_not_have_the_fault() {
        let on_change = failure("wrong mean");
        assert!(shows_same_fault(&finding(), &on_change, &on_change));
        for complaint in [
            "AttributeError: module 'stats' has no attribute 'mean'",
            "TypeError: stats.mean is not a function",
            "error[E0425]: cannot find function `mean` in this scope",
            "./stats_test.go:6:5: undefined: Mean",
        ] {
            let on_base = failure(&format!("{complaint}\nwrong mean"));
            assert!(!shows_same_fault(&finding(), &on_change, &on_base), "{complaint}");
        }
    }
}
