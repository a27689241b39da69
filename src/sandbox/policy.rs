//! Which files a sandbox has. Whatever no rule names is out of its reach.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Right {
    Hidden,
    Read,
    Write,
    /// It may be written to, and the changes stay in the sandbox. Only bubblewrap has this.
    Overlay,
    /// This other, writable folder stands in its place. Only bubblewrap has this.
    ReplacedBy(PathBuf),
}

/// A right to a file, or to a folder and all in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub path: PathBuf,
    pub right: Right,
}

impl Rule {
    pub fn new(path: impl Into<PathBuf>, right: Right) -> Self {
        Self { path: path.into(), right }
    }
}

#[derive(Default)]
pub struct Policy {
    /// Outermost first, with real paths. The last rule that holds a path decides.
    pub rules: Vec<Rule>,
    /// The links by which the rules were named, each with its real path.
    pub links: Vec<(PathBuf, PathBuf)>,
}

impl Policy {
    /// Of two rules for one path, the later counts. A rule for a missing path, or one that changes nothing, is dropped.
    pub fn new(given: Vec<Rule>) -> Self {
        let mut resolved: Vec<Rule> = vec![];
        let mut links = vec![];
        for Rule { path, right } in given {
            let Ok(real) = path.canonicalize() else { continue };
            if real != path && right != Right::Hidden {
                links.push((path, real.clone()));
            }
            resolved.retain(|rule| rule.path != real);
            resolved.push(Rule::new(real, right));
        }
        resolved.sort_by_key(|rule| rule.path.components().count());

        let mut policy = Self { rules: vec![], links };
        for rule in resolved {
            let is_same = match policy.right_to(&rule.path) {
                Right::ReplacedBy(_) => rule.right == Right::Hidden,
                inherited => *inherited == rule.right,
            };
            if !is_same {
                policy.rules.push(rule);
            }
        }
        policy
    }

    pub fn right_to(&self, path: &Path) -> &Right {
        self.rules.iter().rfind(|rule| path.starts_with(&rule.path)).map_or(&Right::Hidden, |rule| &rule.right)
    }

    /// The rules that take a right away within a writable folder.
    pub fn exceptions_to_writing(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(|rule| {
            rule.right != Right::Write
                && rule.path.parent().is_some_and(|parent| *self.right_to(parent) == Right::Write)
        })
    }

    /// Rules that only give rights, for Landlock, which cannot take any away. A readable folder that holds something
    /// hidden gives way to its other entries.
    pub fn grants(&self) -> Vec<Rule> {
        let mut grants = vec![];
        for rule in &self.rules {
            match rule.right {
                Right::Write => grants.push(rule.clone()),
                Right::Read => self.grant_reading(&rule.path, &mut grants),
                Right::Hidden | Right::Overlay | Right::ReplacedBy(_) => {}
            }
        }
        grants
    }

    fn grant_reading(&self, path: &Path, grants: &mut Vec<Rule>) {
        if !self.rules.iter().any(|rule| rule.right == Right::Hidden && rule.path.starts_with(path)) {
            return grants.push(Rule::new(path, Right::Read));
        }
        for entry in path.read_dir().into_iter().flatten().flatten() {
            // A link's target has a rule of its own, or none.
            if !entry.path().is_symlink() && *self.right_to(&entry.path()) == Right::Read {
                self.grant_reading(&entry.path(), grants);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_folder_with_a_hidden_file_is_granted_entry_by_entry() {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        fs::create_dir_all(top.join("a/b")).unwrap();
        for file in ["plain", "a/key", "a/b/plain"] {
            fs::write(top.join(file), "").unwrap();
        }
        std::os::unix::fs::symlink(top.join("a/key"), top.join("link")).unwrap();
        let policy = Policy::new(vec![Rule::new(top.join("a/key"), Right::Hidden), Rule::new(&top, Right::Read)]);
        let mut granted: Vec<PathBuf> = policy.grants().into_iter().map(|rule| rule.path).collect();
        granted.sort();
        assert_eq!(granted, [top.join("a/b"), top.join("plain")]);
    }
}
