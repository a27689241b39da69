//! Bare `magui`.

use super::flags::Output;
use super::front::{Front, signals};
use super::navigator::{Navigator, Place};
use super::output::{SUCCESS, emit};
use crate::app::App;
use crate::model::Result;

/// Opens the inbox. With no terminal, it prints the help.
pub async fn home(app: &App, help: impl FnOnce() -> String) -> Result<u8> {
    if Front::choose(Output::default(), &app.config()?)?.is_dashboard() {
        Navigator::new(app, signals()?).browse(Place::Inbox).await?;
    } else {
        emit(&help())?;
    }
    Ok(SUCCESS)
}
