use serde::{Deserialize, Serialize};

use crate::model::Program;

pub const NAME: &str = "panes";

#[derive(Serialize, Deserialize)]
pub struct Params {
    pub programs: Vec<Program>,
}
