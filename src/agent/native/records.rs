//! The files in which claude, codex and gemini keep their conversations. They are only ever read.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::Value;

use crate::agent::Site;
use crate::agent::protocol::{Lenient, readable};
use crate::model::{Cli, Failure, Usage};

const UUID_LENGTH: usize = 36;
/// Enough of an id to name one conversation.
const SHORTEST_ID: usize = 24;

pub struct Records {
    cli: Cli,
    path: PathBuf,
    pub id: String,
}

#[derive(Clone, PartialEq)]
pub struct Ending {
    pub answer: Result<String, Failure>,
    pub usage: Usage,
    pub tools: Vec<String>,
}

impl Records {
    /// For codex, `id` may be only the start of the id.
    pub fn find(cli: Cli, site: &Site, id: &str) -> Option<Self> {
        let home = |variable, usual: &str| {
            site.variable(variable).map(Path::to_owned).or_else(|| Some(site.variable("HOME")?.join(usual)))
        };
        let (root, levels, part) = match cli {
            _ if id.len() < SHORTEST_ID => return None,
            Cli::Claude => (home("CLAUDE_CONFIG_DIR", ".claude")?.join("projects"), 1, id),
            Cli::Codex => (home("CODEX_HOME", ".codex")?.join("sessions"), 3, id),
            _ => (home("GEMINI_CLI_HOME", "")?.join(".gemini/tmp"), 2, id.get(..8)?),
        };
        let path = newest(&root, levels, part)?;
        let name = path.file_stem()?.to_str()?;
        let id = if cli == Cli::Codex { name.get(name.find(id)?..)?.get(..UUID_LENGTH)? } else { id };
        Some(Self { cli, id: id.to_owned(), path })
    }

    pub fn length(&self) -> u64 {
        self.path.metadata().map_or(0, |file| file.len())
    }

    /// How the first turn past that many bytes ended, once it has.
    pub fn turn_from(&self, offset: u64) -> Option<Ending> {
        let mut file = File::open(&self.path).ok()?;
        file.seek(SeekFrom::Start(offset)).ok()?;
        let records = BufReader::new(file)
            .split(b'\n')
            .map_while(Result::ok)
            .filter_map(|line| serde_json::from_slice(&line).ok());
        match self.cli {
            Cli::Claude => claude(records),
            Cli::Codex => codex(records),
            _ => gemini(records),
        }
    }
}

/// The last changed `.jsonl` file that many folders down whose name has the part.
fn newest(dir: &Path, levels: usize, part: &str) -> Option<PathBuf> {
    let entries = fs::read_dir(dir).ok()?.flatten().map(|entry| entry.path());
    let is_it = |path: &PathBuf| {
        path.file_name()
            .and_then(|name| name.to_str())
            .is_some_and(|name| name.contains(part) && name.ends_with(".jsonl"))
    };
    let found =
        entries.filter_map(|path| if levels == 0 { Some(path).filter(is_it) } else { newest(&path, levels - 1, part) });
    found.max_by_key(|path| path.metadata().and_then(|file| file.modified()).ok())
}

fn claude(records: impl Iterator<Item = Value>) -> Option<Ending> {
    // One record for each block of a message.
    let (mut messages, mut tools) = (IndexMap::<String, (Value, String)>::new(), vec![]);
    let own = records.take_while(|record| record["subtype"] != "turn_duration");
    for record in own.filter(|record| record["type"] == "assistant" && record["isSidechain"] != true) {
        let blocks = record["message"]["content"].items();
        tools.extend(
            blocks.iter().filter(|block| block["type"] == "tool_use").map(|block| block["name"].text().to_owned()),
        );
        let (last, text) = messages.entry(record["message"]["id"].text().to_owned()).or_default();
        text.extend(blocks.iter().map(|block| block["text"].text()));
        *last = record;
    }
    let mut usage = Usage::default();
    for used in messages.values().map(|(record, _)| &record["message"]["usage"]) {
        let input = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"]
            .iter()
            .map(|key| used[key].count())
            .sum();
        usage += Usage::reported(input, used["output_tokens"].count(), None);
    }
    let (_, (last, text)) = messages.pop()?;
    let answer = match last["message"]["stop_reason"].text() {
        _ if last["isApiErrorMessage"] == true => Err(Failure::from_words(text)),
        "end_turn" | "stop_sequence" if !text.is_empty() => Ok(text),
        reason @ ("max_tokens" | "refusal") => Err(Failure::other(format!("the answer was cut short ({reason})"))),
        _ => return None,
    };
    Some(Ending { answer, usage, tools })
}

fn codex(records: impl Iterator<Item = Value>) -> Option<Ending> {
    let (mut usage, mut tools) = (Usage::default(), vec![]);
    for record in records {
        let event = &record["payload"];
        let answer = match event["type"].text() {
            "token_count" => {
                let used = &event["info"]["last_token_usage"];
                usage += Usage::reported(used["input_tokens"].count(), used["output_tokens"].count(), None);
                continue;
            }
            "function_call" | "custom_tool_call" => {
                tools.push(event["name"].text().to_owned());
                continue;
            }
            "turn_aborted" => Err(Failure::other("its turn was interrupted")),
            "task_complete" if event["error"].is_object() => {
                Err(Failure::from_words(readable(event["error"]["message"].text())))
            }
            "task_complete" => Ok(event["last_agent_message"].text().to_owned()),
            _ => continue,
        };
        return Some(Ending { answer, usage, tools });
    }
    None
}

fn gemini(records: impl Iterator<Item = Value>) -> Option<Ending> {
    // A record is written again, under the same id, each time that it grows.
    let by_id: IndexMap<String, Value> =
        records.filter_map(|record| Some((record["id"].as_str()?.to_owned(), record))).collect();
    let (mut usage, mut tools, mut answer) = (Usage::default(), vec![], None);
    for record in by_id.values().skip_while(|record| record["type"] != "user") {
        let calls = record["toolCalls"].items();
        let content = record["content"]
            .as_str()
            .map_or_else(|| record["content"].items().iter().map(|part| part["text"].text()).collect(), str::to_owned);
        usage += Usage::reported(record["tokens"]["input"].count(), record["tokens"]["output"].count(), None);
        tools.extend(calls.iter().map(|call| call["name"].text().to_owned()));
        match record["type"].text() {
            "gemini" => answer = calls.is_empty().then_some(Ok(content)),
            "error" => answer = Some(Err(Failure::from_words(readable(&content)))),
            "info" if content.contains("cancelled") => answer = Some(Err(Failure::other("its turn was interrupted"))),
            _ => {}
        }
    }
    Some(Ending { answer: answer?, usage, tools })
}
