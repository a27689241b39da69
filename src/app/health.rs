//! The examination behind `magui agents`, `status` and `doctor`.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use serde::Serialize;

use super::App;
use super::live_check::LiveCheck;
use crate::agent::{self, LoginState, health};
use crate::config::{Agent, Config, Wanted};
use crate::executable;
use crate::model::{Driver, Error, Need, QuotaUse, Result, SubscriptionUse, format};
use crate::sandbox;
use crate::store::{RunSummary, Score};
use crate::term::Processes;
use crate::workflow::{self, pipeline::Chain};

const RECENT_RUNS: usize = 5;

#[derive(Serialize)]
pub struct Examination {
    pub roster: Vec<String>,
    pub roster_source: Option<String>,
    pub roster_notes: Vec<String>,
    pub moderator: Option<String>,
    pub agents: Vec<Report>,
    pub quotas: Vec<QuotaUse>,
    pub subscriptions: Vec<SubscriptionUse>,
    pub problems: Vec<Problem>,
    /// The enabled agents with which nothing is wrong.
    #[serde(skip)]
    ready: Vec<Agent>,
    /// The trusted settings, if they could be read.
    #[serde(skip)]
    config: Option<Config>,
}

/// What `doctor` has to say.
pub struct Diagnosis {
    pub examination: Examination,
    /// `None` unless calls were asked for.
    pub live: Option<Live>,
    pub sandbox: sandbox::Choice,
    /// What the user has allowed this project's commands to reach.
    pub grants: Vec<Need>,
}

pub enum Live {
    Checked(Vec<LiveCheck>),
    NoAgentReady,
    UnreadableSettings,
}

#[derive(Serialize)]
pub struct Overview {
    #[serde(flatten)]
    pub examination: Examination,
    pub runs: Vec<RunSummary>,
    pub scorecard: Vec<Score>,
}

#[derive(Serialize)]
pub struct Report {
    pub id: String,
    pub name: String,
    pub cli: &'static str,
    pub model: Option<String>,
    pub installed: bool,
    pub version: Option<String>,
    /// The version that magui was tested with, if the installed one is newer.
    pub newer_than_tested: Option<&'static str>,
    /// `None` where only a paid call could tell.
    pub logged_in: Option<bool>,
    /// There is a key, a login or a provider in its settings.
    pub set_up: bool,
    pub enabled: bool,
    pub in_roster: bool,
    pub unconfined: bool,
    /// magui has never been run with the real program.
    pub untested: bool,
    pub priority: f64,
    pub tags: BTreeMap<String, f64>,
    pub problem: Option<Problem>,
}

#[derive(Clone, Serialize)]
pub struct Problem {
    pub what: String,
    pub remedy: String,
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self { what: error.message, remedy: error.hint.unwrap_or_else(|| "correct it there".to_owned()) }
    }
}

impl App {
    pub async fn examine(&self) -> Result<Examination> {
        self.examine_with(true).await
    }

    pub async fn status(&self) -> Result<Overview> {
        let examination = self.examine().await?;
        let mut runs = self.runs().await?;
        runs.truncate(RECENT_RUNS);
        Ok(Overview { examination, runs, scorecard: self.with_store(|store| store.scorecard()).await? })
    }

    /// If `live`, it makes one paid call to each agent that is ready.
    pub async fn diagnose(&self, live: bool) -> Result<Diagnosis> {
        let mut found = self.examine_with(false).await?;
        if let Err(error) = self.runs().await {
            found.problems.push(error.hint("set XDG_STATE_HOME to a folder that you can write to").into());
        }
        let live = match &found.config {
            _ if !live => None,
            None => Some(Live::UnreadableSettings),
            Some(_) if found.ready.is_empty() => Some(Live::NoAgentReady),
            Some(config) => {
                self.user.notify(&format!("Calling {}…\n", format::plural(found.ready.len(), "agent")));
                let checks = self.check_live(&found.ready, config).await;
                found.problems.extend(checks.iter().filter_map(LiveCheck::problem).map(Problem::from));
                Some(Live::Checked(checks))
            }
        };
        let user = sandbox::User {
            variables: self.environment.user_env().0,
            settings: found.config.as_ref().map(|config| config.sandbox_without(&[])).unwrap_or_default(),
            program: executable::installed(None)?,
            private: vec![self.environment.state_dir.clone()],
        };
        let sandbox = sandbox::choose(&user).await;
        Ok(Diagnosis { examination: found, live, sandbox, grants: self.project_grants().read() })
    }

    /// Unless `strict`, settings that cannot be read are one more problem, and the rest is examined without them.
    async fn examine_with(&self, strict: bool) -> Result<Examination> {
        let mut problems: Vec<Problem> = vec![];
        let mut is_readable = true;
        let config = match self.config().and_then(|config| check(&config).map(|()| config)) {
            Err(error) if !strict => {
                problems.push(error.into());
                is_readable = false;
                Config::load(self.environment.clone(), Some("/dev/null".as_ref()))?
            }
            config => config?,
        };
        let untrusted = self.untrusted(&config, true).await?;
        let distrust = |path: &std::path::Path| {
            Error::usage(format!("{} is not trusted, and is left out", path.display()))
                .hint("read it, then run `magui trust`")
        };
        problems.extend(untrusted.iter().map(|claim| distrust(&claim.path).into()));
        let config = config.without(&untrusted)?;

        // Without the settings there is no telling who the roster would be.
        let lineup = is_readable.then(|| config.lineup(&Wanted::default()));
        let lineup = lineup.and_then(|lineup| lineup.map_err(|error| problems.push(error.into())).ok());
        let seated: Vec<Agent> =
            lineup.iter().flat_map(|lineup| lineup.agents().chain(&lineup.missing).cloned()).collect();
        let mut agents: Vec<Agent> = vec![];
        for agent in seated.iter().cloned().map(Ok).chain(config.agent_names().iter().map(|name| config.agent(name))) {
            let agent = agent?;
            if agents.iter().all(|listed| listed.spec.id != agent.spec.id) {
                agents.push(agent);
            }
        }
        let processes = Processes::default();
        let is_seated = |agent: &Agent| seated.iter().any(|other| other.spec.id == agent.spec.id);
        let reports = join_all(agents.iter().map(|agent| report(agent, is_seated(agent), &config, &processes))).await;
        processes.all_ended().await;
        let is_wanted = |report: &&Report| report.in_roster || report.enabled && config.defines(&report.id);
        problems.extend(reports.iter().filter(is_wanted).filter_map(|report| report.problem.clone()));
        let ready = agents.iter().zip(&reports).filter(|(_, report)| report.enabled && report.problem.is_none());
        Ok(Examination {
            ready: ready.map(|(agent, _)| agent.clone()).collect(),
            roster: lineup.iter().flat_map(|lineup| &lineup.roster).map(|agent| agent.spec.id.clone()).collect(),
            moderator: lineup.as_ref().map(|lineup| lineup.moderator.spec.id.clone()),
            roster_notes: lineup.iter().flat_map(|lineup| lineup.notes.clone()).collect(),
            roster_source: lineup.map(|lineup| lineup.source),
            agents: reports,
            quotas: self.quota_use(&agents).await?,
            subscriptions: self.subscriptions().await,
            problems,
            config: is_readable.then_some(config),
        })
    }
}

/// The settings, and the prompts and chains that only their workflows would read.
fn check(config: &Config) -> Result<()> {
    config.check()?;
    config.templates(workflow::templates())?;
    config.chain_names().try_for_each(|name| config.chain(name, Chain::defined).map(drop))
}

/// What is wrong with each agent, as `magui doctor` would say.
pub async fn problems(agents: &[Agent], config: &Config) -> Vec<Option<String>> {
    let processes = Processes::default();
    let reports = join_all(agents.iter().map(|agent| report(agent, true, config, &processes))).await;
    processes.all_ended().await;
    reports.into_iter().map(|report| Some(report.problem?.what)).collect()
}

async fn report(agent: &Agent, in_roster: bool, config: &Config, processes: &Processes) -> Report {
    let spec = &agent.spec;
    let environment = &config.environment;
    let absence = config.absence(agent);
    // From the home folder, so that no CLI reads the project's own settings.
    let mut spec_from_home = spec.clone();
    spec_from_home.command[0] = environment
        .find_program(&spec.command[0])
        .map_or(spec.command[0].clone(), |path| path.to_string_lossy().into_owned());
    let health = if absence.is_none() {
        health::examine(&spec_from_home, &agent.env, &environment.home, processes).await
    } else {
        health::Health::default()
    };
    let program = &spec_from_home.command[0];
    let logged_in = health.logged_in.filter(|&yes| yes || config.login_state(agent) != LoginState::NotNeeded);
    let set_up = absence.is_none() && logged_in.unwrap_or_else(|| config.is_set_up(agent));
    let problem = |what: String, remedy: String| Some(Problem { what: format!("{} {what}", spec.name), remedy });
    let install = spec
        .cli()
        .filter(|cli| spec.command[0] == cli.program())
        .map_or("check its command".to_owned(), |cli| format!("run `{}`", agent::spec(cli).install_command()));
    let problem = match (&absence, &health.version, spec.cli()) {
        (Some(_), ..) if let Some(file) = config.unexecutable(agent) => {
            problem("is not executable".to_owned(), format!("run `chmod +x {}`", file.display()))
        }
        (Some(_), ..) => problem("is not installed".to_owned(), install),
        (_, Some(Err(why)), _) if spec.driver == Driver::Remote => {
            problem(format!("does not answer: {why}"), "start its server, or add the remote again".to_owned())
        }
        _ if health::has_crlf_shebang(program.as_ref()) => {
            problem("is a script saved with CRLF".to_owned(), format!("save {program} with LF line endings"))
        }
        (_, Some(Err(why)), _) if health.needs_node => {
            problem(format!("does not start: {why}"), "put a current Node (24.15 or newer) first on PATH".to_owned())
        }
        (_, Some(Err(why)), _) => problem(format!("does not start: {why}"), install),
        _ if config.login_state(agent) == LoginState::Retired => config
            .login_problem(agent)
            .and_then(|(what, remedy)| problem(format!("has a retired login: {what}"), remedy.to_owned())),
        (.., Some(cli)) if !set_up => problem("is not logged in".to_owned(), agent::spec(cli).login.remedy.to_owned()),
        _ => None,
    };
    let id = spec.id.clone();
    let name = spec.name.clone();
    let model = spec.model.clone();
    let unconfined = !agent::is_confined(spec);
    let installed = absence.is_none();
    let version = health.version.and_then(Result::ok);
    let newer_than_tested = match (spec.cli(), &version) {
        (Some(cli), Some(version)) => older_tested_version(version, agent::spec(cli).tested_versions),
        _ => None,
    };
    Report {
        id,
        name,
        cli: spec.cli_name(),
        model,
        installed,
        version,
        newer_than_tested,
        logged_in,
        set_up,
        enabled: agent.enabled,
        in_roster,
        unconfined,
        untested: agent::UntestedCli::of(spec).is_some(),
        priority: agent.priority,
        tags: spec.tags.clone(),
        problem,
    }
}

/// The tested version that an installed one has moved on from. Each major version is held against its own.
fn older_tested_version(installed: &str, tested: &[&'static str]) -> Option<&'static str> {
    let numbers = |version: &str| -> Vec<u64> {
        version.split(['.', '-', '+']).take(3).map_while(|part| part.parse().ok()).collect()
    };
    let installed = numbers(installed);
    let up_to_its_major = tested.iter().copied().filter(|tested| numbers(tested).first() <= installed.first());
    up_to_its_major.max_by_key(|tested| numbers(tested)).filter(|tested| numbers(tested) < installed)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_version_is_held_against_the_tested_one_of_its_major() {
        for (installed, older) in [
            ("0.9.0", None),
            ("1.9.9", None),
            ("1.19.5", None),
            ("1.20.0-beta.1", Some("1.19.5")),
            ("2.0.0", None),
            ("2.2.10", Some("2.2.5")),
            ("3.0.0", Some("2.2.5")),
            ("unknown", None),
        ] {
            assert_eq!(super::older_tested_version(installed, &["1.19.5", "2.2.5"]), older, "{installed}");
        }
    }
}
