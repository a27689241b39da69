use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use indexmap::IndexMap;
use jiff::Timestamp;

use super::{
    Access, AgentStatus, Budget, Cause, Checkpoint, Choice, Decision, Event, Execution, Facts, Failure, FollowUp, Gate,
    GateKind, Miss, Note, Outcome, Pause, Positions, Record, RecordedDiff, Resource, RunSpec, Seat, Status, Steer,
    SteersGiven, Step, Subscription, Table, Turn, Usage, UsageLimit, format,
};

/// A run as its records leave it. The engine and every front end fold the same records the same way.
#[derive(Debug, Default)]
pub struct RunState {
    pub attended: bool,
    pub budget: Budget,
    pub seats: IndexMap<String, SeatState>,
    pub steps: IndexMap<String, StepState>,
    pub gates: Vec<Gate>,
    pub decisions: HashMap<String, Decision>,
    /// The gates that the user has answered for the rest of the run.
    pub allowed_for_run: Vec<GateKind>,
    /// Every steer of the run, oldest first.
    pub steers: Vec<Steer>,
    /// The last of those, which the workflow has not taken yet.
    pub steering: Vec<Steer>,
    /// How many steers the workflow had taken when it wrote the prompts under a key.
    pub steers_at: HashMap<String, usize>,
    pub steering_taken: HashMap<String, Vec<Steer>>,
    /// A stop that no step or gate has acted on yet.
    pub stop_pending: bool,
    /// How many stops have been asked for, since the latest follow-up if there is one.
    pub stops: u32,
    pub sittings: HashSet<String>,
    pub effects: HashMap<String, serde_json::Value>,
    pub resources: Vec<Resource>,
    pub executions: IndexMap<String, Execution>,
    /// When the command that is running now began.
    pub executing_since: Option<Timestamp>,
    /// How many commands are running.
    executing: usize,
    pub table: Option<Table>,
    /// How many steps there were when that table was recorded.
    pub steps_before_table: usize,
    pub noted: HashSet<String>,
    pub phases: Vec<String>,
    pub upcoming: Vec<String>,
    pub missed: HashMap<String, Miss>,
    pub positions: Vec<Positions>,
    pub warnings: Vec<String>,
    pub transcript: Option<PathBuf>,
    pub diff: Option<RecordedDiff>,
    /// How many steps there were when that diff was recorded.
    pub steps_before_diff: usize,
    pub facts: Facts,
    pub free_panes: bool,
    pub granted: Option<Access>,
    /// A room's agent has used its helper since its latest call began.
    pub sent_in_turn: bool,
    /// The agents whose login failed in their latest turn.
    pub lasting_failures: HashMap<String, Failure>,
    pub calls: u32,
    pub usage: Usage,
    pub paused: Option<Pause>,
    pub outcome: Option<Outcome>,
    pub follow_ups: Vec<FollowUp>,
    /// How many steps there were when the latest follow-up began.
    earlier_steps: usize,
    worked_seconds: f64,
    pub last_record: Option<Timestamp>,
}

#[derive(Debug)]
pub struct SeatState {
    pub seat: Seat,
    pub role: Option<String>,
    pub parked: Option<String>,
    pub limit: Option<UsageLimit>,
    /// It waits for that limit to reset, also while the run has no host.
    pub waits_until: Option<Timestamp>,
    pub subscription: Subscription,
    pub usage: Usage,
    pub taken_over: bool,
    /// Only an agent in a free pane has one.
    pub status: Option<AgentStatus>,
    /// The CLI's id for the conversation that holds all of its turns.
    pub conversation: Option<String>,
    /// The step of its latest call.
    pub step: Option<String>,
}

#[derive(Debug)]
pub struct StepState {
    pub step: Step,
    pub calls: IndexMap<String, Call>,
    pub closed: bool,
    pub stopped: bool,
}

/// All the attempts of one seat at one step.
#[derive(Debug, Default)]
pub struct Call {
    pub attempts: u32,
    pub running_since: Option<Timestamp>,
    pub last: Option<Turn>,
    pub usage: Usage,
    /// The latest attempt takes steers in mid-turn.
    pub takes_steers: bool,
    /// The steers that it has taken, and when.
    pub steers: Vec<(Timestamp, SteersGiven)>,
}

impl Call {
    pub fn was_given(&self, steer: usize) -> bool {
        self.steers.iter().any(|(_, given)| given.numbers.contains(&steer))
    }

    pub fn answered(&self) -> bool {
        self.last.as_ref().is_some_and(|turn| turn.failure.is_none())
    }
}

impl StepState {
    pub fn answered(&self, seat: &str) -> bool {
        self.calls.get(seat).is_some_and(Call::answered)
    }

    /// Whether no call remains to be made.
    pub fn is_settled(&self) -> bool {
        self.closed || self.step.seats.iter().all(|seat| self.answered(seat))
    }

    /// Whether the workflow has enough to carry on if the step closed now.
    pub fn can_close(&self) -> bool {
        self.step.optional || self.step.seats.iter().any(|seat| self.answered(seat))
    }
}

impl SeatState {
    pub fn wait_in_words(&self, until: Timestamp) -> String {
        format!("{} waits for its usage limit to reset, on {}.", self.label(), format::date_and_time(until))
    }

    fn end_limit(&mut self) {
        self.limit = None;
        self.waits_until = None;
    }

    pub fn label(&self) -> String {
        match &self.role {
            Some(role) => format!("{} · {role}", self.seat.name),
            None if self.seat.is_moderator() => format!("Moderator · {}", self.seat.name),
            None if self.seat.helps.is_some() => format!("{} ({})", self.seat.name, self.seat.id),
            None => self.seat.name.clone(),
        }
    }
}

impl RunState {
    pub fn from_records<'a>(records: impl IntoIterator<Item = &'a Record>) -> Self {
        let mut state = Self::default();
        records.into_iter().for_each(|record| state.apply(record));
        state
    }

    pub fn status(&self) -> Status {
        match (&self.outcome, self.paused) {
            (Some(outcome), _) => outcome.status,
            (None, _) if self.only_waits_for_reset() => Status::Waiting,
            (None, Some(Pause::Interrupted)) => Status::Interrupted,
            (None, Some(Pause::Idle)) => Status::Waiting,
            (None, None) if self.gates.is_empty() && self.pane_needs().next().is_none() => Status::Running,
            (None, None) => Status::Waiting,
        }
    }

    /// When the first of the seats that wait for a reset goes on. A run that needs the user waits for them instead.
    pub fn waits_until(&self) -> Option<Timestamp> {
        if !self.gates.is_empty() || self.paused == Some(Pause::Idle) {
            return None;
        }
        self.seats.values().filter_map(|seat| seat.waits_until).min()
    }

    /// Whether a seat waits for a reset, and nothing else is going on.
    pub fn only_waits_for_reset(&self) -> bool {
        self.waits_until().is_some() && self.executing == 0 && !self.seats.keys().any(|seat| self.is_running(seat))
    }

    /// Who waits for a reset and until when, in a sentence.
    pub fn wait_in_words(&self) -> Option<String> {
        let until = self.waits_until()?;
        self.seats.values().find(|seat| seat.waits_until == Some(until)).map(|seat| seat.wait_in_words(until))
    }

    /// The status for people, where `status` is for scripts.
    pub fn shown_status(&self) -> Status {
        self.outcome.as_ref().map_or_else(|| self.status(), Outcome::shown_status)
    }

    /// Whether a host is working on the run.
    pub fn is_live(&self) -> bool {
        self.outcome.is_none() && self.paused.is_none()
    }

    /// Whether there is more to do: it has not ended, or it ended with an error that may be mended.
    pub fn is_resumable(&self) -> bool {
        self.outcome.as_ref().is_none_or(|outcome| outcome.error.is_some())
    }

    pub fn is_unresolved(&self) -> bool {
        self.outcome.as_ref().is_some_and(Outcome::is_unresolved)
    }

    /// Time spent working, without the time spent waiting for a person.
    pub fn elapsed_seconds(&self, now: Timestamp) -> f64 {
        match self.last_record {
            Some(since) if self.status() == Status::Running => {
                self.worked_seconds + now.duration_since(since).as_secs_f64().max(0.0)
            }
            _ => self.worked_seconds,
        }
    }

    pub fn panelists(&self) -> impl Iterator<Item = &SeatState> {
        self.seats.values().filter(|state| state.seat.is_panelist())
    }

    /// The ids of the panelists' seats, without the panes in which a command runs.
    pub fn agent_panelists(&self) -> impl Iterator<Item = &str> {
        self.panelists().filter(|held| held.seat.shell.is_none()).map(|held| held.seat.id.as_str())
    }

    pub fn open_steps(&self) -> impl Iterator<Item = &StepState> {
        self.steps.values().filter(|step| !step.closed)
    }

    /// Whether a step has acted on a stop. A follow-up begins without the stops before it.
    pub fn has_stopped_step(&self) -> bool {
        self.steps.values().skip(self.earlier_steps).any(|step| step.stopped)
    }

    pub fn call(&self, step: &str, seat: &str) -> Option<&Call> {
        self.steps.get(step)?.calls.get(seat)
    }

    pub fn latest_call(&self, seat: &str) -> Option<&Call> {
        self.call(self.seats.get(seat)?.step.as_ref()?, seat)
    }

    pub fn is_running(&self, seat: &str) -> bool {
        self.latest_call(seat).is_some_and(|call| call.running_since.is_some())
    }

    pub fn waits_for_user(&self, seat: &str) -> bool {
        self.gates.iter().any(|gate| gate.kind.waiting_seat() == Some(seat))
    }

    /// The free panes whose agents wait for the user, each with what the user has to do.
    pub fn pane_needs(&self) -> impl Iterator<Item = (&Seat, &str)> {
        self.seats.values().filter_map(|held| match &held.status {
            Some(AgentStatus::NeedsUser(need)) => Some((&held.seat, need.as_str())),
            Some(AgentStatus::Working | AgentStatus::Idle) | None => None,
        })
    }

    pub fn checkpoints(&self) -> impl DoubleEndedIterator<Item = &Checkpoint> {
        self.resources.iter().filter_map(|resource| match resource {
            Resource::Checkpoint(checkpoint) => Some(checkpoint),
            _ => None,
        })
    }

    pub fn label(&self, seat: &str) -> String {
        self.seats.get(seat).map_or_else(|| seat.to_owned(), SeatState::label)
    }

    pub fn title<'a>(&'a self, spec: &'a RunSpec) -> &'a str {
        self.facts.title.as_ref().unwrap_or(&spec.title)
    }

    /// What it is doing, in a line.
    pub fn progress(&self) -> String {
        let working = self.seats.values().filter(|held| self.is_running(&held.seat.id));
        let names: Vec<&str> = working.map(|held| held.seat.name.as_str()).collect();
        let phase = self.phases.last().map_or("starting", String::as_str);
        match self.waits_until() {
            _ if !names.is_empty() => format!("{phase}: waiting for {}", names.join(", ")),
            Some(until) => format!("{phase}: waiting until {}", format::upcoming(until)),
            None => phase.to_owned(),
        }
    }

    /// For a run whose host is gone without a last word.
    pub fn abandon(&mut self) {
        if self.is_live() {
            self.paused = Some(Pause::Interrupted);
            self.drop_work_in_flight();
        }
    }

    pub fn apply(&mut self, record: &Record) {
        if !matches!(record.event, Event::Started | Event::Forked { .. }) {
            self.worked_seconds = self.elapsed_seconds(record.at);
        }
        self.last_record = Some(record.at);
        match &record.event {
            Event::Started => {
                self.paused = None;
                self.outcome = None;
                self.seats.values_mut().for_each(|seat| seat.parked = None);
                self.drop_work_in_flight();
            }
            Event::Terms { attended, budget } => {
                self.attended = *attended;
                self.budget = *budget;
            }
            Event::Seated(seat) => self.seat(seat),
            Event::Unseated { seat } => _ = self.seats.shift_remove(seat),
            Event::TakenOver { seat } => self.change_seat(seat, |seat| seat.taken_over = true),
            Event::HandedBack { seat, conversation } => {
                self.change_seat(seat, |seat| {
                    seat.taken_over = false;
                    seat.conversation.clone_from(conversation);
                });
            }
            Event::StatusChanged { seat, status } => self.change_seat(seat, |seat| seat.status.clone_from(status)),
            Event::InConversation { seat, conversation } => {
                self.change_seat(seat, |seat| seat.conversation = Some(conversation.clone()));
            }
            // The conversations go on in the other run, and hold what was said there later.
            Event::Forked { .. } => {
                self.calls = 0;
                self.usage = Usage::default();
                self.budget = Budget::default();
                self.transcript = None;
                self.worked_seconds = 0.0;
                for seat in self.seats.values_mut() {
                    seat.conversation = None;
                    seat.usage = Usage::default();
                }
            }
            Event::Parked { seat, reason } => self.park(seat, Some(reason.clone())),
            Event::Unparked { seat } => self.park(seat, None),
            Event::LimitReached(limit) => self.change_seat(&limit.seat, |seat| seat.limit = Some(limit.clone())),
            Event::AwaitingReset { seat, until } => self.change_seat(seat, |seat| seat.waits_until = Some(*until)),
            Event::Sat { key, seat } => {
                self.sittings.insert(key.clone());
                self.change_seat(seat, |seat| seat.conversation = None);
            }
            Event::Effect { key, value, resource } => {
                self.effects.insert(key.clone(), value.clone());
                self.resources.extend(resource.clone());
            }
            Event::ExecutionStarted { .. } => {
                self.executing += 1;
                self.executing_since.get_or_insert(record.at);
            }
            Event::Executed { key, execution, .. } => {
                self.executing = self.executing.saturating_sub(1);
                self.executing_since.take_if(|_| self.executing == 0);
                self.executions.insert(key.clone(), execution.clone());
            }
            Event::StepOpened(step) => {
                let calls = step.seats.iter().map(|seat| (seat.clone(), Call::default())).collect();
                let state = StepState { step: step.clone(), calls, closed: false, stopped: false };
                self.steps.insert(step.key.clone(), state);
                self.steers_at.entry(step.key.clone()).or_insert(self.steers.len() - self.steering.len());
            }
            Event::CallStarted { step, seat } => {
                self.calls += 1;
                self.sent_in_turn = false;
                self.change_call(step, seat, |call| {
                    call.attempts += 1;
                    call.running_since = Some(record.at);
                    call.takes_steers = false;
                    call.steers.clear();
                });
            }
            Event::CallEnded(turn) => self.end_call(turn),
            Event::StepClosed { step, stopped } => {
                self.stop_pending &= !stopped;
                if *stopped {
                    self.seats.values_mut().for_each(SeatState::end_limit);
                }
                if let Some(step) = self.steps.get_mut(step) {
                    step.closed = true;
                    step.stopped = *stopped;
                    let last_turns = step.calls.values().filter_map(|call| call.last.as_ref());
                    for turn in last_turns.filter(|turn| turn.cause().is_some_and(Cause::spoils_conversation)) {
                        self.seats.entry(turn.seat.clone()).and_modify(|seat| seat.conversation = None);
                    }
                }
            }
            Event::GateOpened(gate) => self.gates.push(gate.clone()),
            Event::GateClosed { gate, decision } => {
                self.stop_pending &= decision.choice != Choice::Stop;
                let closed = self.gates.extract_if(.., |open| open.key == *gate).last();
                if matches!(decision.choice, Choice::AllowForRun | Choice::AllowForProject) {
                    self.allowed_for_run.extend(closed.map(|gate| gate.kind));
                }
                self.decisions.insert(gate.clone(), decision.clone());
            }
            Event::Using { .. } => {}
            Event::Granted(access) => self.granted = Some(*access),
            Event::Steered(steer) => {
                self.steers.push(steer.clone());
                self.steering.push(steer.clone());
            }
            Event::OpenToSteers { step, seat } => self.change_call(step, seat, |call| call.takes_steers = true),
            Event::SteersGiven(given) => {
                self.change_call(&given.step, &given.seat, |call| call.steers.push((record.at, given.clone())));
            }
            Event::SteeringTaken { key } => {
                self.steers_at.insert(key.clone(), self.steers.len());
                self.steering_taken.insert(key.clone(), std::mem::take(&mut self.steering));
            }
            Event::StopRequested => {
                self.stop_pending = true;
                self.stops += 1;
            }
            Event::Noted { key, note } => {
                self.noted.insert(key.clone());
                self.note(note);
            }
            Event::Paused(pause) => {
                self.paused = Some(*pause);
                self.drop_work_in_flight();
            }
            Event::Finished(outcome) => {
                self.outcome = Some(outcome.clone());
                self.seats.values_mut().for_each(SeatState::end_limit);
                self.drop_work_in_flight();
            }
            Event::FollowedUp(follow_up) => {
                self.follow_ups.push(follow_up.clone());
                self.earlier_steps = self.steps.len();
                self.outcome = None;
                self.table = None;
                self.facts.tests = None;
                self.steering.clear();
                self.stop_pending = false;
                self.stops = 0;
            }
        }
    }

    fn seat(&mut self, seat: &Seat) {
        let new = || SeatState {
            seat: seat.clone(),
            role: None,
            parked: None,
            limit: None,
            waits_until: None,
            subscription: Subscription::default(),
            usage: Usage::default(),
            taken_over: false,
            status: None,
            conversation: None,
            step: None,
        };
        let state = self.seats.entry(seat.id.clone()).or_insert_with(new);
        state.seat = seat.clone();
        state.parked = None;
        state.end_limit();
        state.subscription = Subscription::default();
        state.status = None;
        state.conversation = None;
    }

    fn park(&mut self, seat: &str, reason: Option<String>) {
        self.change_seat(seat, |seat| {
            seat.parked = reason;
            seat.end_limit();
        });
    }

    fn end_call(&mut self, turn: &Turn) {
        self.usage += turn.usage;
        if turn.failure.is_none() {
            self.mark_steers_heard(&turn.step, &turn.seat);
        }
        match &turn.failure {
            Some(failure) if failure.cause.is_of_login() => {
                self.lasting_failures.insert(turn.agent.clone(), failure.clone());
            }
            Some(_) => {}
            None => _ = self.lasting_failures.remove(&turn.agent),
        }
        self.change_seat(&turn.seat, |seat| {
            let is_paused = turn.cause() == Some(Cause::UsageLimit) && !turn.tools.is_empty();
            if (turn.failure.is_none() || is_paused) && turn.agent == seat.seat.agent {
                seat.conversation.clone_from(&turn.conversation);
            }
        });
        let helped = self.seats.get(&turn.seat).and_then(|state| state.seat.helps.clone());
        self.change_seat(helped.as_ref().unwrap_or(&turn.seat), |seat| {
            seat.usage += turn.usage;
            if turn.agent == seat.seat.agent {
                if turn.failure.is_none() {
                    seat.subscription.forget_spent(turn.model.as_deref());
                }
                seat.subscription.update(&turn.subscription);
            }
        });
        self.change_call(&turn.step, &turn.seat, |call| {
            call.usage += turn.usage;
            call.running_since = None;
            call.last = Some(turn.clone());
        });
    }

    fn note(&mut self, note: &Note) {
        match note {
            Note::Phase { name, upcoming } => {
                self.phases.push(name.clone());
                self.upcoming.clone_from(upcoming);
            }
            Note::Missed { phase, miss } => _ = self.missed.insert(phase.clone(), *miss),
            Note::Roles(roles) => {
                for (seat, role) in roles {
                    self.change_seat(seat, |seat| seat.role = Some(role.clone()));
                }
            }
            Note::Positions(positions) => self.positions.push(positions.clone()),
            Note::Transcript(path) => self.transcript = Some(path.clone()),
            Note::Warning(warning) => self.warnings.push(warning.clone()),
            Note::Diff(diff) => {
                self.facts.size = diff.size;
                self.diff = Some(diff.clone());
                self.steps_before_diff = self.steps.len();
            }
            Note::Fact(fact) => self.facts.learn(fact.clone()),
            Note::Table(table) => self.set_table(table.clone()),
            Note::Findings(findings) => self.set_table(findings.table()),
            Note::FreePanes => self.free_panes = true,
            Note::Sent(_) => self.sent_in_turn = true,
            Note::Say { .. } | Note::Message { .. } => {}
        }
    }

    fn set_table(&mut self, table: Table) {
        self.table = Some(table);
        self.steps_before_table = self.steps.len();
    }

    fn change_seat(&mut self, id: &str, change: impl FnOnce(&mut SeatState)) {
        self.seats.get_mut(id).map(change);
    }

    fn change_call(&mut self, step: &str, seat: &str, change: impl FnOnce(&mut Call)) {
        self.change_seat(seat, |seat| seat.step = Some(step.to_owned()));
        if let Some(step) = self.steps.get_mut(step) {
            change(step.calls.entry(seat.to_owned()).or_default());
        }
    }

    fn drop_work_in_flight(&mut self) {
        self.gates.clear();
        self.executing = 0;
        self.executing_since = None;
        self.steps.values_mut().filter(|step| step.step.aside).for_each(|step| step.closed = true);
        for seat in self.seats.values_mut() {
            seat.taken_over = false;
            seat.status = None;
        }
        for call in self.steps.values_mut().flat_map(|step| step.calls.values_mut()) {
            call.running_since = None;
        }
    }
}
