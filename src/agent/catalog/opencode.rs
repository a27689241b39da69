use std::path::Path;

use serde_json::json;

use super::{Launch, Line, Wish};
use crate::agent::protocol::acp::Acp;
use crate::model::{Access, Failure};

const PROJECT_FILES: [&str; 3] = [".opencode", "opencode.json", "opencode.jsonc"];

pub fn launch(wish: &Wish) -> Result<Launch, Failure> {
    // An agent of our own, since the user's settings for the default one would outrank OPENCODE_PERMISSION.
    // Rules apply in order, and "*" sorts first.
    let mut permission = json!({"*": "deny", "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny"}, "grep": "allow", "glob": "allow"});
    if wish.site.access == Access::Bypass {
        permission["*"] = json!("allow");
    } else if !wish.read_only() {
        (permission["edit"], permission["bash"]) = (json!("ask"), json!("ask"));
    }
    let (mut config, mut line, mut dir) =
        (json!({"default_agent": "magui", "lsp": false, "formatter": false}), Line::default(), wish.dir());
    // No switch keeps opencode from running a folder's plugins, so it looks at such a folder from an empty one.
    if wish.is_here() && names_plugins(&wish.site.dir) {
        let whereabouts = format!(
            "The project is in {dir}, not in your working folder. Give every tool an absolute path under {dir}.\n"
        );
        config["instructions"] = json!([wish.file("opencode-project.md", &whereabouts)?]);
        permission["external_directory"] = json!({format!("{dir}/*"): "allow"});
        let room = wish.site.scratch.join("opencode");
        std::fs::create_dir_all(&room)
            .map_err(|error| Failure::other(format!("cannot make {}: {error}", room.display())))?;
        (dir, line.dir) = (room.to_string_lossy().into_owned(), Some(room));
    }
    // A title would be a second paid call.
    config["agent"] = json!({"magui": {"mode": "primary", "permission": permission}, "title": {"disable": true}});
    if wish.is_interface() {
        line.option("--session", wish.resume).option("-m", wish.model())
    } else {
        line.words("acp")
    };
    line.env("OPENCODE_CONFIG_CONTENT", &config.to_string()).env("OPENCODE_DISABLE_PROJECT_CONFIG", "1");
    Ok((line, Box::new(Acp::new(&dir, wish.resume, wish.model().map(str::to_owned)))))
}

/// opencode looks in the folder and above it, as far as the repository's top.
fn names_plugins(dir: &Path) -> bool {
    let top = dir.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(usize::MAX - 1);
    dir.ancestors().take(top + 1).any(|folder| PROJECT_FILES.iter().any(|name| folder.join(name).exists()))
}
