//! Running what an agent asks for with the `run` tool.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use futures_util::FutureExt;
use tokio::sync::{Mutex, oneshot};

use super::execution::{Script, Started};
use super::sandboxes::Request;
use super::workspace::{Kind, Workspace};
use super::{Place, Run};
use crate::agent::run_tool::{Call, CallResult, DEFAULT_TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS, RunTool, Runner};
use crate::agent::{self, Confinement, PendingConfinement};
use crate::dependencies::Dependencies;
use crate::git::{self, Repo};
use crate::model::{Access, AgentSpec, Context, Ending, Result, text};

/// How much of the start and of the end of a command's output the model gets.
const KEPT_BYTES: (usize, usize) = (8 << 10, 20 << 10);
/// Programs that change nothing, so that a read-only seat needs no copy of the project to run them.
const READERS: &str =
    "cat cd cut diff echo file find grep head ls nl printf pwd rg sed sort stat tail tr tree true uniq wc";
const WRITING_OPTIONS: [&str; 6] = [">", " -i", " -o", "-delete", "-exec", "--in-place"];

/// The throwaway copy of each read-only seat that has needed one.
#[derive(Default)]
pub(super) struct Copies(RefCell<HashMap<String, Rc<Mutex<ProjectCopy>>>>);

#[derive(Default)]
struct ProjectCopy {
    /// The step for which it was made. The files may have changed by the next.
    made_for: Option<Option<String>>,
    has_dependencies: bool,
}

struct Copied {
    original: PathBuf,
    root: PathBuf,
}

/// What a command needs of the project.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Use {
    Reading,
    History,
    Anything,
}

impl Run {
    /// How a seat's agent will be confined. Nothing is started until the agent is.
    pub(super) fn confinement(&self, seat: &str, agent: &AgentSpec, place: &Place) -> PendingConfinement {
        let setup = Rc::clone(&self.sandboxes.setup);
        let hidden = self.spec().withheld.files.clone();
        let takes_tool = agent::takes_run_tool(agent) && place.access != Access::Bypass;
        let limits_writing = agent.writable.is_some() && place.access != Access::Bypass;
        let runner = self.runner(seat, place);
        let place = place.clone();
        let deciding = async move {
            let Ok(user) = setup.user().await else { return Confinement::None };
            if limits_writing && let Some(mechanism) = &setup.choice().await.mechanism {
                return Confinement::WriteLimit { mechanism: mechanism.clone(), program: user.program };
            }
            if !takes_tool || setup.mechanism_for(&place.dir, &hidden).await.is_none() {
                return Confinement::None;
            }
            let serve = |socket| RunTool::serve(user.program, socket, place.access.is_read_only(), runner);
            match setup.new_socket_path().and_then(serve) {
                Ok(tool) => Confinement::RunTool(Rc::new(tool)),
                Err(error) => Confinement::Broken(error.to_string()),
            }
        };
        deciding.boxed_local().shared()
    }

    fn runner(&self, seat: &str, place: &Place) -> Runner {
        let requests = self.sandboxes.setup.requests.clone();
        let seat = seat.to_owned();
        let place = place.clone();
        Rc::new(move |call| {
            let (reply, result) = oneshot::channel();
            let _ = requests.send(Request::Command { seat: seat.clone(), place: place.clone(), call, reply });
            Box::pin(async { result.await.unwrap_or_else(|_| CallResult::not_run("the run has ended")) })
        })
    }

    pub(super) async fn run_for_agent(&self, seat: &str, place: &Place, call: Call) -> CallResult {
        if call.outside_sandbox && place.access.is_read_only() {
            return CallResult::not_run("you may only read, and so cannot leave the sandbox");
        }
        let is_helpers = self.helper.get().is_some_and(|helper| helper.is_all_of(&call.command));
        let must_ask = call.outside_sandbox || call.needs_consent || place.access == Access::Ask && !is_helpers;
        let verb = if call.outside_sandbox { "Run outside the sandbox, with all your rights:" } else { "Run" };
        if must_ask && !self.ask_permission(seat, &format!("{verb} {}", call.command)).await {
            return CallResult::not_run("the user did not allow it");
        }
        self.try_for_agent(seat, place, &call).await.unwrap_or_else(|error| {
            self.warn(format!("A command of {} was not run: {}.", self.state().label(seat), error.message));
            CallResult::not_run(error.message)
        })
    }

    async fn try_for_agent(&self, seat: &str, place: &Place, call: &Call) -> Result<CallResult> {
        let wanted = call.dir.as_ref().filter(|dir| dir.starts_with(&place.dir)).unwrap_or(&place.dir);
        let mut command = call.command.clone();
        let mut dir = wanted.clone();
        let copy =
            if place.access.is_read_only() { self.copy_for(seat, &place.dir, use_of(&command)).await? } else { None };
        let workspace = match &copy {
            Some(Copied { original, root }) => {
                // An agent names files by the paths at which its own tools see them.
                command = with_folder_replaced(&command, original, root);
                dir = root.join(wanted.strip_prefix(original).unwrap_or(wanted)).components().collect();
                if !dir.is_dir() {
                    dir.clone_from(root);
                }
                Workspace::new(root, Kind::Worktree)
            }
            None if place.access.is_read_only() => Workspace::new(&place.dir, Kind::View),
            None => self.workspace_of(&place.dir),
        };
        let has_bash = which::which_in("bash", self.user_env.var("PATH"), "/").is_ok();
        let script = Script { seat, shell: if has_bash { "bash" } else { "/bin/sh" }, command: &command, dir: &dir };
        let mut started = if call.outside_sandbox {
            self.start_unconfined(&script, None).await?
        } else {
            self.start_in_sandbox(&script, workspace, None).await?
        };
        let seconds = call.timeout_seconds.filter(|seconds| *seconds > 0.0).unwrap_or(DEFAULT_TIMEOUT_SECONDS as f64);
        let seconds = seconds.min(MAX_TIMEOUT_SECONDS as f64);
        let mut clipped = Clipped::default();
        let ending = self.finish(&mut started, seat, seconds, &mut |bytes| clipped.add(bytes)).await;
        let mut output = match &started {
            Started::Unconfined(process) => super::execution::last_output(&process.terminal),
            Started::InSandbox { .. } => clipped.text(),
        };
        if let Some(Copied { original, root }) = &copy {
            output = with_folder_replaced(&output, root, original);
        }
        // Whether a file exists outside the sandbox is not for the agent to learn.
        let denials = self.denials_of(&started, ending, "");
        output.extend(denials.iter().map(|denial| format!("\n[The sandbox did not let it {denial}.]")));
        Ok(match ending {
            Ending::Exit(code) => CallResult { exit_code: Some(code), output },
            Ending::Timeout => {
                CallResult { exit_code: None, output: format!("It was ended after {seconds} s.\n{output}") }
            }
            Ending::Stopped | Ending::NotAllowed => {
                CallResult { exit_code: None, output: format!("It was stopped.\n{output}") }
            }
        })
    }

    /// The copy in which a read-only seat's command runs. With none, it can only read the folder itself.
    async fn copy_for(&self, seat: &str, own: &Path, usage: Use) -> Result<Option<Copied>> {
        let user = self.sandboxes.setup.user().await.cannot("start a sandbox")?;
        let Some(top) = git::top_of(own).filter(|top| !user.has_home_in(top)) else { return Ok(None) };
        let slot = Rc::clone(self.copies.0.borrow_mut().entry(seat.to_owned()).or_default());
        let mut copy = slot.lock().await;
        let step = Some(self.state().seats[seat].step.clone());
        if copy.made_for != step && usage == Use::Reading {
            return Ok(None);
        }
        let number = self.state().seats.get_index_of(seat).unwrap_or_default();
        let root = self.private_folders().cannot("find the run's folder")?.join(format!("copy-{number}"));
        let created = self.spec().created;
        if copy.made_for != step {
            self.clear_sandbox(&root).await;
            let Some(repo) = Repo::find(own, created).await? else { return Ok(None) };
            repo.copy_working_tree(&root).await?;
            *copy = ProjectCopy { made_for: step, has_dependencies: false };
        }
        if usage == Use::Anything && !copy.has_dependencies {
            // Nothing may be running there, or it could lead the copying astray with a link.
            self.clear_sandbox(&root).await;
            self.copy_dependencies(own, &root).await?;
            copy.has_dependencies = true;
        }
        Ok(Some(Copied { original: top.to_owned(), root }))
    }

    /// Gives a copy of `original` the dependencies of the user's checkout, if it is a copy of that project.
    async fn copy_dependencies(&self, original: &Path, root: &Path) -> Result<()> {
        let Some(users) = Repo::find(&self.spec().dir, self.spec().created).await? else { return Ok(()) };
        let mut changed = vec![];
        if git::top_of(original) != users.top.as_deref() {
            let Some(copy) = Repo::find(root, self.spec().created).await? else { return Ok(()) };
            let Some(head) = users.resolve("HEAD").await else { return Ok(()) };
            // It fails for a pull request of another project.
            let Ok(entries) = copy.entries(&head, "HEAD").await else { return Ok(()) };
            changed.extend(entries.iter().map(git::Entry::to_path));
        }
        Dependencies::find(&users, self.user_variables()).await?.copy_to(root, &changed).await
    }
}

fn with_folder_replaced(text: &str, old: &Path, new: &Path) -> String {
    text::with_paths_replaced(text, &[(old.display().to_string(), new.display().to_string())])
        .unwrap_or_else(|| text.to_owned())
}

/// A wrong guess is harmless: a command that writes after all only fails.
fn use_of(script: &str) -> Use {
    let script = script.replace("2>&1", "").replace("2>/dev/null", "");
    let mut quote = None;
    let is_separator = |c: char| {
        match (quote, c) {
            (None, '"' | '\'') => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            _ => {}
        }
        quote.is_none() && ";&|\n()`".contains(c)
    };
    let mut usage = Use::Reading;
    for command in script.split(is_separator) {
        let Some(program) = command.split_whitespace().next() else { continue };
        if program != "git" && !READERS.split_whitespace().any(|reader| reader == program) {
            return Use::Anything;
        }
        let is_search = matches!(program, "rg" | "grep") && !command.contains('>');
        if program == "git" || !is_search && WRITING_OPTIONS.iter().any(|option| command.contains(option)) {
            usage = Use::History;
        }
    }
    usage
}

/// The start and the end of an output of any length.
#[derive(Default)]
struct Clipped {
    start: Vec<u8>,
    end: VecDeque<u8>,
    left_out: usize,
}

impl Clipped {
    fn add(&mut self, bytes: &[u8]) {
        let (start, rest) = bytes.split_at(bytes.len().min(KEPT_BYTES.0 - self.start.len()));
        self.start.extend(start);
        self.end.extend(rest);
        let excess = self.end.len().saturating_sub(KEPT_BYTES.1);
        self.end.drain(..excess);
        self.left_out += excess;
    }

    fn text(mut self) -> String {
        if self.left_out > 0 {
            self.start.extend(format!("\n[… {} bytes left out …]\n", self.left_out).as_bytes());
        }
        self.start.extend(self.end);
        text::strip_escapes(&String::from_utf8_lossy(&self.start)).to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_that_plainly_reads_goes_without_a_copy() {
        for script in ["sed -n 1,9p a | nl", "rg -i 'a|b' src 2>/dev/null", "cd src && ls"] {
            assert!(use_of(script) == Use::Reading, "{script}");
        }
        for script in ["git log | head", "echo a > b", "sed -i s/a/b/ c"] {
            assert!(use_of(script) == Use::History, "{script}");
        }
        assert!(use_of("git diff && pytest") == Use::Anything);
    }
}
