//! A remote task as its server's replies and events leave it.

use indexmap::IndexMap;
use serde_json::Value;

use crate::model::a2a::{self, Part, State};
use crate::model::{Activity, Cause, Failure, Usage};

#[derive(Default)]
pub struct Task {
    pub id: Option<String>,
    pub context: Option<String>,
    pub state: State,
    pub usage: Usage,
    /// What its status says.
    remark: String,
    /// Its latest message, which is the answer of a task with no artifact.
    last_word: String,
    artifacts: IndexMap<String, Content>,
}

#[derive(Default)]
struct Content {
    text: String,
    data: Vec<String>,
}

impl Task {
    /// Takes in a task, a message or an update, and returns what there is to show of it.
    pub fn apply(&mut self, result: &Value) -> Result<Vec<Activity>, Failure> {
        let wrapped = ["task", "message", "statusUpdate", "artifactUpdate"].iter().find_map(|name| result.get(name));
        let object = wrapped.filter(|inner| inner.is_object()).unwrap_or(result);
        let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        self.id = text(&object["taskId"]).or_else(|| text(&object["id"])).or(self.id.take());
        self.context = text(&object["contextId"]).or(self.context.take());
        if let Some(usage) = object["metadata"].get("usage").or(object.get("usage")) {
            self.usage = a2a::read_usage(usage);
        }

        let mut shown = vec![];
        if let Some(artifact) = object.get("artifact") {
            shown.push(self.take_artifact(artifact, 0, object["append"] == true));
        } else if let Some(status) = object.get("status") {
            let name = status["state"].as_str().unwrap_or_default();
            self.state = State::read(name).ok_or_else(|| Failure::other(format!("the remote's task is `{name}`")))?;
            let remark = said(&status["message"]);
            if self.state.is_under_way() && !remark.is_empty() && remark != self.remark {
                shown.push(Activity::Thinking(format!("{remark}\n")));
            }
            self.remark = remark;
            for (index, artifact) in object["artifacts"].as_array().into_iter().flatten().enumerate() {
                shown.push(self.take_artifact(artifact, index, false));
            }
            let is_agents = |message: &&Value| matches!(message["role"].as_str(), Some("agent" | "ROLE_AGENT"));
            if let Some(message) = object["history"].as_array().and_then(|history| history.last()).filter(is_agents) {
                self.last_word = said(message);
            }
        } else if object.get("parts").is_some() {
            self.state = State::Completed;
            self.remark = said(object);
        } else {
            return Err(Failure::other("the remote's reply is neither a task nor a message"));
        }
        Ok(shown)
    }

    fn take_artifact(&mut self, artifact: &Value, index: usize, append: bool) -> Activity {
        let id = artifact["artifactId"].as_str().map_or_else(|| index.to_string(), str::to_owned);
        let is_first = self.artifacts.is_empty();
        let new = Content::of(artifact, "");
        let held = self.artifacts.entry(id).or_default();
        if append {
            held.text += &new.text;
            held.data.extend(new.data);
            return Activity::Text(new.text);
        }
        let shown = match new.text.strip_prefix(&held.text) {
            Some(rest) if is_first || !held.text.is_empty() || rest.is_empty() => rest.to_owned(),
            _ => format!("\n\n{}", new.text),
        };
        *held = new;
        Activity::Text(shown)
    }

    /// For a task that is no longer under way.
    pub fn answer(&self) -> Result<String, Failure> {
        let reason = if self.remark.is_empty() { String::new() } else { format!(": {}", self.remark) };
        let failure = |what: &str| Failure::other(format!("the remote {what}{reason}"));
        match self.state {
            State::Completed => {
                let texts = self.artifacts.values().map(|held| held.text.as_str()).filter(|text| !text.is_empty());
                let data = self.artifacts.values().flat_map(|held| &held.data).map(String::as_str);
                let text = texts.collect::<Vec<_>>().join("\n\n");
                let data = data.collect::<Vec<_>>().join("\n");
                let answer = [&text, &data, &self.remark, &self.last_word].into_iter().find(|text| !text.is_empty());
                answer.cloned().ok_or_else(|| failure("answered with no text, and magui opens no file or URL"))
            }
            State::InputRequired => Err(failure("did not answer, and asks for more")),
            State::AuthRequired => Err(failure("wants a login of its own")),
            State::Canceled => Err(failure("cancelled the task")),
            State::Rejected => Err(failure("rejected the task")),
            // It has done its own retrying.
            _ => match Failure::from_words(&self.remark).cause {
                Cause::UsageLimit => Err(Failure { cause: Cause::UsageLimit, ..failure("failed") }),
                _ => Err(failure("failed")),
            },
        }
    }
}

impl Content {
    fn of(holder: &Value, between_texts: &str) -> Self {
        let mut texts = vec![];
        let mut data = vec![];
        for part in holder["parts"].as_array().into_iter().flatten().filter_map(Part::read) {
            match part {
                Part::Text(text) => texts.push(text),
                Part::Data(value) => data.push(value.to_string()),
            }
        }
        Self { text: texts.join(between_texts), data }
    }
}

/// mmteam gives a plain string in place of a message.
fn said(message: &Value) -> String {
    let Content { text, data } = Content::of(message, "\n");
    message.as_str().map_or(if text.is_empty() { data.join("\n") } else { text }, str::to_owned)
}
