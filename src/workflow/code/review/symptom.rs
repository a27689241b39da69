//! Whether a check failed for the reason that its verifier gave. In doubt it did not, and the finding then still blocks.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::model::{Ending, Execution, Finding};

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// Words that any failure may print.
const VAGUE_WORDS: [&str; 7] = ["fail", "failed", "failure", "error", "exception", "traceback", "panic"];

/// What shells and languages say of code that cannot be read, or that uses a program, a file, a name or a signature
/// which is not there. A check with a typo fails so, and so does one that calls what only the change has.
static BROKEN: LazyLock<Regex> = LazyLock::new(|| {
    let words = "syntax ?error|indentationerror|no such file|not found|no module named|can(no|')t (find|open|import)\
        |could not (find|compile)|build failed|has no attribute|not defined|undefined(:| method| reference| function)\
        |not a (function|constructor)|does not provide|unresolved|undeclared|uninitialized constant|unexpected keyword\
        |positional argument|wrong number of arguments|(unknown|unrecognized|invalid) (option|argument|command|choice)";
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
    // Such an error may be the very fault, but then the verifier has named it.
    let is_specific = !VAGUE_WORDS.contains(&expected.trim_matches(':').to_lowercase().as_str());
    let is_foreseen = |line: &str| is_specific && line.contains(expected);
    let is_broken = execution.output.lines().any(|line| BROKEN.is_match(line) && !is_foreseen(line));
    let quotations = quotations(script, expected);
    let own_lines = execution.output.lines().filter(|line| !quotations.iter().any(|quoted| line.contains(quoted)));
    let squeezed = |text: &str| text.split_whitespace().collect::<String>().to_lowercase();
    !is_broken && own_lines.map(squeezed).collect::<String>().contains(&squeezed(expected))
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
    fn a_check_that_lacks_a_program_or_a_name_shows_nothing() {
        for complaint in [
            "/bin/sh: 5: python3: not found",
            "/usr/bin/python3: No module named pytest",
            "AttributeError: module 'stats' has no attribute 'mean'",
            "TypeError: stats.mean is not a function",
            "error[E0425]: cannot find function `mean` in this scope",
            "./stats_test.go:6:5: undefined: Mean",
        ] {
            assert!(!shows_fault(&finding(), &failure(&format!("{complaint}\nwrong mean"))), "{complaint}");
        }
    }

    #[test]
    fn a_missing_name_shows_a_fault_only_if_the_verifier_foresaw_it() {
        let failed = failure("NameError: name 'count' is not defined");
        let expecting = |words: &str| Finding { expect: Some(words.to_owned()), ..finding() };
        assert!(shows_fault(&expecting("name 'count'"), &failed));
        assert!(!shows_fault(&expecting("Error"), &failed));
    }
}
