//! magui's own program file, which an upgrade may replace or remove while a server is running.

use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io::{self, Seek};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use crate::blocking::unblock;
use crate::model::{Context, Result};

pub const NAME: &str = "magui";
/// A process that still needs a copy of this age makes it again.
const MAX_COPY_AGE: Duration = Duration::from_secs(24 * 60 * 60);

static RUNNING: OnceLock<io::Result<Executable>> = OnceLock::new();

struct Executable {
    path: PathBuf,
    /// An open file can still be read after its name has gone to another.
    file: File,
}

/// Call it at the start, before an upgrade can have happened.
pub fn hold_open(path: io::Result<PathBuf>) {
    RUNNING.get_or_init(|| path.and_then(|path| Ok(Executable { file: File::open(&path)?, path })));
}

fn running() -> Result<&'static Executable> {
    RUNNING.get().expect("main calls hold_open").as_ref().cannot("find magui's own program")
}

/// A path to write down for later. It is the name on PATH if that is this program, since that link outlasts an upgrade.
pub fn installed(on_path: Option<PathBuf>) -> Result<PathBuf> {
    let running = running()?;
    let on_path = on_path.filter(|path| running.is_at(path));
    Ok(on_path.unwrap_or_else(|| running.path.clone()))
}

/// A path that starts this very build. Another version may differ in what it says on the socket and in the journal.
pub fn same_build(state_dir: &Path) -> Result<PathBuf> {
    let running = running()?;
    if running.is_at(&running.path) {
        return Ok(running.path.clone());
    }
    running
        .copy_in(&state_dir.join("replaced-builds"))
        .cannot("keep a copy of magui, which was upgraded while it ran")
        .map_err(|error| error.hint("start this magui command again"))
}

/// `same_build`, with the copying on another thread.
pub async fn ready_to_start(state_dir: &Path) -> Result<PathBuf> {
    let state_dir = state_dir.to_owned();
    unblock(move || same_build(&state_dir)).await
}

impl Executable {
    fn is_at(&self, path: &Path) -> bool {
        let identity = |file: Metadata| (file.dev(), file.ino());
        self.file.metadata().is_ok_and(|own| path.metadata().is_ok_and(|other| identity(own) == identity(other)))
    }

    fn copy_in(&self, copies: &Path) -> io::Result<PathBuf> {
        let own = self.file.metadata()?;
        let folder = copies.join(format!("{}-{}-{}", env!("CARGO_PKG_VERSION"), own.mtime(), own.len()));
        let path = folder.join(NAME);
        if path.exists() {
            return Ok(path);
        }
        tracing::warn!(copy = ?path, "magui was replaced while it ran; new runs use a copy of this build");
        remove_old_copies(copies);
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let mut copy = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempfile_in(&folder)?;
        (&self.file).rewind()?;
        io::copy(&mut &self.file, copy.as_file_mut())?;
        // It is closed first, since a file that is open for writing cannot be run.
        copy.into_temp_path().persist(&path)?;
        Ok(path)
    }
}

fn remove_old_copies(copies: &Path) {
    for copy in fs::read_dir(copies).into_iter().flatten().flatten() {
        let made = copy.metadata().and_then(|folder| folder.modified());
        if made.is_ok_and(|made| made.elapsed().is_ok_and(|age| age > MAX_COPY_AGE)) {
            let _ = fs::remove_dir_all(copy.path());
        }
    }
}
