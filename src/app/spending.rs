//! What has been spent, and how much of each quota is used.

use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::App;
use crate::agent::Subscriptions;
use crate::blocking::unblock;
use crate::config::{Agent, Span};
use crate::model::{QuotaUse, Result, SubscriptionUse};
use crate::store::{Grouping, Spending};

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct CostQuery {
    /// A date, a time, or how long ago, as in 2027-01-31 or 7d
    #[arg(long, value_name = "WHEN")]
    #[schemars(with = "Option<String>")]
    since: Option<Since>,
    /// What a row stands for
    #[arg(long, default_value = "agent")]
    #[serde(default)]
    by: Grouping,
}

#[derive(Serialize)]
pub struct CostReport {
    since: Option<Timestamp>,
    by: Grouping,
    pub rows: Vec<Spending>,
    pub total: Spending,
    pub quotas: Vec<QuotaUse>,
}

impl App {
    pub async fn cost(&self, CostQuery { since, by }: CostQuery) -> Result<CostReport> {
        let since = since.map(|since| since.0);
        let (rows, total) = self.with_store(move |store| store.spending(since, by)).await?;
        Ok(CostReport { since, by, rows, total, quotas: self.all_quotas().await? })
    }

    /// What the CLIs last reported of their subscriptions.
    pub async fn subscriptions(&self) -> Vec<SubscriptionUse> {
        let subscriptions = Subscriptions::in_state_dir(&self.environment.state_dir);
        unblock(move || subscriptions.all()).await
    }

    pub async fn all_quotas(&self) -> Result<Vec<QuotaUse>> {
        let config = self.config()?;
        let agents: Vec<Agent> = config.agent_names().iter().map(|name| config.agent(name)).collect::<Result<_>>()?;
        self.quota_use(&agents).await
    }

    pub async fn quota_use<'a>(&self, agents: impl IntoIterator<Item = &'a Agent>) -> Result<Vec<QuotaUse>> {
        let mut quotas: Vec<QuotaUse> = vec![];
        for (agent, quota) in agents.into_iter().filter_map(|agent| agent.quota.as_ref()) {
            if quotas.iter().all(|counted| counted.agent != *agent) {
                let name = agent.clone();
                let since = Timestamp::now() - quota.window.1;
                let used = self.with_store(move |store| store.requests(&name, since)).await?;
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

/// A date, a time, or how long ago.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Since(pub Timestamp);

impl FromStr for Since {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let local = || text.parse::<DateTime>().and_then(|time| TimeZone::system().to_timestamp(time));
        let ago = |_| Span::try_from(text.to_owned()).map(|span| Timestamp::now() - span.1);
        text.parse()
            .or_else(|_| local())
            .or_else(ago)
            .map(Self)
            .map_err(|_| "write a date such as 2027-01-31, or how long ago, such as 7d".to_owned())
    }
}

impl TryFrom<String> for Since {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
