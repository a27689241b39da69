//! A workflow in a thread of its own.

use std::path::PathBuf;
use std::rc::Rc;

use serde_json::json;
use twilight_http::routing::Route;
use twilight_model::channel::ChannelType;

use super::access::Visitor;
use super::commands::Options;
use super::kept::Room;
use super::workspace::Workspace;
use super::{Bot, split};
use crate::host::Request;
use crate::model::{Command, Context, Result};

const LONGEST_NAME: usize = 100;
const ARCHIVE_MINUTES: u32 = 1440;

impl Bot {
    pub(super) async fn open_thread(
        self: &Rc<Self>,
        visitor: &Visitor,
        workflow: &str,
        subject: &str,
        options: &Options<'_>,
    ) -> Result<String> {
        let agents = options
            .text("agents")
            .map(|list| list.split([',', ' ']).filter(|agent| !agent.is_empty()).collect::<Vec<_>>().join(","));
        let given = [
            ("agents", agents),
            ("judge", options.text("judge").map(str::to_owned)),
            ("rounds", options.number("rounds").map(|rounds| rounds.to_string())),
        ];
        let request = Request::new(workflow).argument(subject);
        let request = given.into_iter().fold(request, |request, (name, value)| {
            value.into_iter().fold(request, |request, value| request.option(name, value))
        });
        // The run first, so that a mistake in the command leaves no empty thread.
        let mut handle = self.start(request, &self.folder_for(visitor)?).await?;

        let name = self.rest.secrets.masked(&format!("{workflow}: {}", handle.spec.title));
        let wanted = json!({"name": split::head(&name, LONGEST_NAME), "type": ChannelType::PublicThread, "auto_archive_duration": ARCHIVE_MINUTES});
        let made = self
            .rest
            .make(Route::CreateThread { channel_id: visitor.channel.get() }, &wanted)
            .await
            .cannot("make a thread");
        match made.and_then(|thread| self.show_in(thread, &handle.spec.id).map(|()| thread)) {
            Ok(thread) => Ok(format!("It runs in <#{thread}>.")),
            Err(error) => {
                handle.send(Command::Interrupt).await;
                Err(error.hint("the bot needs Create Public Threads in this channel"))
            }
        }
    }

    /// The room's workspace, the project's, or else a folder for this channel.
    fn folder_for(&self, visitor: &Visitor) -> Result<PathBuf> {
        let workspace = match (self.kept.get::<Room>(visitor.channel)?, self.project_of(visitor)) {
            (Some(room), _) => room.workspace,
            (None, Ok(project)) => Workspace { dir: project.workspace, is_own: false },
            (None, Err(_)) => Workspace::make(self.locate(&visitor.channel.to_string(), false)?)?,
        };
        workspace.checked().map(PathBuf::from)
    }
}
