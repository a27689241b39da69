//! Where agents work: choosing a folder, saving uploads in it, and wiping what the bot made.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Bot;
use super::store::{Project, Room};
use crate::model::{Context, Error, Result};

const UPLOADS: &str = ".uploads";
const MAX_NAME: usize = 80;

#[derive(Serialize, Deserialize)]
pub struct Workspace {
    /// With no link in it.
    pub dir: PathBuf,
    /// The bot made the folder, and for this room.
    pub is_own: bool,
}

/// A path as a person writes it, taken from `base`.
pub fn joined(base: &Path, home: &Path, path: &str) -> PathBuf {
    Path::new(path).strip_prefix("~").map_or_else(|_| base.join(path), |rest| home.join(rest))
}

impl Bot {
    /// Where a path really leads, if it may be a workspace. Only an owner may leave the root.
    pub(super) fn locate(&self, path: &str, by_owner: bool) -> Result<PathBuf> {
        let root = &self.settings.root;
        let wanted = joined(root, &self.hosting.app.environment.home, path);
        let existing = wanted.ancestors().find(|part| part.symlink_metadata().is_ok()).unwrap_or(root);
        let rest = wanted.strip_prefix(existing).into_iter().flat_map(Path::components);
        let real = existing.canonicalize().ok().filter(|real| real.is_dir()).and_then(|real| {
            rest.into_iter().try_fold(real, |real, part| matches!(part, Component::Normal(_)).then(|| real.join(part)))
        });
        if !by_owner && real.as_ref().is_none_or(|real| !real.starts_with(root) || real == root) {
            return Err(Error::usage(format!("`{path}` is not a folder under the workspace root"))
                .hint("name one there, as in `my-app`; only an owner can choose another place"));
        }
        let real = real.ok_or_else(|| Error::usage(format!("`{path}` does not lead to a folder")))?;
        match self.settings.withheld.files.iter().find(|file| file.starts_with(&real)) {
            Some(file) => {
                Err(Error::usage(format!("an agent there could read the bot's token, in {}", file.display()))
                    .hint("choose another folder, or take DISCORD_TOKEN out of that file, and the bot asks for it"))
            }
            None => Ok(real),
        }
    }

    /// Deletes what the bot made for a room that is gone, and says what became of its workspace.
    pub(super) async fn wipe(&self, room: &Room) -> Result<String> {
        let dir = room.workspace.dir.clone();
        let rooms = self.store.all::<Room>()?.into_iter().map(|other| other.workspace.dir);
        let mut others = rooms.chain(self.store.all::<Project>()?.into_iter().map(|project| project.workspace));
        let shown = dir.display().to_string();
        if !room.workspace.is_own || others.any(|other| other.starts_with(&dir)) || !is_real(&dir) {
            room.uploads.iter().for_each(|upload| remove_upload(upload));
            return Ok(format!(
                "Its uploads are deleted. `{shown}` is kept: it is shared, or was there before the room."
            ));
        }
        let wiping = format!("wipe {shown}");
        tokio::task::spawn_blocking(|| fs::remove_dir_all(dir)).await.cannot(&wiping)?.cannot(&wiping)?;
        Ok(format!("`{shown}` is deleted."))
    }
}

impl Workspace {
    pub fn make(dir: PathBuf) -> Result<Self> {
        let is_own = !dir.exists();
        fs::create_dir_all(&dir).cannot(format_args!("make {}", dir.display()))?;
        Ok(Self { dir, is_own })
    }

    /// The folder, unless it has been removed or swapped for a link since it was chosen.
    pub fn checked(&self) -> Result<&Path> {
        is_real(&self.dir).then_some(&*self.dir).ok_or_else(|| {
            Error::failed(format!("the workspace {} is gone, or has become a link", self.dir.display()))
                .hint("put the folder back, or make a new room")
        })
    }

    pub fn save_upload(&self, id: impl std::fmt::Display, name: &str, contents: &[u8]) -> Result<PathBuf> {
        let folder = self.checked()?.join(UPLOADS);
        let _ = fs::create_dir(&folder);
        if !is_real(&folder) {
            return Err(Error::failed(format!("{UPLOADS} in the workspace is not a plain folder")).hint("remove it"));
        }
        // The end is kept, since it says what kind of file it is.
        let plain = name.replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "_");
        let path =
            folder.join(format!("{id}-{}", &plain[plain.ceil_char_boundary(plain.len().saturating_sub(MAX_NAME))..]));
        // A crash may have left it half saved.
        let _ = fs::remove_file(&path);
        File::create_new(&path).and_then(|mut file| file.write_all(contents)).cannot("save it")?;
        Ok(path)
    }
}

pub fn remove_upload(path: &Path) {
    if let Some(folder) = path.parent().filter(|folder| is_real(folder)) {
        let _ = fs::remove_file(path).and_then(|()| fs::remove_dir(folder));
    }
}

fn is_real(dir: &Path) -> bool {
    dir.canonicalize().is_ok_and(|real| real == dir && real.is_dir())
}
