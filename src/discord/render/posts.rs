//! The messages that stay as they were posted: answers, notes, failures and the end.

use std::path::Path;

use super::{RunView, error_text};
use crate::discord::MessageId;
use crate::discord::buttons::Act;
use crate::discord::rest::Post;
use crate::discord::secrets::masked_command;
use crate::model::{Cause, Event, Finding, Note, Outcome, Sent, StepKind, StepState, Turn, format};
use crate::workflow::room;

impl RunView {
    /// What to say of the event that it has just taken.
    pub fn post_for(&self, event: &Event) -> Option<Post> {
        let text = match event {
            Event::Started if self.started == 0 && !self.is_room() => {
                format!("**{}**\n-# `magui attach {}` shows this run in a terminal.", self.spec.title, self.spec.id)
            }
            Event::CallEnded(turn) if self.is_for_people(turn) => {
                format!("### {}\n{}", self.state.label(&turn.seat), turn.answer()?)
            }
            Event::StepClosed { step, .. } if self.is_room() => return self.reply(&self.state.steps[step]),
            Event::StepClosed { step, .. } => {
                let turns = self.state.steps[step].calls.values().filter_map(|call| call.last.as_ref());
                turns
                    .filter(|turn| turn.cause() != Some(Cause::Cancelled))
                    .filter_map(|turn| self.failure(turn))
                    .collect()
            }
            Event::Steered(steer) if self.is_room() => format!("🖥️ From the dashboard:\n{}", steer.text),
            Event::Steered(steer) => {
                let to = steer.to.as_ref().map(|seat| format!(" for {}", self.state.label(seat)));
                format!("🧭 Steering{}:\n{}", to.unwrap_or_default(), steer.text)
            }
            Event::SteersGiven(given) if !self.is_room() => {
                format!("🧭 {} has the steer.", self.state.label(&given.seat))
            }
            Event::Noted { note: Note::Message { seat, text }, .. } => {
                format!("🖥️ From the dashboard, to {}:\n{text}", self.state.label(seat))
            }
            Event::TakenOver { seat } => {
                format!("🖥️ {} is taken over in a terminal, and waits to be handed back.", self.state.label(seat))
            }
            Event::Noted { note: Note::Say { title, markdown, .. }, .. } => format!("## {title}\n{markdown}"),
            // The request's own message shows that it was refused.
            Event::Noted { note: Note::Warning(_), .. } if self.refusal.is_some_and(|seq| seq + 2 == self.records) => {
                return None;
            }
            Event::Noted { note: Note::Warning(warning), .. } => format!("⚠️ {}", masked_command(warning)),
            Event::Noted { note: Note::Findings(findings), .. } if findings.is_final => listed(&findings.list),
            Event::Noted { note: Note::Sent(sent), .. } => return Some(as_sent(sent)),
            Event::Finished(outcome) => return Some(self.ending(outcome)),
            _ => return None,
        };
        (!text.is_empty()).then(|| text.into())
    }

    /// A moderator's and a reviewer's answers are data, which the workflow's notes put into words.
    fn is_for_people(&self, turn: &Turn) -> bool {
        let step = self.state.steps.get(&turn.step).map(|open| &open.step);
        let is_panelist = self.state.seats.get(&turn.seat).is_some_and(|held| held.seat.is_panelist());
        !self.is_room() && step.is_some_and(|step| step.aside || is_panelist && step.kind == StepKind::Opinion)
    }

    fn failure(&self, turn: &Turn) -> Option<String> {
        let failure = turn.failure.as_ref()?.to_string();
        Some(format!("⚠️ {} gave no answer: {}\n", self.state.label(&turn.seat), masked_command(&failure)))
    }

    /// How a room's turn ended.
    fn reply(&self, step: &StepState) -> Option<Post> {
        let turn = step.calls.values().next().and_then(|call| call.last.as_ref());
        let text = match turn.map(|turn| (turn, turn.cause())) {
            Some((_, None)) if self.state.sent_in_turn => return None,
            Some((turn, None)) if turn.text.trim().is_empty() => {
                return Some("-# The turn ended without an answer.".to_owned().into());
            }
            Some((turn, None)) => return Some(turn.text.clone().into()),
            Some((turn, Some(Cause::Cancelled))) if !turn.text.trim().is_empty() => {
                format!("⏹️ Interrupted. It had got this far:\n{}", turn.text)
            }
            None | Some((_, Some(Cause::Cancelled))) => "⏹️ Interrupted.".to_owned(),
            Some((turn, _)) => self.failure(turn)?,
        };
        let again = match room::number_of(&step.step.key) {
            Some(number) if !step.stopped => Some(self.button("Try again", Act::Again(number))),
            _ => None,
        };
        Some(Post { buttons: again.into_iter().collect(), ..text.into() })
    }

    fn ending(&self, Outcome { status, report, error, .. }: &Outcome) -> Post {
        let figures =
            [vec![format::plural(self.state.calls as usize, "call")], format::usage(self.state.usage)].concat();
        let text = match error {
            Some(error) => masked_command(&error_text(error)),
            None if self.is_room() => "The conversation was ended. The next message begins a new one.".to_owned(),
            None => format!("The run is {status}.\n-# {}", figures.join(" · ")),
        };
        let transcript = self.state.transcript.as_deref().and_then(|path| attached(path).ok());
        let report = || (!report.is_empty()).then(|| ("result.md".to_owned(), report.clone().into_bytes()));
        Post { files: transcript.or_else(report).into_iter().collect(), ..text.into() }
    }
}

fn listed(findings: &[Finding]) -> String {
    let line = |finding: &Finding| {
        let Finding { id, severity, title, .. } = finding;
        format!("\n{id}. **{severity}**, {}: {title} {}", finding.state_in_words(), finding.place())
    };
    format!("## Findings{}", findings.iter().map(line).collect::<String>())
}

fn as_sent(Sent { text, files, reply }: &Sent) -> Post {
    let mut post = Post { reply: reply.map(MessageId::from), ..text.clone().into() };
    for file in files {
        match attached(file) {
            Ok(file) => post.files.push(file),
            Err(error) => post.text += &format!("\n⚠️ {} cannot be read: {error}", file.display()),
        }
    }
    post
}

fn attached(path: &Path) -> std::io::Result<(String, Vec<u8>)> {
    Ok((path.file_name().unwrap_or_default().to_string_lossy().into_owned(), std::fs::read(path)?))
}
