use super::{Launch, Line, Mode, Wish};
use crate::agent::protocol::gemini::Gemini;
use crate::model::{Access, Failure};

const READING: &str =
    r#""read_file", "read_many_files", "list_directory", "glob", "grep_search", "search_file_content""#;
const WRITING: &str = r#""write_file", "replace", "run_shell_command""#;

/// Denies all but the named tools. Left alone, gemini can enter and leave plan mode, which approves every tool.
/// Returns a file's name and its contents.
fn policy(access: Access) -> (&'static str, String) {
    let rule = |tools: &str, decision: &str, priority: u32| {
        format!("[[rule]]\ntoolName = {tools}\ndecision = \"{decision}\"\npriority = {priority}\n\n")
    };
    let reading = rule("\"*\"", "deny", 998) + &rule(&format!("[{READING}]"), "allow", 999);
    match access {
        Access::ReadOnly | Access::Plan => ("gemini-read-only.toml", reading),
        Access::Ask | Access::Edit => ("gemini-edit.toml", reading + &rule(&format!("[{WRITING}]"), "ask_user", 999)),
        Access::Bypass => ("gemini-bypass.toml", rule("\"*\"", "allow", 999)),
    }
}

pub fn launch(wish: &Wish) -> Result<Launch, Failure> {
    let (name, policy) = policy(wish.site.access);
    let mut line = Line::default();
    let policy = wish.file(name, &policy)?;
    line.option("--policy", wish.is_here().then_some(&*policy)).option("-m", wish.model());
    line.words("--allowed-mcp-server-names magui-allows-none --extensions none");
    // An untrusted folder's settings, hooks and servers are not loaded. Not relaunching saves half a second.
    line.env("GEMINI_CLI_TRUST_WORKSPACE", "false").env("GEMINI_CLI_NO_RELAUNCH", "true");
    if wish.mode != Mode::OneShot {
        if wish.is_interface() {
            line.pair(wish.session("--resume"))
        } else {
            line.words("--acp")
        };
        return Ok((line, wish.acp(None)));
    }
    if !wish.read_only() {
        return Err(Failure::other("this version of gemini has no --acp, so it cannot ask before it edits"));
    }
    line.words("-o stream-json --skip-trust").option("--resume", wish.resume);
    Ok((line, Box::new(Gemini::default())))
}
