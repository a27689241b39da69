//! A report's sections about one run.

use std::fs;
use std::path::Path;

use super::redact::Redactor;
use super::{Section, structure};
use crate::journal::RunFolder;
use crate::logging;
use crate::model::format::plural;
use crate::model::{Event, Note, Record, Turn, text};

const MAX_OUTLINE_LINES: usize = 500;
const MAX_LOG_LINES: usize = 1000;
const MAX_STREAM_LINES: usize = 100;
const MAX_LINE_COLUMNS: usize = 2000;

/// A run whose records cannot be read still has its log and its streams.
pub fn sections(folder: &RunFolder, with_prompts: bool, redactor: &mut Redactor) -> Vec<Section> {
    let mut sections = records(folder, with_prompts, redactor);
    let log = read(&folder.log_file());
    let log = log.lines().map(|line| if with_prompts { line } else { log_line_without_text(line) });
    sections.push(Section::new("Log", last_lines(log.map(str::to_owned).collect(), MAX_LOG_LINES, redactor)));

    let streams = fs::read_dir(folder.0.join("streams")).into_iter().flatten().flatten();
    let mut streams: Vec<_> = streams.map(|entry| entry.path()).collect();
    streams.sort();
    for path in streams {
        let stream = read(&path);
        let lines =
            if with_prompts { stream.lines().map(str::to_owned).collect() } else { structure::of_stream(&stream) };
        let title = format!("Stream of {}", path.file_stem().unwrap_or_default().display());
        sections.push(Section::new(title, last_lines(lines, MAX_STREAM_LINES, redactor)));
    }
    sections
}

fn records(folder: &RunFolder, with_prompts: bool, redactor: &mut Redactor) -> Vec<Section> {
    let (stored, state) = match folder.inspect() {
        Ok(read) => read,
        Err(error) if with_prompts => return vec![Section::new("Run", error.message)],
        // A parser's message may quote the record.
        Err(_) => return vec![Section::new("Run", format!("{} cannot be read.", folder.0.display()))],
    };
    let spec = &stored.spec;
    let mut about = vec![
        format!("{}: {}, {}", spec.id, spec.workflow, state.status()),
        format!("format {}, native {}, served {}, depth {}", spec.format, spec.native, spec.served, spec.depth),
    ];
    if with_prompts {
        about.push(format!("title: {}", spec.title));
        about.push(format!("parameters: {}", spec.params));
    }
    for agent in spec.agents() {
        let model = agent.model.as_deref().unwrap_or("default");
        let command = redactor.command(&agent.command);
        let line = format!("agent {} ({}, model {model}): {command}", agent.id, agent.cli_name());
        if !about.contains(&line) {
            about.push(line);
        }
    }
    let outline = stored.records.iter().filter_map(|record| outline_line(record, with_prompts)).collect();
    vec![
        Section::new("Run", last_lines(about, MAX_OUTLINE_LINES, redactor)),
        Section::new("Outline", last_lines(outline, MAX_OUTLINE_LINES, redactor)),
    ]
}

/// The words of a failure or a warning count as an answer, since they often quote what an agent printed.
fn outline_line(record: &Record, with_prompts: bool) -> Option<String> {
    let (what, words) = match &record.event {
        Event::Started => ("a host took the run".to_owned(), None),
        Event::Seated(seat) => (format!("seat {} is held by {}", seat.id, seat.agent), None),
        Event::Parked { seat, reason } => (format!("seat {seat} is parked"), Some(reason.clone())),
        Event::AwaitingReset { seat, until } => (format!("seat {seat} waits until {until:.0}"), None),
        Event::StepOpened(step) => (format!("step {} opened", step.key), None),
        Event::CallStarted { step, seat } => (format!("{seat} started at {step}"), None),
        Event::CallEnded(turn) => {
            let words = turn.failure.as_ref().map_or_else(|| turn.text.clone(), ToString::to_string);
            (turn_outline(turn), Some(words))
        }
        Event::StepClosed { step, .. } => (format!("step {step} closed"), None),
        Event::Executed { key, execution, .. } => {
            (format!("the command at {key} {}", execution.verdict()), Some(execution.output.clone()))
        }
        Event::GateOpened(gate) => (format!("waiting for a decision at {}", gate.key), None),
        Event::GateClosed { gate, .. } => (format!("decided at {gate}"), None),
        Event::FollowedUp(_) => ("a follow-up began".to_owned(), None),
        Event::StopRequested => ("a stop was requested".to_owned(), None),
        Event::Noted { note: Note::Warning(warning), .. } => ("a warning was shown".to_owned(), Some(warning.clone())),
        Event::Paused(reason) => (format!("paused ({reason:?})"), None),
        Event::Finished(outcome) => {
            (format!("finished ({})", outcome.word()), outcome.error.as_ref().map(ToString::to_string))
        }
        _ => return None,
    };
    Some(match words {
        Some(words) if with_prompts => format!("{:.3} {what}: {}", record.at, words.replace('\n', " ⏎ ")),
        _ => format!("{:.3} {what}", record.at),
    })
}

fn turn_outline(turn: &Turn) -> String {
    let ending = turn.cause().map_or("answered".to_owned(), |cause| format!("failed ({cause:?})"));
    let Turn { seat, step, seconds, .. } = turn;
    let size = format!("{} and {}", plural(turn.text.len(), "byte"), plural(turn.tools.len(), "tool call"));
    format!("{seat} {ending} at {step} after {seconds:.1} s, with {size}")
}

/// What magui logs is safe to pass on. A panic's message is in the same file, and may quote any text.
fn log_line_without_text(line: &str) -> &str {
    let is_logged = line.split(' ').next().is_some_and(|first| first.parse::<jiff::Timestamp>().is_ok());
    let is_panics_place = line.starts_with("thread '") && line.contains(" panicked at ");
    if is_logged || is_panics_place || line.is_empty() || line == logging::CUT_NOTICE { line } else { "(left out)" }
}

fn read(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

fn last_lines(lines: Vec<String>, count: usize, redactor: &Redactor) -> String {
    let skipped = lines.len().saturating_sub(count);
    let mut kept = vec![];
    if skipped > 0 {
        kept.push(format!("({skipped} earlier lines are left out)"));
    }
    for line in &lines[skipped..] {
        kept.push(text::fit(&redactor.without_known(line), MAX_LINE_COLUMNS).into_owned());
    }
    kept.join("\n")
}
