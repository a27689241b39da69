use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{MAGUI, Ran, Terminal, write};

pub const PROJECT: &str = "/tmp/demo";
/// The Python environments of the outside clients.
pub const PEERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/peers");
/// The package managers, and the packages that the tests' projects depend on.
pub const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools");

/// The inside of the sandbox.
pub struct Rig {
    pub vars: Vec<(String, String)>,
}

/// Runs the calling test again inside the sandbox, where `test` is then called. No CLI ever runs outside it.
pub fn inside(test: impl FnOnce(&mut Rig)) {
    if std::env::var_os("MAGUI_TEST_INSIDE_RIG").is_some() {
        return test(&mut Rig { vars: std::env::vars().collect() });
    }
    let agents = std::env::var("MAGUI_TEST_AGENTS").expect("run this suite with tests/real-clis");
    let (this, rules) = (std::env::current_exe().unwrap(), tempfile::NamedTempFile::new().unwrap());
    write(rules.path(), "{}");
    let mut sandbox = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rig/with-agents"));
    sandbox
        .env_clear()
        .envs(std::env::vars().filter(|(name, _)| name == "PATH" || name == "HOME"))
        .stdin(Stdio::null());
    sandbox.args([&agents, "--demo", "--env", "MAGUI_TEST_INSIDE_RIG=1", "--rules"]).arg(rules.path());
    sandbox.arg("--share").arg(Path::new(MAGUI).parent().unwrap()).arg("--share").arg(this.parent().unwrap());
    if Path::new(PEERS).exists() {
        sandbox.args(["--share", PEERS]);
    }
    if Path::new(TOOLS).exists() {
        sandbox.args(["--share", TOOLS, "--share", &format!("{TOOLS}/rust")]);
    }
    sandbox.arg("--").arg(&this).args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
    let ran = Ran::from(sandbox.output().unwrap());
    assert!(ran.code == Some(0) && ran.stdout.contains("1 passed"), "{:.9000}", ran.stderr);
}

/// A request that reached the mock model.
pub struct Request(pub Value);

impl Request {
    /// The last message from the user.
    pub fn prompt(&self) -> &str {
        self.0["prompt"].as_str().unwrap()
    }

    /// All that was sent, as JSON.
    pub fn body(&self) -> String {
        self.0["body"].to_string()
    }
}

impl Rig {
    fn var(&self, name: &str) -> &str {
        &self.vars.iter().rfind(|(set, _)| set == name).unwrap().1
    }

    pub fn home(&self, relative: &str) -> PathBuf {
        Path::new(self.var("HOME")).join(relative)
    }

    pub fn rules(&self, rules: Value) {
        write(self.var("MOCK_RULES"), json!({"rules": rules}).to_string());
    }

    pub fn configure(&self, config: &str) {
        write(self.home(".config/magui/config.toml"), config);
    }

    /// Makes a CLI refuse an argument, as an older version would.
    pub fn without(&mut self, cli: &str, argument: &str) {
        let real = which::which(cli).unwrap();
        let script = format!(
            "#!/bin/sh\ncase \" $* \" in *' {argument} '*) echo 'unknown argument' >&2; exit 2;; esac\nexec {} \"$@\"",
            real.display()
        );
        self.program(cli, &script);
    }

    pub fn use_opencode_2(&mut self) {
        self.program("opencode", "#!/bin/sh\nexec opencode2 \"$@\"");
    }

    pub fn program(&mut self, name: &str, source: &str) {
        let path = self.home("bin").join(name);
        write(&path, source);
        std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        self.vars.push(("PATH".to_owned(), format!("{}:{}", self.home("bin").display(), self.var("PATH"))));
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(MAGUI);
        command.args(args).current_dir(PROJECT).env_clear().envs(self.vars.iter().cloned()).stdin(Stdio::null());
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.command(args).output().unwrap().into()
    }

    pub fn open(&self, args: &[&str]) -> Terminal {
        Terminal::open(&self.command(args), 200, 50)
    }

    /// Without the CLIs' own side questions.
    pub fn requests(&self) -> Vec<Request> {
        let log = std::fs::read_to_string(self.var("MOCK_LOG")).unwrap_or_default();
        let entries = log
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'))
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        entries.filter(|entry| entry["side"] == false).map(Request).collect()
    }

    /// The one request whose prompt has all of these.
    #[track_caller]
    pub fn request(&self, parts: &[&str]) -> Request {
        let mut found = self.requests();
        found.retain(|request| parts.iter().all(|part| request.prompt().contains(part)));
        let prompts: Vec<&str> = found.iter().map(Request::prompt).collect();
        assert_eq!(found.len(), 1, "requests with {parts:?}: {prompts:?}");
        found.remove(0)
    }

    /// The command lines of the processes that magui has started for agents.
    pub fn agent_processes(&self) -> Vec<String> {
        let processes = std::fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        let read = |path: PathBuf| String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).replace('\0', " ");
        processes
            .filter(|process| read(process.join("environ")).contains("MAGUI_RUN="))
            .map(|process| read(process.join("cmdline")))
            .collect()
    }
}
