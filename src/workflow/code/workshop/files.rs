//! What a file is for, by its name and its first lines.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::git::{Change, FileDiff, Repo};

const AGENT_FILES: &str = "claude.md claude.local.md agents.md agents.override.md agent.md gemini.md qwen.md context.md .claude .codex .gemini \
    .opencode opencode.json opencode.jsonc .pi .qwen .kimi .kimi-code .agents .copilot .cursor .cursorrules .mcp.json .env magui.toml \
    copilot-instructions.md .geminiignore .qwenignore .ignore .rgignore .aider.conf.yml .goosehints";
const AGENT_FOLDERS: [&str; 6] = ["instructions", "agents", "hooks", "skills", "prompts", "copilot"];
const LOCK_FILES: &str = "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml bun.lockb go.sum packages.lock.json package.resolved gradle.lockfile .terraform.lock.hcl";
/// Each program with the files that tell it what "test" means.
const RUNNERS: [(&str, &str); 3] =
    [("make", "makefile gnumakefile"), ("just", "justfile"), ("pytest", "pytest.ini tox.ini")];
const GENERATED_ENDINGS: &str =
    ".min.js .min.css .js.map .css.map .pb.go _pb2.py _pb2_grpc.py .pb.cc .pb.h .g.dart .generated.ts";
/// No person writes a line this long.
const LONGEST_LINE: usize = 340_000;

fn name_of(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).to_lowercase()
}

fn is_among(name: &str, names: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}

pub fn configures_agents(path: &str) -> bool {
    let path = path.to_lowercase();
    path.split('/').any(|part| is_among(part, AGENT_FILES))
        || AGENT_FOLDERS.iter().any(|folder| path.starts_with(&format!(".github/{folder}/")))
}

fn is_lock_file(path: &str) -> bool {
    path.ends_with(".lock") || is_among(&name_of(path), LOCK_FILES)
}

/// Why a file is not worth a reviewer's time.
pub fn is_generated(file: &FileDiff) -> Option<&'static str> {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^.\s*(//|#|/\*|\*|--|<!--).*(@generated|[Gg]enerated .*DO NOT EDIT)").expect("a valid pattern")
    });
    // A mark that the change adds to an old file could be there to hide it.
    let marked = |sign| {
        file.lines().take(5).any(|line| line.new <= 5 && line.text.starts_with(sign) && MARK.is_match(line.text))
    };
    let is_built = GENERATED_ENDINGS.split(' ').any(|ending| file.path.ends_with(ending))
        || marked(if file.change == Change::New { '+' } else { ' ' });
    match () {
        () if file.is_binary() => Some("binary"),
        () if is_lock_file(&file.path) => Some("lock file"),
        () if is_built
            || file.patch.len() > LONGEST_LINE && file.lines().any(|line| line.text.len() > LONGEST_LINE) =>
        {
            Some("generated")
        }
        () => None,
    }
}

pub fn is_test_path(path: &str) -> bool {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i:(^|[/_.-])(tests?|specs?|conftest)([/_.-]|$))|[a-z](Tests?|Spec)\.\w+$")
            .expect("a valid pattern")
    });
    PATH.is_match(path)
}

pub fn is_old_test(file: &FileDiff, command: &str) -> bool {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^-\s*(#\[(\w+::)?test|assert_(eq|ne)!|"test"\s*:)|^\+\s*#\[ignore"#).expect("a valid pattern")
    });
    let (name, words) = (name_of(&file.path), command.split_whitespace().collect::<Vec<_>>());
    let script = match words[..] {
        ["sh" | "bash" | "python" | "python3" | "node", script, ..] | [script, ..] => name_of(script),
        [] => String::new(),
    };
    let is_run =
        name == script || RUNNERS.iter().any(|(runner, files)| words.contains(runner) && is_among(&name, files));
    let is_test = is_run && file.removed > 0
        || file.paths().any(is_test_path)
        || file.lines().any(|line| LINE.is_match(line.text));
    is_test && file.change != Change::New
}

pub async fn usual_test(repo: &Repo, commit: &str) -> Option<String> {
    let names = repo.names_in(commit, &repo.prefix).await;
    let has = |name: &str| names.iter().any(|listed| listed == name);
    let read = async |name: &str| {
        if has(name) {
            repo.read(commit, &repo.prefix.join(name).to_string_lossy()).await.unwrap_or_default()
        } else {
            String::new()
        }
    };
    let package: serde_json::Value =
        serde_json::from_str(read("package.json").await.trim_start_matches('\u{feff}')).unwrap_or_default();
    let has_script = package["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified"));
    let candidates = [
        (read("Makefile").await.lines().any(|line| line.starts_with("test:")), "make test"),
        (has("Cargo.toml"), "cargo test"),
        (has_script && has("pnpm-lock.yaml"), "pnpm test"),
        (has_script && has("yarn.lock"), "yarn test"),
        (has_script, "npm test"),
        (has("go.mod"), "go test ./..."),
        (
            has("pytest.ini") || has("conftest.py") || read("pyproject.toml").await.contains("pytest"),
            "python3 -m pytest",
        ),
        (has("gradlew"), "./gradlew test"),
        (has("pom.xml"), "mvn test"),
        (has("mix.exs"), "mix test"),
    ];
    candidates.into_iter().find_map(|(fits, command)| fits.then(|| command.to_owned()))
}
