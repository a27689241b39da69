//! Starting a workflow.

use std::io::{self, Read};

use jiff::ZonedDateTime;
use serde::Serialize;

use super::files::Files;
use super::flags::{Output, RosterFlags, Terms, WorkflowFlags};
use super::front::{Front, launch};
use super::service::Caller;
use super::{Invocation, executable};
use crate::agent::{self, DEPTH_VARIABLE, demo};
use crate::config::{Agent, Config, Lineup, Surroundings, Wanted};
use crate::journal::Runs;
use crate::model::{AgentSpec, Context, Driver, Error, FORMAT, Program, Result, RunSpec, text};
use crate::workflow::{self, panes, round_table, send};

pub const LONGEST_TEXT_MIB: usize = 4;
const DEEPEST: u32 = 1;
pub const TITLE_COLUMNS: usize = 120;

/// A workflow that is ready to start.
pub struct Plan<P> {
    pub workflow: &'static str,
    pub title: String,
    pub params: P,
    pub lineup: Lineup,
    pub demo: bool,
}

impl Invocation {
    pub async fn round_table(&self, mut params: round_table::Params, demo: bool, flags: &WorkflowFlags) -> Result<u8> {
        let config = self.config()?;
        let front = Front::choose(flags.terms.output, &config)?;
        params.topic = if demo && params.topic.is_empty() {
            demo::Play::named(round_table::NAME).scene.task
        } else {
            text_argument("topic", params.topic)?
        };
        let lineup = if demo {
            demo_lineup(round_table::NAME, &front, &self.around)?
        } else {
            self.lineup(&config, &flags.roster, &front)?
        };
        let plan = Plan {
            workflow: round_table::NAME,
            title: text::one_line(&params.topic, TITLE_COLUMNS),
            params,
            lineup,
            demo,
        };
        self.start(plan, &config, &front, &flags.terms).await
    }

    pub async fn send(
        &self,
        agent: &str,
        mut params: send::Params,
        files: &Files,
        timeout: Option<f64>,
        terms: Terms,
    ) -> Result<u8> {
        let config = self.config()?;
        let front = Front::choose(terms.output, &config)?;
        let title;
        (title, params.text) = self.with_files("message", params.text, files)?;
        let lineup = self.trusted(&config, &front, || config.soloist(agent, timeout))?;
        let lineup = if params.edit { lineup.without_remotes()? } else { lineup };
        let plan = Plan { workflow: send::NAME, title, params, lineup, demo: false };
        self.start(plan, &config, &front, &terms).await
    }

    pub async fn panes(&self, entries: Vec<String>, commands: Vec<String>) -> Result<u8> {
        let config = self.config()?;
        let front = Front::choose(Output::default(), &config)?;
        if entries.len() + commands.len() > panes::MOST_PANES {
            return Err(Error::usage(format!("`magui panes` takes at most {} panes", panes::MOST_PANES)));
        }
        if !front.is_dashboard() {
            return Err(Error::usage("`magui panes` needs a terminal on stdout"));
        }
        let mut programs = vec![];
        let lineup = self.trusted(&config, &front, || {
            let named = entries.iter().map(|entry| Ok(config.soloist(entry, None)?.without_remotes()?.moderator));
            let usual = config.lineup(&Wanted::default()).and_then(Lineup::without_remotes).ok();
            let usual = usual.filter(|_| entries.is_empty() && commands.is_empty());
            let mut roster: Vec<Agent> =
                named.chain(usual.into_iter().flat_map(|lineup| lineup.roster).map(Ok)).collect::<Result<_>>()?;
            programs.extend(
                roster
                    .iter()
                    .map(|agent| Program::Agent(agent.spec.id.clone()))
                    .chain(commands.iter().cloned().map(Program::Shell)),
            );
            // Any agent that has an interface can be given a pane later.
            roster.extend(
                config
                    .installed_agents()
                    .into_iter()
                    .filter(|agent| !agent.from_dotenv && agent::has_interface(&agent.spec)),
            );
            let mut seen = std::collections::HashSet::new();
            roster.retain(|agent| seen.insert(agent.spec.id.clone()));
            Ok(Lineup::of(roster, Agent::new(AgentSpec::new("shell", "shell", Driver::Command, vec!["sh".to_owned()]))))
        })?;
        programs.extend(programs.is_empty().then(Program::users_shell));
        let title = text::one_line(&self.around.dir.file_name().unwrap_or_default().to_string_lossy(), TITLE_COLUMNS);
        self.start(
            Plan { workflow: panes::NAME, title, params: panes::Params { programs }, lineup, demo: false },
            &config,
            &front,
            &Terms::default(),
        )
        .await
    }

    pub fn lineup(&self, config: &Config, flags: &RosterFlags, front: &Front) -> Result<Lineup> {
        let mut wanted = flags.wanted();
        if let Some(team) = flags.team.as_deref().map(|name| self.find_team(name)).transpose()? {
            // Like the one in a file, a team's moderator gives way to --skip.
            let is_skipped = |name: &String| {
                wanted.skip.iter().any(|skip| skip == name || config.agent(name).is_ok_and(|agent| agent.goes_by(skip)))
            };
            let moderator = team.moderator.filter(|name| !is_skipped(name));
            (wanted.agents, wanted.moderator) = (team.members, wanted.moderator.take().or(moderator));
        }
        self.trusted(config, front, || config.lineup(&wanted))
    }

    /// A .env file is mostly not about magui, so it needs trust only once an agent is taken from it.
    pub fn trusted(&self, config: &Config, front: &Front, choose: impl FnOnce() -> Result<Lineup>) -> Result<Lineup> {
        self.require_trust(config, false, front.is_attended())?;
        let lineup = choose()?;
        self.require_trust(config, lineup.agents().any(|agent| agent.from_dotenv), front.is_attended())?;
        Ok(lineup)
    }

    /// How many runs this process is inside of. An agent may start a run, but that run's agents may not.
    pub fn depth(&self) -> Result<u32> {
        let depth = self.around.var(DEPTH_VARIABLE).map_or(0, |depth| depth.parse().unwrap_or(u32::MAX));
        if depth > DEEPEST {
            return Err(Error::usage("an agent's own run may not start yet another")
                .hint("answer directly, without calling magui"));
        }
        Ok(depth)
    }

    pub async fn start(&self, plan: Plan<impl Serialize>, config: &Config, front: &Front, terms: &Terms) -> Result<u8> {
        let quotas = self.quota_use(plan.lineup.agents())?;
        let Lineup { roster, moderator, notes, .. } = plan.lineup;
        let now = ZonedDateTime::now();
        let task = Caller::current().and_then(|caller| caller.task.clone());
        let mut withheld = Caller::current().map(|caller| caller.withheld.clone()).unwrap_or_default();
        // Whoever may use this machine's agents has no claim to those of others.
        if task.is_some() {
            withheld.files.extend(self.around.remote_names().iter().flat_map(|name| self.around.remote_file(name)));
        }
        let spec = RunSpec {
            format: FORMAT,
            served: task.is_some(),
            id: task.unwrap_or_else(|| new_id(&now)),
            workflow: plan.workflow.to_owned(),
            title: plan.title,
            params: serde_json::to_value(plan.params).cannot("store the run")?,
            dir: self.around.dir.clone(),
            created: now.timestamp(),
            local_time: now.datetime(),
            seed: fastrand::u64(..1 << 53),
            roster: roster.iter().map(|agent| agent.spec.clone()).collect(),
            moderator: moderator.spec.clone(),
            retries: config.retries(),
            templates: config.templates(workflow::templates())?,
            config: self.config_file.clone(),
            demo: plan.demo,
            native: terms.native,
            depth: self.depth()?,
            withheld,
        };
        let folder = Runs::in_state_dir(&self.around.state_dir).create(&spec)?;
        let mut launch = launch(config, front, terms.limits.budget().or(config.budget()));
        launch.env = roster.into_iter().chain([moderator]).map(|agent| (agent.spec.id, agent.env)).collect();
        (launch.warnings, launch.quotas) = (notes, quotas);
        front.drive(&folder, &spec, 0, launch, &self.around).await
    }
}

pub fn new_id(now: &ZonedDateTime) -> String {
    RunSpec::new_id(now, 4)
}

pub fn demo_lineup(play: &str, front: &Front, around: &Surroundings) -> Result<Lineup> {
    let (roster, moderator) =
        demo::cast(&executable::same_build(around)?.to_string_lossy(), play, front.is_dashboard());
    Ok(Lineup::of(roster.into_iter().map(Agent::new).collect(), Agent::new(moderator)))
}

/// The text of an argument, which is stdin's if it is `-`.
pub fn text_argument(name: &str, mut text: String) -> Result<String> {
    let limit = LONGEST_TEXT_MIB << 20;
    let mut length = text.len();
    if text == "-" && Caller::current().is_none() {
        let mut bytes = vec![];
        io::stdin().take(limit as u64 + 1).read_to_end(&mut bytes).cannot("read stdin")?;
        (text, length) = (encoding_rs::UTF_8.decode(&bytes).0.into_owned(), bytes.len());
    }
    if length > limit {
        let error = Error::usage(format!("the {name} is longer than the limit of {LONGEST_TEXT_MIB} MiB"));
        return Err(error.hint("put the material in a file in the project, and name that file"));
    }
    if text::printable(&text).trim().is_empty() {
        return Err(
            Error::usage(format!("the {name} is empty")).hint("give it in quotes, or as - to read it from stdin")
        );
    }
    Ok(text)
}
