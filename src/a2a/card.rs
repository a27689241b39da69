//! The agent card. One card has the fields of both versions, and each client finds its own.

use serde::Serialize;
use strum::IntoEnumIterator;

use crate::model::a2a::{KEEPS_CONTEXTS, Version};

const TRANSPORT: &str = "JSONRPC";
const MEDIA_TYPES: [&str; 2] = ["text/plain", "application/json"];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Card {
    name: String,
    description: String,
    version: &'static str,
    skills: Vec<Skill>,
    capabilities: Capabilities,
    default_input_modes: [&'static str; 2],
    default_output_modes: [&'static str; 2],
    security_schemes: Bearer<SecurityScheme>,
    // Version 0.3.
    url: String,
    preferred_transport: &'static str,
    protocol_version: &'static str,
    security: [Bearer<[&'static str; 0]>; 1],
    // Version 1.0.
    supported_interfaces: Vec<Interface>,
    security_requirements: [SecurityRequirement; 1],
}

#[derive(Serialize)]
pub struct Skill {
    pub id: &'static str,
    pub name: &'static str,
    pub description: String,
    pub tags: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Interface {
    url: String,
    protocol_binding: &'static str,
    protocol_version: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Capabilities {
    streaming: bool,
    push_notifications: bool,
    extensions: [Extension; 1],
}

#[derive(Serialize)]
struct Extension {
    uri: &'static str,
    description: &'static str,
}

/// A map by the name of a security scheme. The server has only one.
#[derive(Serialize)]
struct Bearer<T> {
    bearer: T,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SecurityScheme {
    #[serde(rename = "type")]
    kind: &'static str,
    scheme: &'static str,
    http_auth_security_scheme: HttpAuth,
}

#[derive(Serialize)]
struct HttpAuth {
    scheme: &'static str,
}

#[derive(Serialize)]
struct SecurityRequirement {
    schemes: Bearer<NoScopes>,
}

#[derive(Serialize)]
struct NoScopes {}

impl Card {
    pub fn new(name: String, description: String, skills: Vec<Skill>, url: String) -> Self {
        let interface = |version: Version| Interface {
            url: url.clone(),
            protocol_binding: TRANSPORT,
            protocol_version: version.number(),
        };
        let keeps_contexts = Extension { uri: KEEPS_CONTEXTS, description: "A context remembers its earlier messages" };
        let bearer =
            SecurityScheme { kind: "http", scheme: "bearer", http_auth_security_scheme: HttpAuth { scheme: "bearer" } };
        Self {
            name,
            description,
            version: env!("CARGO_PKG_VERSION"),
            skills,
            capabilities: Capabilities { streaming: true, push_notifications: false, extensions: [keeps_contexts] },
            default_input_modes: MEDIA_TYPES,
            default_output_modes: MEDIA_TYPES,
            security_schemes: Bearer { bearer },
            supported_interfaces: Version::iter().map(interface).collect(),
            security_requirements: [SecurityRequirement { schemes: Bearer { bearer: NoScopes {} } }],
            url,
            preferred_transport: TRANSPORT,
            protocol_version: "0.3.0",
            security: [Bearer { bearer: [] }],
        }
    }
}
