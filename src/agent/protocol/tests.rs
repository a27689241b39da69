//! The decoders against recordings of the real CLIs.

use futures_util::future::LocalBoxFuture;
use serde_json::{Value, json};

use super::acp::{Acp, Dialect, ModelChoice};
use super::claude::Claude;
use super::codex::Codex;
use super::codex_exec::CodexExec;
use super::gemini::Gemini;
use super::{Effect, Out, Protocol};
use crate::agent::{Listener, Reply};
use crate::model::{Activity, Cause, Failure, Question, Tokens, ToolStatus};

fn recording(name: &str) -> Vec<Value> {
    let path = format!("{}/tests/rig/recordings/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

struct Nobody;

impl Listener for Nobody {
    fn show(&self, _: &Activity) {}
    fn heard(&self) {}
    fn delegated(&self) {}
    fn warn(&self, _: &str) {}

    fn permit(&self, _: String) -> LocalBoxFuture<'_, bool> {
        Box::pin(async { false })
    }

    fn ask(&self, _: Question) -> LocalBoxFuture<'_, Option<String>> {
        Box::pin(async { None })
    }

    fn accepts_silence(&self, _: &Reply) -> bool {
        false
    }
}

/// Each turn that the messages end.
fn turns(protocol: &mut dyn Protocol, messages: Vec<Value>) -> Vec<(Reply, Result<(), Failure>)> {
    let (mut turns, mut reply) = (vec![], Reply::default());
    let mut out = Out::default();
    messages.iter().for_each(|message| protocol.receive(message, &mut out));
    for effect in out.effects {
        if let Some(Effect::End(ending)) = reply.apply(effect, "/tmp/demo", &Nobody).unwrap() {
            turns.push((std::mem::take(&mut reply), ending));
        }
    }
    turns
}

fn one_shots() -> [(&'static str, Box<dyn Protocol>); 3] {
    [
        ("claude", Box::new(Claude::new(false, false))),
        ("codex", Box::new(CodexExec::new(false))),
        ("gemini", Box::new(Gemini::default())),
    ]
}

#[test]
fn a_remark_before_a_tool_call_is_no_part_of_the_answer() {
    for (name, mut protocol) in one_shots() {
        let (reply, ending) = turns(&mut *protocol, recording(&format!("{name}-tool"))).remove(0);
        assert_eq!((reply.answer().as_str(), ending), ("The write call came back.", Ok(())), "{name}");
        let call = reply.tools.into_calls().remove(0);
        assert!(call.title.ends_with(" out.txt") && call.status == ToolStatus::Ok, "{name}: {call:?}");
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
    let mut acp = Acp::new(Dialect::Standard, "/", None, ModelChoice::Made);
    acp.prompt("answer", "hello", &[], &mut Out::default());
    let turns = turns(&mut acp, vec![json!({"id": 1, "result": {"stopReason": "max_tokens"}})]);
    assert_eq!(turns[0].1, Err(Failure::other("the answer was cut short (max_tokens)")));
}

#[test]
fn codex_gets_no_prompt_unless_it_confirms_its_sandbox() {
    let mut codex = Codex::new(json!({}), "readOnly", None);
    codex.open(&mut Out::default());
    let started = json!({"id": 4, "result": {"thread": {"id": "t"}, "sandbox": {"type": "dangerFullAccess"}}});
    let turns = turns(&mut codex, vec![json!({"id": 1, "result": {}}), json!({"id": 3, "result": {}}), started]);
    assert!(turns[0].1.as_ref().unwrap_err().message.contains("sandbox"));
}

type Decoder = fn() -> Box<dyn Protocol>;

/// Each decoder, with each recording of a CLI that speaks to it.
fn every_stream() -> Vec<(String, Decoder, Vec<u8>)> {
    let acp: Decoder = || Box::new(Acp::new(Dialect::Standard, "/", None, ModelChoice::Made));
    let decoders: [(&str, Decoder); 11] = [
        ("claude-tool", || Box::new(Claude::new(false, false))),
        ("claude-session", || Box::new(Claude::new(true, false))),
        ("codex-tool", || Box::new(CodexExec::new(false))),
        ("codex-session", || Box::new(Codex::new(json!({}), "readOnly", None))),
        ("gemini-tool", || Box::new(Gemini::default())),
        ("copilot-tool", || Box::new(super::copilot::Copilot::new(String::new(), &Value::Null))),
        ("pi-session", || Box::new(super::pi::Pi::default())),
        ("gemini-session", acp),
        ("opencode-session", acp),
        ("qwen-session", acp),
        ("kimi-session", acp),
    ];
    let stream = |name: &str| {
        // The recording numbers its requests in its own way.
        let handshake =
            [1, 3].map(|id| json!({"id": id, "result": {}})).into_iter().filter(|_| name == "codex-session");
        let received = handshake.chain(recording(name)).filter(|line| line.get("sent").is_none());
        received.flat_map(|line| format!("{}\n", line.get("received").unwrap_or(&line)).into_bytes()).collect()
    };
    decoders.into_iter().map(|(name, decoder)| (name.to_owned(), decoder, stream(name))).collect()
}

fn effects<'a>(mut protocol: Box<dyn Protocol>, pieces: impl Iterator<Item = &'a [u8]>) -> Vec<Effect> {
    let (mut lines, mut buffer, mut out) = (crate::agent::connection::lines(), bytes::BytesMut::new(), Out::default());
    protocol.open(&mut out);
    protocol.prompt("answer", "hello", &[], &mut out);
    out.effects.clear();
    for piece in pieces {
        buffer.extend_from_slice(piece);
        while let Some(line) = tokio_util::codec::Decoder::decode(&mut lines, &mut buffer).unwrap() {
            serde_json::from_slice(&line).into_iter().for_each(|message| protocol.receive(&message, &mut out));
        }
    }
    out.effects
}

#[test]
fn any_split_of_the_bytes_gives_the_same_effects() {
    let mut random = fastrand::Rng::with_seed(1);
    for (name, decoder, stream) in every_stream() {
        let whole = effects(decoder(), [&stream[..]].into_iter());
        assert!(!whole.is_empty(), "{name}");
        for longest in [1, 7, 300, 5000] {
            let mut rest = &stream[..];
            let pieces = std::iter::from_fn(|| rest.split_off(..random.usize(1..=longest).min(rest.len().max(1))));
            assert_eq!(effects(decoder(), pieces), whole, "{name}");
        }
    }
}

#[test]
fn a_message_with_any_value_of_the_wrong_kind_costs_only_that_message() {
    let mut random = fastrand::Rng::with_seed(1);
    let odd = [json!(null), json!(-1), json!(u64::MAX), json!(1e308), json!(""), json!([]), json!([null]), json!({})];
    for (name, decoder, stream) in every_stream() {
        let messages: Vec<Value> =
            serde_json::Deserializer::from_slice(&stream).into_iter().map(Result::unwrap).collect();
        for _ in 0..crate::model::fuzz::cases() / 20 {
            let (mut protocol, mut out) = (decoder(), Out::default());
            protocol.open(&mut out);
            for mut message in messages.iter().cloned() {
                let mut value = &mut message;
                while value.as_object().is_some_and(|fields| !fields.is_empty()) && random.u8(..8) > 0 {
                    let fields = value.as_object_mut().unwrap();
                    let index = random.usize(..fields.len());
                    value = fields.values_mut().nth(index).unwrap();
                }
                *value = odd[random.usize(..odd.len())].clone();
                protocol.receive(&message, &mut out);
            }
            let mut usage = crate::model::Usage::default();
            out.effects.iter().for_each(|effect| {
                if let Effect::Usage(more) = effect {
                    usage += *more
                }
            });
            assert!(usage.cost_usd.is_none_or(|cost| cost >= 0.0), "{name}");
        }
    }
}
