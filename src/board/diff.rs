//! A unified diff as a feed: a heading for each file, and its lines with their numbers.

use super::{Feed, Kind};

/// Blocks are laid out only when they are in sight, so a long hunk is cut into several.
const BLOCK_LINES: usize = 40;

pub fn fill(feed: &mut Feed, patch: &str) {
    let mut lines = patch.lines().peekable();
    while let Some(first) = lines.next() {
        let body: Vec<&str> = std::iter::from_fn(|| lines.next_if(|line| !line.starts_with("diff --git "))).collect();
        let (header, hunks) = body.split_at(body.iter().position(|line| line.starts_with("@@")).unwrap_or(body.len()));
        let named = |prefix: &str| header.iter().find_map(|line| line.strip_prefix(prefix));
        let path = named("+++ b/")
            .or(named("--- a/"))
            .or(named("rename to "))
            .or(first.rsplit(" b/").next())
            .unwrap_or(first)
            .trim_end();
        let count = |sign: char| hunks.iter().filter(|line| line.starts_with(sign)).count();
        feed.push(Kind::Heading, &format!("{path}  +{} -{}", count('+'), count('-')));
        let is_telling = |line: &&&str| {
            ["new file", "deleted file", "rename from", "new mode", "Binary"]
                .iter()
                .any(|start| line.starts_with(start))
        };
        header.iter().filter(is_telling).for_each(|line| feed.push_joined(Kind::Notice, (*line).to_owned(), None));
        fill_hunks(feed, path, hunks);
    }
}

pub fn fill_hunks(feed: &mut Feed, path: &str, hunks: &[&str]) {
    for block in numbered(hunks).chunks(BLOCK_LINES) {
        feed.push_joined(Kind::Diff, block.join("\n"), path.rsplit_once('.').map(|(_, language)| language.to_owned()));
    }
}

/// Each line after its old and new numbers and a tab.
fn numbered(hunks: &[&str]) -> Vec<String> {
    let (mut old, mut new) = (0, 0);
    let numbered = hunks.iter().map(|line| {
        let start = |sign: char| {
            line.split(' ')
                .find_map(|range| range.strip_prefix(sign)?.split(',').next()?.parse::<u64>().ok())
                .unwrap_or(0)
        };
        if line.starts_with("@@") {
            (old, new) = (start('-'), start('+'));
        }
        let take = |next: &mut u64, sign: char| {
            if line.starts_with([' ', sign]) { std::mem::replace(next, *next + 1).to_string() } else { String::new() }
        };
        format!("{:>5} {:>5} \t{line}", take(&mut old, '-'), take(&mut new, '+'))
    });
    numbered.collect()
}
