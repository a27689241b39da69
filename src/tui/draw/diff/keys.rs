//! The diff's keys, for the footer.

use crate::config::{Action, Scope};
use crate::model::format;
use crate::tui::dashboard::Dashboard;
use crate::workflow::code::changes::Source;

type Keys = Vec<(Action, String)>;

impl Dashboard {
    /// The key that opens the diff, if there is one.
    pub(in crate::tui::draw) fn key_to_diff(&self) -> Keys {
        match self.view_state.review.comments.len() {
            _ if !Source::exists(&self.view_model) => vec![],
            0 => vec![(Action::Diff, "diff".to_owned())],
            count => vec![(Action::Diff, format!("diff ({} to send)", format::plural(count, "comment")))],
        }
    }

    /// The most useful first, with the answers to an open gate among them.
    pub(in crate::tui::draw) fn keys_in_diff(&self) -> Option<Keys> {
        let view = self.diff()?;
        let keymap = &self.settings.keymap;
        let unsent = self.view_state.review.comments.len();
        let is_selecting = view.cursor.anchor.is_some();
        let is_on_comment = self.comment_at_cursor().is_some();
        let mut keys = Keys::new();
        let mut add = |action, label: &str, when: bool| keys.extend(when.then(|| (action, label.to_owned())));
        add(Action::Cancel, if is_selecting { "unselect" } else { "close" }, true);
        add(Action::Comment, if is_on_comment { "change" } else { "comment" }, true);
        add(Action::DeleteComment, "delete", is_on_comment);
        add(Action::SendComments, &format!("send {unsent}"), unsent > 0);
        add(Action::SinceLastLook, "show all", view.shows_news_only);
        if !self.view_model.state().gates.is_empty() {
            for (action, label) in self.available_actions().iter().take(2) {
                let is_shadowed = keymap.keys(*action).first().and_then(|&key| keymap.action_in(Scope::Diff, key));
                add(*action, label, is_shadowed.is_none());
            }
        }
        add(Action::SelectLines, "select", !is_selecting);
        add(Action::Copy, "copy", is_selecting);
        add(Action::OpenLine, "$EDITOR", true);
        add(Action::NextPane, "other work", view.sources > 1);
        add(Action::Later, "next file", view.patch.files.len() > 1);
        add(Action::NextChange, "next change", true);
        add(Action::Search, "search", true);
        add(Action::Layout, if view.cursor.is_side_by_side { "one column" } else { "side by side" }, true);
        add(Action::SinceLastLook, "since last look", !view.shows_news_only);
        add(Action::Help, "help", true);
        Some(keys)
    }
}
