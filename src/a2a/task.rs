//! A task: a caller's view of one run, which has the same id.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::catalog::Catalog;
use super::request::RunRequest;
use crate::host::Handle;
use crate::model::a2a::{self, Message, Part, State, Version};
use crate::model::{Choice, Command, Gate, GateKind, Status, Usage};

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
        self.endpoint.starts_with("/agents/")
    }

    pub fn set(&mut self, state: State, parts: Vec<Part>) {
        if state == self.state && self.remark.as_ref().map_or(&[][..], |remark| &remark.parts) == parts {
            return;
        }
        let question = self.remark.take().filter(|_| self.state == State::InputRequired);
        self.history.extend(question);
        self.remark = (!parts.is_empty()).then(|| Message::new(false, parts));
        (self.state, self.updated, self.gate) = (state, Timestamp::now(), None);
    }

    pub fn end(&mut self, state: State, reason: impl Into<String>) {
        self.set(state, vec![Part::Text(reason.into())]);
    }

    /// Makes the task say what its run does.
    pub fn reflect(&mut self, handle: &Handle, catalog: &Catalog) {
        let run = &handle.state;
        (self.usage, self.has_run) = (run.usage, true);
        let gate = run.gates.iter().find(|gate| Some(&gate.key) != self.answered.as_ref() && !self.is_canceling);
        match (&run.outcome, gate) {
            (Some(outcome), _) => {
                // Stopping is how a round table ends, and it leaves a summary.
                let is_cut_short = self.is_for_an_agent() || self.is_canceling || outcome.report.is_empty();
                let report = Some(outcome.report.clone()).filter(|report| !report.is_empty()).map(Part::Text);
                let result =
                    Some(&outcome.result).filter(|result| result.as_object().is_some_and(|all| !all.is_empty()));
                let result = result.filter(|_| !self.is_for_an_agent()).cloned().map(Part::Data);
                self.artifact = report.into_iter().chain(result).collect();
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
                (self.gate, self.answered) = (Some(gate), None);
            }
            _ if self.is_for_an_agent() => self.set(State::Working, vec![]),
            _ => self.set(State::Working, vec![Part::Text(handle.progress())]),
        }
    }

    /// `history` is how many of the latest messages to show.
    pub fn shown(&self, version: Version, history: Option<usize>, with_artifacts: bool) -> Value {
        let mut task = json!({"id": self.id, "contextId": self.context, "status": self.status(version), "metadata": self.metadata()});
        let skipped = history.map_or(0, |wanted| self.history.len().saturating_sub(wanted));
        if skipped < self.history.len() {
            task["history"] = self.history[skipped..].iter().map(|message| self.message(version, message)).collect();
        }
        if with_artifacts && !self.artifact.is_empty() {
            task["artifacts"] = json!([artifact(version, &self.artifact)]);
        }
        version.tagged("task", task)
    }

    pub fn status_event(&self, version: Version) -> Value {
        let mut event = json!({"taskId": self.id, "contextId": self.context, "status": self.status(version), "metadata": self.metadata()});
        if version == Version::V03 {
            event["final"] = (!self.state.is_under_way()).into();
        }
        wrapped(version, "statusUpdate", version.tagged("status-update", event))
    }

    pub fn artifact_event(&self, version: Version, parts: &[Part], append: bool) -> Value {
        let event = json!({
            "taskId": self.id, "contextId": self.context, "artifact": artifact(version, parts),
            "append": append, "lastChunk": self.state.is_final(),
        });
        wrapped(version, "artifactUpdate", version.tagged("artifact-update", event))
    }

    fn status(&self, version: Version) -> Value {
        let mut status = json!({"state": version.state(self.state), "timestamp": format!("{:.6}", self.updated)});
        if let Some(remark) = &self.remark {
            status["message"] = self.message(version, remark);
        }
        status
    }

    fn metadata(&self) -> Value {
        json!({"run": self.id, "usage": a2a::usage_object(self.usage)})
    }

    fn message(&self, version: Version, message: &Message) -> Value {
        let mut shown = version.message(message);
        (shown["taskId"], shown["contextId"]) = (json!(self.id), json!(self.context));
        shown
    }
}

/// In 1.0 a result that can be of several kinds is held under the name of its own.
pub fn wrapped(version: Version, name: &str, object: Value) -> Value {
    if version == Version::V1 { json!({name: object}) } else { object }
}

fn artifact(version: Version, parts: &[Part]) -> Value {
    json!({"artifactId": ARTIFACT, "name": ARTIFACT, "parts": version.parts(parts)})
}

fn question(gate: &Gate, news: &str) -> Vec<Part> {
    let news = if news.is_empty() { String::new() } else { format!("{news}\n\n") };
    let choices: Vec<Choice> = gate.offers.iter().map(|&(choice, _)| choice).collect();
    let mut data =
        json!({"question": gate.question, "choices": choices, "steerable": gate.steerable, "draft": gate.draft});
    let menu = format!("Reply with one of: {}.", gate.menu());
    let how = match &gate.kind {
        GateKind::Question { question, .. } => {
            data["options"] = json!(question.options);
            data["multiple"] = question.multiple.into();
            "Reply with the labels chosen, joined by \", \", or in words of your own. `refuse` skips the question."
                .to_owned()
        }
        GateKind::LongTurn { .. } => format!("{menu} Only the server's operator can let it go on."),
        GateKind::Proceed | GateKind::Table | GateKind::Deliver | GateKind::Budget | GateKind::Permission { .. }
            if gate.steerable =>
        {
            format!("{menu} Any other text steers the next step.")
        }
        GateKind::Proceed | GateKind::Table | GateKind::Deliver | GateKind::Budget | GateKind::Permission { .. } => {
            menu
        }
    };
    vec![Part::Text(format!("{news}{}\n{how}", gate.question_with_options())), Part::Data(data)]
}
