//! The tools for magui's commands that are not workflows.

use schemars::JsonSchema;
use serde::Deserialize;

use super::results;
use super::tools::{Reply, Session, Tool};
use crate::app::{
    AddRemote, AddTask, App, Apply, Comments, Continue, CostQuery, CreateTeam, Fork, Remove, Resume, ResumeOptions,
    SendMessage, UndoDismissal, WhichRun,
};
use crate::model::Result;
use crate::print;
use crate::store::Item;
use crate::workflow::Effect::{Adds, Changes, ReadOnly};
use crate::workflow::Limits;
use crate::workflow::Reach;

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

#[derive(Deserialize, JsonSchema)]
struct CarryOn<P> {
    #[serde(flatten)]
    params: P,
    #[serde(flatten)]
    limits: Limits,
    #[serde(flatten)]
    session: Session,
}

#[derive(Deserialize, JsonSchema)]
struct AgentsQuery {
    /// List the models that each agent offers
    #[serde(default)]
    models: bool,
}

#[derive(Deserialize, JsonSchema)]
struct WhichTeam {
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct WhichTask {
    name: String,
    id: i64,
}

#[derive(Deserialize, JsonSchema)]
struct NewTask {
    name: String,
    #[serde(flatten)]
    task: AddTask,
}

#[derive(Deserialize, JsonSchema)]
struct Assignment {
    name: String,
    id: i64,
    member: String,
}

#[derive(Deserialize, JsonSchema)]
struct WhichInbox {
    name: String,
    member: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct NewRemote {
    #[serde(flatten)]
    remote: AddRemote,
    /// The agent's bearer token
    #[serde(default)]
    token: String,
}

#[derive(Deserialize, JsonSchema)]
struct WhichRemote {
    /// The remote's name
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct WhichCard {
    /// A remote's name, or any A2A agent's URL
    remote: String,
}

pub fn tools() -> impl Iterator<Item = Tool> {
    [run_tools(), dismissal_tools(), health_tools(), team_tools(), spending_tools(), remote_tools()]
        .into_iter()
        .flatten()
}

fn run_tools() -> Vec<Tool> {
    let apply = async |app: &App, apply: Apply| app.apply(&apply).await.map(Reply::Text);
    let runs = async |app: &App, _: Nothing| Reply::json(&app.runs().await?);
    let about_rm = "Delete runs, and their messages in sessions; work that is on no branch yet is first put on one";
    let about_fork = "Go back to a round of a round table, as a new run; what came before is not paid for again";
    let about_continue =
        "Follow up on a finished run, with the same agents: another question or round, or a change to its result";
    let about_comment = "Ask for changes with comments on lines of a run's diff; each goes to the agent that wrote it";
    vec![
        Tool::new("continue", about_continue, Changes, follow_up).waiting(),
        Tool::new("comment", about_comment, Changes, comment).waiting(),
        Tool::new("apply", "Put the work of a finished run into your files", Changes, apply).local(),
        Tool::new("rm", about_rm, Changes, remove).local(),
        Tool::new("fork", about_fork, Adds, fork).waiting(),
        Tool::new("runs", "List the runs, newest first", ReadOnly, runs).local(),
        Tool::new("show", "Print every turn of a run, and its result", ReadOnly, show).local(),
        Tool::new("resume", "Carry on a run that was interrupted, failed or ran out of budget", Changes, resume)
            .waiting(),
    ]
}

async fn remove(app: &App, which: Remove) -> Result<Reply> {
    let mut report = String::new();
    for error in app.remove(which, &mut |line| report += line).await? {
        app.user.notify(&print::error(&error));
    }
    Ok(Reply::Text(report))
}

async fn fork(app: &App, CarryOn { params, limits, session }: CarryOn<Fork>) -> Result<Reply> {
    let app = session.enter(app)?;
    let found = app.fork(params, false).await?;
    let budget = limits.budget().or(app.config()?.budget());
    let options = ResumeOptions { attended: session.interactive, budget, ..ResumeOptions::default() };
    app.carry_on(found, options).await.map(Reply::from)
}

async fn follow_up(app: &App, CarryOn { params, limits, session }: CarryOn<Continue>) -> Result<Reply> {
    let app = session.enter(app)?;
    let (found, follow_up) = app.prepare_follow_up(params, Reach::WorkingFolder).await?;
    let budget = limits.budget();
    let options = ResumeOptions { attended: session.interactive, budget, follow_up, ..ResumeOptions::default() };
    app.carry_on(found, options).await.map(Reply::from)
}

async fn comment(app: &App, CarryOn { params, limits, session }: CarryOn<Comments>) -> Result<Reply> {
    let options = ResumeOptions { attended: session.interactive, budget: limits.budget(), ..ResumeOptions::default() };
    session.enter(app)?.comment(params, options).await.map(Reply::from)
}

async fn show(app: &App, which: WhichRun) -> Result<Reply> {
    let found = app.find_any(which.id.as_deref(), "show").await?;
    Reply::json(&results::without_tool_output(print::run_object(&found.stored.spec, &found.state)))
}

async fn resume(app: &App, CarryOn { params, limits, session }: CarryOn<Resume>) -> Result<Reply> {
    let app = session.enter(app)?;
    let found = app.find_resumable(params.run.id.as_deref()).await?;
    if !found.state.is_resumable() {
        let outcome = found.state.outcome.as_ref().filter(|outcome| !outcome.is_unresolved());
        return match outcome.and_then(|outcome| outcome.error.clone()) {
            Some(error) => Err(error),
            None => Reply::json(&print::run_object(&found.stored.spec, &found.state)),
        };
    }
    let timeout = params.timeout.map(f64::from);
    let options =
        ResumeOptions { attended: session.interactive, budget: limits.budget(), timeout, ..ResumeOptions::default() };
    app.carry_on(found, options).await.map(Reply::from)
}

fn dismissal_tools() -> Vec<Tool> {
    let list = async |app: &App, _: Nothing| Reply::json(&app.dismissals().await?);
    let undo = async |app: &App, which: UndoDismissal| app.undo_dismissal(which).await.map(Reply::Text);
    let about = "List the findings that you dismissed with a reason, which reviews do not raise again";
    vec![
        Tool::new("dismissals", about, ReadOnly, list).local(),
        Tool::new("dismissals_undo", "Let reviews raise a dismissed finding again", Changes, undo).local(),
    ]
}

fn health_tools() -> Vec<Tool> {
    let agents = async |app: &App, AgentsQuery { models }: AgentsQuery| {
        if models { Reply::json(&app.all_models().await?) } else { Reply::json(&app.examine().await?.agents) }
    };
    let status = async |app: &App, _: Nothing| Reply::json(&app.status().await?);
    // Never live, since it is offered as a free call that changes nothing.
    let doctor = async |app: &App, _: Nothing| Ok(Reply::Text(print::health::diagnosis(&app.diagnose(false).await?)));
    vec![
        Tool::new("agents", "List every agent: installed, version, login", ReadOnly, agents),
        Tool::new("status", "Show the roster, quotas and recent runs", ReadOnly, status),
        Tool::new("doctor", "Find what is wrong and say how to fix it; exits 1 if anything is", ReadOnly, doctor),
    ]
}

fn team_tools() -> Vec<Tool> {
    let create =
        async |app: &App, team: CreateTeam| Ok(Reply::Text(print::lists::teams(vec![app.create_team(team).await?])));
    let list = async |app: &App, _: Nothing| Reply::json(&app.teams().await?);
    let show = async |app: &App, team: WhichTeam| Reply::json(&app.find_team(&team.name).await?);
    let tasks = async |app: &App, team: WhichTeam| Reply::json(&app.tasks(&team.name).await?);
    let add = async |app: &App, new: NewTask| Reply::json(&app.add_task(&new.name, new.task).await?);
    let assign = async |app: &App, to: Assignment| Reply::json(&app.assign_task(&to.name, to.id, &to.member).await?);
    let task = async |app: &App, task: WhichTask| Reply::json(&app.find_task(&task.name, task.id).await?);
    let remove = async |app: &App, task: WhichTask| Reply::json(&app.remove_task(&task.name, task.id).await?);
    let message = async |app: &App, message: SendMessage| Reply::json(&app.send_message(message).await?);
    let inbox = async |app: &App, inbox: WhichInbox| {
        Reply::json(&app.inbox(&inbox.name, inbox.member.as_deref().unwrap_or(Item::USER)).await?)
    };
    let destroy = async |app: &App, team: WhichTeam| app.destroy_team(&team.name).await.map(Reply::Text);
    vec![
        Tool::new("team_create", "Save a roster under a name, for --team", Changes, create).local(),
        Tool::new("team_list", "List the teams", ReadOnly, list).local(),
        Tool::new("team_show", "Show one team", ReadOnly, show).local(),
        Tool::new("team_tasks_list", "List the tasks (the default)", ReadOnly, tasks).local(),
        Tool::new("team_tasks_add", "Add a task, and print its id", Changes, add),
        Tool::new("team_tasks_assign", "Give a task to a member", Changes, assign).local(),
        Tool::new("team_tasks_show", "Print a task with its result", ReadOnly, task).local(),
        Tool::new("team_tasks_remove", "Take a task off the list", Changes, remove).local(),
        Tool::new("team_msg", "Put a message in a member's inbox", Adds, message).local(),
        Tool::new("team_inbox", "Read a member's messages, or your own", ReadOnly, inbox).local(),
        Tool::new("team_destroy", "Forget a team, with its tasks and messages", Changes, destroy).local(),
    ]
}

fn spending_tools() -> Vec<Tool> {
    let cost = async |app: &App, query: CostQuery| Reply::json(&app.cost(query).await?);
    let quota = async |app: &App, _: Nothing| Reply::json(&app.all_quotas().await?);
    vec![
        Tool::new("cost", "Add up calls, tokens and cost, and show quotas", ReadOnly, cost).local(),
        Tool::new("quota", "Show how much of each agent's quota is used", ReadOnly, quota).local(),
    ]
}

fn remote_tools() -> Vec<Tool> {
    let add = async |app: &App, NewRemote { remote, token }: NewRemote| {
        app.add_remote(remote, || Ok(token)).await.map(Reply::Text)
    };
    let list = async |app: &App, _: Nothing| Reply::json(&app.remotes()?);
    let remove = async |app: &App, remote: WhichRemote| app.remove_remote(&remote.name).map(Reply::Text);
    let card = async |app: &App, card: WhichCard| Reply::json(&app.remote_card(&card.remote).await?);
    vec![
        Tool::new("remote_add", "Give an A2A agent a name, under which it can take a seat", Changes, add),
        Tool::new("remote_list", "List the remotes", ReadOnly, list).local(),
        Tool::new("remote_remove", "Forget a remote and its token", Changes, remove).local(),
        Tool::new("remote_card", "Fetch an agent's card", ReadOnly, card),
    ]
}
