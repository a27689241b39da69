//! Remembers across runs what each login last reported of its subscription.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::model::{AgentSpec, Subscription, SubscriptionUse, UsageWindow, format};

/// One small file for each login. They are only a cache, so one that cannot be read counts as none.
pub struct Subscriptions(PathBuf);

impl Subscriptions {
    pub fn in_state_dir(state: &Path) -> Self {
        Self(state.join("subscriptions"))
    }

    /// Those of which something is known, by name.
    pub fn all(&self) -> Vec<SubscriptionUse> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path());
        let finished = files.filter(|file| file.extension().is_some_and(|extension| extension == "json"));
        let mut all: Vec<SubscriptionUse> = finished.filter_map(|file| read(&file)).collect();
        all.sort_by(|one, other| one.agent.cmp(&other.agent));
        all
    }

    /// The window that limits this agent most.
    pub fn fullest(&self, agent: &AgentSpec) -> Option<UsageWindow> {
        read(&self.file(agent))?.windows.fullest(agent.model.as_deref()).cloned()
    }

    /// Takes in what a turn has reported.
    pub fn update(&self, agent: &AgentSpec, reported: &Subscription, has_answered: bool) {
        let file = self.file(agent);
        let known = read(&file).map(|known| known.windows).unwrap_or_default();
        let mut windows = known.clone();
        if has_answered {
            windows.forget_spent(agent.model.as_deref());
        }
        if reported.is_empty() && windows == known {
            return;
        }
        windows.update(reported);
        let latest = SubscriptionUse { agent: agent.login_name().to_owned(), windows, reported_at: Timestamp::now() };
        if let Err(error) = self.write(&file, &latest) {
            tracing::warn!(%error, "the use of a subscription could not be remembered");
        }
    }

    fn write(&self, file: &Path, latest: &SubscriptionUse) -> io::Result<()> {
        fs::create_dir_all(&self.0)?;
        let mut new = NamedTempFile::new_in(&self.0)?;
        new.write_all(&serde_json::to_vec(latest)?)?;
        new.persist(file)?;
        Ok(())
    }

    /// An agent's name may hold any character.
    fn file(&self, agent: &AgentSpec) -> PathBuf {
        self.0.join(format::hex(&Sha256::digest(agent.login_name()))).with_extension("json")
    }
}

fn read(file: &Path) -> Option<SubscriptionUse> {
    let stored: SubscriptionUse = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
    let windows = stored.windows.at(Timestamp::now());
    (!windows.is_empty()).then_some(SubscriptionUse { windows, ..stored })
}
