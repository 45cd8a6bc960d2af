//! A harness that keeps its history in a database needs nothing but its `Format`.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use super::open::{Access, with};
use super::walk::{Source, Sources};
use crate::base::paths::Paths;
use crate::base::signals;
use crate::harness::history::charge::Charge;
use crate::harness::history::facts::Facts;
use crate::harness::history::format::{Format, Link, Node, StoredSession, Tallied};
use crate::harness::history::item::{Detail, Item};
use crate::harness::history::transcript::{Extent, Transcript};
use crate::state::mail::MessageId;
use crate::state::session::{Harness, Session};

struct Chats;

fn parse(line: &[u8]) -> (String, String) {
    serde_json::from_slice(line).unwrap()
}

impl Format for Chats {
    fn places(&self, _: &Paths, _: &[PathBuf]) -> Vec<PathBuf> {
        Vec::new()
    }

    fn sessions_in(&self, place: &Path) -> Option<Vec<StoredSession>> {
        let db = Connection::open(place).unwrap();
        let mut query =
            db.prepare("SELECT chat, max(rowid), sum(length(text)) FROM said GROUP BY chat").unwrap();
        let rows =
            query.query_map([], |row| <(String, i64, u32)>::try_from(row)).unwrap().map(Result::unwrap);
        Some(
            rows.map(|(id, version, bytes)| StoredSession {
                path: place.join(id),
                version,
                bytes: bytes.into(),
            })
            .collect(),
        )
    }

    fn open(&self, transcript: &Path) -> io::Result<File> {
        let (db, mut file) = (Connection::open(transcript.parent().unwrap()).unwrap(), tempfile::tempfile()?);
        let mut query = db.prepare("SELECT json_array(chat, text) FROM said WHERE chat = ?1").unwrap();
        let id = transcript.file_name().unwrap().to_str();
        for line in query.query_map([id], |row| row.get::<_, String>(0)).unwrap() {
            writeln!(file, "{}", line.unwrap())?;
        }
        Ok(file)
    }

    fn receipts(&self, _: &[u8]) -> Vec<MessageId> {
        Vec::new()
    }

    fn tally(&self, line: &[u8], facts: &mut Facts, _: &mut dyn FnMut(&str, Charge)) -> Tallied {
        (facts.id, facts.messages) = (parse(line).0, facts.messages + 1);
        Tallied::Row
    }

    fn node(&self, line: &[u8], _: Detail) -> Option<Node> {
        let item = Item { text: parse(line).1, ..Item::default() };
        Some(Node { id: None, link: Link::Previous, clings: false, item: Some(item) })
    }

    fn resume_command(&self, _: &Session) -> Vec<String> {
        Vec::new()
    }

    fn priced_as(&self) -> &'static [&'static str] {
        &[]
    }
}

#[test]
fn sessions_in_a_database_are_listed_followed_and_shown() {
    let folder = tempfile::tempdir().unwrap();
    let place = folder.path().join("chats.db");
    let db = Connection::open(&place).unwrap();
    let source = Source { harness: Harness::new("chats"), format: &Chats, places: vec![place.clone()] };
    let sources = Sources {
        cache: folder.path().join("cache"),
        state: folder.path().join("state"),
        harnesses: vec![source],
    };
    let listed_after = |change: &str| {
        db.execute_batch(change).unwrap();
        let reading = with(sources.clone(), Access::default(), |_| {}, |index| index.sessions(|_| true, 9));
        let found = signals::run_briefly(reading).unwrap().unwrap().into_iter().map(|listed| listed.session);
        let mut found: Vec<_> =
            found.map(|one| format!("{} {} {}", one.harness, one.id, one.messages)).collect();
        found.sort();
        found
    };
    let first = "CREATE TABLE said (chat, text); INSERT INTO said VALUES ('a', 'one'), ('b', 'other')";
    assert_eq!(listed_after(first), ["chats a 1", "chats b 1"]);
    assert_eq!(
        listed_after("INSERT INTO said VALUES ('a', 'two'); DELETE FROM said WHERE chat = 'b'"),
        ["chats a 2"]
    );
    let mut shown =
        Transcript::open(&Chats, &place.join("a"), &Extent::default(), u64::MAX).unwrap().unwrap();
    let texts: Vec<_> = std::iter::from_fn(|| shown.next_item().unwrap()).map(|item| item.text).collect();
    assert_eq!(texts, ["one", "two"]);
}
