//! The header and the footer.

use std::collections::HashSet;

use jiff::Timestamp;
use ratatui::layout::Rect;
use ratatui::widgets::Widget;

use super::{Words, line, width, words};
use crate::config::{Action, Keymap, ThemeRole};
use crate::model::{Status, format};
use crate::tui::dashboard::Dashboard;
use crate::tui::pages::Subject;
use crate::tui::table::rows_in;
use crate::view_model::Doing;

/// The title keeps this much, before the figures beside it give way.
const MIN_TITLE_COLUMNS: usize = 26;

impl Dashboard {
    pub fn draw_header(&mut self, area: Rect) {
        let spec = &self.view_model.spec;
        let state = self.view_model.state();
        let room = usize::from(area.width);
        let (status, role) = match state.shown_status() {
            Status::Running if state.free_panes => (format::plural(state.seats.len(), "pane"), ThemeRole::Muted),
            Status::Running if state.stop_pending => ("● stopping".to_owned(), ThemeRole::Warning),
            Status::Running => {
                (format!("● {}", state.phases.last().map_or("running", String::as_str)), ThemeRole::Busy)
            }
            Status::Waiting if let Some(until) = state.waits_until() => {
                let resume = if state.is_live() { "" } else { ", needs a resume" };
                (format!("‖ waiting until {}{resume}", format::upcoming(until)), ThemeRole::Warning)
            }
            status => super::status::of_run(status, state.is_unresolved()),
        };
        let hidden = self.view_model.panes().len().saturating_sub(self.view_state.arrangement.seats_shown());
        let hidden = (hidden > 0 && self.view_state.page.is_none()).then(|| format!("{hidden} hidden"));
        let clock = (!state.free_panes).then(|| format::clock(state.elapsed_seconds(Timestamp::now())));
        let figures = hidden.into_iter().chain(clock).chain(format::usage(state.usage));
        let mut right: Words = [(status, role)]
            .into_iter()
            .chain(figures.map(|figure| (format!(" · {figure}"), ThemeRole::Muted)))
            .collect();

        let mut left = words(" magui ", ThemeRole::Bar);
        left.extend(self.others_in_need_words());
        left.extend(spec.demo.then(|| (" DEMO: no model called ·".to_owned(), ThemeRole::Warning)));
        left.extend(spec.web.then(|| (" web on ·".to_owned(), ThemeRole::Warning)));
        while right.len() > 1 && width(&left) + MIN_TITLE_COLUMNS + width(&right) > room {
            right.pop();
        }
        let spare = room.saturating_sub(width(&right) + 2);
        let title = words(format!(" {}", state.title(spec)), ThemeRole::Heading);
        let workflow = words(format!(" {} ·", spec.workflow), ThemeRole::Muted);
        if width(&left) + width(&workflow) + width(&title).min(2 * MIN_TITLE_COLUMNS) <= spare {
            left.extend(workflow);
        }
        line(&[left, title].concat(), spare, &self.settings.theme).render(area, &mut self.buffer);
        line(&right, room, &self.settings.theme)
            .right_aligned()
            .render(Rect { width: area.width - 1, ..area }, &mut self.buffer);
    }

    fn others_in_need_words(&self) -> Words {
        let others = match self.others_in_need {
            0 => return vec![],
            1 => " ◆ 1 other needs you".to_owned(),
            count => format!(" ◆ {count} others need you"),
        };
        let key = self.settings.keymap.label(Action::NextRun).map(|key| (format!(" ({key})"), ThemeRole::Key));
        [(others, ThemeRole::Accent)].into_iter().chain(key).chain([(" ·".to_owned(), ThemeRole::Muted)]).collect()
    }

    pub fn draw_footer(&mut self, area: Rect) {
        let state = self.view_model.state();
        let view_state = &self.view_state;
        let owned = |actions: &[(Action, &str)]| {
            actions.iter().map(|&(action, label)| (action, label.to_owned())).collect::<Vec<_>>()
        };
        let zoom = (Action::Zoom, if view_state.zoomed { "unzoom" } else { "zoom" });
        let palette = (Action::Palette, "actions");
        let help = (Action::Help, "help");
        // Whoever came from the inbox always sees the way back, and has no use for the other ways out.
        let inbox = (Action::Inbox, "inbox");
        let (back, detach, leave) = if self.settings.returns_to_inbox {
            (owned(&[inbox]), (Action::Detach, ""), (Action::Leave, ""))
        } else {
            (vec![], (Action::Detach, "detach"), (Action::Leave, "leave"))
        };
        let is_taken_over =
            self.keyboard.seat().is_some_and(|seat| state.seats.get(seat).is_some_and(|held| held.taken_over));
        let reading = match (&view_state.search, &view_state.page, &view_state.browsing) {
            (Some(search), ..) if search.current.is_none() => {
                owned(&[(Action::Cancel, &format!("clear: no \"{}\" here", search.needle))])
            }
            (Some(_), ..) => {
                owned(&[(Action::NextMatch, "next"), (Action::PreviousMatch, "previous"), (Action::Cancel, "clear")])
            }
            (_, Some(page), _) if page.subject == Subject::Calls => owned(&[
                (Action::Cancel, "close"),
                (Action::ScrollUp, "previous"),
                (Action::ScrollDown, "next"),
                (Action::Earlier, "failed call"),
                (Action::PageDown, "more"),
            ]),
            (_, Some(_), _) => {
                owned(&[(Action::Cancel, "close"), (Action::PageDown, "more"), (Action::Search, "search")])
            }
            (.., Some(step)) => owned(&[
                (Action::Cancel, &format!("leave {}", step.replace('/', " "))),
                (Action::Earlier, "earlier"),
                (Action::Later, "later"),
            ]),
            _ => self.key_to_diff(),
        };
        let table = match () {
            () if rows_in(&state) == 0 || view_state.page.is_some() => vec![],
            () if self.is_in_table() => owned(&[(Action::ScrollDown, "next"), (Action::Table, "hide table")]),
            () if view_state.table.is_shown => owned(&[(Action::FocusModerator, "table")]),
            () => state.table.iter().map(|table| (Action::Table, table.name.clone())).collect(),
        };
        let has_calls = self.view_model.panes().get(&self.focus()).is_some_and(|pane| !pane.calls.is_empty());
        let calls = if has_calls { owned(&[(Action::ToolCalls, "calls")]) } else { vec![] };
        let (question, focus) = match self.open_question() {
            // The digits are the question's.
            Some((_, question)) if question.multiple => {
                (owned(&[(Action::Toggle, "tick"), (Action::Submit, "send")]), (Action::NextPane, "focus"))
            }
            Some(_) => (owned(&[(Action::Submit, "choose")]), (Action::NextPane, "focus")),
            None => (vec![], (Action::Focus, "focus")),
        };
        let actions = match &view_state.overlay {
            Some(overlay) => owned(&overlay.available_actions()),
            None if self.pane_has_keyboard() => {
                let words = if is_taken_over { "hand it back" } else { "magui's keys" };
                // Many keyboards cannot type the first.
                let other = self.settings.keymap.keys(Action::HandBack).get(1).map(|key| format!(" (or {key})"));
                vec![(Action::HandBack, format!("{words}{}", other.unwrap_or_default()))]
            }
            None if let Some(mut keys) = self.keys_in_diff() => {
                if view_state.search.is_some() {
                    keys.splice(..1, reading);
                }
                keys
            }
            None if state.is_live() => [
                back,
                question,
                reading,
                self.available_actions(),
                table,
                calls,
                owned(&[detach, palette, focus, zoom, (Action::Search, "search"), leave, inbox, help]),
            ]
            .concat(),
            None => [
                back,
                reading,
                owned(&[(Action::Retry, "resume")][..usize::from(state.is_resumable())]),
                self.follow_up_actions(),
                table,
                calls,
                owned(&[
                    leave,
                    palette,
                    focus,
                    zoom,
                    (Action::Earlier, "earlier"),
                    (Action::Search, "search"),
                    (Action::Copy, "copy"),
                    inbox,
                    help,
                ]),
            ]
            .concat(),
        };
        let mut words = keys(&actions, &self.settings.keymap, area.width.into());
        let need = self.view_model.panes().iter().find_map(|(seat, pane)| match pane.doing {
            Doing::NeedsUser(need) if state.is_running(seat) && view_state.overlay.is_none() => {
                Some(format!(" {} needs you to {need}:", state.seats[seat].seat.name))
            }
            _ => None,
        });
        words.splice(0..0, need.map(|need| (need, ThemeRole::Accent)));
        line(&words, area.width.into(), &self.settings.theme).render(area, &mut self.buffer);
    }

    /// A notice stands in place of the footer until the next key.
    pub fn draw_notice(&mut self, area: Rect) {
        let has_new_gate =
            |known: &mut Vec<String>| self.view_model.state().gates.iter().any(|gate| !known.contains(&gate.key));
        if self.view_state.gates_at_notice.take_if(has_new_gate).is_some() {
            self.view_state.notice = None;
        }
        if let Some(notice) = &self.view_state.notice {
            super::clear(&mut self.buffer, area, &self.settings.theme);
            line(&words(format!(" {notice}"), ThemeRole::Accent), area.width.into(), &self.settings.theme)
                .render(area, &mut self.buffer);
        }
    }
}

/// As many keys with their words as fit. The last one stays, since help leads to the rest.
pub fn keys(actions: &[(Action, String)], keymap: &Keymap, room: usize) -> Words {
    let mut shown = HashSet::new();
    let item = |(action, label): &(Action, String)| {
        let key = keymap.label(*action)?;
        let is_new = shown.insert(key.clone());
        is_new.then(|| vec![(format!(" {key}"), ThemeRole::Key), (format!(" {label} "), ThemeRole::Text)])
    };
    let mut items: Vec<Words> = actions.iter().filter(|(_, label)| !label.is_empty()).filter_map(item).collect();
    while items.len() > 2 && items.iter().map(width).sum::<usize>() > room {
        items.remove(items.len() - 2);
    }
    items.concat()
}
