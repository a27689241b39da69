//! `magui agents`, `status` and `doctor`.

use super::output::{SUCCESS, emit, emit_json};
use crate::app::App;
use crate::model::Result;
use crate::print::health;

pub async fn agents(app: &App, json: bool) -> Result<u8> {
    let found = app.examine().await?;
    if json { emit_json(&found.agents) } else { emit(&health::agents(&found)).map(|()| SUCCESS) }
}

pub async fn models(app: &App, json: bool) -> Result<u8> {
    let agents = app.all_models().await?;
    if json {
        emit_json(&agents)?;
    } else {
        emit(&health::models(&agents))?;
    }
    Ok(u8::from(agents.iter().any(|agent| agent.problem.is_some())))
}

pub async fn status(app: &App, json: bool) -> Result<u8> {
    let overview = app.status().await?;
    if json { emit_json(&overview) } else { emit(&health::status(overview)).map(|()| SUCCESS) }
}

pub async fn doctor(app: &App, live: bool) -> Result<u8> {
    let diagnosis = app.diagnose(live).await?;
    emit(&health::diagnosis(&diagnosis))?;
    Ok(u8::from(!diagnosis.examination.problems.is_empty()))
}
