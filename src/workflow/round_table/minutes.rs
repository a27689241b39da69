//! The round table in Markdown, part by part.

use super::cast::Cast;
use super::round::Round;
use crate::engine::{Closed, Run};
use crate::model::{Steer, Turn, text};
use crate::view_model::markdown::model_line;
use crate::workflow::transcript::nested;

pub fn title(run: &Run, topic: &str) -> String {
    let spec = run.spec();
    let date = spec.local_time.strftime("%Y-%m-%d %H:%M");
    let mut title = format!(
        "# Round table: {}\n\n{date} · moderated by {} · run {}",
        nested(&spec.title, 0),
        spec.moderator.name,
        spec.id
    );
    if spec.demo {
        title += "\n\n> **Demo.** No model was called: every word below is scripted.";
    }
    if topic.trim() != spec.title {
        let is_diff = topic.lines().any(|line| line.starts_with("diff --git ") || line.starts_with("@@ -"));
        title += &format!("\n\n## Topic\n\n{}", if is_diff { text::fenced(topic, "diff") } else { nested(topic, 2) });
    }
    title
}

pub fn cast_list(run: &Run, cast: &Cast) -> String {
    let roles = (1..).zip(&cast.roles).map(|(number, role)| {
        format!("{number}. **{}** ({}). {}\n", role.name, run.agent_at(&role.seat).name, role.focus)
    });
    roles.collect::<String>() + &format!("\n**First question:** {}", cast.question)
}

pub fn cast_table(run: &Run, cast: &Cast) -> String {
    // The agents as first seated, so that a later hand-over does not change what was written.
    let rows = cast.roles.iter().zip(run.spec().roster.iter().cycle()).map(|(role, agent)| {
        format!("| {} |\n", [&agent.name, &role.name, &role.focus].map(|cell| cell.replace('|', "\\|")).join(" | "))
    });
    "| Agent | Role | Focus |\n|---|---|---|\n".to_owned() + &rows.collect::<String>()
}

pub fn round(run: &Run, round: &Round) -> String {
    let is_due = |steer: &&Steer| round.contributions.iter().any(|given| steer.is_due_to(&given.role.seat));
    let due: Vec<Steer> = round.steering.iter().filter(is_due).cloned().collect();
    let mut part = format!("## Round {}: {}\n\n{}", round.number, round.question, steering(&due));
    for given in &round.contributions {
        let agent = given
            .turn
            .as_ref()
            .and_then(|turn| run.spec().agent(&turn.agent))
            .unwrap_or_else(|| run.agent_at(&given.role.seat));
        let said = given
            .turn
            .as_ref()
            .and_then(Turn::answer)
            .map_or_else(|| absence("answer", given.turn.as_ref()), |answer| nested(answer, 3));
        let model = given.turn.as_ref().map(model_line).unwrap_or_default();
        let steered = given.turn.as_ref().map(|turn| steering_in_turn(run, turn)).unwrap_or_default();
        part += &format!("### {} ({})\n\n{model}{steered}{said}\n\n", agent.name, given.role.name);
    }
    part
}

pub fn synthesis(round: &Round, call: &Closed) -> String {
    let Some(synthesis) = &round.synthesis else {
        return format!("### Synthesis\n\n{}", absence("synthesis", call.turns.first()));
    };
    format!("### Synthesis\n\n{}{}\n\n{}", model_of(call), nested(&synthesis.text, 3), positions(round))
}

pub fn summary(last_steering: &[Steer], model: &str, summary: &str) -> String {
    format!("## Summary\n\n{model}{}{}", steering(last_steering), nested(summary, 2))
}

/// The paragraph that names the model of a lone call, if it answered.
pub fn model_of(call: &Closed) -> String {
    call.turns.iter().find(|turn| turn.answer().is_some()).map(model_line).unwrap_or_default()
}

/// Only what is on record: without a moderator, nothing is called a consensus.
pub fn summary_without_moderator(rounds: &[Round]) -> String {
    let summed_up = rounds.iter().rev().find_map(|round| Some((round, round.synthesis.as_ref()?)));
    let last = rounds.iter().rfind(|round| round.has_answers());
    let openings = last.into_iter().flat_map(Round::answers).map(|(given, answer)| {
        let opening =
            answer.lines().find(|line| !line.trim().is_empty() && !line.starts_with(['#', '`'])).unwrap_or(answer);
        format!("- **{}** began: {}\n", given.role.name, text::one_line(opening, 240))
    });
    let synthesis =
        summed_up.map(|(round, synthesis)| format!("\nAfter round {}: {}\n", round.number, nested(&synthesis.text, 3)));
    let disputed = summed_up.map(|(round, _)| positions(round)).filter(|positions| !positions.is_empty());
    let question = summed_up.and_then(|(_, synthesis)| synthesis.next_question.as_ref());
    format!(
        "*The moderator gave no summary, so magui put this together from the record.*\n\n### Takeaways\n\n{}{}\n\
         ### Consensus\n\nNot established.\n\n### Still disputed\n\n{}\n\n### Next steps\n\n{}",
        openings.collect::<String>(),
        synthesis.unwrap_or_default(),
        disputed.as_deref().unwrap_or("Not established.").trim_end(),
        question.map_or("Read the answers in the transcript.".to_owned(), |question| format!(
            "Take up the open question: {question}"
        )),
    )
}

fn positions(round: &Round) -> String {
    let Some(positions) = round.synthesis.as_ref().map(|synthesis| &synthesis.positions) else { return String::new() };
    let held = round.contributions.iter().filter_map(|given| {
        let held = positions.held.iter().find(|held| held.seat == given.role.seat)?;
        let moved = held.moved_because.as_ref().map(|reason| format!(" (moved: {reason})")).unwrap_or_default();
        Some(format!("- **{}:** {}{moved}\n", given.role.name, held.position))
    });
    held.chain(positions.dissent.iter().map(|dissent| format!("\n**Dissent:** {dissent}"))).collect()
}

/// Panelists can read the transcript, so what was said to one of them is written only once they are done.
pub fn private_steering(run: &Run, rounds: &[Round], last_steering: &[Steer]) -> Option<String> {
    let given = rounds.iter().map(|round| (format!("in round {}", round.number), &round.steering[..]));
    let quotes = given.chain([("after the last round".to_owned(), last_steering)]).flat_map(|(when, steering)| {
        steering.iter().filter_map(move |steer| {
            let role = run.state().seats.get(steer.to.as_ref()?)?.role.clone()?;
            // A steer in mid-turn is taken up by the workflow only afterwards.
            let when = match rounds.iter().find(|round| was_given_in(run, round, steer)) {
                Some(round) => format!("in the middle of its answer in round {}", round.number),
                None => when.clone(),
            };
            Some(quote(&format!("Steering to {role}, {when}"), steer))
        })
    });
    Some(quotes.collect::<String>())
        .filter(|quotes| !quotes.is_empty())
        .map(|quotes| format!("## Private steering\n\n{quotes}"))
}

fn was_given_in(run: &Run, round: &Round, steer: &Steer) -> bool {
    let state = run.state();
    let mut turns = round.contributions.iter().filter_map(|given| given.turn.as_ref());
    !steer.heard_by.is_empty()
        && turns.any(|turn| state.steers_given(&turn.step, &turn.seat).any(|(_, given)| given == steer))
}

fn steering_in_turn(run: &Run, turn: &Turn) -> String {
    let state = run.state();
    let open = state.steers_given(&turn.step, &turn.seat).filter(|(_, steer)| steer.to.is_none());
    open.map(|(_, steer)| quote("Steering in mid-turn", steer)).collect()
}

fn steering(steering: &[Steer]) -> String {
    steering.iter().filter(|steer| steer.to.is_none()).map(|steer| quote("Steering", steer)).collect()
}

fn quote(label: &str, steer: &Steer) -> String {
    format!("> **{label}:** {}\n\n", nested(&steer.text, 3).replace('\n', "\n> "))
}

fn absence(of: &str, turn: Option<&Turn>) -> String {
    match turn.and_then(|turn| Some((turn.status(), turn.failure.as_ref()?))) {
        Some((status, failure)) => format!("*No {of} ({status}): {failure}*"),
        None => format!("*No {of}: the run was stopped first.*"),
    }
}
