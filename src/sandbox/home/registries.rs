//! Where packages come from: the usual registries, and those that the user's package managers are set to.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;

use super::variables::is_harmless;
use super::{Home, User};
use crate::model::Need;
use crate::model::secrets::{self, without_logins};
use crate::sandbox::{Right, Rule};

const USUAL_HOSTS: &str = "registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com jsr.io npm.jsr.io pypi.org \
    files.pythonhosted.org index.crates.io static.crates.io proxy.golang.org sum.golang.org rubygems.org index.rubygems.org \
    repo.maven.apache.org repo1.maven.org plugins.gradle.org plugins-artifacts.gradle.org api.nuget.org repo.packagist.org \
    repo.hex.pm pub.dev";
/// Each file's usual place in the home folder, after any variable that names it or a folder above it.
const SETTINGS: [(&str, &str, &str); 17] = [
    ("NPM_CONFIG_USERCONFIG", ".npmrc", ""),
    ("", ".yarnrc", ""),
    ("", ".yarnrc.yml", ""),
    ("", ".bunfig.toml", ""),
    ("", ".pip/pip.conf", ""),
    ("", "Library/Application Support/pip/pip.conf", ""),
    ("", "Library/Application Support/go/env", ""),
    ("", "Library/Preferences/pnpm/rc", ""),
    ("XDG_CONFIG_HOME", ".config", "pip/pip.conf"),
    ("PIP_CONFIG_FILE", ".config/pip/pip.conf", ""),
    ("XDG_CONFIG_HOME", ".config", "uv/uv.toml"),
    ("XDG_CONFIG_HOME", ".config", "pypoetry/config.toml"),
    ("XDG_CONFIG_HOME", ".config", "pnpm/rc"),
    ("XDG_CONFIG_HOME", ".config", "go/env"),
    ("XDG_CONFIG_HOME", ".config", "mise/config.toml"),
    ("CARGO_HOME", ".cargo", "config.toml"),
    ("CARGO_HOME", ".cargo", "config"),
];
const SYSTEM_SETTINGS: [&str; 4] = ["/etc/pip.conf", "/etc/uv/uv.toml", "/etc/npmrc", "/usr/local/etc/npmrc"];
/// The settings that name a certificate or a folder of packages.
const FILE_SETTINGS: [&str; 6] = ["cafile", "cert", "cainfo", "find-links", "directory", "local-registry"];

static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(https?)://([\w.-]+)(?::(\d+))?").expect("a valid pattern"));

impl Home {
    /// Gives the sandbox the user's settings without their logins, and allows the registries that those name.
    pub(super) fn copy_registry_settings(&mut self, user: &User) -> io::Result<()> {
        let mut texts: Vec<String> = self
            .env
            .iter()
            .filter(|(name, _)| !user.settings.variables.contains(name))
            .map(|(_, value)| value.clone())
            .collect();
        for (variable, usual, inner) in SETTINGS {
            let within = |folder: PathBuf| if inner.is_empty() { folder } else { folder.join(inner) };
            let text = sanitized(&read(&within(user.folder(variable, usual))));
            if !text.is_empty() {
                self.write(&within(usual.into()), &text)?;
                texts.push(text);
            }
        }
        texts.extend(SYSTEM_SETTINGS.map(|path| sanitized(&read(path.as_ref()))));

        let mut hosts: Vec<String> = USUAL_HOSTS.split_whitespace().map(str::to_owned).collect();
        for text in &texts {
            self.rules.extend(named_files(text, user).map(|path| Rule::new(path, Right::Read)));
            for found in ADDRESS.captures_iter(text) {
                let port = found.get(3).and_then(|port| port.as_str().parse().ok());
                match Need::of_address(&found[2], port.unwrap_or(443)) {
                    Need::Port(port) => self.registries.ports.push(port),
                    need => hosts.push(need.to_string()),
                }
            }
        }
        self.registries.hosts = hosts.into_iter().filter_map(|host| host.try_into().ok()).collect();
        Ok(())
    }
}

fn read(path: &Path) -> String {
    let bytes = if path.is_file() { std::fs::read(path).unwrap_or_default() } else { vec![] };
    encoding_rs::UTF_8.decode(&bytes).0.into_owned()
}

/// A line's key and value, in any of the formats of these files.
fn setting(line: &str) -> (&str, &str) {
    let (key, value) = line.split_once('=').or(line.trim().split_once(' ')).unwrap_or((line, ""));
    (key.trim(), value.trim().trim_matches(['"', '\'']))
}

/// Without comments, logins, tables of variables, and paths that lead out of the sandbox.
fn sanitized(text: &str) -> String {
    let mut kept = String::new();
    let mut is_table_kept = true;
    for line in text.lines().map(without_logins) {
        let start = line.trim_start();
        if start.starts_with('[') && !start.contains('=') && start.trim_end().ends_with(']') {
            is_table_kept = !start.starts_with("[env") && !start.starts_with("[http-basic") && is_harmless(start);
        }
        // An inline table may have a login beside its address.
        let has_inline_login =
            line.contains('{') && line.split([',', '{']).skip(1).any(|part| !is_harmless(setting(part).0));
        let is_kept = is_harmless(setting(&line).0) && !has_inline_login && secrets::find(&line).is_none();
        if is_table_kept && is_kept && !start.is_empty() && !start.starts_with(['#', ';']) {
            kept += &line;
            kept += "\n";
        }
    }
    kept
}

fn named_files<'a>(text: &'a str, user: &'a User) -> impl Iterator<Item = PathBuf> + 'a {
    let named = text.lines().map(setting).filter(|(key, _)| FILE_SETTINGS.contains(key));
    named
        .map(|(_, path)| PathBuf::from(path.trim_start_matches("file://")))
        .filter(|path| path.is_absolute() && !user.has_home_in(path))
}

#[cfg(test)]
mod tests {
    use super::sanitized;

    #[test]
    fn settings_keep_their_registries_and_lose_their_logins() {
        for (text, kept) in [
            (
                "registry=https://n.test/\r\n//n.test/:_authToken=SECRET\r\n; old=SECRET\r\n",
                "registry=https://n.test/\n",
            ),
            (
                "[global]\nindex-url = https://me:SECRET@p.test/simple\n",
                "[global]\nindex-url = https://p.test/simple\n",
            ),
            ("[env]\nDB = 'SECRET'\n[registries.a]\ntoken = 'SECRET'\nindex = 'x'\n", "[registries.a]\nindex = 'x'\n"),
            (
                "npmRegistryServer: \"https://y.test\"\nnpmAuthToken: SECRET\n",
                "npmRegistryServer: \"https://y.test\"\n",
            ),
            ("[install]\nregistry = { url = 'https://b.test', token = 'SECRET' }\n", "[install]\n"),
            ("GOPROXY=https://g.test\nGOCACHE=/mine\n", "GOPROXY=https://g.test\n"),
        ] {
            assert_eq!(sanitized(text), kept);
        }
    }
}
