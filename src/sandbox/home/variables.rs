//! The user's variables that a sandbox gets. They are listed, since any other may be a secret.

use super::{User, toolchains};
use crate::model::secrets::{is_secret_name, without_logins};

const NAMES: &str = "USER LOGNAME LANG LANGUAGE TZ NO_COLOR CC CXX AR CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH \
    MAKEFLAGS RUSTFLAGS RUSTDOCFLAGS RUSTUP_TOOLCHAIN GOFLAGS GOPROXY GOPRIVATE GONOSUMDB GONOPROXY GOSUMDB GOTOOLCHAIN \
    NODE_ENV NODE_OPTIONS PYENV_VERSION MACOSX_DEPLOYMENT_TARGET";
const PREFIXES: &str =
    "LC_ RUST_ CARGO_ CGO_ CMAKE_ PKG_CONFIG_ NPM_CONFIG_ YARN_ COREPACK_ PIP_ UV_ POETRY_ ASDF_ MISE_ NIX_";
/// A setting with one of these in its name leads to a place that a sandbox lacks, or must not write to.
const PLACES: [&str; 14] = [
    "cache",
    "target-dir",
    "build-dir",
    "store",
    "wrapper",
    "proxy",
    "home",
    "config-file",
    "userconfig",
    "prefix",
    "project",
    "virtualenvs",
    "global-folder",
    "-log",
];

pub fn passed(user: &User) -> Vec<(String, String)> {
    let is_named = |list: &str, name: &str| list.split_whitespace().any(|listed| listed == name);
    let mut passed = vec![("TERM".to_owned(), "xterm-256color".to_owned()), ("SHELL".to_owned(), "/bin/sh".to_owned())];
    for (name, value) in &user.variables {
        let has_prefix = PREFIXES.split_whitespace().any(|prefix| name.to_uppercase().starts_with(prefix));
        if user.settings.variables.contains(name) {
            passed.push((name.clone(), value.clone()));
        } else if is_named(NAMES, name) || is_named(toolchains::PATH_VARIABLES, name) || has_prefix && is_harmless(name)
        {
            passed.push((name.clone(), without_logins(value)));
        }
    }
    // fnm and others put links on PATH that are in folders which a sandbox lacks.
    let real = |folder: &str| match std::fs::canonicalize(folder) {
        Ok(real) if folder.starts_with('/') => real.to_string_lossy().into_owned(),
        _ => folder.to_owned(),
    };
    let path: Vec<String> = user.var("PATH").unwrap_or("/usr/bin:/bin").split(':').map(real).collect();
    passed.push(("PATH".to_owned(), path.join(":")));
    passed
}

/// Whether a package manager's setting of this name can be passed on.
pub fn is_harmless(name: &str) -> bool {
    let name = name.to_lowercase().replace('_', "-");
    !is_secret_name(&name) && !PLACES.iter().any(|place| name.contains(place) && name != "goproxy")
}
