//! A review as GitHub takes it: one body, and comments on the lines that the diff shows.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::posted::{FINDING_BYTES, posted, section};
use super::review::{Review, fit, match_earlier};
use crate::git::Diff;
use crate::github::{Feedback, InlineComment, Pull, inert, mark, marks, suggested_change, without_marks};
use crate::model::secrets::Secrets;
use crate::model::{Finding, Result, Severity, Suggestion, format};

const REVIEW_MARK: &str = "review";
/// GitHub times out on a review with very many.
const MAX_INLINE: usize = 50;
const ROOM_FOR_THE_END: usize = 1000;

pub struct Draft {
    body: String,
    inline: Vec<InlineComment>,
    /// GitHub has all of it already.
    pub is_old: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Posted {
    /// `None` if there was nothing new to post.
    pub url: Option<String>,
}

impl Draft {
    pub fn new(review: &Review, feedback: &Feedback, with_inline: bool, secrets: &Secrets) -> Self {
        let standing = review.findings.iter().filter(|finding| finding.stands());
        let findings: Vec<Finding> = standing.map(|finding| without_secrets(finding, secrets)).collect();
        // One that has turned out graver is news.
        let fit_unless_graver = |old: &Finding, new: &Finding| fit(old, new).filter(|_| old.severity <= new.severity);
        let matches = match_earlier(&findings, &posted(feedback.all()), fit_unless_graver);
        let unmatched = findings.iter().zip(matches).filter(|(_, earlier)| earlier.is_none());
        let new: Vec<&Finding> = unmatched.map(|(finding, _)| finding).collect();
        let old = findings.len() - new.len();
        let mut head = review.summary();
        // Why an agent failed may name the user's accounts and files.
        head.extend(review.failed.iter().map(|failed| format!("\n- {} failed, and gave no review", failed.agent)));
        if old > 0 {
            head += &format!("\n- Posted before, and still there: {}", format::plural(old, "finding"));
        }

        let mut body = format!("## magui review\n\n{}", inert(&secrets.for_publishing(&head)));
        let mut inline = vec![];
        let mut left_out = 0;
        let mut is_folded = false;
        for finding in &new {
            let in_body = section(finding, true, None);
            match inline_comment(finding, &review.diff) {
                Some(comment) if with_inline && inline.len() < MAX_INLINE => inline.push(comment),
                _ if body.len() + in_body.len() + ROOM_FOR_THE_END > Pull::MAX_BODY_BYTES => left_out += 1,
                _ => {
                    if finding.severity == Severity::Minor && !std::mem::replace(&mut is_folded, true) {
                        body += "\n\n<details><summary>Minor findings</summary>";
                    }
                    body += &format!("\n\n{in_body}");
                }
            }
        }
        body += if is_folded { "\n\n</details>" } else { "" };
        if left_out > 0 {
            body += &format!("\n\n{} did not fit in one review.", format::plural(left_out, "more finding"));
        }
        body += &format!("\n\n{}", mark(REVIEW_MARK, &review.commit));
        let is_reviewed = feedback
            .reviews
            .iter()
            .any(|theirs| theirs.is_own && marks::<String>(REVIEW_MARK, &theirs.body).contains(&review.commit));
        Self { body, inline, is_old: is_reviewed && new.is_empty() }
    }

    /// All that a reader on GitHub will see.
    pub fn preview(&self) -> String {
        let inline = self.inline.iter().map(|at| {
            let from = at.start_line.map(|first| format!("{first}-")).unwrap_or_default();
            format!("\n\n---\n\nOn `{}:{from}{}`\n\n{}", at.path, at.line, at.body)
        });
        without_marks(&(self.body.clone() + &inline.collect::<String>()))
    }
}

/// Looks at GitHub first, so that a second run or a resume posts nothing twice.
pub async fn post(pull: &Pull, review: &Review, secrets: &Secrets) -> Result<Posted> {
    let feedback = pull.feedback().await?;
    for with_inline in [true, false] {
        let Draft { body, inline, is_old } = Draft::new(review, &feedback, with_inline, secrets);
        if is_old {
            break;
        }
        if let Some(url) = pull.post_review(&review.commit, &body, &inline).await? {
            return Ok(Posted { url: Some(url) });
        }
    }
    Ok(Posted { url: None })
}

/// Before any of it is cut short or encoded, since part of a secret would no longer be recognised.
fn without_secrets(finding: &Finding, secrets: &Secrets) -> Finding {
    fn clean(value: &mut Value, secrets: &Secrets) {
        match value {
            Value::String(text) => *text = secrets.for_publishing(text),
            Value::Array(items) => items.iter_mut().for_each(|item| clean(item, secrets)),
            Value::Object(fields) => fields.values_mut().for_each(|field| clean(field, secrets)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
    // Through JSON, so that a new field cannot be forgotten.
    let mut value = serde_json::json!(finding);
    clean(&mut value, secrets);
    value["severity"] = serde_json::json!(finding.severity);
    value["state"] = serde_json::json!(finding.state);
    let mut cleaned = Finding::deserialize(value).expect("only its texts have changed");
    // Committing a fix with part of it masked would break the code.
    let holds_secret = |suggestion: &Suggestion| {
        let code = [&suggestion.old[..], &suggestion.new].concat().join("\n");
        secrets.for_publishing(&code) != code
    };
    if finding.suggestion.as_ref().is_some_and(holds_secret) {
        cleaned.suggestion = None;
    }
    cleaned
}

/// A comment on the finding's line, if the diff shows it. A small fix in it can be committed with one click.
fn inline_comment(finding: &Finding, diff: &Diff) -> Option<InlineComment> {
    let path = finding.path.clone()?;
    let file = diff.file(&path)?;
    if let Some(suggestion) = &finding.suggestion
        && let Some((first, last)) = suggestion.lines()
        // Hunks never touch, so these lines are all in one.
        && (first..=last).all(|line| file.shows(line))
        && suggestion.new.concat().len() <= FINDING_BYTES
    {
        let words = Finding { suggestion: None, ..finding.clone() };
        let body = section(&words, false, Some(suggested_change(&suggestion.new)));
        return Some(InlineComment { path, start_line: (first < last).then_some(first), line: last, body });
    }
    let line = finding.line.filter(|&line| file.shows(line))?;
    Some(InlineComment { path, start_line: None, line, body: section(finding, false, None) })
}
