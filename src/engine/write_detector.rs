//! Reports the files that change while an unconfined agent should only be reading.
//!
//! The folder is walked after such a step and beside the next one, so a large project does not slow a round.

use std::cell::RefCell;
use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use tokio::sync::{OnceCell, mpsc};

use super::{Ask, Run};
use crate::blocking::unblock;

const MAX_FILES: usize = 200_000;
const MAX_NAMED: usize = 20;
/// File times come from a coarse clock, and can be this far behind ours.
const CLOCK_LAG: SignedDuration = SignedDuration::from_millis(20);

/// When each file last changed.
type Listing = HashMap<PathBuf, Timestamp>;

#[derive(Default)]
pub struct WriteDetector {
    windows: RefCell<Option<mpsc::UnboundedSender<Window>>>,
    known: OnceCell<RefCell<Listing>>,
}

/// A step, with the unconfined agents that it had.
struct Window {
    step: String,
    agents: Vec<String>,
    began: Timestamp,
    ended: Timestamp,
}

impl Run {
    /// Runs a workflow, and returns only when its last step has been looked into.
    pub(super) async fn with_write_detector<T>(&self, workflow: impl Future<Output = T>) -> T {
        let (sender, mut windows) = mpsc::unbounded_channel();
        self.write_detector.windows.replace(Some(sender));
        let working = async {
            let outcome = workflow.await;
            self.write_detector.windows.take();
            outcome
        };
        let detecting = async {
            while let Some(window) = windows.recv().await {
                self.look_into(window).await;
            }
        };
        tokio::join!(working, detecting).0
    }

    pub(super) async fn detecting_writes<T>(&self, step: &str, asks: &[Ask], work: impl Future<Output = T>) -> T {
        let is_suspect = |ask: &&Ask| {
            self.seat_runtime(&ask.seat).access.is_read_only() && self.state().seats[&ask.seat].seat.unconfined
        };
        let mut agents: Vec<String> =
            asks.iter().filter(is_suspect).map(|ask| self.agent_at(&ask.seat).name.clone()).collect();
        agents.dedup();
        if agents.is_empty() {
            return work.await;
        }
        self.write_detector.known.get_or_init(async || RefCell::new(self.list_files().await)).await;
        let began = Timestamp::now() - CLOCK_LAG;
        let done = work.await;
        if let Some(windows) = &*self.write_detector.windows.borrow() {
            let _ = windows.send(Window { step: step.to_owned(), agents, began, ended: Timestamp::now() });
        }
        done
    }

    async fn list_files(&self) -> Listing {
        let dir = self.spec().dir.clone();
        let own = self.state_dir().to_owned();
        let listing = unblock(move || list(&dir, own)).await;
        if listing.len() == MAX_FILES {
            self.warn(format!("Only the first {MAX_FILES} files of this folder are watched for changes."));
        }
        listing
    }

    async fn look_into(&self, window: Window) {
        let now = self.list_files().await;
        let Some(known) = self.write_detector.known.get() else { return };
        let transcript = self.state().transcript.clone();
        let mut listing = known.take();
        let compare = move || (window.changes(&mut listing, now), listing, window);
        let (mut changes, listing, window) = unblock(compare).await;
        known.replace(listing);
        changes.retain(|(path, _)| Some(path) != transcript.as_ref());
        if changes.is_empty() {
            return;
        }
        changes.sort();
        let name = |(path, how): &(PathBuf, &str)| {
            format!("{} ({how})", path.strip_prefix(&self.spec().dir).unwrap_or(path).display())
        };
        let mut names: Vec<String> = changes.iter().take(MAX_NAMED).map(name).collect();
        names.extend((changes.len() > MAX_NAMED).then(|| format!("and {} more", changes.len() - MAX_NAMED)));
        let Window { step, agents, .. } = window;
        self.warn(format!(
            "Files changed during the read-only step {step}: {}. These agents were able to write: {}.",
            names.join(", "),
            agents.join(", ")
        ));
    }
}

impl Window {
    /// What changed within the window. `known` takes in all but what changed after it, which is a later step's.
    fn changes(&self, known: &mut Listing, now: Listing) -> Vec<(PathBuf, &'static str)> {
        let mut changes = vec![];
        known.retain(|path, _| {
            let gone = !now.contains_key(path) && path.symlink_metadata().is_err();
            let when = || path.ancestors().find_map(|folder| changed_at(&folder.metadata().ok()?));
            if gone && when().is_some_and(|when| when >= self.began) {
                changes.push((path.clone(), "deleted"));
            }
            !gone
        });
        for (path, changed) in now.into_iter().filter(|(_, changed)| *changed <= self.ended) {
            match known.insert(path.clone(), changed) {
                before if before == Some(changed) || changed < self.began => {}
                before => changes.push((path, if before.is_some() { "edited" } else { "new" })),
            }
        }
        changes
    }
}

/// Every file that git would not ignore, outside magui's `own` folder.
fn list(dir: &Path, own: PathBuf) -> Listing {
    let mut walk = ignore::WalkBuilder::new(dir);
    walk.hidden(false).filter_entry(move |entry| entry.file_name() != ".git" && entry.path() != own);
    let files = walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    files
        .filter_map(|file| Some((file.path().to_owned(), changed_at(&file.metadata().ok()?)?)))
        .take(MAX_FILES)
        .collect()
}

/// The inode's change time, which no program can set.
fn changed_at(metadata: &std::fs::Metadata) -> Option<Timestamp> {
    Timestamp::new(metadata.ctime(), metadata.ctime_nsec() as i32).ok()
}
