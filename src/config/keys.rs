use std::fmt;

use crokey::KeyCombination;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use strum::{EnumIter, EnumMessage, IntoEnumIterator, IntoStaticStr};

use super::file::KeyNames;
use crate::model::{Error, layouts};

/// What a key can do. The message is its default keys, and the documentation is its line in the help.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, EnumIter, EnumMessage, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    /// Continue to the next step; among free panes, type into the focused one
    #[strum(message = "c enter")]
    Continue,
    /// Steer everyone; on a result, ask for a change or more
    #[strum(message = "s")]
    Steer,
    /// Steer the focused panelist alone
    #[strum(message = "S")]
    SteerOne,
    /// Stop, with a summary
    #[strum(message = "x")]
    Stop,
    /// Edit the roles, the plan, the contract or the findings, or type an answer
    #[strum(message = "e i")]
    Edit,
    /// Retry an agent, recast the roles, restart a pane, or resume a run
    #[strum(message = "r")]
    Retry,
    /// Go on without those still working
    #[strum(message = "g")]
    GoOn,
    /// Hand a seat or a pane to another agent
    #[strum(message = "h")]
    HandOver,
    /// Allow what is asked: run, post, push or apply
    #[strum(message = "a")]
    Allow,
    /// Allow what is asked, and do not ask again in this run
    #[strum(message = "A")]
    AllowForRun,
    /// Allow what is asked, and do not ask again in this project
    #[strum(message = "P")]
    AllowForProject,
    /// Open a pull request for the finished work
    #[strum(message = "O")]
    PullRequest,
    /// Show the whole of a long question
    #[strum(message = "V")]
    Question,
    /// Refuse what is asked, or skip a question
    #[strum(message = "R")]
    Refuse,
    /// Dismiss the chosen finding, or bring it back
    #[strum(message = "D")]
    Dismiss,
    /// Give the chosen finding the next severity
    #[strum(message = "G")]
    Regrade,
    /// Take over the focused agent, or send it a message
    #[strum(message = "t")]
    TakeOver,
    /// Take the keyboard back from a pane; twice sends the key itself
    #[strum(message = "ctrl-] f12")]
    HandBack,
    /// Build what a finished discussion concluded, as a collab
    #[strum(message = "B")]
    Build,
    /// Add a pane
    #[strum(message = "o")]
    AddPane,
    /// Close the focused pane
    #[strum(message = "w")]
    ClosePane,
    /// Send one line to every pane
    #[strum(message = "b")]
    Broadcast,
    /// Focus the next pane; in the diff, show the next agent's work
    #[strum(message = "tab right")]
    NextPane,
    /// Focus the previous pane
    #[strum(message = "backtab left")]
    PreviousPane,
    /// Focus a pane by its number
    #[strum(message = "1 2 3 4 5 6 7 8 9")]
    Focus,
    /// Focus the moderator
    #[strum(message = "0 m")]
    FocusModerator,
    /// Zoom the focused pane, or hide the diff's list of files
    #[strum(message = "z")]
    Zoom,
    /// Change the layout of the panes or of the diff
    #[strum(message = "l")]
    Layout,
    /// Scroll up
    #[strum(message = "up k")]
    ScrollUp,
    /// Scroll down
    #[strum(message = "down j")]
    ScrollDown,
    /// Scroll up a page
    #[strum(message = "pageup")]
    PageUp,
    /// Scroll down a page
    #[strum(message = "pagedown space")]
    PageDown,
    /// Scroll to the start
    #[strum(message = "home")]
    Top,
    /// Go to the end of every pane, and follow the output
    #[strum(message = "end")]
    Bottom,
    /// Show the previous round, file of a diff, or failed tool call
    #[strum(message = "[")]
    Earlier,
    /// Show the next round, file or failed tool call
    #[strum(message = "]")]
    Later,
    /// Search the focused pane
    #[strum(message = "/")]
    Search,
    /// Go to the next match
    #[strum(message = "n")]
    NextMatch,
    /// Go to the previous match
    #[strum(message = "N")]
    PreviousMatch,
    /// Copy the selection, or else the whole answer
    #[strum(message = "y")]
    Copy,
    /// Save that to a file instead
    #[strum(message = "Y")]
    Save,
    /// Show the positions of every round
    #[strum(message = "p")]
    Positions,
    /// Switch the moderator's pane between its words and the table of findings or results
    #[strum(message = "f")]
    Table,
    /// Show the changes to files
    #[strum(message = "v")]
    Diff,
    /// Show the focused agent's tool calls, with their output
    #[strum(message = "C")]
    ToolCalls,
    /// Show the event log
    #[strum(message = "L")]
    Log,
    /// Choose a theme
    #[strum(message = "T")]
    Theme,
    /// Turn the mouse on or off
    #[strum(message = "M")]
    Mouse,
    /// Go to the inbox of all runs; the run goes on
    #[strum(message = "I")]
    Inbox,
    /// Go to the next run that needs you
    #[strum(message = "J")]
    NextRun,
    /// Detach; the run goes on
    #[strum(message = "d")]
    Detach,
    /// Leave; while a run is live, it asks whether to stop or detach
    #[strum(message = "q ctrl-c")]
    Leave,
    /// Go to the shell until `fg`; the run goes on
    #[strum(message = "ctrl-z")]
    Suspend,
    /// Search all actions by their words
    #[strum(message = ":")]
    Palette,
    /// Show the keys
    #[strum(message = "?")]
    Help,
    /// Close a box or a page, or clear the search and the selection
    #[strum(message = "esc")]
    Cancel,
    /// In the diff: comment on the line or the selection, or change its comment
    #[strum(message = "enter m")]
    Comment,
    /// In the diff: start or end a selection of lines
    #[strum(message = "V")]
    SelectLines,
    /// In the diff: delete the line's comment
    #[strum(message = "D delete")]
    DeleteComment,
    /// In the diff: send all comments, each to the agent that wrote its lines
    #[strum(message = "S")]
    SendComments,
    /// In the diff: open the line in $VISUAL or $EDITOR
    #[strum(message = "o")]
    OpenLine,
    /// In the diff: show only what has changed since your last look, or all again
    #[strum(message = "u")]
    SinceLastLook,
    /// In the diff: go to the previous change or comment
    #[strum(message = "{")]
    PreviousChange,
    /// In the diff: go to the next change or comment
    #[strum(message = "}")]
    NextChange,
    /// In the diff: move to the old side
    #[strum(message = "left")]
    OldSide,
    /// In the diff: move to the new side
    #[strum(message = "right")]
    NewSide,
    /// In the inbox: start a new run
    #[strum(message = "n")]
    NewRun,
    /// In the inbox: remove the chosen run
    #[strum(message = "D delete")]
    RemoveRun,
    /// In a box: send or choose
    #[strum(message = "enter")]
    Submit,
    /// In a question that takes several answers: tick or untick one
    #[strum(message = "space")]
    Toggle,
    /// In a box: start a new line
    #[strum(message = "alt-enter ctrl-j shift-enter")]
    NewLine,
    /// In a box: recall an earlier text, from the first line
    #[strum(message = "up ctrl-p")]
    Recall,
    /// In a box: recall a later text, from the last line
    #[strum(message = "down ctrl-n")]
    RecallLater,
    /// In a box: go on in $VISUAL or $EDITOR
    #[strum(message = "ctrl-g")]
    OwnEditor,
}

impl Action {
    pub fn description(self) -> &'static str {
        self.get_documentation().unwrap_or_default()
    }

    pub fn scope(self) -> Scope {
        match self {
            Self::Submit | Self::Toggle | Self::NewLine | Self::Recall | Self::RecallLater | Self::OwnEditor => {
                Scope::Box
            }
            Self::Comment
            | Self::SelectLines
            | Self::DeleteComment
            | Self::SendComments
            | Self::OpenLine
            | Self::SinceLastLook
            | Self::PreviousChange
            | Self::NextChange
            | Self::OldSide
            | Self::NewSide => Scope::Diff,
            Self::NewRun | Self::RemoveRun => Scope::Inbox,
            _ => Scope::Dashboard,
        }
    }
}

/// Where an action works. A key can have one use in each.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Dashboard,
    Diff,
    Inbox,
    Box,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key(KeyCode, KeyModifiers);

impl Key {
    fn parse(name: &str) -> Option<Self> {
        let capital = name.len() == 1 && name.starts_with(|c: char| c.is_ascii_uppercase());
        let name = if capital { format!("shift-{name}") } else { name.to_owned() };
        let combination = crokey::parse(&name).ok().filter(|combination| combination.is_ansi_compatible())?;
        Some(KeyEvent::new(*combination.codes.first(), combination.modifiers).into())
    }
}

impl From<KeyEvent> for Key {
    fn from(mut event: KeyEvent) -> Self {
        if let Some(latin) = event.code.as_char().and_then(layouts::latin) {
            event.code = KeyCode::Char(latin);
        }
        let KeyCombination { codes, modifiers } = event.into();
        match *codes.first() {
            // A terminal sends one byte for both.
            KeyCode::Char('5') if modifiers == KeyModifiers::CONTROL => Self(KeyCode::Char(']'), modifiers),
            KeyCode::BackTab => Self(KeyCode::BackTab, KeyModifiers::NONE),
            code => Self(code, modifiers),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            KeyCode::BackTab => f.write_str("Shift-Tab"),
            KeyCode::Char(letter) if self.1 == KeyModifiers::SHIFT => write!(f, "{letter}"),
            code => KeyCombination::new(code, self.1).fmt(f),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Keymap(IndexMap<Action, Vec<Key>>);

impl Keymap {
    /// The default keys, less those that the user has given another use.
    pub fn new(chosen: &IndexMap<Action, KeyNames>) -> Result<Self, (Action, Error)> {
        let defaults =
            |action: Action| action.get_message().unwrap_or_default().split(' ').filter_map(Key::parse).collect();
        let mut map: IndexMap<Action, Vec<Key>> = Action::iter().map(|action| (action, defaults(action))).collect();
        chosen.keys().for_each(|action| map[action].clear());
        for (&action, names) in chosen {
            let names = match names {
                KeyNames::One(name) => std::slice::from_ref(name),
                KeyNames::Many(names) => names,
            };
            for name in names {
                let unreadable = || {
                    Error::usage(format!("unknown key `{name}`"))
                        .hint("write keys like \"e\", \"E\", \"ctrl-s\", \"f2\" or \"pageup\"")
                };
                let key = Key::parse(name).ok_or_else(|| (action, unreadable()))?;
                for (other, keys) in
                    map.iter_mut().filter(|(other, keys)| other.scope() == action.scope() && keys.contains(&key))
                {
                    if chosen.contains_key(other) && *other != action {
                        return Err((
                            action,
                            Error::usage(format!("`{name}` is already the key for `{}`", <&str>::from(other))),
                        ));
                    }
                    keys.retain(|&kept| kept != key);
                }
                map[&action].push(key);
            }
        }
        Ok(Self(map))
    }

    pub fn keys(&self, action: Action) -> &[Key] {
        self.0.get(&action).map_or(&[], Vec::as_slice)
    }

    pub fn is(&self, key: Key, action: Action) -> bool {
        self.keys(action).contains(&key)
    }

    pub fn action(&self, key: Key) -> Option<Action> {
        self.action_in(Scope::Dashboard, key)
    }

    pub fn action_in(&self, scope: Scope, key: Key) -> Option<Action> {
        Action::iter().find(|&action| action.scope() == scope && self.is(key, action))
    }

    /// The key to show for an action. For `Focus` it is the range.
    pub fn label(&self, action: Action) -> Option<String> {
        match self.keys(action) {
            [first, .., last] if action == Action::Focus => Some(format!("{first}-{last}")),
            keys => keys.first().map(Key::to_string),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_key_parses_and_has_one_use() {
        let keymap = Keymap::new(&IndexMap::new()).unwrap();
        for action in Action::iter() {
            assert_eq!(keymap.keys(action).len(), action.get_message().unwrap().split(' ').count(), "{action:?}");
            assert!(
                keymap.keys(action).iter().all(|&key| keymap.action_in(action.scope(), key) == Some(action)),
                "{action:?}"
            );
        }
    }

    #[test]
    fn a_chosen_key_displaces_its_default_use() {
        let keymap = Keymap::new(&[(Action::Steer, KeyNames::One("e".into()))].into()).unwrap();
        assert_eq!(keymap.action(KeyEvent::from(KeyCode::Char('e')).into()), Some(Action::Steer));
        assert_eq!(keymap.action(KeyEvent::from(KeyCode::Char('s')).into()), None);
        assert_eq!(keymap.label(Action::Edit).as_deref(), Some("i"));
    }
}
