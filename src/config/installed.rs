//! Whether an agent is there and looks set up, judged without starting it: that would cost the first frame a second.

use std::path::PathBuf;

use super::{Agent, Config, Surroundings};
use crate::model::{Cli, Driver};

/// The variables and the files under the home folder, any one of which is a sign of a login or a provider.
fn signs(cli: Cli) -> (&'static str, &'static str) {
    match cli {
        Cli::Claude => (
            "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_VERTEX CLAUDE_CODE_USE_FOUNDRY CLAUDE_CONFIG_DIR",
            ".claude.json .claude/.credentials.json .claude/settings.json",
        ),
        Cli::Codex => ("CODEX_API_KEY OPENAI_API_KEY CODEX_HOME", ".codex/auth.json .codex/config.toml"),
        Cli::Gemini => (
            "GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_GENAI_USE_VERTEXAI GOOGLE_GENAI_USE_GCA GEMINI_CLI_HOME",
            ".gemini/oauth_creds.json .gemini/settings.json .gemini/.env",
        ),
        Cli::Opencode => (
            "OPENCODE_CONFIG OPENCODE_API_KEY",
            ".local/share/opencode/auth.json .config/opencode/opencode.json .config/opencode/config.json",
        ),
        Cli::Pi => ("PI_CODING_AGENT_DIR", ".pi/agent/auth.json .pi/agent/models.json"),
        Cli::Qwen => ("DASHSCOPE_API_KEY QWEN_API_KEY", ".qwen/oauth_creds.json .qwen/settings.json .qwen/.env"),
        Cli::Copilot => ("COPILOT_GITHUB_TOKEN COPILOT_PROVIDER_BASE_URL COPILOT_HOME", ".copilot/config.json"),
        Cli::Kimi => ("KIMI_API_KEY KIMI_CODE_HOME", ".kimi-code/config.toml"),
    }
}

impl Config {
    /// Why an agent cannot be started, if its program is missing.
    pub fn absence(&self, agent: &Agent) -> Option<String> {
        if agent.spec.driver == Driver::Remote {
            return None;
        }
        let program = &agent.spec.command[0];
        let own_path = agent.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.as_str());
        let found = which::which_in(program, own_path.or(self.around.var("PATH")), &self.around.dir).is_ok();
        let install = agent
            .spec
            .cli()
            .filter(|cli| cli.program() == program)
            .map(|cli| format!("; `{}` installs it", cli.install_command()));
        if !found && let Some(file) = self.unexecutable(agent) {
            return Some(format!("`{program}` is not executable; `chmod +x {}` mends that", file.display()));
        }
        (!found).then(|| {
            format!(
                "`{program}` is not {}{}",
                if program.contains('/') { "a program" } else { "on PATH" },
                install.unwrap_or_default()
            )
        })
    }

    /// For an agent whose program is not found: the file that would be, if it were executable.
    pub fn unexecutable(&self, agent: &Agent) -> Option<PathBuf> {
        let program = &agent.spec.command[0];
        let dirs = if program.contains('/') { "" } else { self.around.var("PATH")? };
        dirs.split(':').map(|dir| self.around.dir.join(dir).join(program)).find(|file| file.is_file())
    }

    /// Every agent that could be started here.
    pub fn installed_agents(&self) -> Vec<Agent> {
        let agents = self.agent_names().into_iter().filter_map(|name| self.agent(&name).ok());
        agents.filter(|agent| agent.enabled && self.absence(agent).is_none()).collect()
    }

    /// A wrapper, or an agent with variables of its own, is taken to bring its own login.
    pub fn is_set_up(&self, agent: &Agent) -> bool {
        agent.spec.cli().is_none_or(|cli| {
            self.around.looks_set_up(cli) || !agent.env.is_empty() || agent.spec.command != [cli.program()]
        })
    }
}

impl Surroundings {
    pub fn looks_set_up(&self, cli: Cli) -> bool {
        let (variables, files) = signs(cli);
        let moved = |file: &str, (usual, variable): (&str, &str)| {
            Some(std::path::Path::new(self.var(variable)?).join(file.strip_prefix(usual)?))
        };
        let place = |file: &str| {
            [(".config/", "XDG_CONFIG_HOME"), (".local/share/", "XDG_DATA_HOME")]
                .into_iter()
                .find_map(|xdg| moved(file, xdg))
                .unwrap_or_else(|| self.home.join(file))
        };
        // Some CLIs write an empty `{}` when they first start.
        let has_content = |file: &str| place(file).metadata().is_ok_and(|file| file.len() > 4);
        // opencode also writes itself a .jsonc that has nothing but its schema.
        let has_own_jsonc = || {
            std::fs::read_to_string(place(".config/opencode/opencode.jsonc"))
                .is_ok_and(|text| text.contains("\"model\"") || text.contains("\"provider\""))
        };
        variables.split(' ').any(|name| self.var(name).is_some())
            || files.split(' ').any(has_content)
            || cli == Cli::Opencode && has_own_jsonc()
    }

    /// codex says that it is not logged in even when it has a provider that needs no login.
    pub fn codex_needs_no_login(&self) -> bool {
        let home = self.var("CODEX_HOME").map_or_else(|| self.home.join(".codex"), Into::into);
        let config =
            std::fs::read_to_string(home.join("config.toml")).ok().and_then(|text| text.parse::<toml::Table>().ok());
        self.var("CODEX_API_KEY").is_some()
            || config
                .is_some_and(|config| config.get("model_provider").is_some_and(|name| name.as_str() != Some("openai")))
    }
}
