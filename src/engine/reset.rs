//! When a usage limit resets, and the wait for that.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use regex_lite::Regex;

use crate::model::Subscription;

/// A limit that outlasts its reset by more than this is taken to have none.
const MAX_LATENESS: SignedDuration = SignedDuration::from_mins(10);
const MIN_WAIT: SignedDuration = SignedDuration::from_secs(1);
/// A timer stands still while the machine sleeps, so the clock is read again this often.
const CLOCK_INTERVAL: Duration = Duration::from_secs(10);

/// As in "Try again at Jan 11th, 2027 3:23 PM" from codex, and "resets 8:07pm (UTC)" from claude.
static TIME_IN_WORDS: LazyLock<Regex> = LazyLock::new(|| {
    let date = r"(?<month>[a-z]{3}) (?<day>\d\d?)(st|nd|rd|th)?,? ((?<year>\d{4}) |at )?";
    let time = r"(?<hour>\d\d?)(:(?<minute>\d\d))? ?(?<half>[ap]m)\b( \((?<zone>[\w/+-]+)\))?";
    Regex::new(&format!("(?i)(try again at|resets) ({date})?{time}")).expect("a valid pattern")
});

/// When to ask again after a turn that a limit ended, by what the turn reported or else by its words.
pub fn time_of(reported: &Subscription, words: &str, now: Timestamp) -> Option<Timestamp> {
    let reset = reported.spent_until().or_else(|| in_words(words, now, TimeZone::system()))?;
    if reset > now {
        return Some(reset);
    }
    // This machine's clock is ahead of the server's. Each further try comes twice as late.
    let lateness = now.duration_since(reset);
    (lateness <= MAX_LATENESS).then(|| now + lateness.max(MIN_WAIT))
}

fn in_words(words: &str, now: Timestamp, local: TimeZone) -> Option<Timestamp> {
    let found = TIME_IN_WORDS.captures(words)?;
    let part = |name: &str| found.name(name).map(|part| part.as_str());
    let zone = part("zone").map_or(Ok(local), TimeZone::get).ok()?;
    let time = format!("{}:{} {}", part("hour")?, part("minute").unwrap_or("00"), part("half")?);
    let time = Time::strptime("%I:%M %p", time).ok()?;
    let today = zone.to_datetime(now).date();
    let dates = match part("month").zip(part("day")) {
        Some((month, day)) => {
            let years = part("year").and_then(|year| year.parse().ok());
            let years = years.map_or([today.year(), today.year() + 1], |year| [year; 2]);
            years.map(|year| Date::strptime("%Y %b %d", format!("{year} {month} {day}")).ok())
        }
        None => [Some(today), today.tomorrow().ok()],
    };
    let starts = dates.into_iter().flatten().filter_map(|date| zone.to_timestamp(date.to_datetime(time)).ok());
    // The words leave out the seconds, so only the end of that minute is sure.
    let mut ends = starts.filter_map(|start| start.checked_add(SignedDuration::from_mins(1)).ok());
    ends.find(|&end| end >= now - MAX_LATENESS)
}

pub async fn sleep_until(time: Timestamp, now: impl Fn() -> Timestamp) {
    while let Ok(left) = Duration::try_from(time.duration_since(now()))
        && !left.is_zero()
    {
        tokio::time::sleep(left.min(CLOCK_INTERVAL)).await;
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::Instant;

    use super::*;
    use crate::model::UsageWindow;

    fn at(time: &str) -> Timestamp {
        format!("2027-{time}Z").parse().unwrap()
    }

    #[test]
    fn a_reset_is_read_from_the_words() {
        let local = TimeZone::fixed(jiff::tz::offset(2));
        for (words, reset) in [
            ("You’ve hit your usage limit. Try again at 3:49 PM.", Some("01-09T13:50")),
            ("You’ve hit your usage limit. Try again at Jan 11th, 2027 3:23 PM.", Some("01-11T13:24")),
            ("You've hit your 5-hour limit · resets 8:07pm (UTC)", Some("01-09T20:08")),
            ("You've hit your 5-hour limit · resets 12am (UTC)", Some("01-10T00:01")),
            ("You've hit your weekly limit · resets Jan 11, 3pm (UTC)", Some("01-11T15:01")),
            ("You've hit your limit · resets 8pm (Nowhere/Known)", None),
            ("You've hit your limit · resets 99pm", None),
            ("Your credit balance is too low", None),
        ] {
            assert_eq!(in_words(words, at("01-09T12:00"), local.clone()), reset.map(at), "{words}");
        }
    }

    #[test]
    fn a_limit_that_outlasts_its_reset_is_tried_ever_later_and_then_given_up() {
        let spent = UsageWindow { window: "5h".to_owned(), model: None, percent: 100, resets_at: at("01-09T12:00") };
        let reported = Subscription(vec![spent]);
        assert_eq!(time_of(&reported, "", at("01-09T12:00")), Some(at("01-09T12:00:01")));
        assert_eq!(time_of(&reported, "", at("01-09T12:04")), Some(at("01-09T12:08")));
        assert_eq!(time_of(&reported, "", at("01-09T12:16")), None);
    }

    #[tokio::test(start_paused = true)]
    async fn a_machine_that_sleeps_past_the_reset_goes_on_when_it_wakes() {
        let start = Instant::now();
        let asleep_at = Duration::from_secs(65);
        let clock = || at(if start.elapsed() < asleep_at { "01-09T12:00" } else { "01-10T08:00" });
        sleep_until(at("01-09T17:00"), clock).await;
        assert!((asleep_at..asleep_at + CLOCK_INTERVAL).contains(&start.elapsed()));
    }
}
