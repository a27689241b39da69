//! The slash commands: what Discord is told of them, who may use each, and where each leads.

use std::rc::Rc;
use std::str::FromStr;

use serde::Serialize;
use strum::IntoEnumIterator;
use twilight_model::application::command::{
    self, CommandOption, CommandOptionChoice, CommandOptionChoiceValue, CommandOptionType as Kind, CommandType,
};
use twilight_model::application::interaction::InteractionContextType;
use twilight_model::application::interaction::application_command::{
    CommandData, CommandDataOption, CommandOptionValue,
};
use twilight_model::channel::{Attachment, ChannelType};
use twilight_model::guild::Permissions;

use super::access::{Member, Rank};
use super::files::FILE_OPTIONS;
use super::store::{Holder, Mode};
use super::{Bot, ChannelId};
use crate::model::{Error, Result};

struct Command {
    name: &'static str,
    rank: Rank,
    about: &'static str,
    options: Vec<CommandOption>,
}

#[rustfmt::skip]
fn commands() -> Vec<Command> {
    use Rank::{Manager, Member, Owner};
    let command = |name, rank, about, options: &[CommandOption]| Command { name, rank, about, options: options.to_vec() };
    let text = |name, about| option(Kind::String, name, about);
    let flag = |name, about| option(Kind::Boolean, name, about);
    let sub = |name, about, options: &[CommandOption]| CommandOption { options: Some(options.to_vec()), ..option(Kind::SubCommand, name, about) };
    let required = |option| CommandOption { required: Some(true), ..option };

    let name = || required(text("name", "2 to 31 letters, digits, - and _"));
    let modes = Mode::iter().map(|mode| choice(format!("{mode}: {}", mode.meaning()), mode.to_string()));
    let mode = CommandOption { choices: Some(modes.collect()), ..text("mode", "What the agent may do") };
    let holders = Holder::iter().map(|holder| choice(holder.to_string(), holder.to_string()));
    let entry = [
        required(CommandOption { choices: Some(holders.collect()), ..text("type", "What the value is") }),
        required(text("value", "A mention, or an id")),
    ];
    let category = CommandOption {
        channel_types: Some(vec![ChannelType::GuildCategory]),
        ..option(Kind::Channel, "category", "Where the channel goes")
    };
    let rounds = CommandOption {
        min_value: Some(command::CommandOptionValue::Integer(1)),
        ..option(Kind::Integer, "rounds", "End after this many rounds")
    };
    let agents = || text("agents", "Who takes part, as in claude,codex");
    let files = FILE_OPTIONS.map(|name| option(Kind::Attachment, name, "A text file or an image for the agents"));
    let with_files = |options: &[CommandOption]| [options, &files].concat();
    let force = || required(flag("force", "Yes, really"));
    let inherit = || flag("inherit", "Let the server's own permissions decide who sees it, and not the ACL");
    vec![
        command("new", Manager, "Make a room", &[
            name(), text("agent", "As in codex or claude:opus"), mode.clone(), text("path", "Its workspace, from the workspace root"),
            category, flag("autosend", "Send each message at once"), inherit(),
        ]),
        command("enter", Member, "Send the buffer to the agent", &[]),
        command("buffer", Member, "Show what waits to be sent", &[]),
        command("cancel", Member, "Empty the buffer", &[]),
        command("autosend", Member, "Send each message at once, or collect them", &[required(flag("on", "Send each at once"))]),
        command("interrupt", Member, "End the agent's turn now", &[]),
        command("status", Member, "Show this room's agent, mode, workspace and run", &[]),
        command("reset", Member, "Start a new conversation", &[]),
        command("agent", Manager, "Give the room to another agent", &[required(text("name", "As in codex or claude:opus"))]),
        command("mode", Manager, "Change what the agent may do", &[required(mode.clone())]),
        command("rename", Manager, "Rename this room", &[name()]),
        command("delete", Manager, "Delete this room and its channel", &[force(), flag("wipe", "Also delete the files that the bot made")]),
        command("rooms", Member, "List the rooms", &[]),
        command("project", Manager, "A category whose rooms share a workspace", &[
            sub("create", "Make a project", &[name(), text("dir", "Its workspace, from the workspace root"), mode, inherit()]),
            sub("list", "List the projects", &[]),
            sub("info", "Show this channel's project", &[]),
            sub("delete", "Delete this channel's project; its files stay", &[force(), flag("delete_rooms", "Also delete its rooms")]),
        ]),
        command("round-table", Member, "Have the agents discuss a topic, in a thread", &with_files(&[
            required(text("topic", "What to discuss")), rounds, agents(),
        ])),
        command("ask", Member, "Have every agent answer, in a thread", &with_files(&[
            required(text("question", "What to ask")), agents(), text("judge", "Who compares the answers"),
        ])),
        command("review-pr", Member, "Have the agents review a pull request, in a thread", &with_files(&[
            required(text("pr", "Its URL, or its number in the workspace's repository")), agents(),
        ])),
        command("acl", Owner, "Say who may use the bot", &[
            sub("add", "Let a user, a role or a channel in", &entry),
            sub("remove", "Take one off the list", &entry),
            sub("list", "Show the list", &[]),
        ]),
        command("help", Member, "Show the commands, modes and agents", &[]),
    ]
}

fn option(kind: Kind, name: &str, about: &str) -> CommandOption {
    CommandOption {
        kind,
        name: name.to_owned(),
        description: about.to_owned(),
        autocomplete: None,
        channel_types: None,
        choices: None,
        description_localizations: None,
        file_types: None,
        max_length: None,
        max_value: None,
        min_length: None,
        min_value: None,
        name_localizations: None,
        options: None,
        required: None,
    }
}

fn choice(name: String, value: String) -> CommandOptionChoice {
    CommandOptionChoice { name, name_localizations: None, value: CommandOptionChoiceValue::String(value) }
}

/// A command as it is registered. twilight's own type also has the fields that Discord fills in.
#[derive(Serialize)]
pub struct CommandDefinition {
    #[serde(rename = "type")]
    kind: CommandType,
    name: &'static str,
    description: &'static str,
    options: Vec<CommandOption>,
    contexts: [InteractionContextType; 1],
    default_member_permissions: Option<Permissions>,
}

pub fn definitions() -> Vec<CommandDefinition> {
    let define = |Command { name, rank, about, options }| CommandDefinition {
        kind: CommandType::ChatInput,
        name,
        description: about,
        options,
        contexts: [InteractionContextType::Guild],
        default_member_permissions: (rank == Rank::Manager).then_some(Permissions::MANAGE_CHANNELS),
    };
    commands().into_iter().map(define).collect()
}

/// What the user filled in.
pub struct Options<'a> {
    given: &'a [CommandDataOption],
    command: &'a CommandData,
}

impl Options<'_> {
    fn value(&self, name: &str) -> Option<&CommandOptionValue> {
        self.given.iter().find(|option| option.name == name).map(|option| &option.value)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        let CommandOptionValue::String(text) = self.value(name)? else { return None };
        Some(text.trim()).filter(|text| !text.is_empty())
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.text(name).ok_or_else(|| Error::usage(format!("`{name}` is empty")))
    }

    pub fn choice<T: FromStr + IntoEnumIterator + ToString>(&self, name: &str) -> Result<Option<T>> {
        let unknown = |text| crate::config::unknown(name, text, T::iter().map(|choice| choice.to_string()));
        self.text(name).map(|text| text.parse().map_err(|_| unknown(text))).transpose()
    }

    pub fn flag(&self, name: &str) -> bool {
        self.value(name) == Some(&CommandOptionValue::Boolean(true))
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        if let CommandOptionValue::Integer(number) = self.value(name)? { Some(*number) } else { None }
    }

    pub fn channel(&self, name: &str) -> Option<ChannelId> {
        if let CommandOptionValue::Channel(channel) = self.value(name)? { Some(*channel) } else { None }
    }

    pub fn attachment(&self, name: &str) -> Option<&Attachment> {
        let CommandOptionValue::Attachment(id) = self.value(name)? else { return None };
        self.command.resolved.as_ref()?.attachments.get(id)
    }

    /// A name that suits both a channel and a folder.
    pub fn name(&self) -> Result<String> {
        let name = self.required("name")?.to_lowercase();
        let is_plain =
            name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) && !name.starts_with(['-', '_']);
        if !is_plain || !(2..=31).contains(&name.len()) {
            return Err(Error::usage(format!("`{name}` cannot be a name"))
                .hint("use 2 to 31 letters, digits, - and _, and begin with a letter or a digit"));
        }
        Ok(name)
    }

    pub fn require_force(&self) -> Result<()> {
        self.flag("force").then_some(()).ok_or_else(|| Error::usage("nothing was deleted").hint("set `force` to True"))
    }
}

impl Bot {
    /// Returns the answer for the one who asked.
    pub(super) async fn run_command(self: &Rc<Self>, member: &Member, data: &CommandData) -> Result<String> {
        let rank = commands().into_iter().find(|command| command.name == data.name).map(|command| command.rank);
        self.require(member, rank.unwrap_or(Rank::Member))?;
        let (action, options) = match data.options.first() {
            Some(CommandDataOption { name, value: CommandOptionValue::SubCommand(inner) }) => {
                (&**name, &Options { given: inner, command: data })
            }
            _ => ("", &Options { given: &data.options, command: data }),
        };
        let room = || self.room_of(member);
        match (&*data.name, action) {
            ("new", _) => self.new_room(member, options).await,
            ("enter", _) => self.enter(&room()?).await,
            ("buffer", _) => Ok(room()?.describe_buffer()),
            ("cancel", _) => self.cancel(&room()?).await,
            ("autosend", _) => self.set_autosend(member, &room()?, options.flag("on")).await,
            ("interrupt", _) => self.interrupt(room()?.run.as_deref(), None).await,
            ("status", _) => self.status(&room()?).await,
            ("reset", _) => self.reset(member, &room()?).await,
            ("agent", _) => self.set_agent(member, &room()?, options.required("name")?).await,
            ("mode", _) => {
                self.set_mode(member, &room()?, self.chosen_mode(member, options)?.unwrap_or_default()).await
            }
            ("rename", _) => self.rename(&room()?, options.name()?).await,
            ("delete", _) => {
                options.require_force()?;
                self.delete_room(&room()?, options.flag("wipe")).await
            }
            ("rooms", _) => self.list_rooms(member),
            ("project", "create") => self.new_project(member, options).await,
            ("project", "list") => self.list_projects(member),
            ("project", "info") => self.describe_project(&self.project_of(member)?),
            ("project", "delete") => self.delete_project(member, options).await,
            ("round-table", _) => self.start_round_table(member, options).await,
            ("ask", _) => self.start_ask(member, options).await,
            ("review-pr", _) => self.start_review(member, options).await,
            ("acl", "add" | "remove") => self.change_acl(member, options, action == "add").await,
            ("acl", "list") => self.list_acl(),
            ("help", _) => self.help(),
            (name, _) => Err(Error::usage(format!("this bot has no `/{name}`")).hint("`/help` lists its commands")),
        }
    }

    fn help(&self) -> Result<String> {
        let mut help = "Each room is a channel with its own agent and workspace. What you write there collects in a \
            buffer, with any files, until `/enter` sends it.\n\n**Commands**"
            .to_owned();
        help.extend(commands().iter().map(|command| format!("\n`/{}` {}", command.name, command.about)));
        help += "\n\n**Modes**";
        help.extend(Mode::iter().map(|mode| format!("\n`{mode}` {}", mode.meaning())));
        let agents = self.config_in(&self.settings.root)?.installed_agents();
        let agents: Vec<String> = agents.iter().map(|agent| format!("`{}`", agent.spec.id)).collect();
        Ok(format!(
            "{help}\n\n**Agents**\n{}",
            if agents.is_empty() { "None is installed.".to_owned() } else { agents.join(", ") }
        ))
    }
}
