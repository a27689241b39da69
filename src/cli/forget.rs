//! What `rm` deletes besides the runs' folders: their text in sessions, teams' lists and served tasks.

use super::{Invocation, emit};
use crate::a2a;
use crate::model::format::plural;
use crate::model::{Result, text};
use crate::store::Losses;

impl Invocation {
    /// It goes by which folders are gone, so it also finishes a removal that was cut short.
    pub fn forget_removed_runs(&self) -> Result<()> {
        let Losses { sessions, answers } = self.store()?.forget_removed_runs()?;
        let sessions = sessions.iter().map(|session| {
            let next = match session.left {
                0 => "Its next message begins it anew".to_owned(),
                left => format!("It carries on with the other {}", plural(left, "message")),
            };
            let lost = plural(session.lost, "message");
            format!("Deleted {lost} from the session `{}` of {}. {next}.\n", session.name, session.agent)
        });
        let answers = answers.iter().map(|(team, count)| {
            format!("Deleted {} from the list and the inboxes of the team `{team}`.\n", plural(*count, "answer"))
        });
        let forgotten = a2a::forget_removed_runs(&self.around.state_dir);
        emit(&text::printable(&sessions.chain(answers).collect::<String>())).and(forgotten)
    }
}
