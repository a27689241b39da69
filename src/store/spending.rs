//! What the calls of all runs add up to.

use jiff::Timestamp;
use serde::Serialize;

use super::Store;
use crate::model::{Context, Result};

#[derive(Clone, Copy, Default, Serialize, serde::Deserialize, schemars::JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
    #[default]
    Agent,
    Day,
    Cli,
    Workflow,
}

/// A figure that no call reported is `None`.
#[derive(Serialize)]
pub struct Spending {
    pub name: String,
    pub calls: u32,
    pub input_tokens: Option<i64>,
    pub output_tokens: Option<i64>,
    pub seconds: f64,
    pub cost_usd: Option<f64>,
    pub calls_without_cost: u32,
}

impl Store {
    /// The groups, dearest or newest first, and their total. Demos called no model and are left out.
    pub fn spending(&mut self, since: Option<Timestamp>, by: Grouping) -> Result<(Vec<Spending>, Spending)> {
        self.refresh()?;
        let (name, order) = match by {
            Grouping::Agent => ("agent", "6 DESC, 2 DESC"),
            Grouping::Cli => ("cli", "6 DESC, 2 DESC"),
            Grouping::Workflow => ("workflow", "6 DESC, 2 DESC"),
            Grouping::Day => ("date(at / 1000, 'unixepoch', 'localtime')", "1 DESC"),
        };
        let sum = |name: &str, rest: &str| -> rusqlite::Result<Vec<Spending>> {
            let query = format!(
                "SELECT {name}, count(*), sum(input), sum(output), round(total(seconds), 3), round(sum(calls.cost_usd), 8), count(*) - count(calls.cost_usd)
                 FROM calls JOIN runs ON runs.id = calls.run WHERE at >= ? AND cli != 'demo' {rest}"
            );
            self.rows(&query, [since.map_or(0, |since| since.as_millisecond())], |row| {
                let (name, calls, input_tokens, output_tokens, seconds, cost_usd, calls_without_cost) =
                    row.try_into()?;
                Ok(Spending { name, calls, input_tokens, output_tokens, seconds, cost_usd, calls_without_cost })
            })
        };
        let both = sum(name, &format!("GROUP BY 1 ORDER BY {order}"))
            .and_then(|groups| Ok((groups, sum("'total'", "")?.remove(0))));
        both.cannot("add up the calls")
    }

    /// Whether the agent's last call failed, if it has had one since then.
    pub fn is_failing(&mut self, agent: &str, since: Timestamp) -> Result<bool> {
        self.refresh()?;
        let query = "SELECT coalesce((SELECT failed FROM calls WHERE agent = ? AND at >= ? AND failed IS NOT NULL ORDER BY at DESC, rowid DESC), 0)";
        self.db.query_row(query, (agent, since.as_millisecond()), |row| row.get(0)).cannot("look up the last call")
    }

    /// The calls of the agent with that id, with any model and as a team.
    pub fn requests(&mut self, agent: &str, since: Timestamp) -> Result<u32> {
        self.refresh()?;
        let query = "SELECT count(*) FROM calls WHERE at >= ?2 AND lower(?1) IN (lower(agent), lower(base))";
        self.db.query_row(query, (agent, since.as_millisecond()), |row| row.get(0)).cannot("count the requests")
    }
}
