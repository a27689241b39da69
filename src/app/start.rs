//! Starting a workflow.

use std::cell::RefCell;

use jiff::ZonedDateTime;

use super::{App, Arguments, Schema};
use crate::agent::{self, DEPTH_VARIABLE};
use crate::config::{Config, Lineup, unknown};
use crate::executable;
use crate::git;
use crate::host::{Handle, Launch};
use crate::journal::RunFolder;
use crate::logging::Level;
use crate::model::{Budget, Error, FORMAT, NewFile, Result, RunSpec, Withheld};
use crate::workflow::{
    self, Abilities, AnyParams, FileFlag, Files, Plan, Planned, Planner, Preview, Reach, RosterOptions, RunOptions,
    from_json,
};

const MAX_DEPTH: u32 = 1;

/// A run that someone asks for.
pub struct Request {
    pub params: AnyParams,
    pub options: RunOptions,
    pub origin: Origin,
}

/// What the front end knows about whoever asks for a run.
#[derive(Default)]
pub struct Origin {
    /// Gates wait for a decision.
    pub attended: bool,
    pub has_dashboard: bool,
    /// The id of the task from another machine that the run is for. The run gets the same id.
    pub task: Option<String>,
    pub withheld: Withheld,
}

pub enum Prepared {
    Run(Box<PendingRun>),
    Preview(Preview),
}

/// A stored run, with all that a host needs to take it on.
pub struct PendingRun {
    pub folder: RunFolder,
    pub spec: RunSpec,
    /// How many of its records are from before.
    pub known: usize,
    pub launch: Launch,
}

impl Request {
    pub fn new(params: impl Into<AnyParams>) -> Self {
        Self { params: params.into(), options: RunOptions::default(), origin: Origin::default() }
    }

    /// Reads the arguments that `Schema::of_workflow` describes.
    pub fn from_arguments(name: &str, arguments: &Arguments) -> Result<Self> {
        let found = workflow::public().find(|(definition, _)| definition.name == name);
        let names = workflow::public().map(|(definition, _)| definition.name);
        let (definition, interface) = found.ok_or_else(|| unknown("workflow", name, names))?;
        let arguments = Schema::of_workflow(definition, interface).check(arguments)?;
        let mut request = Self::new((interface.from_json)(&arguments)?);
        request.options.abilities = from_json(&arguments)?;
        request.options.files = Files::new(from_json::<FileFlag>(&arguments)?.file, Reach::WorkingFolder);
        request.options.limits = from_json(&arguments)?;
        if definition.takes_roster {
            request.options.roster = from_json(&arguments)?;
        }
        Ok(request)
    }
}

impl App {
    /// Starts a run for a front end with no terminal. The run outlives both the handle and this process.
    pub async fn start(&self, request: Request) -> Result<Handle> {
        match self.without_terminal().prepare(request, &self.config()?).await? {
            Prepared::Run(run) => self.launch(*run).await,
            Prepared::Preview(_) => Err(Error::usage("those parameters do not start a run")),
        }
    }

    /// Plans a run and stores it.
    pub async fn prepare(&self, request: Request, config: &Config) -> Result<Prepared> {
        let Request { params, mut options, origin } = request;
        tracing::info!(workflow = params.workflow, task = origin.task, "planning a run");
        let RunOptions { abilities, native, demo, .. } = options;
        let budget = options.limits.budget();
        let files = &RefCell::new(options.files.read(&self.environment.dir, || self.user.stdin()).await?);
        let planner = Planner {
            services: self,
            config,
            options,
            files,
            attended: origin.attended,
            has_dashboard: origin.has_dashboard,
        };
        let planned = params.plan(planner).await;
        match planned.inspect_err(|error| tracing::warn!(kind = ?error.kind, "the request failed"))? {
            Planned::Preview(preview) => Ok(Prepared::Preview(preview)),
            Planned::Run(plan) => {
                let overrides = Overrides { budget, abilities, files: files.take(), native, demo };
                let run = self.create_run(*plan, config, origin, overrides).await?;
                Ok(Prepared::Run(Box::new(run)))
            }
        }
    }

    /// Who would take part in a run with nobody at the terminal.
    pub async fn lineup(&self, config: &Config, roster: &RosterOptions) -> Result<Lineup> {
        let options = RunOptions::default();
        let files = &RefCell::default();
        Planner { services: self, config, options, files, attended: false, has_dashboard: false }
            .lineup_of(roster)
            .await
    }

    /// Gives the run a host, or joins the one that it has.
    pub async fn launch(&self, run: PendingRun) -> Result<Handle> {
        let magui = executable::ready_to_start(&self.environment.state_dir).await?;
        Handle::launch(&magui, &run.folder, run.known, run.launch).await
    }

    /// How many runs this process is inside of. An agent may start a run, but that run's agents may not.
    pub fn depth(&self) -> Result<u32> {
        let depth = self.environment.var(DEPTH_VARIABLE).map_or(0, |depth| depth.parse().unwrap_or(u32::MAX));
        if depth > MAX_DEPTH {
            return Err(Error::usage("this run was started by an agent, so its agents cannot start more runs")
                .hint("answer directly, without calling magui"));
        }
        Ok(depth)
    }

    pub(super) async fn create_run(
        &self,
        plan: Plan,
        config: &Config,
        origin: Origin,
        overrides: Overrides,
    ) -> Result<PendingRun> {
        let dir = plan.dir.unwrap_or_else(|| self.environment.dir.clone());
        let (quotas, branch) = tokio::join!(self.quota_use(plan.lineup.agents()), git::branch_at(&dir));
        let quotas = quotas?;
        let Lineup { mut roster, mut moderator, mut notes, .. } = plan.lineup;
        for agent in roster.iter_mut().chain([&mut moderator]) {
            agent.spec.effort = overrides.abilities.effort.or(agent.spec.effort);
            // A server runs outside the sandbox with the user's keys, which a caller on another machine has no claim to.
            if origin.task.is_some() {
                agent.spec.mcp_servers.clear();
            }
            agent::named_servers(&agent.spec, &config.environment.user_env().with(&agent.env))
                .map_err(|failure| Error { hint: failure.remedy, ..Error::usage(failure.message) })?;
        }
        let now = ZonedDateTime::now();
        let Origin { attended, task, mut withheld, .. } = origin;
        // Whoever may use this machine's agents has no claim to those of others.
        if task.is_some() {
            withheld
                .files
                .extend(self.environment.remote_names().iter().flat_map(|name| self.environment.remote_file(name)));
        }
        let spec = RunSpec {
            format: FORMAT,
            served: task.is_some(),
            // A caller on another machine could otherwise reach into this one's network.
            web: task.is_none() && (overrides.abilities.web || config.web()),
            attachments: overrides.files.iter().map(|file| file.attachment.clone()).collect(),
            id: task.unwrap_or_else(|| new_id(&now)),
            workflow: plan.workflow.to_owned(),
            title: plan.title,
            params: plan.params,
            dir,
            branch,
            created: now.timestamp(),
            local_time: now.datetime(),
            seed: fastrand::u64(..1 << 53),
            roster: roster.iter().map(|agent| agent.spec.clone()).collect(),
            moderator: moderator.spec.clone(),
            retries: config.retries(),
            templates: config.templates(workflow::templates())?,
            config: self.config_file.clone(),
            demo: overrides.demo,
            native: overrides.native,
            depth: self.depth()?,
            withheld,
        };
        notes.extend(agent::missing_abilities(&spec));
        let folder = self.run_folders().create(&spec)?;
        folder.keep_files(overrides.files).await?;
        let default_budget = Budget { calls: plan.default_max_calls, ..Budget::default() };
        let launch = Launch {
            env: roster.into_iter().chain([moderator]).map(|agent| (agent.spec.id, agent.env)).collect(),
            warnings: notes,
            sandbox: self.trusted_sandbox(config).await?,
            notify: self.trusted_notify(config, &spec).await?,
            quotas,
            ..base_launch(config, attended, overrides.budget.or(config.budget()).or(default_budget))
        };
        Ok(PendingRun { folder, spec, known: 0, launch })
    }
}

/// The options that apply to the run as a whole, whatever its plan.
#[derive(Default)]
pub(super) struct Overrides {
    pub budget: Budget,
    pub abilities: Abilities,
    pub files: Vec<NewFile>,
    pub native: bool,
    pub demo: bool,
}

pub(super) fn base_launch(config: &Config, attended: bool, budget: Budget) -> Launch {
    Launch {
        attended,
        budget,
        stop: false,
        follow_up: vec![],
        idle_seconds: config.idle_seconds(),
        env: Default::default(),
        user_env: config.environment.user_env(),
        sandbox: Default::default(),
        notify: None,
        quotas: vec![],
        warnings: vec![],
        log_level: Level::current(),
    }
}

pub fn new_id(now: &ZonedDateTime) -> String {
    RunSpec::new_id(now, 4)
}
