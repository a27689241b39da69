//! Everyone answers one question, and a judge says where they agree.

mod agreement;
mod definition;

use serde::Serialize;
use serde_json::json;

pub use self::definition::*;

use self::agreement::Agreement;
use super::transcript::nested;
use super::{Flow, prompts, ranking, reading, seat_all};
use crate::engine::{Ask, Run};
use crate::model::{
    Access, Cause, Choice, Error, Gate, Note, Outcome, Position, Positions, Result, Seat, Status, Steer, StepKind,
    Turn, text,
};

#[derive(Serialize)]
struct AskResult<'a> {
    #[serde(flatten)]
    first: Option<&'a Round>,
    follow_ups: &'a [Round],
}

/// One question, and what came of it.
#[derive(Serialize)]
struct Round {
    question: String,
    answers: Vec<Answer>,
    /// Each that gave no answer, and why.
    #[serde(skip)]
    absent: Vec<String>,
    synthesis: Option<String>,
    #[serde(flatten)]
    agreement: Agreement,
}

#[derive(Serialize)]
struct Answer {
    /// Counted from 1, as on the screen.
    #[serde(skip)]
    number: usize,
    seat: String,
    agent: String,
    name: String,
    family: Option<String>,
    text: String,
    /// From the blind ranking.
    score: Option<f64>,
}

struct Panel<'a> {
    run: &'a Run,
    params: Params,
    seats: Vec<String>,
    rounds: Vec<Round>,
}

pub async fn run(run: &Run, params: Params) -> Result<Outcome> {
    let spec = run.spec();
    match (spec.roster.len(), params.no_synthesis) {
        (1, _) => {}
        (_, true) => run.reserve(Seat::MODERATOR, &spec.moderator),
        (_, false) => run.seat(Seat::MODERATOR, &spec.moderator, Access::ReadOnly),
    }
    let seats = seat_all(run, spec.roster.iter(), Access::ReadOnly);
    let mut panel = Panel { run, params, seats, rounds: vec![] };
    let ending = panel.converse().await;

    let Panel { rounds, seats, .. } = panel;
    let result = AskResult { first: rounds.first(), follow_ups: rounds.get(1..).unwrap_or_default() };
    let parts = rounds.iter().enumerate().map(|(index, round)| {
        let heading = (index > 0).then(|| format!("# {}\n\n", text::one_line(&round.question, 200)));
        heading.unwrap_or_default() + &round.as_markdown(seats.len() == 1)
    });
    Ok(Outcome::of(ending, parts.collect::<Vec<_>>().join("\n\n"), result))
}

impl Panel<'_> {
    async fn converse(&mut self) -> Result<Status> {
        let mut status = self.converse_from(vec![Steer::new(self.params.question.clone(), None)]).await?;
        for questions in self.run.follow_ups() {
            status = self.converse_from(questions).await?;
        }
        Ok(status)
    }

    async fn converse_from(&mut self, mut questions: Vec<Steer>) -> Result<Status> {
        while !questions.is_empty() {
            if self.hear(&questions).await?.is_stopped() || self.compare().await?.is_stopped() {
                return Ok(Status::Stopped);
            }
            questions = self.follow_ups().await;
        }
        Ok(Status::Done)
    }

    async fn hear(&mut self, questions: &[Steer]) -> Result<Flow> {
        let run = self.run;
        let number = self.rounds.len() + 1;
        let joined = |seat: Option<&String>| {
            Steer::joined(questions.iter().filter(|steer| seat.is_none_or(|seat| steer.is_for(seat))))
        };
        let (key, phase) = if number == 1 {
            ("answer".to_owned(), "answer".to_owned())
        } else {
            (format!("answer#{number}"), format!("answer {number}"))
        };
        run.phase(&phase, &["follow-up"]);
        let mut asks: Vec<Ask> =
            self.seats.iter().map(|seat| Ask::new(seat, joined(Some(seat))).of_kind(StepKind::Opinion)).collect();
        asks.retain(|ask| !ask.prompt.is_empty());
        let quorum = self.params.quorum.map(|quorum| usize::from(quorum).min(asks.len()));
        let title = if number == 1 { "Answer".to_owned() } else { text::one_line(&joined(None), 60) };
        let closed = run.ask_quorum(&key, &title, asks, quorum.unwrap_or(usize::MAX)).await?;

        let absent = closed.turns.iter().filter_map(|turn| {
            Some(format!("No answer from {}: {}", run.state().label(&turn.seat), turn.failure.as_ref()?))
        });
        let answers: Vec<Answer> = closed.turns.iter().filter_map(|turn| self.answer_in(turn)).collect();
        let was_cut_short = closed.stopped || closed.turns.iter().any(|turn| turn.cause() == Some(Cause::Cancelled));
        let shortfall = quorum.filter(|&quorum| answers.len() < quorum && !was_cut_short).map(|quorum| {
            Error::failed(format!("only {} answered, and the quorum is {quorum}", answers.len()))
                .hint("fix the agents that failed or lower --quorum, and ask again")
        });
        let question = joined(None);
        let agreement = Agreement::unknown();
        self.rounds.push(Round { question, answers, absent: absent.collect(), synthesis: None, agreement });
        shortfall.map_or(Ok(Flow::stopped_if(closed.stopped)), Err)
    }

    fn answer_in(&self, turn: &Turn) -> Option<Answer> {
        let agent = self.run.spec().agent(&turn.agent)?;
        let index = self.seats.iter().position(|seat| *seat == turn.seat)?;
        let copy = turn.seat.strip_prefix(&agent.id).filter(|rest| rest.starts_with('#')).unwrap_or_default();
        Some(Answer {
            number: index + 1,
            seat: turn.seat.clone(),
            agent: agent.id.clone(),
            name: format!("{}{copy}", agent.name),
            family: agent.family().map(str::to_owned),
            text: turn.answer()?.to_owned(),
            score: None,
        })
    }

    async fn compare(&mut self) -> Result<Flow> {
        let run = self.run;
        let number = self.rounds.len();
        let (round, earlier) = self.rounds.split_last_mut().expect("a question was asked");
        if round.answers.len() < 2 {
            return Ok(Flow::GoOn);
        }
        let mut flow = Flow::GoOn;
        if let Some(agreement) = Agreement::at_sight(&round.answers) {
            round.agreement = agreement;
        } else {
            if self.params.rank {
                flow = round.rank(run, number).await?;
            }
            if flow == Flow::GoOn && !self.params.no_synthesis {
                flow = round.synthesize(run, number, earlier).await?;
            }
        }
        let held = round.agreement.groups.iter().flat_map(|group| {
            let position =
                |seat: &String| Position { seat: seat.clone(), position: group.position.clone(), moved_because: None };
            group.seats.iter().map(position)
        });
        let positions = Positions { round: number as u32, held: held.collect(), dissent: None };
        run.note(format!("positions/{number}"), Note::Positions(positions));
        // The first one is not told twice to those who get the result on stdout.
        if number == 1 {
            run.say_part_of_report("result", "Synthesis", round.conclusion());
        } else {
            run.say(format!("synthesis/{number}"), "Synthesis", round.conclusion());
        }
        Ok(flow)
    }

    /// What the user steers is their next question.
    async fn follow_ups(&self) -> Vec<Steer> {
        let run = self.run;
        let key = format!("follow-up/{}", self.rounds.len());
        let typed_ahead = run.steering(&format!("{key}/ahead"));
        if !typed_ahead.is_empty() {
            return typed_ahead;
        }
        let gate = Gate::new(&key, "Finish here, or follow up?", Choice::Continue);
        let gate = gate.offer(Choice::Continue, "finish").offer(Choice::Edit, "follow up").steerable();
        let written = run.gate(gate).await.text.map(|text| Steer::new(text, None));
        written.into_iter().chain(run.steering(&key)).filter(|steer| !steer.text.trim().is_empty()).collect()
    }
}

impl Round {
    async fn rank(&mut self, run: &Run, number: usize) -> Result<Flow> {
        let entries: Vec<_> = self.answers.iter().map(|answer| (answer.seat.as_str(), answer.text.as_str())).collect();
        let ranking = ranking::rank(run, &format!("rank/{number}"), &self.question, &entries).await?;
        if ranking.ballots.is_empty() && !ranking.stopped {
            let why = "no ranking could be read, or nobody had two answers by others to compare";
            run.warn(format!("The answers are not ranked: {why}."));
        }
        self.answers.iter_mut().zip(ranking.scores).for_each(|(answer, score)| answer.score = score);
        Ok(Flow::stopped_if(ranking.stopped))
    }

    /// The judge sees numbers and a shuffled order, since both a model's name and coming first sway a reader.
    async fn synthesize(&mut self, run: &Run, number: usize, earlier: &[Self]) -> Result<Flow> {
        let mut answers: Vec<_> =
            self.answers.iter().map(|answer| json!({"number": answer.number, "text": answer.text})).collect();
        fastrand::Rng::with_seed(run.spec().seed).shuffle(&mut answers);
        let earlier: Vec<_> = earlier.iter().map(|round| &round.question).collect();
        let values = json!({"question": self.question, "earlier": earlier, "answers": answers});
        let key = format!("synthesis/{number}");
        let prompt = prompts::render(run, "ask-synthesis", values)?;
        if number > 1 {
            run.sit(&key, Seat::MODERATOR, run.at_home(Access::ReadOnly)).await;
        }
        let closed = run.consult(&key, "Synthesis", Ask::new(Seat::MODERATOR, prompt)).await?;

        if let Some((prose, data)) = closed.answer().map(|answer| reading::split_for_show(answer, &["groups"])) {
            let named = |prose: String, answer: &Answer| prose.replace(&format!("[#{}]", answer.number), &answer.name);
            self.synthesis = Some(self.answers.iter().fold(prose, named)).filter(|prose| !prose.is_empty());
            self.agreement = Agreement::as_judged(&self.answers, &data["groups"]).unwrap_or_else(Agreement::unknown);
        }
        Ok(Flow::stopped_if(closed.stopped))
    }

    fn conclusion(&self) -> String {
        let mut ranked: Vec<_> = self.answers.iter().filter_map(|answer| Some((answer.score?, &answer.name))).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let places: Vec<String> = ranked.iter().map(|(score, name)| format!("{name} {score:.2}")).collect();
        let ranking = (!places.is_empty()).then(|| format!("**Blind ranking:** {}.", places.join(", ")));
        let synthesis = self.synthesis.as_deref().map(|synthesis| nested(synthesis, 2));
        [synthesis, Some(self.agreement.as_markdown()), ranking].into_iter().flatten().collect::<Vec<_>>().join("\n\n")
    }

    fn as_markdown(&self, is_alone: bool) -> String {
        if is_alone {
            return self.answers.iter().map(|answer| answer.text.as_str()).collect();
        }
        let answers = self.answers.iter().map(|answer| format!("## {}\n\n{}", answer.name, nested(&answer.text, 2)));
        let absent = self.absent.iter().map(|absence| format!("> {absence}"));
        let conclusion = (self.answers.len() > 1).then(|| format!("## Synthesis\n\n{}", self.conclusion()));
        answers.chain(absent).chain(conclusion).collect::<Vec<_>>().join("\n\n")
    }
}
