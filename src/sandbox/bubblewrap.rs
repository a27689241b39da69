//! A policy as bubblewrap's mounts.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::policy::{Policy, Right, Rule};

const ISOLATION: &str = "--unshare-user --unshare-pid --unshare-net --unshare-ipc --unshare-uts --cap-drop ALL \
    --die-with-parent --as-pid-1 --proc /proc --dev /dev";

/// All but the program to run. The overlays keep their changes under `private`.
pub fn command_line(program: &Path, policy: &Policy, private: &Path) -> io::Result<Vec<OsString>> {
    let mut line: Vec<OsString> = vec![program.into()];
    line.extend(ISOLATION.split_whitespace().map(OsString::from));
    let mut add = |option: &str, paths: &[&Path]| {
        line.push(option.into());
        line.extend(paths.iter().map(OsString::from));
    };
    for (index, Rule { path, right }) in policy.rules.iter().enumerate() {
        match right {
            Right::Read => add("--ro-bind", &[path, path]),
            Right::Write => add("--bind", &[path, path]),
            Right::ReplacedBy(other) => add("--bind", &[other, path]),
            Right::Hidden if path.is_dir() => add("--tmpfs", &[path]),
            Right::Hidden => add("--ro-bind", &["/dev/null".as_ref(), path]),
            Right::Overlay => {
                let [changes, work] = ["changes", "work"].map(|name| private.join(format!("overlays/{index}/{name}")));
                fs::create_dir_all(&changes)?;
                fs::create_dir_all(&work)?;
                add("--overlay-src", &[path]);
                add("--overlay", &[&changes, &work, path]);
            }
        }
    }
    let mut linked: Vec<&PathBuf> = vec![];
    let mut links: Vec<_> = policy.links.iter().collect();
    links.sort();
    for (link, real) in links {
        // A link in a mounted folder is there already, and one below another link is reached through that.
        let is_missing = matches!(policy.right_to(link), Right::Hidden | Right::ReplacedBy(_));
        if is_missing && !linked.iter().any(|outer| link.starts_with(outer)) {
            add("--symlink", &[real, link]);
            linked.push(link);
        }
    }
    add("--remount-ro", &["/".as_ref()]);
    Ok(line)
}

/// What Landlock allows within those mounts. It keeps a command from the sockets in a read-only one.
pub fn grants(policy: &Policy) -> Vec<Rule> {
    let writable = policy.rules.iter().filter(|rule| !matches!(rule.right, Right::Read | Right::Hidden));
    let paths = writable.map(|rule| rule.path.as_path()).chain([Path::new("/dev")]);
    paths.map(|path| Rule::new(path, Right::Write)).chain([Rule::new("/", Right::Read)]).collect()
}
