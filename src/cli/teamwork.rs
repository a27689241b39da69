//! `magui team`.

use super::output::{SUCCESS, emit, emit_json, tell};
use super::start::{Start, start};
use crate::app::{AddTask, App, CreateTeam, SendMessage};
use crate::model::columns::aligned;
use crate::model::{Result, text};
use crate::print::lists;
use crate::store::{Item, ItemStatus};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Save a roster under a name, for --team
    Create(CreateTeam),
    /// List the teams
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Show one team
    Show {
        name: String,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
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
    Msg(SendMessage),
    /// Read a member's messages, or your own
    Inbox {
        name: String,
        #[arg(default_value = Item::USER)]
        member: String,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    #[command(flatten)]
    Start(Start<true>),
    /// Forget a team, with its tasks and messages
    Destroy { name: String },
}

#[derive(clap::Subcommand)]
pub enum TaskAction {
    /// List the tasks (the default)
    List,
    /// Add a task, and print its id
    Add(AddTask),
    /// Give a task to a member
    Assign { id: i64, member: String },
    /// Print a task with its result
    Show { id: i64 },
    /// Take a task off the list
    Remove { id: i64 },
}

pub async fn team(app: &App, command: Command) -> Result<u8> {
    match command {
        Command::Create(team) => emit(&lists::teams(vec![app.create_team(team).await?]))?,
        Command::List { json: true } => return emit_json(&app.teams().await?),
        Command::List { json: false } => emit(&lists::teams(app.teams().await?))?,
        Command::Show { name, json: true } => return emit_json(&app.find_team(&name).await?),
        Command::Show { name, json: false } => emit(&lists::teams(vec![app.find_team(&name).await?]))?,
        Command::Tasks { name, action, json } => {
            return tasks(app, &name, action.unwrap_or(TaskAction::List), json).await;
        }
        Command::Msg(message) => emit(&format!("{}\n", app.send_message(message).await?))?,
        Command::Inbox { name, member, json } => return inbox(&app.inbox(&name, &member).await?, json),
        Command::Start(Start { request, output }) => return start(app, *request, output).await,
        Command::Destroy { name } => tell(&app.destroy_team(&name).await?),
    }
    Ok(SUCCESS)
}

async fn tasks(app: &App, team: &str, action: TaskAction, json: bool) -> Result<u8> {
    let show = |task: &Item, told: String| {
        if json { emit_json(task) } else { emit(&text::printable(&told)).map(|()| SUCCESS) }
    };
    match action {
        TaskAction::List if json => emit_json(&app.tasks(team).await?),
        TaskAction::List => emit(&task_table(&app.tasks(team).await?)).map(|()| SUCCESS),
        TaskAction::Add(task) => {
            let task = app.add_task(team, task).await?;
            show(&task, format!("{}\n", task.id))
        }
        TaskAction::Assign { id, member } => {
            let task = app.assign_task(team, id, &member).await?;
            show(&task, task_table(std::slice::from_ref(&task)))
        }
        TaskAction::Show { id } => {
            let task = app.find_task(team, id).await?;
            let result = task.result.iter().map(|result| format!("\n{result}\n")).collect::<String>();
            show(&task, format!("{}\n{}\n{result}", task_table(std::slice::from_ref(&task)), task.text))
        }
        TaskAction::Remove { id } => show(&app.remove_task(team, id).await?, format!("Task {id} is off the list.\n")),
    }
}

fn inbox(mail: &[Item], json: bool) -> Result<u8> {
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
        format!("#{} from {}{remark}\n{body}", letter.id, text::printable(letter.sender.as_deref().unwrap_or_default()))
    };
    emit(&mail.iter().map(letter).collect::<Vec<_>>().join("\n")).map(|()| SUCCESS)
}

fn task_table(tasks: &[Item]) -> String {
    let row = |task: &Item| {
        let worker = if task.status != ItemStatus::Pending { task.worker.as_ref() } else { None };
        let member = worker.or(task.owner.as_ref()).cloned().unwrap_or_else(|| "-".to_owned());
        [task.id.to_string(), task.status.to_string(), member, text::one_line(&task.text, 60)]
    };
    aligned(["ID", "STATUS", "MEMBER", "TASK"], tasks.iter().map(row))
}
