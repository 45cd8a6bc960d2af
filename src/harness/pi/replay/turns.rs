//! Appends a tail to a body's messages.

use super::body::{Api, Body};
use super::markers;
use super::raw::{Edits, Object};

/// Anthropic's way to set the thinking effort in the middle of a conversation. Pi ends a request with one.
pub fn sets_effort(message: &str) -> bool {
    let message = Object::read(message);
    message.is("role", "system")
        && message.get("output_config").is_some()
        && message.list("content").is_empty()
}

/// With `moves_marker`, the last message's marker goes on to a reply that opens the tail, for the next turn to read.
pub fn append<'a>(body: &Body<'a>, edits: &mut Edits<'a>, mut tail: Vec<String>, moves_marker: bool) {
    let mut end = body.messages[body.messages.len() - 1];
    if body.api == Api::AnthropicMessages
        && let Some(last) =
            body.messages.iter().rfind(|message| !sets_effort(message)).map(|last| Object::read(last))
    {
        if !std::ptr::eq(last.text, end) && tail.first().is_some_and(|first| sets_effort(first)) {
            tail.remove(0);
        }
        let first = Object::read(tail.first().map_or("", String::as_str));
        if last.is("role", "user") && first.is("role", "user") && join(edits, &last, &first) {
            // The tail ends with an effort of its own.
            edits.cut_after(last.text, end);
            end = last.text;
            tail.remove(0);
        } else if moves_marker && first.is("role", "assistant") {
            tail[0] = move_marker(edits, &last, &first);
        }
    }
    edits.insert_after(end, tail.iter().flat_map(|message| [",", message]).collect());
}

fn as_block(text: &str) -> String {
    format!(r#"{{"type":"text","text":{text}}}"#)
}

fn blocks_of(message: &Object) -> Vec<String> {
    match message.get("content").filter(|content| content.starts_with('"')) {
        Some(text) => vec![as_block(text)],
        None => message.list("content").into_iter().map(Into::into).collect(),
    }
}

/// Roles must alternate. False if there is nothing to join to.
fn join<'a>(edits: &mut Edits<'a>, last: &Object<'a>, first: &Object) -> bool {
    let more: String = blocks_of(first).iter().flat_map(|block| [",", block]).collect();
    match (last.get("content").filter(|content| content.starts_with('"')), last.list("content").last()) {
        (Some(text), _) => edits.replace(text, format!("[{}{more}]", as_block(text))),
        (None, Some(block)) => edits.insert_after(block, more),
        (None, None) => return false,
    }
    true
}

/// Returns the reply, marked if it has a text block and there is a marker to move.
fn move_marker<'a>(edits: &mut Edits<'a>, last: &Object<'a>, reply: &Object) -> String {
    let mut blocks = blocks_of(reply);
    let anchor = blocks.iter().rposition(|block| Object::read(block).is("type", "text"));
    let mut holders: Vec<_> = last.list("content").into_iter().map(Object::read).collect();
    holders.retain(|block| block.get(markers::KEY).is_some());
    let marker = holders.last().and_then(|holder| holder.get(markers::KEY));
    let Some((anchor, marker)) = anchor.zip(marker) else { return reply.text.into() };
    holders.iter().for_each(|holder| edits.remove(holder, markers::KEY));

    let mut block = Edits::new(&blocks[anchor]);
    block.set(&Object::read(&blocks[anchor]), markers::KEY, marker.into());
    blocks[anchor] = block.apply();
    let mut marked = Edits::new(reply.text);
    marked.set(reply, "content", format!("[{}]", blocks.join(",")));
    marked.apply()
}
