use crate::model::{Event, Note, RunSpec, RunState, Seat, Steer, Step, format, text};
use crate::view_model::failed_calls;

/// What a person following along should be told of an event.
pub fn describe(event: &Event, spec: &RunSpec, state: &RunState) -> Option<String> {
    let line = match event {
        Event::Started => {
            let demo = if spec.demo { " · demo: no model is called" } else { "" };
            let wait = state.wait_in_words().map(|wait| format!("\n‖ {wait}")).unwrap_or_default();
            format!("magui {} · {} · run {}{demo}{wait}", spec.workflow, spec.title, spec.id)
        }
        Event::Seated(seat) if seat.unconfined && seat.is_panelist() && is_first_seat(seat, state) => {
            format!("! {} is unconfined: magui cannot keep it from writing", seat.name)
        }
        Event::StepOpened(step) => {
            let names: Vec<&str> = step.seats.iter().map(|seat| state.seats[seat].seat.name.as_str()).collect();
            format!("● {}: asking {}", Step::name(&step.key), names.join(", "))
        }
        Event::CallEnded(turn) => {
            let mut figures = vec![format!("{:.1}s", turn.seconds)];
            figures.extend(format::usage(turn.usage));
            figures.extend(turn.model.as_ref().map(|model| text::one_line(model, 80)));
            let figures = figures.join(", ");
            let who = format!("{}: {}", Step::name(&turn.step), state.label(&turn.seat));
            let failed: String = failed_calls(turn).iter().map(|line| format!("\n  {line}")).collect();
            match &turn.failure {
                Some(failure) => format!("✗ {who}: {} ({figures}): {failure}{failed}", turn.status()),
                // The workflow's notes tell what the moderator said, and a lone answer is the result itself.
                None if !state.seats[&turn.seat].seat.is_panelist() || state.panelists().count() == 1 => {
                    format!("✓ {who} ({figures}){failed}")
                }
                None => format!("✓ {who} ({figures}){failed}\n{}", indented(&turn.text)),
            }
        }
        Event::ExecutionStarted { title, command } => format!("● {title}: {}", text::one_line(command, 200)),
        Event::Executed { title, execution, .. } => {
            format!(
                "{} {} ({:.1}s)",
                if execution.passed() { '✓' } else { '✗' },
                execution.summary(title),
                execution.seconds
            )
        }
        Event::Parked { seat, reason } => format!("! {} is parked: {reason}", state.label(seat)),
        Event::AwaitingReset { seat, until } => format!("‖ {}", state.seats[seat].wait_in_words(*until)),
        Event::GateOpened(gate) => {
            format!("? waiting for a key in the dashboard: {}", gate.question_with_options().replace('\n', "\n    "))
        }
        Event::Steered(steer) => format!("» steering: {}", steer.text),
        Event::SteersGiven(given) => format!("» {} has the steer", state.label(&given.seat)),
        Event::FollowedUp(follow_up) => format!("» follow-up: {}", Steer::joined(&follow_up.steers)),
        Event::Noted { note: Note::Say { title, markdown, is_in_report: false }, .. } => {
            format!("{title}\n{}", indented(markdown))
        }
        Event::Noted { note: Note::Warning(warning), .. } => format!("! {warning}"),
        _ => return None,
    };
    Some(text::printable(&line).into_owned())
}

fn indented(text: &str) -> String {
    text::printable(text)
        .lines()
        .map(|line| if line.is_empty() { "\n".to_owned() } else { format!("    {line}\n") })
        .collect()
}

fn is_first_seat(seat: &Seat, state: &RunState) -> bool {
    state.panelists().all(|other| other.seat.id == seat.id || other.seat.agent != seat.agent)
}
