//! The person at the terminal.

use std::io::{self, IsTerminal, Read};

use crossterm::event::{self, KeyCode};
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};

use super::output::{emit, tell};
use crate::app::User;
use crate::model::{Context, Result};

pub struct TerminalUser;

impl User for TerminalUser {
    fn notify(&self, text: &str) {
        tell(text);
    }

    fn stdin(&self) -> Option<Box<dyn Read>> {
        Some(Box::new(io::stdin()))
    }

    fn confirm(&self, question: &str) -> Result<bool> {
        if !io::stdin().is_terminal() {
            return Ok(false);
        }
        enable_raw_mode().cannot("use the terminal")?;
        let shown = emit(&format!("{question} [y/N] ").replace('\n', "\r\n"));
        let key = std::iter::from_fn(|| event::read().ok()).find_map(|event| event.as_key_press_event());
        disable_raw_mode().cannot("use the terminal")?;
        shown.and_then(|()| emit("\n"))?;
        Ok(key.is_some_and(|key| matches!(key.code, KeyCode::Char('y' | 'Y'))))
    }
}
