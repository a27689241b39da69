//! The places that a roster may come from, in their order.

use std::path::{Path, PathBuf};

use strum::IntoEnumIterator;

use super::document::read_text;
use super::{Agent, Config, Origin, Wanted, find_file, markdown_list};
use crate::agent::{LoginState, UNTESTED_CLIS, UntestedCli};
use crate::model::{Cli, Result};

/// The source of a roster that nobody has named.
pub const PATH: &str = "PATH";
/// The last source of a roster.
pub const TABLES: &str = "the [agents] tables";

/// A roster as its source gives it.
#[derive(Default)]
pub struct Listed {
    pub agents: Vec<Agent>,
    pub source: String,
    pub notes: Vec<String>,
    /// It is a list of something other than agents.
    is_prose: bool,
}

impl Listed {
    fn after(self, notes: Vec<String>) -> Self {
        Self { notes: [notes, self.notes].concat(), ..self }
    }
}

impl Config {
    /// The first source that has a roster.
    pub(super) fn listed(&self, wanted: &Wanted) -> Result<Listed> {
        let from = |source: &str, entries: &[String]| -> Result<Listed> {
            let agents = entries
                .iter()
                .filter(|entry| !entry.trim().is_empty())
                .map(|entry| self.agent(entry))
                .collect::<Result<_>>()?;
            Ok(Listed { agents, source: source.to_owned(), ..Listed::default() })
        };
        let from_file = |origins: &[Origin]| -> Result<Option<Listed>> {
            let layer = self.layers.iter().find(|layer| origins.contains(&layer.origin));
            let Some((layer, entries)) =
                layer.and_then(|layer| Some((layer, layer.file.roster.as_ref().filter(|roster| !roster.is_empty())?)))
            else {
                return Ok(None);
            };
            from(&layer.document.place_of(&["roster"]).unwrap_or_default(), entries)
                .map(Some)
                .map_err(|error| self.blame(&["roster"], error))
        };
        let environment = &self.environment;
        let project_lists = || {
            let in_dir = |dir: &Path| {
                [find_file(dir, "CLAUDE.md"), find_file(&dir.join(".claude"), "CLAUDE.md"), find_file(dir, "AGENTS.md")]
            };
            environment.project_dirs().filter(|dir| *dir != environment.home).flat_map(in_dir).flatten()
        };
        let claude_dir =
            environment.var("CLAUDE_CONFIG_DIR").map_or_else(|| environment.home.join(".claude"), PathBuf::from);
        let sources: [&dyn Fn() -> Result<Option<Listed>>; 6] = [
            &|| (!wanted.agents.is_empty()).then(|| from("the command line", &wanted.agents)).transpose(),
            &|| from_file(&[Origin::Project, Origin::Flag]),
            &|| {
                let lists = project_lists().map(|path| self.markdown_roster(&path)).collect::<Result<Vec<_>>>()?;
                Ok(lists.into_iter().flatten().min_by_key(|listed| listed.is_prose))
            },
            &|| from_file(&[Origin::User]),
            &|| find_file(&claude_dir, "CLAUDE.md").map_or(Ok(None), |path| self.markdown_roster(&path)),
            &|| (!self.imports.roster.is_empty()).then(|| from("AGENT_* variables", &self.imports.roster)).transpose(),
        ];
        let mut passed_over = vec![];
        for source in sources {
            match source()? {
                Some(listed) if listed.is_prose => passed_over.extend(listed.notes),
                Some(listed) => return Ok(listed.after(passed_over)),
                None => {}
            }
        }
        Ok(self.installed()?.after(passed_over))
    }

    fn markdown_roster(&self, path: &Path) -> Result<Option<Listed>> {
        let mut listed = Listed { source: path.display().to_string(), ..Listed::default() };
        let items = markdown_list::items(&read_text(path)?.unwrap_or_default());
        let names_an_agent =
            |text: &str| text.split(|c: char| !c.is_alphanumeric() && c != '-').any(|word| self.agent(word).is_ok());
        for item in &items {
            let parts = markdown_list::parts(item);
            let is_prose = !names_an_agent(item) && parts.iter().any(|part| markdown_list::entry(part).is_none());
            let entries: Option<Vec<String>> = parts.iter().map(|part| markdown_list::entry(part)).collect();
            let mut skip =
                |what: &str, why: &str| listed.notes.push(format!("Skipped \"{what}\" in {}: {why}.", path.display()));
            match entries {
                // "Never use codex, gemini" seats neither.
                None if !is_prose => skip(item.trim(), "write each agent as `cli` or `cli: model`"),
                None => {}
                Some(entries) => entries.iter().for_each(|entry| match self.agent(entry) {
                    Ok(agent) => listed.agents.push(agent),
                    Err(error) => skip(entry, &error.message),
                }),
            }
        }
        if listed.agents.is_empty() && listed.notes.is_empty() {
            let notes = vec![format!("The Multi-Agents list in {} names no agent.", listed.source)];
            return Ok((!items.is_empty()).then_some(Listed { notes, is_prose: true, ..listed }));
        }
        // Such a list was written for Claude to read, so it leaves Claude out.
        let claude = self.agent("claude")?;
        let is_claudes = path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("claude"));
        if is_claudes
            && self.absence(&claude).is_none()
            && !listed.agents.iter().any(|agent| agent.spec.base == claude.spec.base)
        {
            listed.agents.insert(0, claude);
        }
        Ok(Some(listed))
    }

    /// The CLIs on PATH that are set up. If none seems to be, each is left to say for itself what it needs;
    /// but not one whose login is retired, or that would send the prompt to its makers' own service.
    fn installed(&self) -> Result<Listed> {
        let mut agents = Cli::iter().map(|cli| self.agent(cli.program())).collect::<Result<Vec<_>>>()?;
        agents.retain(|agent| self.absence(agent).is_none());
        let is_ready = |agent: &Agent| self.is_set_up(agent);
        let any_ready = agents.iter().any(is_ready);
        let (mut agents, unready): (Vec<_>, Vec<_>) = agents
            .into_iter()
            .partition(|agent| is_ready(agent) || !any_ready && self.login_state(agent) == LoginState::NotFound);
        let notes = unready.iter().filter(|agent| agent.enabled).filter_map(|agent| {
            let (problem, remedy) = self.login_problem(agent)?;
            Some(format!("Skipped {}: {problem}. To use it, {remedy}, or name it in --agents.", agent.spec.name))
        });
        let mut notes: Vec<String> = notes.collect();
        if agents.is_empty() {
            agents = self.file.agents.keys().map(|id| self.agent(id)).collect::<Result<_>>()?;
            agents.retain(|agent| {
                self.absence(agent).is_none() && !unready.iter().any(|other| other.spec.base == agent.spec.base)
            });
            // A table that only tunes one does not ask for it to be seated.
            agents.retain(|agent| UntestedCli::of(&agent.spec).is_none() || self.defines(&agent.spec.id));
            let untested = UNTESTED_CLIS.iter().filter(|cli| self.environment.find_program(cli.program).is_some());
            notes.extend(untested.filter(|_| agents.is_empty()).map(|cli| {
                format!("{} is untested, so it is seated only when named, as in --agents {}.", cli.title, cli.name)
            }));
            return Ok(Listed { agents, source: TABLES.to_owned(), notes, is_prose: false });
        }
        Ok(Listed { agents, source: PATH.to_owned(), notes, is_prose: false })
    }
}
