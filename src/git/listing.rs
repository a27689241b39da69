//! Finding files in a working tree.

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
    let paths = Git::at(dir).paths(&args.iter().map(String::as_str).collect::<Vec<_>>()).await?;
    Ok(paths.iter().map(|path| dir.join(path)).collect())
}

/// Whether git ignores a file. It never ignores one that it tracks.
pub async fn is_ignored(dir: &Path, file: &Path) -> bool {
    Git::at(dir).run(&["check-ignore", "-q", "--", &file.to_string_lossy()]).await.is_ok()
}

impl Repo {
    /// What git ignores in the user's copy, from its top. A folder that is ignored whole is one path.
    pub async fn ignored(&self) -> Result<Vec<PathBuf>> {
        self.git().ignored().await
    }

    /// The same, with the folders that tools made and that no .gitignore names.
    pub async fn unversioned(&self) -> Result<Vec<PathBuf>> {
        self.git().unversioned().await
    }
}
