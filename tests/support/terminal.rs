use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::process::Command;
use std::sync::{Arc, Condvar, Mutex};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use unicode_width::UnicodeWidthStr;

use super::{WAIT_TIMEOUT, eventually};

/// A program on a PTY, and the screen that a user would see.
pub struct Terminal {
    master: Box<dyn MasterPty + Send>,
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    seen: Arc<(Mutex<Seen>, Condvar)>,
}

struct Seen {
    parser: vt100::Parser,
    bytes: Vec<u8>,
    closed: bool,
}

fn cells(length: u16) -> NonZeroU16 {
    NonZeroU16::new(length).unwrap_or(NonZeroU16::MIN)
}

impl Terminal {
    /// The program gets only the variables that `command` sets.
    pub fn open(command: &Command, cols: u16, rows: u16) -> Self {
        let pair = native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env_clear();
        command.get_envs().for_each(|(name, value)| builder.env(name, value.unwrap()));
        builder.cwd(command.get_current_dir().unwrap());
        let child = pair.slave.spawn_command(builder).unwrap();

        let parser = vt100::Parser::new(cells(rows), cells(cols), 0);
        let seen = Arc::new((Mutex::new(Seen { parser, bytes: vec![], closed: false }), Condvar::new()));
        let (mut reader, shared) = (pair.master.try_clone_reader().unwrap(), Arc::clone(&seen));
        std::thread::spawn(move || {
            let mut buffer = [0; 65536];
            loop {
                let count = reader.read(&mut buffer).unwrap_or(0);
                let mut seen = shared.0.lock().unwrap();
                seen.parser.process(&buffer[..count]);
                seen.bytes.extend(&buffer[..count]);
                seen.closed = count == 0;
                shared.1.notify_all();
                if seen.closed {
                    return;
                }
            }
        });
        Self { keyboard: pair.master.take_writer().unwrap(), master: pair.master, child, seen }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.press(&format!("\x1b[200~{text}\x1b[201~"))
    }

    /// Presses and releases the left button. Places count from 0.
    pub fn drag(&mut self, (from_row, from_col): (u16, u16), (row, col): (u16, u16)) -> &mut Self {
        let (from, to) = (format!("{};{}", from_col + 1, from_row + 1), format!("{};{}", col + 1, row + 1));
        self.press(&format!("\x1b[<0;{from}M\x1b[<32;{to}M\x1b[<0;{to}m"))
    }

    /// The row and column at which a text first shows.
    #[track_caller]
    pub fn find(&mut self, text: &str) -> (u16, u16) {
        let screen = self.see(text).cells();
        let mut rows = (0..).zip(screen.rows(0, screen.size().1.get()));
        rows.find_map(|(row, line)| Some((row, line[..line.find(text)?].width() as u16))).unwrap()
    }

    /// Waits until the program has written this, whether or not it shows.
    #[track_caller]
    pub fn receives(&mut self, bytes: &str) -> &mut Self {
        eventually(&format!("{bytes:?} in the output"), || self.output().contains(bytes).then_some(()));
        self
    }

    pub fn resize(&mut self, cols: u16, rows: u16) -> &mut Self {
        self.seen.0.lock().unwrap().parser.set_size(cells(rows), cells(cols));
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        self
    }

    /// Waits until a whole frame passes the test, and returns its text.
    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) -> String {
        let whole = |seen: &Seen| !seen.parser.screen().alternate_screen() || seen.bytes.ends_with(b"\x1b[?2026l");
        let passes = |seen: &Seen| whole(seen) && holds(seen.parser.screen());
        let (seen, _) = self
            .seen
            .1
            .wait_timeout_while(self.seen.0.lock().unwrap(), WAIT_TIMEOUT, |seen| !seen.closed && !passes(seen))
            .unwrap();
        let (passed, screen) = (passes(&seen), seen.parser.screen().contents());
        drop(seen);
        assert!(passed, "the screen never showed {what}:\n{screen}");
        screen
    }

    #[track_caller]
    pub fn see(&mut self, text: &str) -> &mut Self {
        self.until(&format!("{text:?}"), |screen| screen.contents().contains(text));
        self
    }

    #[track_caller]
    pub fn see_no(&mut self, text: &str) -> &mut Self {
        self.until(&format!("no {text:?}"), |screen| !screen.contents().contains(text));
        self
    }

    #[track_caller]
    pub fn screen(&mut self) -> String {
        self.until("a whole frame", |_| true)
    }

    pub fn cells(&self) -> vt100::Screen {
        self.seen.0.lock().unwrap().parser.screen().clone()
    }

    /// Everything that the program has written.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.seen.0.lock().unwrap().bytes).into_owned()
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn is_raw(&self) -> bool {
        self.master.get_termios().unwrap().local_flags.bits() & libc::ICANON == 0
    }

    /// Waits for the program's exit and the last of its output.
    #[track_caller]
    pub fn exits(&mut self, code: u32) -> &mut Self {
        let status = eventually("the program's exit", || self.child.try_wait().unwrap());
        drop(self.seen.1.wait_timeout_while(self.seen.0.lock().unwrap(), WAIT_TIMEOUT, |seen| !seen.closed));
        assert_eq!(status.exit_code(), code, "{}", self.cells().contents());
        self
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = self.child.kill();
        }
    }
}
