//! Turns a roster entry into an agent. An entry is `name`, `name:model`, `id:cli` or `id:cli:model`, and any
//! name may end in `-team`.

use strum::IntoEnumIterator;

use super::file::{AgentTable, Protocol, Quota};
use super::{Config, unknown};
use crate::agent::{UNTESTED_CLIS, UntestedCli};
use crate::model::{AgentSpec, Cli, Driver, Error, Price, Result, text};

/// Scripts that start Claude Code on another provider: `NAME-code`, or `cc-NAME`.
const LAUNCHERS: [&str; 7] = ["kimi", "glm", "doubao", "qwen", "minimax", "mimo", "stepfun"];
const ACRONYMS: [&str; 5] = ["glm", "gpt", "oss", "vl", "ai"];
const TEAM_COPIES: u8 = 3;
pub const DEFAULT_PRIORITY: f64 = 5.0;

#[derive(Clone)]
pub struct Agent {
    pub spec: AgentSpec,
    pub env: Vec<(String, String)>,
    pub enabled: bool,
    pub priority: f64,
    /// With the name that it is set under, whose models and teams all draw on it.
    pub quota: Option<(String, Quota)>,
    /// It was defined in the project's .env, so it needs the user's trust.
    pub from_dotenv: bool,
    /// The words to show for it, before its model.
    pub(super) title: String,
}

impl Agent {
    pub fn new(spec: AgentSpec) -> Self {
        let title = spec.name.clone();
        Self { spec, env: vec![], enabled: true, priority: DEFAULT_PRIORITY, quota: None, from_dotenv: false, title }
    }

    pub(super) fn choose_model(&mut self, model: &str) -> Result<()> {
        if model.is_empty() || model.starts_with('-') || model.contains(char::is_control) {
            return Err(Error::usage(format!("`{model}` is not a model's name"))
                .hint(format!("write it as in {}:MODEL", self.spec.base)));
        }
        if self.spec.driver == Driver::Remote {
            return Err(Error::usage(format!("`{}` is a remote, and chooses its own model", self.spec.base)));
        }
        if matches!(self.spec.driver, Driver::Command | Driver::Interactive)
            && !self.spec.command.iter().any(|word| word.contains("{model}"))
        {
            return Err(Error::usage(format!(
                "the command of `{}` has no {{model}}, so a model cannot be chosen",
                self.spec.base
            ))
            .hint("put {model} in its command"));
        }
        self.spec.model = Some(model.to_owned());
        self.rename();
        Ok(())
    }

    /// As in "OpenCode (GLM-5)".
    fn rename(&mut self) {
        let model =
            self.spec.model.as_deref().map(|model| format!(" ({})", pretty(model.rsplit('/').next().unwrap_or(model))));
        let team = if self.spec.team.is_some() { " team" } else { "" };
        self.spec.name = format!("{}{team}{}", self.title, model.unwrap_or_default());
    }

    /// The one among them that has the name as its id, or else the first that goes by it.
    pub fn named<'a>(name: &str, agents: &'a [Self]) -> Option<&'a Self> {
        agents.iter().find(|agent| agent.spec.id == name).or_else(|| agents.iter().find(|agent| agent.goes_by(name)))
    }

    /// Whether a name that the user gave, in any case, means this agent.
    pub fn goes_by(&self, name: &str) -> bool {
        let spec = &self.spec;
        let cli = if spec.model_variable.is_none() { spec.cli().map(Cli::program) } else { None };
        let short_model = spec.model.as_deref().and_then(|model| model.rsplit('/').next());
        let names = [&spec.id, &spec.entry, &spec.name, &self.spec.base, &self.title].map(|name| Some(name.as_str()));
        names
            .into_iter()
            .chain([cli, spec.model.as_deref(), short_model])
            .flatten()
            .any(|own| own.to_lowercase() == name.trim().to_lowercase())
    }
}

impl Config {
    pub fn agent(&self, entry: &str) -> Result<Agent> {
        let entry = entry.trim();
        let (id, name, model) = self.split_entry(entry);
        let mut agent = match (self.named(name)?, strip_team(name)) {
            (Some(agent), _) => agent,
            (None, Some(base)) if let Some(mut agent) = self.named(base)? => {
                let copies = [name, base].iter().find_map(|name| self.table(name)?.1.copies);
                agent.spec.team = Some(copies.map_or(TEAM_COPIES, |copies| f64::from(copies) as u8));
                agent.spec.id += "-team";
                self.tuned(agent, name)?
            }
            _ => return Err(self.no_such_agent(name)),
        };
        if let Some(id) = id {
            // Under an id such as `kimi`, the agent is still the launcher and not the CLI of that name.
            agent.title = if agent.goes_by(id) { agent.title } else { id.to_owned() };
            agent.spec.id = id.to_owned();
        } else if model.is_some() {
            entry.clone_into(&mut agent.spec.id);
        }
        model.map(|model| agent.choose_model(model.trim())).transpose()?;
        if entry != name {
            agent = self.tuned(agent, entry)?;
        }
        agent.rename();
        entry.clone_into(&mut agent.spec.entry);
        agent.spec.env_names = agent.env.iter().map(|(name, _)| name.clone()).collect();
        Ok(agent)
    }

    /// Every name that stands for an agent by itself, but for the launchers and untested CLIs that are not installed.
    pub fn agent_names(&self) -> Vec<String> {
        let launchers = LAUNCHERS.iter().filter_map(|provider| self.launcher_program(provider));
        let untested = UNTESTED_CLIS.iter().filter(|cli| self.environment.find_program(cli.program).is_some());
        let untested = untested.map(|cli| cli.name.to_owned());
        let defined = self.imports.agents.keys().chain(self.file.agents.keys()).cloned();
        let mut names: Vec<String> = vec![];
        for name in Cli::iter()
            .map(|cli| cli.to_string())
            .chain(untested)
            .chain(launchers)
            .chain(defined)
            .chain(self.environment.remote_names())
        {
            if !names.iter().any(|known| known.eq_ignore_ascii_case(&name)) {
                names.push(name);
            }
        }
        names
    }

    fn no_such_agent(&self, name: &str) -> Error {
        match self.table(name) {
            Some((id, _)) => {
                let error = Error::usage(format!("`{id}` needs a `command` or a `cli`"));
                let others = self.agent_names().into_iter().filter(|other| other != id);
                let hint = text::nearest(id, others).map(|nearest| format!("did you mean `{nearest}`?"));
                self.blame(&["agents", id], Error { hint, ..error })
            }
            None => unknown("agent", name, self.agent_names()),
        }
    }

    /// A model's id may have colons of its own, so only a second part that names a CLI makes the first an id.
    fn split_entry<'a>(&self, entry: &'a str) -> (Option<&'a str>, &'a str, Option<&'a str>) {
        let (first, rest) = match entry.split_once(':') {
            Some(parts) if !self.defines(entry) => parts,
            _ => return (None, entry, None),
        };
        let (second, model) = rest.split_once(':').map_or((rest, None), |(second, model)| (second, Some(model)));
        let is_cli = |name: &str| {
            name.parse::<Cli>().is_ok() || launcher_of(name).is_some() || UntestedCli::named(name).is_some()
        };
        let is_known = |name: &str| {
            [Some(name), strip_team(name)].into_iter().flatten().any(|name| matches!(self.named(name), Ok(Some(_))))
        };
        let second_is_cli = is_cli(strip_team(second).unwrap_or(second)) && !self.defines(first);
        if !first.is_empty() && (second_is_cli || !is_known(first) && is_known(second)) {
            (Some(first), second, model)
        } else {
            (None, first.trim(), Some(rest))
        }
    }

    /// Whether a table makes an agent of that name, and does not only tune one.
    pub fn defines(&self, name: &str) -> bool {
        self.table(name).is_some_and(|(_, table)| table.defines_an_agent())
    }

    fn table(&self, name: &str) -> Option<(&str, &AgentTable)> {
        let found = self
            .file
            .agents
            .get_key_value(name)
            .or_else(|| self.file.agents.iter().find(|(id, _)| id.eq_ignore_ascii_case(name)));
        found.map(|(id, table)| (id.as_str(), table))
    }

    /// The agent that a table defines, else an imported one, else a built-in one; tuned by its table.
    fn named(&self, name: &str) -> Result<Option<Agent>> {
        let lower = name.to_lowercase();
        let agent = match self.table(name).filter(|(_, table)| table.defines_an_agent()) {
            Some((id, table)) => Some(self.defined(id, table).map_err(|error| self.blame(&["agents", id], error))?),
            None => match self.built_in(&lower) {
                // A project's .env does not get to stand in for a remote.
                None if let Some(remote) = self.environment.remote_agent(&lower)? => Some(remote),
                built_in => self.imports.agents.get(&lower).cloned().or(built_in),
            },
        };
        let with_timeout = |mut agent: Agent| {
            agent.spec.timeout = self.file.timeout.map(f64::from);
            agent.spec.silence_timeout = self.file.silence_timeout.map_or(agent.spec.silence_timeout, f64::from);
            self.tuned(agent, name)
        };
        agent.map(with_timeout).transpose()
    }

    fn built_in(&self, name: &str) -> Option<Agent> {
        if let Some(cli) = UntestedCli::named(name) {
            return Some(Agent::new(cli.agent()));
        }
        let program = match launcher_of(name) {
            Some(provider) if self.environment.find_program(name).is_none() => self.launcher_program(provider),
            _ => None,
        };
        known_program(name, name).map(|mut agent| {
            agent.spec.command = vec![program.unwrap_or_else(|| name.to_owned())];
            agent
        })
    }

    fn launcher_program(&self, provider: &str) -> Option<String> {
        [format!("{provider}-code"), format!("cc-{provider}")]
            .into_iter()
            .find(|program| self.environment.find_program(program).is_some())
    }

    fn defined(&self, id: &str, table: &AgentTable) -> Result<Agent> {
        let command =
            table.command.as_deref().map(|command| split_command(command, &self.environment.home)).transpose()?;
        let (driver, (env, command)) = match (table.cli, table.protocol, command) {
            (Some(_), Some(_), _) => {
                return Err(Error::usage(format!("`{id}` has both a `cli` and a `protocol`"))
                    .hint("a `cli` implies its protocol"));
            }
            (Some(cli), None, command) => {
                (Driver::Cli(cli), command.unwrap_or_else(|| (vec![], vec![cli.to_string()])))
            }
            (None, Some(Protocol::Acp), Some(command)) => (Driver::Acp, command),
            (None, None, Some(command)) if table.ready.is_none() => (Driver::Command, command),
            (None, _, Some(command)) => (Driver::Interactive, command),
            (None, _, None) => return Err(Error::usage(format!("`{id}` needs a `command`"))),
        };
        let title = table
            .cli
            .filter(|cli| id.eq_ignore_ascii_case(cli.program()))
            .map_or(id, |cli| crate::agent::spec(cli).title);
        let mut agent = Agent { env, ..Agent::new(AgentSpec::new(id, title, driver, command)) };
        if table.cli == Some(Cli::Claude) {
            agent.spec.model_variable =
                known_program(id, &agent.spec.command[0]).and_then(|launcher| launcher.spec.model_variable);
        }
        Ok(agent)
    }

    fn tuned(&self, mut agent: Agent, name: &str) -> Result<Agent> {
        let Some((id, table)) = self.table(name) else { return Ok(agent) };
        if let Some(model) = &table.model {
            agent.choose_model(model).map_err(|error| self.blame(&["agents", id, "model"], error))?;
        }
        if let Some(Err(error)) = table.ready.as_deref().map(regex_lite::Regex::new) {
            return Err(self.blame(
                &["agents", id, "ready"],
                Error::usage(format!("`ready` is not a regular expression: {error}")),
            ));
        }
        let spec = &mut agent.spec;
        spec.images = table.images.or(spec.images);
        spec.effort = table.effort.or(spec.effort);
        spec.mcp_servers = table.mcp_servers.clone().unwrap_or(std::mem::take(&mut spec.mcp_servers));
        spec.ready = table.ready.clone().or(spec.ready.take());
        spec.timeout = table.timeout.map(f64::from).or(spec.timeout);
        spec.silence_timeout = table.silence_timeout.map_or(spec.silence_timeout, f64::from);
        spec.instructions = table.instructions.clone().or(spec.instructions.take());
        if let Some(paths) = &table.writable {
            if !matches!(spec.driver, Driver::Command | Driver::Acp | Driver::Interactive) {
                let error = Error::usage(format!("`{id}` takes no `writable`, since magui confines it already"));
                return Err(self.blame(&["agents", id, "writable"], error.hint("use `write` under [sandbox]")));
            }
            spec.writable =
                Some(paths.iter().map(|path| self.environment.expand(path.as_ref(), &self.environment.dir)).collect());
        }
        spec.remote_dir = table.remote_dir.clone().or(spec.remote_dir.take());
        spec.family = table.family.as_deref().map(|family| family.trim().to_lowercase()).or(spec.family.take());
        spec.context = table.context.map(u32::from).or(spec.context);
        spec.price =
            table.price.map(|price| Price { input: price.input.into(), output: price.output.into() }).or(spec.price);
        agent.title = table.name.as_deref().map_or(agent.title, |name| text::one_line(name, 40));
        agent.enabled = table.enabled.unwrap_or(agent.enabled);
        agent.priority = table.priority.map_or(agent.priority, f64::from);
        agent.quota = table.quota.clone().map(|quota| (id.to_owned(), quota)).or(agent.quota);
        agent.spec.tags.extend(table.tags.iter().map(|(tag, &weight)| (tag.clone(), weight.into())));
        agent.env.extend(table.env.clone());
        Ok(agent)
    }
}

impl AgentTable {
    fn defines_an_agent(&self) -> bool {
        self.command.is_some() || self.cli.is_some() || self.protocol.is_some()
    }
}

/// The agent for a program that is a built-in CLI or a launcher, whatever folder it is in.
pub(super) fn known_program(id: &str, program: &str) -> Option<Agent> {
    let name = program.rsplit('/').next()?;
    let (cli, provider) =
        name.parse().ok().map(|cli| (cli, None)).or_else(|| Some((Cli::Claude, Some(launcher_of(name)?))))?;
    let title =
        provider.map_or(crate::agent::spec(cli).title.to_owned(), |provider| format!("{} Code", pretty(provider)));
    let mut spec = AgentSpec::new(id, if id == name { &title } else { id }, Driver::Cli(cli), vec![program.to_owned()]);
    spec.model_variable = provider.map(|provider| format!("{}_MODEL", provider.to_uppercase()));
    Some(Agent::new(spec))
}

fn launcher_of(name: &str) -> Option<&'static str> {
    let name = name.to_lowercase();
    let provider = name.strip_suffix("-code").or(name.strip_prefix("cc-"))?;
    LAUNCHERS.into_iter().find(|known| *known == provider)
}

fn strip_team(name: &str) -> Option<&str> {
    name.rsplit_once('-').filter(|(_, suffix)| suffix.eq_ignore_ascii_case("team")).map(|(base, _)| base)
}

type Variables = Vec<(String, String)>;

/// A command's leading `NAME=value` words, which may be secrets, and the rest of it.
pub(super) fn split_command(command: &str, home: &std::path::Path) -> Result<(Variables, Vec<String>)> {
    let words =
        shell_words::split(command).map_err(|error| Error::usage(format!("the command cannot be read: {error}")))?;
    let assignment = |word: &String| {
        word.split_once('=')
            .filter(|(name, _)| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
    };
    let start =
        usize::from(words.first().is_some_and(|first| first == "env") && words.get(1).and_then(assignment).is_some());
    let env: Variables = words[start..].iter().map_while(assignment).collect();
    let at_home = |word: &String| {
        word.strip_prefix("~/").map_or(word.clone(), |rest| home.join(rest).to_string_lossy().into_owned())
    };
    let rest: Vec<String> = words[start + env.len()..].iter().map(at_home).collect();
    if rest.is_empty() { Err(Error::usage("the command is empty")) } else { Ok((env, rest)) }
}

fn pretty(name: &str) -> String {
    let piece = |piece: &str| match piece.chars().next() {
        _ if ACRONYMS.contains(&piece) => piece.to_uppercase(),
        Some(first) => first.to_uppercase().chain(piece.chars().skip(1)).collect(),
        None => String::new(),
    };
    name.split('-').map(piece).collect::<Vec<_>>().join("-")
}
