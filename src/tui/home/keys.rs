//! What keys and the mouse do on the home screen.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use crossterm::event::{Event, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use super::form::FormAction;
use super::session::Flow;
use super::{Ending, Home, Message, Mode, Selection};
use crate::app::inbox::{Entry, next_in_need};
use crate::app::{App, RemoteUser, Remove, is_under_way};
use crate::config::{Action, Key};
use crate::model::{Choice, Decision, Gate, Result, Status, Steer, text};
use crate::store::RunSummary;
use crate::tui::available_actions::action_for;
use crate::tui::editor::Editor;
use crate::tui::mentions::{self, Mentions};

impl Home {
    pub(super) fn take(&mut self, event: Event) -> Flow {
        let key = event.as_key_event();
        if key.is_some_and(|key| key.kind == KeyEventKind::Release) {
            return Flow::Stay;
        }
        self.notice.take_if(|_| key.is_some());
        let keymap = self.settings.keymap.clone();
        let is = |action| key.is_some_and(|key| keymap.is(key.into(), action));
        let is_interrupt = is(Action::Leave) && key.is_some_and(|key| key.modifiers.contains(KeyModifiers::CONTROL));
        let is_cancelled = is(Action::Cancel) || is_interrupt;
        if let Mode::Write(editor) = &mut self.mode
            && editor.intercept(&event, &keymap)
        {
            return Flow::Stay;
        }
        match &mut self.mode {
            Mode::List => match event {
                Event::Key(key) => return self.take_in_list(key.into()),
                Event::Mouse(mouse) => self.take_mouse(mouse),
                _ => {}
            },
            Mode::Form if is_interrupt => return Flow::Leave(None),
            Mode::Form => match self.form.take(event, &keymap) {
                Ok(None) => {}
                Ok(Some(FormAction::Close)) => self.mode = Mode::List,
                Ok(Some(FormAction::Start(start))) => {
                    self.tell("Starting…");
                    return Flow::Leave(Some(Selection::Start(start)));
                }
                Err(error) => self.tell_error(&error),
            },
            Mode::Filter if is_cancelled => self.clear_filter(),
            Mode::Filter if is(Action::Submit) => self.mode = Mode::List,
            Mode::Filter if is(Action::Recall) => self.list.move_by(-1),
            Mode::Filter if is(Action::RecallLater) => self.list.move_by(1),
            Mode::Filter if is(Action::NewLine) => {}
            Mode::Filter => {
                self.list.filter.take(event, &keymap);
                self.list.apply_filter();
            }
            Mode::Confirm(..) | Mode::Write(_) if is_cancelled || is(Action::Submit) => self.close_box(!is_cancelled),
            Mode::Confirm(..) => {}
            Mode::Write(editor) => editor.take(event, &keymap),
        }
        Flow::Stay
    }

    fn take_in_list(&mut self, key: Key) -> Flow {
        let keymap = self.settings.keymap.clone();
        let is = |action| keymap.is(key, action);
        let page = self.list.places.len().max(1).cast_signed();
        if let Some(entry) = self.list.chosen().cloned() {
            if is(Action::Submit) && self.ticked().is_empty() {
                return Flow::Leave(Some(Selection::Open(entry.summary.run.clone())));
            }
            if self.take_for_gate(&entry, key) || self.take_for_run(&entry, key) {
                return Flow::Stay;
            }
        }
        match () {
            () if is(Action::NewRun) => self.open_form(),
            () if is(Action::Leave) => return Flow::Leave(None),
            () if is(Action::Search) => self.mode = Mode::Filter,
            () if is(Action::Cancel) && !self.ticked().is_empty() => self.ticked = None,
            () if is(Action::Cancel) => self.clear_filter(),
            () if is(Action::NextRun) => self.choose_next_in_need(),
            () if is(Action::ScrollUp) => self.list.move_by(-1),
            () if is(Action::ScrollDown) => self.list.move_by(1),
            () if is(Action::PageUp) => self.list.move_by(-page),
            () if is(Action::PageDown) => self.list.move_by(page),
            () if is(Action::Top) => self.list.choose(0),
            () if is(Action::Bottom) => self.list.choose(usize::MAX),
            () => {}
        }
        Flow::Stay
    }

    /// Returns whether the key answers the chosen run's question.
    fn take_for_gate(&mut self, entry: &Entry, key: Key) -> bool {
        let Some(gate) = entry.gate() else { return false };
        let keymap = self.settings.keymap.clone();
        let run = &entry.summary.run;
        let mut ticked = self.ticked();
        let digit = keymap.keys(Action::Focus).iter().position(|&bound| bound == key);
        let option = gate.kind.question().and_then(|question| digit.filter(|&digit| digit < question.options.len()));
        let answer_with = |chosen: Vec<usize>| gate.kind.question().map(|question| question.answer_with(chosen));
        if let Some(option) = option {
            if gate.kind.question().is_some_and(|question| question.multiple) {
                if !ticked.remove(&option) {
                    ticked.insert(option);
                }
                self.ticked = Some((run.clone(), gate.clone(), ticked));
            } else {
                self.answer(run, gate, Decision { choice: Choice::Answer, text: answer_with(vec![option]) });
            }
            return true;
        }
        let ticked_text = answer_with(ticked.into_iter().collect());
        if keymap.is(key, Action::Submit) {
            self.answer(run, gate, Decision { choice: Choice::Answer, text: ticked_text });
            return true;
        }
        let Some((choice, label)) = offers(gate).find(|(choice, _)| keymap.is(key, action_for(*choice))) else {
            return false;
        };
        let message = Message { run: run.clone(), answers: Some((gate.clone(), *choice)) };
        match choice {
            Choice::Answer => self.write(&gate.question, message, &ticked_text.unwrap_or_default()),
            Choice::Edit => self.write(&format!("Edit: {label}"), message, gate.draft.as_deref().unwrap_or_default()),
            _ => self.answer(run, gate, (*choice).into()),
        }
        true
    }

    /// Returns whether the key is for the chosen run.
    fn take_for_run(&mut self, entry: &Arc<Entry>, key: Key) -> bool {
        let keymap = &self.settings.keymap;
        let run = &entry.summary;
        let offered = run_actions(entry);
        let pressed = offered.iter().map(|(action, _)| *action).find(|&action| keymap.is(key, action));
        // To continue is to resume a run that has more to do, and else to follow up.
        let continued = offered.first().map(|(action, _)| *action).filter(|action| {
            keymap.is(key, Action::Continue)
                && (!is_under_way(run) || run.details.needs_resume)
                && matches!(action, Action::Retry | Action::Steer)
        });
        match pressed.or(continued) {
            Some(Action::Stop) => self.mode = Mode::Confirm(run.clone().into(), Ending::Stop),
            Some(Action::RemoveRun) => self.mode = Mode::Confirm(run.clone().into(), Ending::Remove),
            Some(Action::Steer) => {
                let verb = if is_under_way(run) { "Steer" } else { "Follow up" };
                self.write(&format!("{verb}: {}", run.title), Message { run: run.run.clone(), answers: None }, "");
            }
            Some(_) => {
                let id = run.run.clone();
                self.start_job(async move |app| app.resume(&id, true).await.map(|_| String::new()));
            }
            None if keymap.is(key, Action::RemoveRun) => self.tell("That run is under way. Stop it first."),
            None => return false,
        }
        true
    }

    fn take_mouse(&mut self, mouse: MouseEvent) {
        let under = self.list.places.iter().find(|(place, _)| place.contains((mouse.column, mouse.row).into()));
        match (mouse.kind, under.copied()) {
            (MouseEventKind::ScrollUp, _) => self.list.move_by(-1),
            (MouseEventKind::ScrollDown, _) => self.list.move_by(1),
            (MouseEventKind::Down(MouseButton::Left), Some((_, index))) => self.list.choose(index),
            _ => {}
        }
    }

    fn choose_next_in_need(&mut self) {
        let chosen = self.list.chosen().map_or("", |entry| &entry.summary.run);
        if let Some(next) = next_in_need(&self.list.all, chosen).cloned() {
            self.list.choose_run(&next.summary.run);
            self.clear_filter();
        }
    }

    fn clear_filter(&mut self) {
        self.mode = Mode::List;
        self.list.filter.replace("");
        self.list.apply_filter();
    }

    fn write(&mut self, title: &str, message: Message, text: &str) {
        let attaches =
            message.answers.as_ref().is_none_or(|(gate, choice)| *choice == Choice::Edit && gate.takes_files());
        let mut editor = Editor::new(&text::one_line(title, 200), message, "", self.history.clone());
        let dir = self.list.chosen().map(|entry| Path::new(&entry.summary.dir));
        editor.mentions = dir.map(|dir| Mentions::new(dir, &self.app.environment.home, attaches));
        editor.replace(text);
        self.mode = Mode::Write(editor.into());
    }

    fn close_box(&mut self, is_accepted: bool) {
        match std::mem::replace(&mut self.mode, Mode::List) {
            Mode::Confirm(run, ending) if is_accepted => self.end(*run, ending),
            Mode::Write(editor) if !editor.text().is_empty() => {
                self.history.push(editor.text());
                if is_accepted {
                    self.send(*editor);
                }
            }
            _ => {}
        }
    }

    fn send(&mut self, editor: Editor<Message>) {
        let (text, paths) = (editor.text(), editor.attached());
        let Message { run, answers } = editor.purpose;
        self.ticked.take_if(|_| answers.is_some());
        self.start_job(async move |app| {
            let folder = app.run_folders().folder(&run);
            let text = mentions::with_files(text, paths, &app.environment.dir, &folder).await?;
            match answers {
                Some((gate, choice)) => app.answer(&run, &gate, Decision { choice, text: Some(text) }).await?,
                None => app.tell(&run, vec![Steer::new(text, None)]).await?,
            }
            Ok(String::new())
        });
    }

    fn answer(&mut self, run: &str, gate: &Gate, decision: Decision) {
        let run = run.to_owned();
        let gate = gate.clone();
        self.ticked = None;
        self.start_job(async move |app| app.answer(&run, &gate, decision).await.map(|()| String::new()));
    }

    fn end(&mut self, RunSummary { run, .. }: RunSummary, ending: Ending) {
        self.start_job(async move |app| {
            let mut told = String::new();
            match ending {
                Ending::Stop => _ = app.stop(&run).await?,
                Ending::Remove => {
                    app.remove(Remove { runs: vec![run], older_than: None }, &mut |line| told.push_str(line)).await?;
                }
            }
            Ok(told)
        });
    }

    /// A job goes on while the user is elsewhere, so it can ask them nothing.
    pub(super) fn start_job(&mut self, job: impl AsyncFnOnce(App) -> Result<String> + 'static) {
        let user = Rc::new(RemoteUser::default());
        let app = self.app.with_user(user.clone());
        self.jobs.spawn_local(async move { job(app).await.map(|told| user.remarks.take() + &told) });
    }
}

/// The answers that have a key in the preview. A stop has its own, which asks first.
pub fn offers(gate: &Gate) -> impl Iterator<Item = &(Choice, String)> {
    gate.offers.iter().filter(|(choice, _)| *choice != Choice::Stop)
}

/// What can be done with a run besides answering it, with the words for each.
pub fn run_actions(entry: &Entry) -> Vec<(Action, &'static str)> {
    let run = &entry.summary;
    let is_under_way = is_under_way(run);
    let takes_text = entry.preview.as_ref().is_some_and(|preview| preview.takes_text);
    let actions = [
        (Action::Retry, "resume", run.resumable && !is_under_way || run.details.needs_resume),
        (Action::Steer, if is_under_way { "steer" } else { "follow up" }, takes_text),
        (Action::Stop, "stop", is_under_way || run.status == Status::Interrupted),
        (Action::RemoveRun, "remove", !entry.preview.as_ref().map_or(is_under_way, |preview| preview.is_live)),
    ];
    actions.into_iter().filter(|(.., is_offered)| *is_offered).map(|(action, words, _)| (action, words)).collect()
}
