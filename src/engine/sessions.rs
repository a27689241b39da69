//! What a seat remembers: a conversation from earlier runs, or for a while nothing.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::Run;
use crate::agent::{Conversation, Exchange};
use crate::model::{Access, Context, Result, Turn, format};
use crate::store::{Said, SharedStore, Store};

/// A file's lock cannot be awaited.
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(25);

/// An agent's named conversation, which one run at a time holds.
pub struct Session {
    name: String,
    agent: String,
    store: SharedStore,
    _lock: Lock,
}

/// Dropping the lock deletes its file, so a server's many sessions leave none behind.
struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    fn try_take(path: &Path) -> io::Result<Option<Self>> {
        let file = File::create(path)?;
        match file.try_lock() {
            // The last holder may have deleted the file since it was opened.
            Ok(()) => Ok((file.metadata()?.nlink() > 0).then(|| Self { path: path.to_owned(), _file: file })),
            Err(fs::TryLockError::WouldBlock) => Ok(None),
            Err(fs::TryLockError::Error(cause)) => Err(cause),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Run {
    pub async fn store(&self) -> Result<SharedStore> {
        SharedStore::open(self.state_dir()).await
    }

    pub(super) fn state_dir(&self) -> &Path {
        self.folder.state_dir()
    }

    /// Waits for any other run that is in the session. `None` if the user stops this one meanwhile.
    pub async fn hold_session(&self, name: &str, agent: &str) -> Result<Option<Session>> {
        let store = self.store().await?;
        let locks = self.state_dir().join("sessions");
        let path = locks.join(format::hex(&Sha256::digest(format!("{agent}\0{name}"))));
        fs::create_dir_all(&locks).cannot("lock the session")?;
        loop {
            if let Some(lock) = Lock::try_take(&path).cannot("lock the session")? {
                return Ok(Some(Session { name: name.to_owned(), agent: agent.to_owned(), store, _lock: lock }));
            }
            if self.state().stop_pending {
                return Ok(None);
            }
            self.warn(format!("Another message in the session `{name}` is being answered. This one follows it."));
            tokio::time::sleep(LOCK_POLL_INTERVAL).await;
        }
    }

    /// Puts a session into a seat's memory, and returns how many messages it has.
    pub async fn recall(&self, seat: &str, session: &Session) -> Result<usize> {
        let mut said = session.call(Store::session).await?;
        said.retain(|said| said.run != self.spec().id);
        let exchange = |said: &Said| Exchange {
            step: said.run.clone(),
            prompt: said.prompt.as_str().into(),
            answer: said.answer.as_str().into(),
        };
        let history: Vec<Exchange> = said.iter().map(exchange).collect();
        self.recall_files(&history).await?;
        for id in &self.with_copies(seat) {
            self.seat_runtime(id).history.replace(history.clone());
        }
        // A CLI keeps a conversation by folder, and may keep its permissions with it. Elsewhere the history is told again.
        let runtime = self.seat_runtime(seat);
        let id =
            said.last().filter(|last| last.place == self.place_of(seat)).and_then(|last| last.conversation.clone());
        // If this message fails, the CLI keeps it all the same. Only an answer makes the conversation good again.
        let run = self.spec().id.clone();
        session.call(move |store, name, agent| store.forget_conversation(name, agent, &run)).await?;
        let context = self.launch_context(seat, self.agent_at(seat), &runtime.place());
        *runtime.conversation.lock().await = Some(Conversation::new(context, id));
        Ok(said.len())
    }

    pub async fn remember(&self, session: &Session, prompt: &str, turn: &Turn) -> Result<()> {
        // After a crash there is no process to close, and no telling what its CLI had saved.
        let is_saved = match &mut *self.seat_runtime(&turn.seat).conversation.lock().await {
            Some(conversation) => conversation.close().await,
            None => false,
        };
        let said = Said {
            run: self.spec().id.clone(),
            place: self.place_of(&turn.seat),
            prompt: self.labelled(&self.prompt_as_steered(prompt, &turn.step, &turn.seat)),
            answer: turn.text.clone(),
            conversation: if is_saved && turn.agent == session.agent { turn.conversation.clone() } else { None },
        };
        session.call(move |store, name, agent| store.add_to_session(name, agent, &said)).await
    }

    fn place_of(&self, seat: &str) -> String {
        let runtime = self.seat_runtime(seat);
        format!("{:?} in {}", runtime.access, runtime.dir.display())
    }

    /// Has the seats take the step `key` read-only and in new conversations, and then gives them back their memories.
    pub async fn apart<T>(&self, key: &str, seats: &[&str], work: impl Future<Output = T>) -> T {
        let mut seat_runtimes = vec![];
        for &seat in seats {
            let ids = self.with_copies(seat).into_iter();
            let histories: Vec<_> = ids.map(|id| (self.seat_runtime(&id).history.take(), id)).collect();
            seat_runtimes.push((seat, self.seat_runtime(seat).place(), histories));
            self.sit(key, seat, self.at_home(Access::ReadOnly)).await;
        }
        let done = work.await;
        if self.state().steps.get(key).is_some_and(|step| step.closed) {
            for (seat, place, histories) in seat_runtimes {
                self.sit(&format!("{key}/back"), seat, place).await;
                histories.into_iter().for_each(|(history, id)| _ = self.seat_runtime(&id).history.replace(history));
            }
        }
        done
    }
}

impl Session {
    pub async fn forget(&self) -> Result<()> {
        self.call(Store::forget_session).await
    }

    /// Gives `work` the store, the session's name and its agent.
    async fn call<T: Send + 'static>(&self, work: impl FnOnce(&Store, &str, &str) -> T + Send + 'static) -> T {
        let name = self.name.clone();
        let agent = self.agent.clone();
        self.store.call(move |store| work(store, &name, &agent)).await
    }
}
