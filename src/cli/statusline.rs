//! `magui statusline`. Claude Code runs it many times a minute, so it opens no database and reads few journals.

use std::io::{self, IsTerminal, Read};

use crossterm::style::{Color, Stylize};
use indexmap::IndexSet;
use jiff::Timestamp;
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use super::output::{SUCCESS, emit};
use crate::app::{App, working_folder};
use crate::config::{Config, Environment, Wanted};
use crate::journal::Runs;
use crate::model::{Result, RunSpec, RunState, Status, format, text};

const MAX_LIVE: usize = 3;
const MAX_RECENT: usize = 2;
const DEFAULT_WIDTH: usize = 80;
const MAX_INPUT: u64 = 1 << 20;

type Line = Vec<(String, Option<Color>)>;

pub fn statusline(app: &App) -> Result<u8> {
    let input = if io::stdin().is_terminal() { Value::Null } else { status_json() };
    let given = ["terminal_width", "columns"].iter().find_map(|name| input[name].as_u64()?.try_into().ok());
    let width = given.or_else(|| app.environment.var("COLUMNS")?.parse().ok()).filter(|&width| width > 0);
    let dir = input["workspace"]["current_dir"].as_str().or(input["cwd"].as_str());
    let dir = dir.and_then(|dir| working_folder(dir.as_ref()).ok()).unwrap_or_else(|| app.environment.dir.clone());

    let lines = [roster_line(app, Environment { dir, ..app.environment.clone() })].into_iter().chain(run_lines(app));
    let in_color = app.environment.var("NO_COLOR").is_none();
    emit(&lines.map(|line| fitted(line, width.unwrap_or(DEFAULT_WIDTH), in_color)).collect::<String>())?;
    Ok(SUCCESS)
}

fn roster_line(app: &App, environment: Environment) -> Line {
    let lineup =
        Config::load(environment, app.config_file.as_deref()).and_then(|config| config.lineup(&Wanted::default()));
    let roster = match lineup {
        Ok(lineup) => (lineup.roster.iter().map(|agent| &*agent.spec.id).collect::<Vec<_>>().join(" · "), None),
        Err(_) => ("no agents; run `magui doctor`".to_owned(), Some(Color::DarkYellow)),
    };
    vec![("magui".to_owned(), Some(Color::DarkMagenta)), roster]
}

fn run_lines(app: &App) -> Vec<Line> {
    let runs = Runs::in_state_dir(&app.environment.state_dir);
    // An id begins with its time.
    let mut ids = runs.ids().unwrap_or_default();
    ids.sort_unstable_by(|a, b| b.cmp(a));
    let is_live = |id: &&String| {
        let folder = runs.folder(id);
        folder.socket_link().is_symlink() && folder.has_host()
    };
    let live: Vec<&String> = ids.iter().filter(is_live).collect();
    let line = |id: &String| runs.folder(id).inspect().ok().map(|(stored, state)| run_line(&stored.spec, &state));
    if live.is_empty() {
        let second = |id: &String| id.rsplit_once('-').map(|(second, _)| second.to_owned());
        // Within a second the ids are in no order.
        let same_second = ids.iter().take_while(|id| second(id) >= ids.get(MAX_RECENT - 1).and_then(second)).count();
        ids[..same_second].sort_by_cached_key(|id| {
            std::cmp::Reverse(runs.folder(id).spec_file().metadata().and_then(|file| file.modified()).ok())
        });
        return ids.iter().filter_map(line).take(MAX_RECENT).collect();
    }
    let more = (live.len() > MAX_LIVE).then(|| vec![(format!("+{} more", live.len() - MAX_LIVE), None)]);
    live.into_iter().take(MAX_LIVE).filter_map(line).chain(more).collect()
}

/// The first value, so that a pipe that is left open does not hold it up.
fn status_json() -> Value {
    let mut values = serde_json::Deserializer::from_reader(io::stdin().lock().take(MAX_INPUT)).into_iter();
    values.next().and_then(Result::ok).unwrap_or_default()
}

fn run_line(spec: &RunSpec, state: &RunState) -> Line {
    let status = state.shown_status();
    let unresolved = state.is_unresolved();
    let (glyph, color) = match status {
        Status::Running => ('●', Color::DarkCyan),
        Status::Waiting => ('?', Color::DarkYellow),
        Status::Done if !unresolved => ('✓', Color::DarkGreen),
        Status::Done | Status::Failed => ('✗', Color::DarkRed),
        Status::Interrupted | Status::Stopped => ('◐', Color::DarkYellow),
    };
    let phase = state.phases.last().map_or("starting", String::as_str);
    let age = format::duration(Timestamp::now().duration_since(spec.created).as_secs_f64());
    let standing = match status {
        Status::Running => phase.to_owned(),
        Status::Waiting if let Some(until) = state.waits_until() => {
            format!("{phase}, waiting until {}", format::upcoming(until))
        }
        Status::Waiting => format!("{phase}, waiting"),
        _ if unresolved => format!("unresolved {age} ago"),
        _ => format!("{status} {age} ago"),
    };
    let working = state.seats.values().filter(|held| state.is_running(&held.seat.id) && held.seat.helps.is_none());
    let working = Vec::from_iter(working.map(|held| held.seat.agent.as_str()).collect::<IndexSet<_>>()).join("+");
    vec![
        (format!("{glyph} {}", spec.workflow), Some(color)),
        (standing, None),
        (working, None),
        (state.usage.cost_usd.map(format::dollars).unwrap_or_default(), None),
        (spec.title.clone(), Some(Color::DarkGrey)),
    ]
}

fn fitted(line: Line, width: usize, in_color: bool) -> String {
    const GAP: &str = "  ";
    let mut room = width;
    let mut shown = vec![];
    for (piece, color) in line {
        let piece = text::one_line(&piece, room);
        if !piece.is_empty() {
            room = room.saturating_sub(piece.width() + GAP.len());
            shown.push(match color {
                Some(color) if in_color => piece.with(color).to_string(),
                _ => piece,
            });
        }
    }
    shown.join(GAP) + "\n"
}
