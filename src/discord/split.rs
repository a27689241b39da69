//! Cuts Markdown into messages, each of which reads right by itself.

use crate::model::text::fence_after;

pub const MAX_MESSAGE: usize = 2000;
/// A longer opening line is taken for text, since it could not be repeated in every message.
const MAX_OPENING: usize = 100;

/// Discord's clients count in UTF-16, which never gives less than its API's count.
pub fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

/// The start of the text, no longer than `most`.
pub fn head(text: &str, most: usize) -> &str {
    let mut used = 0;
    let is_over = |c: char| {
        used += c.len_utf16();
        used > most
    };
    &text[..text.find(is_over).unwrap_or(text.len())]
}

/// Cuts at line ends. A code block stays in one message if it fits in one; else it is closed and opened again.
pub fn messages(text: &str) -> Vec<String> {
    if length(text) <= MAX_MESSAGE && !text.trim().is_empty() {
        return vec![text.to_owned()];
    }
    let mut pieces: Vec<String> = vec![];
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        match fence_after(None, line) {
            Some(mark) if line.len() <= MAX_OPENING => {
                let code = lines.by_ref().take_while(|line| fence_after(Some(mark), line).is_some());
                let closing = &line[..line.find(mark).unwrap_or(0) + mark.len()];
                let room = MAX_MESSAGE - length(line) - length(closing) - 2;
                let mut blocks = packed(code.flat_map(|line| cut(line, room)), room);
                blocks.extend(blocks.is_empty().then(String::new));
                pieces.extend(blocks.iter().map(|code| format!("{line}\n{code}\n{closing}")));
            }
            _ => pieces.extend(cut(line, MAX_MESSAGE).into_iter().map(str::to_owned)),
        }
    }
    let mut messages = packed(pieces.iter().map(String::as_str), MAX_MESSAGE);
    messages.retain(|message| !message.trim().is_empty());
    messages
}

/// Joins lines into as few texts as have room for them.
fn packed<'a>(lines: impl Iterator<Item = &'a str>, room: usize) -> Vec<String> {
    let mut texts = Vec::<String>::new();
    let mut used = 0;
    for line in lines {
        used += 1 + length(line);
        match texts.last_mut() {
            Some(text) if used <= room => text.extend(["\n", line]),
            _ => {
                texts.push(line.to_owned());
                used = length(line);
            }
        }
    }
    texts
}

/// Cuts a line that is too long, after a space if there is one in the second half.
fn cut(mut line: &str, room: usize) -> Vec<&str> {
    let mut parts = vec![];
    loop {
        let fits = head(line, room);
        if fits.len() == line.len() {
            parts.push(line);
            return parts;
        }
        let end = fits.rfind(' ').filter(|space| *space > fits.len() / 2).map_or(fits.len(), |space| space + 1);
        parts.push(&line[..end]);
        line = &line[end..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_block_that_fits_in_a_message_is_not_cut() {
        let prose = "word ".repeat(300);
        let block = format!("```rust\n{}```", "let a = 1;\n".repeat(100));
        assert_eq!(messages(&format!("{prose}\n{block}\nThe end.")), [prose, block + "\nThe end."]);
    }

    #[test]
    fn a_longer_one_is_closed_and_opened_again_with_every_line_kept() {
        let code: Vec<String> = (0..900).map(|number| format!("  line {number} ``` 🦀")).collect();
        let parts = messages(&format!("````md\n{}\n````", code.join("\n")));
        assert!(parts.len() > 5 && parts.iter().all(|part| length(part) <= 2000));
        let inner = parts.iter().map(|part| part.strip_prefix("````md\n").unwrap().strip_suffix("\n````").unwrap());
        assert_eq!(inner.collect::<Vec<_>>().join("\n"), code.join("\n"));
    }

    #[test]
    fn a_line_with_no_end_is_cut_between_words_or_characters() {
        for line in ["🦀".repeat(2500), "many words ".repeat(500), "`".repeat(4500), "x".repeat(2000)] {
            let parts = messages(&line);
            assert!(parts.iter().all(|part| length(part) <= 2000));
            assert_eq!(parts.concat(), line);
        }
        assert!(messages(&"many words ".repeat(500)).iter().all(|part| part.ends_with(' ')));
        assert!(messages(" \n\n").is_empty());
    }
}
