//! Buttons. Each carries all that it means in its id, so it still works after a restart.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use twilight_model::channel::message::component::{ButtonStyle, ComponentType, TextInputStyle};

use super::access::Visitor;
use super::kept::Feed;
use super::{Bot, digest, split};
use crate::model::{Choice, Command, Decision, Error, Event, Gate, Result, RunState, Steer};

const IN_A_ROW: usize = 5;
const LONGEST_LABEL: usize = 80;
const LONGEST_TYPED: usize = 4000;

#[derive(Clone, PartialEq)]
pub struct Button {
    label: String,
    /// `None` for one that only shows what was chosen.
    press: Option<Press>,
}

/// The run, and what to do to it. As JSON it fits in the 100 characters of a button's id.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Press(String, Act);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Act {
    /// With the digest of the gate's key.
    Decide(String, Choice),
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
        Self { label: split::head(&(first.to_uppercase() + rest), LONGEST_LABEL).to_owned(), press: None }
    }

    pub fn for_gate(run: &str, gate: &Gate) -> Vec<Self> {
        let fits_a_form = gate.draft.as_ref().is_none_or(|draft| split::length(draft) <= LONGEST_TYPED);
        let offers = gate.offers.iter().filter(|(choice, _)| *choice != Choice::Edit || fits_a_form);
        let mut buttons: Vec<Self> =
            offers.map(|(choice, label)| Self::new(label, run, Act::Decide(digest(&gate.key), *choice))).collect();
        if gate.steerable {
            buttons.insert(buttons.len().min(1), Self::new("Steer", run, Act::Steer));
        }
        buttons
    }

    fn as_json(&self) -> Value {
        let style = match self.press.as_ref().map(|Press(_, act)| act) {
            Some(Act::Decide(_, Choice::Continue | Choice::Allow | Choice::Finish) | Act::Resume) => {
                ButtonStyle::Success
            }
            Some(Act::Decide(_, Choice::Stop | Choice::Refuse) | Act::Stop | Act::Interrupt(_)) => ButtonStyle::Danger,
            _ => ButtonStyle::Secondary,
        };
        let (id, disabled) = (json!(self.press).to_string(), self.press.is_none());
        json!({"type": ComponentType::Button, "style": style, "label": self.label, "custom_id": id, "disabled": disabled})
    }
}

pub fn rows(buttons: &[Button]) -> Value {
    let row = |row: &[Button]| json!({"type": ComponentType::ActionRow, "components": Value::from_iter(row.iter().map(Button::as_json))});
    buttons.chunks(IN_A_ROW).map(row).collect()
}

fn stale() -> Error {
    Error::usage("that button is out of date")
}

fn open_gate<'a>(state: &'a RunState, named: &str) -> Option<&'a Gate> {
    state.gates.iter().find(|gate| digest(&gate.key) == named)
}

impl Bot {
    /// A button acts only on the run that is shown where it was pressed.
    pub(super) fn read_press(&self, visitor: &Visitor, id: &str) -> Result<Press> {
        let press: Press = serde_json::from_str(id).map_err(|_| stale())?;
        let is_here = |feed: &Feed| feed.channel == visitor.thread.unwrap_or(visitor.channel);
        self.kept.get(&press.0)?.filter(is_here).map(|_| press).ok_or_else(stale)
    }

    /// The form that a button opens, if it needs words.
    pub(super) fn form_for(&self, press @ Press(run, act): &Press) -> Option<Value> {
        let (title, label, draft) = match act {
            Act::Steer => ("Steer", "What should the agents take up next?", None),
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
        let input = json!({
            "type": ComponentType::TextInput, "custom_id": "text", "style": TextInputStyle::Paragraph,
            "max_length": LONGEST_TYPED, "value": draft,
        });
        let field = json!({"type": ComponentType::Label, "label": label, "component": input});
        Some(json!({"custom_id": json!(press).to_string(), "title": title, "components": [field]}))
    }

    pub(super) async fn press(
        self: &Rc<Self>,
        visitor: &Visitor,
        Press(run, act): Press,
        text: Option<String>,
    ) -> Result<()> {
        match act {
            Act::Decide(named, choice) => self.decide(visitor, &run, &named, Decision { choice, text }).await,
            Act::Steer => {
                let text =
                    text.filter(|text| !text.trim().is_empty()).ok_or_else(|| Error::usage("the steer is empty"))?;
                let mut handle = self.awake(&run).await?;
                if handle.state.upcoming.is_empty() && !handle.state.gates.iter().any(|gate| gate.steerable) {
                    return Err(Error::usage("no step is left that could take a steer"));
                }
                if let Some(gate) = handle.state.gates.iter().find(|gate| gate.steerable) {
                    self.deciders.borrow_mut().insert((run, gate.key.clone()), visitor.name.clone());
                }
                self.steer(&mut handle, Steer { text, to: None }).await
            }
            Act::Stop => self.stop(&run).await.map(drop),
            Act::Interrupt(step) => self.interrupt(Some(&run), Some(&step)).await.map(drop),
            Act::Resume => self.awake(&run).await.map(drop),
            Act::Again(number) => {
                let _turn = self.turn_in(visitor.channel).await;
                let room =
                    Some(self.room_of(visitor)?).filter(|room| room.run.as_ref() == Some(&run)).ok_or_else(stale)?;
                let state = self.hosting.service.open(&run).await?.state;
                let message = crate::workflow::room::last_message(&state, number).ok_or_else(stale)?;
                self.say_to_agent(&room, message).await.map(drop)
            }
        }
    }

    async fn decide(self: &Rc<Self>, visitor: &Visitor, run: &str, named: &str, decision: Decision) -> Result<()> {
        let mut handle = self.hosting.service.open(run).await?;
        let is_asked = |feed: Feed| {
            feed.questions.keys().any(|key| digest(key) == named && !handle.state.decisions.contains_key(key))
        };
        if !handle.state.is_live() && self.kept.get(run)?.is_some_and(is_asked) {
            handle = self.awake(run).await?;
            handle.until(|state| !state.gates.is_empty()).await;
        }
        let gate = open_gate(&handle.state, named)
            .filter(|gate| gate.label(decision.choice).is_some())
            .ok_or_else(stale)?
            .key
            .clone();
        let pressed = (run.to_owned(), gate.clone());
        self.deciders.borrow_mut().entry(pressed).or_insert_with(|| visitor.name.clone());
        handle.send(Command::Decide { gate: gate.clone(), decision: decision.clone() }).await;
        handle.until(|state| open_gate(state, named).is_none()).await;
        self.wake_relay(run);
        (handle.state.decisions.get(&gate) == Some(&decision))
            .then_some(())
            .ok_or_else(|| Error::usage("someone else answered first"))
    }
}
