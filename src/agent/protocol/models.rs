//! Asks a CLI for its models in place of the usual handshake. No prompt is sent.

use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::rpc::{self, Incoming, Rpc};
use super::{Effect, Lenient, Out, Protocol};
use crate::model::{ListedModel, text};

/// The protocols in which there is such a question.
#[derive(Clone, Copy)]
pub enum Query {
    Claude,
    Codex,
    Pi,
    Acp,
}

pub struct ModelQuery {
    query: Query,
    dir: String,
    rpc: Rpc,
    models: Vec<ListedModel>,
    answer: Option<oneshot::Sender<Vec<ListedModel>>>,
}

impl ModelQuery {
    /// The models are sent before `Effect::Ready`.
    pub fn new(query: Query, dir: String) -> (Self, oneshot::Receiver<Vec<ListedModel>>) {
        let (answer, models) = oneshot::channel();
        (Self { query, dir, rpc: Rpc::default(), models: vec![], answer: Some(answer) }, models)
    }

    fn add(&mut self, id: &str, description: &Value) {
        let is_name = !id.is_empty() && !id.contains(char::is_control);
        if is_name && self.models.iter().all(|model| model.id != id) {
            let description = if *description == id { "" } else { description.text() };
            self.models.push(ListedModel { id: id.to_owned(), description: text::one_line(description, 200) });
        }
    }

    fn finish(&mut self, out: &mut Out) {
        if let Some(answer) = self.answer.take() {
            let _ = answer.send(std::mem::take(&mut self.models));
        }
        out.push(Effect::Ready);
    }

    fn claude(&mut self, message: &Value, out: &mut Out) {
        let response = &message["response"];
        match (message["type"].text(), response["subtype"].text()) {
            ("control_response", "success") => {
                // "default" stands for no choice.
                for model in response["response"]["models"].items().iter().filter(|model| model["value"] != "default") {
                    self.add(model["value"].text(), &model["description"]);
                }
                self.finish(out);
            }
            ("control_response", _) => out.fail(response["error"].text()),
            _ => {}
        }
    }

    fn pi(&mut self, message: &Value, out: &mut Out) {
        match message["type"].text() {
            "response" if message["success"] == false => out.fail(message["error"].text()),
            "response" => {
                for model in message["data"]["models"].items() {
                    self.add(&format!("{}/{}", model["provider"].text(), model["id"].text()), &model["name"]);
                }
                self.finish(out);
            }
            _ => {}
        }
    }

    fn codex(&mut self, method: &str, result: &Value, out: &mut Out) {
        if method == "initialize" {
            out.send(&json!({"method": "initialized"}));
            return self.rpc.call("model/list", json!({}), out);
        }
        for model in result["data"].items() {
            self.add(model["model"].text(), &model["description"]);
        }
        match result["nextCursor"].as_str() {
            Some(cursor) => self.rpc.call("model/list", json!({"cursor": cursor}), out),
            None => self.finish(out),
        }
    }

    fn acp(&mut self, method: &str, result: &Value, out: &mut Out) {
        if method == "initialize" {
            return self.rpc.call("session/new", json!({"cwd": self.dir, "mcpServers": []}), out);
        }
        let options = result["configOptions"].items().iter().filter(|option| option["category"] == "model");
        let in_groups =
            |entry: &'_ Value| entry.get("options").map_or(vec![entry.clone()], |group| group.items().to_vec());
        let mut listed: Vec<Value> = options.flat_map(|option| option["options"].items()).flat_map(in_groups).collect();
        if listed.is_empty() {
            listed = result["models"]["availableModels"].items().to_vec();
        }
        for model in &listed {
            let id = model.get("value").unwrap_or(&model["modelId"]).text();
            // qwen's ids also say where the model's settings came from, as in "$runtime|openai|glm-5(openai)".
            let id = match id.strip_suffix(')').and_then(|id| id.rsplit_once('(')) {
                Some((id, _)) => id.rsplit('|').next().unwrap_or(id),
                None => id,
            };
            self.add(id, &model[if model["description"].text().is_empty() { "name" } else { "description" }]);
        }
        self.finish(out);
    }
}

impl Protocol for ModelQuery {
    fn open(&mut self, out: &mut Out) {
        match self.query {
            Query::Claude => super::claude::initialize(out),
            Query::Codex => super::codex::initialize(&mut self.rpc, out),
            Query::Pi => out.send(&json!({"type": "get_available_models"})),
            Query::Acp => self.rpc.call("initialize", json!({"protocolVersion": 1, "clientCapabilities": {}}), out),
        }
    }

    fn receive(&mut self, message: &Value, out: &mut Out) {
        match (self.query, self.rpc.sort(message)) {
            (Query::Claude, _) => self.claude(message, out),
            (Query::Pi, _) => self.pi(message, out),
            (Query::Codex, Incoming::Result(method, result)) => self.codex(method, result, out),
            (Query::Acp, Incoming::Result(method, result)) => self.acp(method, result, out),
            (_, Incoming::Error(_, error, words)) => out.fail_with(&error["data"], &words),
            (_, Incoming::Request(method)) => rpc::refuse(method, message, out),
            (_, Incoming::Notification(..) | Incoming::Unknown) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The ids that come of these results, which answer the calls in turn.
    fn ids(query: Query, results: &[Value]) -> Vec<String> {
        let (mut asking, mut models) = ModelQuery::new(query, "/".to_owned());
        let out = &mut Out::default();
        asking.open(out);
        for (id, result) in (1..).zip([json!({})].iter().chain(results)) {
            asking.receive(&json!({"id": id, "result": result}), out);
        }
        models.try_recv().unwrap().into_iter().map(|model| model.id).collect()
    }

    #[test]
    fn every_page_of_codex_is_read() {
        let pages = [json!({"data": [{"model": "a"}], "nextCursor": "1"}), json!({"data": [{"model": "b"}]})];
        assert_eq!(ids(Query::Codex, &pages), ["a", "b"]);
    }

    #[test]
    fn models_in_groups_are_found() {
        let options = json!([{"group": "x", "options": [{"value": "x/a"}, {"value": "x/b"}]}]);
        assert_eq!(
            ids(Query::Acp, &[json!({"configOptions": [{"category": "model", "options": options}]})]),
            ["x/a", "x/b"]
        );
    }

    #[test]
    fn an_id_of_qwen_is_cut_to_what_its_flag_takes() {
        let models = json!([{"modelId": "$runtime|openai|glm-5(openai)", "name": "GLM"}, {"modelId": "max(openai)"}]);
        assert_eq!(ids(Query::Acp, &[json!({"models": {"availableModels": models}})]), ["glm-5", "max"]);
    }
}
