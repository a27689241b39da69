//! A pane's text, in blocks that can each be laid out alone. Only the last few ever change, so showing the end
//! of a long answer costs no more than showing its start.

use crate::model::text::fence_after;

/// A block is cut near this many bytes even where Markdown has no break.
const BLOCK_BYTES: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Heading,
    Markdown,
    Thinking,
    /// Something that magui did or read on the seat's behalf.
    Action,
    /// The pane's tool call of this number.
    Call(usize),
    /// A line that a tool printed.
    Output,
    Retry,
    Notice,
    Warning,
    Failure,
    Steer,
    Console,
    /// Lines of a diff, each after its numbers and a tab. The `opening` is their language.
    Diff,
    /// A label, a tab, and text that wraps beside the label.
    Entry,
}

#[derive(Debug)]
pub struct Block {
    pub kind: Kind,
    pub text: String,
    /// It continues the block before it, with no blank row between them.
    pub joined: bool,
    /// The lines that opened the code block or table that it starts in.
    pub opening: Option<String>,
    /// Differs from that of every other block, and from its own before a change.
    pub revision: u64,
}

#[derive(Default)]
pub struct Feed {
    blocks: Vec<Block>,
    revision: u64,
    /// How far the last block has been read, while text still streams into it.
    stream: Option<Stream>,
}

#[derive(Default)]
struct Stream {
    line_start: usize,
    after_blank: bool,
    fence: Option<String>,
}

impl Feed {
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Marks a change that is not in the text.
    pub fn touch(&mut self) -> u64 {
        self.revision += 1;
        self.revision
    }

    pub fn push(&mut self, kind: Kind, text: &str) {
        self.stream = None;
        self.add(kind, text.to_owned(), false, None);
    }

    /// Adds a block that carries on the one before it.
    pub fn push_joined(&mut self, kind: Kind, text: String, opening: Option<String>) {
        self.stream = None;
        self.add(kind, text, true, opening);
    }

    pub fn insert(&mut self, index: usize, kind: Kind, text: &str) {
        self.add(kind, text.to_owned(), false, None);
        self.blocks[index..].rotate_right(1);
    }

    pub fn replace(&mut self, index: usize, text: &str) {
        let revision = self.touch();
        if let Some(block) = self.blocks.get_mut(index) {
            block.text = text.to_owned();
            block.revision = revision;
        }
    }

    /// Takes away the blocks from `start` on that `unwanted` picks.
    pub fn remove_from(&mut self, start: usize, unwanted: impl Fn(Kind) -> bool) {
        let tail = self.blocks.split_off(start.min(self.blocks.len()));
        self.blocks.extend(tail.into_iter().filter(|block| !unwanted(block.kind)));
        self.stream = None;
        self.touch();
    }

    /// Takes away each block of Markdown, from `start` on, whose words are in `answer`.
    pub fn remove_parts_of(&mut self, start: usize, answer: &str) {
        let mut tail = self.blocks.split_off(start.min(self.blocks.len()));
        // The parts come in order, so each is looked for first where the last one ended.
        let mut rest = answer;
        tail.retain(|block| {
            if block.kind != Kind::Markdown {
                return true;
            }
            let words = block.text.trim();
            let found = rest.split_once(words).or_else(|| answer.split_once(words));
            if let Some((_, after)) = found {
                rest = after;
            }
            found.is_none()
        });
        self.blocks.append(&mut tail);
        self.stream = None;
        self.touch();
    }

    /// Adds to the text that is streaming in.
    pub fn append(&mut self, kind: Kind, text: &str) {
        if self.stream.is_none() || self.blocks.last().is_none_or(|last| last.kind != kind) {
            self.push(kind, "");
        }
        let mut stream = self.stream.take().unwrap_or_default();
        for mut line in text.split_inclusive('\n') {
            while !line.is_empty() {
                let (piece, rest) = line.split_at(line.ceil_char_boundary(BLOCK_BYTES));
                self.append_within_line(piece, &mut stream);
                line = rest;
            }
        }
        self.stream = Some(stream);
    }

    fn append_within_line(&mut self, piece: &str, stream: &mut Stream) {
        let at_line_start = stream.line_start == self.last().text.len();
        let new_paragraph = stream.after_blank && stream.fence.is_none() && !piece.starts_with(char::is_whitespace);
        if at_line_start && (new_paragraph || stream.line_start > BLOCK_BYTES) {
            self.cut(stream.line_start, !stream.after_blank || stream.fence.is_some(), stream);
        } else if self.last().text.len() - stream.line_start > BLOCK_BYTES {
            let line = &self.last().text[stream.line_start..];
            let cut = line.rfind(' ').filter(|&space| space > BLOCK_BYTES / 2).map_or(line.len(), |space| space + 1);
            self.cut(stream.line_start + cut, true, stream);
        }
        let revision = self.touch();
        let block = self.last();
        block.text += piece;
        block.revision = revision;
        if piece.ends_with('\n') {
            stream.finish_line(&block.text);
        }
    }

    fn cut(&mut self, at: usize, joined: bool, stream: &mut Stream) {
        let revision = self.touch();
        let block = self.last();
        let rest = block.text.split_off(at);
        block.revision = revision;
        let kind = block.kind;
        let opening = stream.fence.clone().or_else(|| if joined { table_head(block) } else { None });
        self.add(kind, rest, joined, opening);
        stream.line_start = 0;
    }

    fn add(&mut self, kind: Kind, text: String, joined: bool, opening: Option<String>) {
        let revision = self.touch();
        self.blocks.push(Block { kind, text, joined, opening, revision });
    }

    fn last(&mut self) -> &mut Block {
        self.blocks.last_mut().expect("a stream has a block")
    }
}

impl Stream {
    fn finish_line(&mut self, text: &str) {
        let whole = &text[self.line_start..];
        let line = whole.trim();
        self.after_blank = line.is_empty();
        self.line_start = text.len();
        let open = self.fence.as_deref().and_then(|opening| fence_after(None, opening));
        match (open, fence_after(open, line)) {
            (None, Some(_)) => self.fence = Some(whole.trim_start().to_owned()),
            (Some(_), None) => self.fence = None,
            _ => {}
        }
    }
}

/// The header of the table that a block holds, for the block that carries the table on.
fn table_head(block: &Block) -> Option<String> {
    let text = block.opening.as_deref().unwrap_or(&block.text);
    let mut lines = text.split_inclusive('\n');
    let (names, rule) = lines.next().zip(lines.next())?;
    let is_rule = rule.contains('|') && rule.contains('-') && rule.chars().all(|c| "|-: \r\n".contains(c));
    is_rule.then(|| format!("{names}{rule}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn streamed(text: &str, piece: usize) -> Feed {
        let mut feed = Feed::default();
        let chars: Vec<char> = text.chars().collect();
        chars.chunks(piece).for_each(|piece| feed.append(Kind::Markdown, &piece.iter().collect::<String>()));
        feed
    }

    #[test]
    fn paragraphs_become_blocks_but_code_and_list_items_stay_whole() {
        let text = "One\n\n```\na\n\nb\n```\n\n- item\n\n  more\n\nEnd";
        for piece in [1, 3, 1000] {
            let feed = streamed(text, piece);
            let texts: Vec<&str> = feed.blocks().iter().map(|block| block.text.as_str()).collect();
            assert_eq!(texts, ["One\n\n", "```\na\n\nb\n```\n\n", "- item\n\n  more\n\n", "End"]);
        }
    }

    #[test]
    fn no_block_grows_without_bound_and_no_text_is_lost() {
        let code = format!("```rust\n{}```\n", "let x = 1;\n".repeat(2000));
        for text in [code.clone(), "語".repeat(20_000), "word ".repeat(10_000)] {
            for piece in [7, 100_000] {
                let feed = streamed(&text, piece);
                assert!(feed.blocks().iter().all(|block| block.text.len() < 4 * BLOCK_BYTES));
                assert_eq!(feed.blocks().iter().map(|block| block.text.as_str()).collect::<String>(), text);
            }
        }
        assert_eq!(streamed(&code, 7).blocks()[2].opening.as_deref(), Some("```rust\n"));
    }
}
