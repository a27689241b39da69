//! Asking the user for what a sandbox does not allow, and remembering what they say.

use std::cell::RefCell;
use std::path::Path;

use tokio::sync::Mutex;

use super::Run;
use super::sandboxes::Commands;
use crate::model::{Choice, Event, Gate, GateKind, Need, text};
use crate::sandbox::ProjectGrants;

const MAX_COMMAND_COLUMNS: usize = 200;

#[derive(Default)]
pub(super) struct Permits {
    /// Held while the user is asked, so that ten connections to one host are one question.
    asking: Mutex<()>,
    /// Not journalled, so that a resume asks again.
    refused: RefCell<Vec<Need>>,
}

/// Withdraws a question when whoever asked it stops waiting.
struct Withdrawal<'a> {
    run: &'a Run,
    key: String,
}

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        if self.run.state().gates.iter().any(|gate| gate.key == self.key) {
            self.run.record(Event::GateClosed { gate: self.key.clone(), decision: Choice::Refuse.into() });
        }
    }
}

impl Run {
    pub(super) async fn permit(&self, commands: &Commands, need: Need) -> bool {
        if let Some(known) = self.known_answer(commands, &need) {
            return known;
        }
        let mut ended = commands.ended.subscribe();
        let asking = async {
            let _turn = self.permits.asking.lock().await;
            if self.known_answer(commands, &need).is_none() {
                self.ask_for(commands, &need).await;
            }
            self.known_answer(commands, &need) == Some(true)
        };
        tokio::select! { is_allowed = asking => is_allowed, _ = ended.changed() => false }
    }

    fn known_answer(&self, commands: &Commands, need: &Need) -> Option<bool> {
        let covers = |other: &Need| other.covers(need);
        let is_for_run = |kind: &GateKind| matches!(kind, GateKind::Sandbox { need, .. } if covers(need));
        if self.sandboxes.setup.settings.allows(need)
            || commands.allowed_once.borrow().iter().any(covers)
            || self.state().allowed_for_run.iter().any(is_for_run)
            || self.project_grants().read().iter().any(covers)
        {
            return Some(true);
        }
        if !self.permits.refused.borrow().iter().any(covers) {
            return None;
        }
        if !commands.refused.borrow().iter().any(covers) {
            commands.refused.borrow_mut().push(need.clone());
        }
        Some(false)
    }

    async fn ask_for(&self, commands: &Commands, need: &Need) {
        let seat = commands.seat.borrow().clone();
        let command = text::printable(&commands.latest.borrow()).into_owned();
        let question = format!("{}: a command wants to reach {need}.\n{command}", self.state().label(&seat));
        let gate = Gate::new(format!("sandbox/{}", self.next_seq()), question, Choice::Refuse)
            .of_kind(GateKind::Sandbox { seat, need: need.clone() })
            .offer(Choice::Allow, "allow this time")
            .offer(Choice::AllowForRun, "for this run")
            .offer(Choice::AllowForProject, "for this project")
            .offer(Choice::Refuse, "refuse");
        let choice = self.ask_while_wanted(gate).await;
        if choice == Choice::AllowForProject
            && let Err(error) = self.project_grants().add(need)
        {
            self.warn(format!("{need} is allowed only for this run, since that could not be stored: {error}."));
        }
        if choice.allows() {
            return commands.allowed_once.borrow_mut().push(need.clone());
        }
        self.permits.refused.borrow_mut().push(need.clone());
        self.warn(format!(
            "The sandbox kept a command from {need}. To allow it, add `{}` under [sandbox].",
            need.setting()
        ));
    }

    /// Asks whether a seat may do something, unless the user has allowed just that for the whole run.
    pub(super) async fn ask_permission(&self, seat: &str, action: &str) -> bool {
        let action = text::printable(action).into_owned();
        let is_same =
            |kind: &GateKind| matches!(kind, GateKind::Permission { action: allowed, .. } if *allowed == action);
        if self.state().allowed_for_run.iter().any(is_same) {
            return true;
        }
        let question = format!("{} asks to: {action}", self.state().label(seat));
        let gate = Gate::new(format!("permission/{seat}/{}", self.next_seq()), question, Choice::Refuse)
            .of_kind(GateKind::Permission { seat: seat.to_owned(), action: action.clone() })
            .offer(Choice::Allow, "allow once")
            .offer(Choice::AllowForRun, "for this run")
            .offer(Choice::Refuse, "refuse");
        let is_allowed = self.ask_while_wanted(gate).await.allows();
        if !is_allowed {
            self.warn_of_refusal(seat, &action);
        }
        is_allowed
    }

    pub(super) fn warn_of_refusal(&self, seat: &str, action: &str) {
        let label = self.state().label(seat);
        self.warn(format!("{label} was refused: {}", text::one_line(action, MAX_COMMAND_COLUMNS)));
    }

    async fn ask_while_wanted(&self, gate: Gate) -> Choice {
        let _withdrawal = Withdrawal { run: self, key: gate.key.clone() };
        self.gate(gate).await.choice
    }

    fn project_grants(&self) -> ProjectGrants {
        let dir: &Path = &self.spec().dir;
        ProjectGrants::of(self.state_dir(), dir)
    }
}
