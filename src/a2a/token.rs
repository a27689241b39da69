//! The bearer token. Its file is read for each call, so that a new token holds at once.

use std::fs::{self, DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::config::{read_text, replace_file};
use crate::model::{Context, Result, format};

pub struct TokenFile(pub PathBuf);

impl TokenFile {
    pub fn in_state_dir(state: &Path) -> Self {
        Self(state.join("serve-token"))
    }

    /// Makes a token if there is none, and keeps the file private.
    pub fn ensure(&self) -> Result<()> {
        if self.read().is_none() { self.rotate() } else { self.make_private() }
    }

    pub fn rotate(&self) -> Result<()> {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).cannot("make a token")?;
        let token = format::hex(&secret);
        if self.0.exists() {
            self.make_private()?;
        }
        let made = DirBuilder::new().recursive(true).mode(0o700).create(self.0.parent().unwrap_or(&self.0));
        made.and_then(|()| replace_file(&self.0, &(token + "\n"))).cannot(format_args!("write {}", self.0.display()))
    }

    /// Digests are compared, so the time taken tells nothing of the token.
    pub fn admits(&self, authorization: &str) -> bool {
        let given = authorization.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        given.zip(self.read()).is_some_and(|((_, given), token)| Sha256::digest(given.trim()) == Sha256::digest(token))
    }

    fn read(&self) -> Option<String> {
        Some(read_text(&self.0).ok()??.trim().to_owned()).filter(|token| !token.is_empty())
    }

    fn make_private(&self) -> Result<()> {
        fs::set_permissions(&self.0, Permissions::from_mode(0o600)).cannot(format_args!("protect {}", self.0.display()))
    }
}
