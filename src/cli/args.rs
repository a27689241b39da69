use std::path::PathBuf;

use clap::Parser;

use crate::config::{Positive, Wanted};
use crate::model::Budget;
use crate::workflow::round_table;

/// Runs AI coding agents side by side, with a moderator.
#[derive(Parser)]
#[command(name = "magui", version, after_help = "Try it with no model: magui round-table --demo")]
pub struct Args {
    #[command(subcommand)]
    pub command: Subcommand,
    /// Work in this folder
    #[arg(short = 'C', global = true, value_name = "DIR", help_heading = "Everywhere")]
    pub directory: Option<PathBuf>,
    /// Use this file in place of config.toml and magui.toml
    #[arg(long, global = true, value_name = "FILE", help_heading = "Everywhere")]
    pub config: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
pub enum Subcommand {
    /// Have the agents discuss a topic, round by round
    RoundTable {
        #[command(flatten)]
        params: round_table::Params,
        /// Use scripted agents; no model is called
        #[arg(long, conflicts_with_all = ["agents", "moderator"])]
        demo: bool,
        #[command(flatten)]
        flags: WorkflowFlags,
    },
    /// List the runs, newest first
    Runs {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Print every turn of a run, and its result
    Show {
        #[command(flatten)]
        run: WhichRun,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Open the dashboard on a run
    Attach {
        #[command(flatten)]
        run: WhichRun,
    },
    /// Carry on a run that was interrupted, failed or ran out of budget
    Resume {
        #[command(flatten)]
        run: WhichRun,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        limits: Limits,
    },
    /// End a run, with a summary of what there is
    Stop {
        #[command(flatten)]
        run: WhichRun,
    },
    #[command(name = crate::host::SUBCOMMAND, hide = true)]
    Host { folder: PathBuf },
    #[command(name = crate::agent::demo::SUBCOMMAND, hide = true)]
    DemoAgent {
        id: String,
        #[arg(long)]
        paced: bool,
    },
}

#[derive(clap::Args)]
pub struct WhichRun {
    /// A run's id, or its start or end [default: the newest that fits]
    #[arg(value_name = "RUN")]
    pub id: Option<String>,
}

#[derive(clap::Args)]
pub struct WorkflowFlags {
    #[command(flatten)]
    pub roster: RosterFlags,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Agents")]
pub struct RosterFlags {
    /// Who takes part, as in claude,codex:gpt-5
    #[arg(long, value_name = "A,B:MODEL", value_delimiter = ',')]
    agents: Vec<String>,
    /// Who moderates [default: one from the roster]
    #[arg(long, value_name = "AGENT")]
    moderator: Option<String>,
    /// The deadline for one turn [default: 600]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<Positive>,
}

impl RosterFlags {
    pub fn wanted(&self) -> Wanted {
        Wanted { agents: self.agents.clone(), moderator: self.moderator.clone(), timeout: self.timeout.map(f64::from) }
    }
}

#[derive(Clone, Copy, Default, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Never wait for a key
    #[arg(long)]
    pub auto: bool,
    /// No dashboard: progress on stderr, the result on stdout
    #[arg(long, conflicts_with = "json")]
    pub plain: bool,
    /// No dashboard: progress on stderr, one JSON object on stdout
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Budget")]
pub struct Limits {
    /// Make at most this many calls, failed ones included
    #[arg(long, value_name = "N")]
    max_calls: Option<u32>,
    /// Start no call once this much is spent
    #[arg(long, value_name = "USD")]
    max_cost: Option<Positive>,
}

impl Limits {
    pub fn budget(&self) -> Budget {
        Budget { calls: self.max_calls, cost_usd: self.max_cost.map(f64::from) }
    }
}
