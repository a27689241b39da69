//! Output that is deferred, and partly skipped, has to leave what it leaves when vt100 draws all of it.

use fastrand::Rng;

use super::{Screen, Size};
use crate::term::sgr::Pen;

const SEEDS: u64 = 200;
const TEXT: &[&str] = &["a", "word ", " ", "Hm", "0123456789", "é", "語", "日本語", "│", "😀"];
const STYLES: &[&str] = &[
    "",
    "0",
    "00",
    "1",
    "22",
    "22;2",
    "3",
    "4",
    "7",
    "23;24;27",
    "31",
    "39",
    "42",
    "49",
    "97",
    "104",
    "0;1;32",
    "38;5;9",
    "48;5;200",
    "38;2;1;2;3",
    "53",
    "38;5;300",
    "38;2;1",
    ";4",
    "m\x1b[m\x1b[",
];
const WITHIN_LINES: &[&str] = &[
    "\t",
    "\t",
    "\t\t",
    "\x0f",
    "\x1b(B",
    "\x1b[K",
    "\x1b[m\x1b[K",
    "\x1b[m\x1b[0K",
    "\r",
    "\r\x1b[m\x1b[K",
    "\r\x1b[m\x1b[2K",
];
/// What vt100 draws with no help.
const CONTROLS: &[&[u8]] = &[
    b"\r",
    b"\n",
    b"\t",
    b"\x08",
    b"\x07",
    b"\x7f",
    b"\x1b[2;4r",
    b"\x1b[1;3r",
    b"\x1b[2r",
    b"\x1b[r",
    b"\x1b[r",
    b"\x1b[r",
    b"\x1b[H",
    b"\x1b[99H",
    b"\x1b[3;5H",
    b"\x1b[2A",
    b"\x1b[K",
    b"\x1b[1K",
    b"\x1b[2J",
    b"\x1b[L",
    b"\x1b[2P",
    b"\x1b[S",
    b"\x1bM",
    b"\x1b[?6h",
    b"\x1b[?6l",
    b"\x1b[?1049h",
    b"\x1b[?1049l",
    b"\x1b[?1049l",
    b"\x1b[6n",
    b"x\x1b[3b",
    b"\x1b]0;a\r\ntitle\x07",
    b"\x1bP+q\r\n\x1b\\",
    b"\x1b[?25l",
    b"e\xcc\x81",
    b"\x1b7",
    b"\x1b8",
    b"\x1bc",
];
/// What the emulator has to fill in, and what is broken.
const ODDITIES: &[&[u8]] = &[
    b"\x1b[9m",
    b"\x1b[1;2m",
    b"\x1b[4:3m",
    b"\x1b[58;5;1m",
    b"\x1b[38:5:1;5m",
    b"\x1b[?7l",
    b"\x1b[4h",
    b"\x1b(0",
    b"\x0e",
    b"\x1b[!p",
    b"\x1b[3J",
    b"\x1b[?2026h",
    b"\x1b[?2026l",
    b"\x1b]0;",
    b"\x1bP",
    b"\x1b]8;;https://a.test\x1b\\",
    b"\x1b]8;;\x07",
    b"\x1b]8;;\x07",
    b"\x1b]11;?",
    b"\x1bP$qm\x1b\\",
    b"\x1b[1",
    b"\x1b",
    b"\x1b[1\r\n",
    b"\xff",
    b"\xe8\xaa",
    b"\xc2\x85",
    b"\xe0\x80\xaf",
    b"\xed\xa0\x80",
    b"\xef\xbf\xbd",
    b"\xe2\x9a\xa0\xef\xb8\x8f",
    b"\xcc\x81",
];

struct Writer {
    random: Rng,
    out: Vec<u8>,
    size: Size,
    /// Only what vt100 alone is right about.
    is_common: bool,
}

impl Writer {
    fn put(&mut self, text: &str) {
        self.out.extend(text.as_bytes());
    }

    fn control(&mut self) {
        let choices = if self.is_common || self.random.bool() { CONTROLS } else { ODDITIES };
        self.out.extend(*self.random.choice(choices).unwrap());
    }

    fn styled_text(&mut self, most: usize, rarely: usize) {
        for _ in 0..self.random.usize(..most) {
            if self.random.usize(..rarely) == 0 {
                self.control();
            } else if self.random.u8(..4) == 0 {
                let style = self.random.choice(STYLES).unwrap();
                // Bold with dim is one of the oddities.
                self.put(&format!("\x1b[{}{style}m", if *style == "1" { "22;" } else { "" }));
            } else {
                // The emulator pads a row where a wide character does not fit.
                let text = self.random.choice(&TEXT[..if self.is_common { 6 } else { TEXT.len() }]).unwrap();
                self.put(text);
            }
        }
    }

    fn flood(&mut self) {
        let rarely = *self.random.choice(&[30, 1000, usize::MAX]).unwrap();
        let count = *self.random.choice(&[3, 30, 30, 30, 100, 100, 100, 1500]).unwrap();
        match self.random.u8(..5) {
            0 => (0..count).for_each(|_| {
                self.styled_text(12, rarely);
                self.put("\r\n");
            }),
            1 => (0..count).for_each(|_| self.line_with_controls(rarely)),
            2 | 3 => (0..count / 3).for_each(|_| self.frame(rarely)),
            _ => (0..self.random.u8(1..4)).for_each(|_| self.control()),
        }
    }

    fn line_with_controls(&mut self, rarely: usize) {
        for _ in 0..self.random.u8(..4) {
            self.styled_text(5, rarely);
            let control = self.random.choice(WITHIN_LINES).unwrap();
            self.put(control);
        }
        self.styled_text(5, rarely);
        self.put("\r\n");
    }

    fn frame(&mut self, rarely: usize) {
        let is_synchronized = self.random.bool();
        self.put(if is_synchronized { "\x1b[?2026h" } else { "" });
        for _ in 0..self.random.u16(..self.size.rows * 2) {
            let row = self.random.u16(..self.size.rows + 2);
            let (before, after) = [("\x1b[2K", ""), ("", "\x1b[K"), ("\x1b[0K", "\x1b[2K")][self.random.usize(..3)];
            let column = ["", ";1"][self.random.usize(..2)];
            let erases = self.random.usize(..rarely) > 0;
            self.put(&format!("\x1b[{row}{column}H{}", if erases { before } else { "" }));
            self.styled_text(5, rarely);
            self.put(if erases { after } else { "" });
        }
        self.put(if is_synchronized { "\x1b[?2026l" } else { "" });
    }
}

/// Each character of a styled line, with the pen that it is drawn in.
fn inked(line: &str) -> Vec<(char, Pen)> {
    let mut pen = Pen::default();
    let mut inked = vec![];
    for (index, mut text) in line.split('\x1b').enumerate() {
        if index > 0 {
            pen.follow_stored(text);
            text = text.split_once('m').unwrap().1;
        }
        inked.extend(text.chars().map(|c| (c, pen)));
    }
    inked
}

fn assert_same(got: &mut Screen, want: &mut Screen, seed: u64) {
    let state = |screen: &mut Screen| {
        let cells = screen.cells();
        let wrapped: Vec<bool> = (0..screen.size().rows).map(|row| cells.row_wrapped(row)).collect();
        (cells.state_formatted(), wrapped, screen.history(), screen.title().to_owned(), screen.lines())
    };
    assert_eq!(state(got), state(want), "seed {seed}");
    for number in want.history() {
        let got = got.history_line(number).unwrap();
        let want = want.history_line(number).unwrap();
        assert!(inked(&got) == inked(&want), "seed {seed}, line {number}: {got:?} is not {want:?}");
    }
}

/// Returns how many lines of the history never reached vt100.
fn compare(seed: u64, is_common: bool, draw: impl Fn(&mut Screen, &[u8])) -> usize {
    let mut random = Rng::with_seed(seed);
    let size = Size { rows: random.u16(2..9), cols: random.u16(8..50) };
    let mut writer = Writer { random: random.fork(), out: vec![], size, is_common };
    (0..8).for_each(|_| writer.flood());
    let mut fast = Screen::new(size);
    let mut slow = Screen::new(size);
    let longest = *random.choice(&[7, 300, 4096]).unwrap();
    let mut rest = &writer.out[..];
    let looks_every = *random.choice(&[2000, 20_000, 1_000_000]).unwrap();
    while !rest.is_empty() {
        let read = rest.split_off(..random.usize(1..=longest.min(rest.len()))).unwrap();
        // Not through `defer`, so that a panic is not caught.
        fast.backlog.push(read, &mut fast.emulator);
        draw(&mut slow, read);
        if !is_common {
            assert_eq!(
                (fast.take_replies(), fast.is_updating()),
                (slow.take_replies(), slow.is_updating()),
                "seed {seed}"
            );
        }
        if rest.is_empty() || !is_common && random.usize(..looks_every) < read.len() {
            fast.backlog.settle(&mut fast.emulator);
            assert_same(&mut fast, &mut slow, seed);
        }
    }
    slow.callbacks().history.rows_scrolled - fast.callbacks().history.rows_scrolled
}

#[test]
fn skipping_ahead_leaves_what_plain_vt100_leaves() {
    let in_vt100 = |screen: &mut Screen, bytes: &[u8]| {
        // A byte at a time, since vt100's parser can lose the one after a character that a read has cut in two.
        bytes.chunks(1).for_each(|byte| screen.emulator.parser.process(byte));
    };
    let skipped: usize = (0..SEEDS).map(|seed| compare(seed, true, in_vt100)).sum();
    assert!(skipped > 10_000, "only {skipped} rows were skipped");
}

#[test]
fn skipping_ahead_changes_nothing_around_odd_and_broken_sequences() {
    let skipped: usize =
        (0..SEEDS).map(|seed| compare(seed, false, |screen, bytes| screen.emulator.process(bytes))).sum();
    assert!(skipped > 10_000, "only {skipped} rows were skipped");
}
