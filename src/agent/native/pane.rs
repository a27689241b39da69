//! An agent in a free pane, started as the user would start it. magui only watches it: what it is doing, and which
//! conversation it is in.

use std::path::{Path, PathBuf};

use super::screen_state::State;
use crate::agent::catalog::{self, plain_interface};
use crate::agent::user_env::read_json;
use crate::agent::{LaunchContext, UserEnv, new_uuid};
use crate::blocking::unblock;
use crate::file_tree;
use crate::model::AgentStatus;
use crate::term::{Screen, Spawn};

/// With one of these in its command, the user has chosen the conversation.
const CONVERSATION_FLAGS: [&str; 7] = ["--continue", "--id", "--resume", "-r", "--session", "--session-id", "resume"];

/// How a CLI's interface is run and read as a plain pane.
pub struct PaneSpec {
    pub arguments: &'static [&'static str],
    pub state: fn(&Screen) -> State,
    pub naming: Naming,
    /// The id under which a conversation is saved, given the working folder and its name. A CLI exits if it is asked
    /// for one that is not, such as one with no message yet.
    pub saved_id: fn(&UserEnv, &Path, &str) -> Option<String>,
    /// What comes before that id to reopen the conversation.
    pub reopen_with: &'static str,
}

/// How magui comes by a name for the conversation.
pub enum Naming {
    /// It gives one, with `--session-id`.
    Given,
    /// As `Given`, and each process keeps a file in this folder that names its conversation, also after a `/clear`.
    GivenAndListed(fn(&UserEnv) -> PathBuf),
    /// This reads it from the window's title.
    InTitle(fn(&str) -> Option<&str>),
}

pub struct PaneAgent {
    spec: &'static PaneSpec,
    env: UserEnv,
    /// The name of its conversation, as last seen.
    conversation: Option<String>,
    process_file: Option<PathBuf>,
}

impl PaneAgent {
    /// The command for an agent's interface, in the named conversation if that can be reopened. Only a CLI can be watched.
    pub async fn launch(context: &LaunchContext, earlier: Option<String>) -> (Spawn, Option<Self>) {
        let (argv, env) = plain_interface(&context.agent);
        let mut spawn = context.command(argv, env);
        let Some(cli) = context.cli() else { return (spawn, None) };
        let mut agent = Self { spec: &cli.pane, env: context.user_env.clone(), conversation: None, process_file: None };
        if catalog::is_here(&context.agent) && !agent.is_chosen_by(&context.agent.command) {
            spawn.argv.extend(agent.choose_conversation(&context.dir, earlier).await);
        }
        (spawn, Some(agent))
    }

    fn is_chosen_by(&self, command: &[String]) -> bool {
        // To codex, -c is a setting.
        let is_continue = |flag: &str| flag == "-c" && !self.spec.arguments.contains(&flag);
        let mut flags = command.iter().skip(1).filter_map(|word| word.split('=').next());
        flags.any(|flag| CONVERSATION_FLAGS.contains(&flag) || is_continue(flag))
    }

    /// Returns the arguments that reopen the earlier conversation, or else name a new one.
    async fn choose_conversation(&mut self, dir: &Path, earlier: Option<String>) -> Vec<String> {
        let spec = self.spec;
        if let Some(name) = earlier.clone() {
            let env = self.env.clone();
            let dir = dir.to_owned();
            if let Some(id) = unblock(move || (spec.saved_id)(&env, &dir, &name)).await {
                self.conversation = earlier;
                return vec![spec.reopen_with.to_owned(), id];
            }
        }
        match spec.naming {
            Naming::Given | Naming::GivenAndListed(_) => {
                vec!["--session-id".to_owned(), self.conversation.insert(new_uuid()).clone()]
            }
            Naming::InTitle(_) => vec![],
        }
    }

    pub fn conversation(&self) -> Option<&str> {
        self.conversation.as_deref()
    }

    /// Takes in what the screen says, and returns the agent's status if it shows one.
    pub fn look_at(&mut self, screen: &Screen) -> Option<AgentStatus> {
        if let Naming::InTitle(read) = self.spec.naming
            && let Some(name) = read(screen.title())
        {
            self.conversation = Some(name.to_owned());
        }
        match (self.spec.state)(screen) {
            State::Unknown => None,
            State::Idle => Some(AgentStatus::Idle),
            State::Working => Some(AgentStatus::Working),
            State::Asking => Some(AgentStatus::NeedsUser("answer its question".to_owned())),
            State::LoggedOut => Some(AgentStatus::NeedsUser("log in".to_owned())),
        }
    }

    /// Asks the CLI's own files which conversation it is in now.
    pub async fn look_in_files(&mut self) {
        let Naming::GivenAndListed(folder) = self.spec.naming else { return };
        let Some(known) = self.conversation.clone() else { return };
        let folder = folder(&self.env);
        let own = self.process_file.clone();
        let found = unblock(move || {
            let read = |path: PathBuf| Some((read_json(&path)["sessionId"].as_str()?.to_owned(), path));
            if let Some(moved) = own.and_then(read).filter(|(id, _)| *id != known) {
                return Some(moved);
            }
            // A process that was killed leaves its file behind, so its own is the newest, once it is written.
            let naming_it = file_tree::children(&folder).into_iter().filter_map(read).filter(|(id, _)| *id == known);
            naming_it.max_by_key(|(_, path)| path.metadata().and_then(|file| file.modified()).ok())
        });
        if let Some((id, path)) = found.await {
            self.conversation = Some(id);
            self.process_file = Some(path);
        }
    }
}
