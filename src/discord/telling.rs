//! What a run looks like in a channel. Nothing here talks to Discord.

use std::path::Path;

use jiff::Timestamp;

use super::buttons::{Act, Button};
use super::rest::Post;
use super::secrets::masked_command;
use super::{MessageId, digest};
use crate::model::{
    Cause, Choice, Error, Event, Finding, Note, Outcome, Pause, Record, RunSpec, RunState, Sent, StepState, Turn,
    Usage, format, text,
};
use crate::workflow::{ask, room, round_table};

const TOOLS_SHOWN: usize = 5;
const PERMISSION: &str = "permission/";
const RESUME: &str = "resume/";

pub fn trouble(error: &Error) -> String {
    let hint = error.hint.as_ref().map(|hint| format!("\n-# {hint}")).unwrap_or_default();
    format!("⚠️ {error}{hint}")
}

pub struct Story {
    spec: RunSpec,
    pub state: RunState,
    pub records: usize,
    /// The number of the record with which its latest host began.
    pub started: usize,
    /// When the latest step opened, and each seat and tool that it has seen.
    opened: Timestamp,
    tools: Vec<(String, String)>,
    /// The number of the latest record in which a person refused a permission.
    refusal: Option<usize>,
}

impl Story {
    pub fn new(spec: RunSpec) -> Self {
        Self {
            opened: spec.created,
            spec,
            state: RunState::default(),
            records: 0,
            started: 0,
            tools: vec![],
            refusal: None,
        }
    }

    pub fn is_room(&self) -> bool {
        self.spec.workflow == room::NAME
    }

    /// Returns false for a record that it has had.
    pub fn take(&mut self, record: &Record) -> bool {
        if record.seq < self.records {
            return false;
        }
        self.state.apply(record);
        self.records = record.seq + 1;
        match &record.event {
            Event::Started => self.started = record.seq,
            Event::StepOpened(_) => (self.opened, self.tools) = (record.at, vec![]),
            Event::GateClosed { gate, decision }
                if gate.starts_with(PERMISSION) && decision.choice == Choice::Refuse =>
            {
                self.refusal = Some(record.seq)
            }
            Event::Using { seat, tool } => self.tools.push((seat.clone(), tool.clone())),
            _ => {}
        }
        true
    }

    fn is_calling(&self) -> bool {
        self.state.seats.keys().any(|seat| self.state.is_running(seat))
    }

    pub fn is_typing(&self) -> bool {
        self.is_calling() && self.state.gates.is_empty()
    }

    pub fn only_waits(&self) -> bool {
        !self.state.gates.is_empty() && self.state.steering.is_empty() && self.state.open_steps().next().is_none()
    }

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
            Event::Noted { note: Note::Message { seat, text }, .. } => {
                format!("🖥️ From the dashboard, to {}:\n{text}", self.state.label(seat))
            }
            Event::TakenOver { seat } => {
                format!("🖥️ {} is taken over in a terminal, and waits to be handed back.", self.state.label(seat))
            }
            Event::Noted { note: Note::Say { title, markdown }, .. } => format!("## {title}\n{markdown}"),
            // The request's own message shows that it was refused.
            Event::Noted { note: Note::Warning(_), .. } if self.refusal.is_some_and(|seq| seq + 2 == self.records) => {
                return None;
            }
            Event::Noted { note: Note::Warning(warning), .. } => format!("⚠️ {}", masked_command(warning)),
            Event::Noted { note: Note::Findings(findings), key } if key.contains("/shown") => listed(findings),
            Event::Noted { note: Note::Sent(sent), .. } => return Some(as_sent(sent)),
            Event::Finished(outcome) => return Some(self.ending(outcome)),
            _ => return None,
        };
        (!text.is_empty()).then(|| text.into())
    }

    /// A moderator's and a reviewer's answers are data, which the workflow's notes put into words.
    fn is_for_people(&self, turn: &Turn) -> bool {
        let is_panelist = self.state.seats.get(&turn.seat).is_some_and(|held| held.seat.is_panelist());
        let is_aside = self.state.steps.get(&turn.step).is_some_and(|step| step.step.aside);
        !self.is_room() && (is_aside || is_panelist && [round_table::NAME, ask::NAME].contains(&&*self.spec.workflow))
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
                return Some("-# The turn ended with no words.".to_owned().into());
            }
            Some((turn, None)) => return Some(turn.text.clone().into()),
            Some((turn, Some(Cause::Cancelled))) if !turn.text.trim().is_empty() => {
                format!("⏹️ Interrupted. It had got this far:\n{}", turn.text)
            }
            None | Some((_, Some(Cause::Cancelled))) => "⏹️ Interrupted.".to_owned(),
            Some((turn, _)) => self.failure(turn)?,
        };
        let again = room::number_of(&step.step.key)
            .filter(|_| !step.stopped)
            .map(|number| self.button("Try again", Act::Again(number)));
        Some(Post { buttons: again.into_iter().collect(), ..text.into() })
    }

    fn ending(&self, Outcome { status, report, error, .. }: &Outcome) -> Post {
        let figures =
            [vec![format::plural(self.state.calls as usize, "call")], format::usage(self.state.usage)].concat();
        let text = match error {
            Some(error) => masked_command(&trouble(error)),
            None if self.is_room() => "The conversation was ended. The next message begins a new one.".to_owned(),
            None => format!("The run is {status}.\n-# {}", figures.join(" · ")),
        };
        let transcript = self.state.transcript.as_deref().and_then(|path| attached(path).ok());
        let report = || (!report.is_empty()).then(|| ("result.md".to_owned(), report.clone().into_bytes()));
        Post { files: transcript.or_else(report).into_iter().collect(), ..text.into() }
    }

    fn button(&self, label: &str, act: Act) -> Button {
        Button::new(label, &self.spec.id, act)
    }

    /// The key of the step that is being worked on, and a message that shows it.
    pub fn progress(&self) -> Option<(String, Post)> {
        let open = self.state.open_steps().next().filter(|_| self.state.is_live())?;
        let (key, since) = (open.step.key.clone(), self.opened.as_second());
        let tool = |tool: &str| format!("`{}`", text::one_line(&masked_command(tool), 100).replace('`', "'"));
        let (mut text, buttons);
        if self.is_room() {
            text = format!("⏳ **{}** is working; it began <t:{since}:R>", self.state.label(open.step.seats.first()?));
            let latest = &self.tools[self.tools.len().saturating_sub(TOOLS_SHOWN)..];
            text.extend(latest.iter().map(|(_, used)| format!("\n-# ▸ {}", tool(used))));
            buttons = vec![self.button("Interrupt", Act::Interrupt(digest(&key)))];
        } else {
            text = format!("⏳ **{}**, begun <t:{since}:R>", open.step.title);
            for (seat, call) in &open.calls {
                let doing = match (call.running_since, &call.last) {
                    (Some(_), _) => self
                        .tools
                        .iter()
                        .rfind(|(user, _)| user == seat)
                        .map_or("working".to_owned(), |(_, used)| tool(used)),
                    (None, Some(turn)) => {
                        turn.failure.as_ref().map_or("answered".to_owned(), |_| turn.status().to_string())
                    }
                    (None, None) => "waiting".to_owned(),
                };
                text += &format!("\n-# {}: {doing}", self.state.label(seat));
            }
            let steer = (!self.state.upcoming.is_empty()).then(|| self.button("Steer", Act::Steer));
            buttons = steer.into_iter().chain([self.button("Stop", Act::Stop)]).collect();
        }
        Some((key, Post { buttons, ..text.into() }))
    }

    /// What a step's progress message shrinks to.
    pub fn epitaph(&self, key: &str) -> String {
        let step = &self.state.steps[key];
        let turns = || step.calls.values().filter_map(|call| call.last.as_ref());
        let mut usage = Usage::default();
        step.calls.values().for_each(|call| usage += call.usage);
        let seconds = turns().map(|turn| turn.seconds).reduce(f64::max).map(format::duration);
        let tools = Some(turns().map(|turn| turn.tools.len()).sum())
            .filter(|&count| count > 0)
            .map(|count| format::plural(count, "tool call"));
        let figures: Vec<String> =
            [step.step.title.clone()].into_iter().chain(seconds).chain(tools).chain(format::usage(usage)).collect();
        format!("-# {}", figures.join(" · "))
    }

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

/// Discord ends a code block at any three backticks, however it was opened.
pub fn verbatim(text: &str) -> String {
    format!("```\n{}\n```", text.trim_end().replace("``", "`\u{200b}`\u{200b}"))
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
