//! `magui cost`, and quotas.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde_json::json;

use super::{Invocation, SUCCESS, emit, emit_json};
use crate::config::{Agent, Span};
use crate::model::{QuotaUse, Result, format};
use crate::print::table::aligned;
use crate::store::{Grouping, Spending};

impl Invocation {
    pub fn cost(&self, since: Option<Timestamp>, by: Grouping, json: bool) -> Result<u8> {
        let (groups, total) = self.store()?.spending(since, by)?;
        let quotas = self.all_quotas()?;
        if json {
            return emit_json(&json!({"since": since, "by": by, "rows": groups, "total": total, "quotas": quotas}));
        }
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

    pub fn quota(&self, json: bool) -> Result<u8> {
        match self.all_quotas()? {
            quotas if json => emit_json(&quotas),
            quotas if quotas.is_empty() => emit("No agent has a `quota` in its table.\n").map(|()| SUCCESS),
            quotas => emit(quota_lines(&quotas).trim_start()).map(|()| SUCCESS),
        }
    }

    fn all_quotas(&self) -> Result<Vec<QuotaUse>> {
        let config = self.config()?;
        let agents: Vec<Agent> = config.agent_names().iter().map(|name| config.agent(name)).collect::<Result<_>>()?;
        self.quota_use(&agents)
    }

    pub fn quota_use<'a>(&self, agents: impl IntoIterator<Item = &'a Agent>) -> Result<Vec<QuotaUse>> {
        let mut quotas: Vec<QuotaUse> = vec![];
        for (agent, quota) in agents.into_iter().filter_map(|agent| agent.quota.as_ref()) {
            if quotas.iter().all(|counted| counted.agent != *agent) {
                let used = self.store()?.requests(agent, Timestamp::now() - quota.window.1)?;
                quotas.push(QuotaUse {
                    agent: agent.clone(),
                    used,
                    requests: quota.requests.get(),
                    window: quota.window.0.clone(),
                });
            }
        }
        Ok(quotas)
    }
}

pub fn quota_lines(quotas: &[QuotaUse]) -> String {
    let lines: String =
        quotas.iter().map(|quota| format!("{}{quota}.\n", if quota.mark().is_some() { "! " } else { "" })).collect();
    if lines.is_empty() { lines } else { format!("\n{}", crate::model::text::printable(&lines)) }
}

/// A date, a time, or how long ago.
pub fn parse_since(text: &str) -> Result<Timestamp, String> {
    let local = || text.parse::<DateTime>().and_then(|time| TimeZone::system().to_timestamp(time));
    let ago = |_| Span::try_from(text.to_owned()).map(|span| Timestamp::now() - span.1);
    text.parse()
        .or_else(|_| local())
        .or_else(ago)
        .map_err(|_| "write a date such as 2027-01-31, or how long ago, such as 7d".to_owned())
}
