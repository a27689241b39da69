//! Running a project's commands: in a sandbox, or with the user's consent where there is none.

use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::Run;
use super::sandboxes::Open;
use super::workspace::{Kind, Workspace};
use crate::blocking::unblock;
use crate::git;
use crate::model::test_report::TestCounts;
use crate::model::{Context, Denial, Ending, Event, Execution, Result, Seat};
use crate::sandbox::{Invocation, Running, Window};
use crate::term::{self, Process, Spawn, Terminal, TerminalSlot};

const MAX_OUTPUT_LINES: usize = 400;
const MAX_OUTPUT_BYTES: usize = 32 << 10;

/// A command that magui runs itself, in the tests' pane.
pub struct ProjectCommand<'a> {
    pub title: &'a str,
    pub command: &'a str,
    pub dir: &'a Path,
    /// In seconds.
    pub timeout: f64,
    /// The user wrote it or has agreed to it, so it needs no question where there is no sandbox.
    pub is_approved: bool,
}

pub(super) struct Script<'a> {
    pub seat: &'a str,
    pub shell: &'a str,
    pub command: &'a str,
    pub dir: &'a Path,
}

pub(super) enum Started {
    InSandbox { running: Running, open: Rc<Open> },
    Unconfined(Process),
}

impl Run {
    /// Makes the pane in which commands run, if it is not there yet.
    pub fn reserve_tests(&self) {
        if !self.state().seats.contains_key(Seat::TESTS) {
            let id = Seat::TESTS.to_owned();
            let name = "Tests".to_owned();
            let shell = Some(String::new());
            self.record(Event::Seated(Seat { id, agent: String::new(), name, unconfined: false, helps: None, shell }));
        }
    }

    /// Runs a shell command, once for each key. As many run at once as there are cores.
    pub async fn execute(&self, key: &str, wanted: ProjectCommand<'_>) -> Result<Execution> {
        if let Some(done) = self.state().executions.get(key) {
            return Ok(done.clone());
        }
        let ProjectCommand { title, command, .. } = wanted;
        let stop = self.stop_sensor();
        self.reserve_tests();
        let is_confined = self.has_sandbox().await;
        let is_allowed = is_confined || wanted.is_approved || self.ask_to_run_unconfined(command).await;
        let _permit = self.command_permits.acquire().await;
        self.record(Event::ExecutionStarted { title: title.to_owned(), command: command.to_owned() });

        let started = Instant::now();
        let mut execution = if stop(&self.state()).is_some() {
            Execution::not_run(command, Ending::Stopped)
        } else if is_allowed {
            self.run_in_pane(&wanted, is_confined).await?
        } else {
            Execution::not_run(command, Ending::NotAllowed)
        };
        execution.seconds = started.elapsed().as_millis() as f64 / 1e3;
        self.record(Event::Executed { key: key.to_owned(), title: title.to_owned(), execution: execution.clone() });
        Ok(execution)
    }

    async fn ask_to_run_unconfined(&self, command: &str) -> bool {
        let why = self.why_no_sandbox().await;
        self.warn(format!(
            "There is no sandbox here ({why}), so a command that you did not set yourself needs your consent."
        ));
        self.ask_permission(Seat::TESTS, &format!("Run, with all your rights: {command}")).await
    }

    async fn run_in_pane(&self, wanted: &ProjectCommand<'_>, is_confined: bool) -> Result<Execution> {
        // The pane shows one command as it runs, and the output of each when it ends.
        let turn = self.execution.try_lock();
        let pane = self.view_model.panes().get(Seat::TESTS).map(|pane| Rc::clone(&pane.slot));
        let slot = match pane {
            Some(pane) if turn.is_ok() => pane,
            _ => Rc::new(TerminalSlot::new(Default::default())),
        };
        let script = Script { seat: Seat::TESTS, shell: "/bin/sh", command: wanted.command, dir: wanted.dir };
        let (mut started, terminal) = if is_confined {
            let terminal = slot.open_display().await.cannot("open a terminal")?;
            let size = terminal.screen().size();
            let window = Window { rows: size.rows, cols: size.cols };
            (self.start_in_sandbox(&script, self.workspace_of(wanted.dir), Some(window)).await?, terminal)
        } else {
            let started = self.start_unconfined(&script, Some(&slot)).await?;
            (started, slot.terminal().expect("the process has just been given it"))
        };
        let ending = self.finish(&mut started, Seat::TESTS, wanted.timeout, &mut |bytes| terminal.display(bytes)).await;
        slot.set(None);
        let output = last_output(&terminal);
        let denials = self.denials_of(&started, ending, &output);
        let whole_output = terminal.screen().text_from(0);
        let counts = unblock(move || TestCounts::read(&whole_output)).await;
        Ok(Execution { output, denials, counts, ..Execution::not_run(wanted.command, ending) })
    }

    /// The workspace in which a folder can be changed.
    pub(super) fn workspace_of(&self, dir: &Path) -> Workspace {
        let own = self.folder().canonicalize().unwrap_or_else(|_| self.folder().to_owned());
        match dir.ancestors().take_while(|folder| folder.starts_with(&own)).find(|folder| git::is_worktree(folder)) {
            Some(root) => Workspace::new(root, Kind::Worktree),
            None => Workspace::new(dir, Kind::UsersFolder),
        }
    }

    /// With a window, it is one of the project's own commands, and nothing that it starts outlives it.
    pub(super) async fn start_in_sandbox(
        &self,
        script: &Script<'_>,
        workspace: Workspace,
        window: Option<Window>,
    ) -> Result<Started> {
        let open = self.sandbox_for(workspace).await.cannot("start the sandbox")?;
        open.commands.begin(script.seat, script.command);
        let invocation = Invocation {
            argv: [script.shell, "-c", script.command].map(str::to_owned).into(),
            dir: script.dir.to_owned(),
            env: self.command_variables(script.dir, Some(&open.sandbox)),
            window,
            keeps_background: window.is_none(),
        };
        let running = open.sandbox.run(invocation).await.cannot("start a command in the sandbox")?;
        Ok(Started::InSandbox { running, open })
    }

    pub(super) async fn start_unconfined(&self, script: &Script<'_>, slot: Option<&TerminalSlot>) -> Result<Started> {
        let argv = [script.shell, "-c", &format!("exec </dev/null\n{}", script.command)].map(str::to_owned).into();
        let spawn = Spawn { argv, env: self.command_variables(script.dir, None), dir: script.dir.to_owned() };
        let unseen = TerminalSlot::new(Default::default());
        let process = self.processes.spawn_in(&spawn, slot.unwrap_or(&unseen)).await;
        Ok(Started::Unconfined(process.cannot(format_args!("run a command in {}", script.dir.display()))?))
    }

    /// Waits for a command, and ends it at a stop or when its time is up.
    pub(super) async fn finish(
        &self,
        started: &mut Started,
        seat: &str,
        seconds: f64,
        show: &mut dyn FnMut(&[u8]),
    ) -> Ending {
        let ending = tokio::select! {
            code = started.wait(show) => Ending::Exit(code),
            () = self.time_without_questions(seat, Duration::from_secs_f64(seconds)) => Ending::Timeout,
            () = self.view_model.until(self.stop_sensor()) => Ending::Stopped,
        };
        if !matches!(ending, Ending::Exit(_)) {
            started.end().await;
            started.wait(show).await;
        }
        ending
    }

    /// Call it when a command has ended. Returns what its sandbox kept from it, if it failed.
    pub(super) fn denials_of(&self, started: &Started, ending: Ending, output: &str) -> Vec<Denial> {
        let Started::InSandbox { open, .. } = started else { return vec![] };
        let refused = self.end_command(open).into_iter().map(Denial::Connection);
        if ending == Ending::Exit(0) { vec![] } else { refused.chain(open.sandbox.denials_in(output)).collect() }
    }

    /// Returns once this much time has passed in which the user was not being asked for the seat.
    async fn time_without_questions(&self, seat: &str, mut left: Duration) {
        let is_asking =
            |wanted: bool| self.view_model.until(move |state| (state.waits_for_user(seat) == wanted).then_some(()));
        loop {
            let since = Instant::now();
            if tokio::time::timeout(left, is_asking(true)).await.is_err() {
                return;
            }
            left = left.saturating_sub(since.elapsed());
            is_asking(false).await;
        }
    }
}

impl Started {
    async fn wait(&mut self, show: &mut dyn FnMut(&[u8])) -> i32 {
        /// A sandbox ends early only if it is killed, as the command then is too.
        const KILLED: i32 = 128 + libc::SIGKILL;
        match self {
            Self::InSandbox { running, .. } => running.wait(show).await.unwrap_or(KILLED),
            Self::Unconfined(process) => term::exit_code(process.exit.wait().await),
        }
    }

    async fn end(&mut self) {
        match self {
            Self::InSandbox { running, .. } => running.end().await,
            Self::Unconfined(process) => process.end(),
        }
    }
}

pub(super) fn last_output(terminal: &Terminal) -> String {
    let screen = terminal.screen();
    let output = screen.text_from(screen.history().end.saturating_sub(MAX_OUTPUT_LINES));
    let output = output.trim();
    output[output.ceil_char_boundary(output.len().saturating_sub(MAX_OUTPUT_BYTES))..].to_owned()
}
