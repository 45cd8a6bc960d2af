//! A fork's request: its parent's captured one, then the fork's own turns.

use std::collections::BTreeSet;

use super::body::{self, Api, Body};
use super::raw::{Edits, Object};
use super::{markers, turns};
use crate::base::error::Result;

#[derive(Default)]
pub struct Fork {
    /// The tools of the fork's first request. Only later ones are added to the parent's.
    pub baseline: Option<BTreeSet<String>>,
    /// The fork's requests then come without their system prompt, and with an output cap that Pi has set for
    /// the whole conversation, so no room needs to be estimated.
    pub is_from_bridge: bool,
}

impl Fork {
    /// `own` is Pi's request for the messages that the capture does not cover.
    pub fn splice(&mut self, api: Api, capture: &str, own: &str) -> Result<String> {
        let (body, own) =
            (Body::read(api, capture, "the capture")?, Body::read(api, own, "the fork's request")?);
        let is_prompt = |message: &str| {
            let object = Object::read(message);
            (object.is("role", "system") || object.is("role", "developer")) && !turns::sets_effort(message)
        };
        // Later system messages stay. They update the prompt, and on newer models they declare tools.
        let tail: Vec<_> = own
            .messages
            .iter()
            .copied()
            .skip_while(|message| !self.is_from_bridge && is_prompt(message))
            .collect();
        let mut edits = Edits::new(capture);
        let (tools, added) = (body.fields.list("tools"), self.added_tools(&body, &own, &tail));
        match tools.last() {
            _ if added.is_empty() => {}
            Some(last) => edits.insert_after(last, format!(",{}", added.join(","))),
            None => edits.set(&body.fields, "tools", format!("[{}]", added.join(","))),
        }

        let holders = markers::holders(&[tools, body.fields.list("system"), body.messages.clone()].concat());
        // A cache marker on the request itself applies to its last block.
        let count = holders.len()
            + markers::holders(&tail).len()
            + usize::from(body.fields.get(markers::KEY).is_some());
        let mut excess = count.saturating_sub(markers::MOST);
        for holder in holders.iter().take(excess) {
            edits.remove(holder, markers::KEY);
            excess -= 1;
        }
        let tail: Vec<_> = tail.iter().map(|message| markers::drop_first(message, &mut excess)).collect();

        if let Some((key, captured)) = body.cap() {
            let spent =
                if self.is_from_bridge { 0 } else { body::tokens_in(&tail) + body::tokens_in(&added) };
            let room = captured.saturating_sub(spent);
            body.set_cap(&mut edits, key, own.cap().map_or(room, |(_, own)| own.min(room)))?;
        }
        turns::append(&body, &mut edits, tail, false);
        Ok(edits.apply())
    }

    /// Added tools invalidate the prompt cache from that point on, as they would in the parent.
    fn added_tools(&mut self, body: &Body, own: &Body, tail: &[&str]) -> Vec<String> {
        let names =
            |body: &Body| body.fields.list("tools").into_iter().filter_map(name_of).collect::<BTreeSet<_>>();
        let (baseline, declared) = (self.baseline.get_or_insert_with(|| names(own)), names(body));
        let referenced = referenced_tools(tail, 3);
        let is_needed = |name: String| {
            declared.is_empty()
                || (!declared.contains(&name) && (!baseline.contains(&name) || referenced.contains(&name)))
        };
        let tools = own.fields.list("tools").into_iter();
        tools.filter(|tool| name_of(tool).is_some_and(is_needed)).map(markers::strip).collect()
    }
}

fn text_at(object: &Object, key: &str) -> Option<String> {
    serde_json::from_str(object.get(key)?).ok()
}

fn name_of(tool: &str) -> Option<String> {
    let tool = Object::read(tool);
    text_at(&tool, "name").or_else(|| text_at(&Object::read(tool.get("function")?), "name"))
}

/// The tools that Anthropic's tool search has loaded.
fn referenced_tools(items: &[&str], depth: usize) -> Vec<String> {
    let mentioning = items.iter().filter(|item| depth > 0 && item.contains("tool_reference"));
    let names_in = |item: Object| {
        let own = text_at(&item, "tool_name").filter(|_| item.is("type", "tool_reference"));
        referenced_tools(&item.list("content"), depth - 1).into_iter().chain(own)
    };
    mentioning.map(|item| Object::read(item)).flat_map(names_in).collect()
}
