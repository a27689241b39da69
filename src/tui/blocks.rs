//! How each kind of block in a pane's feed looks.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::calls;
use super::markdown::{self, Glyphs, TextStyle, glyphs, width_of, wrap};
use super::view::Lines;
use crate::config::ThemeRole;
use crate::model::text;
use crate::view_model::{Block, CallSummary, Kind, Pane};

/// Rows that are already laid out, by their block's revision and whether a gap precedes it.
#[derive(Default)]
pub struct Cache {
    width: usize,
    rows: HashMap<(u64, bool), Rc<[String]>>,
}

impl Cache {
    const MAX_CACHED_BLOCKS: usize = 400;

    pub fn set_width(&mut self, width: u16) {
        if self.width != usize::from(width) {
            *self = Self { width: width.into(), rows: HashMap::new() };
        }
    }
}

pub struct FeedLines<'a> {
    pane: &'a Pane,
    cache: &'a mut Cache,
}

impl<'a> FeedLines<'a> {
    pub fn new(pane: &'a Pane, cache: &'a mut Cache) -> Self {
        Self { pane, cache }
    }
}

impl Lines for FeedLines<'_> {
    fn blocks(&self) -> Range<usize> {
        0..self.pane.feed.blocks().len()
    }

    fn rows(&mut self, index: usize) -> Rc<[String]> {
        let blocks = self.pane.feed.blocks();
        let block = &blocks[index];
        let width = self.cache.width.max(2);
        let is_event = |kind| {
            matches!(kind, Kind::Action | Kind::Call(_) | Kind::Retry | Kind::Thinking | Kind::Warning | Kind::Console)
        };
        let gap = |before: &Block| {
            !block.joined
                && (block.kind == Kind::Heading
                    || before.kind != Kind::Heading && !(is_event(before.kind) && is_event(block.kind)))
        };
        let gap = blocks[..index].last().is_some_and(gap);
        if self.cache.rows.len() > Cache::MAX_CACHED_BLOCKS {
            self.cache.rows.clear();
        }
        let rows = self.cache.rows.entry((block.revision, gap)).or_insert_with(|| {
            let rows = lay_out(block, self.pane, width);
            let blank = (gap || rows.is_empty()).then(String::new);
            blank.into_iter().chain(rows.iter().map(|row| markdown::styled(row))).collect()
        });
        Rc::clone(rows)
    }

    fn words(&self, block: usize) -> Option<Cow<'_, str>> {
        let Block { kind, text, opening, .. } = &self.pane.feed.blocks()[block];
        // An entity spells out a character, and a table that goes on repeats its header.
        let is_entity =
            |rest: &str| rest.trim_start_matches(|c: char| c == '#' || c.is_alphanumeric()).starts_with(';');
        let has_more = matches!(kind, Kind::Markdown | Kind::Thinking)
            && (text.split('&').skip(1).any(is_entity)
                || opening.as_ref().is_some_and(|opening| opening.contains('|')));
        (!has_more && !text.contains('\x1b')).then(|| text.into())
    }

    fn bookmark(&self) -> Option<usize> {
        self.pane.bookmark
    }

    fn is_heading(&self, block: usize) -> bool {
        self.pane.feed.blocks()[block].kind == Kind::Heading
    }
}

fn lay_out(block: &Block, pane: &Pane, width: usize) -> Vec<Glyphs> {
    let text = text::printable(&block.text);
    let marked = |mark: &str, role: ThemeRole| hanging(&glyphs(mark, role.into()), &glyphs(&text, role.into()), width);
    match block.kind {
        Kind::Markdown => markdown::render(block.opening.as_deref(), &text, ThemeRole::Text, width),
        Kind::Thinking => markdown::render(block.opening.as_deref(), &text, ThemeRole::Thinking, width),
        Kind::Heading => {
            let title = glyphs(&text::fit(&text, width - 1), ThemeRole::Accent.into());
            let rule = glyphs(
                &format!(" {}", "─".repeat(width.saturating_sub(width_of(&title) + 1))),
                ThemeRole::Border.into(),
            );
            vec![[title, rule].concat()]
        }
        Kind::Entry => {
            let (label, text) = text.split_once('\t').unwrap_or(("", &text));
            hanging(&glyphs(label, ThemeRole::Key.into()), &glyphs(text, TextStyle::default()), width)
        }
        Kind::Diff => block
            .text
            .lines()
            .flat_map(|line| diff_rows(line, block.opening.as_deref().unwrap_or_default(), width))
            .collect(),
        Kind::Action => marked("▸ ", ThemeRole::Muted),
        Kind::Call(number) => call_rows(&pane.calls[number].summary, width),
        Kind::Output => marked("", ThemeRole::Text),
        Kind::Retry => marked("↻ ", ThemeRole::Warning),
        Kind::Notice => marked("", ThemeRole::Muted),
        Kind::Warning => marked("! ", ThemeRole::Warning),
        Kind::Failure => marked("✗ ", ThemeRole::Error),
        Kind::Steer => marked("» ", ThemeRole::Key),
        Kind::Console => marked("", ThemeRole::Muted),
    }
}

fn call_rows(summary: &CallSummary, width: usize) -> Vec<Glyphs> {
    let (mark, role) = calls::mark(summary.state);
    let mut line = glyphs(&summary.title, ThemeRole::Muted.into());
    line.extend(calls::figures(summary).into_iter().flat_map(|(text, role)| glyphs(&text, role.into())));
    let mut rows = hanging(&glyphs(&mark, role.into()), &line, width);
    if let Some(reason) = &summary.reason {
        rows.extend(hanging(&glyphs("  ", TextStyle::default()), &glyphs(reason, ThemeRole::Warning.into()), width));
    }
    rows
}

fn diff_rows(line: &str, language: &str, width: usize) -> Vec<Glyphs> {
    let (numbers, line) = line.split_once('\t').unwrap_or(("", line));
    // A diff must not hide a control character that was written into a file.
    let line: String = line.chars().map(|c| if c.is_control() && c != '\t' { '␛' } else { c }).collect();
    let numbers = if width < 4 * numbers.len() { "" } else { numbers };
    // A hunk's header only says where it is, which is not worth a second row.
    let line = if line.starts_with("@@") { text::fit(&line, width - numbers.len()).into_owned() } else { line };
    let text = if line.starts_with(' ') {
        markdown::highlight_in_diff(language, &line)
    } else {
        markdown::highlight("diff", &line)
    };
    hanging(&glyphs(numbers, ThemeRole::Muted.into()), &text, width)
}

/// Text wrapped beside a mark.
fn hanging(mark: &Glyphs, text: &Glyphs, width: usize) -> Vec<Glyphs> {
    let mark = if mark.len() + 2 > width { &[][..] } else { mark };
    let indent = vec![(' ', TextStyle::default()); mark.len()];
    wrap(text, width - mark.len())
        .into_iter()
        .enumerate()
        .map(|(number, row)| [if number == 0 { mark } else { &indent }, row].concat())
        .collect()
}
