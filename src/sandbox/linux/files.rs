//! Landlock's rules.

use std::io;
use std::path::PathBuf;

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    Scope, path_beneath_rules,
};

use crate::sandbox::{Right, Rule};

/// Linux 6.2, the first that keeps a file from being emptied.
const OLDEST: ABI = ABI::V3;
const NEWEST: ABI = ABI::V9;

/// Within namespaces Landlock is only a second wall, and may be missing.
pub fn restrict(grants: &[Rule], has_namespaces: bool) -> io::Result<()> {
    let has_oldest = required().handle_access(AccessFs::from_all(OLDEST)).is_ok();
    if !has_oldest && has_namespaces {
        return Ok(());
    }
    if !has_oldest {
        return Err(io::Error::other("this kernel has no Landlock, or is older than Linux 6.2"));
    }
    let with = |right: Right| grants.iter().filter(move |rule| rule.right == right).map(|rule| &rule.path);
    let apply = || -> Result<(), RulesetError> {
        let mut ruleset =
            Ruleset::default().handle_access(AccessFs::from_all(NEWEST))?.scope(Scope::from_all(NEWEST))?;
        if !has_namespaces {
            // The host makes each TCP connection in the command's place.
            ruleset = ruleset.handle_access(AccessNet::ConnectTcp)?;
        }
        let mut ruleset = ruleset.create()?;
        ruleset = ruleset.add_rules(path_beneath_rules(with(Right::Read), AccessFs::from_read(NEWEST)))?;
        ruleset = ruleset.add_rules(path_beneath_rules(with(Right::Write), AccessFs::from_all(NEWEST)))?;
        if !has_namespaces {
            // Semaphores are files here. With no right to list the folder, others' files stay unknown.
            let semaphores = AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::MakeReg | AccessFs::RemoveFile;
            ruleset = ruleset.add_rules(path_beneath_rules(["/dev/shm"], semaphores | AccessFs::Truncate))?;
        }
        ruleset.restrict_self().map(drop)
    };
    apply().map_err(io::Error::other)
}

/// Whether this kernel's Landlock limits which Unix sockets can be reached.
pub fn covers_sockets() -> bool {
    required().handle_access(AccessFs::ResolveUnix).is_ok()
}

fn required() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

/// Leaves this thread free to do anything but write outside these paths.
pub fn limit_writing(writable: &[PathBuf]) -> io::Result<()> {
    let writing = AccessFs::from_write(OLDEST);
    let apply = || -> Result<(), RulesetError> {
        let ruleset = required().handle_access(writing)?.create()?.set_compatibility(CompatLevel::BestEffort);
        ruleset.add_rules(path_beneath_rules(writable, writing))?.restrict_self().map(drop)
    };
    apply().map_err(io::Error::other)
}
