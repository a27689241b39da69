use super::{Launch, Line, Wish};
use crate::agent::protocol::copilot::Copilot;

pub fn launch(wish: &Wish) -> Launch {
    let mut line = Line::default();
    line.words("--output-format json --no-ask-user --disable-builtin-mcps --disallow-temp-dir")
        .env("COPILOT_ALLOW_ALL", "false");
    // In this mode it cannot ask, so it gets no shell. It keeps its own edits inside the folder.
    line.words(if wish.read_only() {
        "--available-tools=view,grep,glob,rg"
    } else {
        "--available-tools=view,grep,glob,rg,create,edit,apply_patch --allow-tool=write"
    });

    let fresh = uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid().to_string();
    let id = wish.resume.unwrap_or(&fresh);
    line.option("--model", wish.model())
        .words(&format!("{}={id}", if wish.resume.is_some() { "--resume" } else { "--session-id" }));
    // Tokens are reported only there, and as the conversation's total.
    let usage_file = wish.site.scratch.join(format!("copilot-{id}.json")).to_string_lossy().into_owned();
    line.option("--usage-output-file", wish.is_here().then_some(&*usage_file));
    let before = std::fs::read(&usage_file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    (line, Box::new(Copilot::new(usage_file, &before.unwrap_or_default())))
}
