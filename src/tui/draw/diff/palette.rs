//! The backgrounds of added and removed lines. They are mixed from the theme's `added` and `removed`, which leaves the
//! foreground to the syntax.

use ratatui::style::{Color, Modifier, Style};

use crate::config::ThemeRole;
use crate::term::Rgb;
use crate::tui::{Colors, Settings};
use crate::view_model::patch::LineKind;

/// The backgrounds for one kind of line.
#[derive(Clone, Copy, Default)]
pub struct Tint {
    pub line: Style,
    pub word: Style,
    pub sign: Style,
}

pub struct Palette {
    added: Tint,
    removed: Tint,
}

impl Palette {
    /// `background` is the page's, if that is known.
    pub fn new(settings: &Settings, background: Option<Rgb>) -> Self {
        let tint = |role, usual| Tint::new(settings.theme[role], usual, settings.colors, background);
        Self { added: tint(ThemeRole::Added, (40, 200, 80)), removed: tint(ThemeRole::Removed, (255, 60, 70)) }
    }

    pub fn tint(&self, kind: LineKind) -> Tint {
        match kind {
            LineKind::Added => self.added,
            LineKind::Removed => self.removed,
            LineKind::Heading | LineKind::Remark | LineKind::Hunk | LineKind::Context => Tint::default(),
        }
    }
}

impl Tint {
    fn new(sign: Style, usual: Rgb, colors: Colors, background: Option<Rgb>) -> Self {
        let hue = match sign.fg {
            Some(Color::Rgb(red, green, blue)) => (red, green, blue),
            Some(Color::Blue | Color::LightBlue | Color::Cyan | Color::LightCyan) => (60, 130, 255),
            Some(Color::Yellow | Color::LightYellow) => (230, 190, 0),
            Some(Color::Magenta | Color::LightMagenta) => (220, 60, 220),
            _ => usual,
        };
        let (red, green, blue) = background.unwrap_or_default();
        let is_light = u32::from(red) + u32::from(green) + u32::from(blue) > 384;
        let (line, word) = match colors {
            Colors::None => {
                return Self { line: Style::new(), word: Style::new().add_modifier(Modifier::REVERSED), sign };
            }
            Colors::True => (mix((red, green, blue), hue, 15), mix((red, green, blue), hue, 38)),
            // The nearest of 256 colours to a faint tint is a grey.
            Colors::Indexed if is_light => (in_cube(hue, 5, 4), in_cube(hue, 5, 3)),
            Colors::Indexed => (in_cube(hue, 1, 0), in_cube(hue, 2, 0)),
        };
        // The terminal's own foreground may be dark, so on an unknown background it is not used.
        let text = if background.is_none() { Style::new().fg(Color::Indexed(254)) } else { Style::new() };
        Self {
            line: text.bg(line),
            word: Style::new().bg(word).add_modifier(Modifier::BOLD),
            sign: sign.add_modifier(Modifier::BOLD),
        }
    }
}

fn mix(background: Rgb, hue: Rgb, percent: u16) -> Color {
    let channel = |under: u8, over: u8| ((u16::from(under) * (100 - percent) + u16::from(over) * percent) / 100) as u8;
    Color::Rgb(channel(background.0, hue.0), channel(background.1, hue.1), channel(background.2, hue.2))
}

/// The colour of the 6×6×6 cube that has the hue's strong channels at one level, and its weak ones at another.
fn in_cube((red, green, blue): Rgb, strong: u8, weak: u8) -> Color {
    let least = red.min(green).min(blue);
    let spread = red.max(green).max(blue) - least;
    let level = |channel: u8| if channel - least >= spread - spread / 3 { strong } else { weak };
    Color::Indexed(16 + 36 * level(red) + 6 * level(green) + level(blue))
}
