use std::rc::Rc;

use super::{Feed, Kind, report};
use crate::model::{Activity, Cause, Turn};
use crate::term::Mount;

/// What an agent is doing within its turn.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Doing {
    #[default]
    Starting,
    Asked,
    Thinking,
    Writing,
    UsingTool,
    Retrying(u32),
    NeedsUser(&'static str),
}

/// One seat's text: built live from its activity, or afterwards from its turns.
pub struct Pane {
    /// A live terminal, which is shown in place of the feed while there is one.
    pub mount: Rc<Mount>,
    pub feed: Feed,
    pub doing: Doing,
    /// The block from which a reader should start, if not at the end.
    pub bookmark: Option<usize>,
    /// Differs each time that the answer starts again.
    pub draft: u64,
    /// Its turns are drafts, which the workflow's notes then replace.
    drafts: bool,
    step: String,
    attempted: bool,
    turn: Progress,
    /// What was told while an answer streamed, to be put after it.
    held: Vec<(Kind, String)>,
}

#[derive(Default)]
struct Progress {
    start: usize,
    answer_start: usize,
    tools_shown: usize,
    console: Option<usize>,
    streaming: bool,
    /// A draft has reached the data that is meant for magui.
    muted: bool,
}

impl Pane {
    pub fn new(drafts: bool, mount: Mount) -> Self {
        let (feed, doing, bookmark, step, attempted, turn, held) = Default::default();
        Self { mount: Rc::new(mount), feed, doing, bookmark, draft: 0, drafts, step, attempted, turn, held }
    }

    /// Differs after anything that can be seen has changed.
    pub fn revision(&self) -> (u64, Option<u64>) {
        (self.feed.revision(), self.mount.terminal().map(|terminal| terminal.revision()))
    }

    /// The answer that is being written, from that byte on.
    pub fn draft_from(&self, mut skipped: usize) -> String {
        let blocks = self.feed.blocks().iter().skip(self.turn.answer_start).filter(|_| self.turn.streaming);
        let rests = blocks.filter(|block| block.kind == Kind::Markdown).filter_map(|block| {
            let rest = block.text.get(skipped..);
            skipped = skipped.saturating_sub(block.text.len());
            rest
        });
        rests.collect()
    }

    pub fn tell(&mut self, kind: Kind, text: &str) {
        if self.turn.streaming { self.held.push((kind, text.to_owned())) } else { self.feed.push(kind, text) }
    }

    pub fn say(&mut self, title: &str, markdown: &str) {
        self.bookmark = Some(self.after_last_read());
        self.feed.push(Kind::Heading, title);
        self.feed.append(Kind::Markdown, markdown);
    }

    pub fn show_diff(&mut self, patch: &str) {
        self.bookmark = Some(self.after_last_read());
        super::diff::fill(&mut self.feed, patch);
    }

    /// The end, less any warnings just before it: those belong with what comes next.
    fn after_last_read(&self) -> usize {
        self.feed
            .blocks()
            .iter()
            .rposition(|block| !matches!(block.kind, Kind::Warning | Kind::Failure))
            .map_or(0, |last| last + 1)
    }

    /// Opens a step's part of the pane, once.
    pub fn head(&mut self, step: &str, title: &str) {
        if self.step != step {
            (self.step, self.attempted) = (step.to_owned(), false);
            if !self.drafts {
                self.feed.push(Kind::Heading, title);
            }
        }
    }

    pub fn begin(&mut self, step: &str, title: &str) {
        self.head(step, title);
        let (start, unread) = (self.feed.blocks().len(), self.after_last_read());
        if self.drafts {
            self.feed.push(Kind::Heading, title);
        } else if self.attempted {
            self.feed.push(Kind::Notice, "Trying again.");
        }
        (self.attempted, self.doing, self.bookmark) = (true, Doing::Starting, self.drafts.then_some(unread));
        self.turn = Progress { start, answer_start: self.feed.blocks().len(), ..Progress::default() };
    }

    pub fn show(&mut self, activity: &Activity) {
        match activity {
            Activity::Asked => self.set(Doing::Asked),
            Activity::NeedsUser(need) => self.set(Doing::NeedsUser(need)),
            Activity::Text(text) | Activity::Thinking(text) if text.is_empty() => {}
            Activity::Text(text) => {
                self.set(Doing::Writing);
                self.write(text);
            }
            Activity::Thinking(text) => {
                self.set(Doing::Thinking);
                self.feed.append(Kind::Thinking, text);
            }
            Activity::Tool { index, .. } if *index < self.turn.tools_shown => {}
            Activity::Tool { call, .. } => {
                self.set(Doing::UsingTool);
                self.feed.push(Kind::Tool, &call.title);
                self.turn.tools_shown += 1;
                self.draft += 1;
                (self.turn.answer_start, self.turn.muted) = (self.feed.blocks().len(), false);
            }
            Activity::Model(_) => {}
            Activity::Retry { attempt, reason } => {
                self.set(Doing::Retrying(*attempt));
                self.drop_answer();
                self.feed.push(Kind::Retry, &format!("retry {attempt}: {reason}"));
            }
            Activity::Console(text) => self.show_console(text),
        }
    }

    pub fn end(&mut self, turn: &Turn, title: &str) {
        if self.step != turn.step || !self.attempted {
            self.begin(&turn.step, title);
        }
        // The journalled text replaces the streamed one, so the pane ends up showing exactly the answer.
        self.drop_answer();
        turn.tools.iter().skip(self.turn.tools_shown).for_each(|call| self.feed.push(Kind::Tool, &call.title));
        if self.drafts {
            self.feed.remove_from(self.turn.start, |kind| {
                matches!(kind, Kind::Heading | Kind::Markdown | Kind::Thinking | Kind::Console)
            });
        } else if let Some((prose, gist)) =
            turn.answer().filter(|_| report::is_expected_in(&self.step)).and_then(report::split)
        {
            if !prose.is_empty() {
                self.feed.append(Kind::Markdown, prose);
            }
            self.feed.push(Kind::Tool, &gist);
        } else {
            self.feed.append(Kind::Markdown, &turn.text);
        }
        match &turn.failure {
            Some(failure) if failure.cause == Cause::Cancelled => {
                self.feed.push(Kind::Notice, &format!("{title}: {failure}."))
            }
            Some(failure) => self.feed.push(Kind::Failure, &failure.to_string()),
            None => {}
        }
        let next = self.feed.blocks().len();
        self.turn = Progress { start: next, answer_start: next, ..Progress::default() };
        for (kind, text) in std::mem::take(&mut self.held) {
            self.feed.push(kind, &text);
        }
    }

    fn set(&mut self, doing: Doing) {
        self.doing = doing;
        self.feed.touch();
    }

    fn write(&mut self, text: &str) {
        self.turn.streaming = true;
        if self.turn.muted {
            return;
        }
        self.feed.append(Kind::Markdown, text);
        let last = self.feed.blocks().len() - 1;
        let text = &self.feed.blocks()[last].text;
        if (self.drafts || report::is_expected_in(&self.step))
            && let Some(data) = text.find("```json").or(text.find("{\""))
        {
            let prose = text[..data].to_owned();
            self.feed.replace(last, &prose);
            self.turn.muted = true;
        }
    }

    fn drop_answer(&mut self) {
        self.draft += 1;
        self.feed.remove_from(self.turn.answer_start, |kind| kind == Kind::Markdown);
        (self.turn.console, self.turn.muted) = (None, false);
    }

    /// A program's stderr keeps one place, above its answer, so that it never cuts the answer in two.
    fn show_console(&mut self, text: &str) {
        match self.turn.console {
            Some(index) => self.feed.replace(index, text),
            None if text.is_empty() => {}
            None => {
                let index = self.turn.answer_start.min(self.feed.blocks().len());
                self.feed.insert(index, Kind::Console, text);
                self.turn.console = Some(index);
            }
        }
    }
}
