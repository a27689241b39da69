//! GitHub, through the user's `gh`.

mod feedback;
mod gh;
mod issue;
mod markup;
mod pull;
mod repository;

pub use feedback::{Comment, Feedback, Thread};
pub use issue::Issue;
pub use markup::{inert, mark, marks, without_hidden};
pub use pull::{InlineComment, Pull};
pub use repository::{NewPull, PullLink, Repository};
