//! What the server answers, in the shapes of the protocol. A field that only one version has is an `Option`.

use serde::Serialize;
use serde_json::Value;

use crate::model::a2a::{JSON_RPC, Version, WireMessage, WirePart, WireUsage};

/// A JSON-RPC response.
#[derive(Serialize)]
pub struct RpcResponse {
    jsonrpc: &'static str,
    id: Value,
    #[serde(flatten)]
    body: RpcBody,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RpcBody {
    Result(Box<RpcResult>),
    Error(RpcError),
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum RpcResult {
    Task(WireTask),
    Status(StatusUpdate),
    Artifact(ArtifactUpdate),
    Page(TaskPage),
    Named(TaskEvent),
}

/// A result that can be of several kinds.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum TaskEvent {
    Task(WireTask),
    StatusUpdate(StatusUpdate),
    ArtifactUpdate(ArtifactUpdate),
}

#[derive(Serialize)]
pub struct RpcError {
    pub code: i32,
    pub message: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub data: Vec<ErrorInfo>,
}

#[derive(Serialize)]
pub struct ErrorInfo {
    #[serde(rename = "@type")]
    pub kind: &'static str,
    pub reason: String,
    pub domain: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WireTask {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<&'static str>,
    pub id: String,
    pub context_id: String,
    pub status: TaskStatus,
    pub metadata: TaskMetadata,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<WireMessage>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub artifacts: Vec<Artifact>,
}

#[derive(Serialize)]
pub struct TaskStatus {
    pub state: String,
    pub timestamp: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<WireMessage>,
}

#[derive(Serialize)]
pub struct TaskMetadata {
    pub run: String,
    pub usage: WireUsage,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Artifact {
    pub artifact_id: &'static str,
    pub name: &'static str,
    pub parts: Vec<WirePart>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StatusUpdate {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<&'static str>,
    pub task_id: String,
    pub context_id: String,
    pub status: TaskStatus,
    pub metadata: TaskMetadata,
    #[serde(rename = "final", skip_serializing_if = "Option::is_none")]
    pub is_final: Option<bool>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ArtifactUpdate {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<&'static str>,
    pub task_id: String,
    pub context_id: String,
    pub artifact: Artifact,
    pub append: bool,
    pub last_chunk: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskPage {
    pub tasks: Vec<WireTask>,
    pub next_page_token: String,
    pub page_size: u32,
    pub total_size: u32,
}

impl RpcResponse {
    pub fn new(id: &Value, body: RpcBody) -> Self {
        Self { jsonrpc: JSON_RPC, id: id.clone(), body }
    }
}

impl TaskEvent {
    /// In 1.0 it is held under the name of its kind. In 0.3 it has a `kind` field.
    pub fn into_result(self, version: Version) -> RpcResult {
        match (version, self) {
            (Version::V1, event) => RpcResult::Named(event),
            (Version::V03, Self::Task(task)) => RpcResult::Task(task),
            (Version::V03, Self::StatusUpdate(update)) => RpcResult::Status(update),
            (Version::V03, Self::ArtifactUpdate(update)) => RpcResult::Artifact(update),
        }
    }
}
