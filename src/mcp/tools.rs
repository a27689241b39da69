//! Which commands are tools, and what each admits to doing.

use rmcp::model::{Tool, ToolAnnotations};

use crate::host::{Kind, Operation, Parameter};

/// Besides the workflows. The rest need a terminal, or are for the user alone to decide: trust, settings and servers.
const OFFERED: &str = "agents status doctor runs show cost quota team remote apply rm";
/// By their last word, those that change nothing but magui's record of its runs.
const READ_ONLY: &str = "ask pipeline supervise agents status doctor runs show cost quota wait list card inbox";
/// These add a file or a record, and replace nothing.
const ADDING: &str = "round-table fork msg";
/// These reach no model and no other machine.
const LOCAL: &str = "runs show cost quota list remove create destroy rm apply msg inbox assign";

pub const WAIT_SECONDS: &str = "wait_seconds";
pub const USUAL_WAIT: f64 = 45.0;

pub struct Offer {
    pub name: String,
    /// With the parameters that are no flags.
    pub shown: Operation,
    pub operation: Operation,
}

pub fn offers(operations: Vec<Operation>) -> Vec<Offer> {
    let is_offered = |operation: &Operation| {
        operation.is_workflow || OFFERED.split(' ').any(|name| operation.command.split(' ').next() == Some(name))
    };
    operations.into_iter().filter(is_offered).chain(follow_ups()).map(Offer::new).collect()
}

fn follow_ups() -> [Operation; 4] {
    let text = |name, help| Parameter::extra(name, Kind::String, help);
    let about_a_run = |name, about, more: Vec<Parameter>| {
        let parameters = [text("run", "The run's id").required()].into_iter().chain(more).chain([patience()]);
        Operation::new(name, about, parameters.collect())
    };
    [
        about_a_run(
            "wait",
            "Wait for a run's result or its next question. Giving up on it leaves the run going",
            vec![],
        ),
        about_a_run(
            "steer",
            "Give a run guidance for its next step",
            vec![text("text", "The guidance").required(), text("to", "One seat [default: everyone]")],
        ),
        about_a_run(
            "answer",
            "Answer the question that a run waits at. It may then write, push or post, as the question says",
            vec![
                text("choice", "One of the choices offered").required(),
                text("text", "The new text for `edit`, or the answer for `answer`"),
            ],
        ),
        about_a_run(
            "cancel",
            "End a run, with a summary of what there is",
            vec![Parameter::extra(
                "no_summary",
                Kind::Boolean,
                "Pay for nothing more, and leave the run to be resumed",
            )],
        ),
    ]
}

fn patience() -> Parameter {
    let help = format!("Return the run's id after this long if it is still going [default: {USUAL_WAIT}]");
    Parameter::extra(WAIT_SECONDS, Kind::Number, &help)
}

impl Offer {
    fn new(operation: Operation) -> Self {
        let mut shown = operation.clone();
        if operation.is_workflow {
            shown.parameters.extend([
                Parameter::extra("dir", Kind::String, "The working folder [default: the server's]"),
                Parameter::extra("interactive", Kind::Boolean, "Stop at each question, for `answer` or `steer`"),
                patience(),
            ]);
        } else if operation.command == "remote add" {
            shown.parameters.push(Parameter::extra("token", Kind::String, "The agent's bearer token"));
        }
        Self { name: operation.command.replace(['-', ' '], "_"), shown, operation }
    }

    /// A command that is in no list is taken to do the worst.
    pub fn tool(&self) -> Tool {
        let operation = &self.operation;
        let is_in = |list: &str| list.split(' ').any(|name| operation.command.rsplit(' ').next() == Some(name));
        let can_edit = ["edit", "apply"].iter().any(|flag| operation.parameter(flag).is_some());
        let reads_only = is_in(READ_ONLY) && !can_edit;
        let annotations = ToolAnnotations::new()
            .read_only(reads_only)
            .destructive(!reads_only && !is_in(ADDING))
            .open_world(!is_in(LOCAL));
        let schema = self.shown.schema().as_object().cloned().unwrap_or_default();
        Tool::new(self.name.clone(), operation.about.clone(), schema).with_annotations(annotations)
    }
}
