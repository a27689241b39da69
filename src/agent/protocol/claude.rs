//! Claude Code's `stream-json`.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::tool::{FileChange, ToolUpdate, labelled_exit_code, result_text};
use super::{Effect, Image, Lenient, Out, Protocol, Subject, limits};
use crate::model::{Question, QuestionOption};

const QUESTION_TOOL: &str = "AskUserQuestion";

#[derive(Default)]
pub struct Claude {
    long_lived: bool,
    /// The conversation's cost before this turn, which a resumed process does not tell.
    cost_so_far: Option<f64>,
    login: Option<String>,
    /// It says when it falls idle, which is after its background subagents have ended and it has heard from them.
    reports_state: bool,
    /// It says when it takes up a prompt.
    reports_prompts: bool,
    /// The id of a prompt that it has not taken up yet. A background command that ends makes it speak unasked.
    queued: Option<String>,
    /// The id of a steer that it has not taken up yet.
    steer: Option<String>,
    /// The prompt has a result, and only background subagents keep the turn open.
    answered: bool,
    subagents: HashSet<String>,
    messages: Messages,
    /// The tokens that were counted while they streamed, which the next result includes.
    counted: [u64; 2],
    /// The input tokens of the message that is streaming.
    input_tokens: u64,
}

/// Reads the conversation's messages, which have one shape in the stream and in Claude Code's own record.
#[derive(Default)]
pub struct Messages {
    id: String,
    /// The text since the last tool call.
    text: String,
    /// How much of that text is from messages that the output limit cut off, and that the next one carries on.
    continued: usize,
    hit_output_limit: bool,
}

impl Messages {
    pub fn assistant(&mut self, message: &Value, out: &mut Out) {
        if self.id != message["id"].text() {
            self.id = message["id"].text().to_owned();
            if std::mem::take(&mut self.hit_output_limit) {
                self.continued = self.text.len();
            }
            self.text.truncate(self.continued);
        }
        self.hit_output_limit |= message["stop_reason"] == "max_tokens";
        out.model(&message["model"]);
        for block in message["content"].items() {
            self.text += block["text"].text();
            if block["type"] == "tool_use" {
                self.end_passage(out);
                out.tool(tool_call(block));
            }
        }
    }

    pub fn end_passage(&mut self, out: &mut Out) {
        out.push(Effect::Passage(std::mem::take(&mut self.text)));
        self.continued = 0;
    }
}

fn tool_call(block: &Value) -> ToolUpdate {
    ToolUpdate::started(&block["id"], block["name"].text(), &block["input"])
}

/// `details` is the tool's own account of its result.
pub fn tool_results(message: &Value, details: &Value, out: &mut Out) {
    for result in message["content"].items().iter().filter(|block| block["type"] == "tool_result") {
        let failed = result["is_error"] == true;
        let output = result_text(&result["content"]).replace("<tool_use_error>", "").replace("</tool_use_error>", "");
        let first_line = output.lines().next().unwrap_or_default();
        let code = if failed { labelled_exit_code(first_line, "Exit code ") } else { None };
        let shown = if code.is_some() { output[first_line.len()..].trim_start_matches('\n') } else { &output };
        let change = FileChange::of_patch(details["filePath"].text(), &hunks(&details["structuredPatch"]));
        out.tool(ToolUpdate::ended(&result["tool_use_id"], failed, shown).with_exit_code(code).with_changes(change));
    }
}

fn hunks(patch: &Value) -> String {
    let mut text = String::new();
    for hunk in patch.items() {
        text +=
            &format!("@@ -{},{} +{},{} @@\n", hunk["oldStart"], hunk["oldLines"], hunk["newStart"], hunk["newLines"]);
        text.extend(hunk["lines"].items().iter().flat_map(|line| [line.text(), "\n"]));
    }
    text
}

pub fn input_tokens(usage: &Value) -> u64 {
    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"]
        .iter()
        .map(|key| usage[key].count())
        .sum()
}

fn question(asked: &Value) -> Question {
    let option = |option: &Value| QuestionOption {
        label: option["label"].text().to_owned(),
        description: option["description"].text().to_owned(),
    };
    Question {
        text: asked["question"].text().to_owned(),
        options: asked["options"].items().iter().map(option).collect(),
        multiple: asked["multiSelect"] == true,
    }
}

/// What pays for the turns, from the `account` of the handshake.
fn login(account: &Value) -> Option<String> {
    let named = |field: &str| account[field].as_str().filter(|name| !["none", "firstParty"].contains(name));
    let found = ["apiProvider", "apiKeySource", "subscriptionType", "tokenSource"].into_iter().find_map(named);
    found.map(str::to_owned)
}

fn respond(request: &Value, verdict: Value, out: &mut Out) {
    let response = json!({"subtype": "success", "request_id": request["request_id"], "response": verdict});
    out.send(&json!({"type": "control_response", "response": response}));
}

pub(super) fn initialize(out: &mut Out) {
    out.send(&json!({"type": "control_request", "request_id": "open", "request": {"subtype": "initialize"}}));
}

impl Claude {
    pub fn new(long_lived: bool, resumed: bool) -> Self {
        Self { long_lived, cost_so_far: (!resumed).then_some(0.0), ..Self::default() }
    }

    fn system(&mut self, message: &Value, out: &mut Out) {
        match message["subtype"].text() {
            "init" => {
                out.conversation(&message["session_id"]);
                out.effects.extend(self.login.clone().or_else(|| login(message)).map(Effect::Login));
            }
            "api_retry" => {
                let status = message["error_status"].as_u64().map(|status| format!("{status} ")).unwrap_or_default();
                let error = message["error"].text().replace("unknown", "the request failed").replace('_', " ");
                out.retry(message["attempt"].count(), &(status + &error));
            }
            "session_state_changed" => {
                self.reports_state = true;
                let is_idle = message["state"] == "idle";
                if is_idle && std::mem::take(&mut self.answered) {
                    out.finish();
                } else if is_idle && !self.messages.text.is_empty() {
                    out.fail("it fell idle without ending its turn");
                }
            }
            // A background command may be a server that never ends.
            "task_started" if message["task_type"] != "local_bash" => {
                self.subagents.insert(message["task_id"].text().to_owned());
            }
            "task_notification" => _ = self.subagents.remove(message["task_id"].text()),
            _ => {}
        }
    }

    /// A steer starts after the next tool result. If no tool runs, it starts a second turn, with a result of its own.
    fn follow_steer(&mut self, lifecycle: &Value, out: &mut Out) {
        if self.steer.take_if(|id| lifecycle["command_uuid"] == **id).is_none() {
            return;
        }
        if lifecycle["state"] == "started" {
            self.messages = Messages::default();
            self.answered = false;
            out.push(Effect::SteerTaken);
        } else {
            out.push(Effect::SteerDeclined);
        }
    }

    fn stream_event(&mut self, event: &Value, out: &mut Out) {
        let delta = &event["delta"];
        match event["type"].text() {
            "message_start" => {
                self.input_tokens = input_tokens(&event["message"]["usage"]);
                out.model(&event["message"]["model"]);
            }
            // A turn that is ended early has no result, so its tokens are counted as they come.
            "message_delta" => {
                self.messages.hit_output_limit = delta["stop_reason"] == "max_tokens";
                let input = self.input_tokens.max(input_tokens(&event["usage"]));
                let output = event["usage"]["output_tokens"].count();
                self.counted = [self.counted[0] + input, self.counted[1] + output];
                out.usage(input, output, None);
            }
            _ if self.queued.is_some() => {}
            _ if delta["type"] == "text_delta" => out.text(&delta["text"]),
            _ if delta["type"] == "thinking_delta" => out.thinking(&delta["thinking"]),
            _ => {}
        }
    }

    fn tool_request(message: &Value, out: &mut Out) {
        let request = &message["request"];
        let input = &request["input"];
        if request["tool_name"] == QUESTION_TOOL {
            let questions = input["questions"].items().iter().map(question).collect();
            return out.push(Effect::Questions { request: message.clone(), questions });
        }
        let subject = input["command"].as_str().or(input["file_path"].as_str());
        let subject = subject.map_or_else(|| input.to_string(), str::to_owned);
        let action = format!("{} {subject}", request["tool_name"].text());
        out.push(Effect::Permission { request: message.clone(), action, subject: Subject::Other });
    }

    fn count(&mut self, result: &Value, out: &mut Out) {
        let total = result["total_cost_usd"].as_f64();
        let by_model = result["model_usage_since_last_result"].as_object();
        let stated = by_model.map(|models| models.values().filter_map(|model| model["costUSD"].as_f64()).sum());
        let cost = stated.or(total.zip(self.cost_so_far).map(|(total, before)| total - before));
        self.cost_so_far = total;
        let [input, output] = std::mem::take(&mut self.counted);
        let usage = &result["usage"];
        out.usage(
            input_tokens(usage).saturating_sub(input),
            usage["output_tokens"].count().saturating_sub(output),
            cost,
        );
    }

    fn result(&mut self, result: &Value, out: &mut Out) {
        out.conversation(&result["session_id"]);
        // An API failure comes with the subtype "success".
        if result["is_error"] == true || result["subtype"] != "success" {
            let words = [&result["result"], &result["errors"][0], &result["subtype"]];
            return out.fail_with(result, words.into_iter().find_map(Value::as_str).unwrap_or_default());
        }
        // The result has only the last block of the last message.
        if self.messages.text.is_empty() {
            self.messages.text = result["result"].text().to_owned();
        }
        self.messages.end_passage(out);
        match (result["terminal_reason"].as_str(), result["stop_reason"].as_str()) {
            (Some(reason), _) if reason != "completed" => out.cut_short(reason),
            (_, Some(reason @ ("max_tokens" | "refusal"))) => out.cut_short(reason),
            _ if self.reports_state || !self.subagents.is_empty() => self.answered = true,
            _ => out.finish(),
        }
    }
}

fn content(text: &str, images: &[&Image]) -> Value {
    if images.is_empty() {
        return json!(text);
    }
    let source = |image: &Image| json!({"type": "base64", "media_type": image.media_type, "data": image.base64});
    let blocks = images.iter().map(|image| json!({"type": "image", "source": source(image)}));
    blocks.chain([json!({"type": "text", "text": text})]).collect()
}

impl Protocol for Claude {
    fn is_long_lived(&self) -> bool {
        self.long_lived
    }

    fn open(&mut self, out: &mut Out) {
        if self.long_lived {
            initialize(out);
        } else {
            out.push(Effect::Ready);
        }
    }

    fn sees_images(&self) -> bool {
        self.long_lived
    }

    fn prompt(&mut self, _step: &str, text: &str, images: &[&Image], out: &mut Out) {
        self.messages = Messages::default();
        self.answered = false;
        if !self.long_lived {
            return out.last_input(text);
        }
        let id = crate::agent::new_uuid();
        // `client_composed` turns off @file and slash commands for this message.
        let message = json!({"role": "user", "content": content(text, images)});
        out.send(&json!({"type": "user", "uuid": id, "client_composed": true, "message": message}));
        self.queued = self.reports_prompts.then_some(id);
    }

    fn takes_steer(&self) -> bool {
        self.long_lived && self.reports_prompts && self.queued.is_none()
    }

    fn steer(&mut self, text: &str, out: &mut Out) {
        let id = crate::agent::new_uuid();
        let message = json!({"role": "user", "content": text});
        out.send(&json!({"type": "user", "uuid": id, "client_composed": true, "message": message}));
        self.steer = Some(id);
    }

    fn receive(&mut self, message: &Value, out: &mut Out) {
        let is_subagents = message["parent_tool_use_id"].is_string();
        match message["type"].text() {
            "system" => self.system(message, out),
            "control_response" => {
                self.login = login(&message["response"]["response"]["account"]);
                out.push(Effect::Ready);
            }
            "control_request" if message["request"]["subtype"] == "can_use_tool" => Self::tool_request(message, out),
            "command_lifecycle" => {
                self.reports_prompts = true;
                if message["state"] != "queued" {
                    self.queued.take_if(|id| message["command_uuid"] == **id);
                    self.follow_steer(message, out);
                }
            }
            "stream_event" if is_subagents => {}
            "stream_event" => self.stream_event(&message["event"], out),
            "assistant" if is_subagents => {
                let calls = message["message"]["content"].items().iter().filter(|block| block["type"] == "tool_use");
                out.effects.extend(calls.map(tool_call).map(Effect::SubagentTool));
            }
            // Its own error messages are told again in the result.
            "assistant" if self.queued.is_some() || message["error"].is_string() => {}
            "assistant" => self.messages.assistant(&message["message"], out),
            "user" => tool_results(&message["message"], &message["tool_use_result"], out),
            "result" => {
                self.count(message, out);
                if self.queued.is_none() {
                    self.result(message, out);
                }
            }
            "rate_limit_event" => out.push(limits::of_claude(&message["rate_limit_info"])),
            "tool_progress" | "tool_use_summary" | "keep_alive" | "control_cancel_request" => {}
            other => out.unknown(other),
        }
    }

    fn permit(&mut self, request: &Value, allowed: bool, out: &mut Out) {
        let verdict = if allowed {
            json!({"behavior": "allow", "updatedInput": request["request"]["input"]})
        } else {
            json!({"behavior": "deny", "message": "The user did not allow this."})
        };
        respond(request, verdict, out);
    }

    fn answer_questions(&mut self, request: &Value, answers: &[(String, String)], out: &mut Out) {
        if answers.is_empty() {
            let message = "The user is not answering. Choose for yourself, and say what you chose.";
            return respond(request, json!({"behavior": "deny", "message": message}), out);
        }
        let answers: Value = answers.iter().cloned().collect();
        let input = json!({"questions": request["request"]["input"]["questions"], "answers": answers});
        respond(request, json!({"behavior": "allow", "updatedInput": input}), out);
    }
}
