//! All runs in the order in which they need attention, kept up to date with no polling.

mod entry;
mod feed;
mod requests;

use std::sync::Arc;

use tokio::sync::watch;

pub use self::entry::{Entry, Group, Preview};
use self::feed::Feed;
use super::App;
use crate::journal::{Address, Listener};
use crate::model::{Context, Result};

/// By group, and in a group the newest first.
pub type Entries = Arc<[Arc<Entry>]>;

pub struct Inbox {
    /// `None` until the runs have been read.
    latest: watch::Receiver<Option<Result<Entries>>>,
    feed: Option<Address>,
}

impl App {
    /// Returns at once. The runs are read on a thread of their own, and `Changes::next` tells of any failure.
    pub fn open_inbox(&self) -> Inbox {
        let state_dir = &self.environment.state_dir;
        let (publisher, latest) = watch::channel(None);
        let started = Listener::open(state_dir).and_then(|listener| {
            let address = listener.address.clone();
            let feed = Feed::new(state_dir, listener, publisher.clone());
            std::thread::Builder::new().spawn(|| feed.run()).map(|_| address)
        });
        let started = started.cannot(format_args!("listen for changes in {}", state_dir.display()));
        if let Err(error) = &started {
            let hint = "set XDG_STATE_HOME to a folder on a local disk";
            publisher.send_replace(Some(Err(error.clone().hint(hint))));
        }
        Inbox { latest, feed: started.ok() }
    }
}

impl Inbox {
    /// Its first change is the runs as they stand now.
    pub fn changes(&self) -> Changes {
        let mut latest = self.latest.clone();
        latest.mark_changed();
        Changes(latest)
    }

    /// Has the run read again, after which its entry has a preview.
    pub fn load(&self, run: &str) {
        if let Some(feed) = &self.feed {
            feed.tell(run);
        }
    }
}

pub struct Changes(watch::Receiver<Option<Result<Entries>>>);

impl Changes {
    /// Waits for a change, and returns all runs. It is safe to cancel.
    pub async fn next(&mut self) -> Result<Entries> {
        loop {
            self.0.changed().await.cannot("keep the list of runs up to date")?;
            if let Some(entries) = &*self.0.borrow_and_update() {
                return entries.clone();
            }
        }
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        // The feed ends when it wakes and finds that nobody reads it.
        self.latest = watch::channel(None).1;
        if let Some(feed) = &self.feed {
            feed.tell("");
            feed.remove();
        }
    }
}

/// The run that needs the user next after this one. After the last comes the first.
pub fn next_in_need<'a>(entries: &'a Entries, after: &str) -> Option<&'a Arc<Entry>> {
    let needy = in_need(entries);
    let start = needy.iter().position(|entry| entry.summary.run == after).map_or(0, |index| index + 1);
    needy[start..].iter().chain(needy).find(|entry| entry.summary.run != after)
}

pub fn in_need(entries: &Entries) -> &[Arc<Entry>] {
    &entries[..entries.partition_point(|entry| entry.group == Group::NeedsYou)]
}
