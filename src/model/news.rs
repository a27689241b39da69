//! What a run has to tell someone who has not been watching it.

use super::{Event, Note, Record, RunState, StepOutput};

#[derive(Default)]
pub struct News {
    /// What the workflow has told those watching since its last step, as Markdown.
    told: Vec<String>,
}

impl News {
    pub fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::StepOpened(_) => self.told.clear(),
            Event::Noted { note: Note::Say { title, markdown, .. }, .. } => {
                self.told.push(format!("## {title}\n\n{}", markdown.trim_end()));
            }
            _ => {}
        }
    }

    /// As `markdown`, but nothing in place of answers that end in data, such as a ranking.
    pub fn prose(&self, state: &RunState) -> String {
        let ends_in_data = state.steps.last().is_some_and(|(_, last)| last.step.output != StepOutput::Prose);
        if ends_in_data && self.told.is_empty() { String::new() } else { self.markdown(state) }
    }

    /// The workflow's latest words, or else the last step's answers.
    pub fn markdown(&self, state: &RunState) -> String {
        if !self.told.is_empty() {
            return self.told.join("\n\n");
        }
        let calls = state.steps.values().next_back().into_iter().flat_map(|step| step.calls.values());
        let turns = calls.filter_map(|call| call.last.as_ref());
        let answers = turns.filter_map(|turn| Some(format!("## {}\n\n{}", state.label(&turn.seat), turn.answer()?)));
        answers.collect::<Vec<_>>().join("\n\n")
    }
}
