//! What vt100 hands back instead of drawing: scrolled rows, titles, and the questions that programs ask a terminal.
//! vt100 answers none of those, and some programs wait forever.

use vt100::capture::RowContents;

use super::history::History;

pub type Rgb = (u8, u8, u8);

/// Reads `#rrggbb` or `rgb:rrrr/gggg/bbbb`.
pub fn parse_color(text: &str) -> Option<Rgb> {
    let levels = match text.strip_prefix('#') {
        Some(digits) => vec![digits, digits.get(digits.len() / 3..)?, digits.get(digits.len() / 3 * 2..)?],
        None => text.split_once(':')?.1.split('/').collect(),
    };
    let level = |index: usize| u8::from_str_radix(levels.get(index)?.get(..2)?, 16).ok();
    Some((level(0)?, level(1)?, level(2)?))
}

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
    /// The foreground and background to own up to.
    pub colors: Option<(Rgb, Rgb)>,
    /// Those that the program has set in their place.
    pub chosen_colors: (Option<Rgb>, Option<Rgb>),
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
            (None, 'n', 5) => "\x1b[0n".to_owned(),
            (None | Some(b'?'), 'n', 6) => {
                format!("\x1b[{}{};{}R", if prefix.is_some() { "?" } else { "" }, row + 1, (col + 1).min(cols.get()))
            }
            (Some(b'>'), 'q', 0) => format!("\x1bP>|magui {}\x1b\\", env!("CARGO_PKG_VERSION")),
            (None, 't', 18) => format!("\x1b[8;{rows};{cols}t"),
            (Some(b'?'), 'p', mode) if second == Some(b'$') => {
                format!("\x1b[?{mode};{}$y", self.is_set(mode, screen).map_or(0, |set| 2 - u8::from(set)))
            }
            (Some(b'>' | b'=' | b'<'), 'u', flags) => return self.modes.kitty_keys = prefix != Some(b'<') && flags > 0,
            (Some(b'>'), 'm', 4) => return self.modes.modify_other_keys = param(1) > 0,
            _ => return,
        };
    }

    fn unhandled_osc(&mut self, _: &mut vt100::Screen, params: &[&[u8]]) {
        let (foreground, background) = self.colors.unwrap_or(((0xe5, 0xe5, 0xe5), (0, 0, 0)));
        let color =
            |number, (r, g, b): Rgb| format!("\x1b]{number};rgb:{r:02x}{r:02x}/{g:02x}{g:02x}/{b:02x}{b:02x}\x1b\\");
        let joined = |parts: &[&[u8]]| String::from_utf8_lossy(&parts.join(&b';')).into_owned();
        match params {
            [b"10", b"?"] => self.replies += &color(10, self.chosen_colors.0.unwrap_or(foreground)),
            [b"11", b"?"] => self.replies += &color(11, self.chosen_colors.1.unwrap_or(background)),
            [b"10", color] => self.chosen_colors.0 = parse_color(&String::from_utf8_lossy(color)),
            [b"11", color] => self.chosen_colors.1 = parse_color(&String::from_utf8_lossy(color)),
            [b"110", ..] => self.chosen_colors.0 = None,
            [b"111", ..] => self.chosen_colors.1 = None,
            // Claude Code reports its state only to a terminal that echoes this.
            [b"7501", b"?"] => self.replies += "\x1b]7501;?\x1b\\",
            [b"7501", status @ ..] => self.status = joined(status),
            [b"0" | b"2", title @ ..] => self.title = joined(title),
            _ => {}
        }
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
