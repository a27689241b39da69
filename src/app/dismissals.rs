//! Listing and undoing the findings that the user dismissed with a reason.

use schemars::JsonSchema;
use serde::Deserialize;

use super::App;
use crate::model::{Error, Result, text};
use crate::store::StoredDismissal;

#[derive(Deserialize, JsonSchema, clap::Args)]
pub struct UndoDismissal {
    /// The dismissal's id in the list
    pub id: i64,
}

impl App {
    pub async fn dismissals(&self) -> Result<Vec<StoredDismissal>> {
        self.with_store(|store| store.dismissals()).await
    }

    /// Returns what to tell the user.
    pub async fn undo_dismissal(&self, UndoDismissal { id }: UndoDismissal) -> Result<String> {
        let found = self.dismissals().await?.into_iter().find(|dismissal| dismissal.id == id);
        let missing = || Error::usage(format!("there is no dismissal {id}")).hint("`magui dismissals` lists them");
        let title = text::one_line(&found.ok_or_else(missing)?.title, 100);
        self.with_store(move |store| store.remove_dismissal(id)).await?;
        Ok(format!("Reviews can raise \"{title}\" again.\n"))
    }
}
