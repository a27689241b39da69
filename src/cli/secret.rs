//! Reading a token, so that it is in no argument, file or variable.

use std::io::{self, IsTerminal, Read};

use crate::model::{Context, Result};

/// Several times the longest token.
const MAX_BYTES: u64 = 32 << 10;

/// A line that the terminal does not show, or all that a pipe has.
pub fn read(prompt: &str) -> Result<String> {
    let secret = match io::stdin() {
        stdin if stdin.is_terminal() => rpassword::prompt_password(prompt),
        stdin => io::read_to_string(stdin.take(MAX_BYTES)),
    };
    secret.map(|secret| secret.trim_start_matches('\u{feff}').trim().to_owned()).cannot("read the token")
}
