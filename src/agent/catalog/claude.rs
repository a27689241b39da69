use super::{Launch, Line, Mode, Wish};
use crate::agent::protocol::claude::Claude;

pub fn launch(wish: &Wish) -> Launch {
    let long_lived = wish.mode == Mode::LongLived;
    let mut line = Line::default();
    if !wish.is_interface() {
        line.words("-p --output-format stream-json --verbose --include-partial-messages");
    }
    line.option("--input-format", long_lived.then_some("stream-json"));
    if wish.read_only() {
        // A tool that is not offered cannot be allowed by any setting.
        line.words("--tools Read,Grep,Glob --permission-mode dontAsk");
    } else {
        line.words("--permission-mode acceptEdits").option("--permission-prompt-tool", long_lived.then_some("stdio"));
    }
    // Hooks and MCP servers run outside every permission, and a folder's own settings can name them.
    line.words("--strict-mcp-config --setting-sources user").option("--settings", r#"{"disableAllHooks":true}"#);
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
