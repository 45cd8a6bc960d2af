//! What one of Claude Code's responses was billed for.

use crate::harness::history::charge::{Charge, Speed};
use crate::harness::history::field::Field;
use crate::harness::history::skim::skimmed;
use crate::state::session::Tokens;

skimmed! {
    /// Of a response, or of one of its `iterations`: the calls of models that it took.
    pub struct Usage {
        input_tokens,
        output_tokens,
        cache_read_input_tokens,
        cache_creation_input_tokens,
        cache_creation: CacheWrites,
        server_tool_use: ServerTools,
        speed,
        inference_geo,
        iterations,
        kind = "type",
        model,
    }

    struct CacheWrites { ephemeral_1h_input_tokens }
    struct ServerTools { web_search_requests }
}

/// As `provider/id`. Claude Code's own notices claim the model `<synthetic>`, and have none.
pub fn model_name(id: Field) -> Option<String> {
    id.text().filter(|id| !id.starts_with('<')).map(|id| ["anthropic/", &id].concat())
}

impl Usage<'_> {
    /// Without an id or a time.
    pub fn charge(&self) -> Charge {
        Charge {
            tokens: Tokens {
                input: self.input_tokens.count(),
                output: self.output_tokens.count(),
                cache_read: self.cache_read_input_tokens.count(),
                cache_write: self.cache_creation_input_tokens.count(),
            },
            long_cache_write: self.cache_creation.ephemeral_1h_input_tokens.count(),
            searches: self.server_tool_use.web_search_requests.count(),
            speed: Speed::named(self.speed),
            is_us_only: self.inference_geo.is("us"),
            ..Charge::default()
        }
    }

    /// The calls that are billed, and that the response's own counts leave out. Each has its model, if it names one.
    pub fn inner_calls(&self) -> Vec<(Option<String>, Charge)> {
        let calls: Vec<Usage> = self.iterations.list();
        // Of the attempts by several models, the last one is the response. An earlier one is free if it gave no output.
        let answer = calls.iter().rfind(|call| call.kind.is("fallback_message")).map(|call| call.model.raw());
        let is_billed = |call: &&Usage| match call.kind.quoted().unwrap_or_default() {
            b"message" | b"fallback_message" => {
                answer.is_some_and(|model| model != call.model.raw()) && call.output_tokens.count() > 0
            }
            _ => true,
        };
        let priced = |call: &Usage| {
            // Fast mode is for the response's own model.
            let speed = if call.model.is_given() { call.speed } else { self.speed };
            let is_us_only = self.inference_geo.is("us");
            (model_name(call.model), Charge { speed: Speed::named(speed), is_us_only, ..call.charge() })
        };
        calls.iter().filter(is_billed).map(priced).collect()
    }
}
