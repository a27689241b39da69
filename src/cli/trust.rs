//! Asking the user before a project's own commands are used.

use std::io::{self, IsTerminal};

use crossterm::event::{self, KeyCode};
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};

use super::{Invocation, SUCCESS, emit, tell};
use crate::config::{Claim, Config};
use crate::model::{Context, Error, Result};

impl Invocation {
    pub fn trust(&self, revoke: bool) -> Result<u8> {
        let (claims, store) = (self.config()?.claims(true)?, self.store()?);
        for claim in &claims {
            store.trust(&claim.path, (!revoke).then(|| claim.digest()).as_deref())?;
            emit(&format!(
                "{} {}",
                if revoke { "No longer trusted:" } else { "Trusted, until it changes:" },
                describe(claim)
            ))?;
        }
        if claims.is_empty() {
            tell("Nothing in this project needs trust.\n");
        }
        Ok(SUCCESS)
    }

    pub fn untrusted(&self, config: &Config, with_dotenv: bool) -> Result<Vec<Claim>> {
        let mut untrusted = vec![];
        for claim in config.claims(with_dotenv)? {
            if !self.store()?.trusts(&claim.path, &claim.digest())? {
                untrusted.push(claim);
            }
        }
        Ok(untrusted)
    }

    /// Fails unless the user has trusted what the project asks for, or is there and does so now.
    pub fn require_trust(&self, config: &Config, with_dotenv: bool, attended: bool) -> Result<()> {
        for claim in self.untrusted(config, with_dotenv)? {
            let question = format!(
                "This project wants to use settings that can run commands or spend more, in {}",
                describe(&claim)
            );
            if !(attended && io::stdin().is_terminal() && agrees(&format!("{question}\nTrust them? [y/N] "))?) {
                let error = Error::usage(format!("these settings are not trusted, in {}", describe(&claim).trim_end()));
                return Err(error.hint("read them, and if they are right run `magui trust`"));
            }
            self.store()?.trust(&claim.path, Some(&claim.digest()))?;
        }
        Ok(())
    }
}

/// Control characters are spelled out, so that a line cannot hide part of itself.
fn describe(claim: &Claim) -> String {
    let visible = |c: char| {
        if c.is_control() || ('\u{202a}'..='\u{2069}').contains(&c) {
            c.escape_default().to_string()
        } else {
            c.to_string()
        }
    };
    let lines = claim.lines.iter().map(|line| format!("  {}\n", line.chars().map(visible).collect::<String>()));
    format!("{}:\n{}", claim.path.display(), lines.collect::<String>())
}

fn agrees(question: &str) -> Result<bool> {
    enable_raw_mode().cannot("use the terminal")?;
    let shown = emit(&question.replace('\n', "\r\n"));
    let key = std::iter::from_fn(|| event::read().ok()).find_map(|event| event.as_key_press_event());
    disable_raw_mode().cannot("use the terminal")?;
    shown.and_then(|()| emit("\n"))?;
    Ok(key.is_some_and(|key| matches!(key.code, KeyCode::Char('y' | 'Y'))))
}
