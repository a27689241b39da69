//! The store for async code. SQLite may wait many seconds for another process, so each call runs on another thread.

use std::path::Path;
use std::sync::Arc;

use tokio::sync::Mutex;

use super::Store;
use crate::blocking::unblock;
use crate::model::Result;

pub struct SharedStore(Arc<Mutex<Store>>);

impl SharedStore {
    pub async fn open(state_dir: &Path) -> Result<Self> {
        let state_dir = state_dir.to_owned();
        let store = unblock(move || Store::open(&state_dir)).await?;
        Ok(Self(Arc::new(Mutex::new(store))))
    }

    /// Calls are made in the order in which they were first awaited.
    pub async fn call<T: Send + 'static>(&self, work: impl FnOnce(&mut Store) -> T + Send + 'static) -> T {
        let mut store = Arc::clone(&self.0).lock_owned().await;
        unblock(move || work(&mut store)).await
    }
}
