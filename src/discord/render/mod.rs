//! What a run looks like in a channel. Nothing here talks to Discord.

mod posts;
mod progress;
mod questions;

use std::collections::HashMap;

use jiff::Timestamp;

use super::buttons::{Act, Button};
use crate::model::{Choice, Error, Event, GateKind, Record, RunSpec, RunState};
use crate::workflow::room;

pub fn error_text(error: &Error) -> String {
    let hint = error.hint.as_ref().map(|hint| format!("\n-# {hint}")).unwrap_or_default();
    format!("⚠️ {error}{hint}")
}

/// A run, as far as its records have been taken in.
pub struct RunView {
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
    /// What each gate was about, by its key.
    gates: HashMap<String, GateKind>,
}

impl RunView {
    pub fn new(spec: RunSpec) -> Self {
        Self {
            opened: spec.created,
            spec,
            state: RunState::default(),
            records: 0,
            started: 0,
            tools: vec![],
            refusal: None,
            gates: HashMap::new(),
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
            Event::GateOpened(gate) => _ = self.gates.insert(gate.key.clone(), gate.kind.clone()),
            Event::GateClosed { gate, decision } if decision.choice == Choice::Refuse => match self.gates.get(gate) {
                Some(GateKind::Permission { .. } | GateKind::Sandbox { .. }) => self.refusal = Some(record.seq),
                Some(
                    GateKind::Proceed
                    | GateKind::Table
                    | GateKind::Deliver
                    | GateKind::Budget
                    | GateKind::UsageLimit { .. }
                    | GateKind::Question { .. }
                    | GateKind::LongTurn { .. },
                )
                | None => {}
            },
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
        !self.state.gates.is_empty()
            && self.state.waiting_steers().next().is_none()
            && self.state.open_steps().next().is_none()
    }

    fn button(&self, label: &str, act: Act) -> Button {
        Button::new(label, &self.spec.id, act)
    }
}

/// Discord ends a code block at any three backticks, however it was opened.
pub fn verbatim(text: &str) -> String {
    format!("```\n{}\n```", text.trim_end().replace("``", "`\u{200b}`\u{200b}"))
}
