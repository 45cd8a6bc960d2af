//! Reads the command line of `pi --mode rpc`, for which `pix --mode rpc` stands in.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::base::json;
use crate::state::session::{Session, SessionId};

/// Which session the command line asks for.
#[derive(Debug, PartialEq)]
pub enum Wanted {
    New,
    /// `--session`: a file, or an id or its start.
    Named(String),
    /// `--session-id`, which Pi makes if there is none.
    Id(String),
    /// `--continue`
    Latest,
}

#[derive(Debug, PartialEq)]
pub struct RpcLine {
    pub wanted: Wanted,
    /// The words that ask for it.
    pub session_flags: Vec<String>,
    /// The rest, for a Pi on a terminal.
    pub other_flags: Vec<String>,
}

impl RpcLine {
    /// None unless the words have `--mode rpc`.
    pub fn read(words: &[String]) -> Option<Self> {
        let mut line = Self { wanted: Wanted::New, session_flags: Vec::new(), other_flags: Vec::new() };
        let (mut words, mut is_rpc) = (words.iter().cloned(), false);
        while let Some(word) = words.next() {
            match word.as_str() {
                "--mode" => is_rpc = words.next()? == "rpc",
                // Editors pass it to save time, and a person who attaches would miss their theme.
                "--no-themes" => {}
                "--continue" | "-c" => (line.wanted, line.session_flags) = (Wanted::Latest, vec![word]),
                "--session" | "--session-id" => {
                    let value = words.next()?;
                    line.wanted = if word == "--session" { Wanted::Named } else { Wanted::Id }(value.clone());
                    line.session_flags = vec![word, value];
                }
                _ => line.other_flags.push(word),
            }
        }
        is_rpc.then_some(line)
    }
}

/// Pi takes the value of `--session` for a path if it looks like one.
pub fn is_path(named: &str) -> bool {
    named.contains(['/', '\\']) || named.ends_with(".jsonl")
}

/// The id and folder in a session file's first line.
pub fn session_in(file: &Path) -> Option<Session> {
    #[derive(Deserialize)]
    struct Header {
        id: SessionId,
        cwd: Option<PathBuf>,
    }
    let line = BufReader::new(File::open(file).ok()?).split(b'\n').next()?.ok()?;
    let Header { id, cwd } = json::parse(&line).ok()?;
    Some(Session { id, cwd, file: Some(file.to_owned()), ..Session::default() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_session_is_told_from_the_other_flags() {
        let read = |line: &str| RpcLine::read(&line.split(' ').map(Into::into).collect::<Vec<_>>());
        let line = read("--no-themes --mode rpc --session a.jsonl -t read").unwrap();
        assert_eq!(line.wanted, Wanted::Named("a.jsonl".into()));
        assert_eq!(
            [line.session_flags.join(" "), line.other_flags.join(" ")],
            ["--session a.jsonl", "-t read"]
        );
        assert_eq!(read("--mode rpc -c").unwrap().wanted, Wanted::Latest);
        assert_eq!([read("--mode json"), read("--help"), read("--mode")], [None, None, None]);
    }
}
