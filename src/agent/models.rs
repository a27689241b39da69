//! The models that an agent offers. It is started as for a read-only seat, and no model is called.

use std::time::Duration;

use super::LaunchContext;
use super::catalog::{self, Launch, LaunchOptions, Mode, ModelListing};
use super::connection::Connection;
use super::protocol::models::{ModelQuery, Query};
use crate::model::{AgentSpec, Driver, Failure, ListedModel};

/// Long enough for ten programs that start at once on a small machine.
const TIMEOUT: Duration = Duration::from_secs(90);

/// An agent that is held to some folders is started only in a run, which has the sandbox for that.
pub fn can_list_models(agent: &AgentSpec) -> bool {
    matches!(agent.driver, Driver::Cli(_) | Driver::Acp) && agent.writable.is_none()
}

pub async fn list_models(context: &LaunchContext) -> Result<Vec<ListedModel>, Failure> {
    let options = LaunchOptions::new(context, Mode::LongLived, None);
    let listing = async {
        match context.cli().map_or(ModelListing::Asked(Query::Acp), |cli| cli.model_listing) {
            ModelListing::Asked(query) => ask(&options, query).await,
            ModelListing::Printed { arguments, read } => Ok(read(&options.output_of(arguments).await?)),
        }
    };
    let silent = |_| Failure::other(format!("no reply within {} s", TIMEOUT.as_secs()));
    let models = tokio::time::timeout(TIMEOUT, listing).await.map_err(silent)??;
    if models.is_empty() { Err(Failure::other("it named none")) } else { Ok(models) }
}

async fn ask(options: &LaunchOptions<'_>, query: Query) -> Result<Vec<ListedModel>, Failure> {
    let launch = catalog::launch(options).await?;
    let (protocol, models) = ModelQuery::new(query, options.context.dir_as_seen());
    let connection = Connection::open(options.context, Launch { protocol: Box::new(protocol), ..launch }).await?;
    connection.close().await;
    Ok(models.await.unwrap_or_default())
}
