//! A CLI's error as a `Failure`. Its codes are read first, and its words only where they leave the cause open.

use serde_json::Value;

use super::Lenient;
use crate::model::{Cause, Failure};

/// Where CLIs and model servers put a name for an error.
const CODE_FIELDS: [&str; 8] =
    ["api_error", "terminal_reason", "codexErrorInfo", "errorName", "errorType", "api_error_type", "code", "type"];
const STATUS_FIELDS: [&str; 6] =
    ["api_error_status", "http_status", "error_status", "statusCode", "httpStatusCode", "code"];

/// `error` is the object that came with the words, or null. The words may hold a server's JSON too.
pub fn failure(error: &Value, words: &str) -> Failure {
    if words.trim().is_empty() {
        return failure(error, "it failed and gave no reason");
    }
    let body = server_error(words).map(|(_, body)| body).unwrap_or_default();
    let objects = [error, &body];
    let field_values =
        |fields: &'static [&str]| objects.into_iter().flat_map(|object| fields.iter().map(|f| &object[f]));
    let status = field_values(&STATUS_FIELDS).find_map(Value::as_u64);
    let mut failure = Failure::from_words(readable(words));
    if failure.cause != Cause::RetiredLogin {
        let by_code = field_values(&CODE_FIELDS).find_map(|code| cause_of_code(code.text()));
        failure.cause = by_code.or_else(|| cause_of_status(status?, failure.cause)).unwrap_or(failure.cause);
    }
    failure
}

fn cause_of_code(code: &str) -> Option<Cause> {
    Some(match code {
        "unauthorized" | "authentication" | "authentication_error" | "authentication_failed" | "invalid_api_key" => {
            Cause::Login
        }
        "ProviderAuthError" => Cause::Login,
        "usage_limit_reached" | "usageLimitExceeded" | "insufficient_quota" | "billing_error" | "quota" => {
            Cause::UsageLimit
        }
        "prompt_too_long" | "contextWindowExceeded" | "context_length_exceeded" | "context_limit" => Cause::ContextFull,
        "ContextOverflowError" => Cause::ContextFull,
        "model_not_found" | "modelNotFound" | "ProviderModelNotFoundError" => Cause::UnknownModel,
        "overloaded_error" | "serverOverloaded" | "internalServerError" | "rateLimitExceeded" => Cause::Transient,
        _ if code.ends_with("LimitExceeded") => Cause::UsageLimit,
        _ => return None,
    })
}

fn cause_of_status(status: u64, in_words: Cause) -> Option<Cause> {
    match (status, in_words) {
        (401, _) => Some(Cause::Login),
        (402, _) => Some(Cause::UsageLimit),
        (413, _) => Some(Cause::ContextFull),
        // A 429 is a brief throttle or a spent quota, and only its words tell which.
        (429, Cause::UsageLimit) => None,
        (408 | 429 | 500..=599, _) => Some(Cause::Transient),
        // Asking again would not mend a bad request, whatever numbers its words hold.
        (400 | 403 | 404 | 422, Cause::Transient) => Some(Cause::Other),
        _ => None,
    }
}

/// An HTTP error's body as "429: the message", where a CLI passes the JSON on as it came.
pub fn readable(words: &str) -> String {
    let Some((start, error)) = server_error(words) else { return words.to_owned() };
    let code = error["code"].as_u64().map(|code| format!("{code}: ")).unwrap_or_default();
    format!("{}{code}{}", &words[..start], error["message"].text())
}

/// A server's error object inside some words, and where it starts.
fn server_error(words: &str) -> Option<(usize, Value)> {
    let start = words.find('{')?;
    let body = serde_json::Deserializer::from_str(&words[start..]).into_iter::<Value>().next()?.ok()?;
    let error = body.get("error").unwrap_or(&body);
    error["message"].is_string().then(|| (start, error.clone()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_code_outranks_the_words() {
        for (error, words, cause) in [
            (
                json!({"api_error": "usage_limit_reached", "api_error_status": 429}),
                "Come back later",
                Cause::UsageLimit,
            ),
            (json!({"api_error_status": 429}), "Slow down, or run /login", Cause::Transient),
            (json!({"api_error_status": 429}), "You're out of extra usage", Cause::UsageLimit),
            (json!({"api_error_status": 400}), "line 500 is not valid", Cause::Other),
            (json!({"terminal_reason": "prompt_too_long"}), "No", Cause::ContextFull),
            (json!({"statusCode": 402}), "No", Cause::UsageLimit),
            (json!({"codexErrorInfo": "unauthorized"}), "stream disconnected", Cause::Login),
            (json!({"errorName": "ContextOverflowError"}), "Internal error", Cause::ContextFull),
            (Value::Null, r#"429: {"message": "No", "code": "insufficient_quota"}"#, Cause::UsageLimit),
            (Value::Null, "read ECONNRESET", Cause::Transient),
        ] {
            assert_eq!(failure(&error, words).cause, cause, "{error} {words}");
        }
    }
}
