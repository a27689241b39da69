//! Buttons. Each carries all that it means in its id, so it still works after a restart.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use twilight_model::channel::message::component::{
    self, ActionRow, ButtonStyle, Component, Label, SelectMenu, SelectMenuOption, SelectMenuType, TextInput,
    TextInputStyle,
};
use twilight_model::http::interaction::InteractionResponseData;

use super::access::Member;
use super::secrets::masked_command;
use super::store::Feed;
use super::{Bot, MessageId, digest, split};
use crate::model::{BadReply, Choice, Decision, Error, Event, Gate, Question, Result, RunState, Steer, text};

const IN_A_ROW: usize = 5;
const MAX_LABEL: usize = 80;
const MAX_TYPED: usize = 4000;
const MAX_MENU_OPTIONS: usize = 25;
const MAX_OPTION_LENGTH: usize = 100;

#[derive(Clone, PartialEq)]
pub struct Button {
    label: String,
    /// `None` for one that only shows what was chosen.
    press: Option<Press>,
    /// It is a menu of this question's options, which takes a row of its own.
    menu: Option<Question>,
}

/// The run, and what to do to it. As JSON it fits in the 100 characters of a button's id.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Press(String, Act);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Act {
    /// With the digest of the gate's key.
    Decide(String, Choice),
    /// Choose from the menu of a question, with the digest of the gate's key.
    Pick(String),
    Steer,
    Stop,
    /// With the digest of the step's key.
    Interrupt(String),
    Resume,
    /// Send again what a room's turn of this number was sent.
    Again(u32),
}

impl Button {
    pub fn new(label: &str, run: &str, act: Act) -> Self {
        Self { press: Some(Press(run.to_owned(), act)), ..Self::spent(label) }
    }

    pub fn spent(label: &str) -> Self {
        let (first, rest) = label.split_at(label.ceil_char_boundary(1));
        Self { label: split::head(&(first.to_uppercase() + rest), MAX_LABEL).to_owned(), press: None, menu: None }
    }

    pub fn for_gate(run: &str, gate: &Gate) -> Vec<Self> {
        let fits_a_form = gate.draft.as_ref().is_none_or(|draft| split::length(draft) <= MAX_TYPED);
        let offers = gate.offers.iter().filter(|(choice, _)| *choice != Choice::Edit || fits_a_form);
        let mut buttons = vec![];
        if let Some(question) = gate.kind.question().filter(|question| !question.options.is_empty()) {
            let label = if question.multiple { "Choose one or more" } else { "Choose one" };
            buttons.push(Self { menu: Some(question.clone()), ..Self::new(label, run, Act::Pick(digest(&gate.key))) });
        }
        for (choice, label) in offers {
            let label = if *choice == Choice::Answer { "Type an answer" } else { label };
            buttons.push(Self::new(label, run, Act::Decide(digest(&gate.key), *choice)));
        }
        if gate.steerable {
            buttons.insert(buttons.len().min(1), Self::new("Steer", run, Act::Steer));
        }
        buttons
    }

    fn to_component(&self) -> Component {
        if let Some(question) = &self.menu {
            return self.to_menu(question);
        }
        let style = match self.press.as_ref().map(|Press(_, act)| act) {
            Some(Act::Decide(_, Choice::Continue | Choice::Allow | Choice::Finish) | Act::Resume) => {
                ButtonStyle::Success
            }
            Some(Act::Decide(_, Choice::Stop | Choice::Refuse) | Act::Stop | Act::Interrupt(_)) => ButtonStyle::Danger,
            _ => ButtonStyle::Secondary,
        };
        Component::Button(component::Button {
            style,
            label: Some(self.label.clone()),
            custom_id: Some(custom_id(self.press.as_ref())),
            disabled: self.press.is_none(),
            emoji: None,
            id: None,
            sku_id: None,
            url: None,
        })
    }

    fn to_menu(&self, question: &Question) -> Component {
        let fitted = |words: &str| {
            let line = text::one_line(&masked_command(words), MAX_OPTION_LENGTH);
            Some(split::head(&line, MAX_OPTION_LENGTH).to_owned()).filter(|line| !line.is_empty())
        };
        let mut options = vec![];
        for (index, option) in question.options.iter().take(MAX_MENU_OPTIONS).enumerate() {
            let label = fitted(&option.label).unwrap_or_else(|| format!("Option {}", index + 1));
            let description = fitted(&option.description);
            options.push(SelectMenuOption {
                label,
                value: index.to_string(),
                description,
                default: false,
                emoji: None,
            });
        }
        Component::SelectMenu(SelectMenu {
            kind: SelectMenuType::Text,
            custom_id: custom_id(self.press.as_ref()),
            placeholder: Some(self.label.clone()),
            max_values: Some(if question.multiple { options.len() as u8 } else { 1 }),
            options: Some(options),
            disabled: false,
            channel_types: None,
            default_values: None,
            id: None,
            min_values: None,
            required: None,
        })
    }
}

fn custom_id(press: Option<&Press>) -> String {
    serde_json::to_string(&press).expect("a press is plain data")
}

pub fn rows(buttons: &[Button]) -> Vec<Component> {
    let row = |row: &[Button]| {
        Component::ActionRow(ActionRow { components: row.iter().map(Button::to_component).collect(), id: None })
    };
    let groups = buttons.chunk_by(|a, b| a.menu.is_none() && b.menu.is_none());
    groups.flat_map(|group| group.chunks(IN_A_ROW)).map(row).collect()
}

fn stale() -> Error {
    Error::usage("that button is out of date")
}

fn open_gate<'a>(state: &'a RunState, named: &str) -> Option<&'a Gate> {
    state.gates.iter().find(|gate| digest(&gate.key) == named)
}

impl Bot {
    /// A button acts only on the run that is shown where it was pressed.
    pub(super) fn read_press(&self, member: &Member, id: &str) -> Result<Press> {
        let press: Press = serde_json::from_str(id).map_err(|_| stale())?;
        let is_here = |feed: &Feed| feed.channel == member.thread.unwrap_or(member.channel);
        self.store.get(&press.0)?.filter(is_here).map(|_| press).ok_or_else(stale)
    }

    /// The form that a button opens, if it needs words.
    pub(super) fn form_for(&self, press @ Press(run, act): &Press) -> Option<InteractionResponseData> {
        let (title, label, draft) = match act {
            Act::Steer => ("Steer", "What should the agents take up?", None),
            Act::Decide(_, Choice::Answer) => ("Answer", "Your answer to the agent's question", None),
            Act::Decide(named, Choice::Edit) => {
                let draft =
                    self.folder_of(run).read().ok()?.records.into_iter().find_map(|record| match record.event {
                        Event::GateOpened(gate) if digest(&gate.key) == *named => gate.draft,
                        _ => None,
                    });
                ("Edit", "Change this as you like", draft)
            }
            _ => return None,
        };
        #[expect(deprecated, reason = "the label is that of the component around it")]
        let input = Component::TextInput(TextInput {
            custom_id: "text".to_owned(),
            style: TextInputStyle::Paragraph,
            max_length: Some(MAX_TYPED as u16),
            value: draft,
            id: None,
            label: None,
            min_length: None,
            placeholder: None,
            required: None,
        });
        let field = Label { label: label.to_owned(), component: Box::new(input), description: None, id: None };
        Some(InteractionResponseData {
            custom_id: Some(custom_id(Some(press))),
            title: Some(title.to_owned()),
            components: Some(vec![Component::Label(field)]),
            ..InteractionResponseData::default()
        })
    }

    pub(super) async fn press(
        self: &Rc<Self>,
        member: &Member,
        Press(run, act): Press,
        text: Option<String>,
        picked: &[String],
    ) -> Result<()> {
        match act {
            Act::Pick(named) => {
                let state = self.hosting.app.open(&run).await?.state;
                let question = open_gate(&state, &named).and_then(|gate| gate.kind.question()).ok_or_else(stale)?;
                let answer = question.answer_with(picked.iter().filter_map(|index| index.parse().ok()));
                self.decide(member, &run, &named, Decision { choice: Choice::Answer, text: Some(answer) }).await
            }
            Act::Decide(named, choice) => self.decide(member, &run, &named, Decision { choice, text }).await,
            Act::Steer => {
                let text =
                    text.filter(|text| !text.trim().is_empty()).ok_or_else(|| Error::usage("the steer is empty"))?;
                let mut handle = self.awake(&run).await?;
                if !handle.state.takes_steers() && !handle.state.gates.iter().any(|gate| gate.steerable) {
                    return Err(Error::usage("no step is left that could take a steer"));
                }
                if let Some(gate) = handle.state.gates.iter().find(|gate| gate.steerable) {
                    self.deciders.borrow_mut().insert((run, gate.key.clone()), member.name.clone());
                }
                self.steer(&mut handle, Steer::new(text, None)).await
            }
            Act::Stop => self.stop(&run).await.map(drop),
            Act::Interrupt(step) => self.interrupt(Some(&run), Some(&step)).await.map(drop),
            Act::Resume => self.awake(&run).await.map(drop),
            Act::Again(number) => {
                let _lock = self.lock_channel(member.channel).await;
                let room =
                    Some(self.room_of(member)?).filter(|room| room.run.as_ref() == Some(&run)).ok_or_else(stale)?;
                let state = self.hosting.app.open(&run).await?.state;
                let message = crate::workflow::room::last_message(&state, number).ok_or_else(stale)?;
                self.say_to_agent(&room, message, vec![]).await.map(drop)
            }
        }
    }

    /// Takes a reply to the message of an agent's open question as its answer. Returns whether it was one.
    pub(super) async fn answer_by_reply(
        self: &Rc<Self>,
        member: &Member,
        run: &str,
        replied_to: MessageId,
        answer: &str,
    ) -> Result<bool> {
        let asked = self.store.get::<Feed>(run)?.map(|feed| feed.questions).unwrap_or_default();
        let Some((key, _)) = asked.iter().find(|(_, message)| **message == replied_to) else { return Ok(false) };
        let named = digest(key);
        let state = self.hosting.app.open(run).await?.state;
        if open_gate(&state, &named).and_then(|gate| gate.kind.question()).is_none() {
            return Ok(false);
        }
        self.decide(member, run, &named, Decision { choice: Choice::Answer, text: Some(answer.to_owned()) }).await?;
        Ok(true)
    }

    async fn decide(self: &Rc<Self>, member: &Member, run: &str, named: &str, decision: Decision) -> Result<()> {
        let mut handle = self.hosting.app.open(run).await?;
        let is_asked = |feed: Feed| {
            feed.questions.keys().any(|key| digest(key) == named && !handle.state.decisions.contains_key(key))
        };
        if !handle.state.is_live() && self.store.get(run)?.is_some_and(is_asked) {
            handle = self.awake(run).await?;
            handle.until(|state| !state.gates.is_empty()).await;
        }
        let gate = open_gate(&handle.state, named).ok_or_else(stale)?;
        let command = gate.decide(decision.choice, decision.text.clone()).map_err(|bad| match bad {
            BadReply::NotOffered => stale(),
            BadReply::NoText => Error::usage("the answer is empty"),
        })?;
        let gate = gate.key.clone();
        let pressed = (run.to_owned(), gate.clone());
        self.deciders.borrow_mut().entry(pressed).or_insert_with(|| member.name.clone());
        handle.send(command).await;
        handle.until(|state| open_gate(state, named).is_none()).await;
        self.wake_relay(run);
        (handle.state.decisions.get(&gate) == Some(&decision))
            .then_some(())
            .ok_or_else(|| Error::usage("someone else answered first"))
    }
}
