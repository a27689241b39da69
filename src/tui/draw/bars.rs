//! The header, the question that the run is asking, and the footer.

use jiff::Timestamp;
use ratatui::layout::Rect;
use ratatui::widgets::Widget;

use super::{Words, line, width, words};
use crate::config::{Action, Role};
use crate::model::{Pause, Status, format, text};
use crate::tui::dashboard::Dashboard;
use crate::tui::markdown::{glyphs, wrap};

/// The title keeps this much, before the figures beside it give way.
const SHORTEST_TITLE: usize = 26;

impl Dashboard {
    pub fn draw_header(&mut self, area: Rect) {
        let (spec, state, room) = (&self.board.spec, self.board.state(), usize::from(area.width));
        let (status, role) = match state.status() {
            Status::Running if state.stop_pending => ("● stopping".to_owned(), Role::Warning),
            Status::Running => (format!("● {}", state.phases.last().map_or("running", String::as_str)), Role::Busy),
            Status::Waiting => ("◆ your turn".to_owned(), Role::Accent),
            Status::Interrupted => ("‖ interrupted".to_owned(), Role::Warning),
            Status::Done => ("✓ done".to_owned(), Role::Ok),
            Status::Stopped => ("■ stopped".to_owned(), Role::Warning),
            Status::Failed => ("✗ failed".to_owned(), Role::Error),
        };
        let hidden = self.board.panes().len().saturating_sub(self.arrangement.panes.len());
        let hidden = (hidden > 0).then(|| format!("{hidden} hidden"));
        let figures = hidden
            .into_iter()
            .chain([format::clock(state.elapsed_seconds(Timestamp::now()))])
            .chain(format::usage(state.usage));
        let mut right: Words =
            [(status, role)].into_iter().chain(figures.map(|figure| (format!(" · {figure}"), Role::Muted))).collect();

        let mut left = words(" magui ", Role::Bar);
        left.extend(spec.demo.then(|| (" DEMO: no model called ·".to_owned(), Role::Warning)));
        while right.len() > 1 && width(&left) + SHORTEST_TITLE + width(&right) > room {
            right.pop();
        }
        let spare = room.saturating_sub(width(&right) + 2);
        let title = words(format!(" {}", spec.title), Role::Heading);
        let workflow = words(format!(" {} ·", spec.workflow), Role::Muted);
        if width(&left) + width(&workflow) + width(&title).min(2 * SHORTEST_TITLE) <= spare {
            left.extend(workflow);
        }
        line(&[left, title].concat(), spare, &self.settings.theme).render(area, &mut self.buffer);
        line(&right, room, &self.settings.theme)
            .right_aligned()
            .render(Rect { width: area.width - 1, ..area }, &mut self.buffer);
    }

    /// Draws at the bottom of `body`, and returns the rows that it took.
    pub fn draw_question(&mut self, body: Rect) -> u16 {
        let (spec, state) = (&self.board.spec, self.board.state());
        let transcript = state.transcript.as_ref().map(|path| path.strip_prefix(&spec.dir).unwrap_or(path).display());
        let (mark, question, role) = match (state.gates.first(), state.paused, transcript) {
            (Some(gate), ..) => ("◆", gate.question.clone(), Role::Heading),
            (_, Some(Pause::Interrupted | Pause::Idle), _) => {
                ("‖", format!("`magui resume {}` carries on.", spec.id), Role::Warning)
            }
            (.., Some(path)) if !state.is_live() => ("■", format!("Transcript: {path}"), Role::Muted),
            _ => return 0,
        };
        let question = glyphs(&text::printable(&question), role.into());
        let rows = wrap(&question, body.width.saturating_sub(4).max(2).into());
        let height = rows.len().min((body.height * 2 / 3).into());
        for (number, row) in rows.iter().take(height).enumerate() {
            let mut text: String = row.iter().map(|&(c, _)| c).collect();
            if number + 1 == height && rows.len() > height {
                text = format!("… and {} that do not fit", format::plural(rows.len() - number, "row"));
            }
            let words = vec![(format!(" {} ", if number == 0 { mark } else { " " }), Role::Accent), (text, role)];
            let area = Rect { y: body.bottom() - (height - number) as u16, height: 1, ..body };
            line(&words, area.width.into(), &self.settings.theme).render(area, &mut self.buffer);
        }
        height as u16
    }

    pub fn draw_footer(&mut self, area: Rect) {
        let live = self.board.state().is_live();
        let owned = |offers: &[(Action, &str)]| {
            offers.iter().map(|&(action, label)| (action, label.to_owned())).collect::<Vec<_>>()
        };
        let zoom = (Action::Zoom, if self.zoomed { "unzoom" } else { "zoom" });
        let offers = match &self.overlay {
            Some(overlay) => owned(&overlay.offers()),
            None if live => [
                self.offers(),
                owned(&[
                    (Action::Detach, "detach"),
                    (Action::Focus, "focus"),
                    zoom,
                    (Action::Leave, "leave"),
                    (Action::Help, "help"),
                ]),
            ]
            .concat(),
            None => owned(&[
                (Action::Leave, "leave"),
                (Action::Focus, "focus"),
                zoom,
                (Action::ScrollDown, "scroll"),
                (Action::Help, "help"),
            ]),
        };
        let keymap = &self.settings.keymap;
        let mut items: Vec<Words> = offers
            .into_iter()
            .filter_map(|(action, label)| {
                Some(vec![(format!(" {}", keymap.label(action)?), Role::Key), (format!(" {label} "), Role::Text)])
            })
            .collect();
        // The last one stays, since help leads to the rest.
        while items.len() > 2 && items.iter().map(width).sum::<usize>() > area.width.into() {
            items.remove(items.len() - 2);
        }
        line(&items.concat(), area.width.into(), &self.settings.theme).render(area, &mut self.buffer);
    }
}
