//! What `--json` prints for a workflow that started no run. It has the keys that scripts look at in a run's object.

use serde::Serialize;
use serde_json::{Value, json};

use crate::model::{Error, Status};
use crate::workflow::Preview;

#[derive(Serialize)]
pub struct Envelope {
    run: Option<String>,
    workflow: String,
    status: Status,
    transcript: Option<String>,
    turns: Vec<Value>,
    result: Value,
    #[serde(flatten)]
    refusal: Option<Refusal>,
}

#[derive(Serialize)]
struct Refusal {
    error: String,
    hint: Option<String>,
}

impl Envelope {
    fn new(workflow: &str, status: Status, result: Value, refusal: Option<Refusal>) -> Self {
        Self { run: None, workflow: workflow.to_owned(), status, transcript: None, turns: vec![], result, refusal }
    }

    pub fn of_preview(preview: Preview) -> Self {
        Self::new(preview.workflow, Status::Done, preview.result, None)
    }

    pub fn of_error(workflow: &str, error: &Error) -> Self {
        let refusal = Refusal { error: error.message.clone(), hint: error.hint.clone() };
        Self::new(workflow, Status::Failed, json!({}), Some(refusal))
    }
}
