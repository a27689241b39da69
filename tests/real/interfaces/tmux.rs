//! One program in a pane and in tmux, with the same keys: the two screens must agree, cell for cell.

use std::process::Command;
use std::time::{Duration, Instant};

use regex_lite::Regex;
use serde_json::json;

use super::{pass_trust_dialog, say};
use crate::each_cli::Cli;
use crate::rig::{PROJECT, Rig, inside};
use crate::support::{Terminal, WAIT_TIMEOUT, write};

/// What magui draws round a lone pane, in rows and columns, on each side.
const FRAME: (u16, u16) = (2, 1);

struct Pair {
    magui: Terminal,
    tmux: Terminal,
}

/// A row's text, and the style of each of its cells that shows.
type Row = (String, Vec<String>);

impl Pair {
    fn open(rig: &mut Rig, command: &str) -> Self {
        Self::of(rig, command, command)
    }

    /// An agent picks tips at random and is never the same twice, so tmux is given the bytes that the pane gets.
    fn mirrored(rig: &mut Rig, command: &str) -> Self {
        let replay = "stty raw -echo; until [ -s /tmp/bytes ]; do sleep 0.1; done; tail -n +2 -f /tmp/bytes";
        Self::of(rig, &format!("script -qf -c '{command}' /tmp/bytes"), replay)
    }

    fn of(rig: &mut Rig, in_magui: &str, in_tmux: &str) -> Self {
        rig.vars.push(("COLORTERM".to_owned(), "truecolor".to_owned()));
        write("/tmp/tmux.conf", "set -g status off\nset -g escape-time 0\n");
        let mut tmux = Command::new("tmux");
        tmux.env_clear().envs(rig.vars.iter().cloned()).current_dir(PROJECT);
        tmux.args(["-u", "-T", "RGB", "-S", "/tmp/tmux.socket", "-f", "/tmp/tmux.conf", "new-session"]);
        tmux.arg(format!("export TERM=xterm-256color; {in_tmux}"));
        let magui = Terminal::open(&rig.command(&["panes", "--cmd", in_magui]), 100 + 2 * FRAME.1, 40 + 2 * FRAME.0);
        Self { magui, tmux: Terminal::open(&tmux, 100, 40) }
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        self.magui.press(keys);
        self.tmux.press(keys);
        self
    }

    fn resize(&mut self, cols: u16, rows: u16) -> &mut Self {
        self.magui.resize(cols + 2 * FRAME.1, rows + 2 * FRAME.0);
        self.tmux.resize(cols, rows);
        self
    }

    #[track_caller]
    fn agree(&mut self, shown: &str) -> &mut Self {
        self.agree_but_for(shown, r"[^\s\S]")
    }

    /// Waits until both show a text and are alike, but for rows that match `changing` in either.
    #[track_caller]
    fn agree_but_for(&mut self, shown: &str, changing: &str) -> &mut Self {
        let (start, changing) = (Instant::now(), Regex::new(changing).unwrap());
        loop {
            let (ours, theirs) = (self.magui.cells(), self.tmux.cells());
            let pairs = rows(&ours, FRAME).into_iter().zip(rows(&theirs, (0, 0)));
            let unlike: Vec<_> =
                pairs.filter(|(a, b)| a != b && !changing.is_match(&a.0) && !changing.is_match(&b.0)).collect();
            let cursors = [cursor(&ours, FRAME), cursor(&theirs, (0, 0))];
            if unlike.is_empty() && cursors[0] == cursors[1] && theirs.contents().contains(shown) {
                return self;
            }
            let texts: String = unlike.iter().map(|(a, b)| format!("magui {}\ntmux  {}\n", a.0, b.0)).collect();
            let style = unlike.iter().flat_map(|(a, b)| a.1.iter().zip(&b.1)).find(|(a, b)| a != b);
            assert!(start.elapsed() < WAIT_TIMEOUT, "{shown:?} {cursors:?} {style:?}\n{texts}\n{}", theirs.contents());
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

fn rows(screen: &vt100::Screen, (top, left): (u16, u16)) -> Vec<Row> {
    let row = |row| {
        let cells = (left..screen.size().1.get() - left).filter_map(move |col| screen.cell(row, col));
        let cells = cells.filter(|cell| !cell.is_wide_continuation());
        cells.map(|cell| (if cell.has_contents() { cell.contents() } else { " " }, style(cell))).unzip()
    };
    (top..screen.size().0.get() - top).map(row).collect()
}

fn style(cell: &vt100::Cell) -> String {
    let ink = (cell.fgcolor(), cell.bold(), cell.dim(), cell.italic());
    let has_ink = !cell.contents().trim().is_empty() || cell.inverse();
    format!("{:?}", (has_ink.then_some(ink), cell.bgcolor(), cell.inverse(), cell.underline()))
}

fn cursor(screen: &vt100::Screen, (top, left): (u16, u16)) -> Option<(u16, u16)> {
    let (row, col) = screen.cursor_position();
    (!screen.hide_cursor()).then(|| (row.saturating_sub(top), col.saturating_sub(left)))
}

fn write_source() {
    let line = |number: usize| {
        format!("fn item_{number}() {{ \"日本語 cafe\u{301}\" }}\t// {}\n", "wraps ".repeat(number % 20))
    };
    write(format!("{PROJECT}/a.rs"), (1..300).map(line).collect::<String>());
}

#[test]
fn vim() {
    inside(|rig| {
        write_source();
        // Within scrolloff a drag scrolls, by an amount that depends on timing.
        let mut pair = Pair::open(rig, "vim -u DEFAULTS -i NONE -n -c 'set number bg=dark mouse=a scrolloff=0' a.rs");
        pair.agree("item_1()").press("\x1b[6~\x1b[B\x1b[B\x1b[C").agree("item_50");
        pair.press(":vsplit\r150GVjj").agree("VISUAL LINE").press("do\x1b[200~one\r  two 語\x1b[201~").agree("two 語");
        // Two old screens that are merely cut to size agree too, but lack the bottom row.
        pair.resize(71, 25).agree("a.rs [+]").agree("two 語");
        pair.magui.drag((3 + FRAME.0, 8 + FRAME.1), (5 + FRAME.0, 12 + FRAME.1));
        pair.tmux.drag((3, 8), (5, 12));
        pair.agree("VISUAL");
    });
}

#[test]
fn less() {
    inside(|rig| {
        write_source();
        let mut pair = Pair::open(rig, "echo before; less a.rs; cat");
        pair.agree("item_1()").press(" \x1b[A\x1b[A").agree("item_50").press("/item_200\r").agree("item_201");
        pair.resize(61, 20).agree("\n:").agree("item_201");
        pair.resize(100, 40).agree("item_220").press("q").agree("before");
    });
}

#[test]
fn htop() {
    inside(|rig| {
        // Its meters and the times of processes never stand still.
        let changing = r"\[.*\]|Tasks|Load|Uptime|root ";
        let mut pair = Pair::open(rig, "htop --readonly --pid 1");
        pair.agree_but_for("Command", changing).press("\x1b[17~\x1b[B").agree_but_for("Sort by", changing);
        pair.press("\r\x1bOP").agree("Press any key to return");
    });
}

impl Cli {
    pub fn same_screen_as_in_tmux(&self, rig: &mut Rig) {
        let answer =
            "## Plan\n\nA **bold** `word`, 日本語.\n\n1. One\n2. Two\n\n```rust\nfn main() {}\n```\n\nThe last line.";
        rig.rules(json!([{"text": answer, "chunk": 500}]));
        let mut pair = Pair::mirrored(rig, if self.name == "codex" { "codex --no-daemon" } else { self.name });
        pass_trust_dialog(&mut pair.magui, self.name);
        let greeting = match self.name {
            "claude" => "❯",
            "gemini" | "qwen" => "Type your message",
            "opencode" => "Ask anything",
            "codex" => "default ·",
            _ => "mock",
        };
        say(pair.magui.see(greeting), "Show me everything", "The last line.");
        pair.magui.press("typed\x1b[13;2u").see("typed").paste("pasted 語\rthird");
        pair.agree("third");
        let rows = ["typed", "pasted 語", "third"].map(|line| pair.magui.find(line).0);
        assert_eq!(rows, [rows[0], rows[0] + 1, rows[0] + 2]);
        assert!(
            rig.requests().iter().all(|request| !request.prompt().contains("typed")),
            "neither Shift+Enter nor a paste sends"
        );
    }
}

#[test]
fn panes_shows_agents_beside_a_command() {
    inside(|rig| {
        rig.rules(json!([{"regex": r"Echo (\w+)", "text": "You said {1}."}]));
        let mut terminal = rig.open(&["panes", "claude", "codex", "--cmd", "cat"]);
        say(terminal.see("❯").see("default ·"), "Echo first", "You said first.");
        terminal
            .press("\x1dbEcho all\r")
            .until("two answers", |screen| screen.contents().matches("You said all.").count() == 2);
        terminal.press("xx").exits(0);
        assert_eq!(rig.agent_processes(), [""; 0]);
    });
}
