//! ask, send, route, pipeline, supervise and team tasks.

mod ask;
mod send;

use crate::sandbox::Sandbox;

/// The table's agents, of three model families, with more keys and tables.
fn configure(sandbox: &Sandbox, more: &str) {
    let tables = [("ann", "claude"), ("bob", "claude"), ("cy", "gpt"), ("mod", "gemini")]
        .map(|(name, family)| format!("[agents.{name}]\ncommand = '{name}'\nfamily = '{family}'\n"));
    let roster = "roster = ['ann', 'bob', 'cy']\nmoderator = 'mod'\nretry_delay = 0";
    sandbox.write_config(&format!("{roster}\n{more}\n{}", tables.concat()));
}

fn table() -> Sandbox {
    let sandbox = Sandbox::table();
    configure(&sandbox, "");
    sandbox
}

/// A script that prints a text as it is.
fn saying(text: &str) -> String {
    format!("cat <<'END'\n{text}\nEND")
}
