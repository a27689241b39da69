//! Who takes part in a run.

use strum::IntoEnumIterator;

use super::sources::{Listed, PATH, TABLES};
use super::{Agent, Config};
use crate::model::{Cli, Driver, Error, Result, UsageWindow};

const MAX_SEATS: usize = 64;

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

    /// No roster is named anywhere, so all who are installed take part.
    pub fn is_everyone(&self) -> bool {
        [PATH, TABLES].contains(&self.source.as_str())
    }

    pub fn agents(&self) -> impl Iterator<Item = &Agent> {
        self.roster.iter().chain([&self.moderator])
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
        if wanted.moderator.is_some()
            && let Some(missing) = moderator.as_ref().and_then(|agent| self.absence(agent))
        {
            return Err(Error::usage(format!("the moderator cannot be used: {missing}")));
        }
        let mut missing: Vec<Agent> = roster.extract_if(.., |agent| self.absence(agent).is_some()).collect();
        missing.extend(moderator.take_if(|agent| self.absence(agent).is_some()));
        notes.extend(
            missing.iter().filter_map(|agent| Some(format!("Skipped {}: {}.", agent.spec.name, self.absence(agent)?))),
        );

        let Some(foremost) = foremost(&roster) else {
            let error = Error::usage(format!("no agent in the roster from {source} can take part: {names}"));
            return Err(error.hint(if notes.is_empty() {
                "skip fewer, or enable one".to_owned()
            } else {
                notes.join("\n")
            }));
        };
        let mut lineup = Lineup {
            moderator: moderator.unwrap_or_else(|| self.with_usage_left(foremost, &roster, &mut notes).clone()),
            roster,
            missing,
            disabled,
            source,
            notes,
        };
        for agent in lineup.roster.iter_mut().chain([&mut lineup.moderator]) {
            agent.spec.timeout = wanted.timeout.or(agent.spec.timeout);
        }
        checked(lineup)
    }

    /// The usual moderator, or the next if its subscription is nearly spent. The run's spec keeps the choice.
    fn with_usage_left<'a>(&self, usual: &'a Agent, roster: &'a [Agent], notes: &mut Vec<String>) -> &'a Agent {
        let nearly_spent = |agent: &Agent| self.fullest_window(agent).filter(UsageWindow::is_nearly_spent);
        let Some(window) = nearly_spent(usual) else { return usual };
        let others = roster.iter().filter(|agent| is_local(agent) && nearly_spent(agent).is_none());
        let Some(other) = foremost(others) else { return usual };
        notes.push(format!("{} {window}, so {} moderates.", usual.spec.name, other.spec.name));
        other
    }

    /// A lineup of the one agent that the user named.
    pub fn soloist(&self, entry: &str, timeout: Option<f64>) -> Result<Lineup> {
        let mut agent = self.agent(entry)?;
        agent.spec.timeout = timeout.or(agent.spec.timeout);
        match self.absence(&agent) {
            Some(absence) => Err(Error::usage(absence).hint("`magui agents` shows what is installed")),
            None => checked(Lineup::of(vec![agent.clone()], agent)),
        }
    }
}

/// A remote that dies must cost only its own seat, so a local agent comes first.
fn foremost<'a>(agents: impl IntoIterator<Item = &'a Agent>) -> Option<&'a Agent> {
    agents.into_iter().min_by(|a, b| {
        is_local(b).cmp(&is_local(a)).then(b.priority.total_cmp(&a.priority)).then(a.spec.team.cmp(&b.spec.team))
    })
}

fn is_local(agent: &Agent) -> bool {
    agent.spec.driver != Driver::Remote
}

/// Refuses a lineup that cannot work, and notes what may not work as it was meant to.
fn checked(mut lineup: Lineup) -> Result<Lineup> {
    check_seats(&lineup)?;
    let lacks_model =
        |agent: &&Agent| agent.spec.model.is_none() && agent.spec.command.iter().any(|word| word.contains("{model}"));
    if let Some(Agent { spec, .. }) = lineup.agents().find(lacks_model) {
        return Err(Error::usage(format!("the command of `{}` has {{model}}, and no model is set", spec.id)).hint(
            format!("set `model` under [agents.NAME] in your configuration, or name it as {}:MODEL", spec.base),
        ));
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
    if lineup.roster.len() > MAX_SEATS {
        return Err(Error::usage(format!(
            "the roster has {} agents, and the limit is {MAX_SEATS}",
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
    let installs: String =
        Cli::iter().map(|cli| format!("  {}\n", crate::agent::spec(cli).install_command())).collect();
    let hint = format!(
        "install one of these, and log in to it:\n{installs}or watch scripted agents, with no model: magui round-table --demo"
    );
    Error::usage([&["no agent CLI that is set up was found on PATH".to_owned()], notes].concat().join("\n")).hint(hint)
}
