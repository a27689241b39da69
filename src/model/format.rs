//! Figures as people read them.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Usage;

pub fn duration(seconds: f64) -> String {
    let whole = seconds as u64;
    match whole {
        0..60 => format!("{whole}s"),
        60..3600 => format!("{}m{:02}s", whole / 60, whole % 60),
        3600..86_400 => format!("{}h{:02}m", whole / 3600, whole % 3600 / 60),
        _ => format!("{}d", whole / 86_400),
    }
}

/// In its largest unit, so that it changes at most once a minute.
pub fn age(seconds: f64) -> String {
    match seconds as u64 {
        0..60 => "now".to_owned(),
        whole @ 60..3600 => format!("{}m", whole / 60),
        whole @ 3600..86_400 => format!("{}h", whole / 3600),
        whole => format!("{}d", whole / 86_400),
    }
}

pub fn clock(seconds: f64) -> String {
    let whole = seconds as u64;
    format!("{:02}:{:02}", whole / 60, whole % 60)
}

/// In local time, as in "Sat 9 Jan at 20:07".
pub fn date_and_time(time: Timestamp) -> String {
    TimeZone::system().to_datetime(time).strftime("%a %-d %b at %H:%M").to_string()
}

/// In local time and few words: "20:07" today, "Sun 20:07" in the next days, and else "16 Jan".
pub fn upcoming(time: Timestamp) -> String {
    let zone = TimeZone::system();
    let time = zone.to_datetime(time);
    let days = time.date().duration_since(zone.to_datetime(Timestamp::now()).date()).as_hours() / 24;
    let form = match days {
        0 => "%H:%M",
        1..7 => "%a %H:%M",
        _ => "%-d %b",
    };
    time.strftime(form).to_string()
}

pub fn count(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        1000..999_950 => format!("{:.1}k", number as f64 / 1e3),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}

pub fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.01 { format!("${amount:.4}") } else { format!("${amount:.2}") }
}

/// The figures that are known, such as `["1.2k tok", "$0.02"]`.
pub fn usage(usage: Usage) -> Vec<String> {
    let tokens = usage.tokens.map(|tokens| format!("{} tok", count(tokens.total())));
    tokens.into_iter().chain(usage.cost_usd.map(dollars)).collect()
}

pub fn plural(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// As in "ann, bob and cy".
pub fn list(names: impl IntoIterator<Item = impl ToString>) -> String {
    let mut names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}

/// As in "1st" and "12th".
pub fn ordinal(number: usize) -> String {
    let ending = match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{number}{ending}")
}

pub fn from_hex(hex: &str) -> Option<Vec<u8>> {
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok()).collect()
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
