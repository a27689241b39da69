//! The quick workflows.

use super::Invocation;
use super::files::Files;
use super::flags::{RosterFlags, WorkflowFlags};
use super::front::Front;
use super::start::Plan;
use crate::config::{Agent, Config, Lineup};
use crate::model::{Error, Result};
use crate::workflow::pipeline::Chain;
use crate::workflow::{self, ask, pipeline, route, supervise};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Have everyone answer a question, and see where they agree
    #[command(visible_alias = "fanout", override_usage = "magui ask [OPTIONS] [AGENT] <QUESTION>")]
    Ask(AskArgs),
    /// Give a task to the best-suited agent
    Route {
        #[command(flatten)]
        params: route::Params,
        #[command(flatten)]
        flags: WorkflowFlags,
    },
    /// Have one agent write, another review, and a third write the final answer
    Pipeline(WithFiles<pipeline::Params>),
    /// Split a task among the agents, have each part scored, and merge them
    Supervise(WithFiles<supervise::Params>),
}

#[derive(clap::Args)]
pub struct AskArgs {
    /// What to ask, or - to read it from stdin. With an agent's name before it, only that agent is asked
    #[arg(value_name = "QUESTION")]
    first: String,
    #[arg(value_name = "QUESTION", hide = true)]
    second: Option<String>,
    /// Who compares the answers [default: the moderator]
    #[arg(long, value_name = "AGENT", conflicts_with_all = ["moderator", "no_synthesis"])]
    judge: Option<String>,
    #[command(flatten)]
    params: ask::Params,
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    flags: WorkflowFlags,
}

#[derive(clap::Args)]
pub struct WithFiles<P: clap::Args> {
    #[command(flatten)]
    params: P,
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    flags: WorkflowFlags,
}

impl Invocation {
    pub async fn quick(&self, command: Command) -> Result<u8> {
        match command {
            Command::Ask(args) => self.ask(args).await,
            Command::Route { params, flags } => self.route(params, &flags).await,
            Command::Pipeline(args) => self.pipeline(args).await,
            Command::Supervise(args) => self.supervise(args).await,
        }
    }

    async fn ask(&self, AskArgs { first, second, judge, mut params, files, mut flags }: AskArgs) -> Result<u8> {
        let config = self.config()?;
        let front = Front::choose(flags.terms.output, &config)?;
        let (target, question) = match second {
            Some(question) => (Some(first), question),
            None if config.agent_names().contains(&first) => {
                return Err(Error::usage(format!("there is no question for `{first}`"))
                    .hint("give it in quotes after the name, or as - to read it from stdin"));
            }
            None => (None, first),
        };
        let title;
        (title, params.question) = self.with_files("question", question, &files)?;
        flags.roster.moderator = judge.or(flags.roster.moderator);
        let lineup = match target {
            Some(name) => self.narrowed_to(&name, &config, &mut flags, &front)?,
            None => self.lineup(&config, &flags.roster, &front)?,
        };
        if let Some(quorum) = params.quorum.filter(|&quorum| usize::from(quorum) > lineup.roster.len()) {
            return Err(Error::usage(format!("--quorum is {quorum}, and the roster has {}", lineup.roster.len()))
                .hint("lower it, or name more with --agents"));
        }
        self.start(Plan { workflow: ask::NAME, title, params, lineup, demo: false }, &config, &front, &flags.terms)
            .await
    }

    async fn pipeline(&self, WithFiles { params, files, flags }: WithFiles<pipeline::Params>) -> Result<u8> {
        let config = self.config()?;
        let front = Front::choose(flags.terms.output, &config)?;
        let (title, task) = self.with_files("task", params.task, &files)?;
        let mut lineup = self.lineup(&config, &flags.roster, &front)?;
        let listed = lineup.roster.len();
        let mut enlist = |mut chain: Chain| {
            for name in chain.0.iter_mut().flat_map(|stage| &mut stage.agents) {
                *name = self.enlist(name, &mut lineup, &config, &flags.roster, &front)?;
            }
            Ok(chain)
        };
        let mut chain = match &params.chain {
            Some(name) => config.chain(name, |stages| enlist(Chain::defined(stages)?))?,
            None => {
                let templates = config.templates(workflow::templates())?;
                enlist(Chain::usual([params.writer, params.reviewer, params.synth], &templates)?)?
            }
        };
        chain.staff(&lineup.roster.iter().map(|agent| &agent.spec).collect::<Vec<_>>(), listed);
        let plan =
            Plan { workflow: pipeline::NAME, title, params: pipeline::Order { task, chain }, lineup, demo: false };
        self.start(plan, &config, &front, &flags.terms).await
    }

    async fn supervise(&self, WithFiles { mut params, files, flags }: WithFiles<supervise::Params>) -> Result<u8> {
        let config = self.config()?;
        let front = Front::choose(flags.terms.output, &config)?;
        let title;
        (title, params.task) = self.with_files("task", params.task, &files)?;
        let lineup = self.lineup(&config, &flags.roster, &front)?;
        if lineup.agents().all(|agent| agent.spec.id == lineup.moderator.spec.id) {
            return Err(Error::usage("supervise needs two agents, since none may score its own work")
                .hint("two models of one CLI will do, as in --agents claude:opus,claude:sonnet"));
        }
        self.start(
            Plan { workflow: supervise::NAME, title, params, lineup, demo: false },
            &config,
            &front,
            &flags.terms,
        )
        .await
    }

    /// The id of the agent of that name, which joins the roster if it is not on it.
    fn enlist(
        &self,
        name: &str,
        lineup: &mut Lineup,
        config: &Config,
        flags: &RosterFlags,
        front: &Front,
    ) -> Result<String> {
        if let Some(agent) = Agent::named(name, &lineup.roster) {
            return Ok(agent.spec.id.clone());
        }
        let alone = RosterFlags { agents: vec![name.to_owned()], timeout: flags.timeout, ..RosterFlags::default() };
        let agent = self.lineup(config, &alone, front)?.roster.remove(0);
        let id = agent.spec.id.clone();
        if flags.skip.iter().any(|skip| agent.goes_by(skip)) {
            return Err(
                Error::usage(format!("`{name}` has a stage, and --skip leaves it out")).hint("drop one of the two")
            );
        }
        if lineup.roster.iter().any(|other| other.spec.id == id) {
            return Err(Error::usage(format!("the id `{id}` is taken by another agent"))
                .hint("give each its own, as in id:cli:model"));
        }
        lineup.roster.push(agent);
        // A pipeline has no moderator, and one of the same id would lend the agent its variables.
        lineup.moderator = lineup.roster[0].clone();
        Ok(id)
    }

    /// Those on the roster that go by a name, or else the agent of that name.
    fn narrowed_to(&self, name: &str, config: &Config, flags: &mut WorkflowFlags, front: &Front) -> Result<Lineup> {
        let is_meant = |agent: &Agent| agent.goes_by(name);
        let usual = self.lineup(config, &flags.roster, front);
        if let Some(mut lineup) = usual.ok().filter(|lineup| lineup.roster.iter().any(is_meant)) {
            lineup.roster.retain(is_meant);
            if flags.roster.moderator.is_none() {
                lineup.moderator = lineup.roster[0].clone();
            }
            return Ok(Lineup { notes: vec![], ..lineup });
        }
        config.agent(name).map_err(|error| {
            let hint = error.hint.iter().map(|hint| format!("{hint}. ")).collect::<String>();
            error.hint(hint + "If it is part of the question, put the whole question in quotes")
        })?;
        (flags.roster.agents, flags.roster.team) = (vec![name.to_owned()], None);
        self.lineup(config, &flags.roster, front)
    }
}
