//! GitHub, through the user's `gh`.

mod checks;
mod feedback;
mod gh;
mod issue;
mod job_log;
mod markup;
mod pull;
mod pull_status;
mod repository;

pub use checks::{Check, CheckSource, CheckState};
pub use feedback::{Comment, Feedback, Thread};
pub use issue::Issue;
pub use markup::{inert, mark, marks, without_hidden};
pub use pull::{InlineComment, Pull};
pub use pull_status::PullState;
pub use repository::{NewPull, PullLink, Repository};
