//! Finding files in a working tree.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Repo;
use super::command::Git;
use crate::model::Result;

/// The files below a folder that have one of these names, or are within a folder that has. A file that git ignores
/// counts too, unless its whole folder is ignored.
pub async fn find_files(dir: &Path, names: &[&str]) -> Result<Vec<PathBuf>> {
    if names.is_empty() {
        return Ok(vec![]);
    }
    let mut args = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"].map(str::to_owned).to_vec();
    args.extend(names.iter().map(|name| format!("--exclude=!**/{name}")));
    args.extend(
        names.iter().flat_map(|name| [format!(":(glob,icase)**/{name}"), format!(":(glob,icase)**/{name}/**")]),
    );
    let listed = Git::at(dir).bytes(&args.iter().map(String::as_str).collect::<Vec<_>>(), b"").await?;
    let paths = listed.split(|&byte| byte == 0).filter(|path| !path.is_empty());
    Ok(paths.map(|path| dir.join(OsStr::from_bytes(path))).collect())
}

/// Whether git ignores a file. It never ignores one that it tracks.
pub async fn is_ignored(dir: &Path, file: &Path) -> bool {
    Git::at(dir).run(&["check-ignore", "-q", "--", &file.to_string_lossy()]).await.is_ok()
}

impl Repo {
    /// What git ignores in the user's copy, from its top. A folder that is ignored whole is one path, ending in `/`.
    pub async fn ignored(&self) -> Result<Vec<String>> {
        let listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        Ok(self.git().run(&listing).await?.split_terminator('\0').map(str::to_owned).collect())
    }
}
