use std::fmt;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde::{Deserialize, Serialize};

use super::text;

/// Why a turn gave no answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
    pub remedy: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Login,
    UnknownModel,
    UsageLimit,
    Transient,
    Timeout,
    Cancelled,
    /// It answered, but not in a form that the workflow can use.
    Unreadable,
    Other,
}

impl Cause {
    pub fn is_worth_retrying(self) -> bool {
        matches!(self, Self::Transient | Self::Timeout)
    }
}

/// CLIs name most causes only in words. The first match wins, since a usage limit also comes as a 429.
static SIGNS: LazyLock<[(Cause, Regex); 4]> = LazyLock::new(|| {
    let status = |codes| format!(r"(^|[\s(\[]|\W:|[a-z]=)({codes})([\s,)\]}}]|[.:](\s|$)|$)");
    [
        (Cause::UsageLimit, r"usage.?limit|spend.?limit|(hit|reached) your .{0,20}limit|(hour|daily|weekly) limit|insufficient.(quota|balance|credit)|quota.(exceeded|exhausted)|(exceeded|exhausted) your .{0,20}(quota|capacity)|credit balance|out of credits".to_owned()),
        (Cause::Login, status("401") + r"|unauthori[sz]ed|unauthenticated|authenticat\w+.(failed|required|error)|failed to authenticate|auth.error|no auth|not (logged|signed) in|/login|auth method|(invalid|missing|no|incorrect).{0,12}api.?key|api.?key.{0,20}(missing|not |invalid)"),
        (Cause::UnknownModel, r"model.{0,80}(not.?found|not exist|not available|not supported|not configured)|(unknown|invalid|no such|unsupported) model".to_owned()),
        (Cause::Transient, status("408|429|50[0234]|529") + r"|rate.?limit|too many requests|overloaded|high demand|server.?error|service unavailable|temporar|timed out|econnreset|econnrefused|etimedout|connection (reset|refused|error|closed)|stream disconnected|fetch failed|network error"),
    ]
    .map(|(cause, pattern)| (cause, Regex::new(&format!("(?i){pattern}")).expect("a valid pattern")))
});

impl Failure {
    const LONGEST_MESSAGE: usize = 600;

    pub fn new(cause: Cause, message: impl AsRef<str>) -> Self {
        Self { cause, message: text::one_line(message.as_ref(), Self::LONGEST_MESSAGE), remedy: None }
    }

    pub fn other(message: impl AsRef<str>) -> Self {
        Self::new(Cause::Other, message)
    }

    /// Reads the cause out of what a CLI said.
    pub fn from_words(message: impl AsRef<str>) -> Self {
        let failure = Self::other(message);
        let sign = SIGNS.iter().find(|(_, sign)| sign.is_match(&failure.message));
        Self { cause: sign.map_or(Cause::Other, |(cause, _)| *cause), ..failure }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.remedy {
            Some(remedy) => write!(f, "{}. To mend it, {remedy}", self.message.trim_end_matches('.')),
            None => f.write_str(&self.message),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn causes_are_read_from_the_words() {
        for (words, cause) in [
            ("Failed to authenticate. API Error: 401 mock error 401", Cause::Login),
            ("Not logged in · Please run /login", Cause::Login),
            (r#"{"error":{"code":401}}"#, Cause::Login),
            ("429: You've hit your usage limit", Cause::UsageLimit),
            ("exceeded retry limit, last status: 429 Too Many Requests", Cause::Transient),
            ("read ECONNRESET", Cause::Transient),
            ("The model `gpt-9` does not exist", Cause::UnknownModel),
            ("panic at src/main.rs:401:5", Cause::Other),
            ("wrote 1500 bytes", Cause::Other),
        ] {
            assert_eq!(Failure::from_words(words).cause, cause, "{words}");
        }
    }
}
