//! The workflows that read and change code.

use crate::engine::Run;
use crate::model::{Outcome, Result};

pub const TEMPLATES: [(&str, &str); 0] = [];

/// `None` if the run is of another workflow.
pub async fn perform(_run: &Run) -> Result<Option<Outcome>> {
    Ok(None)
}
