//! Shows one run in one channel. It posts from the journal, and saves its place after each post, so whatever happened
//! while the bot was down is told when it is back.

use std::ops::ControlFlow::{self, Break, Continue};
use std::rc::Rc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until, timeout};
use twilight_http::routing::Route;

use super::buttons::Button;
use super::render::{RunView, error_text};
use super::rest::{Post, Refusal, back_off};
use super::store::{Feed, Room};
use super::{Bot, MessageId, digest};
use crate::host::{self, ClientLink, ToClient};
use crate::journal::{JournalTail, RunFolder};
use crate::model::{Error, Event, Record, Result};

/// How often the journal of a run that only waits is looked at. A connection would keep its agents from being let go.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Discord shows it for ten seconds.
const TYPING_LASTS: Duration = Duration::from_secs(8);
const BETWEEN_EDITS: Duration = Duration::from_millis(1500);

impl Bot {
    /// Has the run's relay look at it now, and starts one if there is none.
    pub(super) fn wake_relay(self: &Rc<Self>, run: &str) {
        let mut relays = self.relays.borrow_mut();
        if let Some(wakeup) = relays.get(run) {
            return wakeup.notify_one();
        }
        let bot = Rc::clone(self);
        let run = run.to_owned();
        let wakeup = Rc::new(Notify::new());
        relays.insert(run.clone(), Rc::clone(&wakeup));
        tokio::task::spawn_local(async move {
            bot.relay(&run, &wakeup).await;
            bot.relays.borrow_mut().remove(&run);
        });
    }

    async fn relay(self: &Rc<Self>, run: &str, wakeup: &Notify) {
        let journal = self.folder_of(run).journal_file();
        let length = || journal.metadata().map(|file| file.len()).ok();
        let mut pause = POLL_INTERVAL;
        let mut kept = None;
        loop {
            let seen = length();
            match self.post_updates(run, &mut kept).await {
                Ok(Break(())) => return,
                Ok(Continue(())) => {
                    pause = POLL_INTERVAL;
                    while length() == seen && timeout(POLL_INTERVAL, wakeup.notified()).await.is_err() {}
                }
                Err(error) => {
                    self.log(format!("Run {run} cannot be shown just now: {error}"));
                    back_off(&mut pause).await;
                }
            }
        }
    }

    /// Posts what is new, and follows the run for as long as it works. It breaks when there can be nothing more to tell.
    ///
    /// `kept` carries the relay to the next call, which then reads only what the journal has gained. It is left empty
    /// after an error or a crash, and the next call starts from the first record.
    async fn post_updates<'a>(self: &'a Rc<Self>, run: &str, kept: &mut Option<Relay<'a>>) -> Result<ControlFlow<()>> {
        let earlier = kept.take();
        let Some(feed) = self.store.get::<Feed>(run)? else { return Ok(Break(())) };
        let folder = self.folder_of(run);
        if !folder.0.exists() {
            if self.store.get::<Room>(feed.channel)?.is_some_and(|room| room.run.as_deref() == Some(run)) {
                let news = "The conversation was deleted, with `magui rm`. The next message begins a new one.";
                let _ = self.rest.post(feed.channel, &format!("{run}/deleted"), &news.to_owned().into()).await;
            }
            self.store.remove::<Feed>(run).await?;
            return Ok(Break(()));
        }
        let (mut relay, records) = Relay::with_new_records(self, feed, &folder, earlier)?;
        let link = relay.catch_up(&folder, records).await?;
        let has_crashed = link.is_none() && relay.view.state.is_live();
        if has_crashed {
            relay.view.state.abandon();
        }
        if relay.follow(link).await?.is_break() {
            // The journal has the last word, so it is read once more.
            self.wake_relay(run);
        } else if !relay.view.state.is_resumable() && self.store.remove::<Feed>(run).await? {
            return Ok(Break(()));
        }
        if !has_crashed {
            *kept = Some(relay);
        }
        Ok(Continue(()))
    }
}

struct Relay<'a> {
    bot: &'a Rc<Bot>,
    feed: Feed,
    tail: JournalTail,
    view: RunView,
    /// What the progress message has now.
    shown: Option<(String, Vec<Button>)>,
    edit_at: Instant,
    type_at: Instant,
}

impl<'a> Relay<'a> {
    /// The earlier relay with the records that it has not read, or else a new one with all of them.
    fn with_new_records(
        bot: &'a Rc<Bot>,
        feed: Feed,
        folder: &RunFolder,
        earlier: Option<Self>,
    ) -> Result<(Self, Vec<Record>)> {
        if let Some(mut relay) = earlier
            && !relay.tail.is_stale()
        {
            let records = relay.tail.read_new()?;
            // A host whose disk is full sends records that it could not write.
            if relay.tail.records >= relay.view.records {
                return Ok((Self { feed, ..relay }, records));
            }
        }
        let spec = folder.spec()?;
        let mut tail = JournalTail::new(folder, &spec);
        let records = tail.read_new()?;
        let now = Instant::now();
        Ok((Self { bot, feed, tail, view: RunView::new(spec), shown: None, edit_at: now, type_at: now }, records))
    }

    /// Posts the records. Returns a link on which the host sends those that follow, if the run has a host.
    async fn catch_up(&mut self, folder: &RunFolder, mut records: Vec<Record>) -> Result<Option<ClientLink>> {
        let is_live = match records.last() {
            Some(last) => !matches!(last.event, Event::Finished(_) | Event::Paused(_)),
            None => self.view.state.is_live(),
        };
        let link = if is_live { host::follow_from(folder, self.tail.records).await } else { None };
        if is_live && link.is_none() {
            // The host may have ended since the journal was read.
            records.extend(self.tail.read_new()?);
        }
        // After a full disk or a power cut, new records get the numbers of those that were told and then lost.
        if link.is_none() && self.feed.told > self.tail.records {
            self.feed.told = self.tail.records;
            self.save().await?;
        }
        for record in records {
            self.take(&record).await?;
        }
        Ok(link)
    }

    /// Posts what the host sends until the run only waits. It breaks if the host goes first.
    async fn follow(&mut self, link: Option<ClientLink>) -> Result<ControlFlow<()>> {
        let mut due = self.settle().await?;
        let Some(mut link) = link else { return Ok(Continue(())) };
        while !self.view.only_waits() {
            let mut received = tokio::select! {
                message = link.receive() => Some(message),
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => None,
            };
            // All that has come is taken in before the buttons are brought up to date.
            while let Some(message) = received {
                match message {
                    Some(ToClient::Record(record)) => self.take(&record).await?,
                    Some(ToClient::Refused(error)) => return Err(error),
                    _ => return Ok(Break(())),
                }
                received = link.receive().now_or_never();
            }
            due = self.settle().await?;
        }
        Ok(Continue(()))
    }

    async fn take(&mut self, record: &Record) -> Result<()> {
        if !self.view.take(record) || record.seq < self.feed.told || self.is_known_here(&record.event).await? {
            return Ok(());
        }
        if let Some(post) = self.view.post_for(&record.event) {
            self.post(&format!("{}/{}", record.seq, record.at), &post).await?;
            self.feed.told = record.seq + 1;
            self.save().await?;
        }
        Ok(())
    }

    /// Whether the event came from the room itself, which then needs no telling.
    async fn is_known_here(&mut self, event: &Event) -> Result<bool> {
        let store = &self.bot.store;
        let Feed { run, channel, .. } = &self.feed;
        let is_known = match event {
            Event::Steered(steer) if self.view.is_room() => {
                store
                    .change(channel, |room: &mut Room| {
                        let own = room.own_words.iter().position(|own| *own == digest(&steer.text));
                        own.map(|own| room.own_words.remove(own)).is_some()
                    })
                    .await?
            }
            Event::Finished(_) if self.view.is_room() => {
                store.get::<Room>(channel)?.map(|room| room.run.as_ref() != Some(run))
            }
            _ => None,
        };
        if is_known == Some(true) {
            self.feed.told = self.view.records;
            self.save().await?;
        }
        Ok(is_known == Some(true))
    }

    /// Makes the progress message and the buttons fit the run as it stands. Returns when that is next due.
    async fn settle(&mut self) -> Result<Option<Instant>> {
        let edit_due = self.settle_progress().await?;
        self.settle_questions().await?;
        if !self.view.is_typing() {
            return Ok(edit_due);
        }
        if self.type_at <= Instant::now() {
            self.type_at = Instant::now() + TYPING_LASTS;
            let bot = Rc::clone(self.bot);
            let channel_id = self.feed.channel.get();
            // Nothing is lost if it fails, so nothing waits for it.
            tokio::task::spawn_local(async move {
                timeout(TYPING_LASTS, bot.rest.touch(Route::CreateTypingTrigger { channel_id })).await
            });
        }
        Ok(edit_due.into_iter().chain([self.type_at]).min())
    }

    async fn settle_progress(&mut self) -> Result<Option<Instant>> {
        let wanted = self.view.progress();
        if let Some((step, message)) =
            self.feed.progress.take_if(|(step, _)| wanted.as_ref().is_none_or(|(open, _)| open != step))
        {
            self.edit(message, Some(&self.view.summary(&step)), &[]).await?;
            self.save().await?;
        }
        let Some((step, post)) = wanted else { return Ok(None) };
        let look = Some((post.text.clone(), post.buttons.clone()));
        match self.feed.progress {
            Some(_) if self.shown == look => return Ok(None),
            Some(_) if Instant::now() < self.edit_at => return Ok(Some(self.edit_at)),
            Some((_, message)) => self.edit(message, Some(&post.text), &post.buttons).await?,
            None => {
                let message = self.post(&format!("{step}/{}", self.view.started), &post).await?;
                self.feed.progress = Some((step, message));
                self.save().await?;
            }
        }
        self.shown = look;
        self.edit_at = Instant::now() + BETWEEN_EDITS;
        Ok(None)
    }

    async fn settle_questions(&mut self) -> Result<()> {
        let wanted = self.view.questions();
        for (key, message) in self.feed.questions.clone() {
            let is_open = wanted.iter().any(|(open, _)| *open == key);
            if !is_open && let Some(answer) = self.view.answer_to(&key) {
                let decider = self.bot.deciders.borrow_mut().remove(&(self.feed.run.clone(), key.clone()));
                let label = [answer].into_iter().chain(decider).collect::<Vec<_>>().join(" · ");
                self.edit(message, None, &[Button::spent(&label)]).await?;
                self.feed.questions.remove(&key);
                self.save().await?;
            }
        }
        for (key, post) in wanted {
            if !self.feed.questions.contains_key(&key) {
                let message = self.post(&key, &post).await?;
                self.feed.questions.insert(key, message);
                self.save().await?;
            }
        }
        Ok(())
    }

    async fn post(&mut self, name: &str, post: &Post) -> Result<MessageId> {
        let rest = &self.bot.rest;
        let channel = self.feed.channel;
        let name = format!("{}/{name}", self.feed.run);
        // A message ends the typing indicator.
        self.type_at = Instant::now();
        let posted = match rest.post(channel, &name, post).await {
            // It would be refused for ever, and hold up all that comes after it.
            Err(refusal @ Refusal::Invalid(_)) => {
                let error = Error::failed(format!("a message could not be posted: {refusal}"));
                let text = error_text(&error.hint(format!("`magui attach {}` shows it", self.feed.run)));
                rest.post(channel, &format!("{name}/refused"), &Post { buttons: post.buttons.clone(), ..text.into() })
                    .await
            }
            posted => posted,
        };
        if let Err(Refusal::NoChannel) = posted {
            Rc::clone(self.bot).on_lost_channel(channel).await?;
        }
        posted.map_err(|refusal| Error::failed(format!("cannot post in channel {channel}: {refusal}")))
    }

    /// A message that someone has deleted, or that is in an archived thread, is left as it is.
    async fn edit(&self, message: MessageId, text: Option<&str>, buttons: &[Button]) -> Result<()> {
        match self.bot.rest.edit(self.feed.channel, message, text, buttons).await {
            Err(refusal @ Refusal::Passing(_)) => Err(Error::failed(refusal.to_string())),
            _ => Ok(()),
        }
    }

    /// A feed that was removed meanwhile stays removed.
    async fn save(&self) -> Result<()> {
        self.bot.store.change(&self.feed.run, |feed: &mut Feed| feed.clone_from(&self.feed)).await.map(drop)
    }
}
