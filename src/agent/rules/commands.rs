//! A CLI's rules on shell commands. It cannot apply them to the `run` tool, so magui does.
//!
//! As in the CLIs, they keep a well-meaning agent from a mistake. The sandbox is what holds a hostile one.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use regex_lite::Regex;

use crate::file_tree::normalized;

/// Programs and words of the shell's that only lead to the command that follows them.
const LEADERS: &str = "env sudo time nice nohup timeout xargs exec command builtin stdbuf if then elif else while until do \
    ! { sh bash zsh eval";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Allow,
    Ask,
    Deny,
}

#[derive(Default)]
pub struct CommandRules {
    /// The last that matches a command decides.
    patterns: Vec<(Regex, Verdict)>,
    /// Files that may not be read, and so may not be named.
    unreadable: Vec<GlobMatcher>,
    /// Where relative paths start.
    dir: PathBuf,
}

impl CommandRules {
    pub fn in_dir(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), ..Self::default() }
    }

    /// `*` stands for anything. At the end, after a space or a colon, it also stands for nothing at all.
    pub fn add(&mut self, pattern: &str, verdict: Verdict) {
        let start = pattern.strip_suffix(":*").or(pattern.strip_suffix(" *"));
        let parts: Vec<String> = start.unwrap_or(pattern).trim().split('*').map(regex_lite::escape).collect();
        self.add_regex(&format!("{}{}", parts.join(".*"), if start.is_some() { "( .*)?" } else { "" }), verdict);
    }

    /// For commands that start with these words. Each place lists the words that can stand there.
    pub fn add_prefix(&mut self, places: &[Vec<String>], verdict: Verdict) {
        let any_of = |words: &Vec<String>| {
            format!("({})", words.iter().map(|word| regex_lite::escape(word)).collect::<Vec<_>>().join("|"))
        };
        self.add_regex(&format!("{}( .*)?", places.iter().map(any_of).collect::<Vec<_>>().join(" ")), verdict);
    }

    fn add_regex(&mut self, pattern: &str, verdict: Verdict) {
        self.patterns.extend(Regex::new(&format!("(?s)^{pattern}$")).map(|pattern| (pattern, verdict)));
    }

    /// Takes a rule as claude, qwen and kimi write them: `Bash(git push:*)`, `Bash` or `Read(./.env)`.
    pub fn add_tool_rule(&mut self, rule: &str, verdict: Verdict) {
        let (tool, argument) =
            rule.trim().strip_suffix(')').and_then(|rule| rule.split_once('(')).unwrap_or((rule, "*"));
        match tool {
            "Bash" | "Shell" | "ShellTool" | "run_shell_command" if argument.contains('*') => {
                self.add(argument, verdict)
            }
            // Some of these CLIs take a plain command as a prefix.
            "Bash" | "Shell" | "ShellTool" | "run_shell_command" => self.add(&format!("{argument} *"), verdict),
            "Read" | "read_file" if verdict == Verdict::Deny && argument != "*" => self.forbid_reading(argument),
            _ => {}
        }
    }

    pub fn forbid_reading(&mut self, pattern: &str) {
        let whole = match pattern.strip_prefix("//") {
            Some(absolute) => format!("/{absolute}"),
            None if !pattern.trim_end_matches('/').contains('/') => format!("**/{pattern}"),
            None => format!(
                "{}/{}",
                globset::escape(&self.dir.to_string_lossy()),
                pattern.trim_start_matches("./").trim_start_matches('/')
            ),
        };
        let whole = whole.trim_end_matches("/**").trim_end_matches('/');
        self.unreadable
            .extend(GlobBuilder::new(whole).literal_separator(true).build().map(|glob| glob.compile_matcher()));
    }

    /// The strictest verdict on any of the commands in a script.
    pub fn verdict(&self, script: &str) -> Verdict {
        let commands = script.split([';', '&', '|', '\n', '(', ')', '`']).map(words);
        commands.map(|words| self.verdict_on(&words)).max().unwrap_or(Verdict::Allow)
    }

    fn verdict_on(&self, words: &[&str]) -> Verdict {
        let is_unreadable = |word: &&str| {
            let path = normalized(&self.dir.join(word.trim_start_matches('<')));
            path.ancestors().any(|path| self.unreadable.iter().any(|glob| glob.is_match(path)))
        };
        if words.iter().any(is_unreadable) {
            return Verdict::Deny;
        }
        let is_leader = |word: &str| LEADERS.split_whitespace().any(|leader| leader == word);
        let is_option = |word: &str| word.contains('=') || word.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        // Each leader could be what a rule is about, and so could the first word that is none.
        let own = words.iter().position(|word| !is_leader(word) && !is_option(word)).unwrap_or(words.len());
        let starts = (0..words.len().min(own + 1)).filter(|&start| !is_option(words[start]));
        let verdicts = starts.map(|start| {
            let whole = words[start..].join(" ");
            let by_name = &whole[words[start].rfind('/').map_or(0, |slash| slash + 1)..];
            let last = self.patterns.iter().rfind(|(pattern, _)| pattern.is_match(&whole) || pattern.is_match(by_name));
            last.map_or(Verdict::Allow, |(_, verdict)| *verdict)
        });
        verdicts.max().unwrap_or(Verdict::Allow)
    }
}

fn words(command: &str) -> Vec<&str> {
    command.split_whitespace().map(|word| word.trim_matches(['"', '\''])).filter(|word| !word.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn denying(rule: &str) -> CommandRules {
        let mut rules = CommandRules::in_dir("/app".as_ref());
        rules.add_tool_rule(rule, Verdict::Deny);
        rules
    }

    #[test]
    fn a_forbidden_command_is_found_anywhere_in_a_script() {
        let rules = denying("Bash(git push:*)");
        for script in [
            "git push",
            "cd a && git  push -f",
            "A=1 timeout 5 /usr/bin/git push",
            "echo $(git push)",
            "bash -c 'git push'",
        ] {
            assert_eq!(rules.verdict(script), Verdict::Deny, "{script}");
        }
    }

    #[test]
    fn other_commands_are_allowed() {
        let rules = denying("Bash(git push:*)");
        for script in ["git pushy", "echo git push", "git log", ""] {
            assert_eq!(rules.verdict(script), Verdict::Allow, "{script}");
        }
    }

    #[test]
    fn a_file_that_may_not_be_read_may_not_be_named() {
        assert_eq!(denying("Read(./secrets/**)").verdict("head src/../secrets/a"), Verdict::Deny);
        assert_eq!(denying("Read(.env)").verdict("cat </app/api/.env"), Verdict::Deny);
        assert_eq!(denying("Read(./secrets/**)").verdict("cat src/secrets/a"), Verdict::Allow);
    }

    #[test]
    fn a_later_rule_makes_an_exception() {
        let mut rules = denying("Bash");
        rules.add("git status*", Verdict::Allow);
        assert_eq!([rules.verdict("git status -s"), rules.verdict("git status; ls")], [Verdict::Allow, Verdict::Deny]);
    }
}
