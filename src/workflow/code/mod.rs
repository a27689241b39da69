//! The workflows that read and change code.

pub mod collab;
pub mod fix;
mod posting;
pub mod race;
mod review;
pub mod review_pr;
mod subject;
pub mod workshop;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::engine::Run;
use crate::model::{Chores, Execution, Outcome, Result, format, text};

pub const TEMPLATES: [(&str, &str); 8] = [
    ("code-review", include_str!("prompts/review.md")),
    ("code-verify", include_str!("prompts/verify.md")),
    ("code-fix", include_str!("prompts/fix.md")),
    ("collab-plan", include_str!("prompts/plan.md")),
    ("collab-discuss", include_str!("prompts/discuss.md")),
    ("collab-contract", include_str!("prompts/contract.md")),
    ("collab-work", include_str!("prompts/work.md")),
    ("race", include_str!("prompts/race.md")),
];
/// How many times failing tests go back to the agent.
const REPAIRS: u32 = 2;

/// A workflow with its parameters.
#[derive(Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Work {
    ReviewPr(review_pr::PullParams),
    Review(review_pr::LocalParams),
    FixPr(fix::PullParams),
    Fix(fix::LocalParams),
    Collab(collab::Params),
    Race(race::Params),
}

/// What a run stores: the work, and the project's settings as they were.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub work: Work,
    pub chores: Chores,
}

/// `None` if the run is of another workflow.
pub async fn perform(run: &Run) -> Result<Option<Outcome>> {
    if !<Work as strum::VariantNames>::VARIANTS.contains(&run.spec().workflow.as_str()) {
        return Ok(None);
    }
    let Order { work, chores } = super::params(run)?;
    let outcome = match work {
        Work::ReviewPr(params) => review_pr::of_pull(run, params, chores).await,
        Work::Review(params) => review_pr::of_local(run, params, chores).await,
        Work::FixPr(params) => fix::of_pull(run, params, chores).await,
        Work::Fix(params) => fix::of_local(run, params, chores).await,
        Work::Collab(params) => collab::run(run, params, chores).await,
        Work::Race(params) => race::run(run, params, chores).await,
    };
    outcome.map(Some)
}

/// Whether a stop came after something was decided and before it was done. Nothing goes out after a stop.
fn is_halted(run: &Run, effect: &str) -> bool {
    run.state().stop_pending && !run.state().effects.contains_key(effect)
}

/// Adds an object's fields to a result.
fn extend(result: &mut Value, more: &impl Serialize) {
    if let (Some(result), Value::Object(more)) = (result.as_object_mut(), json!(more)) {
        result.extend(more);
    }
}

/// The end of a command's output, as a block of Markdown.
fn last_words(execution: &Execution) -> String {
    let lines: Vec<&str> = execution.output.lines().collect();
    lines[lines.len().saturating_sub(20)..].iter().map(|line| format!("    {line}")).collect::<Vec<_>>().join("\n")
}

/// How the tests went, and what bears on how far to trust that.
fn tests_in_words(tests: Option<&Execution>, flags: &[String]) -> String {
    let tests = tests.map_or("Not tested.".to_owned(), |tests| {
        format!("`{}` {}.", text::one_line(&tests.command, 60), tests.verdict())
    });
    flags.iter().fold(tests, |words, flag| format!("{words} Note, {flag}."))
}

/// The calls of the whole run, and what each seat has used, where that is known.
fn cost_list(run: &Run) -> String {
    let (state, unknown) = (run.state(), || vec!["no tokens or cost reported".to_owned()]);
    let figures =
        |usage| Some(format::usage(usage)).filter(|known| !known.is_empty()).unwrap_or_else(unknown).join(", ");
    let asked = state.seats.values().filter(|held| held.step.is_some() && held.seat.helps.is_none());
    let seats: String = asked.map(|held| format!("\n- {}: {}", held.label(), figures(held.usage))).collect();
    format!("{}, {}.\n{seats}", format::plural(state.calls as usize, "call"), figures(state.usage))
}

/// An empty one, as from a variable that is not set, would pass.
fn test_command(command: &str) -> Result<String, &'static str> {
    if command.trim().is_empty() { Err("the test command is empty") } else { Ok(command.to_owned()) }
}
