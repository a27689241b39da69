use std::path::PathBuf;

use clap::Parser;
use jiff::Timestamp;

use super::flags::{Limits, Output, Terms, WhichRun, WorkflowFlags};
use crate::config::Positive;
use crate::store::Grouping;
use crate::workflow::{round_table, send};

/// Runs AI coding agents side by side, with a moderator.
#[derive(Parser)]
#[command(
    name = "magui",
    version,
    after_help = "With no command, it opens the home screen. Try it with no model: magui round-table --demo"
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
    /// Have the agents discuss a topic, round by round
    RoundTable {
        #[command(flatten)]
        params: round_table::Params,
        /// Use scripted agents; no model is called
        #[arg(long, conflicts_with_all = ["agents", "team", "skip", "moderator"])]
        demo: bool,
        #[command(flatten)]
        flags: WorkflowFlags,
    },
    #[command(flatten)]
    Quick(super::quick::Command),
    /// Send one message to one agent
    Send {
        /// An agent, as in codex or claude:opus
        agent: String,
        #[command(flatten)]
        params: send::Params,
        #[command(flatten)]
        files: super::files::Files,
        /// A hard limit on the turn [default: none, while the agent keeps working]
        #[arg(long, value_name = "SECONDS")]
        timeout: Option<Positive>,
        #[command(flatten)]
        terms: Terms,
    },
    #[command(flatten)]
    Code(super::code::Command),
    /// Tile the agents' own interfaces, and any shell commands
    Panes {
        /// Agents, as in claude or codex:gpt-5 [default: the roster, if there is no --cmd]
        #[arg(value_name = "AGENT")]
        agents: Vec<String>,
        /// A shell command for a pane; may be repeated
        #[arg(long, value_name = "COMMAND")]
        cmd: Vec<String>,
    },
    /// Run a Discord bot in which each channel is a room with its own agent
    Discord,
    /// Post text and files in the Discord room that this agent works for
    #[command(name = crate::discord::HELPER, hide = true, bin_name = crate::discord::HELPER)]
    DiscordSend(super::discord::SendArgs),
    #[command(name = crate::workflow::room::NAME, hide = true)]
    Room(super::discord::RoomArgs),
    /// Follow whatever is running, whoever started it
    Watch,
    /// Go back to a round of a round table, as a new run; what came before is not paid for again
    Fork {
        #[command(flatten)]
        run: WhichRun,
        /// The round to hold again [default: the last]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        round: Option<u32>,
        /// Steer that round, and start it at once
        #[arg(long, value_name = "TEXT")]
        steer: Option<String>,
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
        run: WhichRun,
        /// A new hard limit on one turn
        #[arg(long, value_name = "SECONDS")]
        timeout: Option<Positive>,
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
    /// Find what is wrong and say how to mend it; exits 1 if anything is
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
    /// Keep named rosters, with their task lists and mailboxes
    Team {
        #[command(subcommand)]
        action: TeamAction,
    },
    /// Add up calls, tokens and cost, and show quotas
    Cost {
        /// A date, a time, or how long ago, as in 2027-01-31 or 7d
        #[arg(long, value_name = "WHEN", value_parser = super::cost::parse_since)]
        since: Option<Timestamp>,
        /// What a row stands for
        #[arg(long, default_value = "agent")]
        by: Grouping,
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
    Serve(super::serve::Args),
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

#[derive(clap::Subcommand)]
pub enum ConfigAction {
    /// Set a key, as in `agents.claude.model opus`; comments are kept
    Set {
        key: String,
        #[arg(allow_negative_numbers = true)]
        value: String,
        /// Change the project's magui.toml, not your config.toml
        #[arg(long)]
        project: bool,
    },
    /// Remove a key
    Unset {
        key: String,
        /// Change the project's magui.toml, not your config.toml
        #[arg(long)]
        project: bool,
    },
}

#[derive(clap::Subcommand)]
pub enum TeamAction {
    /// Save a roster under a name, for --team
    Create {
        name: String,
        /// Agents, as in claude, codex:gpt-5 or fast:gemini:flash
        #[arg(required = true, value_delimiter = ',')]
        members: Vec<String>,
        /// Who moderates [default: one of the members]
        #[arg(long, alias = "lead", value_name = "AGENT")]
        moderator: Option<String>,
        /// Replace a team of that name
        #[arg(long)]
        force: bool,
    },
    /// List the teams
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Show one team
    Show {
        name: String,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    #[command(flatten)]
    Work(super::teamwork::Command),
    /// Forget a team, with its tasks and messages
    Destroy { name: String },
}
