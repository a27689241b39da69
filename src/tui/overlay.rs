//! The boxes that open over the panes, and what keys do in them.

use crossterm::event::{Event, KeyModifiers};

use super::dashboard::Dashboard;
use super::editor::{COMPLETION_ACTIONS, Editor, Purpose};
use super::mentions::{self, Mentions};
use super::palette::Palette;
use crate::config::{Action, Theme};
use crate::host::ClientRequest;
use crate::host::ToClient;
use crate::model::{self, Choice, Command, Decision, PaneCommand, Program, Steer};

pub enum Overlay {
    /// Stop or detach?
    Leave,
    Editor(Box<Editor>),
    Picker(Picker),
    Palette(Box<Palette>),
}

pub struct Picker {
    pub title: String,
    pub choices: Vec<(String, Pick)>,
    pub selected: usize,
    /// To go back to, since a theme is shown as soon as it is pointed at.
    pub theme_before: Option<Theme>,
}

pub enum Pick {
    Send(Command),
    /// Ask for a command to run in a pane.
    Command {
        seat: Option<String>,
    },
    Theme(Theme),
    Tell(String),
}

impl Picker {
    pub fn new(title: &str, choices: Vec<(String, Pick)>) -> Self {
        Self { title: title.to_owned(), choices, selected: 0, theme_before: None }
    }
}

impl Overlay {
    pub async fn find_paths(&mut self) -> Option<()> {
        if let Self::Editor(editor) = self { editor.find_paths().await } else { None }
    }

    /// The keys for the footer.
    pub fn available_actions(&self) -> Vec<(Action, &str)> {
        match self {
            Self::Leave => vec![(Action::Stop, "stop"), (Action::Detach, "detach"), (Action::Cancel, "stay")],
            Self::Editor(editor) if editor.is_completing() => COMPLETION_ACTIONS.to_vec(),
            Self::Editor(editor) if editor.purpose == Purpose::Search => {
                vec![(Action::Submit, "keep"), (Action::Cancel, "cancel")]
            }
            Self::Editor(editor) if let Purpose::Row { action, .. } = &editor.purpose => {
                vec![(Action::Submit, &action.label), (Action::Cancel, "cancel")]
            }
            Self::Editor(editor) => vec![
                (Action::Submit, if matches!(editor.purpose, Purpose::Comment(_)) { "keep" } else { "send" }),
                (Action::Cancel, "cancel"),
                (Action::NewLine, "new line"),
                (Action::Recall, "history"),
                (Action::OwnEditor, "$EDITOR"),
            ],
            Self::Picker(_) | Self::Palette(_) => {
                vec![(Action::Submit, "choose"), (Action::ScrollDown, "next"), (Action::Cancel, "cancel")]
            }
        }
    }
}

impl Dashboard {
    pub fn open_editor(&mut self, title: &str, purpose: Purpose, text: &str) {
        let steers = self
            .view_model
            .records()
            .iter()
            .filter_map(
                |record| if let model::Event::Steered(steer) = &record.event { Some(steer.text.clone()) } else { None },
            )
            .collect();
        let history = if matches!(purpose, Purpose::Draft { .. } | Purpose::Answer { .. } | Purpose::Search) {
            vec![]
        } else {
            [steers, self.view_state.sent.clone()].concat()
        };
        let mentions = self.mentions_for(&purpose);
        let mut editor = Editor::new(title, purpose, text, history);
        editor.mentions = mentions;
        self.view_state.overlay = Some(Overlay::Editor(editor.into()));
    }

    fn mentions_for(&self, purpose: &Purpose) -> Option<Mentions> {
        let attaches = match purpose {
            Purpose::Steer { .. } | Purpose::Message { .. } => true,
            Purpose::Draft { gate } => {
                self.view_model.state().gates.iter().any(|open| open.key == *gate && open.takes_files())
            }
            Purpose::Answer { .. } | Purpose::Comment(_) | Purpose::Broadcast => false,
            Purpose::Row { .. } | Purpose::Command { .. } | Purpose::Search => return None,
        };
        Some(Mentions::new(&self.view_model.spec.dir, &self.settings.home, attaches))
    }

    pub fn take_in_overlay(&mut self, event: Event) {
        let Some(mut overlay) = self.view_state.overlay.take() else { return };
        let key = event.as_key_event();
        let keymap = self.settings.keymap.clone();
        let is = |action| key.is_some_and(|key| keymap.is(key.into(), action));
        let interrupt = is(Action::Leave) && key.is_some_and(|key| key.modifiers.contains(KeyModifiers::CONTROL));
        if let Overlay::Editor(editor) = &mut overlay
            && editor.intercept(&event, &keymap)
        {
            return self.view_state.overlay = Some(overlay);
        }
        if is(Action::Submit)
            && let Overlay::Editor(editor) = overlay
        {
            return self.attach_and_submit(editor);
        }
        match &mut overlay {
            Overlay::Leave if is(Action::Stop) || interrupt => {
                self.settings.leave_when_done = true;
                return self.send(Command::Stop);
            }
            Overlay::Leave if is(Action::Detach) => return self.leaving = Some(ToClient::Bye),
            _ if is(Action::Cancel) || interrupt => return self.cancel(overlay),
            Overlay::Editor(editor) if editor.purpose == Purpose::Search => {
                editor.take(event, &keymap);
                self.search_for(editor.text());
            }
            Overlay::Editor(editor) if is(Action::OwnEditor) => self.requests.push(ClientRequest::Edit(editor.text())),
            Overlay::Editor(editor) => editor.take(event, &keymap),
            Overlay::Picker(picker) if is(Action::Submit) => {
                return self.choose_pick(picker.choices.swap_remove(picker.selected).1, picker.theme_before.take());
            }
            Overlay::Picker(picker) => {
                let step = isize::from(is(Action::ScrollDown)) - isize::from(is(Action::ScrollUp));
                picker.selected = picker.selected.saturating_add_signed(step).min(picker.choices.len() - 1);
                if let Pick::Theme(theme) = &picker.choices[picker.selected].1 {
                    self.settings.theme = theme.clone();
                }
            }
            Overlay::Palette(palette) if is(Action::Submit) => {
                if let Some(action) = palette.chosen() {
                    return self.choose_action(action);
                }
            }
            Overlay::Palette(palette) => palette.take(event, &keymap),
            Overlay::Leave => {}
        }
        self.view_state.overlay = Some(overlay);
    }

    /// What the user wrote in their own editor, or why that failed.
    pub fn take_edited_text(&mut self, result: Result<String, String>) {
        self.stale = true;
        match (result, &mut self.view_state.overlay) {
            (Ok(text), Some(Overlay::Editor(editor))) => editor.replace(&text),
            (Ok(notice) | Err(notice), _) => self.tell(notice),
        }
    }

    fn cancel(&mut self, overlay: Overlay) {
        match overlay {
            Overlay::Picker(Picker { theme_before: Some(theme), .. }) => self.settings.theme = theme,
            Overlay::Editor(editor) if editor.purpose == Purpose::Search => self.view_state.search = None,
            // One slip of a finger must not lose what was typed.
            Overlay::Editor(editor) => self.view_state.sent.extend(Some(editor.text()).filter(|text| !text.is_empty())),
            _ => {}
        }
    }

    fn choose_pick(&mut self, pick: Pick, theme_before: Option<Theme>) {
        match pick {
            Pick::Send(command) => {
                self.keyboard.expects_pane = matches!(command, Command::Pane(PaneCommand::Start { .. }));
                self.send(command);
            }
            Pick::Command { seat } => self.open_editor("Command", Purpose::Command { seat }, ""),
            Pick::Theme(theme) => self.requests.push(ClientRequest::SaveTheme(theme.name)),
            Pick::Tell(notice) => {
                self.settings.theme = theme_before.unwrap_or_else(|| self.settings.theme.clone());
                self.tell(notice);
            }
        }
    }

    /// If a file is refused, the box comes back as it was.
    fn attach_and_submit(&mut self, editor: Box<Editor>) {
        let (text, paths) = (editor.text(), editor.attached());
        if paths.is_empty() {
            return self.submit(&editor, text);
        }
        let dir = self.view_model.spec.dir.clone();
        let folder = self.folder.clone();
        let attaching = async move { mentions::with_files(text, paths, &dir, &folder).await };
        self.jobs.start(attaching, move |dashboard, attached| match attached {
            Ok(text) => dashboard.submit(&editor, text),
            Err(error) => {
                dashboard.tell(format!("Not sent: {}.", error.message));
                if let Some(other) = dashboard.view_state.overlay.replace(Overlay::Editor(editor)) {
                    dashboard.cancel(other);
                }
            }
        });
    }

    fn submit(&mut self, editor: &Editor, text: String) {
        if matches!(editor.purpose, Purpose::Message { .. } | Purpose::Broadcast | Purpose::Command { .. })
            && !text.is_empty()
        {
            self.view_state.sent.push(text.clone());
        }
        match editor.purpose.clone() {
            Purpose::Search => {}
            Purpose::Comment(draft) => self.save_comment(draft, text),
            Purpose::Row { gate, action } if self.view_model.state().gates.iter().any(|open| open.key == gate) => {
                (self.control)(Command::Decide { gate, decision: action.decision_with(&text) })
            }
            Purpose::Row { .. } => self.tell("That question is no longer asked, so nothing was changed."),
            _ if text.is_empty() => {}
            Purpose::Steer { to } => _ = self.send_steers(vec![Steer::new(text, to)]),
            _ if !self.view_model.state().is_live() => self.tell("The run has ended, so that was not sent."),
            Purpose::Draft { gate } => {
                self.send(Command::Decide { gate, decision: Decision { choice: Choice::Edit, text: Some(text) } })
            }
            Purpose::Answer { gate } => self.send_answer(&gate, text),
            Purpose::Message { seat } => self.send(Command::Message { seat, text }),
            Purpose::Broadcast => self.broadcast(&text),
            Purpose::Command { seat } => self.choose_pick(
                Pick::Send(Command::Pane(PaneCommand::Start { seat, program: Program::Shell(text) })),
                None,
            ),
        }
    }
}
