//! Whatever happens to the files, catching up gives what a rebuild gives.

use std::fs;
use std::io::Write;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::hit::Search;
use super::open::{Access, with};
use super::stats::{By, Question};
use super::walk::{Source, Sources};
use super::*;
use crate::base::error::Result;
use crate::base::signals;

#[derive(Clone, Debug)]
enum Change {
    Create {
        is_fork: bool,
    },
    Append(u8),
    /// Only so many bytes of the next entry; the rest follows with `Finish`.
    AppendPart(usize),
    Finish,
    Truncate(usize),
    /// In place, to the same size.
    Swap,
    SwapAndAppend,
    Move(usize),
    Delete,
}

fn change() -> impl Strategy<Value = (usize, Change, bool)> {
    let change = prop_oneof![
        2 => any::<bool>().prop_map(|is_fork| Change::Create { is_fork }),
        4 => (0..4_u8).prop_map(Change::Append),
        2 => (1..400_usize).prop_map(Change::AppendPart),
        2 => Just(Change::Finish),
        1 => (0..900_usize).prop_map(Change::Truncate),
        1 => Just(Change::Swap),
        1 => Just(Change::SwapAndAppend),
        1 => (0..3_usize).prop_map(Change::Move),
        1 => Just(Change::Delete),
    ];
    (0..3_usize, change, prop::bool::weighted(0.7))
}

fn entry(kind: u8, n: usize) -> String {
    let usage = json!({ "input": n, "cost": { "total": n as f64 / 4.0 } });
    let message =
        |role| json!({ "role": role, "content": format!("word apple {n}"), "usage": usage, "timestamp": n });
    let entry = match kind {
        0 => json!({ "type": "message", "message": message("user") }),
        1 => json!({ "type": "message", "message": message("assistant") }),
        2 => json!({ "type": "session_info", "name": format!("word apple {n}") }),
        _ => json!({ "type": "compaction", "summary": "word apple", "usage": usage, "timestamp": n }),
    };
    format!("{entry}\n")
}

fn apply(path: &Path, change: &Change, n: usize, unfinished: &mut String) {
    let append = |text: &str| {
        fs::File::options().append(true).open(path).and_then(|mut file| file.write_all(text.as_bytes()))
    };
    let swap = || {
        fs::write(path, fs::read_to_string(path)?.replace("apple", "other").replacen("other", "lemon", n % 3))
    };
    // A change to a file that is not there is no change.
    let _ = match change {
        Change::Create { is_fork } => {
            let header = json!({ "type": "session", "id": format!("s{n}"), "timestamp": n, "parentSession": is_fork.then_some("0.jsonl") });
            fs::write(path, format!("{header}\n{}", entry(1, 1)))
        }
        Change::Append(kind) => append(&entry(*kind, n)),
        Change::AppendPart(length) => {
            let mut whole = entry(1, n);
            *unfinished = whole.split_off((*length).min(whole.len() - 1));
            append(&whole)
        }
        Change::Finish => append(&std::mem::take(unfinished)),
        Change::Truncate(length) => {
            fs::read(path).and_then(|bytes| fs::write(path, &bytes[..(*length).min(bytes.len())]))
        }
        Change::Swap => swap(),
        Change::SwapAndAppend => swap().and_then(|()| append(&entry(0, n))),
        Change::Move(to) => fs::rename(path, path.with_file_name(format!("{to}.jsonl"))),
        Change::Delete => fs::remove_file(path),
    };
}

fn contents(sources: &Sources, rebuild: bool) -> Value {
    let read = |index: &Index| {
        let all = index.all_sessions()?;
        let search = |word: &str| -> rusqlite::Result<_> {
            let search = Search {
                query: word.into(),
                roles: Vec::new(),
                period: i64::MIN..i64::MAX,
                tool_output: false,
                limit: 999,
                per_session: None,
            };
            // Ranks drift a little with deletions, so they are left out.
            let mut hits: Vec<_> =
                index.search(&search, |_| true)?.iter().map(|hit| json!(hit).to_string()).collect();
            hits.sort();
            Ok(hits)
        };
        let count = |rows: &str| {
            index.words[0].query_row(&format!("SELECT count(*) FROM {rows}"), [], |row| row.get::<_, i64>(0))
        };
        Ok(json!({
            "sessions": all.iter().map(|listed| &listed.session).collect::<Vec<_>>(),
            "hits": [search("word")?, search("apple")?, search("lemon")?],
            "stats": index.stats(&Question {
                by: By::Session,
                then_by: None,
                roll_up: false,
                period: i64::MIN..i64::MAX,
                prices: &Default::default(),
                is_wanted: None,
                project_of: &Path::to_owned,
            })?,
            "problems": index.problems(false)?,
            "rows": [count("files")?, count("positions")?, count("words")?, count("words('word')")?, count("words('apple')")?],
        }))
    };
    ask(sources, rebuild, move |index| {
        assert!(rebuild || !index.report.rebuilt, "an error made it start over");
        read(index)
    })
    .unwrap()
}

fn ask<T: Send + 'static>(
    sources: &Sources,
    rebuild: bool,
    read: impl Fn(&Index) -> rusqlite::Result<T> + Send + Sync + 'static,
) -> Result<T> {
    signals::run_briefly(with(
        sources.clone(),
        Access { rebuild, words: true, ..Access::default() },
        |_| {},
        move |index| read(index),
    ))?
}

/// The sources of an index that has been built from one session.
fn built(folder: &Path) -> Sources {
    let file = folder.join("0.jsonl");
    apply(&file, &Change::Create { is_fork: false }, 1, &mut String::new());
    let sources = Sources {
        cache: folder.join("cache"),
        state: folder.join("state"),
        harnesses: vec![Source::new(Harness::DEFAULT, vec![file])],
    };
    contents(&sources, true);
    sources
}

#[test]
fn an_error_that_is_no_damage_leaves_the_index() {
    use rusqlite::ffi;
    let folder = tempfile::tempdir().unwrap();
    let sources = built(folder.path());
    let kept = fs::File::open(sources.cache.join("index.db")).unwrap();
    for code in
        [ffi::SQLITE_IOERR, ffi::SQLITE_CANTOPEN, ffi::SQLITE_READONLY, ffi::SQLITE_FULL, ffi::SQLITE_TOOBIG]
    {
        let fail = move |_: &Index| Err::<(), _>(rusqlite::Error::SqliteFailure(ffi::Error::new(code), None));
        assert!(ask(&sources, false, fail).is_err());
    }
    for query in ["SELECT * FROM words('(')", "SELEKT"] {
        assert!(ask(&sources, false, move |index| index.words[0].prepare(query)?.exists([])).is_err());
    }
    assert_eq!(std::os::unix::fs::MetadataExt::nlink(&kept.metadata().unwrap()), 1);
}

#[test]
fn a_damaged_index_is_built_anew() {
    for (path, damage) in [
        ("index.db", "DROP TABLE sessions"),
        ("words.db", "DELETE FROM digests; DELETE FROM places"),
        ("words.db", "DROP TABLE places"),
        ("index.db", "ALTER TABLE files DROP COLUMN stamp; UPDATE digests SET digest = 0"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let sources = built(folder.path());
        Connection::open(sources.cache.join(path)).unwrap().execute_batch(damage).unwrap();
        let search = Search {
            query: "apple".into(),
            roles: Vec::new(),
            period: 0..9,
            tool_output: false,
            limit: 9,
            per_session: None,
        };
        let found = ask(&sources, false, move |index| {
            Ok((index.report.rebuilt, index.search(&search, |_| true)?.len()))
        });
        assert_eq!(found.unwrap(), (true, 1), "{damage}");
    }
}

#[test]
fn shards_rank_and_forget_as_one_database_does() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("sessions");
    fs::create_dir(&root).unwrap();
    for n in 0..12 {
        let content = format!("{} {} pear", "apple ".repeat(1 + n % 3), "filler ".repeat(n / 3 * 9));
        let rows = [
            json!({ "type": "session", "id": format!("s{n:02}") }),
            json!({ "type": "message", "message": { "role": "user", "content": content } }),
        ];
        fs::write(root.join(format!("{n}.jsonl")), format!("{}\n{}\n", rows[0], rows[1])).unwrap();
    }
    let sources = Sources {
        cache: folder.path().join("cache"),
        state: folder.path().join("state"),
        harnesses: vec![Source::new(Harness::DEFAULT, vec![root.clone()])],
    };
    let ranked = || {
        let search = Search {
            query: "apple pear".into(),
            roles: Vec::new(),
            period: 0..9,
            tool_output: false,
            limit: 99,
            per_session: None,
        };
        let found =
            ask(&sources, false, move |index| Ok((index.words.len(), index.search(&search, |_| true)?)));
        let (shards, hits) = found.unwrap();
        (shards, hits.iter().map(|hit| hit.session.to_string()).collect::<Vec<_>>())
    };
    let (_, in_one) = ranked();
    assert_eq!((in_one.len(), in_one[0].as_str(), in_one[11].as_str()), (12, "s02", "s09"));
    // The last shard that exists says how many there are.
    fs::write(sources.cache.join("words-3.db"), "").unwrap();
    let (shards, in_three) = ranked();
    let with_three_apples = |ids: &[String]| -> Vec<String> {
        ids.iter().filter(|id| ["s02", "s05", "s08", "s11"].contains(&id.as_str())).cloned().collect()
    };
    assert_eq!((shards, in_three.len(), with_three_apples(&in_three)), (3, 12, with_three_apples(&in_one)));
    fs::remove_file(root.join("2.jsonl")).unwrap();
    assert_eq!(ranked().1.len(), 11);
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_changes_give_the_same_index_as_a_rebuild(changes in prop::collection::vec(change(), 1..30)) {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("sessions");
        fs::create_dir(&root).unwrap();
        let sources = |cache: &str| Sources { cache: folder.path().join(cache), state: folder.path().join("state"), harnesses: vec![Source::new(Harness::DEFAULT, vec![root.clone()])] };
        let mut unfinished = [const { String::new() }; 3];
        let start = [(0, Change::Create { is_fork: false }, false), (1, Change::Create { is_fork: true }, true)];
        contents(&sources("kept"), true);
        for (n, (file, change, then_look)) in start.iter().chain(&changes).enumerate() {
            apply(&root.join(format!("{file}.jsonl")), change, n + 2, &mut unfinished[*file]);
            if *then_look {
                contents(&sources("kept"), false);
            }
        }
        prop_assert_eq!(contents(&sources("kept"), false), contents(&sources("fresh"), true));
    }
}
