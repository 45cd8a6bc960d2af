//! A session's active branch, as messages to show.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::File;
use std::io;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::entry::{Content, Entry, Role, with_entry};
use super::reader::{Line, Reader};
use crate::base::error::{Context, Result};
use crate::base::watch::Watcher;
use crate::base::{json, moment, text};

#[derive(Clone, Debug, Serialize)]
pub struct Item {
    pub id: Option<String>,
    pub role: Role,
    #[serde(serialize_with = "moment::serialize")]
    pub at: Option<Timestamp>,
    /// The message's own, in Unix milliseconds.
    pub timestamp: Option<i64>,
    pub text: String,
    pub images: usize,
    pub model: Option<String>,
    pub calls: Vec<ToolCall>,
    /// Whose output it is.
    pub tool: Option<String>,
    pub error: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ToolCall {
    pub name: String,
    /// Its commands and paths, or else its arguments as JSON.
    pub subject: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<serde_json::Value>,
}

pub struct Transcript {
    path: PathBuf,
    with_tools: bool,
    offset: u64,
    /// Of the entry before `offset`: where it starts, and its hash. If that changes, the file was rewritten.
    last_line: Option<(u64, u64)>,
    /// The items read so far, so that a rewrite does not repeat them.
    seen: HashSet<u64>,
}

struct Node {
    parent: Option<usize>,
    item: Option<Item>,
}

impl Transcript {
    /// `with_tools` adds tools' arguments and output.
    pub fn new(path: PathBuf, with_tools: bool) -> Self {
        Self { path, with_tools, offset: 0, last_line: None, seen: HashSet::new() }
    }

    /// The branch that ends in the file's last entry, which is where Pi resumes. `last` counts all but tool output.
    pub fn active_branch(&mut self, last: Option<usize>) -> Result<Vec<Item>> {
        let (mut nodes, mut by_id) = (Vec::<Node>::new(), HashMap::new());
        self.read_on(|entry, item| {
            let parent = match (entry.id.text(), entry.parent_id.text()) {
                (Some(_), None) => None,
                // Format 1 has no ids; and a parent may have been on a torn line.
                (_, parent) => {
                    parent.and_then(|parent| by_id.get(&*parent).copied()).or(nodes.len().checked_sub(1))
                }
            };
            by_id.extend(entry.id.string().map(|id| (id, nodes.len())));
            nodes.push(Node { parent, item });
        })?;
        let (mut branch, mut wanted) = (Vec::new(), last.unwrap_or(usize::MAX));
        let mut at = nodes.len().checked_sub(1);
        while let Some(node) = at.map(|at| &mut nodes[at]).filter(|_| wanted > 0) {
            wanted -= usize::from(node.item.as_ref().is_some_and(|item| item.role != Role::ToolOutput));
            branch.extend(node.item.take());
            at = node.parent;
        }
        branch.reverse();
        Ok(branch)
    }

    /// Yields `first`, then whatever is appended.
    pub fn follow(self, first: Vec<Item>) -> Follower {
        Follower { transcript: self, ready: first.into(), watcher: Watcher::new() }
    }

    fn read_on(&mut self, mut found: impl FnMut(&Entry, Option<Item>)) -> Result<()> {
        let with_tools = self.with_tools;
        let mut read = || {
            let file = match File::open(&self.path) {
                // Pi writes no file before the first message.
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
                opened => opened?,
            };
            let hash = |line: &Line| xxh3_64(line.bytes.unwrap_or_default());
            let is_rewritten = match self.last_line {
                Some((start, known)) => {
                    Reader::new(&file, start).next_line()?.as_ref().map(hash) != Some(known)
                }
                None => false,
            };
            let mut reader = Reader::new(&file, if is_rewritten { 0 } else { self.offset });
            while let Some(line) = reader.next_line()? {
                let visit = |entry: &Entry| {
                    let item = item_of(entry, with_tools)
                        .filter(|item| self.seen.insert(item.likeness()) || !is_rewritten);
                    (!entry.kind.is("session")).then(|| found(entry, item))
                };
                if line.bytes.and_then(|bytes| with_entry(bytes, visit)).is_some() || line.is_terminated {
                    (self.offset, self.last_line) = (line.end, Some((line.offset, hash(&line))));
                }
            }
            io::Result::Ok(())
        };
        read().context(|| format!("cannot read {}", self.path.display()))
    }
}

pub struct Follower {
    transcript: Transcript,
    ready: VecDeque<Item>,
    watcher: Watcher,
}

impl Follower {
    pub async fn next(&mut self) -> Result<Item> {
        loop {
            if let Some(item) = self.ready.pop_front() {
                return Ok(item);
            }
            self.watcher.watch([self.transcript.path.clone()]);
            self.watcher.changed().await;
            self.transcript.read_on(|_, item| self.ready.extend(item))?;
        }
    }
}

impl Item {
    /// Entries are not told apart by id, because Pi gives them new ids when it migrates an old file.
    fn likeness(&self) -> u64 {
        xxh3_64(self.text.as_bytes()) ^ self.at.map_or(0, |at| at.as_millisecond().cast_unsigned())
    }
}

fn item_of(entry: &Entry, with_tools: bool) -> Option<Item> {
    let (role, message) = (entry.role().filter(|role| *role != Role::Name)?, &entry.message);
    let own_command = message.command.string().filter(|_| role == Role::ToolOutput);
    if role == Role::ToolOutput && !with_tools && own_command.is_none() {
        return None;
    }
    let Content { texts, calls, images } = entry.content();
    let calls = calls.iter().map(|call| ToolCall {
        name: call.name.string().unwrap_or_default(),
        subject: Some(call.subject())
            .filter(|subject| !subject.is_empty())
            .unwrap_or_else(|| text::fit(call.arguments.raw(), 200).into()),
        arguments: with_tools.then(|| json::parse(call.arguments.raw().as_bytes()).ok()).flatten(),
    });
    let mut item = Item {
        id: entry.id.string(),
        role,
        at: entry.at(),
        timestamp: message.timestamp.time(),
        text: texts.join("\n"),
        images,
        model: entry.model(),
        calls: calls.collect(),
        tool: message.tool_name.string(),
        error: message
            .error_message
            .string()
            .or(message.is_error.is_true().then(|| "the tool failed".into())),
    };
    if let Some(command) = own_command {
        let output = if with_tools { item.text.as_str() } else { "" };
        (item.role, item.text) = (Role::User, format!("!{command}\n{output}").trim_end().to_owned());
    }
    let is_empty = item.text.is_empty() && item.calls.is_empty() && item.error.is_none() && images == 0;
    (!is_empty).then_some(item)
}
