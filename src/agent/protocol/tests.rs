//! The decoders against recordings of the real CLIs.

use serde_json::{Value, json};

use super::acp::Acp;
use super::claude::Claude;
use super::codex::Codex;
use super::codex_exec::CodexExec;
use super::gemini::Gemini;
use super::{Effect, Out, Protocol};
use crate::agent::Reply;
use crate::model::{Cause, Failure, Tokens};

fn recording(name: &str) -> Vec<Value> {
    let path = format!("{}/tests/rig/recordings/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Each turn that the messages end.
fn turns(protocol: &mut dyn Protocol, messages: Vec<Value>) -> Vec<(Reply, Result<(), Failure>)> {
    let (mut turns, mut reply) = (vec![], Reply::default());
    let mut out = Out::default();
    messages.iter().for_each(|message| protocol.receive(message, &mut out));
    for effect in out.effects {
        match effect {
            Effect::Show(activity) => reply.note(&activity).unwrap(),
            Effect::Answer(text) => reply.text = text,
            Effect::Usage(usage) => reply.usage += usage,
            Effect::End(ending) => turns.push((std::mem::take(&mut reply), ending)),
            _ => {}
        }
    }
    turns
}

fn one_shots() -> [(&'static str, Box<dyn Protocol>); 3] {
    [
        ("claude", Box::new(Claude::new(false, false))),
        ("codex", Box::new(CodexExec { resumed: false })),
        ("gemini", Box::new(Gemini::default())),
    ]
}

#[test]
fn the_answer_is_what_follows_the_last_tool_call() {
    for (name, mut protocol) in one_shots() {
        let [(reply, ending)] = &turns(&mut *protocol, recording(&format!("{name}-tool")))[..] else {
            panic!("{name}")
        };
        assert_eq!((reply.text.as_str(), ending), ("The write call came back.", &Ok(())), "{name}");
        assert!(reply.tools[0].ends_with(" /tmp/demo/out.txt"), "{name}: {:?}", reply.tools);
        assert_eq!(reply.usage.tokens, Some(Tokens { input: 240, output: 60 }), "{name}");
    }
}

#[test]
fn a_refused_key_is_a_login_failure_with_no_usage() {
    for (name, mut protocol) in one_shots() {
        let [(reply, ending)] = &turns(&mut *protocol, recording(&format!("{name}-auth-error")))[..] else {
            panic!("{name}")
        };
        assert_eq!(ending.as_ref().unwrap_err().cause, Cause::Login, "{name}");
        assert_eq!(reply.usage.tokens, None, "{name}");
    }
}

#[test]
fn claudes_cost_is_each_turns_own_though_it_reports_a_total() {
    let mut messages: Vec<Value> =
        recording("claude-session").into_iter().map(|mut line| line["received"].take()).collect();
    for message in messages.iter_mut().filter_map(Value::as_object_mut) {
        message.remove("model_usage_since_last_result");
    }
    let costs = |resumed| {
        turns(&mut Claude::new(true, resumed), messages.clone())
            .iter()
            .map(|(reply, _)| reply.usage.cost_usd)
            .collect::<Vec<_>>()
    };
    assert_eq!(costs(false), [Some(0.00108), Some(0.00108)]);
    assert_eq!(costs(true), [None, Some(0.00108)]);
}

#[test]
fn an_answer_that_hit_the_token_limit_is_no_answer() {
    let mut acp = Acp::new("/", None, None);
    acp.prompt("answer", "hello", &mut Out::default());
    let turns = turns(&mut acp, vec![json!({"id": 1, "result": {"stopReason": "max_tokens"}})]);
    assert_eq!(turns[0].1, Err(Failure::other("the answer was cut short (max_tokens)")));
}

#[test]
fn codex_gets_no_prompt_unless_it_confirms_its_sandbox() {
    let mut codex = Codex::new(json!({}), "readOnly");
    codex.open(&mut Out::default());
    let started = json!({"id": 3, "result": {"thread": {"id": "t"}, "sandbox": {"type": "dangerFullAccess"}}});
    let turns = turns(&mut codex, vec![json!({"id": 1, "result": {}}), json!({"id": 2, "result": {}}), started]);
    assert!(turns[0].1.as_ref().unwrap_err().message.contains("sandbox"));
}
