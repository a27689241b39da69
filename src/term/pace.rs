//! One clock for frames. Whatever waits for the next frame wakes at the same instant, which costs one wake-up.

use std::sync::LazyLock;
use std::time::Duration;

use tokio::time::Instant;

pub const FRAME: Duration = Duration::from_millis(33);

pub fn next_frame() -> Instant {
    static FIRST: LazyLock<Instant> = LazyLock::new(Instant::now);
    *FIRST + Duration::from_millis(((FIRST.elapsed().as_millis() / FRAME.as_millis() + 1) * FRAME.as_millis()) as u64)
}

/// Tells a trickle from other output: many reads that are worth little each, and that a PTY or a pipe can hold for a
/// frame without making the writer wait.
pub struct Flow {
    since: Instant,
    reads: usize,
    bytes: usize,
}

impl Flow {
    /// A trickle brings less than this in a frame.
    pub const TRICKLE: usize = 2048;
    const FRAMES_WATCHED: u32 = 6;

    pub fn new() -> Self {
        Self { since: Instant::now(), reads: 0, bytes: 0 }
    }

    /// Counts one read.
    pub fn is_trickle_after(&mut self, bytes: usize) -> bool {
        (self.reads, self.bytes) = (self.reads + 1, self.bytes + bytes);
        let watched = self.since.elapsed();
        if watched < FRAME * Self::FRAMES_WATCHED {
            return false;
        }
        let Self { reads, bytes, .. } = std::mem::replace(self, Self::new());
        watched < FRAME * reads as u32 && bytes < Self::TRICKLE * Self::FRAMES_WATCHED as usize / 2
    }
}
