//! What is served at which path, and how far a caller may shape a run.

use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::fault::{Code, Fault};
use crate::config::unknown;
use crate::host::{Arguments, Kind, Operation, Parameter, Request};
use crate::model::a2a::{KEEPS_CONTEXTS, Part, Version};
use crate::model::{AgentSpec, Budget, Choice, Gate, GateKind};

/// What a message to the team starts if it names no workflow.
const USUAL_WORKFLOW: &str = "ask";
/// The names under which a caller may choose a workflow.
const SELECTORS: [&str; 3] = ["workflow", "skill", "skillId"];
/// These are the operator's to set.
const LIMITS: [&str; 3] = ["max_calls", "max_cost", "timeout"];
const GOOD_AT: f64 = 0.5;

pub struct Offer {
    pub name: String,
    pub agents: Vec<AgentSpec>,
    pub moderator: AgentSpec,
    pub workflows: Vec<Operation>,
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
    Workflow(&'a Operation),
}

/// A run that a message asks for.
pub struct Order {
    /// All but its text.
    pub request: Request,
    pub text: Option<String>,
}

impl Offer {
    pub fn endpoints(&self) -> impl Iterator<Item = Endpoint<'_>> {
        let agents = self.agents.iter().enumerate().map(|(index, agent)| Endpoint::Agent(index, agent));
        [Endpoint::Team].into_iter().chain(agents).chain(self.workflows.iter().map(Endpoint::Workflow))
    }

    /// Each thing that the operator has allowed.
    pub fn terms(&self) -> Vec<String> {
        let agents = self.agents.iter().chain([&self.moderator]).map(|agent| agent.entry.clone());
        let workflows = self.workflows.iter().map(|workflow| format!("--workflow {}", workflow.command));
        agents.chain(workflows).chain(self.edit.then(|| "--edit".to_owned())).collect()
    }

    /// With no slash at its end, so the team's is empty.
    pub fn path(&self, endpoint: Endpoint) -> String {
        let slug =
            |agent: &AgentSpec| agent.id.replace(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c), "-");
        match endpoint {
            Endpoint::Team => String::new(),
            Endpoint::Workflow(workflow) => format!("/workflows/{}", workflow.command),
            Endpoint::Agent(index, agent) if self.agents[..index].iter().any(|other| slug(other) == slug(agent)) => {
                format!("/agents/{}~{}", slug(agent), index + 1)
            }
            Endpoint::Agent(_, agent) => format!("/agents/{}", slug(agent)),
        }
    }

    /// One card has the fields of both versions, and each client finds its own.
    pub fn card(&self, endpoint: Endpoint, base: &str) -> Value {
        let skill = |workflow: &Operation| {
            let options =
                workflow.parameters.iter().filter(|parameter| is_callers(parameter) && parameter.flag.is_some());
            let options = options.map(|parameter| format!(", {}", parameter.name)).collect::<String>();
            let description =
                format!("{}. Metadata: workflow = \"{}\", auto{options}", workflow.about, workflow.command);
            json!({"id": workflow.command, "name": workflow.command, "description": description, "tags": [workflow.command]})
        };
        let (name, description, skills) = match endpoint {
            Endpoint::Team => {
                let agents = self.endpoints().filter_map(|endpoint| match endpoint {
                    Endpoint::Agent(_, agent) => Some(format!("{} at {base}{}", agent.name, self.path(endpoint))),
                    _ => None,
                });
                let description = format!("A team of AI coding agents: {}", agents.collect::<Vec<_>>().join(", "));
                (self.name.clone(), description, self.workflows.iter().map(skill).collect())
            }
            Endpoint::Workflow(workflow) => {
                (format!("{}: {}", self.name, workflow.command), workflow.about.clone(), vec![skill(workflow)])
            }
            Endpoint::Agent(_, agent) => {
                let strengths =
                    agent.tags.iter().filter(|&(_, &weight)| weight >= GOOD_AT).map(|(tag, _)| tag.as_str());
                let tags: Vec<&str> = ["coding"].into_iter().chain(strengths).collect();
                let about = if self.edit { "Answers, and may change the project's files" } else { "Answers questions" };
                let skill = json!({"id": "answer", "name": "answer", "description": about, "tags": tags});
                (agent.name.clone(), format!("An AI coding agent ({}), served by magui", agent.cli_name()), vec![skill])
            }
        };
        let url = format!("{base}{}/", self.path(endpoint));
        let interface =
            |version: Version| json!({"url": url, "protocolBinding": "JSONRPC", "protocolVersion": version.number()});
        let keeps_contexts = json!({"uri": KEEPS_CONTEXTS, "description": "A context remembers its earlier messages"});
        json!({
            "name": name, "description": description, "version": env!("CARGO_PKG_VERSION"), "skills": skills,
            "url": url, "preferredTransport": "JSONRPC", "protocolVersion": "0.3.0",
            "supportedInterfaces": Version::iter().map(interface).collect::<Value>(),
            "capabilities": {"streaming": true, "pushNotifications": false, "extensions": [keeps_contexts]},
            "defaultInputModes": ["text/plain", "application/json"], "defaultOutputModes": ["text/plain", "application/json"],
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer", "httpAuthSecurityScheme": {"scheme": "bearer"}}},
            "security": [{"bearer": []}], "securityRequirements": [{"schemes": {"bearer": {}}}],
        })
    }

    pub fn order(
        &self,
        endpoint: Endpoint,
        parts: &[Part],
        metadata: Arguments,
        context: &str,
    ) -> Result<Order, Fault> {
        let is_auto = metadata.get("auto") == Some(&Value::Bool(true));
        let mut order = match endpoint {
            Endpoint::Agent(_, agent) => {
                // Under a prefix, so that no caller can name one of the operator's own sessions.
                let request = Request::new("send").argument(&agent.entry).option("session", format!("a2a/{context}"));
                let request = if self.edit { request.flag("edit").attended(!is_auto) } else { request };
                Order { request, text: Some(words(parts, true)) }
            }
            _ => self.workflow_order(endpoint, parts, metadata)?,
        };
        if order.text.as_ref().is_some_and(|text| text.trim().is_empty()) {
            return Err(Code::InvalidParams.because("the message has no text"));
        }
        let Budget { calls, cost_usd } = self.budget;
        for (flag, limit) in [("max-calls", calls.map(f64::from)), ("max-cost", cost_usd), ("timeout", self.timeout)] {
            order.request = limit.into_iter().fold(order.request, |request, limit| request.option(flag, limit));
        }
        Ok(order)
    }

    fn workflow_order(&self, endpoint: Endpoint, parts: &[Part], mut options: Arguments) -> Result<Order, Fault> {
        let data = parts.iter().filter_map(|part| if let Part::Data(data) = part { data.as_object() } else { None });
        let data: Arguments = data.flatten().map(|(name, value)| (name.clone(), value.clone())).collect();
        options.extend(data.clone());
        let chosen = SELECTORS.iter().find_map(|name| options.get(*name)?.as_str()).unwrap_or(USUAL_WORKFLOW);
        let workflow = match endpoint {
            Endpoint::Workflow(workflow) => workflow,
            _ => (self.workflows.iter().find(|workflow| workflow.command == chosen.replace('_', "-")))
                .ok_or_else(|| unknown("workflow", chosen, self.workflows.iter().map(|workflow| &workflow.command)))?,
        };
        // The one gate of `ask` is for follow-ups, and here those are new tasks in the same context.
        let attended = !options.get("auto").and_then(Value::as_bool).unwrap_or(workflow.command == "ask");
        // Metadata may be about anything. A data part is meant for this workflow.
        options.retain(|name, _| {
            workflow.parameter(name).is_some()
                || data.contains_key(name) && name != "auto" && !SELECTORS.contains(&&**name)
        });

        let mut own = workflow.clone();
        own.parameters.retain(|parameter| parameter.flag.is_some());
        let subject = workflow.parameters.iter().find(|parameter| parameter.flag.is_none());
        let given = subject.and_then(|subject| subject.words(&options.remove(&subject.name)?).ok()?.pop());
        for (name, value) in &mut options {
            let Some(parameter) = own.parameter(name).filter(|parameter| is_callers(parameter)) else {
                let open = own.parameters.iter().filter(|parameter| is_callers(parameter));
                return Err(unknown("option", name, open.map(|parameter| &parameter.name)).into());
            };
            if parameter.names_agents {
                *value = self.entries(&parameter.words(value)?.join(","))?.into();
            }
        }
        let roster = self.agents.iter().map(|agent| agent.entry.as_str()).collect::<Vec<_>>().join(",");
        for (name, served) in [("agents", &roster), ("moderator", &self.moderator.entry)] {
            let is_chosen = options.contains_key(name) || name == "moderator" && options.contains_key("judge");
            if own.parameter(name).is_some() && !is_chosen {
                options.insert(name.to_owned(), served.as_str().into());
            }
        }
        let text = subject.map(|_| given.unwrap_or_else(|| words(parts, false)));
        Ok(Order { request: own.request(&options)?.attended(attended), text })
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
        | GateKind::Question { .. } => choice != Choice::Allow || may_edit,
        GateKind::Budget => choice != Choice::Allow,
        GateKind::LongTurn { .. } => choice == Choice::Refuse,
    }
}

/// Never a path or a command, and of the switches only those that give a run no more rights.
fn is_callers(parameter: &Parameter) -> bool {
    match parameter.kind {
        Kind::Boolean => parameter.name.starts_with("no_") || parameter.name == "rank",
        Kind::Integer | Kind::Number => !LIMITS.contains(&&*parameter.name),
        Kind::String => parameter.names_agents,
    }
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
