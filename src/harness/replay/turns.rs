//! Appends a tail to a body's messages.

use super::body::{Api, Body};
use super::markers;
use super::raw::{Edits, Object};

/// Sets the thinking effort in the middle of a conversation. Pi puts one before each reply, and ends a request with one.
pub fn sets_effort(message: &str) -> bool {
    let message = Object::read(message);
    let is_anthropics = || {
        message.is("role", "system")
            && message.get("output_config").is_some()
            && message.list("content").is_empty()
    };
    message.is("type", "configuration_update") || is_anthropics()
}

fn has_role(message: &str, role: &str) -> bool {
    Object::read(message).is("role", role)
}

/// With `moves_marker`, the last message's marker goes on to a reply that opens the tail, for the next turn to read.
pub fn append<'a>(body: &Body<'a>, edits: &mut Edits<'a>, mut tail: Vec<String>, moves_marker: bool) {
    let mut end = body.messages[body.messages.len() - 1];
    // The capture's last effort is the one before the reply, and OpenAI refuses two in a row.
    if sets_effort(end) && tail.first().is_some_and(|first| sets_effort(first)) {
        tail.remove(0);
    }
    if body.api == Api::AnthropicMessages {
        let opens_with = |role| tail.first().is_some_and(|first| has_role(first, role));
        if opens_with("user") {
            end = continue_user_turn(body, edits, &mut tail).unwrap_or(end);
        } else if moves_marker
            && opens_with("assistant")
            && let Some(last) = body.messages.iter().rfind(|message| !sets_effort(message))
        {
            tail[0] = move_marker(edits, &Object::read(last), &Object::read(&tail[0]));
        }
    }
    edits.insert_after(end, tail.iter().flat_map(|message| [",", message]).collect());
}

/// Anthropic takes a system message only between a user's turn and a reply. So the tail's first message joins the
/// capture's last turn, and the system messages after that turn move behind it. Returns the capture's new end.
fn continue_user_turn<'a>(body: &Body<'a>, edits: &mut Edits<'a>, tail: &mut Vec<String>) -> Option<&'a str> {
    let turn = body.messages.iter().rposition(|message| !has_role(message, "system"))?;
    let (last, closing) = (Object::read(body.messages[turn]), &body.messages[turn + 1..]);
    if !last.is("role", "user") || !join(edits, &last, &Object::read(&tail[0])) {
        return None;
    }
    tail.remove(0);
    edits.cut_after(last.text, body.messages[body.messages.len() - 1]);
    // The tail has efforts of its own.
    let updates =
        closing.iter().filter(|message| !sets_effort(message)).map(|update| edits.applied_to(update));
    let place = tail.iter().position(|message| !has_role(message, "user")).unwrap_or(tail.len());
    tail.splice(place..place, updates.collect::<Vec<_>>());
    Some(last.text)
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
