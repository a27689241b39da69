//! What vt100 hands back instead of drawing: scrolled rows, titles, and the questions that programs ask a terminal.
//! vt100 answers none of those, and some programs wait forever.

use vt100::capture::RowContents;

use super::colors::Colors;
use super::history::History;

/// A cell's height and width in pixels. No image is drawn, so a usual size will do.
const CELL_PIXELS: (u32, u32) = (16, 8);

/// The modes that vt100 does not keep.
#[derive(Clone, Copy, Default)]
pub struct Modes {
    pub no_wrap: bool,
    pub insert: bool,
    pub focus_reports: bool,
    pub kitty_keys: bool,
    pub modify_other_keys: bool,
}

#[derive(Default)]
pub struct Callbacks {
    pub history: History,
    pub modes: Modes,
    pub replies: String,
    pub title: String,
    /// What the program last said of itself through OSC 7501, such as `state=working`.
    pub status: String,
    pub colors: Colors,
}

impl vt100::Callbacks for Callbacks {
    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        prefix: Option<u8>,
        second: Option<u8>,
        params: &[&[u16]],
        last: char,
    ) {
        let param = |index: usize| params.get(index).and_then(|param| param.first()).copied().unwrap_or(0);
        let (rows, cols) = screen.size();
        let (row, col) = screen.cursor_position();
        self.replies += &match (prefix, last, param(0)) {
            (None, 'c', 0) => "\x1b[?62;22c".to_owned(),
            (Some(b'>'), 'c', 0) => "\x1b[>1;10;0c".to_owned(),
            (Some(b'='), 'c', 0) => "\x1bP!|00000000\x1b\\".to_owned(),
            (None, 'n', 5) => "\x1b[0n".to_owned(),
            (None | Some(b'?'), 'n', 6) => {
                format!("\x1b[{}{};{}R", if prefix.is_some() { "?" } else { "" }, row + 1, (col + 1).min(cols.get()))
            }
            (Some(b'>'), 'q', 0) => format!("\x1bP>|magui {}\x1b\\", env!("CARGO_PKG_VERSION")),
            (None, 't', 11) => "\x1b[1t".to_owned(),
            (None, 't', 13) => "\x1b[3;0;0t".to_owned(),
            (None, 't', code @ (14 | 15)) => {
                let height = u32::from(rows.get()) * CELL_PIXELS.0;
                let width = u32::from(cols.get()) * CELL_PIXELS.1;
                format!("\x1b[{};{height};{width}t", code - 10)
            }
            (None, 't', 16) => format!("\x1b[6;{};{}t", CELL_PIXELS.0, CELL_PIXELS.1),
            (None, 't', code @ (18 | 19)) => format!("\x1b[{};{rows};{cols}t", code - 10),
            // There are no graphics, and 3 says so.
            (Some(b'?'), 'S', item) => format!("\x1b[?{item};3;0S"),
            (Some(b'?'), 'm', 4) => format!("\x1b[>4;{}m", if self.modes.modify_other_keys { 2 } else { 0 }),
            (Some(b'$'), 'p', mode) => format!("\x1b[{mode};{}$y", mode_code((mode == 4).then_some(self.modes.insert))),
            (Some(b'?'), 'p', mode) if second == Some(b'$') => {
                format!("\x1b[?{mode};{}$y", mode_code(self.is_set(mode, screen)))
            }
            (Some(b'>' | b'=' | b'<'), 'u', flags) => return self.modes.kitty_keys = prefix != Some(b'<') && flags > 0,
            (Some(b'>'), 'm', 4) => return self.modes.modify_other_keys = param(1) > 0,
            _ => return,
        };
    }

    fn unhandled_osc(&mut self, _: &mut vt100::Screen, params: &[&[u8]]) {
        let joined = |parts: &[&[u8]]| String::from_utf8_lossy(&parts.join(&b';')).into_owned();
        match params {
            // Claude Code reports its state only to a terminal that echoes this.
            [b"7501", b"?"] => self.replies += "\x1b]7501;?\x1b\\",
            [b"7501", status @ ..] => self.status = joined(status),
            [b"0" | b"2", title @ ..] => self.title = joined(title),
            _ => {}
        }
    }

    /// A program is not shown the user's clipboard, and is not left waiting for it.
    fn paste_from_clipboard(&mut self, _: &mut vt100::Screen, selection: &[u8]) {
        self.replies += &format!("\x1b]52;{};\x1b\\", String::from_utf8_lossy(selection));
    }

    fn set_window_title(&mut self, _: &mut vt100::Screen, title: &[u8]) {
        self.title = String::from_utf8_lossy(title).into_owned();
    }

    fn on_scroll(&mut self, row: RowContents<'_>, alternate_screen: bool) {
        if !alternate_screen {
            self.history.push_row(&row);
        }
    }
}

/// How DECRQM says that a mode is unknown, set or reset.
fn mode_code(is_set: Option<bool>) -> u8 {
    is_set.map_or(0, |is_set| if is_set { 1 } else { 2 })
}

impl Callbacks {
    fn is_set(&self, mode: u16, screen: &vt100::Screen) -> Option<bool> {
        use vt100::MouseProtocolMode::{AnyMotion, ButtonMotion, PressRelease};
        Some(match mode {
            1 => screen.application_cursor(),
            7 => !self.modes.no_wrap,
            25 => !screen.hide_cursor(),
            1000 => screen.mouse_protocol_mode() == PressRelease,
            1002 => screen.mouse_protocol_mode() == ButtonMotion,
            1003 => screen.mouse_protocol_mode() == AnyMotion,
            1004 => self.modes.focus_reports,
            1006 => screen.mouse_protocol_encoding() == vt100::MouseProtocolEncoding::Sgr,
            47 | 1047 | 1049 => screen.alternate_screen(),
            2004 => screen.bracketed_paste(),
            2026 => false,
            _ => return None,
        })
    }
}
