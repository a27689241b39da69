//! The box in which the user chooses an agent's model.

use futures_util::future::LocalBoxFuture;

use super::roster::Candidate;
use crate::app::App;
use crate::model::{ListedModel, Result};
use crate::tui::palette::{Entry, Palette};

pub struct ModelPicker {
    /// `None` stands for the agent's usual model.
    pub palette: Palette<Option<String>>,
    listing: Option<LocalBoxFuture<'static, Result<Vec<ListedModel>>>>,
}

impl ModelPicker {
    pub fn new(app: &App, agent: &Candidate) -> Self {
        let app = app.without_terminal();
        let entry = agent.plain_entry.clone();
        let usual =
            Entry { value: None, name: "default".to_owned(), words: "The model that it usually uses".to_owned() };
        Self {
            palette: Palette::new(&format!("Model for {entry}"), vec![usual]),
            listing: Some(Box::pin(async move { app.models_of(&entry).await })),
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.listing.is_some()
    }

    /// Ends when the agent has answered, and never after that.
    pub async fn fill(&mut self) -> Result<()> {
        let Some(listing) = &mut self.listing else { return std::future::pending().await };
        let listed = listing.await;
        self.listing = None;
        let entry = |ListedModel { id, description }| Entry { value: Some(id.clone()), name: id, words: description };
        self.palette.extend(listed?.into_iter().map(entry));
        Ok(())
    }

    /// A name that matches nothing is taken as it was typed, since a CLI may not list all that it can use.
    pub fn chosen(&self) -> Option<String> {
        self.palette.chosen().unwrap_or_else(|| Some(self.palette.search.text()))
    }
}
