//! A task: a caller's view of one run, which has the same id.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::catalog::Catalog;
use super::request::RunRequest;
use super::wire::{Artifact, ArtifactUpdate, RpcResult, StatusUpdate, TaskEvent, TaskMetadata, TaskStatus, WireTask};
use crate::host::Handle;
use crate::model::a2a::{Message, Part, State, Version, WireMessage};
use crate::model::{Choice, Command, Gate, GateKind, QuestionOption, Status, Usage};
use crate::workflow::send;

const ARTIFACT: &str = "answer";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Task {
    pub id: String,
    pub context: String,
    /// The path that it was sent to.
    pub endpoint: String,
    pub request: RunRequest,
    pub text: Option<String>,
    /// What was on offer when it came.
    pub terms: Vec<String>,
    pub history: Vec<Message>,
    pub state: State,
    pub remark: Option<Message>,
    pub updated: Timestamp,
    pub artifact: Vec<Part>,
    pub usage: Usage,
    /// The question that the caller is to answer.
    pub gate: Option<Gate>,
    /// The key of the gate that the caller has answered, until the run has acted on that.
    pub answered: Option<String>,
    /// What the run has yet to be told.
    pub inbox: Vec<Command>,
    pub is_canceling: bool,
    /// One that is refused or cancelled in the queue never has.
    pub has_run: bool,
    #[serde(skip)]
    pub draft: Draft,
}

/// A lone agent's answer while it is written.
#[derive(Clone, Default)]
pub struct Draft {
    pub text: String,
    /// How often it has begun again.
    pub restarts: u32,
}

impl Task {
    pub fn is_for_an_agent(&self) -> bool {
        self.request.workflow == send::NAME
    }

    pub fn set(&mut self, state: State, parts: Vec<Part>) {
        if state == self.state && self.remark.as_ref().map_or(&[][..], |remark| &remark.parts) == parts {
            return;
        }
        // A question stays in the history, before its answer.
        if self.state == State::InputRequired {
            self.history.extend(self.remark.take());
        }
        self.remark = (!parts.is_empty()).then(|| Message::new(false, parts));
        self.state = state;
        self.updated = Timestamp::now();
        self.gate = None;
    }

    pub fn end(&mut self, state: State, reason: impl Into<String>) {
        self.set(state, vec![Part::Text(reason.into())]);
    }

    /// Makes the task say what its run does.
    pub fn reflect(&mut self, handle: &Handle, catalog: &Catalog) {
        let run = &handle.state;
        self.usage = run.usage;
        self.has_run = true;
        let gate = run.gates.iter().find(|gate| Some(&gate.key) != self.answered.as_ref() && !self.is_canceling);
        match (&run.outcome, gate) {
            (Some(outcome), _) => {
                // Stopping is how a round table ends, and it leaves a summary.
                let is_cut_short = self.is_for_an_agent() || self.is_canceling || outcome.report.is_empty();
                self.artifact.clear();
                if !outcome.report.is_empty() {
                    self.artifact.push(Part::Text(outcome.report.clone()));
                }
                if !self.is_for_an_agent() && outcome.result.as_object().is_some_and(|fields| !fields.is_empty()) {
                    self.artifact.push(Part::Data(outcome.result.clone()));
                }
                match &outcome.error {
                    None if outcome.status == Status::Failed => self.end(State::Failed, "The run failed."),
                    None if outcome.status == Status::Done => self.set(State::Completed, vec![]),
                    None if !is_cut_short => {
                        self.end(State::Completed, "The run was stopped, and this is what it had.")
                    }
                    Some(error) if !self.is_canceling => self.end(State::Failed, &error.message),
                    _ => self.set(State::Canceled, vec![]),
                }
            }
            _ if !run.is_live() && self.is_canceling => self.set(State::Canceled, vec![]),
            _ if !run.is_live() => self.end(State::Failed, "The run was interrupted on the server."),
            (_, Some(gate)) => {
                let gate = catalog.narrowed(gate);
                self.set(State::InputRequired, question(&gate, &handle.news()));
                self.gate = Some(gate);
                self.answered = None;
            }
            _ if self.is_for_an_agent() => self.set(State::Working, vec![]),
            _ => self.set(State::Working, vec![Part::Text(handle.progress())]),
        }
    }

    /// `history` is how many of the latest messages to show.
    pub fn shown(&self, version: Version, history: Option<usize>, with_artifacts: bool) -> WireTask {
        let skipped = history.map_or(0, |wanted| self.history.len().saturating_sub(wanted));
        let mut artifacts = vec![];
        if with_artifacts && !self.artifact.is_empty() {
            artifacts.push(artifact(version, &self.artifact));
        }
        WireTask {
            kind: version.kind("task"),
            id: self.id.clone(),
            context_id: self.context.clone(),
            status: self.status(version),
            metadata: self.metadata(),
            history: self.history[skipped..].iter().map(|message| self.message(version, message)).collect(),
            artifacts,
        }
    }

    pub fn status_event(&self, version: Version) -> RpcResult {
        let update = StatusUpdate {
            kind: version.kind("status-update"),
            task_id: self.id.clone(),
            context_id: self.context.clone(),
            status: self.status(version),
            metadata: self.metadata(),
            is_final: (version == Version::V03).then_some(!self.state.is_under_way()),
        };
        TaskEvent::StatusUpdate(update).into_result(version)
    }

    pub fn artifact_event(&self, version: Version, parts: &[Part], append: bool) -> RpcResult {
        let update = ArtifactUpdate {
            kind: version.kind("artifact-update"),
            task_id: self.id.clone(),
            context_id: self.context.clone(),
            artifact: artifact(version, parts),
            append,
            last_chunk: self.state.is_final(),
        };
        TaskEvent::ArtifactUpdate(update).into_result(version)
    }

    fn status(&self, version: Version) -> TaskStatus {
        TaskStatus {
            state: version.state(self.state),
            timestamp: format!("{:.6}", self.updated),
            message: self.remark.as_ref().map(|remark| self.message(version, remark)),
        }
    }

    fn metadata(&self) -> TaskMetadata {
        TaskMetadata { run: self.id.clone(), usage: self.usage.into() }
    }

    fn message(&self, version: Version, message: &Message) -> WireMessage {
        let mut shown = version.message(message);
        shown.task_id = Some(self.id.clone());
        shown.context_id = Some(self.context.clone());
        shown
    }
}

fn artifact(version: Version, parts: &[Part]) -> Artifact {
    Artifact { artifact_id: ARTIFACT, name: ARTIFACT, parts: version.parts(parts) }
}

/// An open gate, for a caller that is a program.
#[derive(Serialize)]
struct GateData<'a> {
    question: &'a str,
    choices: Vec<Choice>,
    steerable: bool,
    draft: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    options: Option<&'a [QuestionOption]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    multiple: Option<bool>,
}

fn question(gate: &Gate, news: &str) -> Vec<Part> {
    let news = if news.is_empty() { String::new() } else { format!("{news}\n\n") };
    let data = GateData {
        question: &gate.question,
        choices: gate.offers.iter().map(|&(choice, _)| choice).collect(),
        steerable: gate.steerable,
        draft: gate.draft.as_deref(),
        options: gate.kind.question().map(|question| &question.options[..]),
        multiple: gate.kind.question().map(|question| question.multiple),
    };
    let data = serde_json::to_value(data).expect("a gate is plain data");
    let menu = format!("Reply with one of: {}.", gate.menu());
    let how = match &gate.kind {
        GateKind::Question { .. } => {
            "Reply with the labels chosen, joined by \", \", or in words of your own. `refuse` skips the question."
                .to_owned()
        }
        GateKind::LongTurn { .. } => format!("{menu} Only the server's operator can let it go on."),
        GateKind::Proceed
        | GateKind::Table
        | GateKind::Deliver
        | GateKind::Budget
        | GateKind::UsageLimit { .. }
        | GateKind::Permission { .. }
        | GateKind::Sandbox { .. } => {
            let steer = if gate.steerable { " Any other text steers the next step." } else { "" };
            format!("{menu}{steer}")
        }
    };
    vec![Part::Text(format!("{news}{}\n{how}", gate.question_with_options())), Part::Data(data)]
}
