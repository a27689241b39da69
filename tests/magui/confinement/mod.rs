//! What a command can and cannot do in each kind of sandbox, for root and for an ordinary user.

mod files;
mod network;
mod project_commands;
mod questions;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::{lchown, symlink};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::{Arc, Mutex};

use crate::sandbox::Sandbox;
use crate::support::{MAGUI, Ran};

const NOBODY: u32 = 65534;

/// Passes for claude. At each prompt it runs each file in `$SANDBOX/scripts` through the route that it was given, and
/// keeps the output and the exit code beside it.
const RUNNER: &str = r#"#!/bin/sh
all=$*
socket=${all#*\"mcp\",\"}
program=${all#*\"command\":\"}
while read -r line; do
  case $line in
    *'"initialize"'*) echo '{"type": "control_response", "response": {"subtype": "success", "request_id": "open"}}' ;;
    *'"user"'*)
      for script in "$SANDBOX"/scripts/?; do
        "${program%%\"*}" sandbox-helper bash "${socket%%\"*}" "$(cat "$script")" > "$script.out" 2>&1 < /dev/null
        echo "exit $?" >> "$script.out"
      done
      echo '{"type": "result", "subtype": "success", "result": "Ran them.", "session_id": "s"}' ;;
  esac
done"#;

/// Runs each test under both kinds of Linux sandbox. Under root, it runs them as an ordinary user too.
macro_rules! in_each_kind {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn bubblewrap() {
                super::super::Machine::each_user("bubblewrap", super::$test);
            }

            #[test]
            fn landlock() {
                super::super::Machine::each_user("landlock", super::$test);
            }
        }
    )*};
}
use in_each_kind;

/// A repository and an agent, with one kind of sandbox.
pub struct Machine {
    pub sandbox: Sandbox,
    kind: &'static str,
    as_nobody: bool,
}

impl Machine {
    fn new(kind: &'static str) -> Self {
        let sandbox = Sandbox::repository();
        for tool in ["bwrap", "perl", "mkdir", "touch", "ls", "ln"] {
            let found = which::which(tool).unwrap_or_else(|_| panic!("these tests need {tool}"));
            let _ = symlink(found, sandbox.path("bin").join(tool));
        }
        sandbox.program("runner", RUNNER);
        let machine = Self { sandbox, kind, as_nobody: false };
        machine.configure("");
        machine
    }

    fn each_user(kind: &'static str, test: fn(Self)) {
        test(Self::new(kind));
        if rustix::process::geteuid().is_root() {
            test(Self { as_nobody: true, ..Self::new(kind) });
        }
    }

    /// With more lines for `[sandbox]`.
    fn configure(&self, more: &str) {
        let kind = self.kind;
        self.sandbox.configure(&format!(
            "[sandbox]\nkind = '{kind}'\n{more}\n[agents.runner]\ncli = 'claude'\ncommand = 'runner'"
        ));
    }

    fn path(&self, relative: &str) -> String {
        self.sandbox.path(relative).display().to_string()
    }

    fn set(&mut self, name: &str, value: &str) {
        self.sandbox.vars.push((name.to_owned(), value.to_owned()));
    }

    fn command(&self, args: &[&str]) -> Command {
        let usual = self.sandbox.command(args);
        if !self.as_nobody {
            return usual;
        }
        for entry in ignore::WalkBuilder::new(self.sandbox.path("")).standard_filters(false).build().flatten() {
            if entry.file_name() != "magui" || entry.path().is_dir() {
                lchown(entry.path(), Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        // The checkout may be in a folder that only root can enter.
        let program = self.sandbox.path("magui");
        if !program.exists() && std::fs::hard_link(MAGUI, &program).is_err() {
            assert!(Command::new("cp").arg(MAGUI).arg(&program).status().unwrap().success());
        }
        let mut command = Command::new(program);
        command.args(args).current_dir(self.sandbox.path("project")).stdin(std::process::Stdio::null()).env_clear();
        command.envs(usual.get_envs().map(|(name, value)| (name, value.unwrap()))).uid(NOBODY).gid(NOBODY);
        command
    }

    fn give(&self, scripts: &[&str]) {
        for (number, script) in scripts.iter().enumerate() {
            self.sandbox.write(&format!("scripts/{number}"), script);
        }
    }

    /// What a script printed, and then "exit N".
    fn output(&self, number: usize) -> String {
        self.sandbox.read(&format!("scripts/{number}.out")).trim_end().to_owned()
    }

    fn run_as_agent<const N: usize>(&self, flags: &[&str], scripts: [&str; N]) -> ([String; N], Ran) {
        self.give(&scripts);
        let ran = Ran::from(self.command(&[&["send", "runner", "Go"], flags].concat()).output().unwrap()).exits(0);
        (std::array::from_fn(|number| self.output(number)), ran)
    }

    /// Has an agent that may edit the project run these, one after another.
    fn edit<const N: usize>(&self, scripts: [&str; N]) -> [String; N] {
        self.run_as_agent(&["--edit"], scripts).0
    }

    fn read_only<const N: usize>(&self, scripts: [&str; N]) -> [String; N] {
        self.run_as_agent(&[], scripts).0
    }
}

#[track_caller]
fn failed(output: &str) {
    assert!(output.contains("exit ") && !output.ends_with("exit 0"), "{output}");
}

/// A server of the user's, which says "served" to anyone and keeps the first line of each request.
struct Server {
    port: u16,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let requests = Arc::clone(&server.requests);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                requests.lock().unwrap().extend(head.into_iter().next());
                let _ = stream.write_all(b"HTTP/1.1 200 OK\r\n\r\nserved\n");
            }
        });
        server
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    /// A script that asks it for a page directly.
    fn fetch(&self) -> String {
        request(&format!("q(127.0.0.1:{})", self.port), "GET /")
    }
}

/// A script that asks the sandbox's proxy for a host.
fn through_proxy(host: &str) -> String {
    request("substr($ENV{HTTPS_PROXY}, 7)", &format!("CONNECT {host}"))
}

fn request(address: &str, line: &str) -> String {
    format!(
        r#"perl -MIO::Socket -e '$s = IO::Socket::INET->new({address}) or die $!; print $s "{line} HTTP/1.1\r\n\r\n"; print <$s>'"#
    )
}
