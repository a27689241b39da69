//! A moderator casts roles; the panel answers one question a round; the moderator sums up.

mod cast;
mod definition;
mod fork;
mod minutes;
mod round;

use serde::Serialize;
use serde_json::json;

pub use self::definition::*;
pub use self::fork::Fork;

use self::cast::{Cast, CastRole};
use self::round::{Round, Synthesis};
use super::transcript::Transcript;
use super::{Flow, prompts, reading, seat_all};
use crate::engine::{Ask, Closed, Run};
use crate::model::{Access, Choice, Gate, Note, Outcome, Result, Seat, Status, Steer, StepKind};

pub(super) const SEATS_FOR_ONE_AGENT: usize = 3;
const UNATTENDED_ROUNDS: u32 = 2;

struct Table<'a> {
    run: &'a Run,
    topic: String,
    cast: Cast,
    rounds: Vec<Round>,
    /// Steering that no round has had yet.
    steering: Vec<Steer>,
    transcript: Transcript<'a>,
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Finished,
    /// In the dashboard, this is the usual way to end a discussion.
    StoppedAfterRound,
    CutShort,
}

impl From<Flow> for Ending {
    fn from(flow: Flow) -> Self {
        if flow.is_stopped() { Self::CutShort } else { Self::Finished }
    }
}

#[derive(Serialize)]
struct RoundTableResult<'a> {
    topic: &'a str,
    demo: bool,
    roles: &'a [CastRole],
    rounds: &'a [Round],
    summary: &'a str,
}

pub async fn run(run: &Run, Params { topic, rounds, transcript_dir }: Params) -> Result<Outcome> {
    let roster = &run.spec().roster;
    let count = if roster.len() == 1 { SEATS_FOR_ONE_AGENT } else { roster.len() };
    run.seat(Seat::MODERATOR, &run.spec().moderator, Access::ReadOnly);
    let seats = seat_all(run, roster.iter().cycle().take(count), Access::ReadOnly);
    run.require_budget()?;

    let mut transcript = Transcript::new(run, transcript_dir.as_deref());
    transcript.add(&minutes::title(run, &topic));
    let mut table =
        Table { run, cast: Cast::standard(&seats, &topic), topic, rounds: vec![], steering: vec![], transcript };
    let (summary, ending) = table.hold(rounds).await.inspect_err(|error| table.transcript.end_early(error))?;

    let result = RoundTableResult {
        topic: &table.topic,
        demo: run.spec().demo,
        roles: &table.cast.roles,
        rounds: &table.rounds,
        summary: &summary,
    };
    let status = if ending == Ending::Finished { Status::Done } else { Status::Stopped };
    Ok(Outcome { concluded: ending == Ending::StoppedAfterRound, ..Outcome::of(Ok(status), summary.clone(), result) })
}

/// The start of the key of each gate at which the user may accept a cast.
const CAST_GATE: &str = "accept-cast/";

impl Table<'_> {
    async fn hold(&mut self, rounds: Option<u32>) -> Result<(String, Ending)> {
        let discussion =
            if self.cast_roles().await?.is_stopped() { Ending::CutShort } else { self.discuss(rounds).await? };
        let mut ending = self.close(discussion, None).await?;
        for steers in self.run.follow_ups() {
            let number = self.rounds.len() as u32 + 1;
            let flow = self.follow_up(number, steers).await?;
            ending = self.close(flow.into(), Some(number)).await?;
        }
        Ok(ending)
    }

    /// One more round. What the user says to everyone is its question.
    async fn follow_up(&mut self, number: u32, steers: Vec<Steer>) -> Result<Flow> {
        let (private, open): (Vec<_>, Vec<_>) = steers.into_iter().partition(|steer| steer.to.is_some());
        self.steering = private;
        let question = if open.is_empty() { Round::STANDARD_QUESTION.to_owned() } else { Steer::joined(&open) };
        if self.hold_round(number, question).await?.is_stopped() {
            return Ok(Flow::Stopped);
        }
        Ok(self.synthesize().await?.1)
    }

    /// Sums up the discussion: for the first time, or again after the round that a follow-up has added.
    async fn close(&mut self, discussion: Ending, added_round: Option<u32>) -> Result<(String, Ending)> {
        if discussion != Ending::Finished {
            self.transcript.add("> **The user stopped the discussion here.**");
        }
        let (summary, flow) = self.sum_up(added_round).await?;
        let rounds = &self.rounds[added_round.map_or(0, |number| number as usize - 1)..];
        minutes::private_steering(self.run, rounds, &self.steering).inspect(|part| self.transcript.add(part));
        Ok((summary, if flow.is_stopped() { Ending::CutShort } else { discussion }))
    }

    async fn cast_roles(&mut self) -> Result<Flow> {
        let run = self.run;
        run.phase("cast", &["round 1", "summary"]);
        let mut choice = Choice::Redo;
        let mut casts = 0;
        for showing in 1.. {
            if choice == Choice::Redo {
                casts += 1;
                let key = if casts == 1 { "cast".to_owned() } else { format!("cast/{casts}") };
                let kept = self.cast.kept_names();
                let mut rejected = self.cast.names();
                rejected.retain(|name| casts > 1 && !kept.contains(name));
                let values =
                    json!({"topic": self.topic, "seats": self.cast.roles.len(), "rejected": rejected, "kept": kept});
                let closed = self.ask_moderator(&key, "Casting the roles", "cast", values).await?;
                if closed.stopped {
                    return Ok(Flow::Stopped);
                }
                if !self.cast.take_from_moderator(closed.answer().unwrap_or_default()) {
                    run.warn("The moderator gave no usable cast, so these are magui's standard roles.".to_owned());
                }
            }
            run.note(format!("roles/{showing}"), Note::Roles(self.cast.seats_and_names()));
            run.say(format!("cast/{showing}"), "The cast", minutes::cast_list(run, &self.cast));

            let gate = Gate::new(format!("{CAST_GATE}{showing}"), "Start with these roles?", Choice::Continue);
            let gate = gate.offer(Choice::Continue, "continue").offer(Choice::Edit, "edit");
            let gate = match self.cast.kept_names().len() {
                0 => gate.offer(Choice::Redo, "recast"),
                kept if kept < self.cast.roles.len() => gate.offer(Choice::Redo, "recast the rest"),
                _ => gate,
            };
            let decision = run
                .gate(Gate { draft: Some(self.cast.as_text()), ..gate.offer(Choice::Stop, "stop").steerable() })
                .await;
            choice = decision.choice;
            match choice {
                Choice::Continue => break,
                Choice::Stop => return Ok(Flow::Stopped),
                _ => self
                    .cast
                    .take_from_user(&decision.text.unwrap_or_default())
                    .into_iter()
                    .for_each(|warning| run.warn(warning)),
            }
        }
        self.transcript.add(&minutes::cast_table(run, &self.cast));
        Ok(Flow::GoOn)
    }

    async fn discuss(&mut self, limit: Option<u32>) -> Result<Ending> {
        let mut question = self.cast.question.clone();
        for number in 1.. {
            if self.hold_round(number, question).await?.is_stopped() {
                return Ok(Ending::CutShort);
            }
            let (next, flow) = self.synthesize().await?;
            if flow.is_stopped() || limit == Some(number) {
                return Ok(flow.into());
            }
            question = next;
            let unattended =
                if limit.is_some() || number < UNATTENDED_ROUNDS { Choice::Continue } else { Choice::Finish };
            let gate = Gate::new(format!("after-round/{number}"), format!("Next: {question}"), unattended);
            match self
                .run
                .gate(gate.offer(Choice::Continue, "continue").offer(Choice::Stop, "stop").steerable())
                .await
                .choice
            {
                Choice::Continue => {}
                Choice::Finish => return Ok(Ending::Finished),
                _ => return Ok(Ending::StoppedAfterRound),
            }
        }
        unreachable!("the rounds never run out")
    }

    async fn hold_round(&mut self, number: u32, question: String) -> Result<Flow> {
        let run = self.run;
        let key = format!("round/{number}");
        let title = format!("Round {number}");
        run.phase(&format!("round {number}"), &["summary"]);
        self.steering.extend(run.steering(&key));
        run.say(&key, &title, &question);

        let mut round = Round::new(number, question, std::mem::take(&mut self.steering));
        let asks = self.cast.roles.iter().map(|role| {
            let values = round.as_put_to(role, &self.topic, &self.cast, self.rounds.last(), run.spec().seed);
            Ok(Ask::new(&role.seat, prompts::render(run, "round", values)?).of_kind(StepKind::Opinion).steerable())
        });
        let closed = run.ask_all(&key, &title, asks.collect::<Result<_>>()?).await?;
        round.take_turns(&self.cast, &closed.turns);
        self.transcript.add(&minutes::round(run, &round));
        self.rounds.push(round);
        Ok(Flow::stopped_if(closed.stopped))
    }

    /// Returns the next question.
    async fn synthesize(&mut self) -> Result<(String, Flow)> {
        let run = self.run;
        let round = self.rounds.last().expect("a round was held");
        let key = format!("synthesis/{}", round.number);
        let title = format!("Synthesis of round {}", round.number);
        self.steering.extend(run.steering(&key));
        let steering = for_everyone(round.steering.iter().chain(&self.steering));
        let values = json!({"topic": self.topic, "round": round.as_heard(), "steering": steering});
        let closed = self.ask_moderator(&key, &title, "synthesis", values).await?;

        let synthesis = closed.answer().map(|answer| Synthesis::read(answer, round, self.rounds.iter().rev().nth(1)));
        let next = synthesis.as_ref().and_then(|synthesis| synthesis.next_question.clone());
        let round = self.rounds.last_mut().expect("a round was held");
        round.synthesis = synthesis;
        if let Some(synthesis) = &round.synthesis {
            if synthesis.positions.held.is_empty()
                && closed.answer().is_some_and(|answer| answer.contains("positions\""))
            {
                run.warn(format!("The moderator's positions for round {} could not be read.", round.number));
            }
            run.say(&key, &title, &synthesis.text);
            run.note(format!("positions/{}", round.number), Note::Positions(synthesis.positions.clone()));
        }
        self.transcript.add(&minutes::synthesis(round, &closed));
        Ok((next.unwrap_or_else(|| Round::STANDARD_QUESTION.to_owned()), Flow::stopped_if(closed.stopped)))
    }

    async fn sum_up(&mut self, added_round: Option<u32>) -> Result<(String, Flow)> {
        let run = self.run;
        let key = &added_round.map_or("summary".to_owned(), |number| format!("summary#{number}"));
        run.phase(&key.replace('#', " "), &[]);
        self.steering.extend(run.steering(key));
        let mut summary = "The round table was stopped before anyone had answered.".to_owned();
        let mut stopped = false;
        let mut model = String::new();
        if self.rounds.iter().any(Round::has_answers) {
            let unheard = self.rounds.iter().filter(|round| round.synthesis.is_none() && round.has_answers());
            let unheard: Vec<_> = unheard.map(Round::as_heard).collect();
            let values = json!({"topic": self.topic, "unheard": unheard, "steering": for_everyone(&self.steering)});
            let ask = Ask::new(Seat::MODERATOR, prompts::render(run, "summary", values)?);
            let closed = run.consult(key, "Summary", ask.checked_by(reading::must_be_prose)).await?;
            summary = closed.answer().map_or_else(|| minutes::summary_without_moderator(&self.rounds), str::to_owned);
            stopped = closed.stopped;
            model = minutes::model_of(&closed);
        }
        run.say_part_of_report(key, "Summary", &summary);
        self.transcript.add(&minutes::summary(&self.steering, &model, &summary));
        Ok((summary, Flow::stopped_if(stopped)))
    }

    async fn ask_moderator(&self, key: &str, title: &str, template: &str, values: serde_json::Value) -> Result<Closed> {
        self.run.consult(key, title, Ask::new(Seat::MODERATOR, prompts::render(self.run, template, values)?)).await
    }
}

fn for_everyone<'a>(steering: impl IntoIterator<Item = &'a Steer>) -> Vec<&'a str> {
    steering.into_iter().filter(|steer| steer.to.is_none()).map(|steer| steer.text.as_str()).collect()
}
