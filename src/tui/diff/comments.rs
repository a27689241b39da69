//! Writing comments on lines, and sending them.

use std::ops::RangeInclusive;
use std::rc::Rc;

use crate::config::Action;
use crate::model::{Result, format};
use crate::tui::dashboard::Dashboard;
use crate::tui::editor::Purpose;
use crate::tui::overlay::Overlay;
use crate::workflow::code::changes::{self, Comment};

/// What the text in the comment box is for.
#[derive(Clone, PartialEq)]
pub enum Draft {
    New(RangeInclusive<usize>),
    Changed(Box<Comment>),
}

impl Dashboard {
    /// Reads the comments that earlier viewers left.
    pub fn load_comments(&mut self) {
        let changes = self.changes();
        self.jobs.start(async move { changes.comments().await }, Self::take_comments);
    }

    fn take_comments(&mut self, comments: Result<Vec<Comment>>) {
        match comments {
            Ok(comments) => self.view_state.review.comments = comments,
            Err(error) => self.tell(format!("The comments are not kept: {}.", error.message)),
        }
        self.forget_sent_comments();
    }

    pub fn forget_sent_comments(&mut self) {
        let records = self.view_model.records();
        self.view_state.review.comments.retain(|comment| !comment.was_sent(&records));
    }

    /// The comments on the open diff, each with the line that it is shown below.
    pub fn placed_comments(&self) -> Vec<(usize, &Comment)> {
        let Some(view) = self.diff() else { return vec![] };
        let seat = view.version.as_ref().and_then(|version| version.seat.as_ref());
        let is_on_other_work = |comment: &Comment| comment.shown_seat.as_ref().zip(seat).is_some_and(|(a, b)| a != b);
        let shown = self.view_state.review.comments.iter().filter(|comment| !is_on_other_work(comment));
        // One whose file has left the diff can still be read and deleted.
        let first = (!view.patch.lines.is_empty()).then_some(0);
        shown.filter_map(|comment| Some((comment.line_in(&view.patch).or(first)?, comment))).collect()
    }

    pub fn comment_at_cursor(&self) -> Option<Comment> {
        let cursor = &self.diff()?.cursor;
        let found =
            self.placed_comments().into_iter().rfind(|(line, _)| *line == cursor.line && cursor.anchor.is_none());
        found.map(|(_, comment)| comment.clone())
    }

    pub(super) fn begin_comment(&mut self) {
        let Some(view) = self.diff() else { return };
        let lines = view.cursor.selection();
        let (comment, draft) = match self.comment_at_cursor() {
            Some(comment) => (comment.clone(), Draft::Changed(comment.into())),
            None => (Comment::new(&view.patch, lines.clone(), "", 0), Draft::New(lines)),
        };
        self.open_editor(&format!("Comment on {}", comment.place()), Purpose::Comment(draft), "");
        if let Some(Overlay::Editor(editor)) = &mut self.view_state.overlay {
            editor.replace(&comment.text);
        }
    }

    /// With no text, a comment is deleted.
    pub fn save_comment(&mut self, draft: Draft, text: String) {
        let changes = self.changes();
        let records = self.view_model.records().len();
        let Some(view) = self.diff_mut() else { return };
        view.cursor.anchor = None;
        let patch = Rc::clone(&view.patch);
        let version = view.version.clone().unwrap_or_default();
        // If it cannot be stored, it can still be recalled.
        self.view_state.sent.extend(Some(text.clone()).filter(|text| !text.is_empty()));
        let saving = async move {
            let (old, new) = match draft {
                Draft::New(_) if text.is_empty() => (None, None),
                Draft::New(lines) => {
                    let comment = Comment::new(&patch, lines.clone(), &text, records);
                    (None, Some(changes.address(comment, &version, &patch, lines).await))
                }
                Draft::Changed(old) if text.is_empty() => (Some(*old), None),
                Draft::Changed(old) => (Some((*old).clone()), Some(Comment { text, records, ..*old })),
            };
            changes.replace_comment(old, new).await
        };
        self.jobs.start(saving, Self::take_comments);
    }

    pub(super) fn delete_comment(&mut self) {
        let Some(comment) = self.comment_at_cursor() else { return self.tell("This line has no comment.") };
        self.view_state.sent.push(comment.text.clone());
        self.save_comment(Draft::Changed(comment.into()), String::new());
    }

    /// They are read again first, after any that are still being stored, and with those of other viewers.
    pub(super) fn send_comments(&mut self) {
        let changes = self.changes();
        self.jobs.start(async move { changes.comments().await }, |dashboard, comments| {
            let is_read = comments.is_ok();
            dashboard.take_comments(comments);
            if is_read {
                dashboard.steer_with_comments();
            }
        });
    }

    fn steer_with_comments(&mut self) {
        let comments = &self.view_state.review.comments;
        let count = format::plural(comments.len(), "comment");
        let steers = changes::steers(comments);
        if steers.is_empty() {
            let key = self.settings.keymap.label(Action::Comment).unwrap_or_default();
            return self.tell(format!("There are no comments to send. {key} writes one."));
        }
        if self.view_model.state().free_panes && self.view_model.state().is_live() {
            return self.paste_comments(steers);
        }
        if !self.can_follow_up() && self.available_actions().iter().all(|(action, _)| *action != Action::Steer) {
            return self.tell("This run cannot take comments now. They are kept.");
        }
        let state = self.view_model.state();
        let names =
            steers.iter().map(|steer| steer.to.as_ref().map_or("everyone".to_owned(), |seat| state.label(seat)));
        let notice = format!("Sent {count} to {}.", names.collect::<Vec<_>>().join(", "));
        drop(state);
        self.tell_until_next_gate(notice);
        self.send_steers(steers);
    }
}
