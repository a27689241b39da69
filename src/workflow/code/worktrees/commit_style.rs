//! How a repository words the subjects of its commits.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::model::text;

const MAX_SUBJECT_COLUMNS: usize = 72;

/// The start of a subject that follows Conventional Commits.
static TYPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^(feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(\([^)]*\))?!?: ")
        .expect("a valid pattern")
});

/// The habits that most of the latest subjects have.
pub struct CommitStyle {
    is_conventional: bool,
    is_lower_case: bool,
    has_full_stop: bool,
}

impl CommitStyle {
    pub fn of(subjects: &[String]) -> Self {
        let most =
            |test: fn(&str) -> bool| 2 * subjects.iter().filter(|subject| test(subject)).count() > subjects.len();
        Self {
            is_conventional: most(|subject| TYPE.is_match(subject)),
            is_lower_case: most(|subject| TYPE.replace(subject, "").starts_with(char::is_lowercase)),
            has_full_stop: most(|subject| subject.ends_with('.')),
        }
    }

    /// A subject in this style, for where no agent has written one.
    pub fn subject(&self, words: &str) -> String {
        let mut words = text::one_line(words, MAX_SUBJECT_COLUMNS).trim_end_matches('.').to_owned();
        let mut prefix = String::new();
        if self.is_conventional {
            let is_fix = words.to_lowercase().starts_with("fix");
            let guessed = if is_fix { "fix: " } else { "feat: " };
            prefix = TYPE.find(&words).map_or(guessed, |given| given.as_str()).to_lowercase();
            words = TYPE.replace(&words, "").into_owned();
        }
        // A name such as README or parse_args keeps its case.
        let first = words.split(' ').next().unwrap_or_default();
        let is_plain_word = first.chars().skip(1).all(|letter| letter.is_lowercase() || letter == ':');
        if is_plain_word && let Some(initial) = words.get_mut(..1) {
            if self.is_lower_case { initial.make_ascii_lowercase() } else { initial.make_ascii_uppercase() }
        }
        let end = if self.has_full_stop { "." } else { "" };
        text::one_line(&format!("{prefix}{words}{end}"), MAX_SUBJECT_COLUMNS)
    }
}

#[cfg(test)]
mod tests {
    use super::CommitStyle;

    fn styled(log: &[&str], words: &str) -> String {
        CommitStyle::of(&log.iter().map(|&subject| subject.to_owned()).collect::<Vec<_>>()).subject(words)
    }

    #[test]
    fn a_subject_takes_the_habits_of_most_of_the_log() {
        let conventional = ["feat(ui): add a menu", "fix: end the loop", "Initial commit"];
        assert_eq!(styled(&conventional, "Add CSV export."), "feat: add CSV export");
        assert_eq!(styled(&conventional, "Fix: The loop never ends"), "fix: the loop never ends");
        assert_eq!(styled(&conventional, "README needs a title"), "feat: README needs a title");
        assert_eq!(styled(&["Add a menu.", "End the loop."], "add CSV export"), "Add CSV export.");
        assert_eq!(styled(&[], "parse_args drops a flag"), "parse_args drops a flag");
    }
}
