use std::path::PathBuf;

use clap::Parser;

use super::flags::Output;
use super::settings::ConfigAction;
use super::start::Start;
use crate::app::{Apply, Continue, CostQuery, Fork, Remove, Resume, SteerRequest, WhichRun};
use crate::workflow::{Limits, Workflow, panes};

/// Runs AI coding agents side by side, with a moderator.
#[derive(Parser)]
#[command(
    name = "magui",
    version,
    after_help = "With no command, it opens the inbox of all runs. Try it with no model: magui round-table --demo"
)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Subcommand>,
    /// Work in this folder
    #[arg(short = 'C', global = true, value_name = "DIR", help_heading = "Everywhere")]
    pub directory: Option<PathBuf>,
    /// Use this file in place of config.toml and magui.toml
    #[arg(long, global = true, value_name = "FILE", help_heading = "Everywhere")]
    pub config: Option<PathBuf>,
    /// Log what magui does to stderr, and in more detail to the run's log; -vv logs the most
    #[arg(short, long, global = true, action = clap::ArgAction::Count, help_heading = "Everywhere")]
    pub verbose: u8,
}

#[derive(clap::Subcommand)]
pub enum Subcommand {
    #[command(flatten)]
    Start(Start<false>),
    /// Follow up on a finished run, with the same agents: another question or round, or a change to its result
    Continue {
        #[command(flatten)]
        request: Continue,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        limits: Limits,
    },
    /// Give guidance to a run that is under way; an agent gets it in mid-turn where its CLI allows that
    Steer(SteerRequest),
    /// Put the work of a finished run into your files
    Apply(Apply),
    /// Delete runs, and their messages in sessions; work that is on no branch yet is first put on one
    Rm(Remove),
    #[command(about = panes::Request::DEFINITION.about)]
    Panes(panes::Request),
    /// Run a Discord bot in which each channel is a room with its own agent
    Discord,
    /// Post text and files in the Discord room that this agent works for
    #[command(name = crate::discord::HELPER, hide = true, bin_name = crate::discord::HELPER)]
    DiscordSend(super::discord::SendArgs),
    /// Follow whatever is running, whoever started it
    Watch,
    /// Go back to a round of a round table, as a new run; what came before is not paid for again
    Fork {
        #[command(flatten)]
        request: Fork,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        limits: Limits,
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
        request: Resume,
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
    /// List every agent: installed, version, login
    Agents {
        /// List the models that each agent offers; no model is called
        #[arg(long)]
        models: bool,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Show the roster, quotas and recent runs
    Status {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Find what is wrong and say how to fix it; exits 1 if anything is
    Doctor {
        /// Also make one small, paid call to each agent, to see its model and login, and that it cannot write
        #[arg(long)]
        live: bool,
    },
    /// Write one file to attach to a bug report, with no keys and no prompts
    Report(super::report::Args),
    /// Show each setting and where it came from, or change one
    Config {
        #[command(subcommand)]
        action: Option<ConfigAction>,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// List the built-in prompts, or print one to start your own from
    Prompts { name: Option<String> },
    /// Let this project's magui.toml and .env name commands, until they change
    Trust {
        /// Withdraw the trust
        #[arg(long)]
        revoke: bool,
    },
    /// List the findings that you dismissed with a reason, which reviews do not raise again
    Dismissals(super::dismissals::Args),
    /// Keep named rosters, with their task lists and mailboxes
    Team {
        #[command(subcommand)]
        command: super::teamwork::Command,
    },
    /// Add up calls, tokens and cost, and show quotas
    Cost {
        #[command(flatten)]
        query: CostQuery,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Show how much of each agent's quota is used
    Quota {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Be an MCP server on stdin and stdout, with every workflow as a tool
    Mcp,
    /// Print or install the registration of `magui mcp` with claude, codex and gemini
    Setup(super::setup::Args),
    /// Print Claude Code's status line: the agents, and the live or recent runs
    Statusline,
    /// Serve the agents and the workflows to other machines, over A2A
    Serve(Box<super::serve::Args>),
    /// Keep agents on other machines, which can then take seats
    Remote {
        #[command(subcommand)]
        command: super::remote::Command,
    },
    #[command(flatten)]
    Reference(super::reference::Command),
    #[command(name = crate::agent::demo::SUBCOMMAND, hide = true)]
    DemoAgent {
        play: String,
        id: String,
        #[arg(long)]
        paced: bool,
    },
}
