//! Attached images, as each CLI's requests show them.

use serde_json::json;

use crate::abilities::edit_settings;
use crate::rig::{PROJECT, Rig, inside};
use crate::support::{PNG, PNG_BASE64, has, lacks, write};

/// How these CLIs are told that the mock model can see: a settings file, a text in it, and what replaces that text.
const SIGHT: [(&str, &str, &str); 4] = [
    (
        ".config/opencode/opencode.json",
        r#"{"cost""#,
        r#"{"modalities": {"input": ["text", "image"], "output": ["text"]}, "cost""#,
    ),
    (".pi/agent/models.json", r#""id": "mock","#, r#""id": "mock", "input": ["text", "image"],"#),
    (
        ".qwen/settings.json",
        r#""name": "mock""#,
        r#""name": "mock", "generationConfig": {"modalities": {"image": true}}"#,
    ),
    (".kimi-code/config.toml", "[models.mock]", "[models.mock]\ncapabilities = ['image_in']"),
];

/// What the user is told, and all that the model is sent.
fn send_image(rig: &Rig, agent: &str) -> (String, String) {
    let prompt = format!("Look, {agent}!");
    let told = rig.run(&["send", agent, &prompt, "--file=shot.png"]).exits(0).stderr;
    (told, rig.requests().last().map(|request| request.body()).filter(|body| body.contains(&prompt)).unwrap())
}

#[test]
fn an_image_reaches_the_model_of_each_cli_or_the_agent_is_named() {
    inside(|rig| {
        rig.rules(json!([{"text": "Red."}]));
        write(format!("{PROJECT}/shot.png"), PNG);
        let (told, sent) = send_image(rig, "pi");
        has(&told, "Pi cannot see images, so it works without shot.png");
        lacks(&sent, PNG_BASE64);
        has(&send_image(rig, "cline").0, "Cline cannot see images");

        SIGHT.iter().for_each(|(file, old, new)| edit_settings(rig, file, old, new));
        for (agent, is_in_doubt) in [
            ("claude", false),
            ("codex", false),
            ("gemini", false),
            ("copilot", false),
            ("pi", false),
            ("opencode", true),
            ("qwen", true),
            ("kimi", true),
            ("grok", true),
        ] {
            let (told, sent) = send_image(rig, agent);
            assert_eq!(sent.matches(PNG_BASE64).count(), 1, "{agent}");
            assert_eq!(told.contains("does not say whether"), is_in_doubt, "{told}");
            lacks(&told, "cannot see images");
        }
    });
}
