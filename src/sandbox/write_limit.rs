//! Confines a whole program of the user's own: it may read and reach anything, and write only where it is allowed to.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::{Mechanism, SUBCOMMAND, seatbelt};

pub const NAME: &str = "limit-writing";

/// The command line that runs `argv` with that limit. `program` is magui's own.
pub fn with_write_limit(mechanism: &Mechanism, program: &Path, writable: &[PathBuf], argv: Vec<String>) -> Vec<String> {
    let mut writable: Vec<PathBuf> = writable.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let line: Vec<OsString> = match mechanism {
        Mechanism::Bubblewrap(bubblewrap) => {
            let start = ["--ro-bind", "/", "/", "--dev-bind", "/dev", "/dev", "--unshare-user", "--cap-drop", "ALL"];
            let binds = writable.iter().flat_map(|path| ["--bind".into(), path.into(), path.into()]);
            [bubblewrap.into()].into_iter().chain(start.map(OsString::from)).chain(binds).chain(["--".into()]).collect()
        }
        Mechanism::Landlock => {
            writable.push("/dev".into());
            let start = [program.into(), SUBCOMMAND.into(), NAME.into()];
            start.into_iter().chain(writable.into_iter().map(OsString::from)).chain(["--".into()]).collect()
        }
        Mechanism::Seatbelt => {
            writable.push("/dev".into());
            seatbelt::write_limit(&writable)
        }
    };
    line.iter().map(|word| word.to_string_lossy().into_owned()).chain(argv).collect()
}

/// The arguments are the writable paths, `--`, and the program to become.
#[cfg(target_os = "linux")]
pub fn main(arguments: &[OsString]) -> io::Result<u8> {
    use std::os::unix::process::CommandExt;

    let end = arguments.iter().position(|word| word == "--").ok_or(io::ErrorKind::InvalidInput)?;
    let (program, rest) = arguments[end + 1..].split_first().ok_or(io::ErrorKind::InvalidInput)?;
    super::linux::limit_writing(&arguments[..end].iter().map(PathBuf::from).collect::<Vec<_>>())?;
    let error = std::process::Command::new(program).args(rest).exec();
    Err(io::Error::new(error.kind(), format!("cannot start `{}`: {error}", program.display())))
}

#[cfg(not(target_os = "linux"))]
pub fn main(_arguments: &[OsString]) -> io::Result<u8> {
    Err(io::ErrorKind::Unsupported.into())
}
