//! The project's files that a sandbox has.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::agent::Helper;
use crate::file_tree;
use crate::git;
use crate::model::secrets::is_credential_file;
use crate::sandbox::{Right, Rule, User};

#[derive(PartialEq)]
pub(super) struct Workspace {
    pub root: PathBuf,
    kind: Kind,
    /// A folder that has been deleted and made again needs a new sandbox.
    identity: Option<(u64, Option<SystemTime>)>,
}

#[derive(PartialEq)]
pub(super) enum Kind {
    /// One of the run's own.
    Worktree,
    UsersFolder,
    /// Any folder, only to be read.
    View,
}

impl Workspace {
    pub fn new(root: &Path, kind: Kind) -> Self {
        let identity = root.metadata().ok().map(|folder| (folder.ino(), folder.created().ok()));
        Self { root: root.to_owned(), kind, identity }
    }

    pub fn is_view(&self) -> bool {
        self.kind == Kind::View
    }

    /// The first writable one is the root.
    pub fn rules(&self, user: &User) -> Vec<Rule> {
        // A repository of dotfiles does not make the whole home folder part of a project.
        let top = git::top_of(&self.root).filter(|top| !user.has_home_in(top));
        let mut rules = vec![];
        match &self.kind {
            Kind::Worktree => {
                let git = git::worktree_files(&self.root);
                rules.extend([&self.root, &git.writable].map(|path| Rule::new(path, Right::Write)));
                rules.extend(git.read_only.into_iter().map(|path| Rule::new(path, Right::Read)));
            }
            Kind::UsersFolder => {
                rules.extend(top.map(|top| Rule::new(top, Right::Read)));
                rules.push(Rule::new(&self.root, Right::Write));
                rules.extend(top.into_iter().flat_map(git::repository_files).map(|path| Rule::new(path, Right::Read)));
            }
            Kind::View => {
                let top = top.unwrap_or(&self.root);
                rules.push(Rule::new(top, Right::Read));
                let nearby = [top, &self.root].map(file_tree::children).concat();
                let private = nearby.into_iter().filter(|path| is_credential_file(path) && !path.is_symlink());
                rules.extend(private.chain([top.join(".git")]).map(|path| Rule::new(path, Right::Hidden)));
            }
        }
        rules
    }
}

pub(super) fn rules_for_helper(helper: &Helper) -> [Rule; 2] {
    [Rule::new(&helper.program, Right::Read), Rule::new(&helper.folder, Right::Write)]
}
