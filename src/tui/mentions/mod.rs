//! Files in a box. `@` completes the project's paths, and a dropped path becomes such a mention. A file is attached
//! for as long as its mention is in the text. A mention within pasted text is only text.

mod dropped;
mod finder;

use std::path::{Path, PathBuf};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use indexmap::IndexMap;
use ratatui_textarea::TextArea;

use self::finder::Finder;
use crate::config::{Action, Keymap};
use crate::journal::RunFolder;
use crate::model::{Result, text};
use crate::workflow::{Files, Reach};

/// What may follow a mention in a sentence.
const PUNCTUATION: &[char] = &['.', ',', ';', ':', '?', '!', ')', '\'', '"'];

pub struct Mentions {
    dir: PathBuf,
    home: PathBuf,
    /// Otherwise the text goes where no file can, and paths are only completed.
    pub attaches: bool,
    /// Each mention that has been made, with its file.
    made: IndexMap<String, PathBuf>,
    /// What has been typed after the `@` of the word before the caret.
    query: Option<String>,
    /// Started at the first `@`.
    finder: Option<Finder>,
    pub matches: Vec<String>,
    pub selected: usize,
}

impl Mentions {
    pub fn new(dir: &Path, home: &Path, attaches: bool) -> Self {
        Self {
            dir: dir.to_owned(),
            home: home.to_owned(),
            attaches,
            made: IndexMap::new(),
            query: None,
            finder: None,
            matches: vec![],
            selected: 0,
        }
    }

    /// Completes another project's paths from now on.
    pub fn move_to(&mut self, dir: &Path) {
        if self.dir != dir {
            dir.clone_into(&mut self.dir);
            self.finder = None;
            self.set_query(None);
        }
    }

    /// The files whose mentions are in the text.
    pub fn attached(&self, text: &str) -> Vec<PathBuf> {
        let ends_word =
            |rest: &str| rest.trim_start_matches(PUNCTUATION).chars().next().is_none_or(char::is_whitespace);
        let is_in_text = |mention: &str| text.split(mention).skip(1).any(ends_word);
        self.made
            .iter()
            .filter(|(mention, _)| self.attaches && is_in_text(mention))
            .map(|(_, path)| path.clone())
            .collect()
    }

    /// Sees an event before the box does. Returns whether it has used it up.
    pub fn intercept(&mut self, event: &Event, area: &mut TextArea, keymap: &Keymap) -> bool {
        match event {
            Event::Paste(pasted) => self.take_paste(pasted, area),
            Event::Key(key) if self.query.is_some() => self.take_key(*key, area, keymap),
            _ => false,
        }
    }

    /// Sees a key after the box has taken it.
    pub fn follow(&mut self, key: KeyEvent, area: &TextArea) {
        let is_typing = matches!(key.code, KeyCode::Char(_) | KeyCode::Backspace);
        let word = word_before_caret(area);
        self.set_query(word.strip_prefix('@').filter(|_| is_typing).map(str::to_owned));
    }

    /// Waits until there are new matches to show.
    pub async fn find(&mut self) {
        let Some(finder) = &mut self.finder else { return std::future::pending().await };
        let (query, matches) = finder.next().await;
        if self.query == Some(query) {
            // More may come as the project is read, and must not take the place of what is pointed at.
            let pointed = self.matches.get(self.selected).filter(|_| self.selected > 0);
            self.selected = matches.iter().position(|path| Some(path) == pointed).unwrap_or(0);
            self.matches = matches;
        }
    }

    fn set_query(&mut self, query: Option<String>) {
        self.selected = 0;
        match &query {
            Some(query) => {
                finder::narrow(&mut self.matches, query);
                self.finder.get_or_insert_with(|| Finder::start(self.dir.clone())).search(query);
            }
            None => self.matches.clear(),
        }
        self.query = query;
    }

    fn take_key(&mut self, key: KeyEvent, area: &mut TextArea, keymap: &Keymap) -> bool {
        let is = |action| keymap.is(key.into(), action);
        match () {
            () if self.matches.is_empty() => return self.pass_on(key),
            () if is(Action::Recall) => self.selected = self.selected.saturating_sub(1),
            () if is(Action::RecallLater) => self.selected = (self.selected + 1).min(self.matches.len() - 1),
            () if is(Action::Cancel) => self.end_word(),
            () if is(Action::Submit) || key.code == KeyCode::Tab => self.complete(area),
            () => return self.pass_on(key),
        }
        true
    }

    fn pass_on(&mut self, key: KeyEvent) -> bool {
        let is_in_word = key.code == KeyCode::Backspace || key.code.as_char().is_some_and(|c| !c.is_whitespace());
        if !is_in_word || key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) {
            self.end_word();
        }
        false
    }

    /// A path that was typed in full counts as one that was completed.
    fn end_word(&mut self) {
        let query = self.query.clone().unwrap_or_default();
        let name = query.trim_end_matches(PUNCTUATION);
        if let Some(path) = dropped::file_at(name, &self.dir, &self.home) {
            self.made.insert(format!("@{name}"), path);
        }
        self.set_query(None);
    }

    fn complete(&mut self, area: &mut TextArea) {
        let chosen = self.matches[self.selected].clone();
        for _ in word_before_caret(area).chars() {
            area.delete_char();
        }
        if chosen.ends_with('/') {
            area.insert_str(format!("@{chosen}"));
            self.set_query(Some(chosen));
        } else {
            self.mention(self.dir.join(chosen), area);
        }
    }

    fn take_paste(&mut self, pasted: &str, area: &mut TextArea) -> bool {
        self.set_query(None);
        let paths = if self.attaches { dropped::files(pasted, &self.dir, &self.home) } else { vec![] };
        if paths.is_empty() {
            return false;
        }
        match word_before_caret(area).as_str() {
            "" => {}
            "@" => _ = area.delete_char(),
            _ => area.insert_char(' '),
        }
        paths.into_iter().for_each(|path| self.mention(path, area));
        true
    }

    fn mention(&mut self, path: PathBuf, area: &mut TextArea) {
        let name = path.strip_prefix(&self.dir).unwrap_or(&path).to_string_lossy();
        let name = text::printable(&name).replace(['\n', '\t'], " ");
        let mention = if name.contains(' ') { format!("@\"{name}\"") } else { format!("@{name}") };
        area.insert_str(format!("{mention} "));
        self.made.insert(mention, path);
        self.set_query(None);
    }
}

/// The text with the labels of these files, which the run then has. `dir` is its working folder.
pub async fn with_files(mut text: String, paths: Vec<PathBuf>, dir: &Path, run: &RunFolder) -> Result<String> {
    let files = Files::new(paths, Reach::Anywhere).read(dir, || None).await?;
    run.attach(&mut text, files).await?;
    Ok(text)
}

fn word_before_caret(area: &TextArea) -> String {
    let caret = area.cursor();
    let before: String = area.lines()[caret.0].chars().take(caret.1).collect();
    before.rsplit(char::is_whitespace).next().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::editor::Editor;

    /// The names of what is attached in a project of two files, after a paste and then some keys.
    fn attached_after(pasted: &str, typed: &str) -> Vec<String> {
        let project = tempfile::tempdir().unwrap();
        for name in ["a.png", "a.png.txt"] {
            std::fs::write(project.path().join(name), "x").unwrap();
        }
        let keymap = Keymap::new(&Default::default()).unwrap();
        let mut editor = Editor::new("", (), "", vec![]);
        editor.mentions = Some(Mentions::new(project.path(), project.path(), true));
        let keys = typed.chars().map(|c| if c == '<' { KeyCode::Backspace } else { KeyCode::Char(c) });
        for event in [Event::Paste(pasted.to_owned())].into_iter().chain(keys.map(|key| Event::Key(key.into()))) {
            if !editor.intercept(&event, &keymap) {
                editor.take(event, &keymap);
            }
        }
        editor.attached().iter().map(|path| path.file_name().unwrap().display().to_string()).collect()
    }

    #[test]
    fn a_path_that_is_typed_in_full_is_attached() {
        assert_eq!(attached_after("", "See @a.png, not @b.png or me@a.png.txt "), ["a.png"]);
    }

    #[test]
    fn a_mention_within_pasted_text_is_only_text() {
        assert!(attached_after("The log says @a.png", " ").is_empty());
    }

    #[test]
    fn a_file_goes_when_its_mention_is_changed() {
        assert_eq!(attached_after("a.png", ""), ["a.png"]);
        assert!(attached_after("a.png", "<<").is_empty());
        assert_eq!(attached_after("a.png", "<.txt "), ["a.png.txt"]);
    }
}
