//! Looking into a stored file that may be too large to hold.

use std::io::{self, Read};

use super::Repo;
use super::command::Git;
use crate::model::Result;

const WINDOW_BYTES: u64 = 1 << 20;
/// Each window starts with this much of the one before it, so that nothing shorter is missed at the seam.
const OVERLAP_BYTES: usize = 16 << 10;

impl Git {
    pub(super) async fn start_of_blob(&self, blob: &str, bytes: u64) -> Result<Vec<u8>> {
        self.stream(&["cat-file", "blob", blob], move |output| {
            let mut start = vec![];
            output.take(bytes).read_to_end(&mut start)?;
            Ok(start)
        })
        .await
    }
}

impl Repo {
    /// The first thing that `find` finds in any part of a file.
    pub async fn find_in_blob<T: Send + 'static>(
        &self,
        blob: &str,
        find: impl Fn(&str) -> Option<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let search = move |output: &mut dyn io::BufRead| {
            let mut window = vec![];
            while output.take(WINDOW_BYTES).read_to_end(&mut window)? > 0 {
                if let Some(found) = find(&String::from_utf8_lossy(&window)) {
                    return Ok(Some(found));
                }
                window.drain(..window.len().saturating_sub(OVERLAP_BYTES));
            }
            Ok(None)
        };
        self.git().stream(&["cat-file", "blob", blob], search).await
    }
}
