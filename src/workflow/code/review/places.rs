//! Checking where a finding says that it is.

use std::collections::HashMap;

use super::Review;
use crate::git::{Change, Unseen};
use crate::model::{Finding, Result, text};
use crate::workflow::code::worktrees::Worktrees;

const EXCERPT_REACH: usize = 6;

impl Review {
    /// The lines of the diff around a place, if the diff shows it.
    pub fn excerpt(&self, path: &str, line: Option<u32>) -> String {
        self.diff.file(path).zip(line).and_then(|(file, line)| file.around(line, EXCERPT_REACH)).unwrap_or_default()
    }
}

/// Checks each path and line against the commit. A finding whose place is wrong loses the place, and says so.
pub async fn locate(mut findings: Vec<Finding>, worktrees: &Worktrees<'_>, review: &Review) -> Result<Vec<Finding>> {
    let checkout = format!("{}/", worktrees.folder("review")?.display());
    let mut files: HashMap<String, Option<String>> = HashMap::new();
    for finding in &mut findings {
        let (named, Some(given)) = (finding.place(), finding.path.take()) else {
            finding.line = None;
            continue;
        };
        let given = given.strip_prefix(&checkout).unwrap_or(&given).trim_start_matches("./");
        let mut by_ending =
            review.diff.0.iter().map(|file| file.path.as_str()).filter(|path| path.ends_with(&format!("/{given}")));
        let only_match = match (by_ending.next(), by_ending.next()) {
            (Some(path), None) => Some(path),
            _ => None,
        };
        let guesses = [Some(given), given.strip_prefix("a/").or(given.strip_prefix("b/")), only_match];
        for guess in guesses.into_iter().flatten() {
            let changed = review.diff.file(guess);
            let path = changed.map_or(guess, |file| &file.path);
            finding.excerpt = review.excerpt(guess, finding.line);
            if finding.excerpt.is_empty() && !files.contains_key(path) {
                files.insert(path.to_owned(), worktrees.repo().read(&review.shown, path).await);
            }
            if changed.is_some() || files[path].is_some() {
                finding.path = Some(path.to_owned());
                break;
            }
        }
        if finding.excerpt.is_empty() {
            let text = finding.path.as_ref().and_then(|path| files.get(path)?.as_deref());
            finding.excerpt = text.zip(finding.line).and_then(|(text, line)| excerpt(text, line)).unwrap_or_default();
        }
        if let (Some(path), Some(suggestion)) = (&finding.path, &mut finding.suggestion)
            && let Some(text) = worktrees.repo().read(&review.shown, path).await
            && let Some(placed) = suggestion.placed_in(&text, finding.line)
        {
            *suggestion = placed;
        }
        if let Some(path) = finding.path.as_ref().and_then(|path| path.strip_prefix(Unseen::STAGED)) {
            finding.detail += &format!("\n\n(This is {path} as it is staged. The file itself has changed since.)");
        }
        let is_deleted = finding
            .path
            .as_ref()
            .and_then(|path| review.diff.file(path))
            .is_some_and(|file| file.change == Change::Deleted);
        let lost_line = finding.line.take_if(|_| finding.excerpt.is_empty()).is_some();
        if finding.path.is_none() || lost_line && !is_deleted {
            finding.detail = format!(
                "{}\n\n(It was reported at {}, which this commit does not have.)",
                finding.detail,
                text::one_line(&named, 200)
            )
            .trim()
            .to_owned();
        }
    }
    Ok(findings)
}

/// The lines around one that the diff does not show, as a hunk with no changes.
fn excerpt(file: &str, line: u32) -> Option<String> {
    let index = line as usize - 1;
    file.split('\n').nth(index)?;
    let first = index.saturating_sub(EXCERPT_REACH);
    let lines: Vec<&str> = file.split('\n').take(index + EXCERPT_REACH + 1).skip(first).collect();
    let range = format!("{},{}", first + 1, lines.len());
    Some(format!("@@ -{range} +{range} @@\n {}\n", lines.join("\n ")))
}
