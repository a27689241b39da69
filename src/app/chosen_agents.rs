//! Who the user last ticked on the home screen.

use super::App;
use crate::model::Result;

const SHELF: &str = "home";

impl App {
    /// Each as an entry of a roster.
    pub async fn chosen_agents(&self) -> Result<Vec<String>> {
        self.with_store(|store| Ok(store.documents(SHELF)?.pop().unwrap_or_default())).await
    }

    pub async fn remember_agents(&self, entries: Vec<String>) -> Result<()> {
        self.with_store(move |store| store.put_document(SHELF, "agents", &entries)).await
    }
}
