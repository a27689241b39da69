//! `magui cost`, and quotas.

use super::output::{SUCCESS, emit, emit_json};
use crate::app::{App, CostQuery, CostReport};
use crate::model::columns::aligned;
use crate::model::{Result, format};
use crate::print::health::quota_lines;
use crate::store::Spending;

pub async fn cost(app: &App, query: CostQuery, json: bool) -> Result<u8> {
    let report = app.cost(query).await?;
    if json {
        return emit_json(&report);
    }
    let CostReport { rows: groups, total, quotas, .. } = report;
    let tokens = |count: Option<i64>| count.map_or("-".to_owned(), |count| format::count(count.cast_unsigned()));
    let row = |spent: &Spending| {
        let cost = spent.cost_usd.map_or("unknown".to_owned(), format::dollars);
        let unseen = (spent.calls_without_cost > 0 && spent.cost_usd.is_some())
            .then(|| format!(" + {} of unknown cost", format::plural(spent.calls_without_cost as usize, "call")));
        [
            spent.name.clone(),
            spent.calls.to_string(),
            tokens(spent.input_tokens),
            tokens(spent.output_tokens),
            format::duration(spent.seconds),
            cost + &unseen.unwrap_or_default(),
        ]
    };
    let table = if groups.is_empty() {
        "No calls.\n".to_owned()
    } else {
        aligned(["", "CALLS", "INPUT", "OUTPUT", "TIME", "COST"], groups.iter().chain([&total]).map(row))
    };
    emit(&(table + &quota_lines(&quotas))).map(|()| SUCCESS)
}

pub async fn quota(app: &App, json: bool) -> Result<u8> {
    match app.all_quotas().await? {
        quotas if json => emit_json(&quotas),
        quotas if quotas.is_empty() => {
            emit("No agent has a `quota`. Set one under [agents.NAME] in your configuration.\n").map(|()| SUCCESS)
        }
        quotas => emit(quota_lines(&quotas).trim_start()).map(|()| SUCCESS),
    }
}
