//! Asks a CLI about itself. Nothing here calls a model.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::time::Duration;

use tokio::io::AsyncReadExt;

use crate::model::{AgentSpec, Driver, text};
use crate::term::{Processes, Spawn};

/// Long enough for ten CLIs that start at once on a small, busy machine.
const QUERY_TIMEOUT: Duration = Duration::from_secs(45);
const MAX_REPLY: u64 = 1 << 16;

#[derive(Clone, Default)]
pub struct Health {
    /// What `--version` said, or else why it did not.
    pub version: Option<Result<String, String>>,
    /// `None` where the CLI has no way to ask.
    pub logged_in: Option<bool>,
    /// It is a Node program that the Node on PATH cannot run, or there is no Node.
    pub needs_node: bool,
}

/// A `command` is never run to see how it is: any run of it could be a paid call.
pub async fn examine(agent: &AgentSpec, env: &[(String, String)], dir: &Path, processes: &Processes) -> Health {
    if agent.driver == Driver::Remote {
        let version = super::remote::examine(env).await.map_err(|failure| failure.message);
        return Health { version: Some(version), ..Health::default() };
    }
    let Some(cli) = agent.cli() else { return Health::default() };
    let ask = async |words: &[&str]| {
        let argv = agent.command.iter().cloned().chain(words.iter().map(|&word| word.to_owned())).collect();
        let asking = async {
            let (mut process, stdout) = processes
                .spawn(&Spawn { argv, env: env.to_vec(), dir: dir.to_owned() })
                .map_err(|error| error.to_string())?;
            process.close_input();
            let mut said = vec![];
            let _ = stdout.take(MAX_REPLY).read_to_end(&mut said).await;
            let succeeded = process.exit.wait().await.success();
            Ok((succeeded, format!("{}\n{}", String::from_utf8_lossy(&said), process.console_text())))
        };
        tokio::time::timeout(QUERY_TIMEOUT, asking)
            .await
            .unwrap_or_else(|_| Err(format!("no reply within {} s", QUERY_TIMEOUT.as_secs())))
    };
    let login = async {
        let query = super::spec(cli).login.query.as_ref()?;
        ask(query.arguments).await.ok().filter(|(_, said)| said.to_lowercase().contains(query.sign))
    };
    let (version, login) = tokio::join!(ask(&["--version"]), login);
    let needs_node = version.as_ref().is_ok_and(|(succeeded, said)| !succeeded && blames_node(said));
    let version = version.and_then(|(succeeded, said)| {
        let number = said
            .split_whitespace()
            .find(|word| word.trim_start_matches('v').starts_with(char::is_numeric) && word.contains('.'));
        // A crash begins with a line of source, and gives its reason further down.
        let told = || text::one_line(said.lines().find(|line| line.contains("Error: ")).unwrap_or(&said), 200);
        if succeeded {
            Ok(number.map_or_else(told, |number| number.trim_matches(['v', '.']).to_owned()))
        } else {
            Err(told())
        }
    });
    Health { version: Some(version), logged_in: login.map(|(succeeded, _)| succeeded), needs_node }
}

/// A missing module is the package's own fault, and installing it again mends that.
fn blames_node(said: &str) -> bool {
    let said = said.to_lowercase();
    said.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == "node") && !said.contains("cannot find")
}

/// Whether a script's #! line ends in CRLF, which names an interpreter that does not exist.
pub fn has_crlf_shebang(program: &Path) -> bool {
    let mut line = vec![];
    let read = File::open(program).and_then(|file| BufReader::new(Read::take(file, 512)).read_until(b'\n', &mut line));
    read.is_ok() && line.starts_with(b"#!") && line.ends_with(b"\r\n")
}
