//! One clock for frames, and output that is read by it. Whatever waits for the next frame wakes at the same instant,
//! which costs one wake-up.

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncRead, Interest, ReadBuf};
use tokio::time::{Instant, Sleep, sleep_until};

pub const FRAME: Duration = Duration::from_millis(33);
/// Floods and other frames stand still for this long around an echo, so that it has the processors to itself.
pub const ECHO_PAUSE: Duration = Duration::from_millis(1);
/// Output is watched for this many frames to tell whether it is a trickle.
const FRAMES_WATCHED: u32 = 6;
/// A trickle is over after this many frames with no output.
const SILENT_FRAMES: u32 = 3;

pub fn next_frame() -> Instant {
    static FIRST: LazyLock<Instant> = LazyLock::new(Instant::now);
    *FIRST + Duration::from_millis(((FIRST.elapsed().as_millis() / FRAME.as_millis() + 1) * FRAME.as_millis()) as u64)
}

/// A program's output. It is read as it comes, but for a trickle: many small writes, which the PTY or pipe can hold
/// for a frame without making the writer wait. That is read once a frame, which is as often as it can be seen.
pub struct Output<Fd = OwnedFd> {
    /// Before the descriptor, so that it is dropped first.
    pace: Pace,
    fd: Fd,
    /// Half of what can wait unread.
    trickle: usize,
}

enum Pace {
    AsItComes {
        watch: Option<AsyncFd<RawFd>>,
        since: Instant,
        reads: u32,
        bytes: usize,
    },
    /// With no watch, since a watched descriptor wakes the process at each write.
    EachFrame {
        due: Pin<Box<Sleep>>,
        bytes: usize,
        silent: u32,
    },
}

impl Pace {
    fn as_it_comes(watch: Option<AsyncFd<RawFd>>) -> Self {
        Self::AsItComes { watch, since: Instant::now(), reads: 0, bytes: 0 }
    }
}

impl<Fd: AsFd> Output<Fd> {
    pub(super) fn new(fd: Fd, capacity: usize) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&fd, true)?;
        Ok(Self { pace: Pace::as_it_comes(None), fd, trickle: capacity / 2 })
    }

    /// For when the program has been sent something, and its reply must not wait.
    pub fn hurry(&mut self) {
        let watch = if let Pace::AsItComes { watch, .. } = &mut self.pace { watch.take() } else { None };
        self.pace = Pace::as_it_comes(watch);
    }

    fn poll_bytes(&mut self, context: &mut Context, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        let fd = self.fd.as_fd();
        let room = buffer.len();
        let mut read = || rustix::io::read(fd, &mut *buffer).map_err(io::Error::from);
        let count = loop {
            let result = match &mut self.pace {
                Pace::EachFrame { due, .. } => {
                    ready!(due.as_mut().poll(context));
                    read()
                }
                Pace::AsItComes { watch: Some(watch), .. } => {
                    let Ok(result) = ready!(watch.poll_read_ready(context))?.try_io(|_| read()) else { continue };
                    result
                }
                Pace::AsItComes { watch, .. } => {
                    // SAFETY: the descriptor stays open for longer than the watch.
                    *watch = Some(unsafe { AsyncFd::register_with_interest(fd.as_raw_fd(), Interest::READABLE) }?);
                    read()
                }
            };
            match result {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => self.pace.follow(0, room, self.trickle),
                result => break result?,
            }
        };
        self.pace.follow(count, room, self.trickle);
        Poll::Ready(Ok(count))
    }
}

impl Pace {
    fn follow(&mut self, count: usize, room: usize, trickle: usize) {
        match self {
            Self::AsItComes { watch, since, reads, bytes } => {
                *reads += 1;
                *bytes += count;
                let watched = since.elapsed();
                if watched < FRAME * FRAMES_WATCHED {
                    return;
                }
                *self = if watched < FRAME * *reads && *bytes < trickle * FRAMES_WATCHED as usize / 2 {
                    Self::EachFrame { due: Box::pin(sleep_until(next_frame())), bytes: 0, silent: 0 }
                } else {
                    Self::as_it_comes(watch.take())
                };
            }
            Self::EachFrame { due, bytes, silent } => {
                *bytes += count;
                *silent = if *bytes == 0 { *silent + 1 } else { 0 };
                if *bytes >= trickle || *silent == SILENT_FRAMES {
                    *self = Self::as_it_comes(None);
                } else if count < room {
                    *bytes = 0;
                    due.as_mut().reset(next_frame());
                }
            }
        }
    }
}

impl<Fd: AsFd + Unpin> AsyncRead for Output<Fd> {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        // All of a large buffer would be zeroed for each read.
        let room = buffer.initialize_unfilled_to(buffer.remaining().min(self.trickle * 2));
        self.get_mut().poll_bytes(context, room).map_ok(|count| buffer.advance(count))
    }
}

#[cfg(test)]
mod tests {
    use std::io::{PipeReader, PipeWriter, Write};

    use futures_util::FutureExt;
    use tokio::io::AsyncReadExt;

    use super::*;

    async fn trickling() -> (Output<PipeReader>, PipeWriter) {
        let (reader, mut writer) = io::pipe().unwrap();
        let mut output = Output::new(reader, 4096).unwrap();
        while matches!(output.pace, Pace::AsItComes { .. }) {
            writer.write_all(b"a").unwrap();
            assert_eq!(output.read_u8().await.unwrap(), b'a');
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        (output, writer)
    }

    #[tokio::test]
    async fn a_reply_is_not_kept_waiting_by_a_trickle() {
        let (mut output, mut writer) = trickling().await;
        writer.write_all(b"b").unwrap();
        output.hurry();
        assert_eq!(output.read_u8().now_or_never().unwrap().unwrap(), b'b');
    }

    #[tokio::test]
    async fn a_burst_ends_a_trickle_and_nothing_is_lost() {
        let (mut output, mut writer) = trickling().await;
        let mut burst = [0; 3000];
        writer.write_all(&[7; 3000]).unwrap();
        output.read_exact(&mut burst).await.unwrap();
        assert!(burst == [7; 3000] && matches!(output.pace, Pace::AsItComes { .. }));

        let (mut output, mut writer) = trickling().await;
        let mut rest = String::new();
        writer.write_all(b"last words").unwrap();
        drop(writer);
        output.read_to_string(&mut rest).await.unwrap();
        assert_eq!(rest, "last words");
    }
}
