use std::fmt;
use std::sync::LazyLock;

use jiff::Timestamp;
use regex_lite::Regex;
use serde::{Deserialize, Serialize};

use super::text;

/// Why a turn gave no answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
    pub remedy: Option<String>,
    /// When a usage limit is over, where that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resets_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Login,
    /// The CLI's makers no longer serve this kind of login.
    RetiredLogin,
    UnknownModel,
    UsageLimit,
    /// The conversation no longer fits the model's context.
    ContextFull,
    Transient,
    Timeout,
    Cancelled,
    /// It answered, but not in a form that the workflow can use.
    Unreadable,
    Other,
}

impl Cause {
    /// Whether every call with the same login would fail so.
    pub fn is_of_login(self) -> bool {
        matches!(self, Self::Login | Self::RetiredLogin | Self::UsageLimit)
    }

    /// Whether a CLI that has kept the message of such a turn would send it again with the next one.
    /// A cancelled turn is kept on purpose, and an unreadable one was answered.
    pub fn spoils_conversation(self) -> bool {
        !matches!(self, Self::Cancelled | Self::Unreadable)
    }
}

/// For where a CLI names a cause only in words. The first match wins, since a usage limit also comes as a 429.
static SIGNS: LazyLock<[(Cause, Regex); 7]> = LazyLock::new(|| {
    let status = |codes| format!(r"(^|[\s(\[]|\W:|[a-z]=)({codes})([\s,)\]}}]|[.:](\s|$)|$)");
    [
        (Cause::RetiredLogin, r"IneligibleTierError|no longer supported for Gemini Code Assist|Qwen OAuth (free tier|credentials expired)".to_owned()),
        (Cause::Transient, r"not your usage limit|process is refreshing it".to_owned()),
        (Cause::ContextFull, r"(prompt|input) is too long|context.(length|window|limit).{0,40}(exceeded|\d+ tokens)|exceeds? .{0,30}context (length|window|limit|size)|ran out of room in the model|input token count.{0,30}exceeds|prompt token count.{0,30}exceeds|context.?overflow".to_owned()),
        (Cause::UsageLimit, status("402") + r"|out of (extra )?usage|have no quota|usage.?limit|spend.?limit|(hit|reached) your .{0,20}limit|(hour|daily|weekly) limit|insufficient.(quota|balance|credit)|quota.(exceeded|exhausted)|(exceeded|exhausted) your .{0,20}(quota|capacity)|credit balance|out of credits"),
        (Cause::Login, status("401") + r"|unauthori[sz]ed|unauthenticated|authenticat\w+.(failed|required|error)|failed to authenticate|auth.error|no auth|not (logged|signed) in|/login|auth method|(invalid|missing|no|incorrect).{0,12}api.?key|api.?key.{0,20}(missing|not |invalid)"),
        (Cause::UnknownModel, r"model.{0,80}(not.?found|not exist|not available|not supported|not configured)|(unknown|invalid|no such|unsupported) model".to_owned()),
        (Cause::Transient, status("408|429|50[0234]|529") + r"|rate.?limit|too many requests|overloaded|high demand|server.?error|service unavailable|temporar|timed out|econnreset|econnrefused|etimedout|connection (reset|refused|error|closed)|stream disconnected|fetch failed|network error|mid-response|response stalled|unable to connect|high load|(^|: )terminated\b|other side closed"),
    ]
    .map(|(cause, pattern)| (cause, Regex::new(&format!("(?i){pattern}")).expect("a valid pattern")))
});

impl Failure {
    const MAX_MESSAGE_COLUMNS: usize = 600;

    pub fn new(cause: Cause, message: impl AsRef<str>) -> Self {
        Self {
            cause,
            message: text::one_line(message.as_ref(), Self::MAX_MESSAGE_COLUMNS),
            remedy: None,
            resets_at: None,
        }
    }

    pub fn other(message: impl AsRef<str>) -> Self {
        Self::new(Cause::Other, message)
    }

    pub fn with_remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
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
            Some(remedy) => write!(f, "{}. To fix it, {remedy}", self.message.trim_end_matches('.')),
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
            ("the loop was terminated by a guard", Cause::Other),
            // claude
            ("API Error: Server is temporarily limiting requests (not your usage limit)", Cause::Transient),
            ("Connection lost mid-response", Cause::Transient),
            ("Your computer went to sleep mid-response", Cause::Transient),
            ("The response stalled", Cause::Transient),
            ("Unable to connect to API", Cause::Transient),
            ("Opus is experiencing high load", Cause::Transient),
            ("Failed to authenticate: another Claude Code process is refreshing it", Cause::Transient),
            ("You've hit your 5-hour limit · resets 8:07pm (UTC)", Cause::UsageLimit),
            ("You're out of extra usage", Cause::UsageLimit),
            ("You're out of usage credits", Cause::UsageLimit),
            ("Your org is out of usage", Cause::UsageLimit),
            ("Prompt is too long", Cause::ContextFull),
            ("There's an issue with the selected model (opus-9). It may not exist", Cause::UnknownModel),
            // codex
            ("Codex ran out of room in the model's context window. Start a new thread", Cause::ContextFull),
            ("Incomplete response returned, reason: max_output_tokens", Cause::Other),
            // gemini
            ("terminated", Cause::Transient),
            ("Rate limit exceeded. Try again later.", Cause::Transient),
            ("Gemini API key is missing or not configured.", Cause::Login),
            ("This client is no longer supported for Gemini Code Assist for individuals.", Cause::RetiredLogin),
            ("400: The input token count (2000000) exceeds the maximum number of tokens allowed", Cause::ContextFull),
            // opencode
            ("Conversation history too large to compact - exceeds model context limit", Cause::ContextFull),
            // pi
            ("terminated: other side closed (UND_ERR_SOCKET)", Cause::Transient),
            // qwen
            ("Internal error: terminated", Cause::Transient),
            ("Authentication failed: Qwen OAuth credentials expired. Please use /auth", Cause::RetiredLogin),
            ("Qwen OAuth free tier was discontinued on 2026-04-15.", Cause::RetiredLogin),
            // copilot
            ("402 You have no quota", Cause::UsageLimit),
            ("400 This model's maximum context length is 128000 tokens.", Cause::ContextFull),
            // kimi
            ("Compaction failed: APIContextOverflowError", Cause::ContextFull),
        ] {
            assert_eq!(Failure::from_words(words).cause, cause, "{words}");
        }
    }
}
