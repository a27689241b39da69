//! A policy as a profile for macOS's Seatbelt.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::process::Command;

use super::home::User;
use super::policy::{Policy, Right};
use crate::model::{Need, SandboxSettings};

pub const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// What any build needs of the system. The keychain, the clipboard and Launch Services are left out.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-regex #"^kern\.procargs"))
(allow ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow mach-lookup
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.FSEvents")
  (global-name "com.apple.logd")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.trustd.agent"))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev"))
(allow file-read* file-write* file-ioctl (subpath "/dev/fd") (literal "/dev/ptmx") (literal "/dev/dtracehelper"))
(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+") (extension "com.apple.sandbox.pty")))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

/// All but the program to run. The loopback interface is shared, so the ports that are in use now are closed to it.
pub fn command_line(policy: &Policy, registries: &SandboxSettings, user: &User) -> io::Result<Vec<OsString>> {
    let listing = Command::new("/usr/sbin/netstat").args(["-an", "-p", "tcp"]).output()?;
    let mut closed = listening_ports(&String::from_utf8_lossy(&listing.stdout));
    closed.retain(|&port| !user.settings.allows(&Need::Port(port)) && !registries.allows(&Need::Port(port)));
    Ok(with_profile(policy, &closed))
}

/// Paths travel as parameters, so none can be read as part of the profile. A later rule outranks an earlier one.
fn with_profile(policy: &Policy, closed_ports: &BTreeSet<u16>) -> Vec<OsString> {
    let mut profile = BASE.to_owned();
    let mut line: Vec<OsString> = vec![PROGRAM.into()];
    for (index, rule) in policy.rules.iter().enumerate() {
        let path = format!("(subpath (param \"P{index}\"))");
        profile += &match rule.right {
            Right::Read => format!("(allow file-read* {path})\n(deny file-write* {path})\n"),
            Right::Write => format!(
                "(allow file-read* file-write* {path})\n(allow network-bind network-inbound (local unix-socket {path}))\n\
                 (allow network-outbound (remote unix-socket {path}))\n"
            ),
            Right::Hidden | Right::Overlay | Right::ReplacedBy(_) => format!("(deny file-read* file-write* {path})\n"),
        };
        line.push(parameter(index, &rule.path));
    }
    for port in closed_ports {
        profile += &format!("(deny network-outbound (remote ip \"localhost:{port}\"))\n");
    }
    line.extend(["-p".into(), profile.into()]);
    line
}

/// All but the program to run, for one that may do anything but write outside these paths.
pub fn write_limit(writable: &[std::path::PathBuf]) -> Vec<OsString> {
    let mut profile = "(version 1)\n(allow default)\n(deny file-write*)\n".to_owned();
    let mut line: Vec<OsString> = vec![PROGRAM.into()];
    for (index, path) in writable.iter().enumerate() {
        profile += &format!("(allow file-write* (subpath (param \"P{index}\")))\n");
        line.push(parameter(index, path));
    }
    line.extend(["-p".into(), profile.into()]);
    line
}

fn parameter(index: usize, path: &std::path::Path) -> OsString {
    let mut parameter = OsString::from(format!("-DP{index}="));
    parameter.push(path);
    parameter
}

/// From netstat's lines, such as `tcp4 0 0 127.0.0.1.5432 *.* LISTEN`.
fn listening_ports(listing: &str) -> BTreeSet<u16> {
    let lines = listing.lines().filter(|line| line.contains("LISTEN"));
    lines.filter_map(|line| line.split_whitespace().nth(3)?.rsplit('.').next()?.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::Rule;

    #[test]
    fn only_listening_ports_are_read_from_netstat() {
        let listing = "Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)\n\
            tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN\n\
            tcp46      0      0  *.3000                 *.*                    LISTEN\n\
            tcp4       0      0  192.168.1.5.50123      192.168.1.9.443        ESTABLISHED\n";
        assert_eq!(listening_ports(listing), [3000, 5432].into());
    }

    #[test]
    fn a_path_is_never_part_of_the_profile() {
        let path = "/a\")) (allow default) ((\"";
        let policy = Policy { rules: vec![Rule::new(path, Right::Write)], links: vec![] };
        let line = with_profile(&policy, &BTreeSet::new());
        assert_eq!(line[1], *format!("-DP0={path}"));
        assert!(!line[3].to_string_lossy().contains("allow default"));
    }
}
