//! One agent that answers message after message, for as long as its room lasts. A message is a steer, so it is
//! journalled, may come from any front end, and waits its turn.

mod definition;

pub mod outbox;

pub use self::definition::*;

use self::outbox::Outbox;
use crate::agent::{Helper, is_confined, reads_unasked};
use crate::engine::{Ask, Run};
use crate::model::{Access, AgentSpec, Context, Error, Event, Outcome, Result, RunState, Status, Steer, text};

/// What the agent is told of its surroundings, unless the user has a prompt of their own.
pub const INSTRUCTIONS: &str = include_str!("instructions.md");

pub async fn run(run: &Run, Params { channel, helper }: Params) -> Result<Outcome> {
    let mut outbox = Outbox::open().cannot("open the room's outbox")?;
    let env = vec![outbox.variable(), ("DEFAULT_CHANNEL_ID".to_owned(), channel.clone())];
    run.equip(Helper { program: helper, env, folder: outbox.folder().to_owned() });
    tokio::select! {
        outcome = converse(run) => outcome,
        never = outbox.serve(run, &channel) => never,
    }
}

async fn converse(run: &Run) -> Result<Outcome> {
    let agent = &run.spec().roster[0];
    let seat = &agent.id;
    run.reserve(seat, agent);
    run.phase("conversation", &["next message"]);
    warn_of_the_token(run, agent).await;
    // The messages that the agent may not know of, since a turn that is cut short can leave no trace.
    let mut unanswered = Vec::<String>::new();
    let mut is_remembered = false;
    for number in 1.. {
        let key = key_of(number);
        let Some(message) = next_message(run, seat, &key).await? else { break };
        // A usage limit may have passed since the last message.
        if run.state().seats[seat].parked.is_some() {
            run.record(Event::Unparked { seat: seat.clone() });
        }
        unanswered.retain(|earlier| *earlier != message && !is_remembered);
        let ask = Ask::new(seat, with_background(&unanswered, &message)).steerable();
        let closed = run.consult(&key, &format!("Turn {number}"), ask).await?;
        if closed.stopped {
            break;
        }
        match closed.turns.iter().find(|turn| turn.failure.is_none()) {
            Some(turn) => (unanswered, is_remembered) = (vec![], turn.conversation.is_some()),
            None => unanswered.push(message),
        }
    }
    Ok(Outcome::empty(Ok(Status::Stopped)))
}

async fn warn_of_the_token(run: &Run, agent: &AgentSpec) {
    let Some(file) = run.spec().withheld.files.first() else { return };
    let risk = match agent {
        _ if !is_confined(agent) => "is unconfined, and so can read the bot's token",
        _ if reads_unasked(agent) && !run.has_sandbox().await => {
            "gets no shell unless permissions are bypassed, since it could read the bot's token unasked"
        }
        _ => return,
    };
    let name = &agent.name;
    let file = file.display();
    run.warn(format!(
        "{name} {risk}. Take DISCORD_TOKEN out of {file}, give it to the bot as it starts, and reset the room."
    ));
}

/// All that has been said since the last turn began. `None` once the room is closed.
async fn next_message(run: &Run, seat: &str, key: &str) -> Result<Option<String>> {
    let granted = |state: &RunState| state.granted.unwrap_or(Access::Ask);
    loop {
        let access = granted(&run.state());
        run.set_access(seat, access).await;
        let (has_message, is_closed, is_attended, is_outdated) = {
            let state = run.state();
            let has_message =
                state.steering_taken.contains_key(key) || state.waiting_steers().next().is_some() && state.stops == 0;
            (has_message, state.stops > 0, state.attended, granted(&state) != access)
        };
        if is_outdated {
            continue;
        } else if has_message {
            return Ok(Some(joined(&run.steering(key))));
        } else if is_closed {
            return Ok(None);
        } else if !is_attended {
            return Err(Error::usage("a room waits for messages, so it cannot run unattended")
                .hint("write in its channel, or open it with `magui resume` in a terminal"));
        }
        let has_news = |state: &RunState| {
            state.waiting_steers().next().is_some() || state.stops > 0 || !state.attended || granted(state) != access
        };
        run.wait_for_person(key, "Waiting for a message: steer to send one.", has_news).await;
    }
}

fn key_of(number: u32) -> String {
    format!("turn/{number}")
}

/// The number of the turn that a step is, if it is one.
pub fn number_of(step: &str) -> Option<u32> {
    step.strip_prefix("turn/")?.parse().ok()
}

/// Each message that the room has had, oldest first.
pub fn messages(state: &RunState) -> impl Iterator<Item = &str> {
    let taken = (1..).map_while(|number| state.steering_taken.get(&key_of(number))).flatten();
    taken.chain(&state.steering).map(|steer| steer.text.as_str())
}

/// What a turn was sent, if nothing has been sent since.
pub fn last_message(state: &RunState, number: u32) -> Option<String> {
    let is_last = state.waiting_steers().next().is_none() && !state.steering_taken.contains_key(&key_of(number + 1));
    if !is_last {
        return None;
    }
    state.steering_taken.get(&key_of(number)).map(|steers| joined(steers))
}

/// Those that the agent has answered in mid-turn are left out.
fn joined(steers: &[Steer]) -> String {
    steers
        .iter()
        .filter(|steer| steer.heard_by.is_empty())
        .map(|steer| steer.text.as_str())
        .collect::<Vec<_>>()
        .join("\n")
}

fn with_background(unanswered: &[String], message: &str) -> String {
    if unanswered.is_empty() {
        return message.to_owned();
    }
    let earlier = text::quoted(&unanswered.join("\n"));
    format!(
        "You did not get to finish with what I wrote before. It is here as background, and my new message follows it.\n\n\
         <earlier-message>\n{earlier}\n</earlier-message>\n\n{message}"
    )
}
