//! A team's task list and mailboxes.

use std::collections::HashSet;

use super::flags::{RosterFlags, Terms};
use super::front::Front;
use super::start::{Plan, text_argument};
use super::{Invocation, SUCCESS, emit, emit_json, tell};
use crate::config::{Agent, Positive, unknown};
use crate::model::{Error, Result, text};
use crate::print::table::aligned;
use crate::store::{Item, ItemStatus, Team};
use crate::workflow::team;

/// Members can add to the list while they work, so a run has a budget: this many calls for each item that it began with.
const CALLS_AN_ITEM: u32 = 3;
const FEWEST_CALLS: u32 = 50;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List, add and assign a team's tasks
    Tasks {
        name: String,
        #[command(subcommand)]
        action: Option<TaskAction>,
        /// Print JSON
        #[arg(long, global = true)]
        json: bool,
    },
    /// Put a message in a member's inbox
    Msg {
        name: String,
        /// The message, or - to read it from stdin
        text: String,
        /// A member, or `user`
        #[arg(long, value_name = "MEMBER")]
        to: String,
        /// Who gets the reply
        #[arg(long, value_name = "MEMBER", default_value = Item::USER)]
        from: String,
    },
    /// Read a member's messages, or your own
    Inbox {
        name: String,
        #[arg(default_value = Item::USER)]
        member: String,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Have the members answer their messages and do the tasks
    Work {
        #[command(flatten)]
        params: team::Params,
        /// Leave out a member; may be repeated
        #[arg(long, value_name = "NAME")]
        skip: Vec<String>,
        /// A hard limit on one turn [default: none, while the agent keeps working]
        #[arg(long, value_name = "SECONDS")]
        timeout: Option<Positive>,
        #[command(flatten)]
        terms: Terms,
    },
}

#[derive(clap::Subcommand)]
pub enum TaskAction {
    /// List the tasks (the default)
    List,
    /// Add a task, and print its id
    Add {
        /// What to do, or - to read it from stdin
        text: String,
        /// Whose it is [default: the first member that is free]
        #[arg(long, value_name = "MEMBER")]
        to: Option<String>,
    },
    /// Give a task to a member
    Assign { id: i64, member: String },
    /// Print a task with its result
    Show { id: i64 },
    /// Take a task off the list
    Remove { id: i64 },
}

impl Invocation {
    pub async fn teamwork(&self, command: Command) -> Result<u8> {
        match command {
            Command::Tasks { name, action, json } => {
                self.tasks(&self.find_team(&name)?, action.unwrap_or(TaskAction::List), json)
            }
            Command::Msg { name, text, to, from } => {
                let (team, text) = (self.find_team(&name)?, text_argument("message", text)?);
                let (from, to) = (self.mailbox(&team, &from)?, self.mailbox(&team, &to)?);
                let id = self.store()?.add_item(&team.name, Some(&from), Some(&to), None, &text)?;
                emit(&format!("{id}\n")).map(|()| SUCCESS)
            }
            Command::Inbox { name, member, json } => self.inbox(&self.find_team(&name)?, &member, json),
            Command::Work { params, skip, timeout, terms } => {
                let flags = RosterFlags { team: Some(params.name.clone()), skip, timeout, ..RosterFlags::default() };
                self.set_to_work(params, &flags, terms).await
            }
        }
    }

    fn tasks(&self, team: &Team, action: TaskAction, json: bool) -> Result<u8> {
        let store = self.store()?;
        let find = |id: i64| {
            store.tasks(&team.name)?.into_iter().find(|task| task.id == id).ok_or_else(|| {
                Error::usage(format!("the team `{}` has no task {id}", team.name))
                    .hint(format!("`magui team tasks {}` lists them", team.name))
            })
        };
        let (task, told) = match action {
            TaskAction::List if json => return emit_json(&store.tasks(&team.name)?),
            TaskAction::List => return emit(&task_table(&store.tasks(&team.name)?)).map(|()| SUCCESS),
            TaskAction::Add { text, to } => {
                let owner = to.map(|name| self.member(team, &name)).transpose()?;
                let id = store.add_item(&team.name, None, owner.as_deref(), None, &text_argument("task", text)?)?;
                (find(id)?, format!("{id}\n"))
            }
            TaskAction::Assign { id, member } => {
                if !store.assign(&team.name, find(id)?.id, &self.member(team, &member)?)? {
                    return Err(Error::usage(format!("task {id} is {} already", find(id)?.status))
                        .hint("add it again as a new task"));
                }
                let task = find(id)?;
                (task.clone(), task_table(&[task]))
            }
            TaskAction::Show { id } => {
                let task = find(id)?;
                let result = task.result.iter().map(|result| format!("\n{result}\n")).collect::<String>();
                (task.clone(), format!("{}\n{}\n{result}", task_table(std::slice::from_ref(&task)), task.text))
            }
            TaskAction::Remove { id } => {
                let task = find(id)?;
                store.remove_item(id)?;
                (task, format!("Task {id} is off the list.\n"))
            }
        };
        if json { emit_json(&task) } else { emit(&text::printable(&told)).map(|()| SUCCESS) }
    }

    fn inbox(&self, team: &Team, member: &str, json: bool) -> Result<u8> {
        let mail = self.store()?.inbox(&team.name, &self.mailbox(team, member)?)?;
        if json {
            return emit_json(&mail);
        }
        if mail.is_empty() {
            tell("No messages.\n");
        }
        let letter = |letter: &Item| {
            let remark = match letter.reply_to {
                Some(id) => format!(", in reply to #{id}"),
                None if letter.is_open() => ", not yet answered".to_owned(),
                None => String::new(),
            };
            let body: String = text::printable(&letter.text).lines().map(|line| format!("    {line}\n")).collect();
            format!(
                "#{} from {}{remark}\n{body}",
                letter.id,
                text::printable(letter.sender.as_deref().unwrap_or_default())
            )
        };
        emit(&mail.iter().map(letter).collect::<Vec<_>>().join("\n")).map(|()| SUCCESS)
    }

    async fn set_to_work(&self, mut params: team::Params, flags: &RosterFlags, mut terms: Terms) -> Result<u8> {
        let config = self.config()?;
        let front = Front::choose(terms.output, &config)?;
        let (mut lineup, mut seen) = (self.lineup(&config, flags, &front)?, HashSet::new());
        // An agent that is listed twice has one mailbox.
        lineup.roster.retain(|agent| seen.insert(agent.spec.id.clone()));
        let lineup = if params.edit { lineup.without_remotes()? } else { lineup };
        params.name = self.find_team(&params.name)?.name;
        let items = self.store()?.unfinished(&params.name)?.len() as u32;
        let copies = lineup.roster.iter().filter_map(|agent| agent.spec.team).max().map_or(0, u32::from);
        let usual = (items * CALLS_AN_ITEM * (1 + copies)).max(FEWEST_CALLS);
        terms.limits.max_calls = terms.limits.max_calls.or(config.budget().calls).or(Some(usual));
        let (title, params) = (format!("The list of {}", params.name), team::Order { params, chores: config.chores() });
        self.start(Plan { workflow: team::NAME, title, params, lineup, demo: false }, &config, &front, &terms).await
    }

    fn mailbox(&self, team: &Team, name: &str) -> Result<String> {
        if name.eq_ignore_ascii_case(Item::USER) { Ok(Item::USER.to_owned()) } else { self.member(team, name) }
    }

    /// A member's id.
    fn member(&self, team: &Team, name: &str) -> Result<String> {
        let config = self.config()?;
        let members = team.members.iter().map(|entry| config.agent(entry)).collect::<Result<Vec<_>>>()?;
        let found = Agent::named(name, &members).map(|agent| agent.spec.id.clone());
        found.ok_or_else(|| unknown("member", name, members.iter().map(|agent| &agent.spec.id)))
    }
}

fn task_table(tasks: &[Item]) -> String {
    let row = |task: &Item| {
        let worker = task.worker.as_ref().filter(|_| task.status != ItemStatus::Pending);
        let member = worker.or(task.owner.as_ref()).cloned().unwrap_or_else(|| "-".to_owned());
        [task.id.to_string(), task.status.to_string(), member, text::one_line(&task.text, 60)]
    };
    aligned(["ID", "STATUS", "MEMBER", "TASK"], tasks.iter().map(row))
}
