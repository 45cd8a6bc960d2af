//! When the runner next tries a task that keeps failing.

use jiff::{SignedDuration, Timestamp};

const FIRST_PAUSE: SignedDuration = SignedDuration::from_secs(5);
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_mins(10);
/// A runner with no other work stays this long for such a task, and then leaves it to the next runner.
const LONGEST_STAY: SignedDuration = SignedDuration::from_hours(12);

#[derive(Clone, Copy)]
pub struct Postponement {
    pub until: Timestamp,
    first_failure: Timestamp,
}

impl Postponement {
    /// The pause is as long as the task has been failing, so it doubles.
    pub fn after(earlier: Option<&Self>, now: Timestamp) -> Self {
        let first_failure = earlier.map_or(now, |earlier| earlier.first_failure);
        Self {
            until: now + now.duration_since(first_failure).clamp(FIRST_PAUSE, LONGEST_PAUSE),
            first_failure,
        }
    }

    pub fn keeps_runner_alive(&self) -> bool {
        self.until.duration_since(self.first_failure) < LONGEST_STAY
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_ten_minutes_and_the_runner_stays_for_twelve_hours() {
        let first = Postponement::after(None, Timestamp::UNIX_EPOCH);
        let tries =
            std::iter::successors(Some(first), |last| Some(Postponement::after(Some(last), last.until)));
        let times: Vec<_> =
            tries.take_while(Postponement::keeps_runner_alive).map(|one| one.until.as_second()).collect();
        assert_eq!(times[..10], [5, 10, 20, 40, 80, 160, 320, 640, 1240, 1840]);
        assert_eq!(times.last(), Some(&42_640));
    }
}
