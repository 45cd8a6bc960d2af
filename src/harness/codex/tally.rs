//! What the rows of a Codex transcript add to a session's facts and charges.

use xxhash_rust::xxh3::xxh3_64;

use super::item;
use super::row::{Payload, Row, Usage};
use crate::harness::history::charge::{Charge, Identity, Speed};
use crate::harness::history::facts::Facts;
use crate::harness::history::field::Field;
use crate::harness::history::format::Tallied;
use crate::harness::history::item::{Detail, Role};
use crate::harness::history::skim::skimmed;
use crate::state::session::Tokens;

const MOST_ORIGINS: usize = 64;

skimmed! {
    struct Totals { total_token_usage: Usage, last_token_usage: Usage }
    struct Source { subagent: Subagent }
    struct Subagent { thread_spawn: Spawn }
    struct Spawn { parent_thread_id }
}

/// Whether the file has a `token_usage_record` for each response, which its `token_count` events then only repeat.
pub fn has_records(facts: &Facts) -> bool {
    facts.memory[0] != 0
}

pub fn read_row(row: &Row, facts: &mut Facts, charge: &mut dyn FnMut(&str, Charge)) -> Tallied {
    let (payload, at) = (&row.payload, row.timestamp.time());
    if facts.id.is_empty() {
        let Some(id) = payload.id.string().filter(|id| row.kind.is("session_meta") && !id.is_empty()) else {
            return Tallied::NoHeader;
        };
        *facts = from_header(id, row);
    }
    let mut pay = |paid: Charge, facts: &Facts| {
        let speed =
            if payload.service_tier.is_given() { Speed::named(payload.service_tier) } else { facts.speed };
        let own_model = model_name(payload.model, facts);
        let model = own_model.as_deref().or(facts.model.as_deref()).unwrap_or("unknown");
        (paid.amount() > 0).then(|| charge(model, Charge { at: at.unwrap_or(0), speed, ..paid }));
    };
    match row.kind.quoted().unwrap_or_default() {
        // An older fork starts with a copy of its origin's rows, header included.
        b"session_meta" => match payload.id.string().filter(|id| *id != facts.id) {
            other if facts.origin.is_none() => facts.origin = other,
            other if facts.earlier_origins.len() < MOST_ORIGINS => facts.earlier_origins.extend(other),
            _ => {}
        },
        b"turn_context" => {
            facts.model = model_name(payload.model, facts).or(facts.model.take());
            if payload.service_tier.is_given() {
                facts.speed = Speed::named(payload.service_tier);
            }
        }
        // A review has no turn of its own.
        b"event_msg" if payload.thread_settings.is_given() => {
            let settings: Payload = payload.thread_settings.object();
            facts.model = model_name(settings.model, facts).or(facts.model.take());
            facts.speed = Speed::named(settings.service_tier);
        }
        b"token_usage_record" => {
            facts.memory[0] = true.into();
            let in_place =
                || xxh3_64(&[facts.id.as_bytes(), row.ordinal.raw(), row.timestamp.raw()].concat());
            let id = payload.response_id.quoted().filter(|id| !id.is_empty()).map_or_else(in_place, xxh3_64);
            pay(Charge { id, tokens: payload.usage.tokens(), ..Charge::default() }, facts);
        }
        // Older versions have only this event, and repeat it. The running total tells one response from the next.
        b"event_msg" if payload.kind.is("token_count") && !has_records(facts) => {
            let totals: Totals = payload.info.object();
            let (total, last) = (totals.total_token_usage.tokens(), totals.last_token_usage.tokens());
            // Some have only one of the two.
            let tokens = if last.total() > 0 { last } else { growth(facts.running_total, total) };
            if total.total() > 0 {
                facts.running_total = total;
            } else {
                facts.running_total += last;
            }
            let id = facts.running_total.hash();
            pay(Charge { id, identity: Identity::RunningTotal, tokens, ..Charge::default() }, facts);
        }
        b"response_item" if payload.role.is("assistant") => {
            (facts.messages, facts.updated_at) = (facts.messages + 1, facts.updated_at.max(at));
        }
        b"response_item" => {
            if let Some(prompt) = item::of(row, Detail::Index).filter(|item| item.role == Role::User) {
                (facts.messages, facts.updated_at) = (facts.messages + 1, facts.updated_at.max(at));
                facts.note_prompt(|| prompt.text, false);
            }
        }
        _ => {}
    }
    Tallied::Row
}

fn growth(before: Tokens, now: Tokens) -> Tokens {
    Tokens {
        input: now.input.saturating_sub(before.input),
        output: now.output.saturating_sub(before.output),
        cache_read: now.cache_read.saturating_sub(before.cache_read),
        cache_write: now.cache_write.saturating_sub(before.cache_write),
    }
}

/// Only the header names the provider.
fn model_name(id: Field, facts: &Facts) -> Option<String> {
    let (id, known) = (id.text()?, facts.model.as_deref().and_then(|model| model.split_once('/')));
    Some([known.map_or("openai", |(provider, _)| provider), "/", &id].concat())
}

fn from_header(id: String, row: &Row) -> Facts {
    let header = &row.payload;
    let spawner = header.source.object::<Source>().subagent.thread_spawn.parent_thread_id;
    Facts {
        id,
        // A rewind goes on in a new file, under the same id.
        part: xxh3_64(&[header.timestamp.raw(), header.history_base.raw()].concat()).cast_signed(),
        cwd: header.cwd.string(),
        // The first turn names the model.
        model: header.model_provider.text().map(|provider| format!("{provider}/unknown")),
        origin: header.forked_from_id.string(),
        owner: header.parent_thread_id.string().or(spawner.string()),
        started_at: header.timestamp.time().or(row.timestamp.time()),
        ..Facts::default()
    }
}
