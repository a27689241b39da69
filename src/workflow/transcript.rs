//! The Markdown file that a workflow leaves behind.
//!
//! It only ever grows, so whatever magui wrote earlier is a prefix of what it has now. A file that is not such a
//! prefix holds someone's own work and is left alone.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use pulldown_cmark::{Event as Markdown, Parser, TagEnd};
use unicode_segmentation::UnicodeSegmentation;

use crate::engine::Run;
use crate::model::{Error, Event, Note, text};
use crate::view_model::markdown::code;

pub struct Transcript<'a> {
    run: &'a Run,
    dir: &'a Path,
    text: String,
    parts: usize,
}

impl<'a> Transcript<'a> {
    /// `chosen` is the folder that the user has asked for.
    pub fn new(run: &'a Run, chosen: Option<&'a Path>) -> Self {
        let spec = run.spec();
        let dir = match chosen {
            _ if spec.served => run.folder(),
            Some(dir) => dir,
            None if spec.demo => run.folder(),
            None => &spec.dir,
        };
        Self { run, dir, text: String::new(), parts: 0 }
    }

    /// For a workflow that must leave the working folder as it is.
    pub fn in_run_folder(run: &'a Run) -> FinalReport<'a> {
        FinalReport(Self { dir: run.folder(), ..Self::new(run, None) })
    }

    /// Adds a part in one write. Failing to costs the file and not the run, whose journal has everything.
    pub fn add(&mut self, part: &str) {
        self.recall_endings();
        self.push(part);
        self.write();
    }

    /// Says why the run ends here. The journal keeps the words, so that a resume puts them in the same place.
    pub fn end_early(&mut self, error: &Error) {
        let ending = format!("> **The run ended early:** {}", error.message.replace('\n', "\n> "));
        self.recall_endings();
        if !self.text.trim_end().ends_with(&ending) {
            self.run.record(Event::Effect { key: self.ending_key(), value: ending.into(), resource: None });
            self.recall_endings();
            self.write();
        }
    }

    fn ending_key(&self) -> String {
        format!("transcript/ending/{}", self.parts)
    }

    fn recall_endings(&mut self) {
        let state = self.run.state();
        while let Some(ending) = state.effects.get(&self.ending_key()) {
            self.push(ending.as_str().unwrap_or_default());
        }
    }

    fn push(&mut self, part: &str) {
        self.text += text::printable(part).trim_end();
        self.text += "\n\n";
        self.parts += 1;
    }

    fn write(&self) {
        let path = self.run.state().transcript.clone();
        if path.as_ref().is_some_and(|path| self.catch_up(path).unwrap_or(false)) {
            return;
        }
        match self.create_in(self.dir).or_else(|_| self.create_in(self.run.folder())) {
            Ok(new) => {
                if let Some(old) = path.filter(|old| *old != new) {
                    self.run.warn(format!(
                        "{} was changed, so the transcript goes on in {}.",
                        old.display(),
                        new.display()
                    ));
                }
                self.run.record(Event::Noted { key: "transcript".to_owned(), note: Note::Transcript(new) });
            }
            Err(error) => {
                self.run.warn(format!("The transcript cannot be written ({error}). `magui show` has every answer."))
            }
        }
    }

    /// Whether the file now holds all of the text.
    fn catch_up(&self, path: &Path) -> io::Result<bool> {
        let written = fs::read(path)?;
        match self.text.as_bytes().strip_prefix(&written[..]) {
            Some(missing) => File::options().append(true).open(path)?.write_all(missing).map(|()| true),
            // A resume is still replaying what the file has already.
            None => Ok(written.starts_with(self.text.as_bytes())),
        }
    }

    fn create_in(&self, dir: &Path) -> io::Result<PathBuf> {
        let spec = self.run.spec();
        let time = spec.local_time.strftime("%Y-%m-%d-%H%M%S");
        for copy in 1.. {
            let mark = if copy == 1 { String::new() } else { format!("-{copy}") };
            let path = dir.join(format!("{}-{}{mark}-{time}.md", spec.workflow, slug(&spec.title)));
            match File::create_new(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                file => return file?.write_all(self.text.as_bytes()).map(|()| path),
            }
        }
        unreachable!("the names never run out")
    }
}

/// A transcript that is written once, when its workflow ends.
pub struct FinalReport<'a>(Transcript<'a>);

impl FinalReport<'_> {
    /// Writes a follow-up's report below those that are there.
    pub fn add_below(mut self, report: &str) {
        let path = self.0.run.state().transcript.clone();
        self.0.text = path.and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default();
        // A resume may find it written.
        if !self.0.text.trim_end().ends_with(text::printable(report).trim_end()) {
            self.0.add(report);
        }
    }

    /// Writes the report, and below it each model that answered.
    pub fn add(mut self, report: &str) {
        let state = self.0.run.state();
        let turns = state.steps.values().flat_map(|step| step.calls.values()).filter_map(|call| call.last.as_ref());
        let models: IndexSet<String> = turns
            .filter_map(|turn| Some(format!("- {}: {}\n", code(&state.label(&turn.seat)), code(turn.model.as_ref()?))))
            .collect();
        drop(state);
        if models.is_empty() {
            self.0.add(report);
        } else {
            self.0.add(&format!("{}\n\n## Models\n\n{}", report.trim_end(), String::from_iter(models)));
        }
    }
}

/// Someone's Markdown, made to stay under a heading of this level: its own headings go deeper, its HTML is shown
/// as text, and a code fence that it leaves open is closed.
pub fn nested(markdown: &str, level: usize) -> String {
    let markdown = text::printable(markdown);
    let mut lines = Vec::<String>::new();
    let mut fence = None;
    for line in markdown.lines() {
        let was_open = fence.is_some();
        let bare = line.trim_start_matches(' ');
        let is_indented = line.len() - bare.len() > 3 || bare.starts_with('\t');
        fence = if is_indented { fence } else { text::fence_after(fence, line) };
        if was_open || fence.is_some() || is_indented {
            lines.push(line.to_owned());
            continue;
        }
        let title = bare.trim_start_matches('#');
        let is_heading =
            (1..=level).contains(&(bare.len() - title.len())) && (title.is_empty() || title.starts_with([' ', '\t']));
        // Under a line of text, a rule would make that line a heading.
        let is_rule =
            !bare.trim().is_empty() && ['=', '-'].iter().any(|&mark| bare.trim_end().chars().all(|c| c == mark));
        lines.extend((is_rule && lines.last().is_some_and(|last| !last.is_empty())).then(String::new));
        let line = if is_heading { "#".repeat(level + 1) + title } else { line.to_owned() };
        let outside_code = |(index, piece): (usize, &str)| {
            if index % 2 == 0 { piece.replace("<!--", "&lt;!--") } else { piece.to_owned() }
        };
        let line = line.split('`').enumerate().map(outside_code).collect::<Vec<_>>().join("`");
        lines.push(if line.trim_start().starts_with('<') { line.replacen('<', "&lt;", 1) } else { line });
    }
    let nested = lines.join("\n");
    // Only a parser knows where a list has ended a code block, and so what would take in the text that comes next.
    let followed = format!("{nested}\n\n#");
    match Parser::new(&followed).into_offset_iter().last() {
        Some((Markdown::End(TagEnd::Heading(_)), _)) => nested,
        Some((Markdown::End(TagEnd::CodeBlock), span))
            if let Some(fence) =
                followed[span.start..].lines().next().and_then(|opening| text::fence_after(None, opening)) =>
        {
            format!("{nested}\n{fence}")
        }
        _ => text::fenced(&markdown, "markdown"),
    }
}

/// The first words of a title, in any script, as part of a file's name.
fn slug(title: &str) -> String {
    const MAX_SLUG_BYTES: usize = 60;
    let title = title.to_lowercase().replace(['\'', '’'], "");
    // By grapheme, so that the vowel marks of Hindi or Thai stay with their letters.
    let spaced: String = title
        .graphemes(true)
        .map(|letter| if letter.starts_with(char::is_alphanumeric) { letter } else { " " })
        .collect();
    let mut slug = spaced.split_whitespace().collect::<Vec<_>>().join("-");
    if slug.len() > MAX_SLUG_BYTES {
        let cut =
            slug.grapheme_indices(true).map(|(at, _)| at).take_while(|&at| at <= MAX_SLUG_BYTES).last().unwrap_or(0);
        let word_end = slug[..slug.ceil_char_boundary(cut + 1)].rfind('-').filter(|&dash| dash > MAX_SLUG_BYTES / 2);
        slug.truncate(word_end.unwrap_or(cut));
    }
    if slug.is_empty() { "topic".to_owned() } else { slug }
}

#[cfg(test)]
mod tests {
    use super::slug;

    #[test]
    fn any_topic_gets_a_sensible_name() {
        assert_eq!(slug("Monolith or services, for a team of 6?"), "monolith-or-services-for-a-team-of-6");
        assert_eq!(slug("Что лучше: Rust или Go?"), "что-лучше-rust-или-go");
        assert_eq!(slug("単体か、マイクロサービスか"), "単体か-マイクロサービスか");
        assert_eq!(slug("हिन्दी में"), "हिन्दी-में");
        assert_eq!(slug("../../etc/passwd"), "etc-passwd");
        assert_eq!(slug("🚀 ???"), "topic");
        assert_eq!(slug(&"語".repeat(500)), "語".repeat(20));
        assert!(slug(&"seventeen ".repeat(50)).ends_with("-seventeen"));
    }

    #[test]
    fn no_answer_swallows_what_follows_it() {
        let found = ["a\n\t```\n<!-- x", "\u{2028}```\n<!-- x", "~~~`` b\n```\n", "```\n```\t\n"].map(str::to_owned);
        for text in crate::model::fuzz::texts("# A\ntext\n===\n<!-- x\n<pre>\n```\n# b\n```\n- ~~~\n  c\n").chain(found)
        {
            let page = format!("{}\n\n## Next", super::nested(&text, 2));
            let last = pulldown_cmark::Parser::new(&page).last();
            assert!(matches!(last, Some(pulldown_cmark::Event::End(pulldown_cmark::TagEnd::Heading(_)))), "{text:?}");
        }
    }
}
