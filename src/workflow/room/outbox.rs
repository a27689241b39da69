//! How `discord-send` reaches the run that it was started in, and no other.
//!
//! It leaves a message in a temporary folder and names it in a FIFO there. A socket would be simpler, but codex's
//! sandbox allows none. The agent never holds anything that Discord would accept.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::net::unix::pipe;

use crate::engine::Run;
use crate::model::{Context, Error, Note, Result, Sent, format};

pub const VARIABLE: &str = "MAGUI_OUTBOX";
/// Discord's limits for one message, on a server with no boosts.
pub const MAX_FILES: usize = 10;
pub const MAX_FILE_MIB: usize = 10;
const MAX_MESSAGE_MIB: u64 = 8;
const FIFO: &str = "bell";
const RECEIPT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
struct Message {
    password: String,
    channel: Option<String>,
    sent: Sent,
}

pub struct Outbox {
    dir: TempDir,
    /// Other rooms' agents can find the folder, but not this.
    password: String,
    fifo: Lines<BufReader<pipe::Receiver>>,
    /// With no writer, the FIFO would read as ended.
    _held_open: pipe::Sender,
}

impl Outbox {
    pub(super) fn open() -> io::Result<Self> {
        let dir = tempfile::Builder::new().prefix("magui-").permissions(fs::Permissions::from_mode(0o700)).tempdir()?;
        let path = dir.path().join(FIFO);
        let name = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: the name ends in a zero byte, and outlives the call.
        if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
            return Err(io::Error::last_os_error());
        }
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(io::Error::other)?;
        let fifo = BufReader::new(pipe::OpenOptions::new().open_receiver(&path)?).lines();
        let _held_open = pipe::OpenOptions::new().open_sender(&path)?;
        Ok(Self { dir, password: format::hex(&random), fifo, _held_open })
    }

    pub(super) fn folder(&self) -> &Path {
        self.dir.path()
    }

    pub(super) fn variable(&self) -> (String, String) {
        (VARIABLE.to_owned(), format!("{}:{}", self.password, self.dir.path().display()))
    }

    pub(super) async fn serve<T>(&mut self, run: &Run, channel: &str) -> T {
        loop {
            let name = self.fifo.next_line().await.ok().flatten().unwrap_or_default();
            if !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric()) {
                let message = self.dir.path().join(name);
                let verdict = self.take(run, channel, &message);
                // Never through a link that the agent may have left there.
                let receipt = File::create_new(message.with_extension("receipt"));
                let _ = receipt.map(|receipt| serde_json::to_writer(receipt, &verdict));
            }
        }
    }

    fn take(&self, run: &Run, channel: &str, message: &Path) -> Result<()> {
        let json = read_up_to(message, MAX_MESSAGE_MIB).cannot("read the message")?;
        let Message { password, channel: wanted, mut sent } =
            serde_json::from_slice(&json).cannot("read the message")?;
        if password != self.password || wanted.is_some_and(|wanted| wanted != channel) {
            return Err(
                Error::failed("discord-send reaches only the room that it is run in").hint("leave out --channel")
            );
        }
        if sent.files.len() > MAX_FILES {
            return Err(Error::usage(format!("a message takes at most {MAX_FILES} files")).hint("send several"));
        }
        let key = format!("sent/{}", run.view_model.records().len());
        let read: Vec<Vec<u8>> = sent.files.iter().map(|file| read_own(run, file)).collect::<Result<_>>()?;
        // Copies, since the agent may change or remove its files before they are posted.
        for (index, (file, contents)) in sent.files.iter_mut().zip(read).enumerate() {
            let folder = run.folder().join(&key).join(index.to_string());
            *file = folder.join(file.file_name().unwrap_or_default());
            fs::create_dir_all(folder).and_then(|()| fs::write(&file, contents)).cannot("keep the file")?;
        }
        run.note(key, Note::Sent(sent));
        Ok(())
    }
}

/// No permission is asked for the helper, so it reads no more than the agent may read unasked.
fn read_own(run: &Run, file: &Path) -> Result<Vec<u8>> {
    let sending = format!("send {}", file.display());
    let real = file.canonicalize().cannot(&sending)?;
    if !real.starts_with(&run.spec().dir) {
        return Err(Error::failed(format!("cannot {sending}: it is outside the workspace"))
            .hint(format!("copy it into {} first", run.spec().dir.display())));
    }
    read_up_to(&real, MAX_FILE_MIB as u64).cannot(&sending)
}

fn read_up_to(path: &Path, mib: u64) -> io::Result<Vec<u8>> {
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    let mut contents = vec![];
    file.take((mib << 20) + 1).read_to_end(&mut contents)?;
    if contents.len() as u64 > mib << 20 {
        return Err(io::Error::other(format!("it is larger than the limit of {mib} MiB")));
    }
    Ok(contents)
}

/// The helper's side, which blocks and needs no runtime. It returns once the run has journalled the message. `address` is the value of `VARIABLE`.
pub fn send(address: &str, channel: Option<String>, sent: Sent) -> Result<()> {
    let (password, dir) = address.split_once(':').unwrap_or_default();
    let message = Message { password: password.to_owned(), channel, sent };
    deliver(Path::new(dir), &message).cannot("reach the room")?
}

fn deliver(dir: &Path, message: &Message) -> io::Result<Result<()>> {
    let file = tempfile::Builder::new().prefix("letter").tempfile_in(dir)?;
    fs::write(&file, serde_json::to_vec(message)?)?;
    let mut fifo = File::options().write(true).custom_flags(libc::O_NONBLOCK).open(dir.join(FIFO))?;
    fifo.write_all(&[file.path().file_name().unwrap_or_default().as_bytes(), b"\n"].concat())?;
    let receipt = file.path().with_extension("receipt");
    let since = Instant::now();
    while since.elapsed() < RECEIPT_TIMEOUT {
        if let Ok(verdict) = serde_json::from_slice(&fs::read(&receipt).unwrap_or_default()) {
            return fs::remove_file(receipt).map(|()| verdict);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Err(io::ErrorKind::TimedOut.into())
}
