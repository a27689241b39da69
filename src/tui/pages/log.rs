use crate::model::{Choice, Decision, Event, GateKind, Note, Record, RunSpec, RunState, Steer, format, text};

/// What happened when: a time, a tab and a sentence on each line.
pub fn lines(records: &[Record], state: &RunState, spec: &RunSpec) -> String {
    let line = |record: &Record| {
        let time = spec.local_time + record.at.duration_since(spec.created);
        Some(format!(
            "{} \t{}\n",
            time.strftime("%H:%M:%S"),
            text::one_line(&describe(&record.event, records, state)?, 400)
        ))
    };
    records.iter().filter_map(line).collect()
}

fn describe(event: &Event, records: &[Record], state: &RunState) -> Option<String> {
    let who = |seat: &str| state.label(seat);
    Some(match event {
        Event::Started => "The run started".to_owned(),
        Event::Forked { from } => format!("Forked from run {from}"),
        Event::Seated(seat) => format!("{} took a seat", seat.name),
        Event::Unseated { .. } => "A pane was closed".to_owned(),
        Event::TakenOver { seat } => format!("You took over {}", who(seat)),
        Event::HandedBack { seat, .. } => format!("You handed back {}", who(seat)),
        Event::Parked { seat, reason } => format!("{} was parked: {reason}", who(seat)),
        Event::AwaitingReset { seat, until } => format!("{} waits until {}", who(seat), format::date_and_time(*until)),
        Event::Unparked { seat } => format!("{} is back", who(seat)),
        Event::CallStarted { step, seat } => format!("{step}: asked {}", who(seat)),
        Event::CallEnded(turn) => {
            let figures = [vec![format!("{:.1}s", turn.seconds)], format::usage(turn.usage)].concat().join(", ");
            let how = turn
                .failure
                .as_ref()
                .map_or(format!("answered ({figures})"), |failure| format!("{} ({figures}): {failure}", turn.status()));
            format!("{}: {} {how}", turn.step, who(&turn.seat))
        }
        Event::GateOpened(gate) => format!("You were asked: {}", gate.question),
        Event::GateClosed { gate, decision } => describe_decision(decision, gate, records),
        Event::Steered(steer) => {
            format!("You steered {}: {}", steer.to.as_deref().map_or("everyone".to_owned(), who), steer.text)
        }
        Event::SteersGiven(given) => {
            format!("{}: {} got your steer: {}", given.step, who(&given.seat), Steer::joined(state.steers_of(given)))
        }
        Event::FollowedUp(follow_up) => format!("You followed up: {}", Steer::joined(&follow_up.steers)),
        Event::StopRequested => "You stopped the run".to_owned(),
        Event::Noted { note: Note::Warning(warning), .. } => warning.clone(),
        Event::Noted { note: Note::Message { seat, text }, .. } => format!("You wrote to {}: {text}", who(seat)),
        Event::Paused(_) => "The run was paused".to_owned(),
        Event::Finished(outcome) => format!("The run ended: {}", outcome.status),
        _ => return None,
    })
}

fn describe_decision(Decision { choice, text }: &Decision, key: &str, records: &[Record]) -> String {
    let gate = records.iter().find_map(|record| match &record.event {
        Event::GateOpened(gate) if gate.key == key => Some(gate),
        _ => None,
    });
    // An unattended run's gate was never put to anyone.
    let Some(gate) = gate else { return format!("Decided: {choice}") };
    let decided = format!("Decided: {}", gate.label(*choice).unwrap_or(&choice.to_string()));
    match gate.kind {
        GateKind::Question { .. } if let Some(answer) = text => format!("You answered: {answer}"),
        GateKind::Question { .. } => "The question was skipped".to_owned(),
        // The gate also closes this way when the turn ends by itself.
        GateKind::LongTurn { .. } if *choice == Choice::Refuse => "The long turn ended".to_owned(),
        GateKind::Proceed
        | GateKind::Table
        | GateKind::Deliver
        | GateKind::Budget
        | GateKind::UsageLimit { .. }
        | GateKind::Permission { .. }
        | GateKind::Sandbox { .. }
        | GateKind::LongTurn { .. } => decided,
    }
}
