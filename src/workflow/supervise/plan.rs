//! The subtasks that the moderator plans, and what a reviewer says of one.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde::Serialize;
use serde_json::Value;

use crate::model::{AgentSpec, Error, text};
use crate::workflow::{reading, tags};

pub const MAX_SUBTASKS: usize = 8;
const MAX_GIVEN_SUBTASKS: usize = 10;
const ID_COLUMNS: usize = 40;

pub struct Subtask {
    pub id: String,
    pub task: String,
    /// As the plan has it, which may be nobody's name.
    agent: Option<String>,
    /// Their places in the plan.
    pub needs: Vec<usize>,
}

#[derive(Clone, Serialize)]
pub struct Review {
    pub reviewer: String,
    pub score: f64,
    pub feedback: String,
}

impl Subtask {
    pub fn whole(task: &str) -> Self {
        Self { id: "task".to_owned(), task: task.to_owned(), agent: None, needs: vec![] }
    }

    /// A line of the user's own plan. What stands before a colon is part of the task, unless it names an agent.
    pub fn given(number: usize, line: &str, roster: &[AgentSpec]) -> Self {
        let after = |agent: &AgentSpec| {
            let (name, rest) = line.split_at_checked(agent.id.len())?;
            let task = rest.trim_start().strip_prefix(':').filter(|_| name.eq_ignore_ascii_case(&agent.id))?;
            Some((Some(agent.id.clone()), task.trim()))
        };
        // An id may have a colon of its own, as `claude:opus` has.
        let named = roster.iter().filter_map(after).min_by_key(|(_, task)| task.len());
        let (agent, task) = named.unwrap_or((None, line));
        Self { id: format!("part {number}"), task: task.to_owned(), agent, needs: vec![] }
    }
}

/// The lines of the user's own plan, without the numbers or bullets of a list.
pub fn lines_of(file: &str) -> Result<Vec<String>, Error> {
    static LIST_MARK: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"^(\d+[.)]|[-*])([\s\xA0]+|$)"));
    let lines = file.lines().map(|line| LIST_MARK.replace(line.trim(), "").into_owned());
    let lines: Vec<String> = lines.filter(|line| !line.is_empty()).collect();
    if !(1..=MAX_GIVEN_SUBTASKS).contains(&lines.len()) {
        let error = Error::usage(format!("the file has {} subtasks", lines.len()));
        return Err(error.hint(format!("write 1 to {MAX_GIVEN_SUBTASKS} subtasks, one on each line")));
    }
    Ok(lines)
}

/// The subtasks, or why they cannot be used.
pub fn read(answer: &str) -> Result<Vec<Subtask>, String> {
    let data = reading::split(answer, &["subtasks"]).1;
    let items = data["subtasks"].as_array().filter(|items| (1..=MAX_SUBTASKS).contains(&items.len()));
    let items = items.ok_or(format!("it had no `subtasks` list of 1 to {MAX_SUBTASKS}"))?;
    let name = |value: &Value| reading::phrase(value, ID_COLUMNS).or_else(|| Some(value.as_u64()?.to_string()));
    let ids: Vec<String> =
        (1..).zip(items).map(|(number, item)| name(&item["id"]).unwrap_or(format!("{number}"))).collect();
    let place_of = |need: &Value| {
        let place = ids.iter().position(|id| Some(id) == name(need).as_ref());
        place.ok_or(format!("no subtask has the id {}", text::one_line(&need.to_string(), ID_COLUMNS)))
    };
    let mut subtasks = vec![];
    for (item, id) in items.iter().zip(&ids) {
        let task =
            item["task"].as_str().filter(|task| !task.trim().is_empty()).ok_or(format!("`{id}` had no `task`"))?;
        let needs = match item.get("needs").or(item.get("depends_on")) {
            None | Some(Value::Null) => &[],
            Some(Value::Array(needs)) => &needs[..],
            Some(one) => std::slice::from_ref(one),
        };
        if ids.iter().filter(|other| *other == id).count() > 1 {
            return Err(format!("two subtasks had the id `{id}`"));
        }
        let agent = item["agent"].as_str().map(str::to_owned);
        let needs = needs.iter().map(place_of).collect::<Result<_, _>>()?;
        subtasks.push(Subtask { id: id.clone(), task: task.to_owned(), agent, needs });
    }
    let mut can_run = vec![false; subtasks.len()];
    for _ in &subtasks {
        can_run = subtasks.iter().map(|subtask| subtask.needs.iter().all(|&need| can_run[need])).collect();
    }
    if can_run.contains(&false) { Err("some subtasks need each other, in a circle".to_owned()) } else { Ok(subtasks) }
}

/// The agent that the plan names for each subtask, or else the best by its tags, and then the least busy.
pub fn staff<'a>(subtasks: &[Subtask], roster: &'a [AgentSpec]) -> Vec<&'a AgentSpec> {
    let mut staff: Vec<&AgentSpec> = vec![];
    for subtask in subtasks {
        let named =
            subtask.agent.as_ref().and_then(|name| roster.iter().find(|agent| agent.id.eq_ignore_ascii_case(name)));
        let load = |agent: &AgentSpec| staff.iter().filter(|busy| busy.id == agent.id).count();
        let fitting = roster.iter().zip(tags::fits(&subtask.task, roster));
        let best = fitting.min_by(|a, b| b.1.score.total_cmp(&a.1.score).then(load(a.0).cmp(&load(b.0))));
        staff.push(named.or(best.map(|(agent, _)| agent)).expect("a roster is never empty"));
    }
    staff
}

/// The score and the feedback. A score that the review only quotes from the result is not its own.
pub fn read_review(answer: &str, result: &str) -> Result<(f64, String), String> {
    let (prose, data) = reading::split(answer, &["score"]);
    let written = || data["score"].as_str()?.trim().trim_end_matches("/10").parse().ok();
    let is_own = reading::split(result, &["score"]).1 != data;
    let score = data["score"].as_f64().or_else(written).filter(|score| (0.0..=10.0).contains(score) && is_own);
    let feedback = match &data["feedback"] {
        Value::String(feedback) => feedback.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    };
    Ok((score.ok_or("it had no `score` of its own from 0 to 10")?, format!("{prose}\n\n{feedback}").trim().to_owned()))
}
