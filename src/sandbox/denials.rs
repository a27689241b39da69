//! Finds, in what a failed command printed, the files and variables that it lacked only because of the sandbox.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::policy::{Policy, Right};
use crate::model::Denial;

/// What programs say of a file that they cannot have, in lower case.
const MISSING: [&str; 5] = ["no such file", "enoent", "not found", "does not exist", "directory nonexistent"];
const FORBIDDEN: [&str; 6] =
    ["permission denied", "eacces", "read-only file system", "erofs", "not permitted", "eperm"];
const UNSET: [&str; 8] =
    ["keyerror", "not set", "unset", "undefined", "missing", "required", "not defined", "must be set"];
const MAX_DENIALS: usize = 5;

pub struct Denials {
    pub policy: Policy,
    /// The sandbox's home folder, and the user's.
    pub homes: (PathBuf, PathBuf),
    /// The user's variables that the sandbox does not get.
    pub withheld: BTreeSet<String>,
}

impl Denials {
    pub fn find(&self, output: &str) -> Vec<Denial> {
        let mut found = vec![];
        for line in output.lines() {
            let lower = line.to_lowercase();
            let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
            let words = line.split(|c: char| c.is_whitespace() || "\"'`‘’:,()[]=$".contains(c));
            for word in words {
                let denial = if word.starts_with('/') && (says(&MISSING) || says(&FORBIDDEN)) {
                    self.of_path(word.as_ref(), says(&FORBIDDEN))
                } else {
                    (self.withheld.contains(word) && says(&UNSET)).then(|| Denial::Variable(word.to_owned()))
                };
                if let Some(denial) = denial.filter(|denial| !found.contains(denial)) {
                    found.push(denial);
                }
            }
        }
        found.truncate(MAX_DENIALS);
        found
    }

    fn of_path(&self, path: &Path, is_forbidden: bool) -> Option<Denial> {
        let (own_home, users_home) = &self.homes;
        let path = path.strip_prefix(own_home).map_or_else(|_| path.to_owned(), |inner| users_home.join(inner));
        let Ok(real) = path.canonicalize() else {
            let folder = path.parent()?.canonicalize().ok()?;
            let is_closed = matches!(self.policy.right_to(&folder), Right::Hidden | Right::Read);
            // Nobody should be told to open up the whole home folder.
            let holds_home = users_home.starts_with(&folder);
            return (is_closed && is_forbidden && !holds_home).then_some(Denial::Write(folder));
        };
        // A shell starts its message with its own path, and /dev and /proc are the sandbox's own.
        let is_system = ["/dev", "/proc"].iter().any(|folder| real.starts_with(folder));
        let is_out_of_reach = matches!(self.policy.right_to(&real), Right::Hidden | Right::ReplacedBy(_));
        (is_out_of_reach && !is_system && !users_home.starts_with(&real)).then_some(Denial::Read(path))
    }
}
