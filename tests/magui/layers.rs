use std::path::{Path, PathBuf};

/// Lowest first. Modules on one line do not import each other.
const LAYERS: [&[&str]; 12] = [
    &["model", "blocking", "file_tree", "open_files"],
    &["executable", "git", "github", "journal", "logging", "term", "trash"],
    &["dependencies", "sandbox"],
    &["agent", "view_model", "store"],
    &["config"],
    &["engine"],
    &["workflow"],
    &["host"],
    &["app"],
    &["print"],
    &["a2a", "discord", "mcp", "tui"],
    &["cli"],
];

fn sources(dir: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] })
        .filter(|path| path.extension() == Some("rs".as_ref()))
        .collect()
}

#[test]
fn a_module_imports_only_from_below_and_only_cli_touches_the_process() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let height = |module: &str| {
        LAYERS.iter().position(|layer| layer.contains(&module)).unwrap_or_else(|| panic!("`{module}` is in no layer"))
    };
    for dir in std::fs::read_dir(&src).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()) {
        let module = dir.file_name().unwrap().to_str().unwrap();
        for path in sources(&dir).into_iter().filter(|_| height(module) < LAYERS.len() - 1) {
            let source = std::fs::read_to_string(&path).unwrap();
            for used in source
                .split("crate::")
                .skip(1)
                .map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap())
            {
                assert!(used == module || height(used) < height(module), "{} imports `{used}`", path.display());
            }
            for forbidden in ["std::env::", "println!"] {
                assert!(!source.contains(forbidden), "{} uses {forbidden}", path.display());
            }
        }
    }
}
