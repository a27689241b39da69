//! A project is a category whose rooms share a workspace.

use std::rc::Rc;

use twilight_model::channel::{Channel, ChannelType};

use super::Bot;
use super::access::Member;
use super::channels::ChannelFields;
use super::commands::Options;
use super::store::{Project, Room};
use super::workspace::Workspace;
use crate::model::{Error, Result, format};

impl Bot {
    pub(super) fn project_of(&self, member: &Member) -> Result<Project> {
        let project = member.category.map(|category| self.store.get(category)).transpose()?.flatten();
        project.ok_or_else(|| Error::usage("this channel is in no project").hint("use one in the project's category"))
    }

    pub(super) async fn new_project(&self, member: &Member, options: &Options<'_>) -> Result<String> {
        let name = options.name()?;
        let mode = self.chosen_mode(member, options)?.unwrap_or_default();
        if self.store.all::<Project>()?.iter().any(|project| project.guild == member.guild && project.name == name) {
            return Err(Error::usage(format!("there is a project `{name}` already")).hint("`/project list` shows it"));
        }
        let workspace = Workspace::make(self.locate(options.text("dir").unwrap_or(&name), self.is_owner(member))?)?.dir;
        let wanted = ChannelFields::category(&name);
        let category = self.make_channel(member, wanted, options).await?;
        let project = Project { category, guild: member.guild, name, workspace, mode };
        self.store.put(&project).await?;
        Ok(format!(
            "{}\nEach text channel that is made in its category becomes a room.",
            self.describe_project(&project)?
        ))
    }

    pub(super) async fn on_new_channel(self: Rc<Self>, channel: Channel) -> Result<()> {
        let (ChannelType::GuildText, Some(category)) = (channel.kind, channel.parent_id) else { return Ok(()) };
        let _lock = self.lock_channel(channel.id).await;
        let _creating_room = self.creating_room.lock().await;
        let (Some(project), None) = (self.store.get::<Project>(category)?, self.store.get::<Room>(channel.id)?) else {
            return Ok(());
        };
        let agent = self.agent_in(&project.workspace, None)?.spec.entry;
        let workspace = Workspace { dir: project.workspace, is_own: false };
        let room = Room::new(channel.id, project.guild, channel.name.unwrap_or_default(), agent, workspace);
        self.add_room(Room { mode: project.mode, project: Some(category), ..room }).await
    }

    fn rooms_in(&self, project: &Project) -> Result<Vec<Room>> {
        Ok(self.store.all::<Room>()?.into_iter().filter(|room| room.project == Some(project.category)).collect())
    }

    pub(super) fn describe_project(&self, project: &Project) -> Result<String> {
        let Project { name, workspace, mode, .. } = project;
        let rooms = self.rooms_in(project)?;
        let links: String = rooms.iter().map(|room| format!(" <#{}>", room.channel)).collect();
        Ok(format!(
            "**{name}** · `{}` · `{mode}` · {}{links}",
            workspace.display(),
            format::plural(rooms.len(), "room")
        ))
    }

    pub(super) fn list_projects(&self, member: &Member) -> Result<String> {
        let projects = self.store.all::<Project>()?.into_iter().filter(|project| project.guild == member.guild);
        let lines: String =
            projects.map(|project| Ok(format!("- {}\n", self.describe_project(&project)?))).collect::<Result<_>>()?;
        Ok(if lines.is_empty() { "There is no project yet. `/project create` makes one.".to_owned() } else { lines })
    }

    pub(super) async fn delete_project(self: &Rc<Self>, member: &Member, options: &Options<'_>) -> Result<String> {
        options.require_force()?;
        let project = self.project_of(member)?;
        if options.flag("delete_rooms") {
            for room in self.rooms_in(&project)? {
                self.delete_room(&room, false).await?;
            }
        }
        self.delete_channel(project.category).await?;
        self.store.remove::<Project>(project.category).await?;
        Ok(format!("The project `{}` is deleted. `{}` is kept.", project.name, project.workspace.display()))
    }
}
