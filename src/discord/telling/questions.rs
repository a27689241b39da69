//! The messages with buttons that wait for a person.

use super::{PERMISSION, Story, verbatim};
use crate::discord::buttons::{Act, Button};
use crate::discord::rest::Post;
use crate::discord::secrets::masked_command;
use crate::model::{Choice, Pause};

const RESUME: &str = "resume/";

impl Story {
    /// Each thing that a person is being asked, by its key.
    pub fn questions(&self) -> Vec<(String, Post)> {
        let gates = self.state.gates.iter().filter(|gate| !gate.offers.is_empty()).map(|gate| {
            let mut buttons = Button::for_gate(&self.spec.id, gate);
            buttons.extend(
                (!self.is_room() && gate.label(Choice::Stop).is_none()).then(|| self.button("Stop", Act::Stop)),
            );
            // The command is shown as it is, so that no Markdown in it can hide a part.
            let text = match gate.question.split_once(" asks to: ").filter(|_| gate.key.starts_with(PERMISSION)) {
                Some((who, action)) => format!("🔐 **{who}** asks to:\n{}", verbatim(&masked_command(action))),
                None => format!("❓ {}", gate.question),
            };
            (gate.key.clone(), Post { buttons, ..text.into() })
        });
        let is_cut_short = !self.state.is_live() && (self.is_room() || self.state.paused != Some(Pause::Idle));
        let has_work = !self.is_room() || self.state.open_steps().next().is_some() || !self.state.steering.is_empty();
        let resume = (is_cut_short && has_work && self.state.is_resumable()).then(|| {
            let text =
                "⏸️ The run was cut short. Resume carries on, and asks again only what had no answer yet.".to_owned();
            (
                format!("{RESUME}{}", self.started),
                Post { buttons: vec![self.button("Resume", Act::Resume)], ..text.into() },
            )
        });
        gates.chain(resume).collect()
    }

    /// What became of a question that is not open. `None` if a resume would ask it again.
    pub fn answer_to(&self, key: &str) -> Option<String> {
        let words = match self.state.decisions.get(key).map(|decision| decision.choice) {
            Some(Choice::Answer) => "answered",
            Some(Choice::Continue) => "continued",
            Some(Choice::Edit) => "edited",
            Some(Choice::Redo) => "done again",
            Some(Choice::Allow) => "allowed",
            Some(Choice::Refuse) => "refused",
            Some(Choice::Finish) => "finished",
            Some(Choice::Stop) => "stopped",
            None if key.starts_with(RESUME) => "resumed",
            None if key.starts_with(PERMISSION) || !self.state.is_resumable() => "no longer asked",
            None => return None,
        };
        Some(words.to_owned())
    }
}
