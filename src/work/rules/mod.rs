//! What happens to a delegation: a state, an event and the time give a new state and its effects.
//!
//! Nothing here reads a file, a clock or a process, so a simulation can run thousands of schedules in a second.

mod effect;
mod event;
mod phase;
mod result;
mod round;
#[cfg(test)]
pub mod simulation;
mod state;
mod step;
#[cfg(test)]
mod tests;

pub use self::effect::Effect;
pub use self::event::{Event, Opening};
pub use self::round::{Ending, How, Round, Status, Verdict};
pub use self::state::{Assignment, Delegation, Fork, Hold, Landing, Worktree};
pub use self::step::step;
