//! The web and the reasoning effort, as each CLI's requests show them.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::rig::{Rig, inside};
use crate::support::{has, lacks, write};

const PAGE: &str = "The words of the page";

/// All that the model was sent in one run.
fn sent(rig: &Rig, agent: &str, flags: &[&str]) -> String {
    let before = rig.requests().len();
    rig.run(&[&["send", agent, "Hello"], flags].concat()).exits(0);
    rig.requests()[before..].iter().map(|request| request.body()).collect()
}

/// `web` and `effort` are what the model is sent only when the flags ask for them.
fn only_when_asked(rig: &Rig, agent: &str, web: &str, (level, effort): (&str, &str)) {
    let usual = sent(rig, agent, &[]);
    let asked = sent(rig, agent, &["--web", "--effort", level]);
    for part in [web, effort] {
        lacks(&usual, part);
        has(&asked, part);
    }
}

/// Returns the page's address.
fn serve_page() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let head = format!("Content-Type: text/plain\r\nContent-Length: {}\r\nConnection: close", PAGE.len());
            let _ = write!(stream, "HTTP/1.1 200 OK\r\n{head}\r\n\r\n{PAGE}");
        }
    });
    address
}

/// Has the model call this tool on a page that the test serves.
fn fetch_with(rig: &Rig, tool: &str, mut input: Value) {
    input["url"] = json!(serve_page());
    let call = json!({"name": tool, "input": input});
    rig.rules(json!([{"contains": "Hello", "tool": call}, {"text": "Read."}]));
}

pub fn edit_settings(rig: &Rig, file: &str, old: &str, new: &str) {
    let settings = std::fs::read_to_string(rig.home(file)).unwrap();
    has(&settings, old);
    write(rig.home(file), settings.replacen(old, new, 1));
}

fn answer(rig: &Rig) {
    rig.rules(json!([{"text": "Hi."}]));
}

#[test]
fn claude_has_the_web_and_the_effort_only_when_asked() {
    inside(|rig| {
        answer(rig);
        only_when_asked(rig, "claude", r#""name":"WebSearch""#, ("low", r#""effort":"low""#));
    });
}

#[test]
fn codex_has_the_web_and_the_effort_only_when_asked() {
    inside(|rig| {
        answer(rig);
        only_when_asked(rig, "codex:gpt-5.5", r#""type":"web_search""#, ("max", r#""effort":"xhigh""#));
    });
}

#[test]
fn gemini_has_the_web_and_the_effort_only_when_asked() {
    inside(|rig| {
        answer(rig);
        only_when_asked(rig, "gemini", r#""name":"google_web_search""#, ("low", r#""thinkingLevel":"LOW""#));
    });
}

fn with_opencode(rig: &Rig) {
    edit_settings(rig, ".config/opencode/opencode.json", r#"{"cost""#, r#"{"reasoning": true, "cost""#);
    fetch_with(rig, "webfetch", json!({"format": "text"}));
    only_when_asked(rig, "opencode", PAGE, ("max", r#""reasoning_effort":"high""#));
}

#[test]
fn opencode_has_the_web_and_the_effort_only_when_asked() {
    inside(|rig| with_opencode(rig));
}

#[test]
fn opencode_2_has_the_web_and_the_effort_only_when_asked() {
    inside(|rig| {
        rig.use_opencode_2();
        with_opencode(rig);
    });
}

#[test]
fn qwen_has_the_web_and_the_effort_only_when_asked() {
    inside(|rig| {
        edit_settings(rig, ".qwen/settings.json", r#""name": "mock""#, r#""name": "mock", "reasoningEffort": "high""#);
        fetch_with(rig, "web_fetch", json!({"prompt": "What does it say?"}));
        only_when_asked(rig, "qwen", PAGE, ("low", r#""effort":"low""#));
    });
}

#[test]
fn kimi_has_the_web_and_the_effort_only_when_asked() {
    inside(|rig| {
        let reasoning = "[models.mock]\ncapabilities = ['thinking']\nsupport_efforts = ['low', 'high', 'max']";
        edit_settings(rig, ".kimi-code/config.toml", "[models.mock]", reasoning);
        fetch_with(rig, "FetchURL", json!({}));
        only_when_asked(rig, "kimi", PAGE, ("low", r#""reasoning_effort":"low""#));
    });
}

#[test]
fn pi_takes_the_effort_from_its_table_and_is_said_to_lack_the_web() {
    inside(|rig| {
        answer(rig);
        edit_settings(rig, ".pi/agent/models.json", r#""id": "mock","#, r#""id": "mock", "reasoning": true,"#);
        rig.configure("web = true\n[agents.pi]\neffort = 'low'");
        has(&rig.run(&["send", "pi", "Hello"]).exits(0).stderr, "Pi has no tool for the web");
        has(&rig.request(&["Hello"]).body(), r#""reasoning_effort":"low""#);
    });
}

#[test]
fn copilot_takes_the_effort() {
    inside(|rig| {
        answer(rig);
        has(&sent(rig, "copilot", &["--web", "--effort=medium"]), r#""reasoning_effort":"medium""#);
    });
}

#[test]
fn grok_has_the_web_and_the_effort_only_when_asked() {
    inside(|rig| {
        edit_settings(rig, ".grok/config.toml", "[model.mock]", "[model.mock]\nsupports_reasoning_effort = true");
        // It fetches only over HTTPS, so the test's own page is of no use.
        answer(rig);
        only_when_asked(rig, "grok", r#""name":"web_fetch""#, ("low", r#""reasoning_effort":"low""#));
    });
}

#[test]
fn cline_has_the_web_and_the_effort_only_when_asked() {
    inside(|rig| {
        let request = json!({"url": serve_page(), "prompt": "What does it say?"});
        let call = json!({"name": "fetch_web_content", "input": {"requests": [request]}});
        rig.rules(json!([{"contains": "Hello", "tool": call}, {"text": "Read."}]));
        only_when_asked(rig, "cline", PAGE, ("low", r#""reasoning_effort":"low""#));
    });
}
