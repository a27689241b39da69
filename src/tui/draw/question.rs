//! The rows above the footer: what the run is asking, or how it has ended.

use ratatui::layout::Rect;
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use super::{Words, line};
use crate::config::{Action, ThemeRole};
use crate::model::{Gate, Question, QuestionOption, format, text};
use crate::tui::dashboard::Dashboard;
use crate::tui::markdown::{glyphs, wrap};
use crate::tui::pages::Subject;

impl Dashboard {
    /// Draws at the bottom of `body`, and returns the rows that it took.
    pub fn draw_question(&mut self, body: Rect) -> u16 {
        let width = usize::from(body.width.saturating_sub(4).max(2));
        let height = usize::from(body.height);
        let gate = self.view_model.state().gates.first().cloned();
        let rows = match &gate {
            Some(gate) if let Some((_, question)) = self.open_question() => {
                self.multiple_choice(gate, &question, width, height * 2 / 3)
            }
            Some(gate) => self.asked(gate, width, height * 2 / 3),
            None => at_most(self.ending(width), height / 3, ""),
        };
        for (words, area) in rows.iter().rev().zip(body.rows().rev()) {
            line(words, area.width.into(), &self.settings.theme).render(area, &mut self.buffer);
        }
        rows.len().min(height) as u16
    }

    fn asked(&self, gate: &Gate, width: usize, most: usize) -> Vec<Words> {
        // The page has all of it, and needs the room.
        let is_on_page = self.view_state.page.as_ref().is_some_and(|page| page.subject == Subject::Question);
        if is_on_page {
            return marked("◆", &text::one_line(&gate.question, width), ThemeRole::Heading, width);
        }
        let hint = self.settings.keymap.label(Action::Question).map(|key| format!(": {key} shows all"));
        at_most(marked("◆", &gate.question, ThemeRole::Heading, width), most, &hint.unwrap_or_default())
    }

    /// Where it does not all fit, only the option at the cursor is shown whole, and the options scroll.
    fn multiple_choice(&self, gate: &Gate, question: &Question, width: usize, most: usize) -> Vec<Words> {
        let answering = self.answering(gate);
        let digits = self.settings.keymap.keys(Action::Focus);
        let own = QuestionOption { label: "Type your own answer".to_owned(), description: String::new() };
        let mut options: Vec<Vec<Words>> = vec![];
        for (index, option) in question.options.iter().chain([&own]).enumerate() {
            let is_pointed = index == answering.cursor;
            let pointer = if is_pointed { '▸' } else { ' ' };
            let digit = digits.get(index).map_or(" ".to_owned(), ToString::to_string);
            let tick = if !question.multiple || index == question.options.len() {
                ""
            } else if answering.ticked.contains(&index) {
                "[x] "
            } else {
                "[ ] "
            };
            options.push(option_rows(&format!("   {pointer} {digit} {tick}"), option, is_pointed, width + 3));
        }

        let option_height: usize = options.iter().map(Vec::len).sum();
        let mut rows = self.asked(gate, width, most.saturating_sub(option_height).max(most / 2));
        let room = most.saturating_sub(rows.len()).max(1);
        if option_height > room {
            let others = options.iter_mut().enumerate().filter(|(index, _)| *index != answering.cursor);
            for (_, option) in others.filter(|(_, option)| option.len() > 1) {
                option.truncate(1);
                option[0].push(("…".to_owned(), ThemeRole::Muted));
            }
        }
        let pointed_start: usize = options[..answering.cursor].iter().map(Vec::len).sum();
        let pointed_end = pointed_start + options[answering.cursor].len();
        // One row is left for saying that more follow.
        let first = (pointed_end + 2).min(options.iter().map(Vec::len).sum()).saturating_sub(room).min(pointed_start);
        rows.extend(at_most(options.into_iter().flatten().skip(first).collect(), room, ""));
        rows
    }

    /// Whatever is cut short here is printed whole when the user leaves.
    fn ending(&self, width: usize) -> Vec<Words> {
        let spec = &self.view_model.spec;
        let state = self.view_model.state();
        if state.paused.is_some() {
            return marked("‖", &format!("`magui resume {}` carries on.", spec.id), ThemeRole::Warning, width);
        }
        if self.view_state.page.is_some() {
            return vec![];
        }
        let Some(outcome) = &state.outcome else { return vec![] };
        let error = outcome.error.iter().flat_map(|error| {
            let hint = error.hint.iter().flat_map(|hint| marked(" ", hint, ThemeRole::Muted, width));
            marked("✗", &text::one_line(&error.message, width * 40), ThemeRole::Error, width).into_iter().chain(hint)
        });
        let transcript = state.transcript.iter().flat_map(|path| {
            let whole = format!("Transcript: {}", path.strip_prefix(&spec.dir).unwrap_or(path).display());
            let name = format!("Transcript: …/{}", path.file_name().unwrap_or_default().display());
            let is_short = whole.width() <= width || path.parent() == Some(&spec.dir);
            marked("■", if is_short { &whole } else { &name }, ThemeRole::Muted, width)
        });
        error.chain(transcript).collect()
    }
}

pub fn option_rows(lead: &str, option: &QuestionOption, is_pointed: bool, width: usize) -> Vec<Words> {
    let mut text =
        glyphs(&text::printable(&option.label), if is_pointed { ThemeRole::Key } else { ThemeRole::Text }.into());
    text.extend(glyphs(&format!("  {}", text::printable(&option.description)), ThemeRole::Muted.into()));
    let indent = " ".repeat(lead.width());
    let mut rows = vec![];
    for row in wrap(&text, width.saturating_sub(lead.width()).max(2)) {
        let mut words = vec![(if rows.is_empty() { lead } else { &indent }.to_owned(), ThemeRole::Key)];
        let runs = row.chunk_by(|a, b| a.1 == b.1);
        words.extend(runs.map(|run| (run.iter().map(|&(c, _)| c).collect(), run[0].1.role)));
        rows.push(words);
    }
    rows
}

pub fn at_most(mut rows: Vec<Words>, most: usize, hint: &str) -> Vec<Words> {
    if rows.len() > most.max(1) {
        let rest = format::plural(rows.drain(most.saturating_sub(1)..).count(), "row");
        rows.extend(marked(" ", &format!("… and {rest} that do not fit{hint}"), ThemeRole::Muted, usize::MAX));
    }
    rows
}

pub fn marked(mark: &str, text: &str, role: ThemeRole, width: usize) -> Vec<Words> {
    let text = glyphs(&text::printable(text), role.into());
    let marks = std::iter::once(mark).chain(std::iter::repeat(" "));
    let mark_role = if role == ThemeRole::Error { role } else { ThemeRole::Accent };
    let rows = wrap(&text, width).into_iter().zip(marks);
    rows.map(|(row, mark)| vec![(format!(" {mark} "), mark_role), (row.iter().map(|&(c, _)| c).collect(), role)])
        .collect()
}
