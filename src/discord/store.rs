//! What the bot remembers across restarts.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Mutex;

use super::workspace::Workspace;
use super::{ChannelId, GuildId, MessageId, UserId};
use crate::model::{Access, Context, Result};
use crate::store::SharedStore;

/// A room's permission mode, under Claude Code's name for it.
#[derive(
    Clone, Copy, Default, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumIter, strum::EnumString,
)]
#[strum(serialize_all = "camelCase", ascii_case_insensitive)]
pub enum Mode {
    #[default]
    Default,
    Plan,
    AcceptEdits,
    BypassPermissions,
}

impl Mode {
    pub fn access(self) -> Access {
        match self {
            Self::Default => Access::Ask,
            Self::Plan => Access::Plan,
            Self::AcceptEdits => Access::Edit,
            Self::BypassPermissions => Access::Bypass,
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Default => "asks before it changes anything",
            Self::Plan => "only reads",
            Self::AcceptEdits => "edits the workspace without asking",
            Self::BypassPermissions => "runs anything without asking ⚠️",
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Room {
    pub channel: ChannelId,
    pub guild: GuildId,
    pub name: String,
    pub agent: String,
    pub mode: Mode,
    pub workspace: Workspace,
    pub project: Option<ChannelId>,
    /// Each message goes to the agent at once.
    pub autosend: bool,
    pub created: Timestamp,
    pub creator: Option<UserId>,
    /// The run that holds its conversation.
    pub run: Option<String>,
    pub buffer: Vec<Buffered>,
    /// While the buffer is on its way to the run, how many messages the run had before.
    pub sending: Option<usize>,
    /// The latest message that the bot has dealt with.
    pub heard: MessageId,
    /// Every file that the bot has saved for it.
    pub uploads: Vec<PathBuf>,
    /// Digests of what was sent from the channel, and so need not be repeated there.
    pub own_words: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Buffered {
    pub message: MessageId,
    pub author: String,
    pub text: String,
    pub files: Vec<Upload>,
}

#[derive(Serialize, Deserialize)]
pub struct Upload {
    pub path: PathBuf,
    pub bytes: usize,
    pub is_image: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Project {
    pub category: ChannelId,
    pub guild: GuildId,
    pub name: String,
    pub workspace: PathBuf,
    pub mode: Mode,
}

/// An entry of the ACL.
#[derive(Serialize, Deserialize)]
pub struct AclEntry {
    pub holder: Holder,
    pub id: u64,
    pub added_by: UserId,
}

#[derive(Clone, Copy, Serialize, Deserialize, strum::Display, strum::EnumIter, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Holder {
    User,
    Role,
    Channel,
}

/// A run that is shown in a channel, and how far that has got.
#[derive(Clone, Serialize, Deserialize)]
pub struct Feed {
    pub run: String,
    pub channel: ChannelId,
    /// How many of its records have been told.
    pub told: usize,
    /// The message that shows a step's progress, with that step's key.
    pub progress: Option<(String, MessageId)>,
    /// The messages whose buttons still work, by the gate's key.
    pub questions: BTreeMap<String, MessageId>,
}

pub trait Document: Serialize + DeserializeOwned {
    const KIND: &str;
    fn key(&self) -> String;
}

impl Document for Room {
    const KIND: &str = "room";
    fn key(&self) -> String {
        self.channel.to_string()
    }
}

impl Document for Project {
    const KIND: &str = "project";
    fn key(&self) -> String {
        self.category.to_string()
    }
}

impl Document for AclEntry {
    const KIND: &str = "pass";
    fn key(&self) -> String {
        self.holder.key(self.id)
    }
}

impl Holder {
    pub fn key(self, id: u64) -> String {
        format!("{self}/{id}")
    }
}

impl Document for Feed {
    const KIND: &str = "feed";
    fn key(&self) -> String {
        self.run.clone()
    }
}

/// One application's documents. Several bots may share a state folder.
///
/// Only this bot writes them, so it reads them from a copy in memory. A change is in the copy once SQLite has it.
pub struct BotStore {
    store: SharedStore,
    application: String,
    /// By kind and key, oldest first.
    documents: RefCell<IndexMap<(&'static str, String), Value>>,
    /// Held from the reading of a document to the end of its writing.
    writing: Mutex<()>,
}

impl BotStore {
    /// The caller holds the bot's lock.
    pub async fn open(store: SharedStore, application: impl Display) -> Result<Self> {
        let application = application.to_string();
        let opened = Self { store, application, documents: RefCell::default(), writing: Mutex::default() };
        opened.load::<Room>().await?;
        opened.load::<Project>().await?;
        opened.load::<AclEntry>().await?;
        opened.load::<Feed>().await?;
        Ok(opened)
    }

    async fn load<T: Document>(&self) -> Result<()> {
        let shelf = self.shelf::<T>();
        for json in self.store.call(move |store| store.documents::<Value>(&shelf)).await? {
            let key = self.parse::<T>(&json)?.key();
            self.documents.borrow_mut().insert((T::KIND, key), json);
        }
        Ok(())
    }

    fn shelf<T: Document>(&self) -> String {
        format!("discord/{}/{}", self.application, T::KIND)
    }

    fn parse<T: Document>(&self, json: &Value) -> Result<T> {
        T::deserialize(json).cannot(format_args!("read {}", self.shelf::<T>()))
    }

    pub fn all<T: Document>(&self) -> Result<Vec<T>> {
        let documents = self.documents.borrow();
        documents.iter().filter(|((kind, _), _)| *kind == T::KIND).map(|(_, json)| self.parse(json)).collect()
    }

    pub fn get<T: Document>(&self, key: impl Display) -> Result<Option<T>> {
        self.documents.borrow().get(&(T::KIND, key.to_string())).map(|json| self.parse(json)).transpose()
    }

    pub async fn put<T: Document>(&self, document: &T) -> Result<()> {
        let _writing = self.writing.lock().await;
        self.write(document).await
    }

    /// Does nothing if the document is gone. No other change can come between the reading and the writing.
    pub async fn change<T: Document, R>(
        &self,
        key: impl Display,
        change: impl FnOnce(&mut T) -> R,
    ) -> Result<Option<R>> {
        let _writing = self.writing.lock().await;
        let Some(mut document) = self.get(key)? else { return Ok(None) };
        let result = change(&mut document);
        self.write(&document).await?;
        Ok(Some(result))
    }

    /// Returns whether there was one.
    pub async fn remove<T: Document>(&self, key: impl Display) -> Result<bool> {
        let _writing = self.writing.lock().await;
        let shelf = self.shelf::<T>();
        let stored_key = key.to_string();
        self.store.call(move |store| store.remove_document(&shelf, &stored_key)).await?;
        Ok(self.documents.borrow_mut().shift_remove(&(T::KIND, key.to_string())).is_some())
    }

    async fn write<T: Document>(&self, document: &T) -> Result<()> {
        let shelf = self.shelf::<T>();
        let key = document.key();
        let json = serde_json::to_value(document).cannot(format_args!("save to {shelf}"))?;
        // At once, since someone may already be answering the message that this records.
        self.documents.borrow_mut().insert((T::KIND, document.key()), json.clone());
        self.store.call(move |store| store.put_document(&shelf, &key, &json)).await
    }
}
