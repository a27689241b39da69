//! What a host and its clients say to each other, as length-prefixed frames on a Unix socket.

use std::io;
use std::marker::PhantomData;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use bytes::{Buf, Bytes, BytesMut};
use futures_util::{SinkExt, StreamExt};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::net::UnixStream;
use tokio_util::codec::{Encoder, Framed, LengthDelimitedCodec};

use super::NotifyCommand;
use crate::agent::UserEnv;
use crate::engine::AgentEnv;
use crate::logging::Level;
use crate::model::{Budget, Command, Error, QuotaUse, Record, Steer};
use crate::term::Rgb;

/// A client's first frame. A host that outlived an upgrade then says so, and does not misread the rest.
pub const GREETING: &str = concat!("magui ", env!("CARGO_PKG_VERSION"), " wire 2");
const MAX_FRAME: usize = 256 << 20;

#[derive(Serialize, Deserialize)]
pub enum ToHost {
    Greeting(String),
    /// With a launch, the client also wants the run to go on under these terms.
    Hello {
        role: ClientRole,
        launch: Option<Box<Launch>>,
    },
    Command(Command),
    Input(crossterm::event::Event),
    /// The terminal's own foreground and background.
    Colors(Rgb, Rgb),
    /// The user's editor has ended: the edited text, or why it failed.
    Done(Result<String, String>),
    /// How any other request went, in words for the user.
    Notice(String),
    /// How many other runs wait for the user.
    OthersInNeed(usize),
}

#[derive(Clone, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum ClientRole {
    /// Gets every record. If an owner goes away, the run is interrupted.
    Follower { owner: bool },
    /// Gets the records from this number on.
    Tail { from: usize },
    /// Gets every record, and the answers while they are written.
    Reader,
    /// Gets frames for a terminal. Only the dashboard knows what its settings mean.
    Viewer(serde_json::Value),
}

#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub attended: bool,
    pub budget: Budget,
    /// Stop at once, with a summary.
    pub stop: bool,
    /// What the user asks of a run that has ended, or that waits at a gate.
    #[serde(default)]
    pub follow_up: Vec<Steer>,
    /// How long to wait at a gate with nobody watching.
    pub idle_seconds: f64,
    pub env: AgentEnv,
    pub user_env: UserEnv,
    pub sandbox: crate::model::SandboxSettings,
    #[serde(default)]
    pub notify: Option<NotifyCommand>,
    pub quotas: Vec<QuotaUse>,
    pub warnings: Vec<String>,
    /// The host logs in at least this much detail.
    #[serde(default)]
    pub log_level: Level,
}

#[derive(Serialize, Deserialize)]
pub enum ToClient {
    Record(Box<Record>),
    /// More of a seat's answer. If it is `anew`, what came before it is void.
    Text {
        text: String,
        anew: bool,
    },
    Refused(Error),
    ClientRequest(ClientRequest),
    /// The host has nothing more for this client.
    Bye,
    /// As `Bye`, and the user wants the run to be carried on.
    Resume,
    /// As `Bye`, and the user asks this of a run that has ended.
    FollowUp(Vec<Steer>),
    /// As `Bye`, and the user wants the discussion to be built.
    Build,
    /// As `Bye`, and the user wants the inbox.
    Inbox,
    /// As `Bye`, and the user wants the next run that needs them.
    NextRun,
    /// Bytes for the terminal.
    #[serde(skip)]
    Frame(Bytes),
}

/// What only the process at the user's terminal can do.
#[derive(Serialize, Deserialize)]
pub enum ClientRequest {
    /// Open this text in $EDITOR.
    Edit(String),
    /// Open a file in $EDITOR.
    OpenFile(FileLine),
    SaveTheme(String),
    Copy {
        text: String,
        /// What to tell the user where nothing says that the copy was made.
        advice: String,
    },
    /// Give the terminal back to the shell until `fg`.
    Suspend,
}

#[derive(Serialize, Deserialize)]
pub struct FileLine {
    /// The top of the project, where the editor starts.
    pub dir: PathBuf,
    pub path: PathBuf,
    pub line: u32,
}

/// Frames go as they are; everything else goes as JSON.
pub trait Message: Serialize + DeserializeOwned {
    fn as_raw(&self) -> Option<&Bytes> {
        None
    }

    fn from_raw(_: Bytes) -> Option<Self> {
        None
    }
}

impl Message for ToHost {}

impl Message for ToClient {
    fn as_raw(&self) -> Option<&Bytes> {
        if let Self::Frame(bytes) = self { Some(bytes) } else { None }
    }

    fn from_raw(bytes: Bytes) -> Option<Self> {
        Some(Self::Frame(bytes))
    }
}

const RAW: u8 = 0;

pub struct Link<Out, In>(Framed<UnixStream, LengthDelimitedCodec>, PhantomData<(Out, In)>);
pub type ClientLink = Link<ToHost, ToClient>;
pub type HostLink = Link<ToClient, ToHost>;

impl<Out: Message, In: Message> Link<Out, In> {
    pub fn new(stream: UnixStream) -> Self {
        Self(Framed::new(stream, codec()), PhantomData)
    }

    pub async fn send(&mut self, message: &Out) -> io::Result<()> {
        self.queue(message).await?;
        self.flush().await
    }

    pub async fn queue(&mut self, message: &Out) -> io::Result<()> {
        self.0.feed(encode(message)?).await
    }

    pub async fn flush(&mut self) -> io::Result<()> {
        SinkExt::<Bytes>::flush(&mut self.0).await
    }

    /// `None` once the other side is gone, or makes no sense.
    pub async fn receive(&mut self) -> Option<In> {
        let frame = self.0.next().await?.ok()?.freeze();
        if frame.first() == Some(&RAW) { In::from_raw(frame.slice(1..)) } else { serde_json::from_slice(&frame).ok() }
    }
}

fn codec() -> LengthDelimitedCodec {
    LengthDelimitedCodec::builder().max_frame_length(MAX_FRAME).new_codec()
}

fn encode(message: &impl Message) -> io::Result<Bytes> {
    Ok(match message.as_raw() {
        Some(bytes) => [&[RAW], &bytes[..]].concat().into(),
        None => serde_json::to_vec(message)?.into(),
    })
}

/// Sends on a client's link from other threads. The link itself must then only receive.
pub struct BlockingSender(Mutex<OwnedFd>);

impl BlockingSender {
    pub fn of(link: &ClientLink) -> io::Result<Self> {
        Ok(Self(Mutex::new(link.0.get_ref().as_fd().try_clone_to_owned()?)))
    }

    pub fn send(&self, message: &ToHost) -> io::Result<()> {
        let mut frame = BytesMut::new();
        codec().encode(encode(message)?, &mut frame)?;
        let socket = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        while !frame.is_empty() {
            match rustix::io::write(&*socket, &frame) {
                Err(Errno::AGAIN) => _ = poll(&mut [PollFd::new(&*socket, PollFlags::OUT)], None),
                written => frame.advance(written?),
            }
        }
        Ok(())
    }
}
