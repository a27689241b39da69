//! Asking the user before a project's own commands are used.

use super::App;
use crate::config::{Claim, Config};
use crate::host::NotifyCommand;
use crate::model::{Context, Error, Result, RunSpec, SandboxSettings};
use crate::sandbox::ProjectGrants;
use crate::workflow::room;

impl App {
    pub fn project_grants(&self) -> ProjectGrants {
        ProjectGrants::of(&self.environment.state_dir, &self.environment.dir)
    }

    /// Trusts all that the project asks for, or withdraws that. Returns what it asks for.
    pub async fn set_trust(&self, is_trusted: bool) -> Result<Vec<Claim>> {
        let claims = self.config()?.claims(true)?;
        for claim in &claims {
            self.store_trust(claim, is_trusted).await?;
        }
        if !is_trusted {
            self.project_grants().clear().cannot("withdraw what the sandbox was allowed")?;
        }
        Ok(claims)
    }

    /// The sandbox's settings, without those of a project's file that is not trusted.
    pub(super) async fn trusted_sandbox(&self, config: &Config) -> Result<SandboxSettings> {
        Ok(config.sandbox_without(&self.untrusted(config, false).await?))
    }

    /// An agent's own run has no user to call, and Discord tells of a room's every turn by itself.
    pub(super) async fn trusted_notify(&self, config: &Config, spec: &RunSpec) -> Result<Option<NotifyCommand>> {
        if spec.depth > 0 || spec.workflow == room::NAME {
            return Ok(None);
        }
        let script = config.notify_command_without(&self.untrusted(config, false).await?)?;
        Ok(script.map(|script| NotifyCommand { script, dir: self.environment.home.clone() }))
    }

    async fn store_trust(&self, claim: &Claim, is_trusted: bool) -> Result<()> {
        let path = claim.path.clone();
        let digest = is_trusted.then(|| claim.digest());
        self.with_store(move |store| store.trust(&path, digest.as_deref())).await
    }

    pub async fn untrusted(&self, config: &Config, with_dotenv: bool) -> Result<Vec<Claim>> {
        let mut untrusted = vec![];
        for claim in config.claims(with_dotenv)? {
            let path = claim.path.clone();
            let digest = claim.digest();
            if !self.with_store(move |store| store.trusts(&path, &digest)).await? {
                untrusted.push(claim);
            }
        }
        Ok(untrusted)
    }

    /// Fails unless the user has trusted what the project asks for, or is there and does so now.
    pub async fn require_trust(&self, config: &Config, with_dotenv: bool, attended: bool) -> Result<()> {
        for claim in self.untrusted(config, with_dotenv).await? {
            let question = format!(
                "This project wants to use settings that can run commands or spend more, in {}",
                describe_claim(&claim)
            );
            if !(attended && self.user.confirm(&format!("{question}\nTrust them?"))?) {
                let error =
                    Error::usage(format!("these settings are not trusted, in {}", describe_claim(&claim).trim_end()));
                return Err(error.hint("read them, and if they are right run `magui trust`"));
            }
            self.store_trust(&claim, true).await?;
        }
        Ok(())
    }
}

/// Control characters are spelled out, so that a line cannot hide part of itself.
pub fn describe_claim(claim: &Claim) -> String {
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
