//! The prompts and the chains of stages that users write.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::document::read_text;
use super::file::StageTable;
use super::{Config, unknown};
use crate::model::{Error, Result, template};

impl Config {
    pub fn prompts_dir(&self) -> PathBuf {
        self.environment.config_dir.join("prompts")
    }

    /// The built-in templates, each replaced by the user's file of its name. A mistake shows now, before any call.
    pub fn templates(&self, mut templates: BTreeMap<String, String>) -> Result<BTreeMap<String, String>> {
        for path in std::fs::read_dir(self.prompts_dir()).into_iter().flatten().flatten().map(|entry| entry.path()) {
            let file = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            // Editors leave hidden files and backups beside the real ones.
            let Some(name) = file.strip_suffix(".md").filter(|name| !name.starts_with('.')) else { continue };
            let placed = |error: Error| Error { message: format!("{}: {error}", path.display()), ..error };
            let built_in = templates.get(name).ok_or_else(|| placed(unknown("prompt", name, templates.keys())))?;
            let source = read_text(&path)?.unwrap_or_default().replace("\r\n", "\n");
            check(&source, &template::variables(built_in, false).unwrap_or_default()).map_err(placed)?;
            templates.insert(name.to_owned(), source);
        }
        Ok(templates)
    }

    /// What `read` makes of a chain's stages. Its errors point at the chain.
    pub fn chain<T>(&self, name: &str, read: impl FnOnce(&[StageTable]) -> Result<T>) -> Result<T> {
        let chains = &self.file.pipelines;
        let (name, stages) = chains.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let error = unknown("chain", name, chains.keys());
            if chains.is_empty() {
                error.hint(format!("define it in config.toml as [[pipelines.{name}]]"))
            } else {
                error
            }
        })?;
        read(stages).map_err(|error| self.blame_chain(name, error))
    }

    /// Makes an error point at the place where the chain is defined.
    pub fn blame_chain(&self, name: &str, error: Error) -> Error {
        let own = self.chain_names().find(|own| own.eq_ignore_ascii_case(name));
        self.blame(&["pipelines", own.map_or(name, String::as_str)], error)
    }

    pub fn chain_names(&self) -> impl Iterator<Item = &String> {
        self.file.pipelines.keys()
    }
}

fn check(source: &str, known: &[String]) -> Result<()> {
    if source.trim().is_empty() {
        return Err(Error::usage("the prompt is empty").hint("delete the file to get the built-in one back"));
    }
    let used = template::variables(source, false).map_err(template::unreadable)?;
    used.iter().find(|name| !known.contains(name)).map_or(Ok(()), |name| Err(unknown("value", name, known)))
}
