//! A login that a CLI's makers have refused for good.

use serde_json::json;

use crate::sandbox::Sandbox;
use crate::support::{has, lacks};

/// Refuses as Gemini CLI does for a personal account.
const GEMINI: &str = r#"#!/bin/sh
[ "$1" = --version ] && echo 0.72.0 && exit
echo "$*" >> "$SANDBOX/calls"
read -r _; echo '{"id": 1, "result": {}}'
read -r _; echo '{"id": 2, "error": {"code": -32000, "message": "This client is no longer supported for Gemini Code Assist for individuals."}}'
read -r _
"#;

#[test]
fn a_refused_gemini_account_is_not_seated_again_until_its_settings_change() {
    let sandbox = Sandbox::empty();
    sandbox.program("gemini", GEMINI);
    sandbox.program("codex", "#!/bin/sh\necho 1.0");
    sandbox.write("home/.codex/auth.json", r#"{"tokens": {}}"#);
    let choose = |kind: &str| {
        sandbox.write("home/.gemini/settings.json", json!({"security": {"auth": {"selectedType": kind}}}).to_string());
    };
    let roster = || sandbox.run(&["status", "--json"]).json()["roster"].take();
    choose("oauth-personal");
    assert_eq!(roster(), json!(["codex", "gemini"]));

    let refused = sandbox.run(&["send", "gemini", "Hello"]).exits(1);
    has(&refused.stderr, "choose an API key or Vertex AI");
    lacks(&sandbox.read("calls"), "stream-json");
    assert_eq!(roster(), json!(["codex"]));
    has(&sandbox.run(&["agents"]).stdout, "no longer serves personal Google accounts");

    choose("gemini-api-key");
    assert_eq!(roster(), json!(["codex", "gemini"]));
}
