use std::collections::VecDeque;

/// The rows that scrolled off a screen, as styled text: a twentieth of what vt100's own cells would take.
#[derive(Default)]
pub struct History {
    rows: VecDeque<Box<str>>,
}

impl History {
    pub const ROWS: usize = 10_000;

    pub fn push(&mut self, row: &str) {
        if self.rows.len() == Self::ROWS {
            self.rows.pop_front();
        }
        self.rows.push_back(row.into());
    }

    pub fn last(&self, count: usize) -> impl Iterator<Item = &str> {
        self.rows.range(self.rows.len().saturating_sub(count)..).map(|row| &**row)
    }
}
