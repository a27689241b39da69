//! What a run does outside itself, such as with git and GitHub.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Run;
use crate::model::{Context, Event, Resource, Result};

impl Run {
    /// Does something once, and gives a replay the same result. A crash may fall between the deed and its
    /// record, so a deed that must not happen twice looks before it acts.
    pub async fn effect<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        deed: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.effect_with_resource(key, deed, |_| None).await
    }

    /// As `effect`, and the same record says what the deed took up or made.
    pub async fn effect_with_resource<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        deed: impl Future<Output = Result<T>>,
        resource: impl FnOnce(&T) -> Option<Resource>,
    ) -> Result<T> {
        if !self.state().effects.contains_key(key) {
            let result = deed.await?;
            let value = serde_json::to_value(&result).cannot("store a result")?;
            self.record(Event::Effect { key: key.to_owned(), value, resource: resource(&result) });
        }
        T::deserialize(&self.state().effects[key]).cannot(format_args!("read the result of {key}"))
    }

    /// Whether a stop came after an effect was decided on and before it was done. Nothing goes out after a stop.
    pub fn is_stopped_before(&self, effect: &str) -> bool {
        self.state().stop_pending && !self.state().effects.contains_key(effect)
    }
}
