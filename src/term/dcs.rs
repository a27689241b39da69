//! The two questions that come as device control strings, which vt100 drops.

use super::sgr::Pen;

/// Answers DECRQSS, which asks for the sequence that would restore a setting.
pub fn setting(name: &str, pen: Pen, screen: &vt100::Screen) -> String {
    let value = match name {
        "m" => pen.codes(),
        " q" => (screen.cursor_style() as u8).to_string(),
        "r" => scroll_region(screen),
        "s" => format!("1;{}", screen.size().1),
        "t" | "*|" => screen.size().0.to_string(),
        "$|" => screen.size().1.to_string(),
        "\"p" => "62;1".to_owned(),
        "\"q" => "0".to_owned(),
        // The name is not repeated, since a shell would take it for typed text.
        _ => return "\x1bP0$r\x1b\\".to_owned(),
    };
    format!("\x1bP1$r{value}{name}\x1b\\")
}

/// vt100 does not tell its region, so a copy's cursor is sent to both ends of it.
fn scroll_region(screen: &vt100::Screen) -> String {
    let (rows, columns) = screen.size();
    let mut copy = vt100::Parser::new(rows, columns, 0);
    *copy.screen_mut() = screen.clone();
    let [top, bottom] = ["\x1b[?6h\x1b[H", "\x1b[9999B"].map(|moves| {
        copy.process(moves.as_bytes());
        copy.screen().cursor_position().0 + 1
    });
    format!("{top};{bottom}")
}

/// Answers XTGETTCAP, with one reply for each of its names. Names and values are in hexadecimal.
pub fn capabilities(names: &str) -> String {
    let hex = |text: &str| text.bytes().map(|byte| format!("{byte:02X}")).collect::<String>();
    let known = [
        ("TN", Some("xterm-256color")),
        ("name", Some("xterm-256color")),
        ("Co", Some("256")),
        ("colors", Some("256")),
        ("RGB", Some("8")),
        ("Tc", None),
    ];
    let reply = |asked: &str| match known.iter().find(|(name, _)| hex(name).eq_ignore_ascii_case(asked)) {
        Some((_, Some(value))) => format!("\x1bP1+r{asked}={}\x1b\\", hex(value)),
        Some((_, None)) => format!("\x1bP1+r{asked}\x1b\\"),
        None if asked.bytes().all(|byte| byte.is_ascii_hexdigit()) => format!("\x1bP0+r{asked}\x1b\\"),
        None => "\x1bP0+r\x1b\\".to_owned(),
    };
    names.split(';').map(reply).collect()
}
