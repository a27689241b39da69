//! The commands that read and change code.

use super::Invocation;
use super::args::WorkflowFlags;
use super::front::Front;
use super::start::Plan;
use crate::config::{Config, Lineup};
use crate::model::Result;
use crate::workflow::code::{Order, Work, fix, review_pr};

const USUAL_MOST_CALLS: u32 = 50;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Have the agents review a pull request, check what they find, and post one review
    ReviewPr(Flagged<review_pr::PullParams>),
    /// Review your own branch and uncommitted changes
    Review(Flagged<review_pr::LocalParams>),
    /// Review a pull request, fix it, test it and push, until it is clean
    FixPr(Flagged<fix::PullParams>),
    /// Review and fix your own branch and uncommitted changes
    Fix(Flagged<fix::LocalParams>),
}

#[derive(clap::Args)]
pub struct Flagged<P: clap::Args> {
    #[command(flatten)]
    params: P,
    #[command(flatten)]
    flags: WorkflowFlags,
}

impl Invocation {
    pub async fn code(&self, command: Command) -> Result<u8> {
        match command {
            Command::ReviewPr(Flagged { params, flags }) => self.work(Work::ReviewPr(params), flags).await,
            Command::Review(Flagged { params, flags }) => self.work(Work::Review(params), flags).await,
            Command::FixPr(Flagged { params, flags }) => self.work(Work::FixPr(params), flags).await,
            Command::Fix(Flagged { params, flags }) => self.work(Work::Fix(params), flags).await,
        }
    }

    pub async fn work(&self, work: Work, mut flags: WorkflowFlags) -> Result<u8> {
        let config = self.config()?;
        let front = Front::choose(flags.terms.output, &config)?;
        let lineup = self.lineup(&config, &flags.roster, &front)?;
        let limits = &mut flags.terms.limits;
        limits.max_calls = limits.max_calls.or(config.budget().calls).or(most_calls(&work, &lineup));
        self.start(plan(work, &config, lineup), &config, &front, &flags.terms).await
    }
}

fn plan(work: Work, config: &Config, lineup: Lineup) -> Plan<Order> {
    let pull = |reference: &str| if reference.contains('/') { reference.to_owned() } else { format!("#{reference}") };
    let title = match &work {
        Work::ReviewPr(params) => pull(&params.pull),
        Work::FixPr(params) => pull(&params.pull),
        Work::Review(_) => "Local changes".to_owned(),
        Work::Fix(_) => "Fix what the review found".to_owned(),
    };
    Plan { workflow: (&work).into(), title, params: Order { work, chores: config.chores() }, lineup, demo: false }
}

/// The default budget of a workflow that its arguments do not bound.
fn most_calls(work: &Work, lineup: &Lineup) -> Option<u32> {
    let agents = lineup.roster.iter().map(|agent| 1 + u32::from(agent.spec.team.unwrap_or(0))).sum();
    let needed = match work {
        Work::FixPr(fix::PullParams { options, .. }) | Work::Fix(fix::LocalParams { options, .. }) => {
            options.calls_needed(agents)
        }
        _ => return None,
    };
    Some(needed.max(USUAL_MOST_CALLS))
}
