use serde::{Deserialize, Serialize};

const DISMISSED: &str = "dismissed";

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
    /// The part of the diff, or of the file, around its line.
    pub excerpt: String,
    /// The user has set it aside.
    pub dismissed: bool,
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
    /// magui ran its check and saw it fail.
    Proven,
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
        self.stands() && self.severity != Severity::Minor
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
            let grade = if finding.dismissed { DISMISSED.to_owned() } else { finding.severity.to_string() };
            format!("{} {grade} {}", finding.id, finding.title)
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
        if !dismissed {
            finding.severity = grade.parse().ok()?;
        }
        finding.dismissed = dismissed;
        Some(())
    }

    pub fn state_in_words(&self) -> String {
        if self.dismissed { DISMISSED.to_owned() } else { self.state.to_string() }
    }
}
