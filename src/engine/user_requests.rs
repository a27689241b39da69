//! What a person has a seat do outside the workflow: lend them its interface, or take a message.

use std::pin::pin;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::broadcast::error::RecvError;

use super::{Ask, Run};
use crate::model::{Command, Event, Failure};

impl Run {
    /// Runs a workflow, and beside it whatever its viewers ask for.
    pub async fn perform<T>(&self, workflow: impl Future<Output = T>) -> T {
        let mut commands = self.commands.subscribe();
        let mut user_requests = FuturesUnordered::new();
        let mut workflow = pin!(self.with_write_detector(workflow));
        let mut sandboxes = pin!(self.serve_sandboxes());
        let outcome = loop {
            tokio::select! {
                biased;
                command = commands.recv() => match command {
                    Ok(Command::TakeOver { seat, interrupt }) => user_requests.push(self.lend(seat, interrupt).boxed_local()),
                    Ok(Command::Message { seat, text }) => user_requests.push(self.deliver(seat, text).boxed_local()),
                    _ => {}
                },
                Some(()) = user_requests.next() => {}
                never = &mut sandboxes => never,
                outcome = &mut workflow => break outcome,
            }
        };
        // The workflow's end must not close an interface that the user is in, or has been promised.
        tokio::select! {
            () = user_requests.collect::<()>() => outcome,
            never = sandboxes => never,
        }
    }

    /// The next command that the engine leaves to others.
    pub async fn next_command(commands: &mut tokio::sync::broadcast::Receiver<Command>) -> Command {
        loop {
            match commands.recv().await {
                Ok(command) => return command,
                Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => std::future::pending().await,
            }
        }
    }

    async fn lend(&self, seat: String, interrupt: bool) {
        let Some(runtime) =
            self.seat_runtimes.borrow().get(&seat).cloned().filter(|runtime| !runtime.wanted.replace(true))
        else {
            return;
        };
        let mut commands = self.commands.subscribe();
        // Queued for the conversation before the turn is cancelled, so that its next attempt comes after the user.
        let mut queued = pin!(runtime.conversation.lock());
        let mut held = match (&mut queued).now_or_never() {
            Some(held) => held,
            None => {
                if interrupt {
                    let _ = self.commands.send(Command::Retry { seat: seat.clone() });
                }
                queued.await
            }
        };
        let handed_back =
            async { while Self::next_command(&mut commands).await != (Command::HandBack { seat: seat.clone() }) {} };
        let stopped = self.view_model.until(|state| state.stop_pending.then_some(()));
        let done = async {
            tokio::select! { () = handed_back => {}, () = stopped => {} }
        };

        self.record(Event::TakenOver { seat: seat.clone() });
        let is_new = runtime.history.borrow().is_empty();
        let lent = self.conversation_in(&mut held, &seat, runtime.access).lend(is_new, done).await;
        let conversation = lent.unwrap_or_else(|failure: Failure| {
            self.warn(format!("{} cannot be taken over: {failure}", self.state().label(&seat)));
            self.state().seats[&seat].conversation.clone()
        });
        runtime.wanted.set(false);
        self.record(Event::HandedBack { seat, conversation });
    }

    async fn deliver(&self, seat: String, text: String) {
        if self.seat_runtimes.borrow().contains_key(&seat) {
            let key = format!("message/{}", self.next_seq());
            self.note(&key, crate::model::Note::Message { seat: seat.clone(), text: text.clone() });
            if let Err(error) = self.aside(&key, Ask::new(&seat, text)).await {
                self.warn(error.message);
            }
        }
    }
}
