//! The test command that a project's files suggest.

use crate::git::Repo;

pub async fn detect_test_command(repo: &Repo, commit: &str) -> Option<String> {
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
    match candidates.into_iter().find(|(fits, _)| *fits) {
        Some((_, command)) => Some(command.to_owned()),
        None => loose_test(repo, commit).await,
    }
}

/// For tests that no project file speaks of.
async fn loose_test(repo: &Repo, commit: &str) -> Option<String> {
    for folder in ["", "tests", "test"] {
        let within = repo.prefix.join(folder);
        for name in repo.names_in(commit, &within).await {
            let is_python = name.starts_with("test_") && name.ends_with(".py");
            if !is_python && ![".test.js", ".test.mjs"].iter().any(|ending| name.ends_with(ending)) {
                continue;
            }
            let text = repo.read(commit, &within.join(name).to_string_lossy()).await.unwrap_or_default();
            match () {
                () if is_python && text.contains("TestCase") && !text.contains("pytest") => {
                    return Some(format!("python3 -m unittest discover {folder}").trim_end().to_owned());
                }
                () if is_python && text.contains("def test") => return Some("python3 -m pytest".to_owned()),
                () if text.contains("node:test") => return Some("node --test".to_owned()),
                () => {}
            }
        }
    }
    None
}
