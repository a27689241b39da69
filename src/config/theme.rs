use std::collections::HashMap;
use std::path::Path;

use indexmap::IndexMap;
use ratatui::style::{Color, Modifier, Style};
use serde::{Deserialize, Serialize};
use strum::{EnumIter, FromRepr, IntoEnumIterator, IntoStaticStr};

use super::document::Document;
use super::unknown;
use crate::model::{Error, Result};

pub const DEFAULT: &str = "terminal";
const BUILT_IN: [(&str, &str); 6] = [
    (DEFAULT, include_str!("../../themes/terminal.toml")),
    ("catppuccin-mocha", include_str!("../../themes/catppuccin-mocha.toml")),
    ("gruvbox", include_str!("../../themes/gruvbox.toml")),
    ("high-contrast", include_str!("../../themes/high-contrast.toml")),
    ("light", include_str!("../../themes/light.toml")),
    ("nord", include_str!("../../themes/nord.toml")),
];
const COLORS: &str = "black red green yellow blue magenta cyan gray white dark-gray light-red light-green light-yellow light-blue light-magenta light-cyan";
const MODIFIERS: &str = "bold dim italic underlined reversed";

/// What a style is for. Each has one meaning wherever it is used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, EnumIter, FromRepr, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
pub enum ThemeRole {
    #[default]
    Text,
    Muted,
    Accent,
    Bar,
    Border,
    Focus,
    Key,
    Ok,
    Busy,
    Warning,
    Error,
    Heading,
    Code,
    Link,
    Quote,
    Thinking,
    Keyword,
    String,
    Number,
    Comment,
    Added,
    Removed,
    Literal,
    Found,
    Selection,
    Seat1,
    Seat2,
    Seat3,
    Seat4,
    Seat5,
    Seat6,
}

impl ThemeRole {
    pub fn of_seat(index: usize) -> Self {
        [Self::Seat1, Self::Seat2, Self::Seat3, Self::Seat4, Self::Seat5, Self::Seat6][index % 6]
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Theme {
    pub name: String,
    styles: Vec<Style>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ThemeFile {
    inherits: Option<String>,
    palette: IndexMap<String, String>,
    styles: HashMap<ThemeRole, String>,
}

impl std::ops::Index<ThemeRole> for Theme {
    type Output = Style;

    fn index(&self, role: ThemeRole) -> &Style {
        &self.styles[role as usize]
    }
}

impl Theme {
    /// The built-in themes, then the user's.
    pub fn names(user_dir: &Path) -> Vec<String> {
        let files = std::fs::read_dir(user_dir).into_iter().flatten().flatten();
        let mut own: Vec<String> =
            files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".toml")?.to_owned())).collect();
        own.retain(|name| BUILT_IN.iter().all(|(built_in, _)| built_in != name));
        own.sort();
        BUILT_IN.iter().map(|(name, _)| (*name).to_owned()).chain(own).collect()
    }

    /// The outer error is a fault in a theme's file; the inner one says that there is no such theme.
    pub fn load(name: &str, user_dir: &Path) -> Result<Result<Self>> {
        let mut chain: Vec<(Document, ThemeFile)> = vec![];
        let mut next = Some(name.to_owned());
        while let Some(wanted) = next.take() {
            let names = Self::names(user_dir);
            let Some(found) = names.iter().find(|known| known.eq_ignore_ascii_case(&wanted)) else {
                let error = unknown("theme", &wanted, names);
                return chain.last().map_or(Ok(Err(error.clone())), |(heir, _)| Err(blame(heir, &["inherits"], error)));
            };
            // A user's theme may inherit from the built-in one whose name it takes.
            let own = Document::read(&user_dir.join(format!("{found}.toml")))?
                .filter(|own| chain.iter().all(|(seen, _)| seen.path != own.path));
            let built_in = BUILT_IN
                .iter()
                .find(|(name, _)| name == found)
                .map(|(name, text)| Document { path: name.into(), text: (*text).to_owned() });
            let document =
                own.or(built_in).ok_or_else(|| Error::usage(format!("the theme `{found}` inherits from itself")))?;
            let file: ThemeFile = document.parse()?;
            next = (document.path != Path::new(DEFAULT))
                .then(|| file.inherits.clone().unwrap_or_else(|| DEFAULT.to_owned()));
            chain.push((document, file));
        }

        let mut palette = HashMap::new();
        for (document, file) in chain.iter().rev() {
            for (name, value) in &file.palette {
                palette.insert(
                    name.as_str(),
                    color(value, &HashMap::new()).map_err(|error| blame(document, &["palette", name], error))?,
                );
            }
        }
        let styles = ThemeRole::iter().map(|role| {
            let (document, words) = chain
                .iter()
                .find_map(|(document, file)| Some((document, file.styles.get(&role)?)))
                .expect("the default has all");
            style(words, &palette).map_err(|error| blame(document, &["styles", role.into()], error))
        });
        Ok(Ok(Self { name: name.to_lowercase(), styles: styles.collect::<Result<_>>()? }))
    }
}

fn blame(document: &Document, key: &[&str], error: Error) -> Error {
    Error { message: format!("{}: {error}", document.place_of(key).unwrap_or_default()), ..error }
}

/// Reads words such as "white on #202020 bold".
fn style(words: &str, palette: &HashMap<&str, Color>) -> Result<Style> {
    let mut style = Style::new();
    let mut background = false;
    for word in words.split_whitespace() {
        match Modifier::from_name(&word.to_uppercase()) {
            _ if word.eq_ignore_ascii_case("on") => background = true,
            Some(modifier) => style = style.add_modifier(modifier),
            None if background => style = style.bg(color(word, palette)?),
            None => style = style.fg(color(word, palette)?),
        }
    }
    Ok(style)
}

fn color(word: &str, palette: &HashMap<&str, Color>) -> Result<Color> {
    let valid = || palette.keys().copied().chain(COLORS.split(' ')).chain(MODIFIERS.split(' '));
    palette.get(word).copied().or_else(|| word.parse().ok()).ok_or_else(|| unknown("colour", word, valid()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_theme_loads() {
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/themes")).unwrap();
        assert_eq!(files.count(), BUILT_IN.len());
        for (name, _) in BUILT_IN {
            assert_eq!(
                Theme::load(name, Path::new("/nowhere")).unwrap().unwrap().styles.len(),
                ThemeRole::iter().count()
            );
        }
    }

    #[test]
    fn an_heirs_palette_recolours_inherited_styles() {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("nord.toml"), "inherits = 'nord'\n[palette]\ngreen = '#010203'").unwrap();
        let theme = Theme::load("Nord", dir.path()).unwrap().unwrap();
        assert_eq!(
            (theme[ThemeRole::Ok].fg, theme[ThemeRole::Text].bg),
            (Some(Color::Rgb(1, 2, 3)), Some(Color::Rgb(0x2e, 0x34, 0x40)))
        );
    }
}
