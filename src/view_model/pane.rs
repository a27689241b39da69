use std::rc::Rc;

use super::{CallState, CallSummary, Feed, Kind, report};
use crate::model::{Activity, Cause, Step, StepOutput, ToolCall, Turn, answer, text};
use crate::term::TerminalSlot;

const MAX_MODEL_COLUMNS: usize = 80;
const MAX_STEER_COLUMNS: usize = 200;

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
    pub slot: Rc<TerminalSlot>,
    pub feed: Feed,
    pub doing: Doing,
    /// The tool calls of all its turns, oldest first.
    pub calls: Vec<PaneCall>,
    /// The model that is answering, or that last did.
    pub model: Option<String>,
    /// The block from which a reader should start, if not at the end.
    pub bookmark: Option<usize>,
    /// The bookmark is at the start of a finished answer.
    rests_on_answer: bool,
    /// Differs each time that the answer starts again.
    pub draft: u64,
    /// Its turns are drafts, which the workflow's notes then replace.
    drafts: bool,
    step: String,
    output: StepOutput,
    attempted: bool,
    turn: Progress,
    /// What was told while an answer streamed, to be put after it.
    held: Vec<(Kind, String)>,
}

pub struct PaneCall {
    pub call: ToolCall,
    pub summary: CallSummary,
    /// The feed's revision when the call last changed.
    pub revision: u64,
}

#[derive(Default)]
struct Progress {
    start: usize,
    answer_start: usize,
    /// Where the turn's calls start among the pane's.
    first_call: usize,
    console: Option<usize>,
    streaming: bool,
    /// A draft has reached the data that is meant for magui.
    muted: bool,
}

impl Pane {
    pub fn new(drafts: bool, slot: TerminalSlot) -> Self {
        Self {
            slot: Rc::new(slot),
            feed: Feed::default(),
            doing: Doing::default(),
            calls: vec![],
            model: None,
            bookmark: None,
            rests_on_answer: false,
            draft: 0,
            drafts,
            step: String::new(),
            output: StepOutput::Prose,
            attempted: false,
            turn: Progress::default(),
            held: vec![],
        }
    }

    /// Differs after anything that can be seen has changed.
    pub fn revision(&self) -> (u64, Option<u64>) {
        (self.feed.revision(), self.slot.terminal().map(|terminal| terminal.revision()))
    }

    /// The answer that is being written, from that byte on.
    pub fn draft_from(&self, mut skipped: usize) -> String {
        if !self.turn.streaming {
            return String::new();
        }
        let blocks = self.feed.blocks().iter().skip(self.turn.answer_start);
        let rests = blocks.filter(|block| block.kind == Kind::Markdown).filter_map(|block| {
            let rest = block.text.get(skipped..);
            skipped = skipped.saturating_sub(block.text.len());
            rest
        });
        rests.collect()
    }

    pub fn tell(&mut self, kind: Kind, text: &str) {
        if self.turn.streaming {
            return self.held.push((kind, text.to_owned()));
        }
        self.feed.push(kind, text);
        // It would be out of sight below a long answer.
        if self.rests_on_answer {
            self.mark(None);
        }
    }

    fn mark(&mut self, bookmark: Option<usize>) {
        self.bookmark = bookmark;
        self.rests_on_answer = false;
    }

    pub fn say(&mut self, title: &str, markdown: &str) {
        self.mark(Some(self.after_last_read()));
        self.feed.push(Kind::Heading, title);
        self.feed.append(Kind::Markdown, markdown);
    }

    pub fn show_diff(&mut self, patch: &str) {
        self.mark(Some(self.after_last_read()));
        super::diff::fill(&mut self.feed, patch);
    }

    /// Shows only the lines that a patch changes, for a pane that has little room.
    pub fn show_changed_lines(&mut self, patch: &str) {
        self.mark(Some(self.after_last_read()));
        super::diff::fill_changed_lines(&mut self.feed, patch);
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
    pub fn head(&mut self, step: &Step) {
        if self.step != step.key {
            self.step.clone_from(&step.key);
            self.output = step.output.clone();
            self.attempted = false;
            if !self.drafts {
                self.feed.push(Kind::Heading, &step.title);
            }
        }
    }

    pub fn begin(&mut self, step: &Step) {
        self.head(step);
        let start = self.feed.blocks().len();
        let unread = self.after_last_read();
        if self.drafts {
            self.feed.push(Kind::Heading, &step.title);
        } else if self.attempted {
            self.feed.push(Kind::Notice, "Trying again.");
        }
        self.attempted = true;
        self.doing = Doing::Starting;
        self.mark(self.drafts.then_some(unread));
        self.reset_turn(start);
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
            Activity::Tool { index, call } => {
                if self.put_call(*index, call, CallState::in_turn(call)) {
                    self.set(Doing::UsingTool);
                    self.draft += 1;
                    self.turn.answer_start = self.feed.blocks().len();
                    self.turn.muted = false;
                }
            }
            Activity::Model(model) => self.name_model(model),
            Activity::Retry { attempt, reason } => {
                self.set(Doing::Retrying(*attempt));
                self.drop_answer();
                self.feed.push(Kind::Retry, &format!("retry {attempt}: {reason}"));
            }
            Activity::Console(text) => self.show_console(text),
        }
    }

    /// What it had said stays above the steers, and its answer starts anew below them.
    pub fn take_steers(&mut self, said_before: &str, steers: &str) {
        self.drop_answer();
        self.feed.remove_parts_of(self.turn.start, said_before);
        if !said_before.trim().is_empty() {
            self.feed.push(Kind::Thinking, said_before.trim());
        }
        self.turn.streaming = false;
        for (kind, text) in std::mem::take(&mut self.held) {
            self.tell(kind, &text);
        }
        self.feed.push(Kind::Steer, &format!("Got your steer: {}", text::one_line(steers, MAX_STEER_COLUMNS)));
        self.turn.answer_start = self.feed.blocks().len();
        self.turn.start = self.turn.answer_start;
        self.set(Doing::Asked);
    }

    pub fn end(&mut self, turn: &Turn, step: &Step) {
        if self.step != turn.step || !self.attempted {
            self.begin(step);
        }
        // The journalled text replaces the streamed one, so the pane ends up showing exactly the answer.
        self.drop_answer();
        // A passage from before a tool call may be part of the answer. It moves there, and remarks stay where they are.
        self.feed.remove_parts_of(self.turn.start, &turn.text);
        for (index, call) in turn.tools.iter().enumerate() {
            self.put_call(index, call, CallState::after_turn(call));
        }
        self.close_calls();
        if let Some(model) = &turn.model {
            self.name_model(model);
        }
        if !self.drafts && turn.failure.is_none() {
            self.rest_on_answer();
        }
        if self.drafts {
            self.feed.remove_from(self.turn.start, |kind| {
                matches!(kind, Kind::Heading | Kind::Markdown | Kind::Thinking | Kind::Console)
            });
        } else if let Some((prose, gist)) = turn.answer().and_then(|answer| report::split(answer, &step.output)) {
            if !prose.is_empty() {
                self.feed.append(Kind::Markdown, prose);
            }
            self.feed.push(Kind::Action, &gist);
        } else {
            self.feed.append(Kind::Markdown, &turn.text);
        }
        match &turn.failure {
            Some(failure) if failure.cause == Cause::Cancelled => {
                self.feed.push(Kind::Notice, &format!("{}: {failure}.", step.title))
            }
            Some(failure) => self.feed.push(Kind::Failure, &failure.to_string()),
            None => {}
        }
        self.reset_turn(self.feed.blocks().len());
        for (kind, text) in std::mem::take(&mut self.held) {
            self.tell(kind, &text);
        }
    }

    /// An answer states its position first, so a reader starts there, or at a heading just above it.
    fn rest_on_answer(&mut self) {
        let blocks = self.feed.blocks();
        let has_heading = blocks.last().is_some_and(|last| last.kind == Kind::Heading);
        self.bookmark = Some(blocks.len() - usize::from(has_heading));
        self.rests_on_answer = true;
    }

    /// Nothing more will be heard of the calls that are still running.
    pub fn close_calls(&mut self) {
        for (index, number) in (self.turn.first_call..self.calls.len()).enumerate() {
            if self.calls[number].summary.state == CallState::Running {
                let call = self.calls[number].call.clone();
                self.put_call(index, &call, CallState::Unknown);
            }
        }
    }

    fn reset_turn(&mut self, start: usize) {
        let answer_start = self.feed.blocks().len();
        self.turn = Progress { start, answer_start, first_call: self.calls.len(), ..Progress::default() };
    }

    /// Adds the turn's call of this index, or updates it in place. Returns whether it is new.
    fn put_call(&mut self, index: usize, call: &ToolCall, state: CallState) -> bool {
        let number = (self.turn.first_call + index).min(self.calls.len());
        let known = self.calls.get(number);
        if known.is_some_and(|known| known.summary.state == state && known.call == *call) {
            return false;
        }
        let is_new = known.is_none();
        let summary = CallSummary::new(call, state);
        let line = summary.line();
        let entry = PaneCall { call: call.clone(), summary, revision: self.feed.touch() };
        if is_new {
            self.calls.push(entry);
            self.feed.push(Kind::Call(number), &line);
        } else {
            self.calls[number] = entry;
            if let Some(block) = self.feed.blocks().iter().rposition(|block| block.kind == Kind::Call(number)) {
                self.feed.replace(block, &line);
            }
        }
        is_new
    }

    fn name_model(&mut self, model: &str) {
        self.model = Some(text::one_line(model, MAX_MODEL_COLUMNS));
        self.feed.touch();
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
        if (self.drafts || self.output != StepOutput::Prose)
            && let Some(data) = answer::data_start(text)
        {
            let prose = text[..data].to_owned();
            self.feed.replace(last, &prose);
            self.turn.muted = true;
        }
    }

    fn drop_answer(&mut self) {
        self.draft += 1;
        self.feed.remove_from(self.turn.answer_start, |kind| kind == Kind::Markdown);
        self.turn.console = None;
        self.turn.muted = false;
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
