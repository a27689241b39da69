//! A turn of an agent on another machine, over the Agent2Agent protocol.

mod client;
mod params;
mod task;

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use client::{Client, cryptography};

use self::client::Server;
use self::params::{Configuration, Metadata, Params};
use self::task::Task;
use super::attachments::Sight;
use super::{LaunchContext, Listener, Reply, Request};
use crate::model::a2a::{Message, Method, Part, State};
use crate::model::{Access, Activity, Cause, Failure, Remote, format, text};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const MAX_PAUSE: Duration = Duration::from_secs(2);
/// How long a host stays on to tell a server that its task is not wanted.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(3);

/// Dropping it cancels the task, unless that has ended or its server was lost.
struct RemoteTurn<'a> {
    local: &'a LaunchContext,
    server: Server,
    task: Task,
    /// Holds the task's id, so that a retry or a resume rejoins the task and does not pay for another.
    ticket: PathBuf,
    lost: bool,
}

/// What a turn leaves for the next, as its conversation's id.
#[derive(Serialize, Deserialize)]
struct RemoteContext {
    /// A remote's name may be given to another server.
    url: String,
    id: String,
    /// A server forgets its oldest tasks first, so it has the whole conversation for as long as it has this one.
    first_task: Option<String>,
}

pub(super) async fn turn(
    local: &LaunchContext,
    conversation: Option<&str>,
    request: &Request<'_>,
    reply: &mut Reply,
    listener: &dyn Listener,
) -> Result<(), Failure> {
    if local.access == Access::Edit || local.dir != local.project {
        return Err(Failure::other("a remote cannot work on the files on this machine"));
    }
    let remote = remote_in(&local.env)?;
    let client = Client::new(&remote)?;
    let card = client.card().await?;
    let server = client.server(&card)?;

    let held = conversation.and_then(|held| serde_json::from_str::<RemoteContext>(held).ok());
    let context = still_known(held.filter(|held| held.url == remote.url), &server).await?;
    let remembers = context.is_some() && server.keeps_contexts;
    let prompt = request.for_sight(Sight::Blind, remembers, listener).text(&local.agent, remembers);
    let digest = Sha256::digest(to_json(&(&local.seat, &request.step, &request.prompt)));
    let ticket = local.scratch.join(format!("remote-{}", format::hex(&digest[..8])));
    let mut turn = RemoteTurn { local, server, task: Task::default(), ticket, lost: false };

    let ending = turn.run(prompt, context.as_ref().map(|context| &*context.id), reply, listener).await;
    turn.lost = ending.as_ref().is_err_and(|failure| failure.cause == Cause::Transient);
    reply.usage = turn.task.usage;
    reply.text = ending.and_then(|()| turn.task.answer())?;
    reply.conversation = turn.task.context.clone().map(|id| {
        let begun = || RemoteContext { url: remote.url, id: id.clone(), first_task: turn.task.id.clone() };
        to_json(&context.filter(|context| context.id == id).unwrap_or_else(begun))
    });
    Ok(())
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("it holds only text")
}

/// `None` if a server that is relied on to remember the context has begun to forget it.
async fn still_known(context: Option<RemoteContext>, server: &Server) -> Result<Option<RemoteContext>, Failure> {
    let first = context.as_ref().and_then(|context| context.first_task.as_deref());
    let Some(first) = first else { return Ok(context) };
    if !server.keeps_contexts {
        return Ok(context);
    }
    match server.about_task(Method::Get, first).await {
        Err(failure) if failure.cause == Cause::Transient => Err(failure),
        Err(_) => Ok(None),
        Ok(_) => Ok(context),
    }
}

/// The version on its card, if it is up and takes the token.
pub(super) async fn examine(env: &[(String, String)]) -> Result<String, Failure> {
    let client = Client::new(&remote_in(env)?)?;
    let card = client.card().await?;
    let refusal = client.server(&card)?.refusal_of_token().await;
    refusal.map_or_else(|| Ok(text::one_line(card["version"].as_str().unwrap_or("-"), 20)), Err)
}

fn remote_in(env: &[(String, String)]) -> Result<Remote, Failure> {
    let remote = env.iter().rfind(|(name, _)| name == Remote::VARIABLE);
    remote
        .and_then(|(_, json)| serde_json::from_str(json).ok())
        .ok_or_else(|| Failure::other("it is no longer among the remotes"))
}

impl RemoteTurn<'_> {
    async fn run(
        &mut self,
        prompt: String,
        context: Option<&str>,
        reply: &mut Reply,
        listener: &dyn Listener,
    ) -> Result<(), Failure> {
        listener.show(&Activity::Asked);
        if !self.rejoin().await? {
            let (method, params) = self.opening(prompt, context);
            match self.follow(method, &params, reply, listener).await {
                // A stream that breaks says nothing about its task.
                Err(failure) if failure.cause == Cause::Transient && self.task.id.is_some() => {}
                followed => followed?,
            }
        }
        let mut pause = FIRST_PAUSE;
        while self.task.state.is_under_way() {
            let id = self.task.id.as_ref().ok_or_else(|| Failure::other("the remote named no task"))?;
            let params = Params::Task { id: id.clone() };
            self.follow(Method::Get, &params, reply, listener).await?;
            if self.task.state.is_under_way() && self.server.streams {
                let _ = self.follow(Method::Subscribe, &params, reply, listener).await;
            }
            if self.task.state.is_under_way() {
                tokio::time::sleep(pause).await;
                pause = MAX_PAUSE.min(pause * 2);
            }
        }
        Ok(())
    }

    /// Whether an earlier attempt left a task that is still of use.
    async fn rejoin(&mut self) -> Result<bool, Failure> {
        let Ok(id) = fs::read_to_string(&self.ticket) else { return Ok(false) };
        let mut found = Task::default();
        let is_of_use = match self.server.about_task(Method::Get, &id).await {
            Err(failure) if failure.cause == Cause::Transient => return Err(failure),
            asked => {
                asked.and_then(|result| found.apply(&result)).is_ok()
                    && (found.state.is_under_way() || found.state == State::Completed)
            }
        };
        self.task.id = is_of_use.then_some(id);
        Ok(is_of_use)
    }

    fn opening(&self, prompt: String, context: Option<&str>) -> (Method, Params) {
        let mut message = self.server.version.message(&Message::new(true, vec![Part::Text(prompt)]));
        message.context_id = context.map(str::to_owned);
        let (method, configuration) = if self.server.streams {
            (Method::Stream, Configuration::default())
        } else {
            (Method::Send, Configuration::without_waiting(self.server.version))
        };
        (method, Params::Send { message, configuration, metadata: Metadata { auto: true } })
    }

    async fn follow(
        &mut self,
        method: Method,
        params: &Params,
        reply: &mut Reply,
        listener: &dyn Listener,
    ) -> Result<(), Failure> {
        let mut results = self.server.call(method, params).await?;
        while let Some(result) = results.try_next().await? {
            listener.delegated();
            let was_known = self.task.id.is_some();
            let shown = self.task.apply(&result)?;
            if !was_known && let Some(id) = &self.task.id {
                let _ = fs::write(&self.ticket, id);
            }
            for activity in shown {
                reply.show(&activity, listener)?;
            }
            if !self.task.state.is_under_way() {
                break;
            }
        }
        Ok(())
    }
}

impl Drop for RemoteTurn<'_> {
    fn drop(&mut self) {
        if self.lost {
            return;
        }
        let Some(id) = self.task.id.take() else { return };
        let _ = fs::remove_file(&self.ticket);
        if !self.task.state.is_final() {
            let server = self.server.clone();
            self.local.cleanup_tasks.spawn_local(async move {
                let _ = tokio::time::timeout(CANCEL_TIMEOUT, server.about_task(Method::Cancel, &id)).await;
            });
        }
    }
}
