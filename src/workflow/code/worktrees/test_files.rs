//! Which files are tests, and which tell a runner how to run them.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::files::{is_among, name_of};

const TEST_FOLDERS: &str = "test tests __tests__ __snapshots__ __mocks__ testdata spec e2e";
const RUNNER_FILES: &str = "makefile gnumakefile justfile rakefile conftest.py pytest.ini .pytest.ini pytest.toml \
    .pytest.toml tox.ini noxfile.py sitecustomize.py nextest.toml .rspec phpunit.xml phpunit.xml.dist";
const RUNNER_FILE_STARTS: &str =
    "jest.config. jest.setup. vitest.config. vitest.setup. vitest.workspace. .mocharc playwright.config. karma.conf.";

/// Whether a file is a test, or a test's helper or data, by the customs of the usual runners. A source file whose
/// name only has the word, such as `src/test_report.rs`, is none. Nor is one with tests inside it.
pub fn is_test_file(path: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let any_language = r"(?i:^tests?\.\w+$|[_-]tests?\.\w+$|\.test\.|\.(snap|bats)$)";
        let some_languages =
            r"(?i:^test[_-].*\.(py|rb|sh|c|cc|cpp|lua|[cm]?js)$|\.spec\.[cm]?[jt]sx?$|_spec\.(rb|lua)$)";
        let classes = r"[a-z0-9](Tests?|Spec)\.(java|kt|scala|cs|php|swift)$";
        Regex::new(&[any_language, some_languages, classes].join("|")).expect("a valid pattern")
    });
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    folders.to_lowercase().split('/').any(|folder| is_among(folder, TEST_FOLDERS)) || NAME.is_match(name)
}

/// Whether the whole of a file tells a runner what to run, and how.
pub fn is_runner_file(path: &str) -> bool {
    let name = name_of(path);
    is_among(&name, RUNNER_FILES)
        || RUNNER_FILE_STARTS.split(' ').any(|start| name.starts_with(start))
        || name.ends_with(".mk")
        || path.ends_with(".cargo/config.toml")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_known_by_their_names_and_folders() {
        let paths =
            "test_a.py a_test.go src/a.test.ts a.spec.jsx Tests/data.json src/a/tests.rs src/CalcTest.java test.sh";
        assert_eq!(paths.split(' ').find(|path| !is_test_file(path)), None);
    }

    #[test]
    fn a_source_file_with_the_word_in_its_name_is_no_test() {
        let paths = "src/test_report.rs src/testing.py latest.py openapi.spec.yaml src/spec.rs contest/a.go";
        assert_eq!(paths.split(' ').find(|path| is_test_file(path)), None);
    }
}
