//! What magui sends to another agent's server.

use serde::Serialize;

use crate::model::a2a::{self, JSON_RPC, Method, Version, WireMessage};

#[derive(Serialize)]
pub struct RpcRequest<'a> {
    jsonrpc: &'static str,
    id: String,
    method: &'static str,
    params: &'a Params,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Params {
    Task { id: String },
    Send { message: WireMessage, configuration: Configuration, metadata: Metadata },
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Configuration {
    #[serde(skip_serializing_if = "Option::is_none")]
    blocking: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    return_immediately: Option<bool>,
}

#[derive(Serialize)]
pub struct Metadata {
    /// Another magui then waits at no gate.
    pub auto: bool,
}

impl<'a> RpcRequest<'a> {
    pub fn new(version: Version, method: Method, params: &'a Params) -> Self {
        Self { jsonrpc: JSON_RPC, id: a2a::new_id(), method: version.method(method), params }
    }
}

impl Configuration {
    /// Asks for the task at once, and not when it has ended.
    pub fn without_waiting(version: Version) -> Self {
        match version {
            Version::V03 => Self { blocking: Some(false), ..Self::default() },
            Version::V1 => Self { return_immediately: Some(true), ..Self::default() },
        }
    }
}
