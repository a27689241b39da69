//! A finding as it stands on GitHub: written so that a later review can read it back.

use super::review::finding_in_full;
use crate::github::{Comment, inert, mark, marked_sections, without_hidden};
use crate::model::Finding;

const FINDING_MARK: &str = "finding";
const HEADING: &str = "#### ";
/// For one finding's words, before they are made inert, which lengthens them.
pub const FINDING_BYTES: usize = 12_000;

/// `ending` is Markdown of magui's own, which is posted as it is.
pub fn section(finding: &Finding, with_place: bool, ending: Option<String>) -> String {
    let words = format!("{HEADING}{}", finding_in_full(finding, with_place));
    let words = inert(&words[..words.floor_char_boundary(FINDING_BYTES)]);
    let identity = (finding.severity, &finding.path, finding.line, &finding.title);
    let parts = [Some(words), ending, Some(mark(FINDING_MARK, &identity))];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

/// The findings that magui has posted for this user. Anyone can write a mark, so only theirs count.
pub fn posted<'a>(comments: impl IntoIterator<Item = &'a Comment>) -> Vec<Finding> {
    let own = comments.into_iter().filter(|comment| comment.is_own);
    let sections = own.flat_map(|comment| marked_sections(FINDING_MARK, &comment.body));
    let finding = |((severity, path, line, title), section): (_, String)| Finding {
        severity,
        path,
        line,
        title,
        detail: detail_in(&section),
        ..Finding::default()
    };
    sections.map(finding).collect()
}

/// What stands between a section's line of facts and its verifier's reason.
fn detail_in(section: &str) -> String {
    const LINES_BEFORE: usize = 3;
    let lines = section.lines().skip_while(|line| !line.starts_with(HEADING)).skip(LINES_BEFORE);
    without_hidden(&lines.take_while(|line| !line.starts_with("> ")).collect::<Vec<_>>().join("\n"))
}
