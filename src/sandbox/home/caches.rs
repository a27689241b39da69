//! The user's package caches, which a sandbox uses and never changes.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{Home, Mounts, User};
use crate::file_tree;
use crate::model::secrets::without_logins;
use crate::sandbox::{Right, Rule};

/// Each cache's usual place in the home folder, after any variable that moves it.
const CACHES: [(&str, &str); 13] = [
    ("npm_config_cache", ".npm"),
    ("YARN_CACHE_FOLDER", ".cache/yarn"),
    ("YARN_GLOBAL_FOLDER", ".yarn/berry"),
    ("COREPACK_HOME", ".cache/node/corepack"),
    ("BUN_INSTALL_CACHE_DIR", ".bun/install/cache"),
    ("PNPM_HOME", ".local/share/pnpm"),
    ("", ".cache/pnpm"),
    ("PIP_CACHE_DIR", ".cache/pip"),
    ("UV_CACHE_DIR", ".cache/uv"),
    ("GOCACHE", ".cache/go-build"),
    ("", ".m2/repository"),
    ("", ".gradle/caches"),
    ("", ".gradle/wrapper"),
];
/// Yarn and corepack run programs straight from these, so they are needed even where they can only be read.
const NEEDED_TO_RUN: [&str; 2] = ["YARN_GLOBAL_FOLDER", "COREPACK_HOME"];
/// npm's logs quote the command lines of other projects.
const NPM_LOGS: &str = "_logs";
const PNPM_SETTINGS_FOLDER: &str = if cfg!(target_os = "macos") { "Library/Preferences/pnpm" } else { ".config/pnpm" };

impl Home {
    /// With overlays, each cache seems writable. Without, the sandbox fills caches of its own.
    pub(super) fn share_caches(&mut self, user: &User, mounts: Mounts, worktree: Option<&Path>) -> io::Result<()> {
        let has_overlays = mounts == Mounts::WithOverlays;
        for (variable, usual) in CACHES {
            let cache = user.folder(variable, usual);
            if !cache.is_dir() || user.has_home_in(&cache) || !has_overlays && !NEEDED_TO_RUN.contains(&variable) {
                continue;
            }
            if user.var(variable).is_some() {
                self.set(variable, &cache);
            }
            self.rules.push(Rule::new(cache.join(NPM_LOGS), Right::Hidden));
            self.rules.push(Rule::new(cache, if has_overlays { Right::Overlay } else { Right::Read }));
        }
        // Otherwise pnpm finds that it cannot link from there, and makes a store in the project.
        let pnpm =
            if has_overlays { user.folder("PNPM_HOME", ".local/share/pnpm") } else { self.seen_at.join(".pnpm") };
        self.set_pnpm_store(&pnpm.join("store"))?;
        self.env.push(("UV_LINK_MODE".to_owned(), "copy".to_owned()));
        self.share_go_modules(user, has_overlays);
        if worktree.is_some_and(|worktree| worktree.join(".pre-commit-config.yaml").exists()) {
            self.share_pre_commit_hooks(user)?;
        }
        self.share_crates(user, mounts, worktree)
    }

    /// Shows the hooks that pre-commit has installed. The rest of its folder has other projects' uncommitted changes.
    fn share_pre_commit_hooks(&mut self, user: &User) -> io::Result<()> {
        let usual = || user.folder("XDG_CACHE_HOME", ".cache").join("pre-commit");
        let store = user.var("PRE_COMMIT_HOME").map_or_else(usual, PathBuf::from);
        let Ok(index) = fs::read(store.join("db.db")) else { return Ok(()) };
        let own = self.folder.join(".pre-commit");
        fs::create_dir_all(&own)?;
        fs::write(own.join("db.db"), index)?;
        self.set("PRE_COMMIT_HOME", &self.seen_at.join(".pre-commit"));
        for path in file_tree::children(&store) {
            if path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("repo")) {
                self.rules.push(Rule::new(path, Right::Read));
            }
        }
        Ok(())
    }

    /// Before version 11, pnpm reads only npm's variables, and npm warns of each one that it does not know.
    fn set_pnpm_store(&mut self, store: &Path) -> io::Result<()> {
        self.set("pnpm_config_store_dir", store);
        let folder = self.folder.join(PNPM_SETTINGS_FOLDER);
        fs::create_dir_all(&folder)?;
        let mut settings = fs::File::options().create(true).append(true).open(folder.join("rc"))?;
        writeln!(settings, "\nstore-dir={}", store.display())
    }

    fn share_go_modules(&mut self, user: &User, has_overlays: bool) {
        let usual = || user.folder("GOPATH", "go").join("pkg/mod");
        let modules = user.var("GOMODCACHE").map_or_else(usual, PathBuf::from);
        if !modules.is_dir() {
            return;
        }
        if has_overlays {
            self.set("GOMODCACHE", &modules);
            return self.rules.push(Rule::new(modules, Right::Overlay));
        }
        // The downloads in Go's cache are laid out as a proxy's are.
        let downloads = modules.join("cache/download");
        let settings = fs::read_to_string(self.folder.join(".config/go/env")).unwrap_or_default();
        let next = user.var("GOPROXY").or(settings.lines().find_map(|line| line.strip_prefix("GOPROXY=")));
        let next = without_logins(next.unwrap_or("https://proxy.golang.org,direct"));
        self.env.push(("GOPROXY".to_owned(), format!("file://{},{next}", downloads.display())));
        self.set("GOMODCACHE", &self.seen_at.join(".go-modules"));
        self.rules.push(Rule::new(downloads, Right::Read));
    }

    /// cargo builds every dependency again if its home has moved, so that keeps its path where it can.
    fn share_crates(&mut self, user: &User, mounts: Mounts, worktree: Option<&Path>) -> io::Result<()> {
        let users = user.folder("CARGO_HOME", ".cargo");
        if !users.is_dir() || user.has_home_in(&users) {
            return Ok(());
        }
        let own = self.folder.join(".cargo");
        fs::create_dir_all(&own)?;
        if mounts != Mounts::None {
            self.set("CARGO_HOME", &users);
            self.rules.push(Rule::new(&users, Right::ReplacedBy(own.clone())));
        } else {
            self.rules.push(Rule::new(&users, Right::Hidden));
        }
        self.rules.push(Rule::new(users.join("bin"), Right::Read));
        if mounts == Mounts::WithOverlays {
            self.rules.extend(["registry", "git"].map(|name| Rule::new(users.join(name), Right::Overlay)));
        } else if let Some(worktree) = worktree {
            copy_locked_crates(&worktree.join("Cargo.lock"), &users.join("registry"), &own.join("registry"));
        }
        Ok(())
    }
}

/// Copies the crates that a lock file lists, so that a build needs no network. One that is missing is downloaded.
fn copy_locked_crates(lock_file: &Path, from: &Path, to: &Path) {
    #[derive(serde::Deserialize)]
    struct Lock {
        package: Vec<Package>,
    }
    #[derive(serde::Deserialize)]
    struct Package {
        name: String,
        version: String,
    }

    let text = if lock_file.is_file() { fs::read_to_string(lock_file).unwrap_or_default() } else { String::new() };
    let Ok(Lock { package: mut packages }) = toml::from_str(&text) else { return };
    // An agent may have written the file.
    let is_plain =
        |word: &str| !word.contains("..") && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c));
    packages.retain(|package| is_plain(&package.name) && is_plain(&package.version));
    for registry in from.join("index").read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name()) {
        let index = Path::new("index").join(&registry);
        let mut files = vec![index.join("config.json")];
        for Package { name, version } in &packages {
            files.push(Path::new("cache").join(&registry).join(format!("{name}-{version}.crate")));
            files.push(index.join(".cache").join(index_path(&name.to_lowercase())));
        }
        for file in files.iter().filter(|file| from.join(file).is_file()) {
            let _ = to.join(file).parent().map(fs::create_dir_all);
            let _ = fs::copy(from.join(file), to.join(file));
        }
    }
}

/// Where a registry's index has a crate.
fn index_path(name: &str) -> String {
    match name.len() {
        0..=2 => format!("{}/{name}", name.len()),
        3 => format!("3/{}/{name}", &name[..1]),
        _ => format!("{}/{}/{name}", &name[..2], &name[2..4]),
    }
}
