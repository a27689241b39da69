//! One round: what each side is told of it, and what the moderator made of it.

use serde::Serialize;
use serde_json::{Value, json};

use super::cast::{Cast, CastRole};
use crate::model::{Position, Positions, Steer, Turn};
use crate::workflow::reading;

#[derive(Serialize)]
pub struct Round {
    #[serde(rename = "round")]
    pub number: u32,
    pub question: String,
    pub steering: Vec<Steer>,
    /// The result's `turns` have these already.
    #[serde(skip)]
    pub contributions: Vec<Contribution>,
    pub synthesis: Option<Synthesis>,
}

pub struct Contribution {
    /// Counted from 1, as on the screen.
    pub panelist: usize,
    pub role: CastRole,
    pub turn: Option<Turn>,
}

#[derive(Serialize)]
pub struct Synthesis {
    pub text: String,
    pub positions: Positions,
    pub next_question: Option<String>,
}

impl Round {
    pub const STANDARD_QUESTION: &str = "Where do you disagree with the others, and what would change your mind?";

    pub fn new(number: u32, question: String, steering: Vec<Steer>) -> Self {
        Self { number, question, steering, contributions: vec![], synthesis: None }
    }

    pub fn take_turns(&mut self, cast: &Cast, turns: &[Turn]) {
        let contribution = |(panelist, role): (usize, &CastRole)| Contribution {
            panelist,
            role: role.clone(),
            turn: turns.iter().find(|turn| turn.seat == role.seat).cloned(),
        };
        self.contributions = (1..).zip(&cast.roles).map(contribution).collect();
    }

    pub fn answers(&self) -> impl Iterator<Item = (&Contribution, &str)> {
        self.contributions.iter().filter_map(|given| Some((given, given.turn.as_ref()?.answer()?)))
    }

    pub fn has_answers(&self) -> bool {
        self.answers().next().is_some()
    }

    /// What a panelist is told. The others go by their roles and in a shuffled order, since both a model's name
    /// and coming first sway a reader.
    pub fn as_put_to(&self, role: &CastRole, topic: &str, cast: &Cast, previous: Option<&Self>, seed: u64) -> Value {
        let theirs = previous.into_iter().flat_map(Self::answers).filter(|(given, _)| given.role.seat != role.seat);
        let mut answers: Vec<Value> =
            theirs.map(|(given, text)| json!({"role": given.role.name, "text": text})).collect();
        let reader = cast.roles.iter().position(|other| other.seat == role.seat).unwrap_or_default() as u64;
        fastrand::Rng::with_seed(seed ^ u64::from(self.number) << 32 ^ reader).shuffle(&mut answers);

        let others: Vec<&str> =
            cast.roles.iter().filter(|other| other.seat != role.seat).map(|other| other.name.as_str()).collect();
        let for_them = self.steering.iter().filter(|steer| steer.is_due_to(&role.seat));
        json!({
            "round": self.number, "topic": topic, "role": role, "others": others, "answers": answers, "question": self.question,
            "synthesis": previous.and_then(|round| round.synthesis.as_ref()).map(|synthesis| &synthesis.text),
            "steering": for_them.map(|steer| &steer.text).collect::<Vec<_>>(),
        })
    }

    /// What the moderator is told.
    pub fn as_heard(&self) -> Value {
        let answers = self
            .answers()
            .map(|(given, text)| json!({"panelist": given.panelist, "role": given.role.name, "text": text}));
        let absent = self.contributions.iter().filter(|given| given.turn.as_ref().and_then(Turn::answer).is_none());
        json!({
            "number": self.number, "question": self.question, "answers": answers.collect::<Vec<_>>(),
            "absent": absent.map(|given| &given.role.name).collect::<Vec<_>>(),
        })
    }
}

impl Synthesis {
    pub fn read(answer: &str, round: &Round, previous: Option<&Round>) -> Self {
        let (prose, data) = reading::split_for_show(answer, &["positions", "next_question", "synthesis"]);
        let before =
            previous.and_then(|round| round.synthesis.as_ref()).map_or(&[][..], |synthesis| &synthesis.positions.held);
        // Only those who answered can hold a position, whatever the moderator says.
        let held = round.answers().filter_map(|(given, _)| {
            let stated = data["positions"].as_array()?.iter().find(|stated| given.is_named_by(&stated["panelist"]))?;
            let position = reading::phrase(&stated["position"], 60)?;
            let moved =
                before.iter().any(|old| old.seat == given.role.seat && !old.position.eq_ignore_ascii_case(&position));
            let moved_because = if moved { reading::phrase(&stated["moved_because"], 300) } else { None };
            Some(Position { seat: given.role.seat.clone(), position, moved_because })
        });
        let positions =
            Positions { round: round.number, held: held.collect(), dissent: reading::phrase(&data["dissent"], 400) };
        let next_question = reading::phrase(&data["next_question"], 600).or_else(|| reading::last_question(&prose));
        let text = [data["synthesis"].as_str().unwrap_or_default(), &prose].join("\n\n").trim().to_owned();
        Self { text, positions, next_question }
    }
}

impl Contribution {
    fn is_named_by(&self, name: &Value) -> bool {
        let is_us = |name: &str| name.parse() == Ok(self.panelist) || name.eq_ignore_ascii_case(&self.role.name);
        *name == self.panelist || name.as_str().is_some_and(is_us)
    }
}
