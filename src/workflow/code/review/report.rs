//! A review as Markdown, and as SARIF.

use serde_json::{Value, json};

use super::{Review, Verdict};
use crate::model::{Finding, Severity, Standing, Suggestion, format, text};

const MAX_NAMED: usize = 30;

impl Review {
    /// The verdict, and all that bears on how far to trust it.
    pub fn summary(&self) -> String {
        let count = |wanted: fn(&Finding) -> bool| self.findings.iter().filter(|finding| wanted(finding)).count();
        let minor = count(|finding| finding.stands() && !finding.blocks() && finding.state != Standing::Older);
        let mut summary = match self.verdict() {
            Verdict::Findings => format!("**{}**", blocking_in_words(&self.findings)),
            Verdict::Clean => "**Clean:** no blocking findings".to_owned(),
            Verdict::Inconclusive if self.reviewers.is_empty() => {
                "**Inconclusive:** nobody reviewed this change".to_owned()
            }
            Verdict::Inconclusive => "**Inconclusive:** only part of this change was reviewed".to_owned(),
        };
        let others = [
            (minor, "minor"),
            (count(|finding| finding.stands() && finding.state == Standing::Older), "older than the change"),
            (count(|finding| finding.state == Standing::Refuted), "refuted"),
            (count(|finding| finding.dismissed), "dismissed"),
        ];
        summary.extend(others.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!(", {count} {word}")));
        summary += ".";
        if !self.reviewers.is_empty() {
            summary += &format!(" {} read {:.7} ({}).", self.reviewers.join(", "), self.commit, self.diff.summary());
        }
        summary += "\n";
        summary.extend(
            self.unread
                .iter()
                .take(MAX_NAMED)
                .map(|unread| format!("\n- Not read: {} ({})", text::one_line(&unread.what, 200), unread.why)),
        );
        if self.unread.len() > MAX_NAMED {
            summary += &format!("\n- Not read: {} more", self.unread.len() - MAX_NAMED);
        }
        summary
    }

    pub fn markdown(&self) -> String {
        let failed = self.failed.iter().map(|failed| format!("\n- {} failed: {}", failed.agent, failed.reason));
        let standing = self
            .findings
            .iter()
            .filter(|finding| finding.stands())
            .map(|finding| format!("\n\n### {}", finding_in_full(finding, true)));
        let aside: String = self.findings.iter().filter(|finding| !finding.stands()).map(set_aside).collect();
        let aside = if aside.is_empty() { aside } else { format!("\n\n### Set aside\n{aside}") };
        format!("{}{}{aside}", (self.summary() + &failed.collect::<String>()).trim_end(), standing.collect::<String>())
    }
}

/// As in "2 blocking findings".
pub fn blocking_in_words(findings: &[Finding]) -> String {
    format::plural(findings.iter().filter(|finding| finding.blocks()).count(), "blocking finding")
}

fn set_aside(finding: &Finding) -> String {
    let why = if let Some(dismissal) = &finding.dismissal {
        let undo = dismissal.id.map(|id| format!(" (`magui dismissals undo {id}` brings it back)"));
        format!("dismissed by you: {}{}", dismissal.reason, undo.unwrap_or_default())
    } else if finding.dismissed {
        "dismissed by you.".to_owned()
    } else {
        format!("refuted by {}: {}", finding.verifier.as_deref().unwrap_or_default(), finding.reason)
    };
    format!("\n- {} ({}), from {}; {why}", finding.title, finding.place(), finding.raised_by.join(", "))
}

/// Its first line is its heading.
pub fn finding_in_full(finding: &Finding, with_place: bool) -> String {
    let place = Some(finding.place())
        .filter(|place| with_place && !place.is_empty())
        .map(|place| format!("`{}` · ", text::one_line(&place, 300)));
    let state = match (&finding.verifier, finding.state) {
        (Some(verifier), Standing::Confirmed) => format!("confirmed by {verifier}"),
        (_, Standing::Older) => "older than the change".to_owned(),
        (_, state) => state.to_string(),
    };
    let facts = format!("{}raised by {} · {state}", place.unwrap_or_default(), finding.raised_by.join(", "));
    let check = finding.proof().map(|check| format!("~~~~sh\n{check}\n~~~~"));
    let reason = Some(&finding.reason).filter(|reason| !reason.is_empty()).map(|reason| format!("> {reason}"));
    let detail = Some(text::with_fence_closed(&finding.detail)).filter(|detail| !detail.is_empty());
    let fix = finding.suggestion.as_ref().map(Suggestion::as_markdown);
    let parts = [Some(format!("{}: {}", finding.severity, finding.title)), Some(facts), detail, reason, check, fix];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

pub fn sarif(review: &Review) -> Value {
    let result = |finding: &Finding| {
        let level = if finding.blocks() { "error" } else { "note" };
        let location = finding.path.iter().map(|path| {
            let uri: String = path
                .bytes()
                .map(|byte| {
                    if byte.is_ascii_alphanumeric() || b"/-_.~".contains(&byte) {
                        char::from(byte).to_string()
                    } else {
                        format!("%{byte:02X}")
                    }
                })
                .collect();
            let mut place = json!({"artifactLocation": {"uri": uri}});
            finding.line.iter().for_each(|line| place["region"] = json!({"startLine": line}));
            json!({"physicalLocation": place})
        });
        json!({
            "ruleId": finding.severity, "level": level, "message": {"text": format!("{}\n\n{}", finding.title, finding.detail).trim()},
            "locations": location.collect::<Vec<_>>(), "properties": {"state": finding.state, "reason": finding.reason, "raisedBy": finding.raised_by},
        })
    };
    let rules = [Severity::Critical, Severity::Major, Severity::Minor].map(|severity| json!({"id": severity}));
    let run = json!({
        "tool": {"driver": {"name": "magui", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
        "invocations": [{"executionSuccessful": review.is_complete}],
        "results": review.findings.iter().filter(|finding| finding.stands()).map(result).collect::<Vec<_>>(),
    });
    json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})
}
