//! Agents that are defined as `AGENT_<NAME>` or `CLAUDE_CMD`, in the environment or the project's .env.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::agents::{known_program, split_command};
use super::document::read_text;
use super::{Agent, Environment};
use crate::model::dotenv;
use crate::model::{AgentSpec, Cli, Driver};

/// Endings that make a variable a setting of another agent.
const SETTINGS: [&str; 4] = ["_PROMPT", "_SYSPROMPT_FLAG", "_RESUME", "_SESSION_ID"];
/// Last words under which other software describes itself or chooses an agent, sometimes with a program's name.
const NOT_AGENTS: &str = "id name jobname machinename hostname host os shell path home dir directory folder workdir mode type \
    version status jobstatus user token secret key url port debug enabled editor label labels pool args opts options log level \
    provider backend cli engine runtime runner tool model default kind driver harness framework platform vendor \
    cmd command bin binary exe executable program client impl flavor profile role choice fallback";
/// Options that decide permissions, sessions or the output format, with the number of values that each takes.
/// The step decides those, so they are dropped from an imported command.
const DECIDED_BY_MAGUI: [(&str, usize); 3] = [
    (
        "exec run acp --acp --full-auto --yolo -y --auto --dangerously-skip-permissions --allow-dangerously-skip-permissions \
      --dangerously-bypass-approvals-and-sandbox --approve-for-me --allow-all --allow-all-tools --allow-all-paths --allow-all-urls \
      --approve --trust --trust-folder --skip-trust --skip-git-repo-check --plan --continue --print --search --no-alt-screen --json",
        0,
    ),
    (
        "--permission-mode --approval-mode --ask-for-approval --output-format --input-format -o --mode --session-id --session --agent",
        1,
    ),
    (
        "--sandbox -s -a --resume -r --allowedTools --allowed-tools --allow-tool --tools --available-tools --add-dir --mcp-config --policy \
      --extension -e --plugin-dir --settings --setting-sources",
        usize::MAX,
    ),
];

#[derive(Default)]
pub struct Imports {
    /// By name, in lower case.
    pub agents: BTreeMap<String, Agent>,
    /// Those that `AGENT_*` variables define, which make a roster.
    pub roster: Vec<String>,
    /// The .env file, and the lines of it that were used.
    pub dotenv: Option<(PathBuf, Vec<String>)>,
    pub sources: BTreeMap<String, String>,
}

impl Imports {
    pub fn read(environment: &Environment, with_dotenv: bool) -> Self {
        let path = if with_dotenv { environment.project_files(".env").next() } else { None };
        let text = path.as_ref().and_then(|path| read_text(path).ok().flatten()).unwrap_or_default();
        let mentions_agents = ["agent_", "claude_"].iter().any(|prefix| text.to_lowercase().contains(prefix));
        let in_file = if mentions_agents { dotenv::parse(&text) } else { BTreeMap::new() };
        let mut imports = Self::default();
        let mut used = vec![];

        let mut variables: Vec<&str> = environment
            .vars
            .keys()
            .chain(in_file.keys())
            .map(String::as_str)
            .filter(|name| name.starts_with("AGENT_"))
            .collect();
        variables.sort_by_key(|&variable| (variable != "AGENT_CLAUDE", variable));
        variables.dedup();
        for variable in variables.into_iter().chain(["CLAUDE_CMD"]) {
            let name = variable.strip_prefix("AGENT_").unwrap_or("claude").to_lowercase();
            let mut lines = vec![];
            // The environment wins, as it does with dotenv.
            let mut value = |variable: &str| {
                let mut from_file = || {
                    in_file
                        .get(variable)
                        .filter(|value| !value.is_empty())
                        .inspect(|value| lines.push(format!("{variable}={value}")))
                };
                environment.var(variable).map(str::to_owned).or_else(|| from_file().cloned())
            };
            let own_prompt = value(&format!("{variable}_PROMPT"));
            let has_prompt = own_prompt.is_some();
            let prompt = own_prompt.or_else(|| value("CLAUDE_SYSTEM_PROMPT"));
            let command =
                value(variable).or_else(|| (variable == "CLAUDE_CMD" && prompt.is_some()).then(|| "claude".to_owned()));
            let is_setting = SETTINGS.iter().any(|ending| variable.ends_with(ending))
                || name.is_empty()
                || imports.agents.contains_key(&name);
            let agent = match command {
                Some(command) if !is_setting => agent_for(&name, &command, has_prompt, environment),
                _ => None,
            };
            let Some(mut agent) = agent else { continue };

            agent.spec.instructions = prompt.filter(|prompt| !prompt.trim().eq_ignore_ascii_case("off"));
            agent.from_dotenv = !lines.is_empty();
            let place = if agent.from_dotenv { " in .env" } else { "" };
            imports.sources.insert(name.clone(), format!("{variable}{place}"));
            imports.roster.extend(variable.starts_with("AGENT_").then(|| name.clone()));
            imports.agents.insert(name, agent);
            used.extend(lines.into_iter().filter(|line| !used.contains(line)).collect::<Vec<_>>());
        }
        imports.dotenv = path.zip(Some(used)).filter(|(_, used)| !used.is_empty());
        imports
    }
}

/// `None` if the variable is not an agent's.
fn agent_for(name: &str, command: &str, has_prompt: bool, environment: &Environment) -> Option<Agent> {
    let (env, words) = split_command(command, &environment.home).ok()?;
    let last_word = name.rsplit('_').next()?;
    if !has_prompt && NOT_AGENTS.split_whitespace().any(|word| word == last_word) {
        return None;
    }
    // Whatever is given as the command for `claude` is Claude Code, under some name or behind some wrapper.
    let as_claude = || {
        (name == "claude")
            .then(|| Agent::new(AgentSpec::new(name, "Claude", Driver::Cli(Cli::Claude), words[..1].to_vec())))
    };
    if let Some(mut agent) = known_program(name, &words[0]).or_else(as_claude) {
        let (model, kept) = without_decided_options(&words[1..], agent.spec.cli() == Some(Cli::Codex));
        agent.spec.command.extend(kept);
        model.and_then(|model| agent.choose_model(&model).ok());
        agent.env = env;
        return Some(agent);
    }
    let program = environment.find_program(&words[0]);
    let is_system_tool = words.len() == 1
        && !words[0].contains(name)
        && program.as_ref().is_some_and(|path| {
            let real = path.canonicalize().unwrap_or_default();
            ["/bin", "/usr/bin", "/sbin", "/usr/sbin"].iter().any(|dir| real.parent() == Some(dir.as_ref()))
        });
    (has_prompt || program.is_some() && !is_system_tool)
        .then(|| Agent { env, ..Agent::new(AgentSpec::new(name, name, Driver::Command, words)) })
}

/// The model that the options choose, and the options that may stay.
fn without_decided_options(options: &[String], is_codex: bool) -> (Option<String>, Vec<String>) {
    let mut model = None;
    let mut kept = vec![];
    let mut options = options.iter().peekable();
    while let Some(option) = options.next() {
        let (flag, attached) = match option.split_once('=') {
            Some((flag, value)) if option.starts_with('-') => (flag, Some(value)),
            _ => (option.as_str(), None),
        };
        // For codex these choose a profile and set a key; for the others they print and continue.
        let decided = DECIDED_BY_MAGUI
            .iter()
            .find(|(flags, _)| flags.split_whitespace().any(|known| known == flag))
            .map(|&(_, values)| values);
        match decided.or((!is_codex && matches!(flag, "-p" | "-c")).then_some(0)) {
            _ if matches!(flag, "-m" | "--model") => {
                model = attached.map(str::to_owned).or_else(|| options.next().cloned())
            }
            Some(values) if attached.is_none() => {
                std::iter::from_fn(|| options.next_if(|word| !word.starts_with('-'))).take(values).for_each(drop)
            }
            Some(_) => {}
            None => kept.push(option.clone()),
        }
    }
    (model, kept)
}
