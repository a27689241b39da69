//! The commands that read and change code.

use super::Invocation;
use super::flags::{WhichRun, WorkflowFlags};
use super::front::Front;
use super::start::{Plan, TITLE_COLUMNS, demo_lineup, text_argument};
use crate::agent::demo::Play;
use crate::config::Lineup;
use crate::git::Repo;
use crate::model::{Chores, Context, Result, format, text};
use crate::print;
use crate::store::Score;
use crate::workflow::code::{Order, Work, collab, fix, race, review_pr};

const USUAL_MOST_CALLS: u32 = 50;
/// The folder, beside the runs, that holds the demos' projects.
pub const DEMOS: &str = "demos";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Have the agents review a pull request, check what they find, and post one review
    ReviewPr(Flagged<review_pr::PullParams>),
    /// Review your own branch and uncommitted changes
    Review(Flagged<review_pr::LocalParams>),
    /// Review a pull request, fix it, test it and push, until it is clean
    FixPr(Playable<fix::PullParams>),
    /// Review and fix your own branch and uncommitted changes
    Fix(Playable<fix::LocalParams>),
    /// Have the agents build something together: plan, agree, implement, test and review
    Collab(Playable<collab::Params>),
    /// Give every agent the same task, test and rank the results, and apply one
    Race(Flagged<race::Params>),
    /// Put the work of a finished run into your files
    Apply {
        #[command(flatten)]
        run: WhichRun,
        /// Of a race, this agent's result [default: the winner's]
        #[arg(long, value_name = "AGENT")]
        agent: Option<String>,
    },
    /// Delete runs, and their messages in sessions; work that is on no branch yet is first put on one
    Rm(super::cleanup::Which),
}

#[derive(clap::Args)]
pub struct Flagged<P: clap::Args> {
    #[command(flatten)]
    pub params: P,
    #[command(flatten)]
    pub flags: WorkflowFlags,
}

#[derive(clap::Args)]
pub struct Playable<P: clap::Args> {
    /// Use scripted agents, in a scratch repository; no model is called
    #[arg(long, conflicts_with_all = ["agents", "team", "skip", "moderator", "test"])]
    demo: bool,
    #[command(flatten)]
    rest: Flagged<P>,
}

impl Invocation {
    pub async fn code(&self, command: Command) -> Result<u8> {
        match command {
            Command::Fix(Playable { demo: true, rest }) => self.play(Work::Fix(rest.params), rest.flags).await,
            Command::FixPr(Playable { demo: true, rest }) => {
                let params = fix::LocalParams { options: rest.params.options, ..Default::default() };
                self.play(Work::Fix(params), rest.flags).await
            }
            Command::Collab(Playable { demo: true, rest }) => self.play(Work::Collab(rest.params), rest.flags).await,
            Command::ReviewPr(Flagged { params, flags }) => self.work(Work::ReviewPr(params), flags).await,
            Command::Review(Flagged { params, flags }) => self.work(Work::Review(params), flags).await,
            Command::FixPr(Playable { rest, .. }) => self.work(Work::FixPr(rest.params), rest.flags).await,
            Command::Fix(Playable { rest, .. }) => self.work(Work::Fix(rest.params), rest.flags).await,
            Command::Collab(Playable { rest, .. }) => self.work(Work::Collab(rest.params), rest.flags).await,
            Command::Race(Flagged { params, flags }) => self.work(Work::Race(params), flags).await,
            Command::Apply { run, agent } => self.apply(run.id.as_deref(), agent.as_deref()).await,
            Command::Rm(which) => {
                let removed = self.remove(which).await;
                self.forget_removed_runs().and(removed)
            }
        }
    }

    async fn work(&self, mut work: Work, mut flags: WorkflowFlags) -> Result<u8> {
        let config = self.config()?;
        let front = Front::choose(flags.terms.output, &config)?;
        if let Work::Collab(collab::Params { task, .. }) | Work::Race(race::Params { task, .. }) = &mut work {
            *task = text_argument("task", std::mem::take(task))?;
        }
        let lineup = self.lineup(&config, &flags.roster, &front)?.without_remotes()?;
        let limits = &mut flags.terms.limits;
        limits.max_calls = limits.max_calls.or(config.budget().calls).or(most_calls(&work, &lineup));
        self.start(plan(work, config.chores(), lineup), &config, &front, &flags.terms).await
    }

    /// The demo has a repository of its own, and takes none of the user's commands.
    async fn play(&self, mut work: Work, flags: WorkflowFlags) -> Result<u8> {
        let config = self.config()?;
        let (front, play) = (Front::choose(flags.terms.output, &config)?, Play::named((&work).into()));
        match &mut work {
            Work::Collab(params) => params.task.clone_from(&play.scene.task),
            Work::Fix(params) => (params.base, params.options.run_checks) = (None, !front.is_attended()),
            _ => {}
        }
        let demos = self.around.state_dir.join(DEMOS);
        // This makes the state folder, and for the user alone.
        self.store()?;
        let made =
            std::fs::create_dir_all(&demos).and_then(|()| tempfile::Builder::new().prefix("").tempdir_in(&demos));
        let dir = made.and_then(|dir| dir.keep().canonicalize()).cannot("make the demo's folder")?;
        play.scene
            .files
            .iter()
            .try_for_each(|(name, text)| std::fs::write(dir.join(name), text))
            .cannot("write the demo's files")?;
        Repo::init(&dir).await?;

        let chores = Chores { test: Some(play.scene.test), timeout: Chores::DEFAULT_TIMEOUT, ..Chores::default() };
        let lineup = demo_lineup((&work).into(), &front, &self.around)?;
        let mut there = Self { around: self.around.clone(), config_file: self.config_file.clone() };
        there.around.dir = dir;
        there.start(Plan { demo: true, ..plan(work, chores, lineup) }, &config, &front, &flags.terms).await
    }
}

fn plan(work: Work, chores: Chores, lineup: Lineup) -> Plan<Order> {
    let pull = |reference: &str| if reference.contains('/') { reference.to_owned() } else { format!("#{reference}") };
    let title = match &work {
        Work::ReviewPr(params) => pull(&params.pull),
        Work::FixPr(params) => pull(params.pull.as_deref().unwrap_or_default()),
        Work::Review(_) => "Local changes".to_owned(),
        Work::Fix(_) => "Fix what the review found".to_owned(),
        Work::Collab(collab::Params { task, .. }) | Work::Race(race::Params { task, .. }) => {
            text::one_line(task, TITLE_COLUMNS)
        }
    };
    Plan { workflow: (&work).into(), title, params: Order { work, chores }, lineup, demo: false }
}

/// The default budget of a workflow that its arguments do not bound.
fn most_calls(work: &Work, lineup: &Lineup) -> Option<u32> {
    let agents = lineup.roster.iter().map(|agent| 1 + u32::from(agent.spec.team.unwrap_or(0))).sum();
    let needed = match work {
        Work::FixPr(fix::PullParams { options, .. }) | Work::Fix(fix::LocalParams { options, .. }) => {
            options.calls_needed(agents)
        }
        Work::Collab(params) => params.calls_needed(agents),
        _ => return None,
    };
    Some(needed.max(USUAL_MOST_CALLS))
}

/// A table for each repository.
pub fn scorecard(scores: &[Score]) -> String {
    let tables = scores.chunk_by(|one, next| one.repository == next.repository).map(|scores| {
        let rows = scores.iter().map(|score| {
            let [runs, confirmed, only, refuted] =
                [score.runs, score.confirmed, score.only, score.refuted].map(|count| count.to_string());
            [
                score.agent.clone(),
                runs,
                confirmed,
                only,
                refuted,
                score.cost_usd.map_or("-".to_owned(), format::dollars),
            ]
        });
        let table = print::table::aligned(["REVIEWER", "RUNS", "CONFIRMED", "ONLY IT", "REFUTED", "COST"], rows);
        format!("\nReviews of {}\n{table}", text::one_line(&scores[0].repository, 200))
    });
    tables.collect()
}
