//! The Agent Client Protocol, version 1.

mod cline;
mod error_text;
mod grok;
mod steering;
mod tokens;
mod tools;

use std::borrow::Cow;
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use self::error_text::LastWords;
use self::steering::Steering;
use self::tokens::Tokens;
use super::error::{failure, readable};
use super::rpc::{self, Incoming, Rpc};
use super::{Effect, Image, Lenient, Out, Protocol, Subject, first_number};
use crate::agent::run_tool::{self, RunTool};
use crate::model::{Activity, Cause, Effort, Failure};

const AUTHENTICATION_REQUIRED: i64 = -32000;
const NOT_FOUND: i64 = -32002;
const INTERNAL_ERROR: i64 = -32603;
/// opencode's makers host models under this name, and may train on what the free ones are sent.
const OPENCODE_HOSTED: &str = "opencode/";
/// For an agent that would otherwise end its turn when a request is refused.
const AFTER_REFUSAL: &str = "That was refused. Go on without it, and give your answer.";
const MAX_CONTINUATIONS: u32 = 3;

/// An agent that says some things in a way of its own.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Standard,
    Gemini,
    Opencode,
    Kimi,
    Grok,
    Cline,
    Antigravity,
    Cursor,
    /// A server that magui does not know.
    Generic,
}

impl Dialect {
    fn is_unconfined(self) -> bool {
        matches!(self, Self::Antigravity | Self::Cursor | Self::Generic)
    }
}

#[derive(Clone, Default, PartialEq)]
pub enum ModelChoice {
    /// The agent's settings or its command line have chosen.
    #[default]
    Made,
    /// To be chosen through the protocol.
    Named(String),
    /// Nobody is known to have chosen.
    Unmade,
}

#[derive(Default)]
pub struct Acp {
    rpc: Rpc,
    dialect: Dialect,
    dir: Value,
    mcp_servers: Vec<Value>,
    /// With this, the agent reads each file through magui. It is the folder that it may read beside the project.
    own_folder: Option<PathBuf>,
    session: Value,
    choice: ModelChoice,
    model: Value,
    /// Still to be chosen.
    effort: Option<Effort>,
    /// The session's cost so far, which a resumed one does not tell.
    cost: Option<f64>,
    /// It starts an answer again after a broken stream, and gives no sign of that.
    restarts_silently: bool,
    sees_images: bool,
    steering: Steering,
    /// It may ask to read before it says what, as opencode and its forks do.
    names_reads_late: bool,
    tokens: Tokens,
    /// The modes that would do, the best first.
    modes: &'static [&'static str],
    /// The way to log in, if the agent says that it has to. It is tried once.
    login_method: Option<&'static str>,
    /// What a new or loaded session offers, while its mode is being set.
    opened: Value,
    /// Keeps a prompt from attaching files.
    escape: Option<Box<Escape>>,
    turn: Turn,
}

type Escape = dyn Fn(&str) -> String;

#[derive(Default)]
struct Turn {
    is_open: bool,
    has_ended: bool,
    /// The first title of each tool call, by its id.
    tool_names: HashMap<String, String>,
    /// The path of each call that reads, by its id.
    read_paths: HashMap<String, String>,
    /// The requests to read whose paths are not known yet. opencode 1 may name the path only after it has asked.
    unnamed_reads: HashMap<String, Value>,
    /// The user refused one of its requests.
    was_refused: bool,
    /// It has said nothing since.
    is_stopped_by_refusal: bool,
    /// How often it has been asked to go on after a refusal.
    continuations: u32,
    last_words: LastWords,
    has_message_ids: bool,
    /// The passages of the last turn, while the agent repeats its conversation.
    replay: Option<Vec<String>>,
    /// The last error that its log showed.
    logged: String,
    retries: u64,
}

impl Acp {
    pub fn new(dialect: Dialect, dir: &str, resume: Option<&str>, choice: ModelChoice) -> Self {
        let cost = resume.is_none().then_some(0.0);
        Self { dialect, dir: json!(dir), session: json!(resume), choice, cost, ..Self::default() }
    }

    pub fn with_run_tool(mut self, tool: Option<&RunTool>) -> Self {
        let server = |(command, args)| json!({"name": run_tool::SERVER, "command": command, "args": args, "env": []});
        self.mcp_servers.extend(tool.map(RunTool::mcp_server).map(server));
        self
    }

    pub fn with_effort(self, effort: Option<Effort>) -> Self {
        Self { effort, ..self }
    }

    pub fn reading_through_magui(self, own_folder: Option<PathBuf>) -> Self {
        Self { own_folder, ..self }
    }

    pub fn in_mode(self, modes: &'static [&'static str]) -> Self {
        Self { modes, ..self }
    }

    pub fn logging_in_with(self, method: &'static str) -> Self {
        Self { login_method: Some(method), ..self }
    }

    pub fn escaping(self, escape: impl Fn(&str) -> String + 'static) -> Self {
        Self { escape: Some(Box::new(escape)), ..self }
    }

    fn start_session(&mut self, agent: &Value, out: &mut Out) {
        self.sees_images = match self.dialect {
            // Each says the opposite of what it does.
            Dialect::Grok => true,
            Dialect::Cline => false,
            _ => agent["agentCapabilities"]["promptCapabilities"]["image"] == true,
        };
        self.restarts_silently =
            self.dialect == Dialect::Opencode && agent["agentInfo"]["version"].text().starts_with("1.");
        self.steering = Steering::new(agent, self.restarts_silently);
        let name = agent["agentInfo"]["name"].text().to_lowercase();
        self.names_reads_late = self.dialect == Dialect::Opencode || ["kilo", "opencode"].contains(&name.as_str());
        self.tokens = Tokens::of(agent, self.session.is_null());
        if self.session.is_null() || agent["agentCapabilities"]["loadSession"] == true {
            self.open_session(out);
        } else {
            out.fail("it cannot load a conversation");
        }
    }

    fn open_session(&mut self, out: &mut Out) {
        if self.session.is_null() {
            self.rpc.call("session/new", json!({"cwd": self.dir, "mcpServers": self.mcp_servers}), out);
        } else {
            self.load_session(out);
        }
    }

    fn load_session(&mut self, out: &mut Out) {
        self.rpc.call(
            "session/load",
            json!({"cwd": self.dir, "mcpServers": self.mcp_servers, "sessionId": self.session}),
            out,
        );
    }

    fn choose_mode(&mut self, session: &Value, out: &mut Out) {
        let offered = session["modes"]["availableModes"].items();
        let is_offered = |mode: &&&str| offered.iter().any(|offer| offer["id"] == **mode);
        // One that is not offered is asked for all the same, so that the agent fails rather than stays as it is.
        match self.modes.iter().find(is_offered).or(self.modes.last()) {
            Some(mode) => {
                self.opened = session.clone();
                self.rpc.call("session/set_mode", json!({"sessionId": self.session, "modeId": mode}), out);
            }
            None => self.choose_model(session, out),
        }
    }

    fn choose_model(&mut self, session: &Value, out: &mut Out) {
        self.model = current_model(session).clone();
        match (&self.choice, model_option(session)) {
            (ModelChoice::Unmade, _) if self.model.text().starts_with(OPENCODE_HOSTED) => {
                let message = format!("no model is chosen, so it would use its makers' hosted {}", self.model.text());
                let remedy = "choose a model in opencode, or name one as in opencode:PROVIDER/MODEL";
                out.end_with(Failure::new(Cause::UnknownModel, message).with_remedy(remedy));
            }
            (ModelChoice::Made | ModelChoice::Unmade, _) => self.choose_effort(session, out),
            (ModelChoice::Named(model), _) if self.model == *model => self.choose_effort(session, out),
            (ModelChoice::Named(model), Some(option)) => {
                self.model = json!(model);
                let params = json!({"sessionId": self.session, "configId": option["id"], "value": model});
                self.rpc.call("session/set_config_option", params, out);
            }
            (ModelChoice::Named(model), None) => {
                self.model = json!(model);
                self.rpc.call("session/set_model", json!({"sessionId": self.session, "modelId": model}), out);
            }
        }
    }

    /// The levels depend on the model, so this comes last. A model that does not reason offers none.
    fn choose_effort(&mut self, session: &Value, out: &mut Out) {
        let is_effort = |option: &&Value| matches!(option["category"].text(), "thought_level" | "thinking");
        let option = session["configOptions"].items().iter().find(is_effort).unwrap_or(&Value::Null);
        let is_offered = |name: &&&str| option["options"].items().iter().any(|level| level["value"] == **name);
        match self.effort.take().and_then(|effort| effort.nearest_names().iter().find(is_offered)) {
            Some(level) => {
                let params = json!({"sessionId": self.session, "configId": option["id"], "value": level});
                self.rpc.call("session/set_config_option", params, out);
            }
            None => out.push(Effect::Ready),
        }
    }

    fn update(&mut self, update: &Value, out: &mut Out) {
        let kind = update["sessionUpdate"].text();
        let text = update["content"]["text"].text();
        if let Some(passages) = &mut self.turn.replay {
            return replay(passages, kind, text);
        }
        if kind.starts_with("agent_") && self.steering.is_cut_off(update, out) {
            return;
        }
        self.tokens.start_from(update);
        self.tokens.report(&update["_meta"]["usage"], out);
        match kind {
            "agent_message_chunk" => self.message_chunk(update, text, out),
            "agent_thought_chunk" => self.thought(update, text, out),
            "tool_call" | "tool_call_update" => {
                self.tool_call(&self.standard_call(update), out);
                self.follow_read(update, out);
            }
            "usage_update" if update["cost"]["currency"] == "USD" => {
                let total = update["cost"]["amount"].as_f64();
                out.usage(0, 0, total.zip(self.cost).map(|(total, before)| total - before));
                self.cost = total;
            }
            "config_option_update" if model_option(update).is_some() => {
                self.model = current_model(update).clone();
                out.model(&self.model);
            }
            "usage_update" | "config_option_update" | "user_message_chunk" | "plan" => {}
            "available_commands_update" | "current_mode_update" | "session_info_update" => {}
            other => out.unknown(other),
        }
    }

    fn message_chunk(&mut self, update: &Value, text: &str, out: &mut Out) {
        let turn = &mut self.turn;
        let has_id = update["messageId"].is_string();
        turn.has_message_ids |= has_id;
        // kimi's own notices come as text that belongs to no message.
        if self.dialect == Dialect::Kimi && turn.is_open && !has_id {
            if let Some(rest) = text.trim().strip_prefix("Model request failed; retrying") {
                turn.retries += 1;
                return out.retry(turn.retries, rest.splitn(3, " · ").last().unwrap_or(rest));
            }
            if turn.has_message_ids || text.starts_with("Compact") {
                return out.show(Activity::Thinking(format!("{}\n", text.trim())));
            }
        }
        if update["_meta"]["reset"] == true {
            out.push(Effect::Text(String::new()));
        }
        if !text.is_empty() {
            turn.is_stopped_by_refusal &= text.trim().is_empty();
            turn.last_words.add(text);
            out.show(Activity::Text(text.to_owned()));
        }
    }

    /// Gemini reports its retries as thoughts, and puts an empty bold heading before untitled ones.
    fn thought(&mut self, update: &Value, text: &str, out: &mut Out) {
        if let Some((count, reason)) = text.strip_prefix("[Retry ").and_then(|rest| rest.split_once("] ")) {
            out.retry(first_number(count).unwrap_or(1), &readable(reason));
        } else if update["_meta"]["retry"] == true {
            self.turn.retries += 1;
            out.retry(self.turn.retries, "the stream was interrupted");
        } else {
            out.show(Activity::Thinking(text.trim_start_matches("****\n").to_owned()));
        }
    }

    fn standard_call<'a>(&self, call: &'a Value) -> Cow<'a, Value> {
        match self.dialect {
            Dialect::Grok if call.is_object() => Cow::Owned(grok::standard_call(call)),
            Dialect::Cline if call.is_object() => Cow::Owned(cline::standard_call(call, self.dir.text())),
            _ => Cow::Borrowed(call),
        }
    }

    fn tool_call(&mut self, call: &Value, out: &mut Out) {
        if !self.turn.tool_names.contains_key(call["toolCallId"].text()) {
            self.turn.last_words = LastWords::default();
        }
        let name = self.turn.tool_names.entry(call["toolCallId"].text().to_owned());
        let name = name.or_insert_with(|| call["title"].text().to_owned());
        let mut update = tools::update(call, name, self.dialect);
        if !tools::is_unnamed(call) {
            update.name.clone_from(name);
            out.tool(update);
        }
    }

    /// Notes the path of a read, and passes on its request for permission once both are there.
    fn follow_read(&mut self, call: &Value, out: &mut Out) {
        if !self.names_reads_late || !tools::is_read(call) {
            return;
        }
        let id = call["toolCallId"].text();
        if let Some(path) = tools::read_path(call) {
            self.turn.read_paths.insert(id.to_owned(), path.to_owned());
        }
        if let Some(path) = self.turn.read_paths.get(id)
            && let Some(request) = self.turn.unnamed_reads.remove(id)
        {
            let subject = match self.dialect {
                Dialect::Opencode => Subject::Reads(Path::new(self.dir.text()).join(path)),
                _ => Subject::ReadsAnywhere(vec![path.clone()]),
            };
            out.push(Effect::Permission {
                request,
                action: format!("Read {path}, which leads out of the project"),
                subject,
            });
        }
    }

    fn end_turn(&mut self, result: &Value, out: &mut Out) {
        self.tokens.report(result.get("usage").unwrap_or(&result["_meta"]["usage"]), out);
        // gemini names here the models that it routed to.
        for used in result["_meta"]["quota"]["model_usage"].items() {
            out.model(&used["model"]);
        }
        if !self.steering.ends_turn(out) {
            return;
        }
        self.turn.has_ended = true;
        if let Some(error) = self.turn.last_words.error(self.dialect) {
            out.push(Effect::Passages(vec![]));
            return out.fail(error);
        }
        match result["stopReason"].text() {
            "end_turn" | "cancelled" if self.turn.is_stopped_by_refusal && self.dialect.is_unconfined() => {
                self.go_on_after_refusal(out);
            }
            // Its own record has only the answer that counts.
            "end_turn" if self.restarts_silently => {
                self.turn.replay = Some(vec![]);
                self.load_session(out);
            }
            "end_turn" => out.finish(),
            // OpenCode 2 ends its turn there, where the others go on.
            "cancelled" if self.turn.was_refused => out.finish(),
            "max_tokens" if self.dialect == Dialect::Gemini => {
                out.end_with(Failure::new(Cause::ContextFull, "the conversation no longer fits the model's context"));
            }
            reason => out.cut_short(reason),
        }
    }

    /// Most agents tell their model of a refusal and go on. These have to be asked to.
    fn go_on_after_refusal(&mut self, out: &mut Out) {
        if self.turn.continuations == MAX_CONTINUATIONS {
            return out.end_with(Failure::other("it stopped without an answer each time that a request was refused"));
        }
        self.turn.continuations += 1;
        self.turn.has_ended = false;
        self.turn.is_stopped_by_refusal = false;
        let prompt = json!([{"type": "text", "text": AFTER_REFUSAL}]);
        self.rpc.call("session/prompt", json!({"sessionId": self.session, "prompt": prompt}), out);
    }

    fn failure(&self, method: &str, error: &Value, words: &str) -> Failure {
        if let ("session/set_config_option" | "session/set_model", ModelChoice::Named(model)) = (method, &self.choice) {
            return Failure::new(Cause::UnknownModel, format!("unknown model {model}: {}", readable(words)));
        }
        // gemini's code is the HTTP status, or 500 for any error that has none.
        let has_status = error["code"].as_u64().is_some_and(|code| code != 500);
        let mut failure = failure(if has_status { error } else { &error["data"] }, words);
        if failure.cause == Cause::Other && error["code"] == AUTHENTICATION_REQUIRED {
            failure.cause = Cause::Login;
        }
        failure
    }
}

fn model_option(session: &Value) -> Option<&Value> {
    session["configOptions"].items().iter().find(|option| option["category"] == "model")
}

fn current_model(session: &Value) -> &Value {
    let id = model_option(session).map_or(&session["models"]["currentModelId"], |option| &option["currentValue"]);
    // qwen's ids also say where the model's settings came from, as in "$runtime|openai|glm-5(openai)".
    let listed = session["models"]["availableModels"].items().iter().find(|model| model["modelId"] == *id);
    match listed {
        Some(model) if id.text().ends_with(')') => &model["name"],
        _ => id,
    }
}

fn replay(passages: &mut Vec<String>, kind: &str, text: &str) {
    match (kind, passages.last_mut()) {
        ("user_message_chunk", _) => *passages = vec![String::new()],
        ("tool_call", _) => passages.push(String::new()),
        ("agent_message_chunk", Some(last)) => *last += text,
        _ => {}
    }
}

impl Protocol for Acp {
    fn is_long_lived(&self) -> bool {
        true
    }

    fn open(&mut self, out: &mut Out) {
        let capabilities = if self.own_folder.is_some() { json!({"fs": {"readTextFile": true}}) } else { json!({}) };
        self.rpc.call("initialize", json!({"protocolVersion": 1, "clientCapabilities": capabilities}), out);
    }

    fn sees_images(&self) -> bool {
        self.sees_images
    }

    fn may_drop_images(&self) -> bool {
        self.dialect != Dialect::Gemini
    }

    fn prompt(&mut self, step: &str, text: &str, images: &[&Image], out: &mut Out) {
        self.turn = Turn { is_open: true, has_message_ids: self.turn.has_message_ids, ..Turn::default() };
        out.model(&self.model);
        if let (Dialect::Opencode, Some((provider, _))) = (self.dialect, self.model.text().split_once('/')) {
            out.push(Effect::Login(provider.to_owned()));
        }
        let text = &self.escape.as_ref().map_or_else(|| text.to_owned(), |escape| escape(text));
        let images = images.iter().map(|image| image.block());
        let prompt: Value = [json!({"type": "text", "text": text})].into_iter().chain(images).collect();
        let mut params = json!({"sessionId": self.session, "prompt": prompt, "_meta": {"magui/step": step}});
        if self.dialect == Dialect::Grok {
            // Otherwise it cuts a long prompt short.
            params["_meta"]["verbatim"] = json!(true);
        }
        self.rpc.call("session/prompt", params, out);
    }

    fn takes_steer(&self) -> bool {
        self.steering.is_possible() && !self.turn.has_ended
    }

    fn steer(&mut self, text: &str, out: &mut Out) {
        self.steering.send(text, &self.session, &mut self.rpc, out);
    }

    fn receive(&mut self, message: &Value, out: &mut Out) {
        match self.rpc.sort(message) {
            Incoming::Result("initialize", result) => self.start_session(result, out),
            Incoming::Result("session/load", _) if let Some(passages) = self.turn.replay.take() => {
                if passages.iter().any(|passage| !passage.is_empty()) {
                    out.push(Effect::Passages(passages));
                }
                out.finish();
            }
            Incoming::Error("session/load", ..) if self.turn.replay.take().is_some() => {
                tracing::warn!("the agent would not repeat its answer, so it is taken as it was streamed");
                out.finish();
            }
            Incoming::Result(method @ ("session/new" | "session/load"), result) => {
                if method == "session/new" {
                    self.session = result["sessionId"].clone();
                }
                out.conversation(&self.session);
                self.choose_mode(result, out);
            }
            Incoming::Result("session/set_mode", _) => {
                let session = self.opened.take();
                self.choose_model(&session, out);
            }
            Incoming::Error("session/new" | "session/load", error, _)
                if error["code"] == AUTHENTICATION_REQUIRED
                    && let Some(method) = self.login_method.take() =>
            {
                self.rpc.call("authenticate", json!({"methodId": method}), out);
            }
            Incoming::Result("authenticate", _) => self.open_session(out),
            Incoming::Result("session/prompt", result) => self.end_turn(result, out),
            Incoming::Result(steering::CALL, result) => {
                self.steering.replied(result, out);
                if self.turn.has_ended && result["outcome"] == "injected" {
                    out.finish();
                }
            }
            Incoming::Error(steering::CALL, ..) => self.steering.replied(&Value::Null, out),
            Incoming::Request(steering::POLL) => self.steering.polled(message, out),
            Incoming::Result(_, result) => self.choose_effort(result, out),
            Incoming::Error(method, error, words) => out.end_with(self.failure(method, error, &words)),
            Incoming::Notification("session/update", params) => {
                if params["sessionId"] == self.session {
                    self.update(&params["update"], out);
                }
            }
            Incoming::Request("session/request_permission") => {
                let call = &*self.standard_call(&message["params"]["toolCall"]);
                if self.names_reads_late && tools::is_read(call) {
                    self.turn.unnamed_reads.insert(call["toolCallId"].text().to_owned(), message.clone());
                    return self.follow_read(call, out);
                }
                self.tool_call(call, out);
                out.push(tools::permission(message, call, self.dialect));
            }
            Incoming::Request("fs/read_text_file") if let Some(own_folder) = self.own_folder.clone() => {
                out.push(Effect::Read {
                    request: message.clone(),
                    path: message["params"]["path"].text().into(),
                    own_folder,
                });
            }
            Incoming::Request(method) => rpc::refuse(method, message, out),
            Incoming::Notification("_x.ai/session_notification", params) if params["update"]["type"] == "retrying" => {
                out.retry(params["update"]["attempt"].count(), params["update"]["reason"].text());
            }
            Incoming::Notification(method, _) if method.starts_with("_x.ai/") => {}
            Incoming::Notification(method, _) => out.unknown(method),
            Incoming::Unknown => out.unknown("a reply to no request"),
        }
    }

    /// opencode tells only its log that it is waiting to try again.
    fn console(&mut self, text: &str, out: &mut Out) {
        let is_error = |line: &&str| line.contains(r#"message="stream error""#) && line.ends_with('"');
        let Some(line) = text.lines().rfind(is_error) else { return };
        if self.restarts_silently && self.turn.logged != line {
            line.clone_into(&mut self.turn.logged);
            self.turn.retries += 1;
            out.retry(self.turn.retries, line.rsplit("error.error=").next().unwrap_or(line).trim_matches('"'));
        }
    }

    fn give_text(&mut self, request: &Value, text: io::Result<String>, out: &mut Out) {
        match text {
            Ok(content) => rpc::respond(request, json!({"content": content}), out),
            Err(error) => {
                let code = if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { INTERNAL_ERROR };
                let error = json!({"code": code, "message": error.to_string()});
                out.send(&json!({"jsonrpc": "2.0", "id": request["id"], "error": error}));
            }
        }
    }

    fn permit(&mut self, request: &Value, allowed: bool, out: &mut Out) {
        self.turn.was_refused |= !allowed;
        self.turn.is_stopped_by_refusal |= !allowed;
        // Never "always": that would change the user's settings.
        let kind = if allowed { "allow_once" } else { "reject_once" };
        let outcome = match request["params"]["options"].items().iter().find(|option| option["kind"] == kind) {
            Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
            None => json!({"outcome": "cancelled"}),
        };
        let mut result = json!({"outcome": outcome});
        if self.dialect == Dialect::Grok && !allowed {
            result["_meta"] = json!({"followup_message": AFTER_REFUSAL});
        }
        rpc::respond(request, result, out);
    }
}
