//! What a CLI's interface says of its own state.

use crate::term::Screen;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Unknown,
    Idle,
    Working,
    /// It is showing a dialog.
    Asking,
    LoggedOut,
}

/// From the status that a program reports to its terminal with OSC 7501.
pub fn by_status(screen: &Screen) -> State {
    let status = screen.status();
    match status.split([':', ';']).find_map(|field| field.strip_prefix("state=")) {
        Some("idle" | "done" | "error") => State::Idle,
        Some("working") => State::Working,
        Some("blocked") if status.contains("kind=auth") => State::LoggedOut,
        Some("blocked") => State::Asking,
        _ => State::Unknown,
    }
}

/// For a program that reports nothing. It is known to be asking only while a row has these words.
pub fn by_dialog(words: &[&str], screen: &Screen) -> State {
    let mut rows = screen.cells().rows(0, screen.size().cols);
    if rows.any(|row| words.iter().any(|words| row.contains(words))) { State::Asking } else { State::Unknown }
}

/// Whether the last line that starts with the marker has nothing typed after it.
pub fn is_blank_after(marker: &str, screen: &Screen) -> bool {
    let cells = screen.cells();
    let size = screen.size();
    let row_cells = |row| (0..size.cols).filter_map(move |column| cells.cell(row, column));
    let is_input = |row: &u16| {
        row_cells(*row).find(|cell| !cell.contents().trim().is_empty()).is_some_and(|cell| cell.contents() == marker)
    };
    let is_typed = |cell: &vt100::Cell| !cell.contents().trim().is_empty() && !cell.dim();
    // A line that starts with a blank row has the cursor further down.
    (0..size.rows).rev().find(is_input).is_some_and(|row| {
        row_cells(row).filter(|cell| is_typed(cell) && !cell.inverse()).count() == 1
            && (cells.hide_cursor() || cells.cursor_position() == (row, 2))
    })
}
