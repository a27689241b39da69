//! The rows above the footer: what the run is asking, or how it has ended.

use ratatui::layout::Rect;
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use super::{Words, line};
use crate::config::Role;
use crate::model::{format, text};
use crate::tui::dashboard::Dashboard;
use crate::tui::markdown::{glyphs, wrap};

impl Dashboard {
    /// Draws at the bottom of `body`, and returns the rows that it took.
    pub fn draw_question(&mut self, body: Rect) -> u16 {
        let (width, height) = (usize::from(body.width.saturating_sub(4).max(2)), usize::from(body.height));
        let question = self.board.state().gates.first().map(|gate| gate.question.clone());
        let (mut rows, most) = match question {
            Some(question) => (marked("◆", &question, Role::Heading, width), height * 2 / 3),
            None => (self.ending(width), height / 3),
        };
        if rows.len() > most.max(1) {
            let rest = format::plural(rows.drain(most.saturating_sub(1)..).count(), "row");
            rows.extend(marked(" ", &format!("… and {rest} that do not fit"), Role::Muted, usize::MAX));
        }
        for (words, area) in rows.iter().rev().zip(body.rows().rev()) {
            line(words, area.width.into(), &self.settings.theme).render(area, &mut self.buffer);
        }
        rows.len().min(height) as u16
    }

    /// Whatever is cut short here is printed whole when the user leaves.
    fn ending(&self, width: usize) -> Vec<Words> {
        let (spec, state) = (&self.board.spec, self.board.state());
        if state.paused.is_some() {
            return marked("‖", &format!("`magui resume {}` carries on.", spec.id), Role::Warning, width);
        }
        let Some(outcome) = state.outcome.as_ref().filter(|_| self.sight.page.is_none()) else { return vec![] };
        let error = outcome.error.iter().flat_map(|error| {
            let hint = error.hint.iter().flat_map(|hint| marked(" ", hint, Role::Muted, width));
            marked("✗", &text::one_line(&error.message, width * 40), Role::Error, width).into_iter().chain(hint)
        });
        let transcript = state.transcript.iter().flat_map(|path| {
            let whole = format!("Transcript: {}", path.strip_prefix(&spec.dir).unwrap_or(path).display());
            let name = format!("Transcript: …/{}", path.file_name().unwrap_or_default().display());
            let is_short = whole.width() <= width || path.parent() == Some(&spec.dir);
            marked("■", if is_short { &whole } else { &name }, Role::Muted, width)
        });
        error.chain(transcript).collect()
    }
}

fn marked(mark: &str, text: &str, role: Role, width: usize) -> Vec<Words> {
    let (text, marks) =
        (glyphs(&text::printable(text), role.into()), std::iter::once(mark).chain(std::iter::repeat(" ")));
    let mark_role = if role == Role::Error { role } else { Role::Accent };
    let rows = wrap(&text, width).into_iter().zip(marks);
    rows.map(|(row, mark)| vec![(format!(" {mark} "), mark_role), (row.iter().map(|&(c, _)| c).collect(), role)])
        .collect()
}
