//! Takes a turn with any program that shows a prompt. Here the screen is all that there is.

use std::time::Duration;

use regex_lite::Regex;
use tokio::time::{Instant, sleep};

use super::Interface;
use super::repaint::Earlier;
use crate::agent::{LaunchContext, Listener};
use crate::model::{Activity, Failure, text};
use crate::term::{Screen, input, plain};

const READY: &str = r"[❯>$#%]\s*$";
const READY_LIMIT: Duration = Duration::from_secs(60);
const SLOW_START: Duration = Duration::from_secs(3);
/// How long a line must stand still to be the prompt: briefly if it is the one seen before, and longer if it
/// might be an answer that has paused at "50%".
const KNOWN_PROMPT: Duration = Duration::from_millis(150);
const NEW_PROMPT: Duration = Duration::from_secs(1);
const CHANGED_PROMPT: Duration = Duration::from_secs(5);
/// Some programs take an Enter that comes sooner as part of the paste.
const AFTER_PASTE: Duration = Duration::from_millis(500);
const AFTER_ENTER: Duration = Duration::from_secs(5);
/// The terminal driver cuts a longer line short, unless Ctrl-D hands it over in pieces.
const LINE_BYTES: usize = 1000;

/// The line that the cursor is on, by its number.
type Spot = (usize, String);

/// The screen as it was when Enter was pressed.
struct Asked {
    at: Spot,
    /// The number of the screen's first line.
    top: usize,
    /// The lines from there to the prompt.
    above: Vec<String>,
    rows: String,
    /// The echo of the Enter will push the first line off the screen.
    is_on_last_row: bool,
}

impl Asked {
    fn on(screen: &Screen, prompt_line: usize) -> Self {
        let top = screen.history().end;
        Self {
            at: spot(screen),
            top,
            above: screen.text_of(top..prompt_line).lines().map(str::to_owned).collect(),
            rows: screen.contents(),
            is_on_last_row: screen.cells().cursor_position().0 + 1 == screen.size().rows,
        }
    }

    /// One line that changes may be a clock or a spinner, unless it is the only one.
    fn is_painted_over(&self, screen: &Screen) -> bool {
        let now = screen.text_of(self.top..self.top + self.above.len());
        let unchanged = self.above.iter().zip(now.lines()).filter(|(then, now)| then == now).count();
        self.above.len() - unchanged >= self.above.len().clamp(1, 2)
    }

    /// Whether the message is still where it was typed, so that the answer is simply what follows it.
    fn is_in_place(&self, screen: &Screen, prompt: &str, prompt_line: usize) -> bool {
        let number = self.at.0;
        let typed = self.at.1.trim_end();
        let shows_message = !typed.is_empty() && typed != prompt.trim_end();
        number >= screen.history().start
            && screen.text_of(number..prompt_line).starts_with(typed)
            && (shows_message || !self.is_painted_over(screen))
    }

    /// The first line that a repaint can have written.
    fn first_painted(&self, screen: &Screen) -> usize {
        let has_scrolled_off =
            self.is_on_last_row && self.above.first() == Some(&screen.text_of(self.top..self.top + 1));
        self.top + usize::from(has_scrolled_off)
    }
}

impl Interface {
    pub(super) async fn interactive_turn(
        &mut self,
        context: &LaunchContext,
        prompt: &str,
        listener: &dyn Listener,
    ) -> Result<String, Failure> {
        let pattern = context.agent.ready.as_deref().unwrap_or(READY);
        let ready = Regex::new(pattern).map_err(|error| Failure::other(error.to_string()))?;
        if !self.remembers
            && let Some(instructions) = &context.agent.instructions
        {
            self.exchange(context, &ready, instructions, listener).await?;
        }
        self.exchange(context, &ready, prompt, listener).await
    }

    async fn exchange(
        &mut self,
        context: &LaunchContext,
        ready: &Regex,
        message: &str,
        listener: &dyn Listener,
    ) -> Result<String, Failure> {
        let terminal = std::rc::Rc::clone(&self.pane.process.terminal);
        let nudge = async {
            sleep(SLOW_START).await;
            listener.show(&Activity::NeedsUser("bring it to its prompt"));
            sleep(READY_LIMIT - SLOW_START).await;
        };
        let remedy = Some("set `ready` to the pattern of its prompt".to_owned());
        let (typed_at, prompt) = tokio::select! {
            spot = self.await_prompt(ready, |_, _| !context.mount.has_typist()) => spot?,
            () = nudge => return Err(Failure { remedy, ..Failure::other(format!("it showed no prompt within {} s", READY_LIMIT.as_secs())) }),
        };
        self.known_prompt = Some(without_digits(&prompt));
        listener.show(&Activity::Asked);

        let text = text_above(&terminal.screen(), typed_at);
        let earlier = Earlier { text, prompt: &prompt, message, last_answer: &self.last_answer };
        let reads_lines = terminal.reads_lines();
        let typed = as_typed(message, &terminal.screen(), reads_lines);
        terminal.send(typed);
        self.settled(AFTER_PASTE, |_, _| !terminal.is_sending()).await?;
        let asked = Asked::on(&terminal.screen(), typed_at);
        let has_moved = |now: &Spot| *now != asked.at;
        terminal.send("\r");
        // A program that reads whole lines cannot miss an Enter. Another may, and gets one more, but never the text again.
        if !terminal.reads_lines() {
            for last_chance in [false, true] {
                match self.within(AFTER_ENTER, |screen| has_moved(&spot(screen)).then_some(())).await? {
                    Some(()) => break,
                    None if last_chance => return Err(Failure::other("it did not take the prompt")),
                    None => terminal.send("\r"),
                }
            }
        }

        let is_new = |screen: &Screen, now: &Spot| {
            if screen.cells().alternate_screen() {
                return has_moved(now);
            }
            // After a repaint, the next prompt may be no further down than the last.
            now.0 > asked.at.0 || has_moved(now) && (reads_lines || asked.is_painted_over(screen))
        };
        let (prompt_line, _) = self.await_prompt(ready, is_new).await?;
        let answer = answer(&terminal.screen(), &asked, &earlier, prompt_line)?;
        self.last_answer.clone_from(&answer);
        Ok(answer)
    }

    async fn await_prompt(&self, ready: &Regex, also: impl Fn(&Screen, &Spot) -> bool) -> Result<Spot, Failure> {
        self.settled_for(|screen, spot| {
            let wait = match &self.known_prompt {
                Some(known) if *known == without_digits(&spot.1) => KNOWN_PROMPT,
                Some(_) => CHANGED_PROMPT,
                None => NEW_PROMPT,
            };
            (ready.is_match(&spot.1) && also(screen, spot)).then_some(wait)
        })
        .await
    }

    async fn settled(&self, wait: Duration, holds: impl Fn(&Screen, &Spot) -> bool) -> Result<Spot, Failure> {
        self.settled_for(|screen, spot| holds(screen, spot).then_some(wait)).await
    }

    /// Waits until the cursor's line has stood still for as long as `needed` says. The rest of the screen may move.
    async fn settled_for(&self, needed: impl Fn(&Screen, &Spot) -> Option<Duration>) -> Result<Spot, Failure> {
        let mut last = None;
        let mut since = Instant::now();
        self.until(|screen| {
            let now = spot(screen);
            if let Some(wait) = needed(screen, &now)
                && last.as_ref() == Some(&now)
            {
                return (since.elapsed() >= wait).then_some(now);
            }
            last = Some(now);
            since = Instant::now();
            None
        })
        .await
    }
}

fn spot(screen: &Screen) -> Spot {
    let (index, _) = screen.cursor_in_lines();
    (screen.history().end + index, plain(&screen.lines()[index]))
}

fn without_digits(prompt: &str) -> String {
    prompt.trim().replace(char::is_numeric, "")
}

/// Without bracketed paste each line would be a message, so the lines are joined.
fn as_typed(message: &str, screen: &Screen, reads_lines: bool) -> String {
    if screen.cells().bracketed_paste() && !reads_lines {
        return input::paste(message, screen);
    }
    let line = text::printable(message.trim()).replace(['\n', '\t'], " ");
    let mut rest = line.as_str();
    let mut pieces = vec![];
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(rest.floor_char_boundary(LINE_BYTES));
        pieces.push(piece);
        rest = after;
    }
    pieces.join(if reads_lines { "\x04" } else { "" })
}

/// The history behind an alternate screen is another program's.
fn text_above(screen: &Screen, line: usize) -> String {
    let first = if screen.cells().alternate_screen() { screen.history().end } else { 0 };
    screen.text_of(first..line)
}

/// What the program wrote between the message and its next prompt, without any history that it drew again.
fn answer(screen: &Screen, asked: &Asked, earlier: &Earlier, prompt_line: usize) -> Result<String, Failure> {
    if screen.cells().alternate_screen() {
        return Ok(match earlier.after_history(&text_above(screen, prompt_line)) {
            Some(answer) if !answer.is_empty() => answer,
            _ => new_rows(screen, &asked.rows),
        });
    }
    let (asked_line, asked_text) = &asked.at;
    if prompt_line > *asked_line && asked.is_in_place(screen, earlier.prompt, prompt_line) {
        let lines = screen.text_of(*asked_line..prompt_line);
        let after_message = lines.strip_prefix(asked_text.as_str()).or_else(|| Some(lines.split_once('\n')?.1));
        return Ok(after_message.unwrap_or_default().trim_start_matches('\n').trim_end().to_owned());
    }
    let painted = screen.text_of(asked.first_painted(screen)..prompt_line);
    match earlier.after_history(&painted) {
        Some(answer) => Ok(answer),
        None if *asked_line < screen.history().start && screen.history_is_full() => {
            Err(Failure::other("the start of its answer has left the scrollback"))
        }
        None => Ok(earlier.after_echo(&painted)),
    }
}

fn new_rows(screen: &Screen, before: &str) -> String {
    let rows = screen.contents();
    let is_new = |row: &&str| !before.lines().any(|old| old == *row) && row.trim_end() != spot(screen).1.trim_end();
    rows.lines().filter(is_new).collect::<Vec<_>>().join("\n").trim().to_owned()
}
