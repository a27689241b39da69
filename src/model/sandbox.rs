//! What a sandboxed command may reach, and what it can ask for.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The `[sandbox]` table of the configuration.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    /// With none, the best one that works on this machine is used.
    pub kind: Option<SandboxChoice>,
    pub hosts: Vec<HostPattern>,
    pub ports: Vec<u16>,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub variables: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SandboxChoice {
    Auto,
    Bubblewrap,
    Landlock,
    Off,
}

/// Something beyond the sandbox that only the user can allow.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    Host {
        name: String,
        port: u16,
    },
    /// A server of the user's on this machine.
    Port(u16),
}

impl Need {
    pub fn of_address(host: &str, port: u16) -> Self {
        let name = host.trim_matches(['[', ']']).trim_end_matches('.').to_lowercase();
        let is_local = |address: std::net::IpAddr| address.is_loopback() || address.is_unspecified();
        if name == "localhost" || name.parse().is_ok_and(is_local) {
            Self::Port(port)
        } else {
            Self::Host { name, port }
        }
    }

    /// The line of `[sandbox]` that allows it.
    pub fn setting(&self) -> String {
        match self {
            Self::Host { .. } => format!("hosts = [\"{self}\"]"),
            Self::Port(port) => format!("ports = [{port}]"),
        }
    }

    /// Whether allowing this allows `other` too. A host on one web port stands for both.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Host { name, port }, Self::Host { name: other_name, port: other_port }) if port != other_port => {
                name == other_name && WEB_PORTS.contains(port) && WEB_PORTS.contains(other_port)
            }
            _ => self == other,
        }
    }
}

/// Something that a command wanted, and the sandbox kept from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Denial {
    Connection(Need),
    Read(PathBuf),
    Write(PathBuf),
    Variable(String),
}

impl Denial {
    /// The line of `[sandbox]` that allows it.
    pub fn setting(&self) -> String {
        match self {
            Self::Connection(need) => need.setting(),
            Self::Read(path) => format!("read = [{path:?}]"),
            Self::Write(path) => format!("write = [{path:?}]"),
            Self::Variable(name) => format!("variables = [{name:?}]"),
        }
    }
}

/// As the end of "The sandbox does not let it …".
impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Connection(need) => write!(f, "reach {need}"),
            Self::Read(path) => write!(f, "read {}", path.display()),
            Self::Write(path) => write!(f, "write to {}", path.display()),
            Self::Variable(name) => write!(f, "see the variable {name}"),
        }
    }
}

const WEB_PORTS: [u16; 2] = [80, 443];

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host { name, port } if WEB_PORTS.contains(port) => write!(f, "{name}"),
            Self::Host { name, port } => write!(f, "{name}:{port}"),
            Self::Port(port) => write!(f, "port {port} of this machine"),
        }
    }
}

/// A host as in "example.com", "*.example.com" or "example.com:8443". With no port, it means the two web ports.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostPattern {
    name: String,
    port: Option<u16>,
}

impl HostPattern {
    pub fn matches(&self, need: &Need) -> bool {
        let Need::Host { name, port } = need else {
            return self.port.is_some_and(|port| Need::of_address(&self.name, port) == *need);
        };
        let is_named = match self.name.strip_prefix('*') {
            Some(ending) => name.ends_with(ending),
            None => *name == self.name,
        };
        is_named && self.port.map_or(WEB_PORTS.contains(port), |own| own == *port)
    }
}

impl TryFrom<String> for HostPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let wrong =
            || format!("\"{text}\" is not a host such as \"example.com\", \"*.example.com\" or \"example.com:8443\"");
        let lower = text.trim().to_lowercase();
        let (name, port) = match lower.split_once(':') {
            Some((name, port)) => (name, Some(port.parse().map_err(|_| wrong())?)),
            None => (lower.as_str(), None),
        };
        let fixed = name.strip_prefix("*.").unwrap_or(name);
        if name != "*" && (fixed.is_empty() || !fixed.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))) {
            return Err(wrong());
        }
        Ok(Self { name: name.trim_end_matches('.').to_owned(), port })
    }
}

impl From<HostPattern> for String {
    fn from(HostPattern { name, port }: HostPattern) -> Self {
        port.map_or(name.clone(), |port| format!("{name}:{port}"))
    }
}

impl SandboxSettings {
    pub fn allows(&self, need: &Need) -> bool {
        self.hosts.iter().any(|host| host.matches(need))
            || matches!(need, Need::Port(port) if self.ports.contains(port))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, host: &str, port: u16) -> bool {
        HostPattern::try_from(pattern.to_owned()).unwrap().matches(&Need::of_address(host, port))
    }

    #[test]
    fn a_host_with_no_port_means_only_the_web_ports() {
        assert!(matches("Example.com", "EXAMPLE.com.", 443) && matches("example.com", "example.com", 80));
        assert!(!matches("example.com", "example.com", 22) && matches("example.com:22", "example.com", 22));
    }

    #[test]
    fn a_star_stands_for_whole_labels() {
        assert!(matches("*.example.com", "a.b.example.com", 443));
        assert!(!matches("*.example.com", "badexample.com", 443));
    }

    #[test]
    fn no_star_opens_a_port_of_this_machine() {
        for host in ["localhost", "127.0.0.9", "[::1]", "0.0.0.0"] {
            assert!(!matches("*", host, 80) && !matches("*:80", host, 80), "{host}");
        }
    }

    #[test]
    fn a_url_is_refused_as_a_host() {
        assert!(HostPattern::try_from("https://example.com".to_owned()).is_err());
    }
}
