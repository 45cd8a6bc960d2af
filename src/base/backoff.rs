//! Pauses between looks at something that announces no change: short at first, and cheap in the long run.

use std::time::{Duration, Instant};

const SHORTEST: Duration = Duration::from_millis(3);

pub struct Backoff {
    started: Instant,
    longest: Duration,
}

impl Backoff {
    pub fn up_to(longest: Duration) -> Self {
        Self { started: Instant::now(), longest }
    }

    /// Sleeps for 2% of the time waited so far, so that looking late adds little to the whole wait.
    pub async fn pause(&mut self) {
        tokio::time::sleep((self.started.elapsed() / 50).clamp(SHORTEST, self.longest)).await;
    }
}
