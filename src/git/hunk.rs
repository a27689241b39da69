//! The line numbers within a hunk of a unified diff.

/// The numbers that the next line has in the old file and in the new.
#[derive(Clone, Copy, Default)]
pub struct LineNumbers {
    pub old: u32,
    pub new: u32,
}

impl LineNumbers {
    /// From a header such as `@@ -4,3 +4,5 @@`.
    pub fn from_header(header: &str) -> Option<Self> {
        let start =
            |sign| header.split(' ').find_map(|range| range.strip_prefix(sign)?.split(',').next()?.parse().ok());
        Some(Self { old: start('-')?, new: start('+')? })
    }

    /// Moves past a line, and returns its number in each file that has it.
    pub fn advance(&mut self, line: &str) -> (Option<u32>, Option<u32>) {
        let take = |next: &mut u32, sign| {
            line.starts_with([' ', sign]).then(|| std::mem::replace(next, next.saturating_add(1)))
        };
        (take(&mut self.old, '-'), take(&mut self.new, '+'))
    }
}
