//! The JSON-RPC methods.

use std::rc::Rc;

use futures_util::StreamExt;
use futures_util::stream::{self, LocalBoxStream};
use jiff::{Timestamp, ZonedDateTime};
use serde_json::Value;
use tokio::sync::watch;

use super::catalog::{Endpoint, Submission, words};
use super::fault::{Code, Fault};
use super::task::Task;
use super::task_manager::TaskManager;
use super::task_store::Filter;
use super::wire::{RpcResult, TaskEvent, TaskPage};
use crate::app::Arguments;
use crate::model::a2a::{self, Message, Method, Part, State, Version};
use crate::model::{BadReply, Choice, Command, RunSpec, Steer};

const MAX_ID: usize = 256;
const MAX_MESSAGES: usize = 200;
const MAX_REPLY_KIB: usize = 64;
const DEFAULT_PAGE: u32 = 50;
const MAX_PAGE: u32 = 100;
/// Hundreds of tasks can come in one second.
const ID_DIGITS: usize = 10;

pub enum Answer {
    One(Box<RpcResult>),
    Stream(LocalBoxStream<'static, RpcResult>),
}

pub struct Call<'a> {
    pub manager: &'a Rc<TaskManager>,
    pub endpoint: Endpoint<'a>,
    pub version: Version,
    pub params: &'a Value,
}

/// `asked` is the version that the caller named. With none, the method's name tells it.
pub fn method(name: &str, asked: Option<Version>) -> Result<(Method, Version), Fault> {
    match Method::read(name) {
        Some((_, version)) if asked.is_some_and(|asked| asked != version) => {
            Err(Code::VersionNotSupported.because(format!("`{name}` is a method of version {}", version.number())))
        }
        Some(found) => Ok(found),
        None if name.to_lowercase().contains("pushnotificationconfig") => Err(no_push()),
        None if name == "GetExtendedAgentCard" => Err(Code::UnsupportedOperation.because("there is no extended card")),
        None if name == "agent/getAuthenticatedExtendedCard" => {
            Err(Code::ExtendedAgentCardNotConfigured.because("there is no extended card"))
        }
        None => Err(Code::MethodNotFound.because("there is no such method")),
    }
}

impl Call<'_> {
    pub async fn answer(&self, method: Method) -> Result<Answer, Fault> {
        let version = self.version;
        let configuration = &self.params["configuration"];
        let history =
            count(self.params.get("historyLength").unwrap_or(&configuration["historyLength"]), "historyLength")?;
        let history = history.map(|length| length as usize);
        let result = match method {
            Method::Send => {
                let mut task = self.send().await?;
                if configuration["blocking"] != false && configuration["returnImmediately"] != true {
                    let _ = task.wait_for(|task| !task.state.is_under_way()).await;
                }
                TaskEvent::Task(task.borrow().shown(version, history, true)).into_result(version)
            }
            Method::Stream => return Ok(events(self.send().await?, version, history)),
            Method::Get => RpcResult::Task(self.named_task().await?.borrow().shown(version, history, true)),
            Method::Subscribe => {
                let task = self.named_task().await?;
                if version == Version::V1 && task.borrow().state.is_final() {
                    return Err(has_ended(Code::UnsupportedOperation, &task.borrow()));
                }
                return Ok(events(task, version, history));
            }
            Method::Cancel => RpcResult::Task(self.cancel().await?.borrow().shown(version, None, true)),
            Method::List => RpcResult::Page(self.list(history).await?),
        };
        Ok(Answer::One(Box::new(result)))
    }

    fn path(&self) -> String {
        self.manager.catalog.path(self.endpoint)
    }

    async fn named_task(&self) -> Result<watch::Receiver<Task>, Fault> {
        let id = id(self.params, "id")?.ok_or_else(|| Code::InvalidParams.because("`id` is missing"))?;
        self.manager.watch(&self.path(), id).await
    }

    async fn send(&self) -> Result<watch::Receiver<Task>, Fault> {
        let given = &self.params["message"];
        let configuration = &self.params["configuration"];
        if ["pushNotificationConfig", "taskPushNotificationConfig"].iter().any(|name| !configuration[name].is_null()) {
            return Err(no_push());
        }
        let is_ours = |mode: &Value| {
            matches!(
                mode.as_str(),
                Some("text" | "text/plain" | "text/markdown" | "text/*" | "*/*" | "application/json")
            )
        };
        if configuration["acceptedOutputModes"]
            .as_array()
            .is_some_and(|modes| !modes.is_empty() && !modes.iter().any(is_ours))
        {
            return Err(Code::ContentTypeNotSupported.because("answers are text/plain"));
        }
        let message = read_message(given)?;
        let context = id(given, "contextId")?;
        if let Some(task) = id(given, "taskId")? {
            let mut task = self.manager.watch(&self.path(), task).await?.borrow().clone();
            if context.is_some_and(|context| context != task.context) {
                return Err(Code::InvalidParams.because("the task is in another context"));
            }
            take_reply(&mut task, message)?;
            return self.manager.tell(task).await;
        }
        let context = context.map_or_else(a2a::new_id, str::to_owned);
        let metadata =
            [&self.params["metadata"], &given["metadata"]].into_iter().filter_map(Value::as_object).flatten();
        let metadata: Arguments = metadata.map(|(name, value)| (name.clone(), value.clone())).collect();
        let Submission { request, text } =
            self.manager.catalog.submission(self.endpoint, &message.parts, metadata, &context)?;
        let now = ZonedDateTime::now();
        self.manager
            .submit(Task {
                id: RunSpec::new_id(&now, ID_DIGITS),
                context,
                endpoint: self.path(),
                request,
                text,
                terms: self.manager.catalog.terms(),
                history: vec![message],
                updated: now.timestamp(),
                ..Task::default()
            })
            .await
    }

    async fn cancel(&self) -> Result<watch::Receiver<Task>, Fault> {
        let mut task = self.named_task().await?.borrow().clone();
        if task.state.is_final() {
            return Err(has_ended(Code::TaskNotCancelable, &task));
        }
        task.is_canceling = true;
        let mut task = self.manager.tell(task).await?;
        let _ = task.wait_for(|task| task.state.is_final()).await;
        // It may have ended by itself first.
        if task.borrow().state != State::Canceled {
            return Err(has_ended(Code::TaskNotCancelable, &task.borrow()));
        }
        Ok(task)
    }

    async fn list(&self, history: Option<usize>) -> Result<TaskPage, Fault> {
        let params = self.params;
        let wrong = |name: &str| Code::InvalidParams.because(format!("`{name}` is not valid"));
        let size = count(&params["pageSize"], "pageSize")?.unwrap_or(DEFAULT_PAGE);
        if !(1..=MAX_PAGE).contains(&size) {
            return Err(Code::InvalidParams.because(format!("`pageSize` must be from 1 to {MAX_PAGE}")));
        }
        let state = id(params, "status")?.filter(|state| !state.ends_with("UNSPECIFIED"));
        let since = id(params, "statusTimestampAfter")?.map(str::parse::<Timestamp>).transpose();
        let after = id(params, "pageToken")?
            .map(|token| token.split_once('/').and_then(|(time, id)| Some((time.parse().ok()?, id.to_owned()))));
        let filter = Filter {
            endpoint: self.path(),
            context: id(params, "contextId")?.map(str::to_owned),
            state: state.map(|state| State::read(state).ok_or_else(|| wrong("status"))).transpose()?,
            since: since.map_err(|_| wrong("statusTimestampAfter"))?.map_or(0, Timestamp::as_microsecond),
            after: after.unwrap_or(Some((i64::MAX, String::new()))).ok_or_else(|| wrong("pageToken"))?,
            size: size + 1,
        };
        let (mut tasks, total) = self.manager.store.call(|file| file.list(filter)).await?;
        let has_more = tasks.len() > size as usize;
        tasks.truncate(size as usize);
        let next_page_token = match tasks.last() {
            Some(last) if has_more => format!("{}/{}", last.updated.as_microsecond(), last.id),
            _ => String::new(),
        };
        let with_artifacts = params["includeArtifacts"] == true;
        let tasks = tasks.iter().map(|task| task.shown(self.version, history, with_artifacts)).collect();
        Ok(TaskPage { tasks, next_page_token, page_size: size, total_size: total })
    }
}

fn read_message(message: &Value) -> Result<Message, Fault> {
    let invalid = |why: &str| Code::InvalidParams.because(why);
    let parts = message["parts"].as_array().filter(|parts| !parts.is_empty());
    let parts = parts.ok_or_else(|| invalid("`message` must have `parts`"))?.iter().map(|part| {
        Part::read(part).ok_or_else(|| match ["file", "url", "raw"].iter().any(|name| part.get(name).is_some()) {
            true => Code::ContentTypeNotSupported.because("files and URLs are never opened; send the text itself"),
            false => invalid("a part must have `text` or `data`"),
        })
    });
    let parts = parts.collect::<Result<_, _>>()?;
    if !matches!(message["role"].as_str(), Some("user" | "ROLE_USER")) {
        return Err(invalid("the message's `role` must be the user's"));
    }
    let id = id(message, "messageId")?.ok_or_else(|| invalid("the message has no `messageId`"))?;
    Ok(Message { id: id.to_owned(), from_user: true, parts })
}

/// A message to a task answers its question, or else steers it.
fn take_reply(task: &mut Task, message: Message) -> Result<(), Fault> {
    if task.state.is_final() {
        return Err(has_ended(Code::UnsupportedOperation, task));
    }
    if task.history.len() >= MAX_MESSAGES || words(&message.parts, true).len() > MAX_REPLY_KIB << 10 {
        let limits = format!("a task holds at most {MAX_MESSAGES} messages, and a reply at most {MAX_REPLY_KIB} KiB");
        return Err(Code::InvalidParams.because(limits));
    }
    let data = message.parts.iter().find_map(|part| if let Part::Data(data) = part { Some(data) } else { None });
    let field = |name: &str| data.and_then(|data| data[name].as_str()).map(str::to_owned);
    let text = words(&message.parts, false);
    let steer =
        (!text.trim().is_empty() && field("choice").is_none()).then(|| Command::Steer(Steer::new(text.clone(), None)));
    let command = match task.gate.clone() {
        Some(gate) => {
            let answered = match gate.answer(&field("choice").unwrap_or(text.clone()), field("text")) {
                // Words that name no choice are an answer of the caller's own, where the gate takes one.
                Err(BadReply::NotOffered) if field("choice").is_none() => {
                    gate.decide(Choice::Answer, field("text").or(Some(text)))
                }
                answered => answered,
            };
            let command = match (answered, steer) {
                (Ok(command), _) => command,
                (Err(BadReply::NotOffered), Some(steer)) if gate.steerable => steer,
                (Err(BadReply::NotOffered), _) => {
                    return Err(Code::InvalidParams.because(format!("reply with one of: {}", gate.menu())));
                }
                (Err(BadReply::NoText), _) => {
                    return Err(Code::InvalidParams.because("the answer is empty; reply with its text"));
                }
            };
            task.set(State::Working, vec![]);
            task.answered = Some(gate.key);
            command
        }
        None if task.is_for_an_agent() => {
            return Err(Code::UnsupportedOperation.because("the agent is at work; send a new task in its context"));
        }
        None => steer.ok_or_else(|| {
            Code::InvalidParams.because("the task is not waiting for a choice; send plain text to steer it")
        })?,
    };
    task.inbox.push(command);
    task.history.push(message);
    Ok(())
}

/// The task, and then what changes in it until it ends or asks. A slow reader gets fewer and larger events.
fn events(mut task: watch::Receiver<Task>, version: Version, history: Option<usize>) -> Answer {
    let first = TaskEvent::Task(task.borrow().shown(version, history, true)).into_result(version);
    let updated = task.borrow().updated;
    task.mark_changed();
    let rest = stream::unfold(Some((task, updated, (0, 0))), move |told| async move {
        let (mut changes, updated, (restarts, mut sent)) = told?;
        let is_left = changes.changed().await.is_err();
        let task = changes.borrow_and_update();
        let mut events = vec![];
        let is_over = is_left || !task.state.is_under_way();
        if task.updated != updated && !is_over {
            events.push(task.status_event(version));
        }
        if task.draft.restarts != restarts {
            sent = 0;
        }
        if task.state.is_final() && !task.artifact.is_empty() {
            events.push(task.artifact_event(version, &task.artifact, false));
        } else if sent < task.draft.text.len() && !is_over {
            events.push(task.artifact_event(version, &[Part::Text(task.draft.text[sent..].to_owned())], sent > 0));
            sent = task.draft.text.len();
        }
        if is_over {
            events.push(task.status_event(version));
        }
        let updated = task.updated;
        let restarts = task.draft.restarts;
        drop(task);
        Some((stream::iter(events), (!is_over).then_some((changes, updated, (restarts, sent)))))
    });
    Answer::Stream(stream::iter([first]).chain(rest.flatten()).boxed_local())
}

fn id<'a>(object: &'a Value, name: &str) -> Result<Option<&'a str>, Fault> {
    match &object[name] {
        Value::Null => Ok(None),
        Value::String(id) if id.len() <= MAX_ID && !id.contains(char::is_control) => {
            Ok(Some(&**id).filter(|id| !id.is_empty()))
        }
        _ => Err(Code::InvalidParams.because(format!("`{name}` must be a line of at most {MAX_ID} bytes"))),
    }
}

fn count(value: &Value, name: &str) -> Result<Option<u32>, Fault> {
    serde_json::from_value(value.clone())
        .map_err(|_| Code::InvalidParams.because(format!("`{name}` must be a whole number, 0 or more")))
}

fn has_ended(code: Code, task: &Task) -> Fault {
    code.because(format!("the task has ended: {}", task.state))
}

fn no_push() -> Fault {
    Code::PushNotificationNotSupported.because("there are no push notifications; use a stream")
}
