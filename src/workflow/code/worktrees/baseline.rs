//! Running the tests before any work, so that nobody is paid to build what cannot be tested.

use std::path::Path;

use super::Worktrees;
use super::testing::{TestRun, lacks_a_program};
use crate::model::{Choice, Denial, Ending, Error, Execution, Gate, Result, text};
use crate::workflow::code::wording::last_words;

/// How the tests go on the commit that the work begins from.
pub enum Baseline {
    /// There is no test command, or the user stopped the run.
    Untested,
    Passed,
    /// They ran. The task may be to mend them.
    Failed(Execution),
    CannotRun(Obstacle, Execution),
}

/// Why the tests cannot run.
#[derive(Clone, Copy)]
pub enum Obstacle {
    Setup,
    Install,
    MissingProgram,
    /// The sandbox kept something from the command.
    Sandbox,
    NoSandbox,
}

impl Obstacle {
    fn remedy(self, execution: &Execution) -> String {
        let settings: Vec<String> = execution.denials.iter().map(|denial| format!("`{}`", denial.setting())).collect();
        let remedy = match self {
            Self::Setup => "fix the cause",
            Self::Install => "install the project's dependencies in your checkout, or set `setup`",
            Self::MissingProgram => "install that program, or activate the environment that has it",
            Self::Sandbox => {
                &format!("add {} under [sandbox] in magui.toml, and run `magui trust`", settings.join(" and "))
            }
            Self::NoSandbox => "see `magui doctor` for how to get a sandbox, or start again with --test",
        };
        remedy.to_owned()
    }

    fn explain(self, execution: &Execution) -> String {
        let command = text::one_line(&execution.command, 100);
        let last = execution.output.lines().rfind(|line| !line.trim().is_empty());
        let last = text::one_line(last.unwrap_or("it printed nothing"), 300);
        match self {
            Self::Setup => format!("the set-up command `{command}` {}: {last}", execution.verdict()),
            Self::Install => format!("`{command}` {}: {last}", execution.verdict()),
            Self::MissingProgram => format!("`{command}` needs a program that is missing: {last}"),
            Self::Sandbox => {
                let denials: Vec<String> = execution.denials.iter().map(Denial::to_string).collect();
                format!("`{command}` {}, and the sandbox does not let it {}", execution.verdict(), denials.join(" or "))
            }
            Self::NoSandbox => format!("`{command}` {}", execution.verdict()),
        }
    }
}

impl Worktrees<'_> {
    /// Runs the tests on the base, once, however often it is called.
    pub async fn test_base(&self) -> Result<&Baseline> {
        self.baseline.get_or_try_init(|| self.run_base_tests()).await
    }

    /// Does some work, and meanwhile runs the tests on the base. They are cut off if the work ends first.
    pub async fn while_testing_base<T>(&self, work: impl Future<Output = T>) -> T {
        let testing = async {
            // Whoever needs the result meets the same error.
            let _ = self.test_base().await;
            std::future::pending().await
        };
        tokio::select! {
            biased;
            done = work => done,
            never = testing => never,
        }
    }

    async fn run_base_tests(&self) -> Result<Baseline> {
        let Some(command) = &self.project_commands.test else { return Ok(Baseline::Untested) };
        let key = self.base_test_key();
        let tested = self.run_tests(&self.start.base, &key, "Tests, before the work", command).await?;
        Ok(match tested {
            TestRun::Ran(execution) | TestRun::Unprepared(execution) if execution.ending == Ending::Stopped => {
                Baseline::Untested
            }
            TestRun::Ran(refused) | TestRun::Unprepared(refused) if refused.ending == Ending::NotAllowed => {
                Baseline::CannotRun(Obstacle::NoSandbox, refused)
            }
            TestRun::Ran(failed) | TestRun::Unprepared(failed) if !failed.denials.is_empty() => {
                Baseline::CannotRun(Obstacle::Sandbox, failed)
            }
            TestRun::Unprepared(failed) if self.project_commands.setup.is_some() => {
                Baseline::CannotRun(Obstacle::Setup, failed)
            }
            TestRun::Unprepared(failed) => Baseline::CannotRun(Obstacle::Install, failed),
            TestRun::Ran(execution) if execution.passed() => Baseline::Passed,
            TestRun::Ran(failed) if lacks_a_program(&failed) && !self.may_be_written(command).await => {
                Baseline::CannotRun(Obstacle::MissingProgram, failed)
            }
            TestRun::Ran(failed) => Baseline::Failed(failed),
        })
    }

    /// Whether the missing program may be part of the task: the project is empty, or it is a script of the project's.
    async fn may_be_written(&self, command: &str) -> bool {
        let program = command.split_whitespace().next().unwrap_or_default();
        let is_installed = Path::new(program).iter().any(|part| part == "bin" || part == ".bin");
        let is_script = program.contains('/') && Path::new(program).is_relative() && !is_installed;
        let path = self.repo().prefix.join(program.trim_start_matches("./"));
        is_script && self.repo().read(&self.start.base, &path.to_string_lossy()).await.is_none()
            || self.repo().names_in(&self.start.base, &self.repo().prefix).await.is_empty()
    }

    /// A try that ended the run is not replayed, since the user may have mended the cause.
    fn base_test_key(&self) -> String {
        let state = self.run.state();
        let has_ended = |key: &String| state.decisions.get(key).is_some_and(|made| made.choice != Choice::Continue);
        (1..).map(|attempt| format!("test/base/{attempt}")).find(|key| !has_ended(key)).unwrap_or_default()
    }

    /// Waits for the tests on the base. It fails if they cannot run, unless the user says to go on.
    pub async fn require_runnable_tests(&self) -> Result<()> {
        self.may_build.get_or_init(|| self.ask_if_tests_cannot_run()).await.clone()
    }

    async fn ask_if_tests_cannot_run(&self) -> Result<()> {
        let run = self.run;
        let (obstacle, execution) = match self.test_base().await? {
            Baseline::Untested | Baseline::Passed => return Ok(()),
            Baseline::Failed(failed) => {
                let command = text::one_line(&failed.command, 60);
                run.warn(format!("Before the work, `{command}` already {}. The agents are told so.", failed.verdict()));
                return Ok(());
            }
            Baseline::CannotRun(obstacle, execution) => (obstacle, execution),
        };
        let why = obstacle.explain(execution);
        let gate =
            Gate::new(self.base_test_key(), format!("The tests cannot run: {why}. Build anyway?"), Choice::Refuse);
        let gate = gate.offer(Choice::Continue, "build anyway").offer(Choice::Refuse, "end the run");
        if run.gate(gate).await.choice == Choice::Continue {
            return Ok(());
        }
        let hint = format!("{}, then run `magui resume {}`", obstacle.remedy(execution), run.spec().id);
        Err(Error::failed(format!("the tests cannot run, so nothing was built: {why}")).hint(hint))
    }

    /// Whether the user has seen that the set-up fails, and has said to go on.
    pub(super) fn is_failing_setup_accepted(&self) -> bool {
        matches!((self.baseline.get(), self.may_build.get()), (Some(Baseline::CannotRun(..)), Some(Ok(()))))
    }

    /// The tests on the base, if they failed there.
    pub fn failed_before(&self) -> Option<&Execution> {
        match self.baseline.get()? {
            Baseline::Failed(failed) | Baseline::CannotRun(_, failed) => Some(failed),
            Baseline::Untested | Baseline::Passed => None,
        }
    }

    /// The end of what the tests printed, if they failed on the base.
    pub fn failure_before(&self) -> Option<String> {
        self.failed_before().map(last_words)
    }

    /// A sentence for a report, with a space before it; or nothing.
    pub fn baseline_in_words(&self) -> &'static str {
        match self.baseline.get() {
            Some(Baseline::Failed(_)) => " Before the work, the tests failed.",
            Some(Baseline::CannotRun(..)) => " Before the work, the tests could not run.",
            Some(Baseline::Untested | Baseline::Passed) | None => "",
        }
    }
}
