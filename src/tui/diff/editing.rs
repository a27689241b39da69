//! Opening the cursor's line in the user's editor, and keeping what they change.

use crate::git::Change;
use crate::host::{ClientRequest, FileLine};
use crate::tui::dashboard::Dashboard;

impl Dashboard {
    pub(super) fn open_line(&mut self) {
        let Some(view) = self.diff().filter(|_| !self.view_state.review.is_editing) else { return };
        let file = view.patch.file_of(view.cursor.line);
        if file.change == Change::Deleted {
            return self.tell("That file is deleted, so there is nothing to open.");
        }
        // A removed line has no place in the file, so it is the next that has one.
        let number = |line: usize| view.patch.lines[line].new;
        let later = (view.cursor.line..file.lines.end).find_map(number);
        let line = later.or_else(|| file.lines.clone().rev().find_map(number)).unwrap_or(1);
        let path = file.path.clone().into();
        let version = view.version.clone().unwrap_or_default();
        let changes = self.changes();
        self.view_state.review.is_editing = true;
        self.tell("Opening your editor…");
        self.jobs.start(async move { changes.open_copy(&version).await }, move |dashboard, opened| match opened {
            Ok(dir) => dashboard.requests.push(ClientRequest::OpenFile(FileLine { dir, path, line })),
            Err(error) => {
                dashboard.view_state.review.is_editing = false;
                dashboard.tell(format!("It cannot be opened: {}.", error.message));
            }
        });
    }

    /// What was saved is kept even if the editor then failed.
    pub fn finish_editing(&mut self, failure: Option<String>) {
        let changes = self.changes();
        self.view_state.notice = None;
        self.jobs.start(async move { changes.keep_edit().await }, move |dashboard, kept| {
            dashboard.view_state.review.is_editing = false;
            if let Some(view) = dashboard.diff_mut() {
                view.cursor.anchor = None;
                view.reading.is_wanted = true;
            }
            dashboard.view_state.notice = match kept {
                Ok(Some(branch)) => Some(format!("Your edit is kept, with a copy on the branch {branch}.")),
                Ok(None) => failure,
                Err(error) => Some(format!("Your edit is not committed: {}.", error.message)),
            };
        });
    }
}
