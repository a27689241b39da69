//! Keys, pastes and mouse events as the bytes that a program expects, given the modes that it has set.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use vt100::{MouseProtocolEncoding, MouseProtocolMode};

use super::Screen;
use crate::model::text;

pub fn key(key: KeyEvent, screen: &Screen) -> String {
    let [shift, alt, control] = [KeyModifiers::SHIFT, KeyModifiers::ALT, KeyModifiers::CONTROL]
        .map(|modifier| key.modifiers.contains(modifier));
    let modifiers = 1 + u8::from(shift) + 2 * u8::from(alt) + 4 * u8::from(control);
    let lettered = |letter: char, application: bool| match modifiers {
        1 if application => format!("\x1bO{letter}"),
        1 => format!("\x1b[{letter}"),
        _ => format!("\x1b[1;{modifiers}{letter}"),
    };
    let numbered =
        |number: u8| if modifiers == 1 { format!("\x1b[{number}~") } else { format!("\x1b[{number};{modifiers}~") };
    let typed = |c: char| format!("{}{c}", if alt { "\x1b" } else { "" });
    let application = screen.cells().application_cursor();
    let modes = screen.modes();
    match key.code {
        KeyCode::Enter if (shift || control) && modes.kitty_keys => format!("\x1b[13;{modifiers}u"),
        KeyCode::Enter if (shift || control) && modes.modify_other_keys => format!("\x1b[27;{modifiers};13~"),
        // To a program that asked for neither, Alt+Enter is the usual way to say "a new line".
        KeyCode::Enter if shift => "\x1b\r".to_owned(),
        KeyCode::Enter => typed('\r'),
        KeyCode::Char(c) if control => typed(control_character(c)),
        KeyCode::Char(c) => typed(if shift { c.to_ascii_uppercase() } else { c }),
        KeyCode::Backspace => typed(if control { '\x08' } else { '\x7f' }),
        KeyCode::Tab => typed('\t'),
        KeyCode::Esc => typed('\x1b'),
        KeyCode::BackTab => "\x1b[Z".to_owned(),
        KeyCode::Up => lettered('A', application),
        KeyCode::Down => lettered('B', application),
        KeyCode::Right => lettered('C', application),
        KeyCode::Left => lettered('D', application),
        KeyCode::End => lettered('F', application),
        KeyCode::Home => lettered('H', application),
        KeyCode::Insert => numbered(2),
        KeyCode::Delete => numbered(3),
        KeyCode::PageUp => numbered(5),
        KeyCode::PageDown => numbered(6),
        KeyCode::F(number @ 1..=4) => lettered(char::from(b'O' + number), true),
        KeyCode::F(number @ 5..=12) => numbered([15, 17, 18, 19, 20, 21, 23, 24][usize::from(number - 5)]),
        _ => String::new(),
    }
}

fn control_character(c: char) -> char {
    match c.to_ascii_uppercase() {
        letter @ '@'..='_' => char::from(letter as u8 & 0x1f),
        ' ' | '2' => '\0',
        digit @ '3'..='7' => char::from(digit as u8 - b'3' + 0x1b),
        '/' | '-' => '\x1f',
        '8' | '?' => '\x7f',
        _ => c,
    }
}

/// The text cannot end the paste early, since it has no escape left in it.
pub fn paste(pasted: &str, screen: &Screen) -> String {
    let text = text::printable(pasted).replace('\n', "\r");
    if screen.cells().bracketed_paste() { format!("\x1b[200~{text}\x1b[201~") } else { text }
}

pub fn focus(gained: bool, screen: &Screen) -> &'static str {
    match (screen.modes().focus_reports, gained) {
        (false, _) => "",
        (true, true) => "\x1b[I",
        (true, false) => "\x1b[O",
    }
}

/// The event's position is within the screen. `None` if the program does not follow the mouse at all.
pub fn mouse(event: MouseEvent, screen: &Screen) -> Option<Vec<u8>> {
    let number = |button| {
        [MouseButton::Left, MouseButton::Middle, MouseButton::Right]
            .iter()
            .position(|&known| known == button)
            .unwrap_or(0) as u32
    };
    let mode = Some(screen.cells().mouse_protocol_mode()).filter(|&mode| mode != MouseProtocolMode::None)?;
    let (code, wanted) = match event.kind {
        MouseEventKind::Down(button) => (number(button), true),
        MouseEventKind::Up(button) => (number(button), mode != MouseProtocolMode::Press),
        MouseEventKind::Drag(button) => {
            (32 + number(button), matches!(mode, MouseProtocolMode::ButtonMotion | MouseProtocolMode::AnyMotion))
        }
        MouseEventKind::Moved => (35, mode == MouseProtocolMode::AnyMotion),
        MouseEventKind::ScrollUp => (64, true),
        MouseEventKind::ScrollDown => (65, true),
        MouseEventKind::ScrollLeft => (66, true),
        MouseEventKind::ScrollRight => (67, true),
    };
    let held = [(KeyModifiers::SHIFT, 4), (KeyModifiers::ALT, 8), (KeyModifiers::CONTROL, 16)];
    let code =
        code + held.iter().filter(|(modifier, _)| event.modifiers.contains(*modifier)).map(|(_, bit)| bit).sum::<u32>();
    let released = matches!(event.kind, MouseEventKind::Up(_));
    let x = u32::from(event.column) + 1;
    let y = u32::from(event.row) + 1;
    let old_style = [if released { code | 3 } else { code }, x, y].map(|value| value + 32);
    Some(match screen.cells().mouse_protocol_encoding() {
        _ if !wanted => vec![],
        MouseProtocolEncoding::Sgr => format!("\x1b[<{code};{x};{y}{}", if released { 'm' } else { 'M' }).into_bytes(),
        MouseProtocolEncoding::Utf8 => {
            "\x1b[M".chars().chain(old_style.into_iter().filter_map(char::from_u32)).collect::<String>().into_bytes()
        }
        _ => [&b"\x1b[M"[..], &old_style.map(|value| value.min(255) as u8)].concat(),
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::model::fuzz;
    use crate::term::Size;

    #[test]
    fn in_any_mode_each_key_is_one_whole_sequence_of_its_own() {
        let mut random = fastrand::Rng::with_seed(1);
        let sequence = regex_lite::Regex::new(r"^\x1b(O|\[[\d;]*)[A-Zu~]$").unwrap();
        let named = [
            KeyCode::Up,
            KeyCode::Down,
            KeyCode::Left,
            KeyCode::Right,
            KeyCode::Home,
            KeyCode::End,
            KeyCode::Insert,
            KeyCode::Delete,
            KeyCode::PageUp,
            KeyCode::PageDown,
        ];
        let named: Vec<KeyCode> = named.into_iter().chain((1..=12).map(KeyCode::F)).collect();
        for mode in ["", "\x1b[?1h", "\x1b[>1u", "\x1b[>4;2m"] {
            let mut screen = Screen::new(Size { rows: 2, cols: 2 });
            let mut seen = HashMap::new();
            screen.process(mode.as_bytes());
            for _ in 0..fuzz::cases() {
                let pressed =
                    KeyEvent::new(named[random.usize(..named.len())], KeyModifiers::from_bits_truncate(random.u8(..8)));
                let sent = key(pressed, &screen);
                assert!(sequence.is_match(&sent), "{pressed:?}: {sent:?}");
                assert_eq!(*seen.entry(sent).or_insert(pressed), pressed);
                let letter = random.char(' '..='\u{2fff}');
                assert_eq!(key(KeyCode::Char(letter).into(), &screen), letter.to_string());
            }
        }
    }

    #[test]
    fn no_text_ends_its_paste_early() {
        let mut screen = Screen::new(Size { rows: 2, cols: 2 });
        screen.process(b"\x1b[?2004h");
        for text in fuzz::texts("a\x1b[201~b\x1b\x1b[201~[201~\u{9b}201~\n") {
            assert_eq!(paste(&text, &screen).matches(['\x1b', '\u{9b}']).count(), 2, "{text:?}");
        }
    }
}
