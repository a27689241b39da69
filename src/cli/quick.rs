//! The quick workflows.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::Invocation;
use super::args::WorkflowFlags;
use super::front::Front;
use super::service::Caller;
use super::start::{LONGEST_TEXT_MIB, Plan, TITLE_COLUMNS, text_argument};
use crate::config::{Agent, Config, Lineup};
use crate::model::{Error, Result, text};
use crate::workflow::ask;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Have everyone answer a question, and see where they agree
    #[command(visible_alias = "fanout", override_usage = "magui ask [OPTIONS] [AGENT] <QUESTION>")]
    Ask(AskArgs),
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

#[derive(Default, clap::Args)]
pub struct Files {
    /// Add a file as context, or - for stdin; may be repeated
    #[arg(long = "file", value_name = "FILE")]
    paths: Vec<PathBuf>,
}

impl Invocation {
    pub async fn quick(&self, command: Command) -> Result<u8> {
        match command {
            Command::Ask(args) => self.ask(args).await,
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

    /// The run's title, and the text of an argument with each file after it as a block of code.
    pub fn with_files(&self, name: &str, argument: String, Files { paths }: &Files) -> Result<(String, String)> {
        if usize::from(argument == "-") + paths.iter().filter(|path| *path == "-").count() > 1 {
            return Err(Error::usage("stdin can be read only once").hint(format!("give the {name} in quotes")));
        }
        let mut text = text_argument(name, argument)?;
        let title = text::one_line(&text, TITLE_COLUMNS);
        for path in paths {
            let label = if path == "-" { String::new() } else { format!("{}:\n", path.display()) };
            let content = self.read_context(path, (LONGEST_TEXT_MIB << 20).saturating_sub(text.len()))?;
            text += &format!("\n\n{label}{}", text::fenced(&content, ""));
        }
        Ok((title, text))
    }

    fn read_context(&self, path: &Path, room: usize) -> Result<String> {
        let name = if path == "-" { "stdin".to_owned() } else { path.display().to_string() };
        let source: io::Result<Box<dyn Read>> = if path == "-" && Caller::current().is_none() {
            Ok(Box::new(io::stdin()))
        } else {
            File::open(self.around.dir.join(path)).map(|file| Box::new(file) as _)
        };
        let mut bytes = vec![];
        source.and_then(|source| source.take(room as u64 + 1).read_to_end(&mut bytes)).map_err(|cause| {
            Error::usage(format!("cannot read {name}: {cause}")).hint("check the path given to --file")
        })?;
        let content = encoding_rs::UTF_8.decode(&bytes).0;
        let (fault, hint) = match () {
            () if bytes.len() > room => (
                format!("takes the text past the limit of {LONGEST_TEXT_MIB} MiB"),
                "put it in the project and name it in your text; agents can read it there",
            ),
            () if content.contains('\0') => ("is not text".to_owned(), "--file takes only text"),
            () if content.trim().is_empty() => ("is empty".to_owned(), "check what produced it, or leave out --file"),
            () => return Ok(text::printable(&content).into_owned()),
        };
        Err(Error::usage(format!("{name} {fault}")).hint(hint))
    }
}
