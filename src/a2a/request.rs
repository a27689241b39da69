//! The run that a task asks for, as it is stored until the task's turn comes.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::app::Arguments;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Stored")]
pub struct RunRequest {
    pub workflow: String,
    /// All but the workflow's subject.
    pub arguments: Arguments,
    pub attended: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Stored {
    Named {
        workflow: String,
        arguments: Arguments,
        attended: bool,
    },
    /// As magui 0.1 stored it. Its only argument, if any, is the agent of `send`.
    CommandLine {
        command: Vec<String>,
        options: Vec<String>,
        arguments: Vec<String>,
        attended: bool,
    },
}

impl From<Stored> for RunRequest {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Named { workflow, arguments, attended } => Self { workflow, arguments, attended },
            Stored::CommandLine { command, options, arguments, attended } => {
                let options = options.iter().filter(|option| *option != "--json").map(|option| named(option));
                let agent = arguments.into_iter().map(|agent| ("agent".to_owned(), agent.into()));
                Self { workflow: command.join("-"), arguments: options.chain(agent).collect(), attended }
            }
        }
    }
}

fn named(option: &str) -> (String, Value) {
    let (flag, value) =
        option.split_once('=').map_or((option, Value::Bool(true)), |(flag, value)| (flag, value.into()));
    (flag.trim_start_matches('-').replace('-', "_"), value)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::app::Request;

    #[test]
    fn a_task_that_was_stored_as_a_command_line_keeps_its_options() {
        let stored = json!({
            "command": ["ask"], "options": ["--no-synthesis", "--agents=ann,bob", "--json", "--max-calls=3"],
            "arguments": [], "dir": null, "attended": true, "task": null, "secret": null,
        });
        let mut stored: RunRequest = serde_json::from_value(stored).unwrap();
        assert!(stored.attended);
        assert_eq!(stored.arguments["no_synthesis"], true);
        stored.arguments.insert("question".to_owned(), "Tabs?".into());
        let options = Request::from_arguments(&stored.workflow, &stored.arguments).unwrap().options;
        assert_eq!(options.roster.agents, ["ann", "bob"]);
        assert_eq!(options.limits.max_calls, Some(3));
    }
}
