//! Runs the user's `notify` command when a run needs them, and when it ends.

use std::cell::Cell;
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use jiff::Timestamp;
use rustix::process::{Pid, Signal, kill_process_group};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::mpsc;

use crate::agent::DEPTH_VARIABLE;
use crate::engine::Run;
use crate::journal::RunFolder;
use crate::logging;
use crate::model::{Event, Record, text};
use crate::open_files;
use crate::view_model::Attention;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_MESSAGE_COLUMNS: usize = 500;

#[derive(Serialize, Deserialize)]
pub struct NotifyCommand {
    /// For the shell. It may hold a token, so it is never stored or logged.
    pub script: String,
    /// Not the project's folder, from which `python3 -c` and the like would load code.
    pub dir: PathBuf,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    NeedsYou,
    Ended,
}

pub struct Notifier<'a> {
    pub run: &'a Run,
    pub command: NotifyCommand,
    /// How many dashboards show the run.
    pub viewers: &'a Cell<usize>,
}

impl Notifier<'_> {
    /// `earlier` is how many of the run's records are those of earlier hosts. It returns once the run is over and
    /// each event has been sent.
    pub async fn serve(self, earlier: usize) {
        let (queue, mut queued) = mpsc::unbounded_channel();
        let sending = async {
            while let Some(event) = queued.recv().await {
                self.send(&event).await;
            }
        };
        tokio::join!(self.watch(earlier, queue), sending);
    }

    async fn watch(&self, earlier: usize, queue: mpsc::UnboundedSender<Value>) {
        let mut changes = self.run.view_model.watch_all();
        let mut asked_before = unanswered(&self.run.view_model.records()[..earlier]);
        let mut known: Vec<Attention> = vec![];
        while self.run.state().is_live() {
            let current = self.run.view_model.attention();
            for new in current.iter().filter(|one| known.iter().all(|old| old.key != one.key)) {
                if asked_before.remove(&new.reason).is_none() {
                    let _ = queue.send(self.event(Kind::NeedsYou, new));
                }
            }
            known = current;
            let _ = changes.changed().await;
        }
        let state = self.run.state();
        if let Some(outcome) = &state.outcome
            && !state.free_panes
        {
            let _ = queue.send(self.event(Kind::Ended, &Attention::at_end(outcome)));
        }
    }

    /// Scripts rely on its names, so they are only ever added to.
    fn event(&self, kind: Kind, attention: &Attention) -> Value {
        let spec = self.run.spec();
        let state = self.run.state();
        let error = state.outcome.as_ref().and_then(|outcome| outcome.error.as_ref());
        json!({
            "event": kind, "message": text::one_line(&attention.reason, MAX_MESSAGE_COLUMNS), "at": Timestamp::now(),
            "run": spec.id, "workflow": spec.workflow, "title": text::printable(&spec.title),
            "dir": spec.dir.to_string_lossy(), "status": state.status(), "unresolved": state.is_unresolved(),
            "error": error.map(|error| text::printable(&error.message)), "attached": self.viewers.get() > 0,
        })
    }

    async fn send(&self, event: &Value) {
        let log = RunFolder(self.run.folder().to_owned()).notify_log_file();
        if let Err(error) = self.command.run(event, &log, self.run.spec().depth).await {
            tracing::warn!(%error, "the notify command failed");
            // After the last record, the journal may be another host's.
            if self.run.state().is_live() {
                self.run.warn(format!("The notify command failed: {error}. Its output is in {}.", log.display()));
            }
        }
    }
}

impl NotifyCommand {
    async fn run(&self, event: &Value, log: &Path, depth: u32) -> io::Result<()> {
        let log = logging::open(log)?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &self.script]).current_dir(&self.dir).process_group(0).kill_on_drop(true);
        // A run that the command starts is then a nested one, which sends no events of its own.
        command.env(DEPTH_VARIABLE, (depth + 1).to_string());
        command.stdin(Stdio::piped()).stdout(log.try_clone()?).stderr(log);
        open_files::restore_limit(command.as_std_mut());
        let mut child = command.spawn()?;
        let group = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let running = async {
            // A command need not read the event.
            if let Some(mut stdin) = child.stdin.take() {
                let _ = stdin.write_all(format!("{event}\n").as_bytes()).await;
            }
            child.wait().await
        };
        match tokio::time::timeout(TIMEOUT, running).await {
            Ok(Ok(status)) if status.success() => Ok(()),
            Ok(ended) => Err(io::Error::other(format!("it ended with {}", ended?))),
            Err(_) => {
                group.into_iter().for_each(|group| _ = kill_process_group(group, Signal::KILL));
                Err(io::Error::other(format!("it was ended after {} seconds", TIMEOUT.as_secs())))
            }
        }
    }
}

/// The questions that were left open, each with its gate's key. A resume asks them again, perhaps under new keys.
fn unanswered(records: &[Record]) -> HashMap<String, String> {
    let mut open = HashMap::new();
    for record in records {
        match &record.event {
            Event::GateOpened(gate) => _ = open.insert(gate.question.clone(), gate.key.clone()),
            Event::GateClosed { gate, .. } => open.retain(|_, key| key != gate),
            Event::Finished(_) => open.clear(),
            _ => {}
        }
    }
    open
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_command_that_hangs_is_ended() {
        let dir = tempfile::tempdir().unwrap();
        let command = NotifyCommand { script: "exec /bin/sleep 600".to_owned(), dir: dir.path().to_owned() };
        let error = command.run(&json!({}), &dir.path().join("log"), 0).await.unwrap_err();
        assert_eq!(error.to_string(), "it was ended after 30 seconds");
    }
}
