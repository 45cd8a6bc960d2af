//! Finds out from a session's file which messages reached it.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use serde::Deserialize;

use crate::base::error::{Context, Result};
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

/// The tags on all branches. A session that has no file yet has none.
pub fn delivered(file: &Path) -> Result<HashSet<MessageId>> {
    match File::open(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(HashSet::new()),
        opened => opened.and_then(|file| tags(BufReader::new(file))),
    }
    .context(|| format!("cannot read {}", file.display()))
}

fn tags(reader: impl BufRead) -> io::Result<HashSet<MessageId>> {
    let marker = memchr::memmem::Finder::new(b"\"pix\":");
    let mut found = HashSet::new();
    for line in reader.split(b'\n') {
        let line = line?;
        if marker.find(&line).is_some() {
            found.extend(json::parse::<TaggedEntry>(&line).map(|entry| entry.message.pix.id));
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_tagged_entries_count() {
        let file = r#"{"type":"message","message":{"role":"user","content":"\ud83d","pix":{"id":"a"}}}
{"type":"message","message":{"role":"assistant","content":[{"arguments":{"pix":{"id":"b"}}}]}}
{"type":"message","message":{"role":"user","pix":{"id":"c"}"#;
        assert_eq!(tags(file.as_bytes()).unwrap(), HashSet::from([MessageId("a".into())]));
    }
}
