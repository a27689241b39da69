//! The scripts that stand between a test command and its runner.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::pattern;
use crate::git::Repo;
use crate::workflow::code::worktrees::{is_among, name_of};

const INTERPRETERS: &str = "sh bash python python3 node ruby exec . source";

/// The names of the programs and scripts that a command starts, itself or through make's or npm's `test`.
pub async fn run_by(repo: &Repo, commit: &str, command: &str) -> Vec<String> {
    let read =
        async |name: &str| repo.read(commit, &repo.prefix.join(name).to_string_lossy()).await.unwrap_or_default();
    let mut names = programs_in(command);
    if names.iter().any(|name| name == "make") {
        names.extend(programs_in(&test_recipe(&read("Makefile").await)));
    }
    if names.iter().any(|name| is_among(name, "npm pnpm yarn bun")) {
        let package: Value = serde_json::from_str(&read("package.json").await).unwrap_or_default();
        names.extend(programs_in(package["scripts"]["test"].as_str().unwrap_or_default()));
    }
    names
}

fn programs_in(script: &str) -> Vec<String> {
    let program = |command: &str| {
        let mut words = command.split_whitespace().map(|word| word.trim_matches(['@', '"', '\'']));
        words.find(|word| !word.starts_with('-') && !word.contains('=') && !is_among(word, INTERPRETERS)).map(name_of)
    };
    script.split(['\n', ';', '&', '|']).filter_map(program).collect()
}

fn test_recipe(makefile: &str) -> String {
    let below = makefile.lines().skip_while(|line| !line.starts_with("test:")).skip(1);
    below.take_while(|line| line.starts_with('\t')).collect::<Vec<_>>().join("\n")
}

pub fn starts_a_runner(path: &str, script: &str) -> bool {
    static RUNNER: LazyLock<Regex> = LazyLock::new(|| {
        let with_subcommand = r"(cargo|go|npm|pnpm|yarn|bun|make|mix|mvn|gradlew)( run)? (test|nextest)";
        pattern(&format!(r"\b(pytest|unittest|jest|vitest|mocha|rspec|node --test|{with_subcommand})\b"))
    });
    (name_of(path).contains('.') || script.starts_with("#!")) && RUNNER.is_match(script)
}
