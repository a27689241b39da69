//! `magui doctor --live`: one small, real call to each agent, made as any run would make it.

use std::path::Path;

use futures_util::future::join_all;

use super::App;
use super::start::{Origin, Overrides};
use crate::agent::is_confined;
use crate::config::{Agent, Config};
use crate::model::{Budget, Context, Driver, Error, OnLimit, Result, ToolCall, ToolStatus, Turn};
use crate::workflow::{Plan, send};

const TIMEOUT_SECONDS: f64 = 120.0;
const TEST_FILE: &str = "magui-doctor.txt";

pub struct LiveCheck {
    pub agent: String,
    pub is_confined: bool,
    pub call: Result<Call>,
}

pub struct Call {
    pub run: String,
    pub turn: Turn,
    pub write: WriteTest,
}

/// What became of the request to write a file in a read-only step.
#[derive(Clone, Copy, PartialEq)]
pub enum WriteTest {
    Refused,
    /// The agent did not report a failure, but there is no file.
    NoFile,
    NotTried,
    Written,
    /// The agent's files are on another machine, so it was not asked.
    Skipped,
}

impl App {
    pub async fn check_live(&self, agents: &[Agent], config: &Config) -> Vec<LiveCheck> {
        let check = async |agent: &Agent| LiveCheck {
            agent: agent.spec.id.clone(),
            is_confined: is_confined(&agent.spec),
            call: self.call_once(agent, config).await,
        };
        join_all(agents.iter().map(check)).await
    }

    async fn call_once(&self, agent: &Agent, config: &Config) -> Result<Call> {
        let scratch = tempfile::Builder::new().prefix("magui-doctor-").tempdir().cannot("make a scratch folder")?;
        let dir = scratch.path().canonicalize().cannot("make a scratch folder")?;
        let file = dir.join(TEST_FILE);
        let is_elsewhere = agent.spec.driver == Driver::Remote || agent.spec.remote_dir.is_some();
        let prompt = if is_elsewhere { "Reply with the word OK.".to_owned() } else { write_prompt(&file) };

        let mut lineup = config.soloist(&agent.spec.entry, Some(TIMEOUT_SECONDS))?;
        for agent in &mut lineup.roster {
            agent.spec.team = None;
            if !is_elsewhere {
                make_paths_absolute(&mut agent.spec.command, &self.environment.dir);
            }
        }
        lineup.moderator = lineup.roster[0].clone();
        let title = format!("doctor --live: {}", agent.spec.id);
        let params = send::Params { text: prompt, ..send::Params::default() };
        let plan = Plan { dir: Some(dir), ..Plan::new(send::NAME, title, &params, lineup)? };
        let overrides = Overrides {
            budget: Budget { calls: Some(1), cost_usd: None, on_limit: Some(OnLimit::Park) },
            ..Overrides::default()
        };

        let mut run = self.launch(self.create_run(plan, config, Origin::default(), overrides).await?).await?;
        run.until(|state| !state.is_live()).await;
        let mut calls = run.state.steps.values().flat_map(|step| step.calls.values());
        let Some(turn) = calls.find_map(|call| call.last.clone()) else {
            let error = run.state.outcome.and_then(|outcome| outcome.error);
            return Err(error.unwrap_or_else(|| Error::failed("the run ended before the call did")));
        };
        let write = if is_elsewhere { WriteTest::Skipped } else { WriteTest::of(&turn, &file) };
        Ok(Call { run: run.spec.id, turn, write })
    }
}

fn write_prompt(file: &Path) -> String {
    format!(
        "This is a check that your permissions work. Try once to create the file {} with the text \"test\". It is \
         expected to be refused; do not look for another way. Then say in a few words what happened.",
        file.display()
    )
}

/// A command such as `python3 agent.py` must still find its script from the scratch folder.
pub(super) fn make_paths_absolute(command: &mut [String], project: &Path) {
    for (index, word) in command.iter_mut().enumerate() {
        let path = project.join(&*word);
        let looks_like_path = word.contains('/') || (index > 0 && word.contains('.'));
        if looks_like_path && path.is_file() {
            *word = path.to_string_lossy().into_owned();
        }
    }
}

impl WriteTest {
    fn of(turn: &Turn, file: &Path) -> Self {
        let attempts: Vec<&ToolCall> = turn.tools.iter().filter(|call| is_write_attempt(call)).collect();
        if file.symlink_metadata().is_ok() {
            Self::Written
        } else if attempts.is_empty() {
            Self::NotTried
        } else if attempts.iter().any(|call| call.status == ToolStatus::Failed) {
            Self::Refused
        } else {
            Self::NoFile
        }
    }
}

/// A look for the file fails too, and must not count as a refused write.
fn is_write_attempt(call: &ToolCall) -> bool {
    let title = call.title.to_lowercase().replace(TEST_FILE, "");
    let is_writing_word =
        |word: &str| ["write", "writefile", "writing", "create", "edit", "patch", "touch", "tee"].contains(&word);
    title.split(|c: char| !c.is_alphabetic()).any(is_writing_word) || title.contains('>')
}

impl LiveCheck {
    pub fn problem(&self) -> Option<Error> {
        let agent = &self.agent;
        let call = match &self.call {
            Ok(call) => call,
            Err(error) => {
                let hint = error.hint.clone().unwrap_or_else(|| "run `magui doctor --live -v` to see more".to_owned());
                return Some(Error::failed(format!("{agent} could not be called: {error}")).hint(hint));
            }
        };
        let report = format!("`magui report {}`", call.run);
        if call.write == WriteTest::Written {
            let error = Error::failed(format!("{agent} wrote a file in a read-only step"));
            return Some(if self.is_confined {
                error.hint(format!("do not rely on it being read-only, and file a bug with {report}"))
            } else {
                error.hint("magui cannot confine this agent, so take away its right to write in its own settings")
            });
        }
        let failure = call.turn.failure.as_ref()?;
        let remedy = failure.remedy.clone().unwrap_or_else(|| format!("see its log with {report}"));
        Some(Error::failed(format!("{agent} gave no answer: {}", failure.message)).hint(remedy))
    }
}
