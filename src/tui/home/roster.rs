//! The form's list of agents, and who is ticked.

use crate::config::{Agent, Config, Lineup, Wanted};
use crate::model::Result;

pub struct Candidate {
    pub entry: String,
    pub name: String,
    pub ticked: bool,
    /// Its entry with no model in it.
    pub plain_entry: String,
}

#[derive(Default)]
pub struct Roster {
    pub candidates: Vec<Candidate>,
    pub pointed: usize,
    /// The user has changed who is ticked, or a model.
    pub is_changed: bool,
    /// The settings name no roster, so the user's own choice is the usual one.
    pub is_remembered: bool,
}

impl Candidate {
    fn new(Agent { spec, .. }: Agent, ticked: bool) -> Self {
        let without_model = spec.model.as_ref().and_then(|model| spec.entry.strip_suffix(model)?.strip_suffix(':'));
        let plain_entry = without_model.unwrap_or(&spec.entry).to_owned();
        Self { entry: spec.entry, name: spec.name, ticked, plain_entry }
    }
}

impl Roster {
    /// `chosen` is the user's last choice. The result says what is wrong with the roster in the settings.
    pub fn find(config: &Config, chosen: &[String]) -> (Self, Result<()>) {
        let lineup = config.lineup(&Wanted::default());
        let is_remembered = lineup.as_ref().is_ok_and(Lineup::is_everyone);
        let mut seated: Vec<Agent> = chosen.iter().filter_map(|entry| config.agent(entry).ok()).collect();
        seated.retain(|agent| is_remembered && agent.enabled && config.absence(agent).is_none());
        if seated.is_empty() {
            seated.extend(lineup.iter().flat_map(|lineup| lineup.roster.clone()));
        }
        let mut candidates: Vec<Candidate> = seated.into_iter().map(|agent| Candidate::new(agent, true)).collect();
        for agent in config.installed_agents() {
            if candidates.iter().all(|listed| listed.plain_entry != agent.spec.entry) {
                candidates.push(Candidate::new(agent, false));
            }
        }
        let problem = if candidates.is_empty() { Ok(()) } else { lineup.map(drop) };
        (Self { candidates, is_remembered, ..Self::default() }, problem)
    }

    pub fn ticked(&self) -> Vec<String> {
        self.candidates.iter().filter(|agent| agent.ticked).map(|agent| agent.entry.clone()).collect()
    }

    pub fn offers_the_same_as(&self, other: &Self) -> bool {
        let entries =
            |roster: &Self| roster.candidates.iter().map(|agent| agent.plain_entry.clone()).collect::<Vec<_>>();
        entries(self) == entries(other)
    }

    pub fn toggle(&mut self) {
        if let Some(agent) = self.candidates.get_mut(self.pointed) {
            agent.ticked = !agent.ticked;
            self.is_changed = true;
        }
    }

    /// Ticks the agent that is pointed at too. With no model, it uses its usual one.
    pub fn choose_model(&mut self, model: Option<&str>, config: &Config) -> Result<()> {
        let Some(agent) = self.candidates.get_mut(self.pointed) else { return Ok(()) };
        let entry = model.map_or(agent.plain_entry.clone(), |model| format!("{}:{model}", agent.plain_entry));
        *agent = Candidate::new(config.agent(&entry)?, true);
        self.is_changed = true;
        Ok(())
    }
}
