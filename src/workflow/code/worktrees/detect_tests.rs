//! The test command that a project's files suggest.

use crate::dependencies::NodeProject;
use crate::git::Repo;

pub async fn detect_test_command(repo: &Repo, commit: &str) -> Option<String> {
    let names = repo.names_in(commit, &repo.prefix).await;
    let has = |name: &str| names.iter().any(|listed| listed == name);
    // A package of a workspace has its lock file at the top.
    let is_at_top = repo.prefix.as_os_str().is_empty();
    let above = if is_at_top { vec![] } else { repo.names_in(commit, "".as_ref()).await };
    let read = async |name: &str| {
        if has(name) {
            repo.read(commit, &repo.prefix.join(name).to_string_lossy()).await.unwrap_or_default()
        } else {
            String::new()
        }
    };
    let node = NodeProject::new(&read("package.json").await, |name| has(name) || above.iter().any(|lock| lock == name));
    let node_tests = if node.has_script("test") {
        Some(node.run("test"))
    } else if NodeProject::new(&read("package.json").await, has).is_workspace() && has_package_tests(repo, commit).await
    {
        Some(node.run_in_all("test"))
    } else {
        None
    };
    let mut mentions_pytest = has("pytest.ini") || has("conftest.py");
    for name in ["pyproject.toml", "setup.cfg", "requirements.txt", "requirements-dev.txt"] {
        mentions_pytest |= read(name).await.contains("pytest");
    }
    let candidates = [
        (read("Makefile").await.lines().any(|line| line.starts_with("test:")), "make test"),
        (read("Cargo.toml").await.lines().any(|line| line.starts_with("[workspace")), "cargo test --workspace"),
        (has("Cargo.toml"), "cargo test"),
        (node_tests.is_some(), node_tests.as_deref().unwrap_or_default()),
        // `./...` stops at the edge of a module.
        (has("go.work"), "go test $(go list -m -f '{{.Path}}/...')"),
        (has("go.mod"), "go test ./..."),
        (mentions_pytest, "python3 -m pytest"),
        (has("gradlew"), "./gradlew test"),
        (has("pom.xml"), "mvn test"),
        (has("mix.exs"), "mix test"),
    ];
    match candidates.into_iter().find(|(fits, _)| *fits) {
        Some((_, command)) => Some(command.to_owned()),
        None => loose_test(repo, commit).await,
    }
}

/// Whether any package of a workspace has a test script.
async fn has_package_tests(repo: &Repo, commit: &str) -> bool {
    for path in repo.files_named(commit, "package.json").await {
        if NodeProject::new(&repo.read(commit, &path).await.unwrap_or_default(), |_| false).has_script("test") {
            return true;
        }
    }
    false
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
