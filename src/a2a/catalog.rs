//! What is served at which path, and how far a caller may shape a run.

use serde_json::Value;

use super::card::{Card, Skill};
use super::fault::{Code, Fault};
use super::request::RunRequest;
use crate::app::{Arguments, Schema};
use crate::config::unknown;
use crate::model::a2a::Part;
use crate::model::{AgentSpec, Budget, Choice, Gate, GateKind};
use crate::workflow::{self, Definition, RemoteField, send};

/// What a message to the team starts if it names no workflow.
const DEFAULT_WORKFLOW: &str = "ask";
/// The names under which a caller may choose a workflow.
const SELECTORS: [&str; 3] = ["workflow", "skill", "skillId"];
const GOOD_AT: f64 = 0.5;

pub struct Catalog {
    pub name: String,
    pub agents: Vec<AgentSpec>,
    pub moderator: AgentSpec,
    pub workflows: Vec<&'static Definition>,
    /// Agents may change files, and callers may grant what they ask for.
    pub edit: bool,
    pub budget: Budget,
    /// The deadline for a turn, if the operator gave one.
    pub timeout: Option<f64>,
}

#[derive(Clone, Copy)]
pub enum Endpoint<'a> {
    Team,
    Agent(usize, &'a AgentSpec),
    Workflow(&'static Definition),
}

/// A run that a message asks for.
pub struct Submission {
    /// All but its text.
    pub request: RunRequest,
    pub text: Option<String>,
}

impl Catalog {
    pub fn endpoints(&self) -> impl Iterator<Item = Endpoint<'_>> {
        let agents = self.agents.iter().enumerate().map(|(index, agent)| Endpoint::Agent(index, agent));
        [Endpoint::Team].into_iter().chain(agents).chain(self.workflows.iter().copied().map(Endpoint::Workflow))
    }

    /// Each thing that the operator has allowed.
    pub fn terms(&self) -> Vec<String> {
        let agents = self.agents.iter().chain([&self.moderator]).map(|agent| agent.entry.clone());
        let workflows = self.workflows.iter().map(|workflow| format!("--workflow {}", workflow.name));
        agents.chain(workflows).chain(self.edit.then(|| "--edit".to_owned())).collect()
    }

    /// With no slash at its end, so the team's is empty.
    pub fn path(&self, endpoint: Endpoint) -> String {
        let slug =
            |agent: &AgentSpec| agent.id.replace(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c), "-");
        match endpoint {
            Endpoint::Team => String::new(),
            Endpoint::Workflow(workflow) => format!("/workflows/{}", workflow.name),
            Endpoint::Agent(index, agent) if self.agents[..index].iter().any(|other| slug(other) == slug(agent)) => {
                format!("/agents/{}~{}", slug(agent), index + 1)
            }
            Endpoint::Agent(_, agent) => format!("/agents/{}", slug(agent)),
        }
    }

    pub fn card(&self, endpoint: Endpoint, base: &str) -> Card {
        let skill = |workflow: &Definition| {
            let options: String = remote_fields(workflow).iter().map(|field| format!(", {}", field.name())).collect();
            let description = format!("{}. Metadata: workflow = \"{}\", auto{options}", workflow.about, workflow.name);
            Skill { id: workflow.name, name: workflow.name, description, tags: vec![workflow.name.to_owned()] }
        };
        let (name, description, skills) = match endpoint {
            Endpoint::Team => {
                let agents = self.endpoints().filter_map(|endpoint| match endpoint {
                    Endpoint::Agent(_, agent) => Some(format!("{} at {base}{}", agent.name, self.path(endpoint))),
                    _ => None,
                });
                let description = format!("A team of AI coding agents: {}", agents.collect::<Vec<_>>().join(", "));
                (self.name.clone(), description, self.workflows.iter().copied().map(skill).collect())
            }
            Endpoint::Workflow(workflow) => {
                (format!("{}: {}", self.name, workflow.name), workflow.about.to_owned(), vec![skill(workflow)])
            }
            Endpoint::Agent(_, agent) => {
                let strengths =
                    agent.tags.iter().filter(|&(_, &weight)| weight >= GOOD_AT).map(|(tag, _)| tag.as_str());
                let tags = ["coding"].into_iter().chain(strengths).map(str::to_owned).collect();
                let about = if self.edit { "Answers, and may change the project's files" } else { "Answers questions" };
                let skill = Skill { id: "answer", name: "answer", description: about.to_owned(), tags };
                (agent.name.clone(), format!("An AI coding agent ({}), served by magui", agent.cli_name()), vec![skill])
            }
        };
        Card::new(name, description, skills, format!("{base}{}/", self.path(endpoint)))
    }

    pub fn submission(
        &self,
        endpoint: Endpoint,
        parts: &[Part],
        metadata: Arguments,
        context: &str,
    ) -> Result<Submission, Fault> {
        let is_auto = metadata.get("auto") == Some(&Value::Bool(true));
        let mut submission = match endpoint {
            Endpoint::Agent(_, agent) => {
                // Under a prefix, so that no caller can name one of the operator's own sessions.
                let session = format!("a2a/{context}");
                let arguments = [
                    ("agent", Value::from(agent.entry.as_str())),
                    ("session", session.into()),
                    ("edit", self.edit.into()),
                ];
                let request = RunRequest {
                    workflow: send::NAME.to_owned(),
                    arguments: arguments.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
                    attended: self.edit && !is_auto,
                };
                Submission { request, text: Some(words(parts, true)) }
            }
            _ => self.workflow_submission(endpoint, parts, metadata)?,
        };
        if submission.text.as_ref().is_some_and(|text| text.trim().is_empty()) {
            return Err(Code::InvalidParams.because("the message has no text"));
        }
        let Budget { calls, cost_usd, on_limit } = self.budget;
        for (name, limit) in [
            ("max_calls", Value::from(calls)),
            ("max_cost", cost_usd.into()),
            ("on_limit", serde_json::json!(on_limit)),
            ("timeout", self.timeout.into()),
        ] {
            submission.request.arguments.insert(name.to_owned(), limit);
        }
        Ok(submission)
    }

    fn workflow_submission(
        &self,
        endpoint: Endpoint,
        parts: &[Part],
        mut options: Arguments,
    ) -> Result<Submission, Fault> {
        let data = parts.iter().filter_map(|part| if let Part::Data(data) = part { data.as_object() } else { None });
        let data: Arguments = data.flatten().map(|(name, value)| (name.clone(), value.clone())).collect();
        options.extend(data.clone());
        let chosen = SELECTORS.iter().find_map(|name| options.get(*name)?.as_str()).unwrap_or(DEFAULT_WORKFLOW);
        let workflow = match endpoint {
            Endpoint::Workflow(workflow) => workflow,
            _ => (self.workflows.iter().copied().find(|workflow| workflow.name == chosen.replace('_', "-")))
                .ok_or_else(|| unknown("workflow", chosen, self.workflows.iter().map(|workflow| workflow.name)))?,
        };
        let (_, interface) =
            workflow::public().find(|(one, _)| one.name == workflow.name).expect("only public workflows are served");
        let schema = Schema::of_workflow(workflow, interface);
        let attended = match options.get("auto").and_then(Value::as_bool) {
            Some(is_auto) => !is_auto,
            None => workflow.remote.as_ref().is_some_and(|remote| remote.attended),
        };
        // Metadata may be about anything. A data part is meant for this workflow.
        options.retain(|name, _| {
            schema.has(name) || data.contains_key(name) && name != "auto" && !SELECTORS.contains(&&**name)
        });

        let text = workflow.subject.map(|subject| {
            let given =
                options.remove(subject.parameter()).and_then(|value| schema.coerce(subject.parameter(), &value).ok());
            given.as_ref().and_then(Value::as_str).map_or_else(|| words(parts, false), str::to_owned)
        });
        let mut arguments = self.allowed(&options, remote_fields(workflow), &schema)?;
        if !arguments.contains_key("agents") {
            arguments.insert("agents".to_owned(), self.agents.iter().map(|agent| agent.entry.as_str()).collect());
        }
        if !arguments.contains_key("moderator") && !arguments.contains_key("judge") {
            arguments.insert("moderator".to_owned(), self.moderator.entry.as_str().into());
        }
        Ok(Submission { request: RunRequest { workflow: workflow.name.to_owned(), arguments, attended }, text })
    }

    /// The caller's options as arguments. It refuses any that is not one of the fields, or names an agent that is not served.
    fn allowed(&self, options: &Arguments, fields: &[RemoteField], schema: &Schema) -> Result<Arguments, Fault> {
        let mut arguments = Arguments::new();
        for (name, value) in options {
            let field = fields.iter().find(|field| field.name() == name);
            let field = field.ok_or_else(|| unknown("option", name, fields.iter().map(|field| field.name())))?;
            let value = schema.coerce(name, value)?;
            let value = match field {
                RemoteField::Value(_) => value,
                RemoteField::Agents(_) => {
                    let ids = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
                    let ids: Vec<&str> = ids.iter().filter_map(Value::as_str).collect();
                    self.entries(&ids.join(","))?.into()
                }
            };
            arguments.insert(name.clone(), value);
        }
        Ok(arguments)
    }

    /// The roster entries of served agents, from their ids.
    fn entries(&self, ids: &str) -> Result<String, Fault> {
        let entry = |id: &str| {
            let agent = self.agents.iter().find(|agent| agent.id.eq_ignore_ascii_case(id.trim()));
            agent
                .map(|agent| agent.entry.as_str())
                .ok_or_else(|| unknown("agent", id, self.agents.iter().map(|agent| &agent.id)))
        };
        Ok(ids.split(',').map(entry).collect::<Result<Vec<_>, _>>()?.join(","))
    }

    /// The gate as a caller may answer it. Only the operator, with `magui attach`, grants more money, time or rights.
    pub fn narrowed(&self, gate: &Gate) -> Gate {
        let mut gate = gate.clone();
        gate.offers.retain(|&(choice, _)| may_choose(&gate.kind, choice, self.edit));
        gate
    }
}

fn may_choose(kind: &GateKind, choice: Choice, may_edit: bool) -> bool {
    match kind {
        GateKind::Proceed
        | GateKind::Table
        | GateKind::Deliver
        | GateKind::Permission { .. }
        | GateKind::Question { .. } => !choice.allows() || may_edit,
        GateKind::Budget => choice != Choice::Allow,
        GateKind::LongTurn { .. } | GateKind::Sandbox { .. } | GateKind::UsageLimit { .. } => choice == Choice::Refuse,
    }
}

fn remote_fields(workflow: &Definition) -> &'static [RemoteField] {
    workflow.remote.as_ref().map_or(&[], |remote| remote.fields)
}

pub fn words(parts: &[Part], with_data: bool) -> String {
    let texts = parts.iter().filter_map(|part| match part {
        Part::Text(text) => Some(text.clone()),
        Part::Data(data) => (with_data || !data.is_object()).then(|| data.to_string()),
    });
    texts.collect::<Vec<_>>().join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_caller_may_end_a_long_turn_but_not_extend_it() {
        let kind = GateKind::LongTurn { seat: "ann".to_owned() };
        assert!(may_choose(&kind, Choice::Refuse, false));
        assert!(!may_choose(&kind, Choice::Continue, true));
    }
}
