//! Who takes part in a run.

use std::path::{Path, PathBuf};

use strum::IntoEnumIterator;

use super::document::read_text;
use super::{Agent, Config, Origin, find_file, markdown_list};
use crate::model::{Cli, Driver, Error, Result};

const MOST_SEATS: usize = 64;
/// The last source of a roster.
const TABLES: &str = "the [agents] tables";

/// What the command line asks for.
#[derive(Default)]
pub struct Wanted {
    pub agents: Vec<String>,
    pub skip: Vec<String>,
    pub moderator: Option<String>,
    /// Each agent's name with the model for it.
    pub models: Vec<(String, String)>,
    pub timeout: Option<f64>,
}

pub struct Lineup {
    pub roster: Vec<Agent>,
    pub moderator: Agent,
    /// Those that were listed but are not installed.
    pub missing: Vec<Agent>,
    pub disabled: Vec<Agent>,
    pub source: String,
    pub notes: Vec<String>,
}

impl Lineup {
    pub fn of(roster: Vec<Agent>, moderator: Agent) -> Self {
        Self { roster, moderator, missing: vec![], disabled: vec![], source: String::new(), notes: vec![] }
    }

    pub fn agents(&self) -> impl Iterator<Item = &Agent> {
        self.roster.iter().chain([&self.moderator])
    }
}

/// A roster as its source gives it.
#[derive(Default)]
struct Listed {
    agents: Vec<Agent>,
    source: String,
    notes: Vec<String>,
    /// It is a list of something other than agents.
    is_prose: bool,
}

impl Listed {
    fn after(self, notes: Vec<String>) -> Self {
        Self { notes: [notes, self.notes].concat(), ..self }
    }
}

impl Config {
    pub fn lineup(&self, wanted: &Wanted) -> Result<Lineup> {
        let Listed { agents: mut roster, source, mut notes, .. } = self.listed(wanted)?;
        let mut moderator = match (&wanted.moderator, &self.file.moderator) {
            (Some(entry), _) => Some(
                roster.iter().find(|agent| agent.spec.id == *entry).cloned().map_or_else(|| self.agent(entry), Ok)?,
            ),
            (None, entry) => entry
                .as_deref()
                .map(|entry| self.agent(entry).map_err(|error| self.blame(&["moderator"], error)))
                .transpose()?,
        };
        if roster.is_empty() {
            let unreadable =
                Error::usage([format!("the roster from {source} names no agent"), notes.join("\n")].join("\n").trim());
            return Err(if source == TABLES {
                nothing_installed(&notes)
            } else {
                unreadable.hint("`magui agents` lists them")
            });
        }
        let names = roster
            .iter()
            .map(|agent| format!("{} ({})", agent.spec.id, agent.spec.name))
            .collect::<Vec<_>>()
            .join(", ");
        let mismatch = |flag: &str, name: &str| {
            Error::usage(format!("{flag} `{name}` matches no agent"))
                .hint(format!("the roster, from {source}, is: {names}"))
        };
        for (name, model) in &wanted.models {
            let mut matches = roster.iter_mut().chain(&mut moderator).filter(|agent| agent.goes_by(name)).peekable();
            matches.peek().ok_or_else(|| mismatch("the model for", name))?;
            matches.try_for_each(|agent| agent.choose_model(model))?;
        }
        if let Some(name) =
            wanted.skip.iter().find(|name| !roster.iter().chain(&moderator).any(|agent| agent.goes_by(name)))
        {
            return Err(mismatch("--skip", name));
        }

        let skipped = |agent: &Agent| wanted.skip.iter().any(|name| agent.goes_by(name));
        // Naming an agent on the command line overrides `enabled = false`.
        roster.retain(|agent| !skipped(agent));
        let disabled: Vec<Agent> = roster.extract_if(.., |agent| !agent.enabled && wanted.agents.is_empty()).collect();
        moderator.take_if(|agent| wanted.moderator.is_none() && (skipped(agent) || !agent.enabled));
        if let Some(missing) =
            moderator.as_ref().filter(|_| wanted.moderator.is_some()).and_then(|agent| self.absence(agent))
        {
            return Err(Error::usage(format!("the moderator cannot be used: {missing}")));
        }
        let mut missing: Vec<Agent> = roster.extract_if(.., |agent| self.absence(agent).is_some()).collect();
        missing.extend(moderator.take_if(|agent| self.absence(agent).is_some()));
        notes.extend(
            missing.iter().filter_map(|agent| Some(format!("Skipped {}: {}.", agent.spec.name, self.absence(agent)?))),
        );

        // A remote that dies must cost only its own seat.
        let is_local = |agent: &Agent| agent.spec.driver != Driver::Remote;
        let foremost = roster.iter().rev().max_by(|a, b| {
            is_local(a).cmp(&is_local(b)).then(a.priority.total_cmp(&b.priority)).then(b.spec.team.cmp(&a.spec.team))
        });
        let Some(foremost) = foremost else {
            let error = Error::usage(format!("no agent is left of the roster from {source}: {names}"));
            return Err(error.hint(if notes.is_empty() {
                "skip fewer, or enable one".to_owned()
            } else {
                notes.join("\n")
            }));
        };
        let mut lineup = Lineup {
            moderator: moderator.unwrap_or_else(|| foremost.clone()),
            roster,
            missing,
            disabled,
            source,
            notes,
        };
        for agent in lineup.roster.iter_mut().chain([&mut lineup.moderator]) {
            agent.spec.timeout = wanted.timeout.unwrap_or(agent.spec.timeout);
        }
        checked(lineup)
    }

    /// A lineup of the one agent that the user named.
    pub fn soloist(&self, entry: &str, timeout: Option<f64>) -> Result<Lineup> {
        let mut agent = self.agent(entry)?;
        agent.spec.timeout = timeout.unwrap_or(agent.spec.timeout);
        match self.absence(&agent) {
            Some(absence) => Err(Error::usage(absence).hint("`magui agents` shows what is installed")),
            None => checked(Lineup::of(vec![agent.clone()], agent)),
        }
    }

    /// Why an agent cannot be started, if its program is missing.
    pub fn absence(&self, agent: &Agent) -> Option<String> {
        if agent.spec.driver == Driver::Remote {
            return None;
        }
        let program = &agent.spec.command[0];
        let own_path = agent.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.as_str());
        let found = which::which_in(program, own_path.or(self.around.var("PATH")), &self.around.dir).is_ok();
        let install = agent
            .spec
            .cli()
            .filter(|cli| cli.program() == program)
            .map(|cli| format!("; `{}` installs it", cli.install_command()));
        if !found && let Some(file) = self.unexecutable(agent) {
            return Some(format!("`{program}` is not executable; `chmod +x {}` mends that", file.display()));
        }
        (!found).then(|| {
            format!(
                "`{program}` is not {}{}",
                if program.contains('/') { "a program" } else { "on PATH" },
                install.unwrap_or_default()
            )
        })
    }

    /// For an agent whose program is not found: the file that would be, if it were executable.
    pub fn unexecutable(&self, agent: &Agent) -> Option<PathBuf> {
        let program = &agent.spec.command[0];
        let dirs = if program.contains('/') { "" } else { self.around.var("PATH")? };
        dirs.split(':').map(|dir| self.around.dir.join(dir).join(program)).find(|file| file.is_file())
    }

    /// Every agent that could be started here.
    pub fn installed_agents(&self) -> Vec<Agent> {
        let agents = self.agent_names().into_iter().filter_map(|name| self.agent(&name).ok());
        agents.filter(|agent| agent.enabled && self.absence(agent).is_none()).collect()
    }

    /// A wrapper, or an agent with variables of its own, is taken to bring its own login.
    pub fn is_set_up(&self, agent: &Agent) -> bool {
        agent.spec.cli().is_none_or(|cli| {
            self.around.looks_set_up(cli) || !agent.env.is_empty() || agent.spec.command != [cli.program()]
        })
    }

    /// The first source that has a roster.
    fn listed(&self, wanted: &Wanted) -> Result<Listed> {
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
        let around = &self.around;
        let project_lists = || {
            let in_dir = |dir: &Path| {
                [find_file(dir, "CLAUDE.md"), find_file(&dir.join(".claude"), "CLAUDE.md"), find_file(dir, "AGENTS.md")]
            };
            around.project_dirs().filter(|dir| *dir != around.home).flat_map(in_dir).flatten()
        };
        let claude_dir = around.var("CLAUDE_CONFIG_DIR").map_or_else(|| around.home.join(".claude"), PathBuf::from);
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
    /// but not opencode, which would send the prompt to its makers' own service.
    fn installed(&self) -> Result<Listed> {
        let mut agents = Cli::iter().map(|cli| self.agent(cli.program())).collect::<Result<Vec<_>>>()?;
        agents.retain(|agent| self.absence(agent).is_none());
        let is_ready = |agent: &Agent| self.is_set_up(agent);
        let any_ready = agents.iter().any(is_ready);
        let (mut agents, unready): (Vec<_>, Vec<_>) = agents
            .into_iter()
            .partition(|agent| is_ready(agent) || !any_ready && agent.spec.cli() != Some(Cli::Opencode));
        let notes = unready.iter().filter(|agent| agent.enabled).filter_map(|agent| {
            Some(format!(
                "Skipped {}: it is not set up. To seat it, {}, or name it in --agents.",
                agent.spec.name,
                agent.spec.cli()?.about().login
            ))
        });
        let notes = notes.collect();
        if agents.is_empty() {
            agents = self.file.agents.keys().map(|id| self.agent(id)).collect::<Result<_>>()?;
            agents.retain(|agent| {
                self.absence(agent).is_none() && !unready.iter().any(|other| other.spec.base == agent.spec.base)
            });
            return Ok(Listed { agents, source: TABLES.to_owned(), notes, is_prose: false });
        }
        Ok(Listed { agents, source: "PATH".to_owned(), notes, is_prose: false })
    }
}

/// Refuses a lineup that cannot work, and notes what may not work as it was meant to.
fn checked(mut lineup: Lineup) -> Result<Lineup> {
    check_seats(&lineup)?;
    let lacks_model =
        |agent: &&Agent| agent.spec.model.is_none() && agent.spec.command.iter().any(|word| word.contains("{model}"));
    if let Some(Agent { spec, .. }) = lineup.agents().find(lacks_model) {
        return Err(Error::usage(format!("the command of `{}` has {{model}}, and no model is set", spec.id))
            .hint(format!("set `model` in its table, or name it as {}:MODEL", spec.base)));
    }
    for caveat in lineup.agents().filter_map(shell_caveat).collect::<Vec<_>>() {
        if !lineup.notes.contains(&caveat) {
            lineup.notes.push(caveat);
        }
    }
    Ok(lineup)
}

fn shell_caveat(Agent { spec, .. }: &Agent) -> Option<String> {
    let operator = spec
        .command
        .iter()
        .find(|word| ["|", "||", "&&", ";", "<", ">", ">>", "2>&1", "2>/dev/null"].contains(&word.as_str()))?;
    // ssh hands its arguments to a shell on the other side.
    (spec.command[0].rsplit('/').next() != Some("ssh")).then(|| {
        format!(
            "No shell runs the command of {}, so its `{operator}` is a plain argument. For a shell, write sh -c '…'.",
            spec.id
        )
    })
}

/// Seats and their variables are looked up by the agent's id, so one id must mean one agent.
fn check_seats(lineup: &Lineup) -> Result<()> {
    if lineup.roster.len() > MOST_SEATS {
        return Err(Error::usage(format!(
            "the roster has {} agents, and the limit is {MOST_SEATS}",
            lineup.roster.len()
        )));
    }
    let same = |a: &Agent, b: &Agent| {
        (&a.spec.command, &a.spec.model, a.spec.team, &a.env) == (&b.spec.command, &b.spec.model, b.spec.team, &b.env)
    };
    let clash = lineup.agents().find(|agent| {
        agent.spec.id.starts_with('@')
            || lineup.agents().any(|other| other.spec.id == agent.spec.id && !same(agent, other))
    });
    clash.map_or(Ok(()), |agent| {
        Err(Error::usage(format!("the id `{}` is taken by another agent", agent.spec.id))
            .hint("give each its own, as in id:cli:model"))
    })
}

fn nothing_installed(notes: &[String]) -> Error {
    let installs: String = Cli::iter().map(|cli| format!("  {}\n", cli.install_command())).collect();
    let hint = format!(
        "install one of these, and log in to it:\n{installs}or watch scripted agents, with no model: magui round-table --demo"
    );
    Error::usage([&["no agent CLI that is set up was found on PATH".to_owned()], notes].concat().join("\n")).hint(hint)
}
