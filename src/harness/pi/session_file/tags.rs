//! Finds out from a session's file which messages reached it.

use serde::Deserialize;

use crate::base::json;
use crate::state::mail::MessageId;

#[derive(Deserialize)]
struct TaggedEntry {
    message: Tagged,
}

#[derive(Deserialize)]
struct Tagged {
    pix: Tag,
}

#[derive(Deserialize)]
struct Tag {
    id: MessageId,
}

pub fn id_in(line: &[u8]) -> Option<MessageId> {
    memchr::memmem::find(line, b"\"pix\":")?;
    json::parse::<TaggedEntry>(line).ok().map(|entry| entry.message.pix.id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_tagged_entries_count() {
        let file = r#"{"type":"message","message":{"role":"user","content":"\ud83d","pix":{"id":"a"}}}
{"type":"message","message":{"role":"assistant","content":[{"arguments":{"pix":{"id":"b"}}}]}}
{"type":"message","message":{"role":"user","pix":{"id":"c"}"#;
        assert_eq!(
            Vec::from_iter(file.lines().filter_map(|line| id_in(line.as_bytes()))),
            [MessageId("a".into())]
        );
    }
}
