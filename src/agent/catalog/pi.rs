use super::{Launch, Line, Wish};
use crate::agent::protocol::pi::Pi;
use crate::model::Failure;

/// pi has no permissions of its own. This extension makes it ask before each call that could change something.
const ASK_FIRST: &str = r#"export default function (pi) {
  pi.on("tool_call", async ({ toolName, input }, { ui }) => {
    if (["read", "grep", "find", "ls"].includes(toolName)) return;
    if (await ui.confirm(toolName, toolName === "bash" ? input.command : input.path)) return;
    return { block: true, reason: "The user did not allow this." };
  });
}
"#;

/// pi reads anywhere. This extension keeps it from a hidden file, and from searching a folder that holds one.
const HIDE: &str = r#"import { realpathSync } from "node:fs";
export default function (pi) {
  pi.on("tool_call", ({ toolName, input: { path = "." } }) => {
    if (!["read", "grep"].includes(toolName)) return;
    const real = /^[~@]|:\/\//.test(path) ? "" : realpathSync(path).replace(/\/$/, "");
    if (HIDDEN.some((file) => `${file}/`.startsWith(`${real}/`))) {
      return { block: true, reason: "That is hidden from you, or is not a plain path." };
    }
  });
}
"#;

pub fn launch(wish: &Wish) -> Result<Launch, Failure> {
    let mut line = Line::default();
    // Without extensions there are no MCP servers either.
    if wish.is_interface() {
        line.pair(wish.session("--session"))
    } else {
        line.words("--mode rpc").option("--session", wish.resume)
    };
    line.words("--no-approve --no-extensions --no-skills --no-prompt-templates");
    if wish.read_only() {
        line.words("--tools read,grep,find,ls");
    } else {
        line.words("--tools read,grep,find,ls,edit,write,bash")
            .option("--extension", &*wish.file("pi-ask-first.js", ASK_FIRST)?);
    }
    if !wish.site.hidden.is_empty() && wish.is_here() {
        let hidden = serde_json::Value::from_iter(wish.hidden()).to_string();
        line.option("--extension", &*wish.file("pi-hide.js", &HIDE.replace("HIDDEN", &hidden))?);
    }
    line.option("--model", wish.model());
    Ok((line, Box::new(Pi::default())))
}
