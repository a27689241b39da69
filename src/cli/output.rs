//! stdout, stderr and exit codes.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::model::{Context, Result};
use crate::print;

pub const SUCCESS: u8 = 0;
pub const FAILURE: u8 = 1;
pub const UNRESOLVED: u8 = 3;
pub const INTERRUPTED: u8 = 130;

static HAS_EMITTED: AtomicBool = AtomicBool::new(false);

/// Whether stdout has had its result.
pub fn has_emitted() -> bool {
    HAS_EMITTED.load(Ordering::Relaxed)
}

/// Writes a result to stdout. A reader that has had enough is no error.
pub fn emit(text: &str) -> Result<()> {
    HAS_EMITTED.store(true, Ordering::Relaxed);
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.cannot("write the result"),
    }
}

pub fn emit_json(value: &impl serde::Serialize) -> Result<u8> {
    emit(&print::to_terminal_safe(&serde_json::to_value(value).cannot("write JSON")?)).map(|()| SUCCESS)
}

/// Writes to stderr, which may be gone.
pub fn tell(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
