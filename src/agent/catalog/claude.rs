use serde_json::json;

use super::{Launch, Line, Mode, Wish};
use crate::agent::protocol::claude::Claude;
use crate::model::Access;

pub fn launch(wish: &Wish) -> Launch {
    let long_lived = wish.mode == Mode::LongLived;
    let mut line = Line::default();
    if !wish.is_interface() {
        line.words("-p --output-format stream-json --verbose --include-partial-messages");
    }
    line.option("--input-format", long_lived.then_some("stream-json"));
    let mode = match wish.site.access {
        Access::ReadOnly => "dontAsk",
        Access::Plan => "plan",
        Access::Ask => "default",
        Access::Edit => "acceptEdits",
        Access::Bypass => "bypassPermissions",
    };
    // A tool that is not offered cannot be allowed by any setting.
    line.option("--tools", wish.read_only().then_some("Read,Grep,Glob")).option("--permission-mode", mode);
    line.option("--permission-prompt-tool", (long_lived && !wish.read_only()).then_some("stdio"));
    let mut settings = json!({"disableAllHooks": true});
    if let Some(helper) = wish.site.helper.as_ref().and_then(|helper| helper.program.file_name()) {
        settings["permissions"]["allow"] = json!([format!("Bash({}:*)", helper.display())]);
    }
    if !wish.site.hidden.is_empty() {
        settings["permissions"]["deny"] = wish.hidden().map(|file| format!("Read(/{file})")).collect();
    }
    // Hooks and MCP servers run outside every permission, and a folder's own settings can name them.
    line.words("--strict-mcp-config --setting-sources user").option("--settings", &*settings.to_string());
    line.env("CLAUDE_CODE_DISABLE_FILE_MENTIONS", "1").env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
    // A launcher such as kimi-code takes its model from a variable of its own.
    match wish.site.agent.model_variable.as_deref().zip(wish.model()) {
        Some((variable, model)) => line.env(variable, model),
        None => line.option("--model", wish.model()),
    };
    line.option("--append-system-prompt", wish.site.agent.instructions.as_deref());
    if wish.is_interface() {
        line.pair(wish.session("--resume"))
    } else {
        line.option("--resume", wish.resume)
    };
    (line, Box::new(Claude::new(long_lived, wish.resume.is_some())))
}
