//! The home screen's time with the terminal. It draws when a key comes or a run changes, and once a minute for the ages.

use std::collections::HashSet;
use std::time::Duration;

use crossterm::event::Event;
use futures_util::FutureExt;
use ratatui::buffer::Buffer;

use super::{Home, Mode, Selection};
use crate::app::inbox::{Entries, Inbox, in_need};
use crate::config::{Action, Notify};
use crate::host::{ClientRequest, HostLink, ToClient, ToHost};
use crate::model::{Context, Result, text};
use crate::tui::draw::draw_home;
use crate::tui::painter::Painter;

const AGE_INTERVAL: Duration = Duration::from_secs(60);

pub(super) enum Flow {
    Stay,
    Leave(Option<Selection>),
}

impl Home {
    /// Serves the terminal until the user chooses, or leaves.
    pub async fn serve(&mut self, mut link: HostLink, inbox: &Inbox) -> Result<Option<Selection>> {
        let mut changes = inbox.changes();
        let is_first_visit = !std::mem::replace(&mut self.was_shown, true);
        self.list.update(changes.next().await?);
        if is_first_visit {
            self.form.chosen_agents = self.app.chosen_agents().await?;
        }
        self.subscriptions = self.app.subscriptions().await;
        if is_first_visit && self.list.all.is_empty() {
            self.open_form();
        }
        self.settings = self.settings.for_window();
        let mut painter = Painter::new(self.settings.colors);
        let mut title = String::new();
        let mut told = self.mouse_modes().to_owned();
        loop {
            if let Some(entry) = self.list.chosen().filter(|entry| entry.preview.is_none()) {
                inbox.load(&entry.summary.run);
            }
            if title != self.title() {
                title = self.title();
                told += &format!("\x1b]2;{title}\x1b\\");
            }
            if self.draw(&mut link, &mut painter, &std::mem::take(&mut told)).await.is_err() {
                return Ok(None);
            }
            tokio::select! {
                biased;
                message = link.receive() => {
                    // Keys that came together get one frame.
                    let mut next = Some(message);
                    while let Some(message) = next {
                        let Some(message) = message else { return Ok(None) };
                        if let Flow::Leave(selection) = self.receive(message, &mut link, &mut painter).await {
                            let _ = self.draw(&mut link, &mut painter, "").await;
                            let _ = link.send(&ToClient::Bye).await;
                            return Ok(selection);
                        }
                        next = link.receive().now_or_never();
                    }
                }
                entries = changes.next() => {
                    let entries = entries?;
                    told += &self.call_for_user(&entries);
                    self.list.update(entries);
                    self.subscriptions = self.app.subscriptions().await;
                }
                Some(ended) = self.jobs.join_next() => match ended.cannot("finish the request").flatten() {
                    Ok(notice) => self.tell(&notice),
                    Err(error) => self.tell_error(&error),
                },
                listed = self.form.receive_lists() => {
                    if let Err(error) = listed {
                        self.tell_error(&error);
                    }
                }
                Some(()) = self.mode.find_paths() => {}
                () = tokio::time::sleep(AGE_INTERVAL) => self.subscriptions = self.app.subscriptions().await,
            }
            if painter.has_forgotten() {
                title.clear();
                told += self.mouse_modes();
            }
        }
    }

    async fn receive(&mut self, message: ToHost, link: &mut HostLink, painter: &mut Painter) -> Flow {
        match message {
            ToHost::Input(Event::Resize(columns, rows)) => {
                self.settings.columns = columns;
                self.settings.rows = rows;
                painter.forget();
            }
            ToHost::Input(Event::Key(key)) if self.settings.keymap.is(key.into(), Action::Suspend) => {
                let _ = link.send(&ToClient::ClientRequest(ClientRequest::Suspend)).await;
            }
            ToHost::Input(event) => return self.take(event),
            ToHost::Notice(notice) => self.tell(&notice),
            _ => {}
        }
        Flow::Stay
    }

    async fn draw(&mut self, link: &mut HostLink, painter: &mut Painter, also: &str) -> std::io::Result<()> {
        let mut buffer = Buffer::empty(self.settings.area());
        let cursor = draw_home(self, &mut buffer);
        let frame = painter.paint(&buffer, &[buffer.area], cursor, also.as_bytes());
        if frame.is_empty() { Ok(()) } else { link.send(&ToClient::Frame(frame.into())).await }
    }

    pub(super) fn open_form(&mut self) {
        self.mode = Mode::Form;
        if let Err(error) = self.form.open(&self.list.all) {
            self.tell_error(&error);
        }
    }

    /// Clicks and the wheel, and none of the motion that a run's dashboard may have asked for.
    fn mouse_modes(&self) -> &'static str {
        if self.settings.mouse {
            "\x1b[?1003l\x1b[?1002l\x1b[?1000h\x1b[?1006h"
        } else {
            "\x1b[?1003l\x1b[?1002l\x1b[?1000l\x1b[?1006l"
        }
    }

    fn title(&self) -> String {
        match in_need(&self.list.all).len() {
            0 => "magui".to_owned(),
            1 => "magui: ◆ 1 needs you".to_owned(),
            count => format!("magui: ◆ {count} need you"),
        }
    }

    /// The bell or the notification for a run that has come to need the user.
    fn call_for_user(&self, entries: &Entries) -> String {
        let known: HashSet<&String> = in_need(&self.list.all).iter().map(|entry| &entry.summary.run).collect();
        let new = in_need(entries).iter().find(|entry| !known.contains(&entry.summary.run));
        match (new, &self.settings.notify) {
            (Some(_), Notify::Bell) => "\x07".to_owned(),
            (Some(entry), Notify::Desktop) => {
                format!("\x1b]9;magui: your turn in {}\x1b\\", text::one_line(&entry.summary.title, 200))
            }
            _ => String::new(),
        }
    }
}
