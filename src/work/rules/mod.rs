//! What happens to a delegation: a state, an event and the time give a new state and its effects.
//!
//! Nothing here reads a file, a clock or a process, so a simulation can run thousands of schedules in a second.

mod assignment;
mod debriefing;
mod effect;
mod event;
mod merging;
mod pause;
mod pending;
mod phase;
mod place;
mod provider;
mod publication;
mod pull_request;
pub mod queue;
mod result;
mod resumption;
mod round;
#[cfg(test)]
pub mod simulation;
mod stall;
mod state;
mod step;
#[cfg(test)]
mod tests;
mod worktree;

pub use self::assignment::{Assignment, Needs};
pub use self::effect::Effect;
pub use self::event::{Event, Opening};
pub use self::pause::HaltKind;
pub use self::phase::Phase;
pub use self::place::{Place, Stage};
pub use self::round::{Ending, How, Round, Status, Verdict};
pub use self::state::{Delegation, Fork, Hold};
pub use self::step::step;
pub use self::worktree::{Landing, Worktree};
