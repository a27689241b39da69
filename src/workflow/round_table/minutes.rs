//! The round table in Markdown, part by part.

use super::cast::Cast;
use super::round::Round;
use crate::engine::{Closed, Run};
use crate::model::{Steer, Turn, text};

pub fn title(run: &Run, topic: &str) -> String {
    let spec = run.spec();
    let date = spec.local_time.strftime("%Y-%m-%d %H:%M");
    let mut title =
        format!("# Round table: {}\n\n{date} · moderated by {} · run {}", spec.title, spec.moderator.name, spec.id);
    if spec.demo {
        title += "\n\n> **Demo.** No model was called: every word below is scripted.";
    }
    if topic.trim() != spec.title {
        title += &format!("\n\n## Topic\n\n{}", closed(topic));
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
    let mut part = format!("## Round {}: {}\n\n{}", round.number, round.question, steering(run, &round.steering));
    for given in &round.contributions {
        let agent = given
            .turn
            .as_ref()
            .and_then(|turn| run.spec().agent(&turn.agent))
            .unwrap_or_else(|| run.agent_at(&given.role.seat));
        let said =
            given.turn.as_ref().and_then(Turn::answer).map_or_else(|| absence("answer", given.turn.as_ref()), closed);
        part += &format!("### {} ({})\n\n{said}\n\n", agent.name, given.role.name);
    }
    part
}

pub fn synthesis(round: &Round, call: &Closed) -> String {
    let Some(synthesis) = &round.synthesis else {
        return format!("### Synthesis\n\n{}", absence("synthesis", call.turns.first()));
    };
    format!("### Synthesis\n\n{}\n\n{}", closed(&synthesis.text), positions(round))
}

pub fn summary(run: &Run, last_steering: &[Steer], summary: &str) -> String {
    format!("## Summary\n\n{}{}", steering(run, last_steering), closed(summary))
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
        summed_up.map(|(round, synthesis)| format!("\nAfter round {}: {}\n", round.number, closed(&synthesis.text)));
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

fn steering(run: &Run, steering: &[Steer]) -> String {
    let quote = |steer: &Steer| {
        let role = steer.to.as_ref().and_then(|seat| run.state().seats.get(seat)?.role.clone());
        format!(
            "> **Steering{}:** {}\n\n",
            role.map(|role| format!(" to {role}")).unwrap_or_default(),
            steer.text.replace('\n', "\n> ")
        )
    };
    steering.iter().map(quote).collect()
}

fn absence(of: &str, turn: Option<&Turn>) -> String {
    match turn.and_then(|turn| Some((turn.status(), turn.failure.as_ref()?))) {
        Some((status, failure)) => format!("*No {of} ({status}): {failure}*"),
        None => format!("*No {of}: the run was stopped first.*"),
    }
}

/// The text with any code fence that it leaves open closed, so that it cannot swallow what follows.
fn closed(markdown: &str) -> String {
    let open = markdown.lines().fold(None, text::fence_after);
    open.map_or_else(|| markdown.to_owned(), |mark| format!("{markdown}\n{mark}"))
}
