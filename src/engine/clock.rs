//! How long a turn may take.

use std::cell::Cell;
use std::time::Duration;

/// With no `timeout`, the user is asked about a turn each time that it has gone on for this long.
pub const LONG_TURN: Duration = Duration::from_secs(2 * 60 * 60);
const MAX_TICK: Duration = Duration::from_secs(1);

#[derive(Debug, PartialEq)]
pub enum Limit {
    Silence,
    Timeout,
}

/// Counts a turn's time in ticks, and not by the clock, so that a sleep of the machine counts as one tick at most.
pub struct TurnClock {
    timeout: Option<Duration>,
    silence_timeout: Duration,
    elapsed: Cell<Duration>,
    silent: Cell<Duration>,
    /// The agent has printed something since the last tick.
    pub heard: Cell<bool>,
    /// A command is running, and may well print nothing.
    pub is_busy: Cell<bool>,
    /// A person is being asked. That time is not the agent's.
    pub is_paused: Cell<bool>,
}

impl TurnClock {
    pub fn new(timeout: Option<f64>, silence_timeout: f64) -> Self {
        Self {
            timeout: timeout.map(Duration::from_secs_f64),
            silence_timeout: Duration::from_secs_f64(silence_timeout),
            elapsed: Cell::default(),
            silent: Cell::default(),
            heard: Cell::new(false),
            is_busy: Cell::new(false),
            is_paused: Cell::new(false),
        }
    }

    /// Runs the clock until the turn reaches a limit.
    pub async fn limit_reached(&self) -> Limit {
        let shortest = self.timeout.unwrap_or(Duration::MAX).min(self.silence_timeout);
        let tick = MAX_TICK.min(shortest / 10);
        loop {
            tokio::time::sleep(tick).await;
            if self.is_paused.get() {
                self.silent.take();
                continue;
            }
            self.elapsed.update(|elapsed| elapsed + tick);
            let is_active = self.heard.take() || self.is_busy.get();
            self.silent.update(|silent| if is_active { Duration::ZERO } else { silent + tick });
            if self.timeout.is_some_and(|timeout| self.elapsed.get() >= timeout) {
                return Limit::Timeout;
            }
            if self.silent.get() >= self.silence_timeout {
                return Limit::Silence;
            }
        }
    }

    /// Whether the agent has printed or run something in the second half of its turn.
    pub fn was_active_lately(&self) -> bool {
        self.silent.get() < self.elapsed.get() / 2
    }

    /// Returns once the turn has taken another `LONG_TURN`. With a `timeout` it never does.
    pub async fn long_turn(&self) {
        if self.timeout.is_some() {
            return std::future::pending().await;
        }
        let due = self.elapsed.get() + LONG_TURN;
        while let Some(left) = due.checked_sub(self.elapsed.get()).filter(|left| !left.is_zero()) {
            tokio::time::sleep(left.max(MAX_TICK)).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::time::{Instant, advance, sleep};

    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    /// The limit that is reached while `agent` acts, and after how many minutes. A long turn is `None`.
    async fn ending(clock: &TurnClock, agent: impl Future) -> (Option<Limit>, u64) {
        let start = Instant::now();
        let limit = tokio::select! {
            limit = clock.limit_reached() => Some(limit),
            () = clock.long_turn() => None,
            never = agent.then(|_| std::future::pending()) => never,
        };
        (limit, start.elapsed().as_secs() / 60)
    }

    async fn print_for(minutes: u32, clock: &TurnClock) {
        for _ in 0..minutes {
            sleep(MINUTE).await;
            clock.heard.set(true);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn silence_is_counted_from_the_last_output() {
        let clock = TurnClock::new(None, 600.0);
        assert_eq!(ending(&clock, print_for(30, &clock)).await, (Some(Limit::Silence), 40));
    }

    #[tokio::test(start_paused = true)]
    async fn a_command_may_be_silent_until_the_turn_is_long() {
        let clock = TurnClock::new(None, 600.0);
        clock.is_busy.set(true);
        assert_eq!(ending(&clock, async {}).await, (None, 120));
    }

    #[tokio::test(start_paused = true)]
    async fn a_timeout_is_the_only_limit_on_a_working_turn() {
        let clock = TurnClock::new(Some(3.0 * 3600.0), 600.0);
        assert_eq!(ending(&clock, print_for(999, &clock)).await, (Some(Limit::Timeout), 180));
    }

    #[tokio::test(start_paused = true)]
    async fn waiting_for_a_person_does_not_count() {
        let clock = TurnClock::new(Some(300.0), 600.0);
        clock.is_paused.set(true);
        let answered = sleep(200 * MINUTE).map(|()| clock.is_paused.set(false));
        assert!(matches!(ending(&clock, answered).await, (Some(Limit::Timeout), 204 | 205)));
    }

    #[tokio::test(start_paused = true)]
    async fn a_sleep_of_the_machine_does_not_count() {
        let clock = TurnClock::new(None, 600.0);
        let night = sleep(MINUTE).then(|()| advance(480 * MINUTE));
        assert!(matches!(ending(&clock, night).await, (Some(Limit::Silence), 489 | 490)));
    }
}
