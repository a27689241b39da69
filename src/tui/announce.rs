//! What the terminal is told besides cells: its title, the mouse modes, and that the run waits.

use super::dashboard::Dashboard;
use crate::config::Notify;
use crate::model::{Outcome, Status, text};
use crate::view_model::Attention;

#[derive(Default)]
pub struct Announcer {
    title: String,
    mouse: &'static str,
    /// What the user was last called for.
    called_for: Option<String>,
}

impl Announcer {
    pub fn forget(&mut self) {
        (self.title, self.mouse) = Default::default();
    }
}

impl Dashboard {
    pub fn announcements(&mut self) -> String {
        let state = self.view_model.state();
        let ended = if !self.announcer.title.is_empty() && !state.free_panes { state.outcome.as_ref() } else { None };
        let call = self.view_model.attention().into_iter().next().or(ended.map(Attention::at_end));
        let how = match state.status() {
            _ if call.is_some() && state.is_live() => "◆ your turn".to_owned(),
            Status::Running => state.phases.last().map_or("running".to_owned(), Clone::clone),
            status => state.outcome.as_ref().map_or(status.to_string(), Outcome::word),
        };
        let title = text::one_line(&format!("magui: {how} · {}", self.view_model.spec.title), 80);

        let wants_motion = self.typing_into().is_some_and(|terminal| {
            terminal.screen().cells().mouse_protocol_mode() == vt100::MouseProtocolMode::AnyMotion
        });
        let mouse = match (self.settings.mouse, wants_motion) {
            (false, _) => "\x1b[?1003l\x1b[?1002l\x1b[?1000l\x1b[?1006l",
            (true, false) => "\x1b[?1003l\x1b[?1000h\x1b[?1002h\x1b[?1006h",
            (true, true) => "\x1b[?1000h\x1b[?1003h\x1b[?1006h",
        };
        let announcer = &mut self.announcer;
        let mut told = String::new();
        if std::mem::replace(&mut announcer.mouse, mouse) != mouse {
            told += mouse;
        }
        if announcer.title != title {
            told += &format!("\x1b]2;{title}\x1b\\");
            announcer.title = title;
        }
        match (call.as_ref().filter(|call| announcer.called_for.as_ref() != Some(&call.key)), self.settings.notify) {
            (Some(_), Notify::Bell) => told.push('\x07'),
            (Some(call), Notify::Desktop) => {
                told += &format!("\x1b]9;magui: {}\x1b\\", text::one_line(&call.reason, 200))
            }
            _ => {}
        }
        announcer.called_for = call.map(|call| call.key);
        told
    }
}
