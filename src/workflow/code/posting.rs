//! A review as GitHub takes it: one body, and comments on the lines that the diff shows.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::review::{Review, finding_in_full, take_match};
use super::subject::{FINDING_MARK, posted};
use crate::github::{Feedback, InlineComment, Pull, inert, mark, marks};
use crate::model::secrets::Secrets;
use crate::model::{Finding, Result, Severity, format};

const REVIEW_MARK: &str = "review";
/// GitHub times out on a review with very many.
const MAX_INLINE: usize = 50;
/// For one finding's words, before they are made inert, which lengthens them.
const FINDING_BYTES: usize = 12_000;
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
        let mut earlier = posted(feedback.all());
        let findings: Vec<Finding> = review.findings.iter().map(|finding| without_secrets(finding, secrets)).collect();
        let standing = findings.iter().filter(|finding| finding.stands());
        let (old, new): (Vec<&Finding>, Vec<_>) = standing.partition(|finding| {
            // One that has turned out graver is news.
            let mut same = std::iter::from_fn(|| take_match(&mut earlier, finding, |old| old));
            same.any(|old| old.severity <= finding.severity)
        });
        let mut head = review.summary();
        // Why an agent failed may name the user's accounts and files.
        head.extend(review.failed.iter().map(|failed| format!("\n- {} failed, and gave no review", failed.agent)));
        if !old.is_empty() {
            head += &format!("\n- Posted before, and still there: {}", format::plural(old.len(), "finding"));
        }

        let mut body = format!("## magui review\n\n{}", inert(&secrets.for_publishing(&head)));
        let mut inline = vec![];
        let mut left_out = 0;
        let mut is_folded = false;
        for finding in &new {
            let shown = finding
                .path
                .as_ref()
                .zip(finding.line)
                .filter(|(path, line)| review.diff.file(path).is_some_and(|file| file.shows(*line)));
            match shown {
                Some((path, line)) if with_inline && inline.len() < MAX_INLINE => {
                    inline.push(InlineComment { path: path.clone(), line, body: section(finding, false) })
                }
                _ if body.len() + section(finding, true).len() + ROOM_FOR_THE_END > Pull::MAX_BODY_BYTES => {
                    left_out += 1
                }
                _ => {
                    if finding.severity == Severity::Minor && !std::mem::replace(&mut is_folded, true) {
                        body += "\n\n<details><summary>Minor findings</summary>";
                    }
                    body += &format!("\n\n{}", section(finding, true));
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
        let inline = self.inline.iter().map(|at| format!("\n\n---\n\nOn `{}:{}`\n\n{}", at.path, at.line, at.body));
        crate::github::without_hidden(&(self.body.clone() + &inline.collect::<String>()))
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
    Finding::deserialize(value).expect("only its texts have changed")
}

fn section(finding: &Finding, with_place: bool) -> String {
    let words = format!("#### {}", finding_in_full(finding, with_place));
    let identity = (finding.severity, &finding.path, finding.line, &finding.title);
    format!("{}\n\n{}", inert(&words[..words.floor_char_boundary(FINDING_BYTES)]), mark(FINDING_MARK, &identity))
}
