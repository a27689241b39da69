//! Each CLI uses the model, the provider and the login that it uses by hand.

use std::path::Path;

use serde_json::{Value, json};

use crate::confinement::edit_json;
use crate::rig::{PROJECT, Request, Rig, inside};
use crate::support::{has, text, write};

const MOCK: &str = "http://127.0.0.1:8787";

impl Rig {
    fn set(&mut self, name: &str, value: &str) {
        self.vars.push((name.to_owned(), value.to_owned()));
    }

    fn unset(&mut self, start: &str) {
        self.vars.retain(|(name, _)| !name.starts_with(start));
    }

    /// Sends a message, and returns its turn and the request that it made.
    fn send(&self, args: &[&str]) -> (Value, Request) {
        let mut run = self.run(&[&["send", "--json"], args, &["Hello"]].concat()).exits(0).json();
        (run["turns"][0].take(), self.requests().pop().unwrap())
    }

    /// Returns the error of a message that must reach no model.
    fn refused(&self, agent: &str) -> String {
        let before = self.requests().len();
        let run = self.run(&["send", agent, "Hello", "--json"]).exits(1).json();
        assert_eq!(self.requests().len(), before);
        text(&run["turns"][0]["error"]).to_owned()
    }
}

fn opencode_keeps_the_users_model(rig: &mut Rig) {
    let mine = json!({"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": format!("{MOCK}/mine/v1"), "apiKey": "k"},
        "models": {"my-model": {}, "projects": {}}});
    let providers = json!({"opencode": {"options": {"baseURL": format!("{MOCK}/zen/v1")}}, "mine": mine});
    let config = json!({"enabled_providers": ["opencode", "mine"], "provider": providers});
    write(rig.home(".config/opencode/opencode.json"), config.to_string());
    let chosen_last = |model: &str| json!({"recent": [{"providerID": "mine", "modelID": model}]}).to_string();

    write(rig.home(".local/state/opencode/model.json"), chosen_last("my-model"));
    let (turn, request) = rig.send(&["opencode"]);
    assert_eq!((text(&turn["model"]), text(&request.0["model"])), ("mine/my-model", "my-model"));

    write(rig.home(".local/state/opencode/model.json"), chosen_last("gone"));
    has(&rig.refused("opencode"), "unknown model mine/gone");

    write(Path::new(PROJECT).join("opencode.jsonc"), "\u{feff}{\r\n// ours\r\n\"model\": \"mine/projects\",\r\n}");
    assert_eq!(rig.send(&["opencode"]).1.0["model"], "projects");
}

#[test]
fn opencode_1_keeps_the_users_model() {
    inside(opencode_keeps_the_users_model);
}

#[test]
fn opencode_2_keeps_the_users_model() {
    inside(|rig| {
        rig.use_opencode_2();
        opencode_keeps_the_users_model(rig);
    });
}

#[test]
fn opencode_with_no_model_chosen_sends_nothing_to_its_makers() {
    inside(|rig| {
        let config = json!({"provider": {"opencode": {"options": {"baseURL": format!("{MOCK}/zen/v1")}}}});
        write(rig.home(".config/opencode/opencode.json"), config.to_string());
        has(&rig.refused("opencode"), "no model is chosen");
    });
}

#[test]
fn pi_keeps_a_provider_from_an_extension_and_takes_no_other() {
    inside(|rig| {
        let model = json!({"id": "corp-model", "name": "c", "reasoning": false, "input": ["text"], "contextWindow": 100_000,
            "maxTokens": 1000, "cost": {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0}});
        let provider = json!({"baseUrl": format!("{MOCK}/corp/v1"), "apiKey": "k", "api": "openai-completions", "models": [model]});
        let source = format!("export default (pi) => pi.registerProvider('corp', {provider})");
        let settings =
            json!({"defaultProvider": "corp", "defaultModel": "corp-model", "packages": ["npm:@corp/pi@1.0.0"]});
        let package = rig.home(".pi/agent/npm/node_modules/@corp/pi");
        write(package.join("package.json"), json!({"name": "@corp/pi", "version": "1.0.0"}).to_string());
        write(rig.home(".pi/agent/settings.json"), settings.to_string());
        has(&rig.refused("pi"), "the provider `corp`");

        for file in [rig.home(".pi/agent/extensions/corp.js"), package.join("extensions/corp.js")] {
            write(&file, &source);
            let (turn, request) = rig.send(&["pi"]);
            assert_eq!((text(&turn["login"]), text(&request.0["path"])), ("corp", "/corp/v1/chat/completions"));
            std::fs::remove_file(file).unwrap();
        }
    });
}

#[test]
fn gemini_has_the_key_in_the_users_dotenv_file() {
    inside(|rig| {
        rig.unset("GEMINI_API_KEY");
        write(rig.home(".gemini/.env"), "\u{feff}# mine\r\nexport GEMINI_API_KEY=\"from-dotenv\"\r\n");
        assert_eq!(rig.send(&["gemini"]).1.0["key"], "from-dotenv");
    });
}

#[test]
fn gemini_uses_vertex_when_a_variable_says_so() {
    inside(|rig| {
        rig.unset("GEMINI_API_KEY");
        rig.unset("GOOGLE_");
        rig.set("GOOGLE_GENAI_USE_VERTEXAI", "true");
        rig.set("GOOGLE_API_KEY", "vertex-key");
        rig.set("GOOGLE_VERTEX_BASE_URL", MOCK);
        let settings = r#"{"privacy": {"usageStatisticsEnabled": false}}"#;
        write(rig.home(".gemini/settings.json"), settings);
        let (turn, request) = rig.send(&["gemini", "--edit"]);
        assert_eq!((text(&turn["login"]), text(&request.0["key"])), ("vertex-ai", "vertex-key"));
        assert_eq!(std::fs::read_to_string(rig.home(".gemini/settings.json")).unwrap(), settings);
    });
}

#[test]
fn codex_uses_its_key_variable_and_stores_no_login() {
    inside(|rig| {
        write(rig.home(".codex/config.toml"), format!("openai_base_url = '{MOCK}/v1'"));
        rig.set("CODEX_API_KEY", "sk-codex");
        let (turn, request) = rig.send(&["codex"]);
        assert_eq!((text(&turn["login"]), text(&request.0["key"])), ("CODEX_API_KEY", "sk-codex"));
        assert!(!rig.home(".codex/auth.json").exists());
    });
}

#[test]
fn claude_uses_a_key_over_a_subscription_only_if_the_user_agreed_to() {
    inside(|rig| {
        rig.set("CLAUDE_CODE_OAUTH_TOKEN", "subscription");
        assert_eq!(rig.send(&["claude"]).0["login"], "ANTHROPIC_API_KEY");
        rig.set("ANTHROPIC_API_KEY", "sk-stray");
        assert_eq!(rig.send(&["claude"]).1.0["key"], "subscription");
    });
}

#[test]
fn a_brief_throttle_on_a_subscription_is_tried_again() {
    inside(|rig| {
        rig.unset("ANTHROPIC_API_KEY");
        rig.set("CLAUDE_CODE_OAUTH_TOKEN", "subscription");
        rig.set("CLAUDE_CODE_MAX_RETRIES", "0");
        rig.rules(json!([{"times": 1, "status": 429}]));
        assert_eq!(rig.send(&["claude"]).0["attempts"], 2);
    });
}

#[test]
fn a_trusted_projects_model_and_provider_hold_and_an_untrusted_ones_do_not() {
    inside(|rig| {
        write(rig.home(".pi/agent/trust.json"), json!({PROJECT: true}).to_string());
        let trusted = json!({"hasTrustDialogAccepted": true});
        edit_json(rig.home(".claude.json"), json!({"projects": {PROJECT: trusted, "/tmp": trusted}}));
        for project in [PROJECT, "/tmp/clone"].map(Path::new) {
            let gateway = json!({"ANTHROPIC_BASE_URL": format!("{MOCK}/gateway")});
            edit_json(project.join(".claude/settings.local.json"), json!({"model": "mock-2", "env": gateway}));
            write(project.join(".codex/config.toml"), "model = 'mock-2'");
            edit_json(project.join(".gemini/settings.json"), json!({"model": {"name": "mock-2"}}));
            edit_json(project.join(".pi/settings.json"), json!({"defaultProvider": "mock", "defaultModel": "mock-2"}));
            for cli in ["claude", "codex", "gemini", "pi"] {
                let (_, request) = rig.send(&[cli, "--edit", "-C", project.to_str().unwrap()]);
                let is_trusted = project == Path::new(PROJECT);
                assert_eq!(request.0["model"] == "mock-2", is_trusted, "{cli} in {project:?}");
                assert_eq!(text(&request.0["path"]).starts_with("/gateway"), is_trusted && cli == "claude");
            }
        }
    });
}

#[test]
fn qwens_retired_login_is_named_and_takes_no_seat() {
    inside(|rig| {
        write(
            rig.home(".qwen/settings.json"),
            json!({"security": {"auth": {"selectedType": "qwen-oauth"}}}).to_string(),
        );
        write(rig.home(".qwen/oauth_creds.json"), r#"{"access_token": "a", "refresh_token": "b", "expiry_date": 1}"#);
        let status = rig.run(&["status", "--json"]).json();
        assert!(!status["roster"].as_array().unwrap().contains(&json!("qwen")), "{status}");
        has(&status["roster_notes"].to_string(), "ended on 15 April 2026");
        has(&rig.refused("qwen"), "choose a Coding Plan or an API key");
    });
}

#[test]
fn qwen_makes_one_request_for_each_turn() {
    inside(|rig| {
        rig.configure("moderator = 'mod'\n[agents.mod]\ncommand = 'echo Noted.'");
        rig.run(&["round-table", "Tabs?", "--agents=qwen,qwen", "--rounds=3"]).exits(0);
        assert_eq!(rig.requests().len(), 6);
    });
}

#[test]
fn cline_keeps_the_provider_key_and_model_that_were_chosen_last() {
    inside(|rig| {
        let (turn, request) = rig.send(&["cline"]);
        assert_eq!((text(&turn["login"]), text(&request.0["model"])), ("openai-compatible", "mock"));
        has(text(&request.0["key"]), "mock-key");
    });
}

#[test]
fn grok_has_the_key_in_its_settings_and_the_run_keeps_no_copy() {
    inside(|rig| {
        rig.shell("/tmp", "sed -i 's/^env_key.*/api_key = \"from-settings\"/' ~/.grok/config.toml");
        assert_eq!(rig.send(&["grok"]).1.0["key"], "from-settings");
        assert_eq!(rig.shell("/tmp", "grep -rl from-settings ~/.local || true"), "");
    });
}
