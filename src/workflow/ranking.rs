//! The agents rank each other's answers, not knowing whose they are.

use serde_json::{Value, json};

use super::{prompts, reading};
use crate::engine::{Ask, Run};
use crate::model::{Result, Seat};

pub struct Ranking {
    /// For each entry, from 0 (last on every ballot) to 1 (first on every one). `None` if no ballot placed it.
    pub scores: Vec<Option<f64>>,
    /// Those that could be read.
    pub ballots: Vec<Ballot>,
    pub stopped: bool,
}

pub struct Ballot {
    pub seat: String,
    /// The indexes of the entries, in the order in which they were shown and numbered.
    pub shown: Vec<usize>,
    /// The same, best first.
    pub order: Vec<usize>,
    pub reason: String,
}

/// Each entry is a seat with its text. A seat ranks the other agents' entries, in a new conversation and an order of
/// its own. Where that leaves nobody two to compare, a moderator with no entry ranks them.
pub async fn rank(run: &Run, key: &str, question: &str, entries: &[(&str, &str)]) -> Result<Ranking> {
    // By the run's first seating, so that a later hand-over does not change what a replay takes the ballots to mean.
    let agents = async { Ok(entries.iter().map(|(seat, _)| run.agent_at(seat).id.clone()).collect::<Vec<_>>()) };
    let authors = run.effect(&format!("{key}/authors"), agents).await?;
    let mut random = fastrand::Rng::with_seed(run.spec().seed);
    let mut paper_for = |voter: &String| {
        let mut shown: Vec<usize> = (0..entries.len()).filter(|&entry| authors[entry] != *voter).collect();
        random.shuffle(&mut shown);
        (shown.len() > 1).then_some(shown)
    };
    let mut papers: Vec<(&str, Vec<usize>)> =
        entries.iter().zip(&authors).filter_map(|((seat, _), agent)| Some((*seat, paper_for(agent)?))).collect();
    if papers.is_empty() && run.state().seats.contains_key(Seat::MODERATOR) {
        papers.extend(paper_for(&run.spec().moderator.id).map(|shown| (Seat::MODERATOR, shown)));
    }
    if papers.is_empty() {
        return Ok(Ranking { scores: vec![None; entries.len()], ballots: vec![], stopped: false });
    }

    let asks = papers.iter().map(|(seat, shown)| {
        let answers: Vec<_> =
            (1..).zip(shown).map(|(number, &entry)| json!({"number": number, "text": entries[entry].1})).collect();
        Ok(Ask::new(seat, prompts::render(run, "rank", json!({"question": question, "answers": answers}))?)
            .returning(&["ranking"]))
    });
    let voters: Vec<&str> = papers.iter().map(|(seat, _)| *seat).collect();
    let closed = run.apart(key, &voters, run.ask_optional(key, "Ranking", asks.collect::<Result<_>>()?)).await?;

    let mut marks = vec![vec![]; entries.len()];
    let mut ballots = vec![];
    for (seat, shown) in &papers {
        let Some(answer) = closed.turns.iter().find(|turn| turn.seat == *seat).and_then(|turn| turn.answer()) else {
            continue;
        };
        let (reason, data) = reading::split_for_show(answer, &["ranking"]);
        let Some(numbers) = read_ballot(&data, shown.len()) else {
            run.warn(format!("The ranking by {} could not be read, so it is ignored.", run.state().label(seat)));
            continue;
        };
        let order: Vec<usize> = numbers.iter().map(|number| shown[number - 1]).collect();
        for (below, &entry) in order.iter().rev().enumerate() {
            marks[entry].push(below as f64 / (shown.len() - 1) as f64);
        }
        ballots.push(Ballot { seat: (*seat).to_owned(), shown: shown.clone(), order, reason });
    }
    let mean = |marks: &Vec<f64>| (!marks.is_empty()).then(|| marks.iter().sum::<f64>() / marks.len() as f64);
    Ok(Ranking { scores: marks.iter().map(mean).collect(), ballots, stopped: closed.stopped })
}

/// The numbers from 1 to `count`, best first, if each is there once.
fn read_ballot(data: &Value, count: usize) -> Option<Vec<usize>> {
    let order: Vec<usize> = data["ranking"].as_array()?.iter().map(reading::number).collect::<Option<_>>()?;
    (order.len() == count && (1..=count).all(|number| order.contains(&number))).then_some(order)
}
