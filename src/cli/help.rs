//! The top of `--help`, which lists the commands by what they are for.

use clap::builder::StyledStr;
use clap::{Command, CommandFactory};

use super::args::Args;

#[rustfmt::skip]
const GROUPS: &[(&str, &[&str])] = &[
    ("Discuss and ask", &["round-table", "ask", "send", "pipeline", "supervise"]),
    ("Build", &["collab", "race", "route", "panes", "team"]),
    ("Review and deliver", &["review", "fix", "apply", "pr", "review-pr", "fix-pr", "dismissals"]),
    ("Go back to a run", &["runs", "show", "attach", "watch", "steer", "continue", "resume", "fork", "stop", "rm"]),
    ("Agents and spending", &["doctor", "agents", "status", "cost", "quota"]),
    ("Settings", &["config", "trust", "prompts", "keys"]),
    ("Use magui from elsewhere", &["mcp", "setup", "statusline", "discord", "serve", "remote"]),
];
const OTHERS: &str = "Other commands";

/// It is slower to make than the plain parser, so it is only for printing help.
pub fn with_grouped_commands() -> Command {
    let root = Args::command();
    let shown = || root.get_subcommands().filter(|command| !command.is_hide_set());
    let is_grouped = |command: &&Command| GROUPS.iter().any(|(_, names)| names.contains(&command.get_name()));
    let mut lists = String::new();
    for (heading, names) in GROUPS {
        let commands = names.iter().filter_map(|name| shown().find(|command| command.get_name() == *name));
        lists += &list(heading, commands);
    }
    lists += &list(OTHERS, shown().filter(|command| !is_grouped(command)));

    // Hidden, they are left out of the template's own list, and still have their help.
    let template = format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{lists}{{all-args}}{{after-help}}");
    let root = root.clone().help_template(StyledStr::from(template)).override_usage("magui [OPTIONS] [COMMAND]");
    root.mut_subcommands(|command| command.hide(true))
}

/// clap has one list of commands for each parent, so each group gets a parent of its own.
fn list<'a>(heading: &'static str, commands: impl Iterator<Item = &'a Command>) -> String {
    let commands = commands.enumerate().map(|(place, command)| command.clone().display_order(place));
    let parent = Command::new("magui").subcommands(commands).subcommand_help_heading(heading);
    let mut parent = parent.disable_help_subcommand(true).disable_help_flag(true).help_template("{all-args}");
    format!("{}\n", parent.render_help().ansi())
}
