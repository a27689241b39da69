//! Agents on other machines. Each is a private file beside the runs, and so in no project and no dotfiles.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use super::document::read_text;
use super::edit::replace_file;
use super::{Agent, Environment, Lineup};
use crate::model::{AgentSpec, Context, Driver, Error, Remote, Result};

const MAX_NAME: usize = 40;
/// How good a remote is taken to be at what its card names.
const TAG_WEIGHT: f64 = 0.7;

impl Environment {
    pub fn remote_names(&self) -> Vec<String> {
        let files = fs::read_dir(self.remotes_dir()).into_iter().flatten().flatten();
        let mut names: Vec<String> =
            files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.to_owned())).collect();
        names.sort();
        names
    }

    pub fn remote(&self, name: &str) -> Result<Option<Remote>> {
        let Ok(path) = self.remote_file(name) else { return Ok(None) };
        let read = read_text(&path)?.map(|text| serde_json::from_str(&text)).transpose();
        // serde's own words could quote the token.
        read.map_err(|_| {
            Error::usage(format!("{} is damaged", path.display())).hint(format!("run `magui remote remove {name}`"))
        })
    }

    pub fn save_remote(&self, name: &str, remote: &Remote) -> Result<()> {
        let path = self.remote_file(name)?;
        let json = serde_json::to_string(remote).cannot("store the remote")?;
        let made = DirBuilder::new().recursive(true).mode(0o700).create(self.remotes_dir());
        made.and_then(|()| replace_file(&path, &json)).cannot(format_args!("write {}", path.display()))
    }

    pub fn remove_remote(&self, name: &str) -> Result<()> {
        fs::remove_file(self.remote_file(name)?).cannot("remove the remote")
    }

    pub(super) fn remote_agent(&self, name: &str) -> Result<Option<Agent>> {
        let Some(remote) = self.remote(name)? else { return Ok(None) };
        let mut agent = Agent::new(AgentSpec::new(name, name, Driver::Remote, vec![name.to_owned()]));
        agent.spec.tags = remote.tags.iter().map(|tag| (tag.clone(), TAG_WEIGHT)).collect();
        agent.env = vec![(Remote::VARIABLE.to_owned(), serde_json::to_string(&remote).cannot("read the remote")?)];
        Ok(Some(agent))
    }

    pub fn remote_file(&self, name: &str) -> Result<PathBuf> {
        let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
        if !is_plain || name.len() > MAX_NAME {
            return Err(Error::usage(format!("`{name}` cannot be a remote's name"))
                .hint(format!("use up to {MAX_NAME} letters, digits, - and _")));
        }
        Ok(self.remotes_dir().join(name.to_lowercase() + ".json"))
    }

    fn remotes_dir(&self) -> PathBuf {
        self.state_dir.join("remotes")
    }
}

impl Lineup {
    /// For a workflow that needs the files on this machine.
    pub fn without_remotes(mut self) -> Result<Self> {
        let is_remote = |agent: &Agent| agent.spec.driver == Driver::Remote;
        let why = |agent: &Agent| format!("{} is a remote, and this needs the files on this machine", agent.spec.name);
        let skipped: Vec<Agent> = self.roster.extract_if(.., |agent| is_remote(agent)).collect();
        let Some(first) = self.roster.first() else {
            return Err(Error::usage(why(&skipped[0])).hint("name a local agent"));
        };
        if is_remote(&self.moderator) {
            self.notes.push(format!("{} moderates: {}.", first.spec.name, why(&self.moderator)));
            self.moderator = first.clone();
        }
        self.notes.extend(skipped.iter().map(|agent| format!("Skipped: {}.", why(agent))));
        Ok(self)
    }
}
