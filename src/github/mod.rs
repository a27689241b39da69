//! GitHub, through the user's `gh`.

mod feedback;
mod gh;
mod markup;
mod pull;

pub use feedback::{Comment, Feedback, Thread};
pub use markup::{inert, mark, marks, without_hidden};
pub use pull::{InlineComment, Pull};
