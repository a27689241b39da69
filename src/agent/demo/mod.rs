//! Scripted agents for `--demo`. Each is a real process that speaks the Agent Client Protocol; no model is called.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufRead, Write};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::{AgentSpec, Driver, text};

/// The hidden subcommand that runs `serve`.
pub const SUBCOMMAND: &str = "demo-agent";
const PANEL: [(&str, &str); 3] = [("ada", "Ada"), ("bo", "Bo"), ("cy", "Cy")];
/// The part whose lines an agent speaks where it has none of its own.
const FALLBACK_PART: &str = "all";

#[derive(Deserialize)]
pub struct Play {
    pub scene: Scene,
    #[serde(flatten)]
    parts: HashMap<String, Part>,
}

/// What the agents are asked, and the project that they find.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Scene {
    pub task: String,
    pub test: String,
    pub files: HashMap<String, String>,
}

#[derive(Deserialize)]
struct Part {
    /// Milliseconds between words.
    pace: Option<u64>,
    steps: HashMap<String, Lines>,
}

#[derive(Deserialize)]
struct Lines {
    retry: Option<String>,
    thinking: Option<String>,
    tool: Option<String>,
    #[serde(default)]
    writes: BTreeMap<String, String>,
    text: String,
}

impl Play {
    pub fn named(workflow: &str) -> Self {
        let script = match workflow {
            "fix" => include_str!("plays/fix.toml"),
            "collab" => include_str!("plays/collab.toml"),
            _ => include_str!("plays/round-table.toml"),
        };
        toml::from_str(script).expect("the tests play every script")
    }
}

/// The panel and its moderator. They speak at a human pace only when someone is `watching`.
pub fn cast(magui: &str, play: &str, watching: bool) -> (Vec<AgentSpec>, AgentSpec) {
    let agent = |(id, name): (&str, &str)| {
        let command = [magui, SUBCOMMAND, play, id].into_iter().chain(watching.then_some("--paced"));
        AgentSpec::new(id, name, Driver::Demo, command.map(str::to_owned).collect())
    };
    (PANEL.map(agent).into(), agent(("mo", "Mo")))
}

pub fn serve(play: &str, id: &str, paced: bool, input: impl BufRead, output: impl Write) -> io::Result<()> {
    let mut play = Play::named(play);
    let parts: Vec<Part> = [id, FALLBACK_PART].iter().filter_map(|&name| play.parts.remove(name)).collect();
    let pace = if paced { parts.iter().find_map(|part| part.pace) } else { None };
    let mut actor = Actor { output, beat: Duration::from_millis(pace.unwrap_or(0)) };
    for line in input.lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let result = match request["method"].as_str() {
            Some("initialize") => json!({"protocolVersion": 1, "agentCapabilities": {"loadSession": true}}),
            Some("session/prompt") => actor.perform(&parts, &request["params"])?,
            _ => json!({"sessionId": "demo"}),
        };
        writeln!(actor.output, "{}", json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))?;
    }
    Ok(())
}

struct Actor<W> {
    output: W,
    beat: Duration,
}

impl<W: Write> Actor<W> {
    fn perform(&mut self, parts: &[Part], params: &Value) -> io::Result<Value> {
        let step = params["_meta"]["magui/step"].as_str().unwrap_or_default();
        let prompt = params["prompt"][0]["text"].as_str().unwrap_or_default();
        let kind = step.split('/').next().unwrap_or(step);
        let lines = parts
            .iter()
            .find_map(|part| part.steps.get(step).or(part.steps.get(kind)))
            .ok_or(io::ErrorKind::NotFound)?;
        let tagged = |tag: &str| {
            Some(text::one_line(prompt.rsplit_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0, 90))
        };

        if let Some(reason) = &lines.retry {
            self.say("agent_thought_chunk", &format!("[Retry 1/3] {reason}"), 25)?;
        }
        for word in lines.thinking.iter().flat_map(|thinking| thinking.split_inclusive(' ')) {
            self.say("agent_thought_chunk", word, 1)?;
        }
        if let Some(title) = &lines.tool {
            self.update(json!({"sessionUpdate": "tool_call", "toolCallId": step, "title": title}), 12)?;
            let edits = lines.writes.iter().map(|(path, text)| {
                json!({"type": "diff", "path": path, "oldText": std::fs::read_to_string(path).ok(), "newText": text})
            });
            let content: Vec<Value> = edits.collect();
            let ending = json!({"sessionUpdate": "tool_call_update", "toolCallId": step, "status": "completed", "content": content});
            self.update(ending, 0)?;
        }
        lines.writes.iter().try_for_each(|(path, text)| std::fs::write(path, text))?;
        let steered = match tagged("steering") {
            Some(steer) if kind == "round" => Some(format!("> On \"{steer}\": noted.\n\n")),
            _ => None,
        };
        let text =
            steered.unwrap_or_default() + &lines.text.trim().replace("{topic}", &tagged("topic").unwrap_or_default());
        let (spoken, data) = text.split_at(text.find("```json").unwrap_or(text.len()));
        for word in spoken.split_inclusive(' ').chain([data]) {
            self.say("agent_message_chunk", word, 1)?;
        }
        Ok(json!({"stopReason": "end_turn"}))
    }

    fn say(&mut self, kind: &str, text: &str, beats: u32) -> io::Result<()> {
        self.update(json!({"sessionUpdate": kind, "content": {"type": "text", "text": text}}), beats)
    }

    fn update(&mut self, update: Value, beats: u32) -> io::Result<()> {
        let params = json!({"sessionId": "demo", "update": update});
        writeln!(self.output, "{}", json!({"jsonrpc": "2.0", "method": "session/update", "params": params}))?;
        std::thread::sleep(self.beat * beats);
        Ok(())
    }
}
