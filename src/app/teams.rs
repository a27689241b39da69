//! Teams, with their task lists and mailboxes.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use super::App;
use crate::config::{Agent, unknown};
use crate::model::{Error, Result};
use crate::store::{Item, Team};
use crate::workflow::{comma_separated, input};

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct CreateTeam {
    name: String,
    /// Agents, as in claude, codex:gpt-5 or fast:gemini:flash
    #[arg(required = true, value_delimiter = ',')]
    #[serde(deserialize_with = "comma_separated")]
    members: Vec<String>,
    /// Who moderates [default: one of the members]
    #[arg(long, alias = "lead", value_name = "AGENT")]
    moderator: Option<String>,
    /// Replace a team of that name
    #[arg(long)]
    #[serde(default)]
    force: bool,
}

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct AddTask {
    /// What to do, or - to read it from stdin
    text: String,
    /// Whose it is [default: the first member that is free]
    #[arg(long, value_name = "MEMBER")]
    to: Option<String>,
}

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct SendMessage {
    name: String,
    /// The message, or - to read it from stdin
    text: String,
    /// A member, or `user`
    #[arg(long, value_name = "MEMBER")]
    to: String,
    /// Who gets the reply
    #[arg(long, value_name = "MEMBER", default_value = Item::USER)]
    #[serde(default = "the_user")]
    from: String,
}

fn the_user() -> String {
    Item::USER.to_owned()
}

impl App {
    pub async fn create_team(&self, CreateTeam { name, members, moderator, force }: CreateTeam) -> Result<Team> {
        let team = Team { name, members, moderator, created: Timestamp::now() };
        self.check_team(&team)?;
        let saved = team.clone();
        if !self.with_store(move |store| store.save_team(&saved, force)).await? {
            return Err(Error::usage(format!("there is a team `{}` already", team.name)).hint("--force replaces it"));
        }
        Ok(team)
    }

    /// Returns what to tell the user.
    pub async fn destroy_team(&self, name: &str) -> Result<String> {
        let team = self.find_team(name).await?;
        self.with_store(move |store| store.remove_team(&team.name)).await?;
        Ok(format!("The team `{name}` is gone, with its tasks and messages. Its runs are kept.\n"))
    }

    pub async fn teams(&self) -> Result<Vec<Team>> {
        self.with_store(|store| store.teams()).await
    }

    pub async fn find_team(&self, name: &str) -> Result<Team> {
        let teams = self.teams().await?;
        let error = unknown("team", name, teams.iter().map(|team| &team.name));
        let error = if teams.is_empty() { error.hint("`magui team create NAME AGENT...` makes one") } else { error };
        teams.into_iter().find(|team| team.name.eq_ignore_ascii_case(name)).ok_or(error)
    }

    fn check_team(&self, team: &Team) -> Result<()> {
        if team.name.is_empty() || !team.name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
            return Err(
                Error::usage(format!("`{}` cannot be a team's name", team.name)).hint("use letters, digits, - and _")
            );
        }
        let config = self.config()?;
        team.members.iter().try_for_each(|member| config.agent(member).map(drop))?;
        let is_member = |name: &&String| {
            team.members.iter().any(|member| config.agent(member).is_ok_and(|agent| agent.spec.id == **name))
        };
        team.moderator.iter().filter(|name| !is_member(name)).try_for_each(|name| config.agent(name).map(drop))
    }

    pub async fn tasks(&self, team: &str) -> Result<Vec<Item>> {
        let team = self.find_team(team).await?;
        self.with_store(move |store| store.tasks(&team.name)).await
    }

    pub async fn find_task(&self, team: &str, id: i64) -> Result<Item> {
        let team = self.find_team(team).await?.name;
        self.tasks(&team).await?.into_iter().find(|task| task.id == id).ok_or_else(|| {
            Error::usage(format!("the team `{team}` has no task {id}"))
                .hint(format!("`magui team tasks {team}` lists them"))
        })
    }

    pub async fn add_task(&self, team: &str, AddTask { text, to }: AddTask) -> Result<Item> {
        let team = self.find_team(team).await?;
        let owner = to.map(|name| self.member(&team, &name)).transpose()?;
        let text = input::text("task", text, self)?;
        let name = team.name.clone();
        let id = self.with_store(move |store| store.add_item(&name, None, owner.as_deref(), None, &text)).await?;
        self.find_task(&team.name, id).await
    }

    pub async fn assign_task(&self, team: &str, id: i64, member: &str) -> Result<Item> {
        let team = self.find_team(team).await?;
        self.find_task(&team.name, id).await?;
        let name = team.name.clone();
        let owner = self.member(&team, member)?;
        let is_assigned = self.with_store(move |store| store.assign(&name, id, &owner)).await?;
        let task = self.find_task(&team.name, id).await?;
        if !is_assigned {
            return Err(
                Error::usage(format!("task {id} is {} already", task.status)).hint("add it again as a new task")
            );
        }
        Ok(task)
    }

    pub async fn remove_task(&self, team: &str, id: i64) -> Result<Item> {
        let task = self.find_task(team, id).await?;
        self.with_store(move |store| store.remove_item(id)).await?;
        Ok(task)
    }

    /// Returns the message's id.
    pub async fn send_message(&self, SendMessage { name, text, to, from }: SendMessage) -> Result<i64> {
        let team = self.find_team(&name).await?;
        let text = input::text("message", text, self)?;
        let from = self.mailbox(&team, &from)?;
        let to = self.mailbox(&team, &to)?;
        self.with_store(move |store| store.add_item(&team.name, Some(&from), Some(&to), None, &text)).await
    }

    pub async fn inbox(&self, team: &str, member: &str) -> Result<Vec<Item>> {
        let team = self.find_team(team).await?;
        let mailbox = self.mailbox(&team, member)?;
        self.with_store(move |store| store.inbox(&team.name, &mailbox)).await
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
