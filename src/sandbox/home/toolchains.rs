//! The programs and libraries that a sandbox can read.

use std::fs::Metadata;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::User;
use crate::file_tree::{self, normalized};
use crate::sandbox::{Right, Rule};

const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /etc /opt /sys /snap /nix/store /nix/var/nix/profiles \
    /gnu/store /run/current-system /home/linuxbrew/.linuxbrew /var/lib/dpkg /var/lib/alternatives /var/cache/fontconfig \
    /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple /Library/Developer \
    /Library/Frameworks /Library/Java /Library/Perl /Library/Python /Library/Ruby /Applications/Xcode.app \
    /Library/Preferences/com.apple.dt.Xcode.plist /var/db/timezone /var/db/xcode_select_link /var/select";
/// Where Homebrew's servers keep their data.
const SYSTEM_DATA: [&str; 2] = ["/opt/homebrew/var", "/usr/local/var"];
/// Version managers and what they install. None of these keeps a login.
const IN_HOME: &str = ".rustup .cargo/bin .nvm .pyenv .asdf .tool-versions .volta .fnm .rbenv .rvm .sdkman .ghcup .goenv \
    .nodenv miniconda3 anaconda3 miniforge3 .nix-profile .bun/bin .deno/bin go/bin sdk .local/pipx .local/share/pipx .local/share/mise .local/share/fnm \
    .local/share/uv/python .local/share/uv/tools .local/share/pypoetry/venv .cache/ms-playwright .cache/Cypress \
    .cache/puppeteer Library/Caches/ms-playwright Library/Python";
const IN_HOME_WITH_SPACES: [&str; 2] = ["Library/Application Support/pypoetry/venv", "Library/Application Support/fnm"];
/// Each names a toolchain's folder, or a file that it needs.
pub const PATH_VARIABLES: &str = "RUSTUP_HOME NVM_DIR PYENV_ROOT MISE_DATA_DIR ASDF_DIR ASDF_DATA_DIR VOLTA_HOME FNM_DIR \
    UV_PYTHON_INSTALL_DIR UV_TOOL_DIR GOROOT JAVA_HOME ANDROID_HOME DOTNET_ROOT CONDA_PREFIX DEVELOPER_DIR SDKROOT \
    PLAYWRIGHT_BROWSERS_PATH PIP_FIND_LINKS PIP_CERT SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE \
    CURL_CA_BUNDLE GIT_SSL_CAINFO CARGO_HTTP_CAINFO LD_LIBRARY_PATH PKG_CONFIG_PATH";
/// Their links stay within the system's own folders.
const SYSTEM_PROGRAMS: [&str; 4] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin"];
const MAX_LINKS: usize = 10;
/// What a program in PREFIX/bin needs of PREFIX.
const BESIDE_BIN: [&str; 7] = ["lib", "lib64", "libexec", "include", "share", "ssl", "pyvenv.cfg"];

pub fn rules(user: &User) -> Vec<Rule> {
    let mut paths: Vec<PathBuf> = SYSTEM.split_whitespace().map(PathBuf::from).collect();
    paths.extend(IN_HOME.split_whitespace().chain(IN_HOME_WITH_SPACES).map(|name| user.home().join(name)));
    let listed =
        |name| user.var(name).unwrap_or_default().split(':').map(PathBuf::from).filter(|path| path.is_absolute());
    paths.extend(PATH_VARIABLES.split_whitespace().flat_map(listed));
    for folder in listed("PATH") {
        paths.extend(installation_of(&folder, user));
        if !SYSTEM_PROGRAMS.iter().any(|system| folder == Path::new(system)) {
            paths.extend(file_tree::children(&folder).iter().flat_map(|program| linked_program(program, user)));
        }
        paths.push(folder);
    }
    paths.retain(|path| !user.has_home_in(path) && path != Path::new("/tmp"));

    let mut rules: Vec<Rule> = paths.into_iter().map(|path| Rule::new(path, Right::Read)).collect();
    rules.extend(SYSTEM_DATA.map(|path| Rule::new(path, Right::Hidden)));
    if rustix::process::geteuid().is_root() {
        rules.extend(only_for_root(Path::new("/etc"), 3).into_iter().map(|path| Rule::new(path, Right::Hidden)));
    }
    rules
}

/// For a sandbox that has no /dev and /proc of its own.
pub fn devices() -> Vec<Rule> {
    let writable = ["/dev/null", "/dev/zero", "/dev/full"].map(|path| Rule::new(path, Right::Write));
    let readable = ["/dev/random", "/dev/urandom", "/proc"].map(|path| Rule::new(path, Right::Read));
    [writable, readable].concat()
}

/// Each link on the way from one on PATH to its program, that program, and what is installed with it.
fn linked_program(link: &Path, user: &User) -> Vec<PathBuf> {
    let is_program = |file: Metadata| file.is_file() && file.permissions().mode() & 0o100 != 0;
    if !link.is_symlink() || !link.metadata().is_ok_and(is_program) {
        return vec![];
    }
    let next = |link: &PathBuf| Some(normalized(&link.parent()?.canonicalize().ok()?.join(link.read_link().ok()?)));
    let mut paths: Vec<PathBuf> = std::iter::successors(next(&link.to_owned()), next).take(MAX_LINKS).collect();
    let Ok(program) = link.canonicalize() else { return paths };
    let folder = program.parent().unwrap_or(&program);
    let installation = installation_of(folder, user);
    paths.extend(program.ancestors().filter(|above| above.ends_with("node_modules")).last().map(Path::to_owned));
    paths.extend((!installation.is_empty()).then(|| folder.to_owned()));
    [paths, installation].concat()
}

/// The rest of what is installed with the programs in a folder on PATH.
fn installation_of(folder: &Path, user: &User) -> Vec<PathBuf> {
    let Ok(folder) = folder.canonicalize() else { return vec![] };
    let Some(prefix) = folder.parent() else { return vec![] };
    // Go keeps its sources and tools beside its programs.
    if prefix.join("pkg/tool").is_dir() || prefix.ends_with("node_modules") {
        return vec![prefix.to_owned()];
    }
    // A project's `lib` is its code.
    if !folder.ends_with("bin")
        || prefix.join(".git").exists() && !prefix.join("libexec").exists()
        || user.has_home_in(prefix)
    {
        return vec![];
    }
    // Logins are kept in ~/.local/share.
    let names = BESIDE_BIN.into_iter().filter(|name| *name != "share" || !prefix.ends_with(".local"));
    names.map(|name| prefix.join(name)).collect()
}

/// The system's secrets, which a sandbox of root's would otherwise own.
fn only_for_root(folder: &Path, depth: u32) -> Vec<PathBuf> {
    let mut found = vec![];
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
            continue;
        }
        let Ok(file) = entry.metadata() else { continue };
        if file.permissions().mode() & 0o004 == 0 {
            found.push(entry.path());
        } else if file.is_dir() && depth > 1 {
            found.extend(only_for_root(&entry.path(), depth - 1));
        }
    }
    found
}
