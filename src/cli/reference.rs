//! What magui can say of itself: completions, the man page and the keys.

use std::io::{self, IsTerminal};

use strum::IntoEnumIterator;

use super::output::{SUCCESS, emit};
use crate::app::App;
use crate::config::Action;
use crate::model::columns::aligned;
use crate::model::{Context, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the dashboard's keys, as you have bound them
    Keys,
    /// Print the script that gives a shell completions
    Completions { shell: clap_complete::Shell },
    /// Print the man page, as in `magui man | man -l -`
    Man,
}

pub fn reference(app: &App, command: Command, mut root: clap::Command) -> Result<u8> {
    let mut page = vec![];
    match command {
        Command::Keys => page = keys(app)?.into_bytes(),
        Command::Completions { shell } => clap_complete::generate(shell, &mut root, "magui", &mut page),
        Command::Man if io::stdout().is_terminal() => {
            page = b"This prints the page's source. To read it: magui man | man -l -\n".to_vec()
        }
        Command::Man => man(root, &mut page).cannot("write the man page")?,
    }
    emit(&String::from_utf8_lossy(&page)).map(|()| SUCCESS)
}

fn keys(app: &App) -> Result<String> {
    let keymap = app.config()?.keymap()?;
    let row = |action: Action| {
        let keys: Vec<String> = keymap.keys(action).iter().map(ToString::to_string).collect();
        [<&str>::from(action).to_owned(), keys.join(" "), action.description().to_owned()]
    };
    Ok(aligned(["ACTION", "KEYS", "WHAT IT DOES"], Action::iter().map(row)))
}

/// One page, with a section for each command.
fn man(root: clap::Command, page: &mut Vec<u8>) -> io::Result<()> {
    let mut root = root.disable_help_subcommand(true);
    root.build();
    let whole = clap_mangen::Man::new(root.clone());
    whole.render_title(page)?;
    whole.render_name_section(page)?;
    whole.render_synopsis_section(page)?;
    whole.render_options_section(page)?;
    sections(&mut root, page)
}

fn sections(parent: &mut clap::Command, page: &mut Vec<u8>) -> io::Result<()> {
    use clap_mangen::roff::{Roff, roman};
    for command in parent.get_subcommands_mut().filter(|command| !command.is_hide_set()) {
        let help = command.clone().term_width(72).render_help().to_string();
        let mut section = Roff::new();
        section.control("SH", [command.get_bin_name().unwrap_or_default()]).control("nf", []);
        help.lines().for_each(|line| _ = section.text([roman(line)]));
        section.control("fi", []).to_writer(page)?;
        sections(command, page)?;
    }
    Ok(())
}
