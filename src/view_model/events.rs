//! What each event puts in the panes.

use super::{Kind, Pane, ViewModel};
use crate::model::{Event, Note, Record, Seat, Steer, Step};
use crate::term::TerminalSlot;

impl ViewModel {
    pub(super) fn show_event(&self, event: &Event) {
        let state = self.state();
        // A workflow with no moderator speaks in its first pane.
        let main_pane = state.seats.get_key_value(Seat::MODERATOR).or(state.seats.first()).map_or("", |(id, _)| id);
        let tell = |kind, text: &str| self.with_pane(main_pane, |pane| pane.tell(kind, text));
        let tell_steer = |steer: &Steer| {
            let to = steer.to.as_ref().map(|seat| format!(" to {}", state.label(seat))).unwrap_or_default();
            tell(Kind::Steer, &format!("You{to}: {}", steer.text));
        };
        let helped = |seat: &str| state.seats.get(seat).and_then(|held| held.seat.helps.as_deref());
        let unknown = |key: &str| Step { key: key.to_owned(), ..Step::default() };
        let step_at = |key: &str| state.steps.get(key).map_or_else(|| unknown(key), |open| open.step.clone());
        match event {
            Event::Seated(seat) if seat.helps.is_none() => {
                let mut panes = self.panes.borrow_mut();
                match panes.get_mut(&seat.id) {
                    Some(_) if state.free_panes => {}
                    Some(pane) => {
                        pane.model = None;
                        pane.tell(Kind::Notice, &format!("{} takes this seat.", seat.name));
                    }
                    None => {
                        let mut pane = Pane::new(seat.is_moderator(), TerminalSlot::new(self.shown.clone()));
                        // Notes on the roster come before there is a pane to put them in.
                        if panes.is_empty() {
                            state.warnings.iter().for_each(|warning| pane.tell(Kind::Warning, warning));
                        }
                        panes.insert(seat.id.clone(), pane);
                    }
                }
            }
            Event::CallStarted { step, seat } if let Some(team) = helped(seat) => {
                self.with_pane(team, |pane| pane.head(&step_at(step)))
            }
            Event::CallEnded(turn) if let Some(team) = helped(&turn.seat) => {
                let how = turn
                    .failure
                    .as_ref()
                    .map_or("drafted an answer".to_owned(), |failure| format!("failed: {failure}"));
                self.with_pane(team, |pane| {
                    pane.tell(Kind::Action, &format!("Copy {} {how}", turn.seat.rsplit('/').next().unwrap_or_default()))
                });
            }
            Event::CallStarted { step, seat } => self.with_pane(seat, |pane| pane.begin(&step_at(step))),
            Event::CallEnded(turn) => self.with_pane(&turn.seat, |pane| pane.end(turn, &step_at(&turn.step))),
            Event::ExecutionStarted { title, command } => self.with_pane(Seat::TESTS, |pane| {
                pane.feed.push(Kind::Heading, title);
                pane.feed.push(Kind::Action, command);
            }),
            Event::Executed { title, execution, .. } => self.with_pane(Seat::TESTS, |pane| {
                execution.output.lines().for_each(|line| pane.feed.push_joined(Kind::Console, line.to_owned(), None));
                let kind = if execution.passed() { Kind::Notice } else { Kind::Failure };
                pane.feed.push(kind, &format!("{}.", execution.summary(title)));
            }),
            Event::Noted { note: Note::Table(table), .. } => {
                for diff in table.rows.iter().filter_map(|row| row.diff.as_ref()) {
                    self.with_pane(&diff.seat, |pane| pane.show_changed_lines(&diff.patch));
                }
            }
            // A question that follows a diff is about it.
            Event::GateOpened(_)
                if let Some(Record { event: Event::Noted { note: Note::Diff(diff), .. }, .. }) =
                    self.records().last() =>
            {
                self.with_pane(main_pane, |pane| pane.show_diff(&diff.patch))
            }
            Event::AwaitingReset { seat, until } => {
                self.with_pane(seat, |pane| pane.tell(Kind::Notice, &state.seats[seat].wait_in_words(*until)))
            }
            Event::Unseated { seat } => _ = self.panes.borrow_mut().shift_remove(seat),
            Event::HandedBack { seat, .. } => {
                self.with_pane(seat, |pane| pane.tell(Kind::Notice, "You took this seat over, and handed it back."))
            }
            Event::Noted { note: Note::Message { seat, text }, .. } => {
                self.with_pane(seat, |pane| pane.tell(Kind::Steer, &format!("You: {text}")))
            }
            Event::Forked { from } => tell(Kind::Notice, &format!("Forked here from run {from}.")),
            Event::Steered(steer) => tell_steer(steer),
            Event::SteersGiven(given) => self.with_pane(&given.seat, |pane| {
                pane.take_steers(&given.said_before, &Steer::joined(state.steers_of(given)))
            }),
            Event::FollowedUp(follow_up) => {
                tell(Kind::Heading, &format!("Follow-up {}", state.follow_ups.len()));
                follow_up.steers.iter().for_each(tell_steer);
            }
            Event::Noted { note: Note::Say { title, markdown, .. }, .. } => {
                self.with_pane(main_pane, |pane| pane.say(title, markdown))
            }
            Event::Noted { note: Note::Sent(sent), .. } => {
                let files =
                    sent.files.iter().filter_map(|file| file.file_name()).map(|name| format!(" [{}]", name.display()));
                tell(Kind::Notice, &format!("Sent to the room: {}{}", sent.text, files.collect::<String>()));
            }
            Event::Noted { note: Note::Warning(warning), .. } => tell(Kind::Warning, warning),
            Event::Paused(_) | Event::Finished(_) => self.panes.borrow_mut().values_mut().for_each(Pane::close_calls),
            _ => {}
        }
    }
}
