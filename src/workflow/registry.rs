//! A workflow with its type erased, so that all of them fit in one list.

use futures_util::future::LocalBoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::declaration::{Definition, FollowUps, Workflow};
use super::planner::{Planned, Planner};
use crate::engine::Run;
use crate::model::{Error, Outcome, Result};

pub struct Entry {
    pub definition: Definition,
    /// `None` for a workflow that only one front end starts, with parameters that it builds itself.
    pub interface: Option<Interface>,
    pub gives_verdict: bool,
    pub(super) follow_ups: FollowUps,
    pub(super) run: fn(&Run) -> LocalBoxFuture<'_, Result<Outcome>>,
}

/// The ways to describe and to read a workflow's parameters.
pub struct Interface {
    pub add_flags: fn(clap::Command) -> clap::Command,
    pub from_flags: fn(&clap::ArgMatches) -> Result<AnyParams, clap::Error>,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
    pub from_json: fn(&Value) -> Result<AnyParams>,
}

impl Entry {
    /// A subcommand and an MCP tool.
    pub(super) const fn public<W: Workflow + clap::Args + DeserializeOwned + JsonSchema>() -> Self {
        let interface = Interface {
            add_flags: W::augment_args,
            from_flags: |matches| W::from_arg_matches(matches).map(AnyParams::from),
            schema: W::json_schema,
            from_json: |arguments| from_json::<W>(arguments).map(AnyParams::from),
        };
        Self { interface: Some(interface), ..Self::internal::<W>() }
    }

    pub(super) const fn internal<W: Workflow>() -> Self {
        Self {
            definition: W::DEFINITION,
            interface: None,
            gives_verdict: W::GIVES_VERDICT,
            follow_ups: W::FOLLOW_UPS,
            run: |run| Box::pin(W::run(run)),
        }
    }
}

/// Reads named arguments. An error says which one is wrong.
pub fn from_json<T: DeserializeOwned>(arguments: &Value) -> Result<T> {
    serde_path_to_error::deserialize(arguments).map_err(|error| Error::usage(format!("invalid argument: {error}")))
}

/// The parameters of any workflow.
pub struct AnyParams {
    pub workflow: &'static str,
    params: Box<dyn DynWorkflow>,
}

impl AnyParams {
    pub async fn plan(self, planner: Planner<'_>) -> Result<Planned> {
        planner.options.roster.check()?;
        self.params.plan_boxed(planner).await
    }
}

impl<W: Workflow> From<W> for AnyParams {
    fn from(params: W) -> Self {
        Self { workflow: W::DEFINITION.name, params: Box::new(params) }
    }
}

trait DynWorkflow {
    fn plan_boxed(self: Box<Self>, planner: Planner<'_>) -> LocalBoxFuture<'_, Result<Planned>>;
}

impl<W: Workflow> DynWorkflow for W {
    fn plan_boxed(self: Box<Self>, planner: Planner<'_>) -> LocalBoxFuture<'_, Result<Planned>> {
        Box::pin((*self).plan(planner))
    }
}
