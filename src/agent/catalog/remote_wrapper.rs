//! A wrapper that runs the CLI somewhere else, where magui's variables and files do not follow by themselves.

use crate::model::AgentSpec;

const CONTAINER_TOOLS: [&str; 5] = ["docker", "podman", "nerdctl", "kubectl", "lxc"];

pub struct RemoteWrapper {
    /// The far side reads the command line with a shell.
    through_shell: bool,
    /// The command ends in the CLI's name, so `env` can be put before that.
    pub carries_variables: bool,
}

impl RemoteWrapper {
    pub fn of(agent: &AgentSpec) -> Option<Self> {
        let name = |word: &'_ String| word.rsplit('/').next().unwrap_or_default().to_owned();
        let names: Vec<String> = agent.command.iter().map(name).collect();
        let through_shell = names.iter().any(|name| name == "ssh");
        let contained = names.iter().any(|name| CONTAINER_TOOLS.contains(&name.as_str()));
        // In `docker run -i claude` the last word is an image.
        let runs_image = names.contains(&"run".to_owned())
            && agent.command.iter().rev().nth(1).is_none_or(|word| word.starts_with('-') || word == "run");
        let carries_variables =
            !runs_image && agent.cli().is_some_and(|cli| names.last().is_some_and(|last| last == cli.program()));
        (through_shell || contained).then_some(Self { through_shell, carries_variables })
    }

    pub fn command_line<'a>(
        &self,
        command: &[String],
        env: impl Iterator<Item = &'a (String, String)>,
        args: Vec<String>,
    ) -> Vec<String> {
        let quoted = |word: String| if self.through_shell { shell_words::quote(&word).into_owned() } else { word };
        let mut line = command.to_vec();
        if self.carries_variables {
            let before_cli = line.len() - 1;
            line.splice(
                before_cli..before_cli,
                ["env".to_owned()].into_iter().chain(env.map(|(name, value)| quoted(format!("{name}={value}")))),
            );
        }
        line.extend(args.into_iter().map(quoted));
        line
    }
}
