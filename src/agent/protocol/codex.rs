//! `codex app-server`.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::error::readable;
use super::rpc::{self, Incoming, Rpc};
use super::tool::{FileChange, ToolUpdate, result_text};
use super::{Effect, Image, Lenient, Out, Protocol, Subject, first_number, limits};
use crate::model::{Activity, Question, QuestionOption, text};

/// codex neither goes on nor hears from a subagent that ends after its own turn has.
const AFTER_SUBAGENTS: &str = "Your subagents have finished, with these reports. Give your final answer now.";
/// The name under which the reply to a steer comes back. An answer to a question is sent by the same method.
const STEER: &str = "steer";

#[derive(Default)]
pub struct Codex {
    rpc: Rpc,
    /// The parameters of `thread/start`, or with a `threadId` those of `thread/resume`.
    thread: Value,
    /// The sandbox that the thread must report before it gets a prompt.
    sandbox: &'static str,
    /// CODEX_API_KEY, which this mode does not read by itself.
    api_key: Option<String>,
    login: Option<String>,
    model: Value,
    id: Value,
    turn: Value,
    /// A message has ended, and nothing has followed it yet.
    spoke: bool,
    /// The files of each edit that has begun, by its id. A request to allow one does not name them.
    edits: HashMap<String, Vec<String>>,
    /// The threads of the subagents that are working.
    subagents: HashSet<String>,
    /// What those that ended while codex was idle had to say.
    reports: String,
    /// The user's answer to a question, until codex has taken it.
    unsent_answer: Option<String>,
    /// codex's own turn is over, and a subagent or an answer keeps magui's open.
    is_idle: bool,
    is_in_turn: bool,
    /// The text of a steer that is not in the conversation yet.
    steer: Option<String>,
    /// codex has agreed to take that steer.
    is_steer_accepted: bool,
}

impl Codex {
    pub fn new(thread: Value, sandbox: &'static str, api_key: Option<String>) -> Self {
        Self { thread, sandbox, api_key, ..Self::default() }
    }

    /// MCP servers run outside the sandbox, and can only be switched off one by one.
    fn start_thread(&mut self, config: &Value, out: &mut Out) {
        let mut thread = self.thread.take();
        for server in config["mcp_servers"].as_object().into_iter().flat_map(|servers| servers.keys()) {
            // magui's own is there already, and so are those that the agent's table names.
            if thread["config"]["mcp_servers"][server].is_null() {
                thread["config"]["mcp_servers"][server] = json!({"enabled": false});
            }
        }
        let method = if thread["threadId"].is_string() { "thread/resume" } else { "thread/start" };
        self.rpc.call(method, thread, out);
    }

    fn read_config(&mut self, out: &mut Out) {
        self.rpc.call("account/read", json!({}), out);
        self.rpc.call("config/read", json!({"cwd": self.thread["cwd"]}), out);
    }

    fn start_turn(&mut self, text: &str, images: &[&Image], out: &mut Out) {
        self.turn = Value::Null;
        self.is_idle = false;
        let url = |image: &Image| format!("data:{};base64,{}", image.media_type, image.base64);
        let images = images.iter().map(|image| json!({"type": "image", "url": url(image)}));
        let input: Value = images.chain([json!({"type": "text", "text": text})]).collect();
        self.rpc.call("turn/start", json!({"threadId": self.id, "input": input}), out);
    }

    fn notified(&mut self, method: &str, params: &Value, out: &mut Out) {
        match method {
            "turn/started" => {
                self.turn = params["turn"]["id"].clone();
                self.is_in_turn = true;
                self.is_idle = false;
            }
            "item/agentMessage/delta" => out.text(&params["delta"]),
            "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" => out.thinking(&params["delta"]),
            "item/reasoning/summaryPartAdded" if params["summaryIndex"] != 0 => {
                out.show(Activity::Thinking("\n\n".to_owned()))
            }
            "item/started" => self.item_started(&params["item"], out),
            "item/completed" => self.item_completed(&params["item"], out),
            "model/rerouted" => out.model(&params["toModel"]),
            // A resumed thread repeats the usage of its last turn.
            "thread/tokenUsage/updated" if params["turnId"] == self.turn => tokens(params, out),
            "error" if params["willRetry"] == true => {
                let error = &params["error"];
                let reason = error["additionalDetails"].as_str().unwrap_or(error["message"].text());
                self.spoke = false;
                out.retry(first_number(error["message"].text()).unwrap_or(1), &readable(reason));
            }
            "turn/completed" => self.turn_completed(&params["turn"], out),
            "error" | "turn/diff/updated" | "turn/plan/updated" | "warning" => {}
            _ if ["item/", "thread/", "mcpServer/", "serverRequest/"].iter().any(|group| method.starts_with(group)) => {
            }
            other => out.unknown(other),
        }
    }

    fn subagent_notified(&mut self, method: &str, params: &Value, out: &mut Out) {
        let thread = params["threadId"].text();
        match method {
            "turn/started" => _ = self.subagents.insert(thread.to_owned()),
            "turn/completed" => self.subagent_ended(thread, &params["turn"], out),
            "item/started" => out.effects.extend(self.tool_call(&params["item"]).map(Effect::SubagentTool)),
            "item/completed" => out.effects.extend(tool_result(&params["item"]).map(Effect::Tool)),
            "thread/tokenUsage/updated" if self.subagents.contains(thread) => tokens(params, out),
            _ => {}
        }
    }

    fn subagent_ended(&mut self, thread: &str, turn: &Value, out: &mut Out) {
        if !self.subagents.remove(thread) || !self.is_idle {
            return;
        }
        self.reports += &format!("\n\n<answer>\n{}\n</answer>", text::quoted(report(turn)));
        if self.subagents.is_empty() {
            let reports = std::mem::take(&mut self.reports);
            self.start_turn(&format!("{AFTER_SUBAGENTS}{reports}"), &[], out);
        }
    }

    fn item_started(&mut self, item: &Value, out: &mut Out) {
        // The message that it was writing never completes.
        if item["type"] == "userMessage" && self.steer.take_if(|text| item["content"][0]["text"] == **text).is_some() {
            self.spoke = false;
            return out.push(Effect::SteerTaken);
        }
        if let Some(call) = self.tool_call(item) {
            self.spoke = false;
            out.tool(call);
        } else if item["type"] == "agentMessage" && std::mem::take(&mut self.spoke) {
            out.push(Effect::EndPassage);
            out.show(Activity::Text("\n\n".to_owned()));
        }
    }

    fn item_completed(&mut self, item: &Value, out: &mut Out) {
        if item["type"] != "agentMessage" {
            return out.effects.extend(tool_result(item).map(Effect::Tool));
        }
        self.spoke = true;
        out.exact_text(&item["text"]);
        let questions: Vec<Question> = item["questions"].items().iter().map(question).collect();
        if !questions.is_empty() {
            out.push(Effect::Questions { request: Value::Null, questions });
        }
    }

    fn tool_call(&mut self, item: &Value) -> Option<ToolUpdate> {
        let id = &item["id"];
        Some(match item["type"].text() {
            "commandExecution" => {
                // With several actions, each is only a part of the command.
                let command = if let [only] = item["commandActions"].items() { only } else { item };
                ToolUpdate::started(id, "Run", command)
            }
            "fileChange" => {
                let changes = item["changes"].items();
                let paths = changes.iter().flat_map(|change| [&change["path"], &change["kind"]["move_path"]]);
                let paths: Vec<String> = paths.filter_map(Value::as_str).map(str::to_owned).collect();
                let call = ToolUpdate::started(id, "Edit", &json!({"path": paths.join(", ")}));
                self.edits.insert(id.text().to_owned(), paths);
                call.with_changes(changes.iter().filter_map(|change| {
                    file_change(change["path"].text(), change["kind"]["type"].text(), change["diff"].text())
                }))
            }
            "mcpToolCall" | "dynamicToolCall" | "collabAgentToolCall" => {
                ToolUpdate::started(id, item["tool"].text(), &item["arguments"])
            }
            "webSearch" => ToolUpdate::started(id, "Search", item),
            _ => return None,
        })
    }

    fn decline_steer(&mut self, out: &mut Out) {
        out.effects.extend(self.steer.take().map(|_| Effect::SteerDeclined));
    }

    fn turn_completed(&mut self, turn: &Value, out: &mut Out) {
        self.is_in_turn = false;
        if self.is_steer_accepted {
            self.decline_steer(out);
        }
        match turn["status"].text() {
            "completed" if self.unsent_answer.is_some() || !self.subagents.is_empty() => self.is_idle = true,
            "completed" => out.finish(),
            "failed" => {
                let error = &turn["error"];
                // The kinds that have an HTTP status are objects with one field.
                let with_status = error["codexErrorInfo"].as_object().and_then(|kind| kind.values().next());
                out.fail_with(with_status.unwrap_or(error), error["message"].text());
            }
            other => out.cut_short(other),
        }
    }
}

pub(super) fn initialize(rpc: &mut Rpc, out: &mut Out) {
    rpc.call("initialize", json!({"clientInfo": {"name": "magui", "version": env!("CARGO_PKG_VERSION")}}), out);
}

/// The last message of a turn, or else why it failed.
fn report(turn: &Value) -> &str {
    let last = turn["items"].items().iter().rfind(|item| item["type"] == "agentMessage");
    last.map_or(&turn["error"]["message"], |item| &item["text"]).text()
}

fn tool_result(item: &Value) -> Option<ToolUpdate> {
    let status = item["status"].as_str().or((item["type"] == "webSearch").then_some("completed"))?;
    let output = match item["aggregatedOutput"].as_str().or(item["error"]["message"].as_str()) {
        Some(output) => output.to_owned(),
        None if status == "declined" => "The user did not allow this.".to_owned(),
        None => result_text(&item["result"]["content"]),
    };
    Some(ToolUpdate::ended(&item["id"], status != "completed", &output).with_exit_code(item["exitCode"].as_i64()))
}

/// For a new or deleted file, `diff` is the file's text.
pub fn file_change(path: &str, kind: &str, diff: &str) -> Option<FileChange> {
    match kind {
        "add" => Some(FileChange::between(path, "", diff)),
        "delete" => Some(FileChange::between(path, diff, "")),
        _ => FileChange::of_patch(path, diff),
    }
}

fn question(asked: &Value) -> Question {
    let option = |label: &Value| QuestionOption { label: label.text().to_owned(), description: String::new() };
    let options = asked["options"].items().iter().map(option).collect();
    Question { text: asked["title"].text().to_owned(), options, multiple: false }
}

fn tokens(params: &Value, out: &mut Out) {
    let last = &params["tokenUsage"]["last"];
    out.usage(last["inputTokens"].count(), last["outputTokens"].count(), None);
}

impl Protocol for Codex {
    fn is_long_lived(&self) -> bool {
        true
    }

    fn open(&mut self, out: &mut Out) {
        initialize(&mut self.rpc, out);
    }

    fn sees_images(&self) -> bool {
        true
    }

    fn prompt(&mut self, _step: &str, text: &str, images: &[&Image], out: &mut Out) {
        self.spoke = false;
        out.model(&self.model);
        out.effects.extend(self.login.clone().map(Effect::Login));
        self.start_turn(text, images, out);
    }

    fn takes_steer(&self) -> bool {
        self.is_in_turn
    }

    fn steer(&mut self, text: &str, out: &mut Out) {
        let params =
            json!({"threadId": self.id, "expectedTurnId": self.turn, "input": [{"type": "text", "text": text}]});
        self.steer = Some(text.to_owned());
        self.is_steer_accepted = false;
        self.rpc.call_as(STEER, "turn/steer", params, out);
    }

    fn receive(&mut self, message: &Value, out: &mut Out) {
        match self.rpc.sort(message) {
            Incoming::Result("initialize", _) => {
                out.send(&json!({"method": "initialized"}));
                match &self.api_key {
                    Some(key) => self.rpc.call("account/login/start", json!({"type": "apiKey", "apiKey": key}), out),
                    None => self.read_config(out),
                }
            }
            Incoming::Result("account/login/start", _) => self.read_config(out),
            Incoming::Result("account/read", result) => match result["account"]["type"].as_str() {
                Some(_) if result["requiresOpenaiAuth"] == false => {}
                Some("apiKey") if self.api_key.is_some() => self.login = Some("CODEX_API_KEY".to_owned()),
                Some("apiKey") => self.login = Some("API key".to_owned()),
                Some(kind) => self.login = Some(kind.replace("chatgpt", "ChatGPT")),
                None => {}
            },
            Incoming::Error("account/read", ..) => {}
            Incoming::Result("config/read", result) => self.start_thread(&result["config"], out),
            Incoming::Result("thread/start" | "thread/resume", result) if result["sandbox"]["type"] != self.sandbox => {
                out.fail("this version of codex did not take the sandbox that it was given");
            }
            Incoming::Result("thread/start" | "thread/resume", result) => {
                self.id = result["thread"]["id"].clone();
                self.model = result["model"].clone();
                self.login = self.login.take().or(result["modelProvider"].as_str().map(str::to_owned));
                out.conversation(&self.id);
                out.push(Effect::Ready);
            }
            Incoming::Result("turn/steer", _) => {
                self.unsent_answer = None;
                if self.is_idle && self.subagents.is_empty() {
                    out.finish();
                }
            }
            // Its turn ended while the user was choosing, and the end is still to be read or has been held back.
            Incoming::Error("turn/steer", ..) => {
                if let Some(answer) = self.unsent_answer.take() {
                    self.start_turn(&answer, &[], out);
                }
            }
            Incoming::Result(STEER, _) if self.is_in_turn => self.is_steer_accepted = true,
            Incoming::Result(STEER, _) | Incoming::Error(STEER, ..) => self.decline_steer(out),
            Incoming::Result(..) => {}
            Incoming::Error(_, error, words) => out.fail_with(&error["data"], &words),
            Incoming::Notification("account/rateLimits/updated", params) => {
                out.push(limits::of_codex(&params["rateLimits"]))
            }
            Incoming::Notification(method, params) if params["threadId"] == self.id => {
                self.notified(method, params, out)
            }
            Incoming::Notification(method, params) => self.subagent_notified(method, params, out),
            Incoming::Request("item/commandExecution/requestApproval") => {
                let action = format!("Run {}", message["params"]["command"].text());
                out.push(Effect::Permission { request: message.clone(), action, subject: Subject::Other });
            }
            Incoming::Request("item/fileChange/requestApproval") => {
                let edits = self.edits.remove(message["params"]["itemId"].text()).unwrap_or_default();
                let action = format!("Edit {}", edits.join(", "));
                out.push(Effect::Permission { request: message.clone(), action, subject: Subject::Edits(edits) });
            }
            Incoming::Request(method) => rpc::refuse(method, message, out),
            Incoming::Unknown => out.unknown("a reply to no request"),
        }
    }

    fn permit(&mut self, request: &Value, allowed: bool, out: &mut Out) {
        rpc::respond(request, json!({"decision": if allowed { "accept" } else { "decline" }}), out);
    }

    /// codex does not wait for an answer, and takes one as a new message.
    fn answer_questions(&mut self, _request: &Value, answers: &[(String, String)], out: &mut Out) {
        if answers.is_empty() {
            return;
        }
        let text: String =
            answers.iter().map(|(asked, answer)| format!("You asked: {asked}\nMy answer: {answer}\n")).collect();
        let params =
            json!({"threadId": self.id, "expectedTurnId": self.turn, "input": [{"type": "text", "text": text}]});
        self.unsent_answer = Some(text);
        self.rpc.call("turn/steer", params, out);
    }
}
