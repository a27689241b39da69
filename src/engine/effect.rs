//! What a run does besides calling agents: git, GitHub, and commands in the tests' pane.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Place, Run};
use crate::dependencies;
use crate::model::{Access, Context, Ending, Event, Execution, Resource, Result, Seat};
use crate::term::TerminalSlot;

const MAX_OUTPUT_LINES: usize = 400;
const MAX_OUTPUT_BYTES: usize = 32 << 10;

impl Run {
    /// Does something once, and gives a replay the same result. A crash may fall between the deed and its
    /// record, so a deed that must not happen twice looks before it acts.
    pub async fn effect<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        deed: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.effect_with_resource(key, deed, |_| None).await
    }

    /// As `effect`, and the same record says what the deed took up or made.
    pub async fn effect_with_resource<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        deed: impl Future<Output = Result<T>>,
        resource: impl FnOnce(&T) -> Option<Resource>,
    ) -> Result<T> {
        if !self.state().effects.contains_key(key) {
            let result = deed.await?;
            let value = serde_json::to_value(&result).cannot("store a result")?;
            self.record(Event::Effect { key: key.to_owned(), value, resource: resource(&result) });
        }
        T::deserialize(&self.state().effects[key]).cannot(format_args!("read the result of {key}"))
    }

    /// Whether a stop came after an effect was decided on and before it was done. Nothing goes out after a stop.
    pub fn is_stopped_before(&self, effect: &str) -> bool {
        self.state().stop_pending && !self.state().effects.contains_key(effect)
    }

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
    pub async fn execute(&self, key: &str, title: &str, command: &str, dir: &Path, timeout: f64) -> Result<Execution> {
        if let Some(done) = self.state().executions.get(key) {
            return Ok(done.clone());
        }
        let stop = self.stop_sensor();
        let _permit = self.command_permits.acquire().await;
        self.reserve_tests();
        self.record(Event::ExecutionStarted { title: title.to_owned(), command: command.to_owned() });
        let mut context = self.launch_context(
            Seat::TESTS,
            &self.spec().moderator,
            &Place { dir: dir.to_owned(), access: Access::Edit },
        );
        // The pane shows one command as it runs, and the output of each when it ends.
        let pane = self.execution.try_lock();
        if pane.is_err() {
            context.mount = Rc::new(TerminalSlot::new(Default::default()));
        }
        // On a terminal, many tools would wait for a key or go on watching files.
        let mut spawn = context.shell(&format!("exec </dev/null\n{command}"));
        spawn.env.extend(
            [("CI", "true"), ("PAGER", "cat"), ("GIT_PAGER", "cat")].map(|(name, value)| (name.into(), value.into())),
        );
        spawn.env.extend(dependencies::activate(dir, self.user_variables()));

        let started = Instant::now();
        let mut output = String::new();
        let mut ending = Ending::Stopped;
        if stop(&self.state()).is_none() {
            let process = self
                .processes
                .spawn_in(&spawn, &context.mount)
                .await
                .cannot(format_args!("run a command in {}", dir.display()))?;
            let exit = process.exit.clone();
            let terminal = process.terminal.clone();
            ending = tokio::select! {
                status = exit.wait() => Ending::Exit(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))),
                () = tokio::time::sleep(Duration::from_secs_f64(timeout)) => Ending::Timeout,
                () = self.view_model.until(stop) => Ending::Stopped,
            };
            drop(process);
            exit.wait().await;
            let screen = terminal.screen();
            output = screen.text_from(screen.history().end.saturating_sub(MAX_OUTPUT_LINES)).trim().to_owned();
            output.drain(..output.ceil_char_boundary(output.len().saturating_sub(MAX_OUTPUT_BYTES)));
            context.mount.set(None);
        }
        let execution = Execution {
            command: command.to_owned(),
            ending,
            output,
            seconds: started.elapsed().as_millis() as f64 / 1e3,
        };
        self.record(Event::Executed { key: key.to_owned(), title: title.to_owned(), execution: execution.clone() });
        Ok(execution)
    }
}
