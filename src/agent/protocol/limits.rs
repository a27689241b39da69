//! What claude and codex say of their subscriptions' limits.

use jiff::Timestamp;
use serde_json::Value;

use super::{Effect, Lenient};
use crate::model::{Subscription, UsageWindow, text};

const MAX_NAME_COLUMNS: usize = 40;

/// `info` is the `rate_limit_info` of a `rate_limit_event`.
pub fn of_claude(info: &Value) -> Effect {
    let listed = info["unifiedWindows"].as_object().into_iter().flatten();
    let mut windows = Subscription(listed.filter_map(|(kind, figures)| claude_window(kind, figures, None)).collect());
    // The window that warns or refuses may be missing from the list, as one model's limit is.
    let share = (info["status"] == "rejected").then_some(1.0);
    windows.update(&Subscription(claude_window(info["rateLimitType"].text(), info, share).into_iter().collect()));
    Effect::Subscription(windows)
}

fn claude_window(kind: &str, figures: &Value, share: Option<f64>) -> Option<UsageWindow> {
    let lengths = [("five_hour", "5h"), ("seven_day", "7d")];
    let known = lengths.into_iter().find_map(|(start, length)| Some((length, kind.strip_prefix(start)?)));
    let (length, model) = known.unwrap_or((kind, ""));
    let percent = share.or(figures["utilization"].as_f64())? * 100.0;
    window(length, model.trim_start_matches('_'), percent, &figures["resetsAt"])
}

/// `limits` is the `rateLimits` of an `account/rateLimits/updated`.
pub fn of_codex(limits: &Value) -> Effect {
    let model = match limits["limitId"].text() {
        "" | "codex" => "",
        other => limits["limitName"].as_str().unwrap_or(other),
    };
    let windows = ["primary", "secondary"].into_iter().filter_map(|rank| {
        let figures = &limits[rank];
        let length = figures["windowDurationMins"].as_u64().map_or(rank.to_owned(), length_of);
        window(&length, model, figures["usedPercent"].as_f64()?, &figures["resetsAt"])
    });
    Effect::Subscription(Subscription(windows.collect()))
}

fn length_of(minutes: u64) -> String {
    match minutes {
        _ if minutes.is_multiple_of(24 * 60) => format!("{}d", minutes / (24 * 60)),
        _ if minutes.is_multiple_of(60) => format!("{}h", minutes / 60),
        _ => format!("{minutes}m"),
    }
}

fn window(length: &str, model: &str, percent: f64, reset: &Value) -> Option<UsageWindow> {
    let resets_at = Timestamp::from_second(reset.as_i64()?).ok()?;
    let window = Some(text::one_line(length, MAX_NAME_COLUMNS)).filter(|length| !length.is_empty())?;
    let model = (!model.is_empty()).then(|| text::one_line(model, MAX_NAME_COLUMNS));
    // Rounding must not make a window look spent.
    let percent = if percent >= 100.0 { 100 } else { (percent.round() as u32).min(99) };
    Some(UsageWindow { window, model, percent, resets_at })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shares(effect: Effect) -> Vec<(String, i64)> {
        let Effect::Subscription(Subscription(windows)) = effect else { panic!("{effect:?}") };
        windows.iter().map(|window| (window.share(), window.resets_at.as_second())).collect()
    }

    #[test]
    fn claude_gives_shares_from_0_to_1() {
        let windows = json!({
            "five_hour": {"utilization": 0.29, "resetsAt": 100}, "seven_day": {"utilization": 0.999, "resetsAt": 900},
        });
        let info =
            json!({"status": "allowed", "resetsAt": 100, "rateLimitType": "five_hour", "unifiedWindows": windows});
        assert_eq!(shares(of_claude(&info)), [("29% of 5h".to_owned(), 100), ("99% of 7d".to_owned(), 900)]);
    }

    #[test]
    fn the_window_by_which_claude_is_refused_is_spent() {
        let info = json!({"status": "rejected", "resetsAt": 900, "rateLimitType": "seven_day_opus"});
        assert_eq!(shares(of_claude(&info)), [("100% of 7d opus".to_owned(), 900)]);
    }

    #[test]
    fn codex_gives_percentages_and_minutes() {
        let limits = json!({
            "limitId": "codex", "primary": {"usedPercent": 43, "windowDurationMins": 300, "resetsAt": 100},
            "secondary": {"usedPercent": 12, "windowDurationMins": 10080, "resetsAt": 900},
        });
        assert_eq!(shares(of_codex(&limits)), [("43% of 5h".to_owned(), 100), ("12% of 7d".to_owned(), 900)]);
    }

    #[test]
    fn a_report_with_no_figures_has_no_windows() {
        assert_eq!(shares(of_codex(&json!({"limitId": "codex", "primary": null, "secondary": null}))), []);
        assert_eq!(shares(of_claude(&json!({"status": "rejected"}))), []);
    }
}
