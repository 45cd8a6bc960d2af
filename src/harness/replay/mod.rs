//! Splices a tail onto a session's last request, so that a provider reads the rest from its prompt cache.
//!
//! It does no I/O. One changed byte would miss the cache, so bodies are edited as text and never rebuilt.

mod body;
mod fork;
mod markers;
mod raw;
#[cfg(test)]
mod tests;
mod turns;

pub use self::body::Api;
use self::body::Body;
pub use self::fork::Fork;
use self::raw::Edits;
use crate::base::error::Result;

/// For when neither the capture nor the caller names a cap.
const DEFAULT_OUTPUT: u64 = 8192;

/// The parent's capture, in a fork's host. It is never written anywhere.
pub struct Inherited {
    pub api: Api,
    pub body: String,
    pub fork: Fork,
}

/// `tail` is Pi's request for the new messages alone. `limit` caps the answer, beyond any thinking budget.
pub fn extend(api: Api, capture: &str, tail: &str, limit: Option<u64>) -> Result<String> {
    let (body, tail) = (Body::read(api, capture, "the capture")?, Body::read(api, tail, "the tail")?);
    let messages: Vec<_> = tail.messages.iter().map(|message| markers::strip(message)).collect();
    let mut edits = Edits::new(capture);
    let with_thinking = |tokens: u64| tokens.saturating_add(body.thinking_budget());
    match (body.cap(), tail.cap()) {
        // Pi lowered the output cap to the room left in the context window, and the tail uses up some of that room.
        (Some((key, captured)), _) => {
            let room = captured.saturating_sub(body::tokens_in(&messages));
            body.set_cap(&mut edits, key, limit.map_or(room, |limit| with_thinking(limit).min(room)))?;
        }
        (None, Some((key, _))) => {
            body.set_cap(&mut edits, key, with_thinking(limit.unwrap_or(DEFAULT_OUTPUT)))?
        }
        // The capture has no output cap if the endpoint refuses one, so none is added.
        (None, None) => {}
    }
    turns::append(&body, &mut edits, messages, true);
    Ok(edits.apply())
}
