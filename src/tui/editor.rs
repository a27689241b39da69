use crossterm::event::Event;
use ratatui::style::Style;
use ratatui_textarea::{TextArea, WrapMode};

use crate::model::text;

#[derive(Clone)]
pub enum Purpose {
    Steer { to: Option<String> },
    Draft { gate: String },
}

pub struct Editor {
    pub title: String,
    pub purpose: Purpose,
    pub area: TextArea<'static>,
}

impl Editor {
    pub fn new(title: &str, purpose: Purpose, text: &str) -> Self {
        let mut area = TextArea::from(text.lines());
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        area.set_cursor_line_style(Style::new());
        Self { title: title.to_owned(), purpose, area }
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n").trim().to_owned()
    }

    pub fn new_line(&mut self) {
        self.area.insert_newline();
    }

    pub fn take(&mut self, event: Event) {
        match event {
            Event::Paste(pasted) => self.area.insert_str(text::printable(&pasted)),
            Event::Key(key) => self.area.input(key),
            _ => false,
        };
    }
}
