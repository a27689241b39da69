//! How much of a subscription is used, and what a seat does when it is spent.

use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentSpec, Failure, format};

/// One of a subscription's limits, such as the one on five hours of use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UsageWindow {
    /// Its length, as in "5h" or "7d".
    pub window: String,
    /// The one model that it limits.
    pub model: Option<String>,
    pub percent: u32,
    pub resets_at: Timestamp,
}

impl UsageWindow {
    /// From this mark on, work that could go elsewhere does.
    const NEARLY_SPENT: u32 = 95;

    /// The highest of the two marks that the use has reached.
    pub fn mark(&self) -> Option<u32> {
        [Self::NEARLY_SPENT, 80].into_iter().find(|&mark| self.percent >= mark)
    }

    pub fn is_nearly_spent(&self) -> bool {
        self.percent >= Self::NEARLY_SPENT
    }

    pub fn is_spent(&self) -> bool {
        self.percent >= 100
    }

    /// As in "5h" or "7d opus".
    pub fn name(&self) -> String {
        self.model.as_ref().map_or_else(|| self.window.clone(), |model| format!("{} {model}", self.window))
    }

    /// As in "42% of 5h".
    pub fn share(&self) -> String {
        format!("{}% of {}", self.percent, self.name())
    }

    fn limits(&self, model: Option<&str>) -> bool {
        let used = model.unwrap_or_default().to_lowercase();
        self.model.as_ref().is_none_or(|limited| used.contains(&limited.to_lowercase()))
    }
}

/// It follows a name, as in "claude has used 42% of its 5h limit, which resets on Sat 9 Jan at 20:07".
impl fmt::Display for UsageWindow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reset = format::date_and_time(self.resets_at);
        write!(f, "has used {}% of its {} limit, which resets on {reset}", self.percent, self.name())
    }
}

/// What a CLI has reported of its login's limits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Subscription(pub Vec<UsageWindow>);

impl Subscription {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A report may leave out the windows that have not changed.
    pub fn update(&mut self, newer: &Self) {
        for window in &newer.0 {
            match self.0.iter_mut().find(|known| known.name() == window.name()) {
                Some(known) => known.clone_from(window),
                None => self.0.push(window.clone()),
            }
        }
    }

    /// Without the windows that have reset, of which nothing is known any more.
    pub fn at(&self, now: Timestamp) -> Self {
        Self(self.0.iter().filter(|window| window.resets_at > now).cloned().collect())
    }

    /// The window that will stop this model first, or keep it stopped longest.
    pub fn fullest(&self, model: Option<&str>) -> Option<&UsageWindow> {
        self.0.iter().filter(|window| window.limits(model)).max_by_key(|window| (window.percent, window.resets_at))
    }

    /// When the last of the spent windows resets.
    pub fn spent_until(&self) -> Option<Timestamp> {
        self.0.iter().filter(|window| window.is_spent()).map(|window| window.resets_at).max()
    }

    /// An answer proves that no window stops the model, as after a change of plan or of login.
    pub fn forget_spent(&mut self, model: Option<&str>) {
        self.0.retain(|window| !(window.is_spent() && window.limits(model)));
    }
}

/// One login's subscription, for lists.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SubscriptionUse {
    /// As `AgentSpec::login_name` gives it.
    pub agent: String,
    pub windows: Subscription,
    pub reported_at: Timestamp,
}

impl AgentSpec {
    /// The agents that have the same one share their limits.
    pub fn login_name(&self) -> &str {
        if self.brings_own_login() { &self.base } else { self.cli_name() }
    }
}

/// What a seat does when its agent reaches a usage limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OnLimit {
    #[serde(alias = "Park", alias = "PARK")]
    Park,
    #[serde(alias = "Wait", alias = "WAIT")]
    Wait,
    #[serde(alias = "hand_over", alias = "handover", alias = "Hand-over", alias = "Hand-Over", alias = "HAND-OVER")]
    HandOver,
}

/// A usage limit that holds a seat up. It lasts until the seat is parked, handed over or asked again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UsageLimit {
    pub seat: String,
    /// The key of the gate at which the user is asked about it.
    pub gate: String,
    pub failure: Failure,
    /// The agent that a hand-over would give the seat to.
    pub stand_in: Option<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn window(length: &str, model: Option<&str>, percent: u32, reset: i64) -> UsageWindow {
        UsageWindow { window: length.to_owned(), model: model.map(str::to_owned), percent, resets_at: at(reset) }
    }

    #[test]
    fn a_report_replaces_only_the_windows_that_it_has() {
        let mut known = Subscription(vec![window("5h", None, 10, 1), window("7d", None, 20, 9)]);
        known.update(&Subscription(vec![window("5h", None, 15, 1)]));
        assert_eq!(known.0, [window("5h", None, 15, 1), window("7d", None, 20, 9)]);
    }

    #[test]
    fn a_window_that_has_reset_is_left_out() {
        let known = Subscription(vec![window("5h", None, 100, 1), window("7d", None, 20, 9)]);
        assert_eq!(known.at(at(5)).0, [window("7d", None, 20, 9)]);
    }

    #[test]
    fn the_limit_of_one_model_does_not_count_for_another() {
        let known = Subscription(vec![window("5h", None, 10, 1), window("7d", Some("opus"), 100, 9)]);
        assert_eq!(known.fullest(Some("claude-Opus-5")).unwrap().share(), "100% of 7d opus");
        assert_eq!(known.fullest(Some("sonnet")).unwrap().share(), "10% of 5h");
    }

    #[test]
    fn a_subscription_is_spent_until_its_last_full_window_resets() {
        let windows = vec![window("5h", None, 100, 1), window("1d", None, 100, 5), window("7d", None, 99, 9)];
        assert_eq!(Subscription(windows).spent_until(), Some(at(5)));
    }
}
