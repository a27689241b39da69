//! CLIs that magui knows only from what their makers and users have written. They are driven as any ACP server is.

use crate::agent::protocol::acp::Dialect;
use crate::model::{AgentSpec, Driver};

pub struct UntestedCli {
    pub name: &'static str,
    pub title: &'static str,
    pub program: &'static str,
    /// How to install it and how to log in, each as the end of "To mend it, …".
    pub install: &'static str,
    pub login: &'static str,
    pub(super) dialect: Dialect,
}

pub static UNTESTED_CLIS: [UntestedCli; 2] = [
    UntestedCli {
        name: "antigravity",
        title: "Antigravity",
        program: "agy",
        install: "install the Antigravity CLI from antigravity.google",
        login: "run `agy acp --login`",
        dialect: Dialect::Antigravity,
    },
    UntestedCli {
        name: "cursor",
        title: "Cursor",
        program: "cursor-agent",
        install: "install the Cursor CLI from cursor.com",
        login: "run `cursor-agent login`, or set CURSOR_API_KEY",
        dialect: Dialect::Cursor,
    },
];

impl UntestedCli {
    pub fn named(name: &str) -> Option<&'static Self> {
        UNTESTED_CLIS.iter().find(|cli| cli.name.eq_ignore_ascii_case(name))
    }

    /// Also for an ACP server of the user's own whose command runs one of these programs.
    pub fn of(agent: &AgentSpec) -> Option<&'static Self> {
        let runs = |program| agent.command.iter().any(|word| word.rsplit('/').next() == Some(program));
        UNTESTED_CLIS.iter().find(|cli| agent.driver == Driver::Acp && runs(cli.program))
    }

    pub fn agent(&self) -> AgentSpec {
        AgentSpec::new(self.name, self.title, Driver::Acp, vec![self.program.to_owned(), "acp".to_owned()])
    }
}
