//! The messages with buttons that wait for a person.

use super::{RunView, verbatim};
use crate::discord::buttons::{Act, Button};
use crate::discord::rest::Post;
use crate::discord::secrets::masked_command;
use crate::model::{Choice, Gate, GateKind, Pause, text};

const RESUME: &str = "resume/";
/// With who gave it, an answer has to fit on a button.
const MAX_ANSWER_COLUMNS: usize = 34;

impl RunView {
    /// Each thing that a person is being asked, by its key.
    pub fn questions(&self) -> Vec<(String, Post)> {
        let gates = self.state.gates.iter().filter(|gate| !gate.offers.is_empty()).map(|gate| {
            let mut buttons = Button::for_gate(&self.spec.id, gate);
            buttons.extend(
                (!self.is_room() && gate.label(Choice::Stop).is_none()).then(|| self.button("Stop", Act::Stop)),
            );
            (gate.key.clone(), Post { buttons, ..self.asking(gate).into() })
        });
        let is_cut_short = !self.state.is_live() && (self.is_room() || self.state.paused != Some(Pause::Idle));
        let has_work =
            !self.is_room() || self.state.open_steps().next().is_some() || self.state.waiting_steers().next().is_some();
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

    /// An agent's words are shown as they are, so that no Markdown in them can hide a part.
    fn asking(&self, gate: &Gate) -> String {
        match &gate.kind {
            GateKind::Permission { seat, action } => {
                format!("🔐 **{}** asks to:\n{}", self.state.label(seat), verbatim(&masked_command(action)))
            }
            GateKind::Question { seat, question } => {
                let options: String = question.options.iter().map(|option| format!("\n- {}", option.line())).collect();
                let asked = masked_command(&text::printable(&format!("{}\n{options}", question.text)));
                let reply = if self.is_room() { "\n-# You can also answer by replying to this message." } else { "" };
                format!("❓ **{}** asks:\n{}{reply}", self.state.label(seat), verbatim(&asked))
            }
            GateKind::Sandbox { .. } => format!("🔐 The sandbox asks:\n{}", verbatim(&masked_command(&gate.question))),
            GateKind::LongTurn { .. } | GateKind::UsageLimit { .. } => format!("⏳ {}", gate.question),
            GateKind::Proceed | GateKind::Table | GateKind::Deliver | GateKind::Budget => {
                format!("❓ {}", gate.question)
            }
        }
    }

    /// What became of a question that is not open. `None` if a resume would ask it again.
    pub fn answer_to(&self, key: &str) -> Option<String> {
        let kind = self.gates.get(key);
        let Some(decision) = self.state.decisions.get(key) else {
            // The relay's own question, which no gate stands behind.
            if kind.is_none() && key.starts_with(RESUME) {
                return Some("resumed".to_owned());
            }
            let ended_with_its_turn = kind.is_some_and(|kind| kind.seat().is_some());
            return (ended_with_its_turn || !self.state.is_resumable()).then(|| "no longer asked".to_owned());
        };
        let words = match decision.choice {
            Choice::Answer => {
                let answer = masked_command(decision.text.as_deref().unwrap_or_default());
                return Some(format!("answered: {}", text::one_line(&answer, MAX_ANSWER_COLUMNS)));
            }
            Choice::Continue if matches!(kind, Some(GateKind::UsageLimit { .. })) => "waiting for the reset",
            Choice::Continue => "continued",
            Choice::HandOver => "handed over",
            Choice::Edit => "edited",
            Choice::PullRequest => "on to a pull request",
            Choice::Redo => "done again",
            Choice::Allow => "allowed",
            Choice::AllowForRun => "allowed for this run",
            Choice::AllowForProject => "allowed for this project",
            Choice::Refuse => match kind {
                Some(GateKind::Question { .. }) => "skipped",
                Some(GateKind::LongTurn { .. }) => "the turn ended",
                Some(GateKind::UsageLimit { .. }) => "not waiting",
                Some(
                    GateKind::Proceed
                    | GateKind::Table
                    | GateKind::Deliver
                    | GateKind::Budget
                    | GateKind::Permission { .. }
                    | GateKind::Sandbox { .. },
                )
                | None => "refused",
            },
            Choice::Finish => "finished",
            Choice::Stop => "stopped",
        };
        Some(words.to_owned())
    }
}
