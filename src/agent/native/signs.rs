//! What claude, codex and gemini say of their own state.

use crate::model::Cli;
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

pub fn state(cli: Cli, screen: &Screen) -> State {
    let (status, title) = (screen.status(), screen.title());
    let is = |state: &str| status.split([':', ';']).any(|field| field.strip_prefix("state=") == Some(state));
    match cli {
        Cli::Gemini if title.starts_with('◇') => State::Idle,
        Cli::Gemini if title.starts_with('✋') => State::Asking,
        Cli::Gemini if title.starts_with(['✦', '⏲']) => State::Working,
        _ if is("idle") || is("done") || is("error") => State::Idle,
        _ if is("working") => State::Working,
        _ if is("blocked") && status.contains("kind=auth") => State::LoggedOut,
        _ if is("blocked") => State::Asking,
        _ => State::Unknown,
    }
}

/// Whether its input line is on the screen with nothing in it. A menu can be open while a CLI calls itself idle,
/// but a menu's marked row is never blank.
pub fn input_is_empty(cli: Cli, screen: &Screen) -> bool {
    let (cells, size) = (screen.cells(), screen.size());
    let row_cells = |row| (0..size.cols).filter_map(move |column| cells.cell(row, column));
    if cli == Cli::Gemini {
        return cells.rows(0, size.cols).any(|row| row.trim_start_matches([' ', '│']).starts_with(">   Type your"));
    }
    let marker = if cli == Cli::Claude { "❯" } else { "›" };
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
