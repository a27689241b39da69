//! The Markdown file that a workflow leaves in the working folder.
//!
//! It only ever grows, so whatever magui wrote earlier is a prefix of what it has now. A file that is not such a
//! prefix holds someone's own work and is left alone.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use unicode_segmentation::UnicodeSegmentation;

use crate::engine::Run;
use crate::model::{Event, Note, text};

pub struct Transcript<'a> {
    run: &'a Run,
    dir: &'a Path,
    text: String,
}

impl<'a> Transcript<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self { run, dir: &run.spec().dir, text: String::new() }
    }

    /// For a workflow that must leave the working folder as it is.
    pub fn in_run_folder(run: &'a Run) -> Self {
        Self { dir: run.folder(), ..Self::new(run) }
    }

    /// Adds a part in one write. Failing to costs the file and not the run, whose journal has everything.
    pub fn add(&mut self, part: &str) {
        self.text += text::printable(part).trim_end();
        self.text += "\n\n";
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

/// The first words of a title, in any script, as part of a file's name.
fn slug(title: &str) -> String {
    const BYTES: usize = 60;
    let title = title.to_lowercase().replace(['\'', '’'], "");
    // By grapheme, so that the vowel marks of Hindi or Thai stay with their letters.
    let spaced: String = title
        .graphemes(true)
        .map(|letter| if letter.starts_with(char::is_alphanumeric) { letter } else { " " })
        .collect();
    let mut slug = spaced.split_whitespace().collect::<Vec<_>>().join("-");
    if slug.len() > BYTES {
        let cut = slug.grapheme_indices(true).map(|(at, _)| at).take_while(|&at| at <= BYTES).last().unwrap_or(0);
        let word_end = slug[..slug.ceil_char_boundary(cut + 1)].rfind('-').filter(|&dash| dash > BYTES / 2);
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
}
