//! Finds the new answer in the output of a program that has drawn its whole conversation again.
//!
//! Text is compared without spaces, line breaks and borders, so a repaint at another width still matches.

/// This many lines of the old text in a row are no coincidence.
const MIN_MATCHING_LINES: usize = 3;
/// The most status lines that a program keeps between its conversation and its prompt.
const MAX_STATUS_LINES: usize = 3;

/// What was known before the message was typed.
pub struct Earlier<'a> {
    /// Everything above the prompt.
    pub text: String,
    pub prompt: &'a str,
    pub message: &'a str,
    pub last_answer: &'a str,
}

impl Earlier<'_> {
    /// What follows the repainted history. `None` if there is no history in what was painted.
    pub fn after_history(&self, painted: &str) -> Option<String> {
        let old = Squeezed::of(&self.text);
        let new = Squeezed::of(painted);
        let last_answer = squeeze(self.last_answer);
        // A program that only clears its screen may give the same answer twice.
        if new.text == last_answer {
            return None;
        }
        let (status_lines, history_lines) = (0..=MAX_STATUS_LINES)
            .take_while(|&count| count == 0 || same_but_for_digits(old.line_from_end(count), new.line_from_end(count)))
            .filter_map(|count| {
                let found = history_end(&old.without_last(count), &new.without_last(count), &last_answer)?;
                Some((count, found))
            })
            .max_by_key(|(_, found)| found.rank())
            .map(|(count, found)| (count, found.lines))?;
        let lines: Vec<&str> = painted.lines().collect();
        let rest = &new.lines[history_lines..new.lines.len() - status_lines];
        let Some((first, last)) = rest.first().zip(rest.last()) else { return Some(String::new()) };
        Some(self.after_echo(&lines[first.number..=last.number].join("\n")))
    }

    /// The text without the user's message, if it begins with that.
    pub fn after_echo(&self, text: &str) -> String {
        let squeezed = Squeezed::of(text);
        let message = squeeze(self.message);
        let prompt = squeeze(self.prompt);
        let ends_echo = |line: &&Line| match squeezed.text[..line.end].strip_suffix(&message) {
            // With no mark before it and nothing after it, it is an answer that repeats the message.
            Some("") => line.end < squeezed.text.len(),
            Some(mark) => mark == prompt || !mark.contains(char::is_alphanumeric),
            None => false,
        };
        let echo_lines = squeezed.lines.iter().find(ends_echo).map_or(0, |line| line.number + 1);
        let rest: Vec<&str> = text.lines().skip(echo_lines).collect();
        rest.join("\n").trim_start_matches('\n').trim_end().to_owned()
    }
}

/// A place in the new text at which the old text ends.
struct HistoryEnd {
    /// How many lines of the new text come before it.
    lines: usize,
    /// How many of the old text's last lines come right before it.
    matching: usize,
    has_rest: bool,
}

impl HistoryEnd {
    /// An answer that repeats the one before it matches at the very end too, so a place with text after it wins.
    fn rank(&self) -> (bool, usize) {
        (self.has_rest, self.matching)
    }
}

/// The place that matches most of the old text, and of equal ones the first.
fn history_end(old: &Squeezed, new: &Squeezed, last_answer: &str) -> Option<HistoryEnd> {
    let mut best: Option<HistoryEnd> = None;
    for (index, line) in new.lines.iter().enumerate() {
        let before = &new.text[..line.end];
        let has_rest = line.end < new.text.len();
        let matches = |count: usize| old.last_lines(count).is_some_and(|last| before.ends_with(last));
        let mut matching = best.as_ref().map_or(0, |best| best.matching) + 1;
        if !matches(matching) || (best.is_some() && !has_rest) {
            continue;
        }
        while matches(matching + 1) {
            matching += 1;
        }
        let has_last_answer = !last_answer.is_empty() && before.ends_with(last_answer);
        let is_convincing = matching >= MIN_MATCHING_LINES.min(old.lines.len()) || has_last_answer;
        // Nothing is taken for an empty answer unless all of it is old.
        if old.text.ends_with(before) || (has_rest && is_convincing) {
            best = Some(HistoryEnd { lines: index + 1, matching, has_rest });
        }
    }
    best
}

/// A text with all its lines squeezed and joined. Those of which nothing is left are not listed.
struct Squeezed {
    text: String,
    lines: Vec<Line>,
}

#[derive(Clone)]
struct Line {
    /// Its place among the lines of the original.
    number: usize,
    start: usize,
    end: usize,
}

impl Squeezed {
    fn of(original: &str) -> Self {
        let mut text = String::new();
        let mut lines = vec![];
        for (number, line) in original.lines().enumerate() {
            let start = text.len();
            text += &squeeze_line(line);
            if text.len() > start {
                lines.push(Line { number, start, end: text.len() });
            }
        }
        Self { text, lines }
    }

    fn last_lines(&self, count: usize) -> Option<&str> {
        Some(&self.text[self.lines.get(self.lines.len().checked_sub(count)?)?.start..])
    }

    /// The last line is number 1.
    fn line_from_end(&self, number: usize) -> Option<&str> {
        let line = self.lines.get(self.lines.len().checked_sub(number)?)?;
        Some(&self.text[line.start..line.end])
    }

    fn without_last(&self, count: usize) -> Self {
        let lines = self.lines[..self.lines.len() - count].to_vec();
        Self { text: self.text[..lines.last().map_or(0, |line| line.end)].to_owned(), lines }
    }
}

fn squeeze(text: &str) -> String {
    text.lines().map(squeeze_line).collect()
}

fn squeeze_line(line: &str) -> String {
    let is_border = |c: char| ('\u{2500}'..='\u{259f}').contains(&c);
    let squeezed = line.replace(|c: char| c.is_whitespace() || is_border(c), "");
    let is_rule = squeezed.len() >= 10 && squeezed.chars().all(|c| "-=_+".contains(c));
    if is_rule { String::new() } else { squeezed }
}

fn same_but_for_digits(one: Option<&str>, other: Option<&str>) -> bool {
    one.zip(other).is_some_and(|(one, other)| one.replace(char::is_numeric, "") == other.replace(char::is_numeric, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(text: &str, last_answer: &str, painted: &str) -> Option<String> {
        Earlier { text: text.to_owned(), prompt: "> ", message: "yes or no", last_answer }.after_history(painted)
    }

    #[test]
    fn a_repaint_at_another_width_is_left_out() {
        let text = "────────────\n│ one two three │\n│ four five │";
        let painted = "────────\n│ one two │\n│ three four │\n│ five │\n> yes or\nno\nnew";
        assert_eq!(answer(text, "", painted).unwrap(), "new");
    }

    #[test]
    fn a_status_line_above_the_prompt_is_left_out() {
        assert_eq!(answer("a\nb\n12 tokens", "", "a\nb\nnew\n345 tokens").unwrap(), "new");
    }

    #[test]
    fn a_header_that_changed_is_left_out() {
        assert_eq!(answer("idle\n> first\nold", "old", "busy\nold\nnew").unwrap(), "new");
    }

    #[test]
    fn an_answer_that_is_part_of_the_message_stays() {
        assert_eq!(answer("old", "old", "old\nyes").unwrap(), "yes");
    }

    #[test]
    fn an_answer_that_repeats_the_last_and_goes_on_stays_whole() {
        assert_eq!(answer("> first\na\nb", "a\nb", "> first\na\nb\na\nb\nc").unwrap(), "a\nb\nc");
    }

    #[test]
    fn a_repaint_with_nothing_new_is_an_empty_answer() {
        assert_eq!(answer("one\ntwo", "two", "one\ntwo").unwrap(), "");
    }

    #[test]
    fn a_new_answer_that_ends_like_the_last_is_no_repaint() {
        assert_eq!(answer("old\na\nb\nc", "old\na\nb\nc", "new\na\nb\nc"), None);
    }

    #[test]
    fn a_new_answer_that_shares_lines_with_the_last_is_no_repaint() {
        assert_eq!(answer("Sure.\nold\nDone.", "Sure.\nold\nDone.", "Sure.\nnew\nDone.\nmore"), None);
    }
}
