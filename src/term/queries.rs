//! Answers to the questions that programs ask a terminal. vt100 gives none, and some programs wait forever.

pub fn answer_csi(screen: &vt100::Screen, prefix: Option<u8>, params: &[&[u16]], last: char) -> Option<String> {
    let first = params.first().and_then(|param| param.first()).copied().unwrap_or(0);
    let (rows, cols) = screen.size();
    Some(match (prefix, last, first) {
        (None, 'c', 0) => "\x1b[?62;22c".to_owned(),
        (Some(b'>'), 'c', 0) => "\x1b[>1;10;0c".to_owned(),
        (None, 'n', 5) => "\x1b[0n".to_owned(),
        (None, 'n', 6) => {
            let (row, col) = screen.cursor_position();
            format!("\x1b[{};{}R", row + 1, (col + 1).min(cols.get()))
        }
        (Some(b'>'), 'q', 0) => format!("\x1bP>|magui {}\x1b\\", env!("CARGO_PKG_VERSION")),
        (None, 't', 18) => format!("\x1b[8;{rows};{cols}t"),
        _ => return None,
    })
}

pub fn answer_osc(params: &[&[u8]]) -> Option<String> {
    match params {
        [b"10", b"?"] => Some("\x1b]10;rgb:e5e5/e5e5/e5e5\x1b\\".to_owned()),
        [b"11", b"?"] => Some("\x1b]11;rgb:0000/0000/0000\x1b\\".to_owned()),
        _ => None,
    }
}
