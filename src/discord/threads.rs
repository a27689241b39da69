//! A workflow in a thread of its own.

use std::path::PathBuf;
use std::rc::Rc;

use twilight_http::routing::Route;

use super::access::Member;
use super::channels::ChannelFields;
use super::commands::Options;
use super::store::Room;
use super::workspace::Workspace;
use super::{Bot, split};
use crate::app::Request;
use crate::model::{Command, Context, Result};
use crate::workflow::code::review_pr;
use crate::workflow::{ask, round_table};

const MAX_NAME: usize = 100;

impl Bot {
    pub(super) async fn start_round_table(self: &Rc<Self>, member: &Member, options: &Options<'_>) -> Result<String> {
        let topic = options.required("topic")?.to_owned();
        // A number that does not fit is refused as out of range.
        let rounds = options.number("rounds").map(|rounds| u32::try_from(rounds).unwrap_or(0));
        self.open_thread(member, Request::new(round_table::Params { topic, rounds, transcript_dir: None }), options)
            .await
    }

    pub(super) async fn start_ask(self: &Rc<Self>, member: &Member, options: &Options<'_>) -> Result<String> {
        let question = options.required("question")?.to_owned();
        let judge = options.text("judge").map(str::to_owned);
        self.open_thread(member, Request::new(ask::Params { question, judge, ..Default::default() }), options).await
    }

    pub(super) async fn start_review(self: &Rc<Self>, member: &Member, options: &Options<'_>) -> Result<String> {
        let pull = options.required("pr")?.to_owned();
        self.open_thread(member, Request::new(review_pr::PullParams { pull, ..Default::default() }), options).await
    }

    async fn open_thread(
        self: &Rc<Self>,
        member: &Member,
        mut request: Request,
        options: &Options<'_>,
    ) -> Result<String> {
        let workflow = request.params.workflow;
        let agents = options.text("agents").unwrap_or_default().split([',', ' ']);
        request.options.roster.agents = agents.filter(|agent| !agent.is_empty()).map(str::to_owned).collect();
        request.options.files.uploaded = self.download_files(options).await?;
        // The run first, so that a mistake in the command leaves no empty thread.
        let mut handle = self.start(request, &self.folder_for(member)?).await?;

        let name = self.rest.secrets.masked(&format!("{workflow}: {}", handle.spec.title));
        let wanted = ChannelFields::thread(split::head(&name, MAX_NAME));
        let made = self
            .rest
            .make(Route::CreateThread { channel_id: member.channel.get() }, &wanted)
            .await
            .cannot("make a thread");
        let shown = match made {
            Ok(thread) => self.show_in(thread, &handle.spec.id).await.map(|()| thread),
            Err(error) => Err(error),
        };
        match shown {
            Ok(thread) => Ok(format!("It runs in <#{thread}>.")),
            Err(error) => {
                handle.send(Command::Interrupt).await;
                Err(error.hint("the bot needs Create Public Threads in this channel"))
            }
        }
    }

    /// The room's workspace, the project's, or else a folder for this channel.
    fn folder_for(&self, member: &Member) -> Result<PathBuf> {
        let workspace = match (self.store.get::<Room>(member.channel)?, self.project_of(member)) {
            (Some(room), _) => room.workspace,
            (None, Ok(project)) => Workspace { dir: project.workspace, is_own: false },
            (None, Err(_)) => Workspace::make(self.locate(&member.channel.to_string(), false)?)?,
        };
        workspace.checked().map(PathBuf::from)
    }
}
