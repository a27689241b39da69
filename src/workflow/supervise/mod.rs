//! The moderator splits a task; agents do the parts and score each other's; the moderator merges what passed.

mod definition;
mod plan;
mod subtask;

use serde::Serialize;
use std::collections::HashMap;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::{Value, json};
use tokio::sync::Mutex;

pub use self::definition::*;
pub(super) use self::plan::MAX_SUBTASKS;

use self::plan::Subtask;
use self::subtask::Progress;
use super::{is_too_late_for, may_go_on, name_seats, prompts, tags};
use crate::engine::{Ask, Run};
use crate::model::{Access, Error, Miss, Note, Outcome, Result, Seat, Status, format, text};

#[derive(Default, Serialize)]
struct SuperviseResult<'a> {
    answer: Option<String>,
    subtasks: Vec<SubtaskResult<'a>>,
}

#[derive(Serialize)]
struct SubtaskResult<'a> {
    id: &'a str,
    task: &'a str,
    needs: Vec<&'a str>,
    #[serde(flatten)]
    progress: &'a Progress,
}

struct Crew<'a> {
    run: &'a Run,
    params: Params,
    subtasks: Vec<Subtask>,
    /// One for each subtask.
    seats: Vec<String>,
    /// Each agent has one seat for its reviews, and so gives one at a time. True once that seat is made.
    reviewer_locks: HashMap<&'a str, Mutex<bool>>,
}

pub async fn run(run: &Run, params: Params) -> Result<Outcome> {
    run.seat(Seat::MODERATOR, &run.spec().moderator, Access::ReadOnly);
    let merging: &[&str] = if params.no_synthesis { &[] } else { &["merge"] };
    run.phase("plan", &[&["subtasks"], merging].concat());
    let stopped = || Outcome::of(Ok(Status::Stopped), String::new(), SuperviseResult::default());
    let Some(subtasks) = plan(run, &params).await? else { return Ok(stopped()) };
    let staff = plan::staff(&subtasks, &run.spec().roster);
    let seats = name_seats(staff.into_iter(), |seat, agent| run.reserve(seat, agent));
    run.note(
        "roles",
        Note::Roles(seats.iter().cloned().zip(subtasks.iter().map(|subtask| subtask.id.clone())).collect()),
    );
    let reviewer_locks = run.spec().agents().map(|agent| (agent.id.as_str(), Mutex::default())).collect();
    let crew = Crew { run, params, subtasks, seats, reviewer_locks };
    run.say("plan", "The plan", crew.plan_as_markdown());
    if !may_go_on(run, "accept-plan".to_owned(), "Start on this plan?".to_owned()).await {
        return Ok(stopped());
    }

    run.phase("subtasks", merging);
    let (progress, mut ending) = crew.work_through().await;
    if ending.is_ok() && progress.iter().any(|own| !own.is_accepted()) {
        run.miss("subtasks", if run.state().stops > 0 { Miss::Skipped } else { Miss::Failed });
    }
    let mut answer = None;
    if ending.is_ok() {
        ending = crew.merge(&progress).await.map(|merged| answer = merged);
    }
    Ok(crew.conclude(&progress, answer, ending))
}

/// `None` if the user stopped the run meanwhile.
async fn plan(run: &Run, params: &Params) -> Result<Option<Vec<Subtask>>> {
    if !params.subtasks.is_empty() {
        let given = (1..).zip(&params.subtasks).map(|(number, line)| Subtask::given(number, line, &run.spec().roster));
        return Ok(Some(given.collect()));
    }
    let task = &params.task;
    let agents: Vec<_> =
        run.spec().roster.iter().map(|agent| json!({"id": agent.id, "tags": tags::listed(agent)})).collect();
    let prompt =
        prompts::render(run, "supervise-plan", json!({"task": task, "agents": agents, "most": plan::MAX_SUBTASKS}))?;
    let ask = Ask::new(Seat::MODERATOR, prompt).checked_by(|answer| plan::read(answer).map(drop));
    let closed = run.consult("plan", "Planning", ask).await?;
    let whole = || {
        run.warn("The moderator gave no usable plan, so the task is done in one piece.".to_owned());
        vec![Subtask::whole(task)]
    };
    Ok((!closed.stopped).then(|| closed.answer().and_then(|answer| plan::read(answer).ok()).unwrap_or_else(whole)))
}

impl Crew<'_> {
    /// Starts each subtask once all that it needs has passed. After an error, those under way may finish.
    async fn work_through(&self) -> (Vec<Progress>, Result<()>) {
        let mut progress: Vec<Progress> = self.subtasks.iter().map(|_| Progress::default()).collect();
        let mut waiting: Vec<usize> = (0..progress.len()).collect();
        let mut ending = Ok(());
        let mut running = FuturesUnordered::new();
        loop {
            let has_inputs =
                |index: &mut usize| self.subtasks[*index].needs.iter().all(|&need| progress[need].is_accepted());
            for index in waiting.extract_if(.., has_inputs) {
                let inputs = self.passed(&progress, self.subtasks[index].needs.iter().copied());
                running.push(async move {
                    let mut own = Progress::default();
                    (index, self.see_to(index, &inputs, &mut own).await, own)
                });
            }
            let Some((index, ended, own)) = running.next().await else { return (progress, ending) };
            progress[index] = own;
            ending = ending.and(ended);
        }
    }

    fn passed(&self, progress: &[Progress], among: impl Iterator<Item = usize>) -> Vec<Value> {
        let passed = among.filter(|&index| progress[index].is_accepted());
        passed.map(|index| json!({"id": self.subtasks[index].id, "text": progress[index].text})).collect()
    }

    /// `None` if there is no one answer.
    async fn merge(&self, progress: &[Progress]) -> Result<Option<String>> {
        let run = self.run;
        let results = self.passed(progress, 0..progress.len());
        if results.is_empty() || is_too_late_for(run, "merge") {
            return Ok(None);
        }
        if let [only] = progress {
            return Ok(only.text.clone());
        }
        if self.params.no_synthesis {
            return Ok(None);
        }
        run.phase("merge", &[]);
        let missing = self.subtasks.iter().zip(progress).filter(|(_, own)| !own.is_accepted());
        let missing: Vec<_> = missing.map(|(subtask, _)| &subtask.task).collect();
        let values = json!({"task": self.params.task, "results": results, "missing": missing});
        let ask = prompts::steered(run, "merge", Seat::MODERATOR, prompts::render(run, "supervise-merge", values)?)?;
        let merged = run.consult("merge", "Merging", ask).await?.answer().map(str::to_owned);
        if merged.is_none() {
            run.warn("The moderator did not merge the results, so they are given one after another.".to_owned());
        }
        Ok(merged)
    }

    fn conclude(&self, progress: &[Progress], answer: Option<String>, ending: Result<()>) -> Outcome {
        let all = || self.subtasks.iter().zip(progress);
        let (passed, unpassed): (Vec<_>, Vec<_>) = all().partition(|(_, own)| own.is_accepted());
        let part = |(subtask, own): &(&Subtask, &Progress)| {
            format!("## {}\n\n{}", subtask.id, own.text.as_deref().unwrap_or_default())
        };
        let lacks = unpassed.iter().map(|(subtask, own)| format!("> Not done: **{}**. {}", subtask.id, own.in_words()));
        let body = answer.clone().map_or_else(|| passed.iter().map(part).collect(), |answer| vec![answer]);
        let report = body.into_iter().chain(lacks).collect::<Vec<_>>().join("\n\n");
        if ending.is_ok() {
            self.run.say_result(&report);
        }

        let subtasks = all().map(|(subtask, progress)| SubtaskResult {
            id: &subtask.id,
            task: &subtask.task,
            needs: subtask.needs.iter().map(|&need| self.subtasks[need].id.as_str()).collect(),
            progress,
        });
        let ending = ending.and_then(|()| match unpassed.len() {
            _ if self.run.state().stops > 0 => Ok(Status::Stopped),
            0 => Ok(Status::Done),
            count => {
                Err(Error::failed(format!("{count} of {} did not pass", format::plural(progress.len(), "subtask")))
                    .hint(format!("`magui show {}` has every attempt and review", self.run.spec().id)))
            }
        });
        Outcome::of(ending, report, SuperviseResult { answer, subtasks: subtasks.collect() })
    }

    fn plan_as_markdown(&self) -> String {
        let line = |(number, (subtask, seat)): (usize, (&Subtask, &String))| {
            let needs: Vec<&str> = subtask.needs.iter().map(|&need| self.subtasks[need].id.as_str()).collect();
            let after = if needs.is_empty() { String::new() } else { format!(", after {}", needs.join(", ")) };
            let agent = &self.run.agent_at(seat).name;
            format!("{number}. **{}** ({agent}{after}): {}\n", subtask.id, text::one_line(&subtask.task, 600))
        };
        (1..).zip(self.subtasks.iter().zip(&self.seats)).map(line).collect()
    }
}
