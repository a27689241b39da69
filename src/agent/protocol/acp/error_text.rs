//! Errors that an agent sends as the text of an answer, in a turn that then ends as if all were well.

use super::Dialect;

const ANTIGRAVITY_SIGN: &str = "agent executor error:";
const CURSOR_SIGN: &str = "Error: ";

/// What the agent has said since its last tool call.
#[derive(Default)]
pub struct LastWords {
    text: String,
    /// Where the last piece of it starts.
    last_piece: usize,
}

impl LastWords {
    pub fn add(&mut self, piece: &str) {
        if !piece.trim().is_empty() {
            self.last_piece = self.text.len();
        }
        self.text += piece;
    }

    /// An error comes last and in one piece. An answer that only quotes one is streamed in many, and goes on.
    pub fn error(&self, dialect: Dialect) -> Option<&str> {
        let last_piece = self.text[self.last_piece..].trim();
        match dialect {
            Dialect::Antigravity => [self.text.trim(), last_piece].into_iter().find_map(|text| {
                let words = text.strip_prefix('⚠')?.trim_start_matches(['\u{fe0f}', ' ']);
                let sign = words.get(..ANTIGRAVITY_SIGN.len())?;
                sign.eq_ignore_ascii_case(ANTIGRAVITY_SIGN).then(|| words[sign.len()..].trim())
            }),
            Dialect::Cursor => last_piece.strip_prefix(CURSOR_SIGN),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(dialect: Dialect, pieces: &[&str]) -> Option<String> {
        let mut words = LastWords::default();
        pieces.iter().for_each(|piece| words.add(piece));
        words.error(dialect).map(str::to_owned)
    }

    #[test]
    fn an_error_is_found_alone_or_after_part_of_an_answer() {
        assert_eq!(error(Dialect::Antigravity, &["⚠ agent ", "executor error: 429"]).unwrap(), "429");
        assert_eq!(error(Dialect::Antigravity, &["So far", "\n⚠️ Agent executor error: 500", "\n"]).unwrap(), "500");
        assert_eq!(error(Dialect::Cursor, &["So far", "\n\nError: T: gone"]).unwrap(), "T: gone");
    }

    #[test]
    fn an_answer_that_quotes_an_error_is_an_answer() {
        assert_eq!(error(Dialect::Antigravity, &["It prints ", "⚠ agent executor error: x", ", so retry."]), None);
        assert_eq!(error(Dialect::Cursor, &["Error: ", "that line", " has a typo."]), None);
        assert_eq!(error(Dialect::Generic, &["Error: none"]), None);
    }
}
