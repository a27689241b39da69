use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
use tempfile::TempDir;

use crate::support::{MAGUI, Ran, Terminal, text, until, write};

/// The only programs on PATH.
const TOOLS: [&str; 12] = ["sh", "cat", "sleep", "tr", "head", "yes", "seq", "stty", "dd", "rm", "env", "git"];

/// Every stand-in logs its call and its prompt first. `hold X` waits until the test releases X.
const PREAMBLE: &str = r#"#!/bin/sh
name="$MAGUI_AGENT-$(echo "$MAGUI_STEP" | tr / -)"
cat > "$SANDBOX/prompts/$name"
echo "$MAGUI_AGENT $MAGUI_STEP" >> "$SANDBOX/calls"
hold() { until [ -e "$SANDBOX/released/$1" ]; do sleep 0.01; done; }
"#;

/// A setting that lets sandboxed commands use `$SANDBOX/released`.
pub const SHARE_RELEASED: &str = "sandbox = { write = ['../../../released'], variables = ['SANDBOX'] }";
pub const NO_SANDBOX: &str = "sandbox.kind = 'off'";

pub const PANELIST: &str = r#"echo "words of $MAGUI_AGENT in $MAGUI_STEP""#;
pub const MODERATOR: &str = r#"case $MAGUI_STEP in
cast*) echo '{"roles": [{"name": "Cook", "focus": "Feeds."}, {"name": "Critic", "focus": "Dissents."}, {"name": "Pilot", "focus": "Flies."}], "question": "First question?"}' ;;
synthesis/*) echo "Gist of $MAGUI_STEP."; echo '```json'
  echo '{"positions": [{"panelist": 1, "position": "For"}, {"panelist": 2, "position": "Against"}, {"panelist": 3, "position": "For"}], "dissent": "Critic objects.", "next_question": "Question after '"$MAGUI_STEP"'?"}'; echo '```' ;;
summary) echo "The final summary." ;;
esac"#;

/// A scratch HOME, project and PATH.
pub struct Sandbox {
    root: TempDir,
    pub vars: Vec<(String, String)>,
}

impl Sandbox {
    pub fn empty() -> Self {
        let root = tempfile::tempdir_in(std::env::temp_dir().canonicalize().unwrap()).unwrap();
        let sandbox = Self { root, vars: vec![] };
        ["home", "project", "bin", "prompts", "released"]
            .iter()
            .for_each(|dir| fs::create_dir(sandbox.path(dir)).unwrap());
        for tool in TOOLS {
            symlink(which::which(tool).unwrap(), sandbox.path("bin").join(tool)).unwrap();
        }
        sandbox
    }

    /// The panelists ann, bob and cy, and the moderator mod.
    pub fn table() -> Self {
        let sandbox = Self::empty();
        let names = ["ann", "bob", "cy", "mod"];
        names.iter().for_each(|name| sandbox.agent(name, if *name == "mod" { MODERATOR } else { PANELIST }));
        sandbox.configure("");
        sandbox
    }

    /// Writes the table's config.toml, with more top-level keys and tables.
    pub fn configure(&self, more: &str) {
        let tables: String =
            ["ann", "bob", "cy", "mod"].map(|name| format!("[agents.{name}]\ncommand = '{name}'\n")).concat();
        self.write_config(&format!(
            "roster = ['ann', 'bob', 'cy']\nmoderator = 'mod'\nretry_delay = 0\n{more}\n{tables}"
        ));
    }

    pub fn write_config(&self, config: &str) {
        self.write("home/.config/magui/config.toml", config);
    }

    pub fn agent(&self, name: &str, script: &str) {
        self.program(name, &format!("{PREAMBLE}{script}\n"));
    }

    /// Puts a program on PATH. It is copied there by `cat`, since a file that this process has open for writing
    /// cannot be run while another test's thread forks.
    pub fn program(&self, name: &str, source: &str) {
        let path = self.path("bin").join(name);
        let mut copy = Command::new(self.path("bin/sh"))
            .env_clear()
            .env("PATH", self.path("bin"))
            .args(["-c", "cat > \"$0\""])
            .arg(&path)
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        copy.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
        assert!(copy.wait().unwrap().success());
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) {
        write(self.path(relative), contents);
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_default()
    }

    pub fn release(&self, name: &str) {
        self.write(&format!("released/{name}"), "");
    }

    /// Each call so far as "agent step", sorted.
    pub fn calls(&self) -> Vec<String> {
        let mut calls: Vec<String> = self.read("calls").lines().map(str::to_owned).collect();
        calls.sort();
        calls
    }

    pub fn count(&self, call: &str) -> usize {
        self.calls().iter().filter(|made| *made == call).count()
    }

    pub fn called(&self, call: &str) {
        until(call, || self.count(call) > 0);
    }

    /// The latest prompt of an agent at a step, without the replayed conversation before it.
    pub fn prompt(&self, agent: &str, step: &str) -> String {
        let whole = self.whole_prompt(agent, step);
        whole.rsplit("</earlier-reply>").next().unwrap().to_owned()
    }

    pub fn whole_prompt(&self, agent: &str, step: &str) -> String {
        fs::read_to_string(self.path(&format!("prompts/{agent}-{}", step.replace('/', "-")))).unwrap()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(MAGUI);
        command.args(args).current_dir(self.path("project")).env_clear().stdin(Stdio::null());
        command.env("HOME", self.path("home")).env("PATH", self.path("bin")).env("SANDBOX", self.root.path());
        command.env("TERM", "xterm-256color").env("LANG", "C.UTF-8").envs(self.vars.iter().cloned());
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.command(args).output().unwrap().into()
    }

    pub fn run_with_input(&self, args: &[&str], input: &[u8]) -> Ran {
        self.write("input", input);
        self.command(args).stdin(fs::File::open(self.path("input")).unwrap()).output().unwrap().into()
    }

    pub fn spawn(&self, args: &[&str]) -> Child {
        self.command(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn open(&self, args: &[&str]) -> Terminal {
        Terminal::open(&self.command(args), 120, 36)
    }

    /// An unattended round table that must succeed.
    pub fn round_table(&self, flags: &[&str]) -> Value {
        self.run(&[&["round-table", "Tabs or spaces?", "--json"], flags].concat()).exits(0).json()
    }

    pub fn newest(&self) -> Value {
        self.run(&["show", "--json"]).exits(0).json()
    }

    pub fn reaches(&self, status: &str) {
        until(status, || self.run(&["runs", "--json"]).exits(0).json()[0]["status"] == status);
    }

    pub fn run_folder(&self) -> PathBuf {
        self.path("home/.local/state/magui/runs").join(text(&self.newest()["run"]))
    }

    pub fn transcript(&self) -> String {
        fs::read_to_string(text(&self.newest()["transcript"])).unwrap()
    }

    /// The pid and command line of each process that this sandbox's commands started and that still runs.
    pub fn processes(&self) -> Vec<(u32, String)> {
        let mut system = System::new().unwrap();
        let wanted =
            ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always).with_cmd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let mark = format!("SANDBOX={}", self.root.path().display());
        let ours = system.processes().values().filter(|process| {
            process.status() != ProcessStatus::Zombie && process.environ().iter().any(|entry| *entry == *mark)
        });
        let mut found: Vec<_> = ours
            .map(|process| (process.pid().as_u32(), process.cmd().join(" ".as_ref()).into_string().unwrap()))
            .collect();
        // Hosts come first, so that none sees its agents die when all are killed. Process ids wrap around.
        found.sort_by_key(|(pid, line)| (!line.contains("magui host"), *pid));
        found
    }

    pub fn running(&self, command: &str) -> Vec<u32> {
        self.processes().into_iter().filter(|(_, line)| line.contains(command)).map(|(pid, _)| pid).collect()
    }

    /// The process that hosts a run. Its parent, which only waits for it, has the same command line.
    pub fn host(&self) -> Option<u32> {
        let (pids, mut system) = (self.running("magui host"), System::new().unwrap());
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing().without_tasks());
        let parent = |pid: u32| Some(system.process(sysinfo::Pid::from_u32(pid))?.parent()?.as_u32());
        pids.iter().copied().find(|&pid| parent(pid).is_some_and(|parent| pids.contains(&parent)))
    }

    pub fn falls_silent(&self) {
        until("the end of every process", || self.processes().is_empty());
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.processes().into_iter().for_each(|(pid, _)| signal(pid, Signal::KILL));
        let runs = fs::read_dir(self.path("home/.local/state/magui/runs")).into_iter().flatten().flatten();
        for socket in runs.filter_map(|run| fs::read_link(run.path().join("socket")).ok()) {
            let _ = fs::remove_file(&socket).map(|()| socket.parent().map(fs::remove_dir));
        }
    }
}

pub fn signal(pid: u32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), signal);
}
