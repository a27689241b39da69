//! The roles talk until nothing is open, and the moderator writes down what they will build to.

use serde::Serialize;
use serde_json::{Value, json};

use super::halt::{Going, Halt, between};
use super::plan::Plan;
use crate::engine::Ask;
use crate::model::{Choice, Gate, Note, Position, Positions, Seat, Turn, format};
use crate::workflow::code::worktrees::Worktrees;
use crate::workflow::{prompts, reading};

#[derive(Default, Serialize)]
pub struct Discussion {
    pub statements: Vec<Statement>,
    pub rounds: u32,
    /// What the last round left open. There is a consensus only if this is empty.
    pub open: Vec<String>,
    pub settled_by: Option<Arbiter>,
    /// For a task that asks for an opinion, the answer.
    #[serde(skip)]
    pub contract: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Arbiter {
    Consensus,
    User,
    Moderator,
}

#[derive(Serialize)]
pub struct Statement {
    pub round: u32,
    pub role: String,
    pub text: String,
    pub position: &'static str,
    pub open: Vec<String>,
}

impl Discussion {
    pub(super) async fn hold(&mut self, worktrees: &Worktrees<'_>, task: &str, plan: &Plan, mut cap: u32) -> Going {
        let run = worktrees.run;
        run.phase("discuss", if plan.is_opinion { &["answer"] } else { &["implement", "verify", "deliver"] });
        let decision = loop {
            self.round(worktrees, task, plan).await?;
            if self.open.is_empty() {
                break None;
            }
            if self.rounds < cap {
                continue;
            }
            let question = format!("No consensus: {} open. Who decides?", format::plural(self.open.len(), "point"));
            let gate = between(format!("discuss/{}/open", self.rounds), question, "the moderator");
            let gate = gate.offer(Choice::Edit, "I do").offer(Choice::Redo, "one more round");
            let draft = self.open.iter().map(|point| format!("{point}\nDecision: \n\n")).collect();
            let decided = run.gate(Gate { draft: Some(draft), ..gate }).await;
            match decided.choice {
                Choice::Stop => return Err(Halt::Stopped),
                Choice::Redo => cap += 1,
                _ => break decided.text,
            }
        };
        self.conclude(worktrees, task, plan, decision).await?;
        if plan.is_opinion { Ok(()) } else { self.offer_contract(worktrees).await }
    }

    async fn round(&mut self, worktrees: &Worktrees<'_>, task: &str, plan: &Plan) -> Going {
        let run = worktrees.run;
        let round = self.rounds + 1;
        let key = format!("discuss/{round}");
        let asks = plan.roles.iter().map(|role| {
            let others: Vec<&Statement> = self.last_round().filter(|said| said.role != role.name).collect();
            let has_spoken = self.statements.iter().any(|said| said.role == role.name && !said.text.is_empty());
            let values = json!({
                "is_new": !has_spoken, "task": task, "role": role, "roles": plan.roles, "opinion": plan.is_opinion,
                "others": others, "open": self.open, "steering": prompts::guidance(run, &key, &role.seat()),
            });
            Ok(Ask::new(&role.seat(), prompts::render(run, "collab-discuss", values)?).steerable().returning(&[
                "agree",
                "objections",
                "questions",
            ]))
        });
        let closed = run.ask_all(&key, &format!("Discussion {round}"), asks.collect::<Going<_>>()?).await?;
        if closed.stopped {
            return Err(Halt::Stopped);
        }
        for role in &plan.roles {
            self.statements.push(Statement::of(
                round,
                &role.name,
                closed.turns.iter().find(|turn| turn.seat == role.seat()),
            ));
        }
        self.rounds = round;
        self.open = self
            .last_round()
            .flat_map(|said| said.open.iter().map(|point| format!("{}: {point}", said.role)))
            .collect();

        let held = plan.roles.iter().zip(self.last_round()).map(|(role, said)| Position {
            seat: role.seat(),
            position: said.position.to_owned(),
            moved_because: None,
        });
        run.note(format!("{key}/positions"), Note::Positions(Positions { round, held: held.collect(), dissent: None }));
        let open = if self.open.is_empty() {
            "Nothing is open.".to_owned()
        } else {
            format!("Still open:\n\n{}", self.open_list())
        };
        run.say(&key, format!("Discussion {round}"), open);
        Ok(())
    }

    async fn conclude(
        &mut self,
        worktrees: &Worktrees<'_>,
        task: &str,
        plan: &Plan,
        decision: Option<String>,
    ) -> Going {
        let run = worktrees.run;
        let title = if plan.is_opinion { "Answer" } else { "Contract" };
        let values = json!({
            "task": task, "roles": plan.roles, "opinion": plan.is_opinion, "statements": self.statements, "open": self.open,
            "decision": decision, "steering": prompts::guidance(run, "contract", Seat::MODERATOR),
        });
        let ask = Ask::new(Seat::MODERATOR, prompts::render(run, "collab-contract", values)?).steerable();
        let closed = run.consult("contract", title, ask.checked_by(reading::must_be_prose)).await?;
        if closed.stopped {
            return Err(Halt::Stopped);
        }
        self.settled_by = match () {
            () if self.open.is_empty() => Some(Arbiter::Consensus),
            () if decision.is_some() => Some(Arbiter::User),
            () => closed.answer().map(|_| Arbiter::Moderator),
        };
        let written = closed.answer().map_or_else(
            || {
                run.warn(format!(
                    "The moderator wrote no {}, so what each role said is used instead.",
                    title.to_lowercase()
                ));
                self.statements
                    .iter()
                    .map(|said| format!("## {}, round {}\n\n{}\n\n", said.role, said.round, said.text))
                    .collect()
            },
            str::to_owned,
        );
        let decided = decision.map(|decision| format!("## Decided by the user\n\n{decision}"));
        let parts = [Some(written), decided, (!plan.is_opinion).then(|| plan.ownership())];
        self.contract = parts.iter().flatten().map(|part| part.trim()).collect::<Vec<_>>().join("\n\n");
        run.say("contract", title, format!("{}\n\n{}", self.verdict(), self.contract));
        Ok(())
    }

    async fn offer_contract(&mut self, worktrees: &Worktrees<'_>) -> Going {
        for showing in 1.. {
            let key = format!("contract/shown-{showing}");
            let gate = between(key.clone(), "Build to this contract?", "build").offer(Choice::Edit, "edit");
            let decided = worktrees.run.gate(Gate { draft: Some(self.contract.clone()), ..gate }).await;
            match (decided.choice, decided.text) {
                (Choice::Stop, _) => return Err(Halt::Stopped),
                (Choice::Edit, Some(edited)) => {
                    worktrees.run.say(key, "Contract, as you edited it", &edited);
                    self.contract = edited;
                }
                _ => break,
            }
        }
        Ok(())
    }

    fn last_round(&self) -> impl Iterator<Item = &Statement> {
        self.statements.iter().filter(|said| said.round == self.rounds)
    }

    pub fn open_list(&self) -> String {
        self.open.iter().map(|point| format!("- {point}\n")).collect()
    }

    pub fn verdict(&self) -> String {
        let rounds = format::plural(self.rounds as usize, "round");
        match self.settled_by {
            Some(Arbiter::Consensus) => format!("Consensus after {rounds}."),
            Some(Arbiter::User) => format!("No consensus after {rounds}; you decided the open points."),
            Some(Arbiter::Moderator) => format!("No consensus after {rounds}; the moderator ruled on the open points."),
            None if self.open.is_empty() => format!("The discussion ended after {rounds}."),
            None => format!("No consensus after {rounds}, and nobody ruled on the open points."),
        }
    }
}

impl Statement {
    /// Silence is no agreement.
    fn of(round: u32, role: &str, turn: Option<&Turn>) -> Self {
        let (text, data) = reading::split(turn.and_then(Turn::answer).unwrap_or_default(), &["agree"]);
        let points = |key: &str| -> Vec<String> {
            let listed = data[key].as_array().map_or(std::slice::from_ref(&data[key]), Vec::as_slice);
            listed.iter().filter_map(|point| reading::phrase(point, 600)).collect()
        };
        let objections = points("objections");
        let questions = points("questions");
        let (position, unexplained) = match data["agree"] {
            Value::Bool(_) if !objections.is_empty() => ("Objects", None),
            Value::Bool(_) if !questions.is_empty() => ("Asks", None),
            Value::Bool(true) => ("Agrees", None),
            Value::Bool(false) => ("Objects", Some("does not agree, and names no reason")),
            _ => ("No position", Some("stated no position")),
        };
        let open = objections.into_iter().chain(questions).chain(unexplained.map(str::to_owned)).collect();
        Self { round, role: role.to_owned(), text, position, open }
    }
}
