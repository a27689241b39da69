use super::{Launch, Line, Wish};
use crate::agent::protocol::copilot::Copilot;
use crate::model::Access;

pub fn launch(wish: &Wish) -> Launch {
    let mut line = Line::default();
    line.option("--output-format", (!wish.is_interface()).then_some("json"));
    line.words("--no-ask-user --disable-builtin-mcps --disallow-temp-dir").env("COPILOT_ALLOW_ALL", "false");
    // In this mode it cannot ask, so it gets no shell. It keeps its own edits inside the folder.
    line.words(match wish.site.access {
        Access::ReadOnly | Access::Plan | Access::Ask => "--available-tools=view,grep,glob,rg",
        Access::Edit => "--available-tools=view,grep,glob,rg,create,edit,apply_patch --allow-tool=write",
        Access::Bypass => "--allow-all",
    });

    let (flag, id) = wish.session("--resume");
    line.option("--model", wish.model()).words(&format!("{flag}={id}"));
    // Tokens are reported only there, and as the conversation's total.
    let usage_file = wish.site.scratch.join(format!("copilot-{id}.json")).to_string_lossy().into_owned();
    line.option("--usage-output-file", wish.is_here().then_some(&*usage_file));
    let before = std::fs::read(&usage_file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    (line, Box::new(Copilot::new(usage_file, &before.unwrap_or_default())))
}
