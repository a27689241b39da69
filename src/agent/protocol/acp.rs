//! The Agent Client Protocol, version 1.

use serde_json::{Value, json};

use super::rpc::{self, Incoming, Rpc};
use super::{Effect, Lenient, Out, Protocol, first_number, readable};
use crate::model::Activity;

#[derive(Default)]
pub struct Acp {
    rpc: Rpc,
    dir: Value,
    session: Value,
    /// To be chosen through the protocol, for an agent that has no flag for it.
    model: Option<String>,
    /// The session's cost so far, which a resumed one does not tell.
    cost: Option<f64>,
}

impl Acp {
    pub fn new(dir: &str, resume: Option<&str>, model: Option<String>) -> Self {
        Self {
            dir: json!(dir),
            session: json!(resume),
            model,
            cost: resume.is_none().then_some(0.0),
            ..Self::default()
        }
    }

    fn start_session(&mut self, capabilities: &Value, out: &mut Out) {
        let mut params = json!({"cwd": self.dir, "mcpServers": []});
        if self.session.is_null() {
            self.rpc.call("session/new", params, out);
        } else if capabilities["loadSession"] == true {
            params["sessionId"] = self.session.clone();
            self.rpc.call("session/load", params, out);
        } else {
            out.fail("it cannot load a conversation");
        }
    }

    fn choose_model(&mut self, session: &Value, out: &mut Out) {
        let option = session["configOptions"].items().iter().find(|option| option["category"] == "model");
        match (&self.model, option) {
            (None, _) => out.push(Effect::Ready),
            (Some(model), Some(option)) => {
                let params = json!({"sessionId": self.session, "configId": option["id"], "value": model});
                self.rpc.call("session/set_config_option", params, out);
            }
            (Some(model), None) => {
                self.rpc.call("session/set_model", json!({"sessionId": self.session, "modelId": model}), out)
            }
        }
    }

    fn update(&mut self, update: &Value, out: &mut Out) {
        let text = &update["content"]["text"];
        tokens(&update["_meta"]["usage"], out);
        match update["sessionUpdate"].text() {
            "agent_message_chunk" => out.text(text),
            // Gemini reports its retries as thoughts, and puts an empty bold heading before untitled ones.
            "agent_thought_chunk" => match text.text().strip_prefix("[Retry ").and_then(|rest| rest.split_once("] ")) {
                Some((count, reason)) => out.retry(first_number(count).unwrap_or(1), &readable(reason)),
                None => out.show(Activity::Thinking(text.text().trim_start_matches("****\n").to_owned())),
            },
            "tool_call" => {
                let title = update["title"].text();
                out.tool(title, if title.contains(' ') { &Value::Null } else { &update["rawInput"] });
            }
            "usage_update" if update["cost"]["currency"] == "USD" => {
                let total = update["cost"]["amount"].as_f64();
                out.usage(0, 0, total.zip(self.cost).map(|(total, before)| total - before));
                self.cost = total;
            }
            _ => {}
        }
        if update["status"] == "failed" {
            out.tool_failed(update["content"][0]["content"]["text"].text());
        }
    }
}

fn permission(request: &Value) -> Effect {
    let call = &request["params"]["toolCall"];
    let paths =
        call["locations"].items().iter().chain(call["content"].items()).filter_map(|place| place["path"].as_str());
    let edits: Vec<String> = paths.filter(|_| call["kind"] == "edit").map(str::to_owned).collect();
    // Agents put what is really at stake in different places, and the user must see it.
    let told = call["content"].items().iter().map(|part| part["content"]["text"].text());
    let (kind, title) = (call["kind"].text(), call["title"].text());
    let mut action =
        if title.starts_with('/') && kind != "execute" { format!("{kind} {title}") } else { title.to_owned() };
    for detail in [call["rawInput"]["command"].text()].into_iter().chain(edits.iter().map(String::as_str)).chain(told) {
        if !action.contains(detail) {
            action += &format!(": {detail}");
        }
    }
    Effect::Permission { request: request.clone(), action, edits }
}

fn tokens(usage: &Value, out: &mut Out) {
    if usage.is_object() {
        // Agents differ on whether cached tokens are part of the input, but the total has them once.
        let output = usage["outputTokens"].count();
        out.usage(usage["inputTokens"].count().max(usage["totalTokens"].count().saturating_sub(output)), output, None);
    }
}

impl Protocol for Acp {
    fn is_long_lived(&self) -> bool {
        true
    }

    fn open(&mut self, out: &mut Out) {
        self.rpc.call("initialize", json!({"protocolVersion": 1, "clientCapabilities": {}}), out);
    }

    fn prompt(&mut self, step: &str, text: &str, out: &mut Out) {
        let params = json!({"sessionId": self.session, "prompt": [{"type": "text", "text": text}], "_meta": {"magui/step": step}});
        self.rpc.call("session/prompt", params, out);
    }

    fn receive(&mut self, message: &Value, out: &mut Out) {
        match self.rpc.sort(message) {
            Incoming::Result("initialize", result) => self.start_session(&result["agentCapabilities"], out),
            Incoming::Result(method @ ("session/new" | "session/load"), result) => {
                if method == "session/new" {
                    self.session = result["sessionId"].clone();
                }
                out.conversation(&self.session);
                self.choose_model(result, out);
            }
            Incoming::Result("session/prompt", result) => {
                tokens(&result["usage"], out);
                match result["stopReason"].text() {
                    "end_turn" => out.finish(),
                    reason => out.cut_short(reason),
                }
            }
            Incoming::Result(..) => out.push(Effect::Ready),
            Incoming::Error("session/set_config_option" | "session/set_model", words) => {
                out.fail(&format!("unknown model: {words}"))
            }
            Incoming::Error(_, words) => out.fail(&words),
            Incoming::Notification("session/update", params) if params["sessionId"] == self.session => {
                self.update(&params["update"], out)
            }
            Incoming::Request("session/request_permission") => out.push(permission(message)),
            Incoming::Request(_) => rpc::refuse(message, out),
            _ => {}
        }
    }

    fn permit(&mut self, request: &Value, allowed: bool, out: &mut Out) {
        // Never "always": that would change the user's settings.
        let kind = if allowed { "allow_once" } else { "reject_once" };
        let outcome = match request["params"]["options"].items().iter().find(|option| option["kind"] == kind) {
            Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
            None => json!({"outcome": "cancelled"}),
        };
        rpc::respond(request, json!({"outcome": outcome}), out);
    }
}
