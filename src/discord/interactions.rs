//! A command, a button or a form: it is acknowledged first, and dealt with after that.

use std::rc::Rc;

use futures_util::future::OptionFuture;
use twilight_model::application::interaction::modal::ModalInteractionComponent as Field;
use twilight_model::application::interaction::{Interaction, InteractionData};
use twilight_model::channel::message::MessageFlags;
use twilight_model::http::interaction::{InteractionResponseData, InteractionResponseType as Response};

use super::Bot;
use super::access::{Member, Rank};
use super::buttons::Press;
use super::render::error_text;
use crate::model::{Context, Error, Result};

impl Bot {
    pub(super) async fn on_interaction(self: Rc<Self>, interaction: Interaction) -> Result<()> {
        let member =
            Member::of_interaction(&interaction).ok_or_else(|| Error::usage("this bot works only in a server"));
        let (id, typed, picked) = match &interaction.data {
            Some(InteractionData::MessageComponent(button)) => (&button.custom_id, None, &button.values[..]),
            Some(InteractionData::ModalSubmit(form)) => {
                (&form.custom_id, Some(form.components.iter().map(typed_in).collect::<String>()), &[][..])
            }
            Some(InteractionData::ApplicationCommand(command)) => {
                let thinking = InteractionResponseData { flags: Some(MessageFlags::EPHEMERAL), ..Default::default() };
                let acknowledging =
                    self.rest.acknowledge(&interaction, Response::DeferredChannelMessageWithSource, Some(thinking));
                // An interruption must not wait for an upload.
                let queued = if command.name == "interrupt" { None } else { member.as_ref().ok() };
                let (acknowledged, turn) = tokio::join!(biased; acknowledging, OptionFuture::from(queued.map(|member| self.lock_channel(member.channel))));
                // Its user has been told that it failed, so it must not happen after all.
                acknowledged.cannot(format_args!("acknowledge /{}", command.name))?;
                let answer = async { self.run_command(&member?, command).await }
                    .await
                    .unwrap_or_else(|error| error_text(&error));
                drop(turn);
                return self
                    .rest
                    .reply(&interaction, &answer, true)
                    .await
                    .cannot(format_args!("answer /{} ({answer})", command.name));
            }
            _ => return Ok(()),
        };

        let admitted = member.and_then(|member| {
            self.require(&member, Rank::Member)?;
            Ok((self.read_press(&member, id)?, member))
        });
        if typed.is_none()
            && let Ok((press, _)) = &admitted
            && let Some(form) = self.form_for(press)
        {
            return self.rest.acknowledge(&interaction, Response::Modal, Some(form)).await.cannot("open a form");
        }
        self.rest
            .acknowledge(&interaction, Response::DeferredUpdateMessage, None)
            .await
            .cannot("acknowledge a button")?;
        let pressing = async {
            let (press, member): (Press, _) = admitted?;
            self.press(&member, press, typed, picked).await
        };
        match pressing.await {
            Ok(()) => Ok(()),
            Err(error) => self.rest.reply(&interaction, &error_text(&error), false).await.cannot("answer a button"),
        }
    }
}

fn typed_in(field: &Field) -> String {
    match field {
        Field::TextInput(input) => input.value.clone(),
        Field::Label(label) => typed_in(&label.component),
        Field::ActionRow(row) => row.components.iter().map(typed_in).collect(),
        _ => String::new(),
    }
}
