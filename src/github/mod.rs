//! GitHub, through the user's `gh`.

mod checks;
mod feedback;
mod gh;
mod inert;
mod issue;
mod job_log;
mod markup;
mod pull;
mod pull_status;
mod repository;

pub use checks::{Check, CheckSource, CheckState};
pub use feedback::{Comment, Feedback, Thread};
pub use inert::{inert, inert_message};
pub use issue::Issue;
pub use markup::{mark, marked_sections, marks, suggested_change, without_hidden, without_marks};
pub use pull::{InlineComment, Pull};
pub use pull_status::PullState;
pub use repository::{NewPull, PullLink, Repository};
