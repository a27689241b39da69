use serde::{Deserialize, Serialize};

use super::{CodeStamp, Dismissal, Suggestion, text};

const DISMISSED: &str = "dismissed";
const OLDER: &str = "older";
/// In a line of the grades, this comes before the reason for a dismissal.
pub(super) const BECAUSE: &str = "because";
const REASON_COLUMNS: usize = 1000;

/// Something that a reviewer, or a person, wants changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Counted from 1 within one review.
    pub id: usize,
    pub severity: Severity,
    pub path: Option<String>,
    pub line: Option<u32>,
    pub title: String,
    pub detail: String,
    /// The agents' ids, or a person's login.
    pub raised_by: Vec<String>,
    pub state: Standing,
    /// Why it has that state.
    pub reason: String,
    pub verifier: Option<String>,
    /// A shell script that fails for as long as the finding holds.
    pub check: Option<String>,
    /// What the check prints when it fails for the finding's reason.
    #[serde(default)]
    pub expect: Option<String>,
    /// The part of the diff, or of the file, around its line.
    pub excerpt: String,
    /// The user has set it aside.
    pub dismissed: bool,
    /// Why, if they said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dismissal: Option<Dismissal>,
    /// Of the code that it is about. Only what reviewers raised has one.
    #[serde(skip)]
    pub stamp: Option<CodeStamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<Suggestion>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub comparisons: Vec<Comparison>,
}

/// Whether a finding is the same bug as this earlier one, as its reviewer or the moderator has said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    path: Option<String>,
    title: String,
    is_same: bool,
}

impl Comparison {
    pub fn with(earlier: &Finding, is_same: bool) -> Self {
        Self { path: earlier.path.clone(), title: earlier.title.clone(), is_same }
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Severity {
    Critical,
    #[default]
    Major,
    Minor,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Standing {
    /// A person asked for it.
    Requested,
    /// The tests, a check of the pull request or the merge with its base fails.
    Failing,
    /// magui ran its check and saw it fail, for the reason given.
    Proven,
    /// Its check fails for that reason on the base too, so the change did not cause it.
    Older,
    Confirmed,
    #[default]
    Unverified,
    Refuted,
}

impl Finding {
    pub fn stands(&self) -> bool {
        !self.dismissed && self.state != Standing::Refuted
    }

    pub fn blocks(&self) -> bool {
        self.stands() && self.severity != Severity::Minor && self.state != Standing::Older
    }

    /// The check that a fix has to make pass.
    pub fn proof(&self) -> Option<&str> {
        self.check.as_deref().filter(|_| matches!(self.state, Standing::Proven | Standing::Older))
    }

    /// It was dismissed before this review, with a reason that was stored.
    pub fn is_recalled(&self) -> bool {
        self.dismissal.as_ref().is_some_and(|dismissal| dismissal.is_recalled)
    }

    /// `None` if nobody has compared the two.
    pub fn was_judged_same_as(&self, earlier: &Self) -> Option<bool> {
        let about_it = self.comparisons.iter().filter(|with| with.path == earlier.path && with.title == earlier.title);
        about_it.map(|comparison| comparison.is_same).max()
    }

    /// As in "src/a.rs:20".
    pub fn place(&self) -> String {
        match (&self.path, self.line) {
            (Some(path), Some(line)) => format!("{path}:{line}"),
            (path, _) => path.clone().unwrap_or_default(),
        }
    }

    /// The list that a user edits to regrade or dismiss findings.
    pub fn grades(findings: &[Self]) -> String {
        let line = |finding: &Self| {
            let grade = match finding.state {
                _ if finding.dismissed => DISMISSED.to_owned(),
                Standing::Older => OLDER.to_owned(),
                _ => finding.severity.to_string(),
            };
            let reason = finding.dismissal.as_ref().map(|dismissal| format!(" {BECAUSE} {}", dismissal.reason));
            format!("{} {grade} {}{}", finding.id, finding.title, reason.unwrap_or_default())
        };
        findings.iter().map(line).collect::<Vec<_>>().join("\n")
    }

    /// Applies one line of such a list, if it can be read.
    pub fn regrade(findings: &mut [Self], line: &str) -> Option<()> {
        let mut words = line.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
        let id: usize = words.next()?.parse().ok()?;
        let grade = words.next()?.to_lowercase();
        let finding = findings.iter_mut().find(|finding| finding.id == id)?;
        let dismissed = grade == DISMISSED || grade == "dismiss";
        let is_older = finding.state == Standing::Older;
        let stays_older = is_older && grade == OLDER;
        if !dismissed && !stays_older {
            finding.severity = grade.parse().ok()?;
            // A user who grades an older finding wants it to count.
            if is_older {
                finding.state = Standing::Proven;
            }
        }
        finding.dismissed = dismissed;
        let reason = if dismissed { finding.reason_in(line) } else { None };
        if reason.as_ref() != finding.dismissal.as_ref().map(|dismissal| &dismissal.reason) {
            finding.dismissal = reason.map(|reason| Dismissal { reason, id: None, is_recalled: false });
        }
        Some(())
    }

    /// The words after "because" in a line of the grades. The title may have that word too.
    fn reason_in(&self, line: &str) -> Option<String> {
        let mut words: Vec<&str> = line.split_whitespace().skip(2).collect();
        let title: Vec<&str> = self.title.split_whitespace().collect();
        if words.starts_with(&title) {
            words.drain(..title.len());
        } else if words.ends_with(&title) {
            words.truncate(words.len() - title.len());
        }
        let because = words.iter().position(|word| word.trim_end_matches(':').eq_ignore_ascii_case(BECAUSE))?;
        Some(text::one_line(&words[because + 1..].join(" "), REASON_COLUMNS)).filter(|reason| !reason.is_empty())
    }

    pub fn state_in_words(&self) -> String {
        if self.dismissed { DISMISSED.to_owned() } else { self.state.to_string() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_is_what_follows_because_outside_the_title() {
        for (line, reason) in [
            ("1 dismissed Slow because it copies", None),
            ("1 dismissed Slow because it copies because it is tiny", Some("it is tiny")),
            ("1 Dismiss Because: it is tiny  Slow because it copies\r", Some("it is tiny")),
            ("1 dismissed because", None),
            ("1 minor because it is tiny", None),
        ] {
            let mut findings = [Finding { id: 1, title: "Slow because it copies".into(), ..Finding::default() }];
            Finding::regrade(&mut findings, line).unwrap();
            assert_eq!(findings[0].dismissal.as_ref().map(|dismissal| dismissal.reason.as_str()), reason, "{line}");
        }
    }
}
