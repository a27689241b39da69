//! Stages that each work on what the earlier ones wrote.

mod chain;
mod definition;

use std::collections::BTreeMap;

use futures_util::future::join_all;
use serde::Serialize;

pub use self::chain::Chain;
pub use self::definition::*;

use self::chain::Stage;
use super::{Flow, may_go_on, prompts, seat_all};
use crate::engine::Run;
use crate::model::{Access, Note, Outcome, Result, Status};

#[derive(Serialize)]
struct PipelineResult {
    answer: Option<String>,
    stages: Vec<Output>,
}

#[derive(Serialize)]
struct Output {
    stage: String,
    agent: String,
    text: String,
}

struct Pipeline<'a> {
    run: &'a Run,
    task: &'a str,
    /// Each stage with a seat, once for each of its agents.
    steps: Vec<(&'a Stage, String)>,
    outputs: Vec<Output>,
    /// What the last finished stages wrote.
    latest: String,
}

pub async fn run(run: &Run, StoredParams { task, chain }: StoredParams) -> Result<Outcome> {
    let steps = || chain.0.iter().flat_map(|stage| stage.agents.iter().map(move |id| (stage, id)));
    let agents = steps().map(|(_, id)| run.spec().agent(id).expect("a chain is staffed from the roster"));
    let steps: Vec<_> = steps().map(|(stage, _)| stage).zip(seat_all(run, agents, Access::ReadOnly)).collect();
    run.note("roles", Note::Roles(steps.iter().map(|(stage, seat)| (seat.clone(), stage.name.clone())).collect()));

    let mut pipeline = Pipeline { run, task: &task, steps, outputs: vec![], latest: String::new() };
    let ending = pipeline.work_through(&chain).await;
    let Pipeline { outputs, latest, .. } = pipeline;
    let answer = (ending == Ok(Status::Done)).then(|| latest.clone());
    // A draft must not pass for the answer in a pipe.
    let report = match (&ending, outputs.last()) {
        (Ok(Status::Done), _) => latest,
        (Ok(_), Some(_)) => format!("> Stopped before the last stage.\n\n{}", labelled(outputs.iter())),
        _ => String::new(),
    };
    Ok(Outcome::of(ending, report, PipelineResult { answer, stages: outputs }))
}

impl Pipeline<'_> {
    async fn work_through(&mut self, chain: &Chain) -> Result<Status> {
        let name = |group: &[Stage]| group.iter().map(|stage| stage.name.as_str()).collect::<Vec<_>>().join(" + ");
        let names: Vec<String> = chain.groups().map(name).collect();
        let mut written = BTreeMap::new();
        for (index, (group, name)) in chain.groups().zip(&names).enumerate() {
            if index > 0 && !may_go_on(self.run, format!("before/{name}"), format!("Next: {name}.")).await {
                return Ok(Status::Stopped);
            }
            self.run.phase(name, &names[index + 1..].iter().map(String::as_str).collect::<Vec<_>>());
            let first = self.outputs.len();
            if self.take(group, &written).await?.is_stopped() {
                return Ok(Status::Stopped);
            }
            let new = &self.outputs[first..];
            let of_stage = |stage: &Stage| joined(new.iter().filter(|output| output.stage == stage.name).collect());
            written.extend(group.iter().map(|stage| (stage.name.as_str(), of_stage(stage))));
            self.latest = joined(new.iter().collect());
        }
        Ok(Status::Done)
    }

    /// Each seat has a step of its own, so that one's failure is not hidden by another's answer.
    async fn take(&mut self, group: &[Stage], written: &BTreeMap<&str, String>) -> Result<Flow> {
        let run = self.run;
        let mut steps = vec![];
        for (stage, seat) in self.steps.iter().filter(|(stage, _)| group.iter().any(|own| own.name == stage.name)) {
            let key = if stage.agents.len() == 1 { stage.name.clone() } else { format!("{}#{seat}", stage.name) };
            let ask = prompts::steered(run, &key, seat, stage.prompt_with(self.task, &self.latest, written)?)?;
            steps.push(async move { (stage, run.ask_all(&key, &stage.name, vec![ask]).await) });
        }
        let mut stopped = false;
        let mut failure = None;
        for (stage, closed) in join_all(steps).await {
            match closed {
                Ok(closed) => {
                    stopped |= closed.stopped;
                    self.outputs.extend(closed.turns.iter().filter_map(|turn| {
                        Some(Output {
                            stage: stage.name.clone(),
                            agent: turn.agent.clone(),
                            text: turn.answer()?.to_owned(),
                        })
                    }));
                }
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        match failure {
            Some(error) if !stopped => Err(error),
            _ => Ok(Flow::stopped_if(stopped)),
        }
    }
}

/// One output as it is, and several under headings.
fn joined(outputs: Vec<&Output>) -> String {
    if let [only] = outputs[..] { only.text.clone() } else { labelled(outputs.into_iter()) }
}

fn labelled<'a>(outputs: impl Iterator<Item = &'a Output>) -> String {
    let part = |Output { stage, agent, text }: &Output| format!("## {stage}: {agent}\n\n{text}");
    outputs.map(part).collect::<Vec<_>>().join("\n\n")
}
