//! One line of a Codex transcript.

use crate::harness::history::skim::skimmed;
use crate::state::session::Tokens;

skimmed! {
    pub struct Row { pub kind = "type", pub timestamp, pub ordinal, pub metadata, pub payload: Payload }

    /// The fields of every kind of payload that pix reads, and of the objects inside them.
    pub struct Payload {
        pub kind = "type",
        pub id,
        // Messages and calls.
        pub role,
        pub content,
        pub message,
        pub about_content = "internal_chat_message_metadata_passthrough",
        pub name,
        pub call_id,
        pub arguments,
        pub action,
        pub input,
        pub output,
        // Usage.
        pub model,
        pub service_tier,
        pub response_id,
        pub usage: Usage,
        pub info,
        // Events.
        pub item,
        pub error,
        pub thread_settings,
        pub num_turns,
        // The header.
        pub timestamp,
        pub cwd,
        pub source,
        pub model_provider,
        pub forked_from_id,
        pub parent_thread_id,
        pub history_base,
        pub subagent_history_start_ordinal,
    }

    pub struct Usage { input_tokens, cached_input_tokens, cache_write_input_tokens, output_tokens }
}

impl Row<'_> {
    pub fn is(&self, kind: &str, payload: &str) -> bool {
        self.kind.is(kind) && self.payload.kind.is(payload)
    }
}

impl Usage<'_> {
    /// Codex counts the cache's reads and writes as input too, and reasoning as output.
    pub fn tokens(&self) -> Tokens {
        let (cache_read, cache_write) =
            (self.cached_input_tokens.count(), self.cache_write_input_tokens.count());
        let input = self.input_tokens.count().saturating_sub(cache_read).saturating_sub(cache_write);
        Tokens { input, output: self.output_tokens.count(), cache_read, cache_write }
    }
}
