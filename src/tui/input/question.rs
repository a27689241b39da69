//! Answering an agent's multiple-choice question.

use std::collections::BTreeSet;

use crate::config::{Action, Key};
use crate::model::{Choice, Gate, Question, text};
use crate::tui::dashboard::Dashboard;
use crate::tui::editor::Purpose;
use crate::tui::overlay::Overlay;

/// How far this viewer has got with one question.
#[derive(Clone, Default)]
pub struct Answering {
    gate: String,
    /// One past the last option is the row for an answer of one's own.
    pub cursor: usize,
    pub ticked: BTreeSet<usize>,
}

impl Dashboard {
    pub fn answering(&self, gate: &Gate) -> Answering {
        if self.view_state.answering.gate == gate.key {
            self.view_state.answering.clone()
        } else {
            Answering { gate: gate.key.clone(), ..Answering::default() }
        }
    }

    /// The question that the keys are for. While a page is open, they are the page's.
    pub fn open_question(&self) -> Option<(Gate, Question)> {
        if self.view_state.page.is_some() {
            return None;
        }
        let state = self.view_model.state();
        let gate = state.gates.first()?;
        let question = gate.kind.question()?;
        Some((gate.clone(), question.clone()))
    }

    /// Returns whether the key was the question's.
    pub(super) fn take_in_question(&mut self, key: Key) -> bool {
        let Some((gate, question)) = self.open_question() else { return false };
        let keymap = self.settings.keymap.clone();
        let mut answering = self.answering(&gate);
        let own_row = question.options.len();
        let digit = keymap.keys(Action::Focus).iter().position(|&bound| bound == key);
        if keymap.is(key, Action::ScrollUp) {
            answering.cursor = answering.cursor.saturating_sub(1);
        } else if keymap.is(key, Action::ScrollDown) {
            answering.cursor = own_row.min(answering.cursor + 1);
        } else if let Some(row) = digit {
            if row <= own_row {
                answering.cursor = row;
                self.choose_row(&gate, &question, &mut answering);
            }
        } else if question.multiple && keymap.is(key, Action::Toggle) {
            self.choose_row(&gate, &question, &mut answering);
        } else if keymap.is(key, Action::Submit) {
            self.submit_rows(&gate, &question, &answering);
        } else {
            return false;
        }
        self.view_state.answering = answering;
        true
    }

    /// Ticks or unticks the row at the cursor where several may be chosen, and otherwise answers with it.
    fn choose_row(&mut self, gate: &Gate, question: &Question, answering: &mut Answering) {
        if !question.multiple || answering.cursor == question.options.len() {
            self.submit_rows(gate, question, answering);
        } else if !answering.ticked.remove(&answering.cursor) {
            answering.ticked.insert(answering.cursor);
        }
    }

    fn submit_rows(&mut self, gate: &Gate, question: &Question, answering: &Answering) {
        if answering.cursor == question.options.len() {
            self.type_answer(gate);
        } else if answering.ticked.is_empty() {
            self.send_answer(&gate.key, question.answer_with([answering.cursor]));
        } else {
            self.send_answer(&gate.key, question.answer_with(answering.ticked.iter().copied()));
        }
    }

    /// Opens a box that starts with the options ticked so far.
    pub(super) fn type_answer(&mut self, gate: &Gate) {
        let Some(question) = gate.kind.question() else { return };
        let ticked = question.answer_with(self.answering(gate).ticked);
        self.open_editor(&text::one_line(&question.text, 200), Purpose::Answer { gate: gate.key.clone() }, "");
        if let Some(Overlay::Editor(editor)) = &mut self.view_state.overlay {
            editor.replace(&ticked);
        }
    }

    pub fn send_answer(&mut self, gate: &str, answer: String) {
        let open = self.view_model.state().gates.iter().find(|open| open.key == gate).cloned();
        match open.map(|open| open.decide(Choice::Answer, Some(answer))) {
            Some(Ok(command)) => self.send(command),
            Some(Err(_)) => self.tell("The answer is empty, so it was not sent."),
            None => self.tell("That question is no longer asked, so the answer was not sent."),
        }
    }
}
