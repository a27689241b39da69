//! The errors that the protocol names.

use super::wire::{ErrorInfo, RpcError};
use crate::model::a2a::Version;
use crate::model::{Error, ErrorKind};

pub struct Fault {
    pub code: Code,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    ParseError = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    InternalError = -32603,
    /// The specification leaves this one to servers. The HTTP status says why.
    Refused = -32000,
    TaskNotFound = -32001,
    TaskNotCancelable = -32002,
    PushNotificationNotSupported = -32003,
    UnsupportedOperation = -32004,
    ContentTypeNotSupported = -32005,
    ExtendedAgentCardNotConfigured = -32007,
    VersionNotSupported = -32009,
}

impl Code {
    pub fn because(self, message: impl Into<String>) -> Fault {
        Fault { code: self, message: message.into() }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let code = if error.kind == ErrorKind::Usage { Code::InvalidParams } else { Code::InternalError };
        code.because(error.hint.as_ref().map_or_else(|| error.to_string(), |hint| format!("{error}; {hint}")))
    }
}

impl Fault {
    pub fn to_wire(&self, version: Version) -> RpcError {
        let mut error = RpcError { code: self.code as i32, message: self.message.clone(), data: vec![] };
        if version == Version::V1 {
            error.data.push(ErrorInfo {
                kind: "type.googleapis.com/google.rpc.ErrorInfo",
                reason: self.code.to_string(),
                domain: "a2a-protocol.org",
            });
        }
        error
    }
}
