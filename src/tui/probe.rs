//! Asks the user's terminal for its colours, so that programs in panes can be told the truth about them.
//! Nothing waits for the replies. crossterm hands them over as keys, and they are picked out from among those.

use crossterm::event::{Event, KeyCode, KeyModifiers};

use crate::host::ToHost;
use crate::term::{Rgb, parse_color};

pub const QUERY: &str = "\x1b]10;?\x1b\\\x1b]11;?\x1b\\";

#[derive(Default)]
pub struct Probe {
    /// The keys that may be a reply, and their text.
    held: Vec<Event>,
    text: String,
    foreground: Option<Rgb>,
}

impl Probe {
    /// What the host is to be told, now that this event has come.
    pub fn sift(&mut self, event: Event) -> Vec<ToHost> {
        let Some(key) = event.as_key_event() else { return vec![ToHost::Input(event)] };
        match (key.code, key.modifiers) {
            (KeyCode::Char(']'), KeyModifiers::ALT) if self.held.is_empty() => {}
            _ if self.held.is_empty() => return vec![ToHost::Input(event)],
            (KeyCode::Char('\\'), KeyModifiers::ALT) | (KeyCode::Char('g'), KeyModifiers::CONTROL) => {
                self.held.clear();
                return self.take_reply().into_iter().collect();
            }
            (KeyCode::Char(c), _) if fits(&self.text, c) => self.text.push(c),
            _ => {
                self.text.clear();
                return self.held.drain(..).chain([event]).map(ToHost::Input).collect();
            }
        }
        self.held.push(event);
        vec![]
    }

    fn take_reply(&mut self) -> Option<ToHost> {
        let reply = std::mem::take(&mut self.text);
        let color = parse_color(reply.split_once(';')?.1)?;
        if reply.starts_with("10;") {
            self.foreground = Some(color);
            return None;
        }
        Some(ToHost::Colors(self.foreground?, color))
    }
}

fn fits(text: &str, next: char) -> bool {
    matches!((text, next), ("", '1') | ("1", '0' | '1') | ("10" | "11", ';')) || text.contains(';')
}
