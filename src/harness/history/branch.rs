//! Finds the lines of one branch of a conversation. It keeps their offsets, and none of their text.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io;

use xxhash_rust::xxh3::xxh3_64;

use super::backwards::Backwards;
use super::format::{Format, Link, Node};
use super::item::{Detail, Item, Role};
use super::reader::{Line, Reader};

/// The start of an entry's id names it, from this many characters on.
const SHORTEST_PART: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step {
    pub offset: u64,
    pub is_output: bool,
}

pub struct Tree<'a> {
    format: &'a dyn Format,
    file: &'a File,
    /// The offsets between which its own rows are.
    start: u64,
    end: u64,
}

/// A row that was passed on the way back, and that belongs on the branch if its parent turns out to.
struct Clinging {
    id: Option<u64>,
    step: Option<Step>,
}

fn hash(id: &str) -> u64 {
    xxh3_64(id.as_bytes())
}

fn step_of(item: Option<Item>, offset: u64) -> Option<Step> {
    let item = item?;
    let is_output = item.role == Role::ToolOutput && item.own_command.is_none();
    (is_output || item.shown(Detail::Outline).is_some()).then_some(Step { offset, is_output })
}

impl<'a> Tree<'a> {
    pub fn new(format: &'a dyn Format, file: &'a File, end: u64) -> io::Result<Self> {
        Ok(Self { format, file, start: format.own_start(file)?, end: end.min(file.metadata()?.len()) })
    }

    fn node(&self, line: &Line, detail: Detail) -> Option<Node> {
        self.format.node(line.bytes.filter(|_| line.offset >= self.start)?, detail)
    }

    /// The branch that ends in the last row, which is where the harness resumes. `last` counts all but tool output.
    pub fn active_branch(&self, last: usize) -> io::Result<Vec<Step>> {
        let mut steps = self.walk_back(self.end, last)?;
        let counted = (0..steps.len()).rev().filter(|at| !steps[*at].is_output);
        if let Some(first) = counted.take(last).enumerate().last().filter(|(nth, _)| nth + 1 == last) {
            steps.drain(..first.1);
        }
        Ok(steps)
    }

    /// From the entry to the end of its branch. None if there is no such entry.
    pub fn branch_from(&self, entry: &str) -> io::Result<Option<Vec<Step>>> {
        let Some((first, leaf_end)) = self.find(entry)? else { return Ok(None) };
        let mut steps = self.walk_back(self.end, usize::MAX)?;
        if leaf_end < self.end && !steps.iter().any(|step| step.offset == first.offset) {
            steps = self.walk_back(leaf_end, usize::MAX)?;
        }
        steps.retain(|step| step.offset > first.offset);
        steps.insert(0, first);
        Ok(Some(steps))
    }

    /// The entry, and where the line of its latest descendant ends.
    fn find(&self, entry: &str) -> io::Result<Option<(Step, u64)>> {
        let (mut found, mut is_exact) = (None, false);
        let (mut descendants, mut follows_one) = (HashSet::new(), false);
        self.each_node(|node, line| {
            let id = node.id.as_deref().unwrap_or_default();
            if !is_exact
                && node.id.is_some()
                && (id == entry || (entry.len() >= SHORTEST_PART && id.starts_with(entry) && found.is_none()))
            {
                let is_output = step_of(node.item, line.offset).is_none_or(|step| step.is_output);
                (found, is_exact) = (Some((Step { offset: line.offset, is_output }, line.end)), id == entry);
                (descendants, follows_one) = (HashSet::from([hash(id)]), true);
                return;
            }
            follows_one = match &node.link {
                Link::Parent(parent) => descendants.contains(&hash(parent)),
                Link::Previous => follows_one,
                Link::Root | Link::Undo(_) => false,
            };
            if let Some((_, leaf_end)) = found.as_mut().filter(|_| follows_one) {
                *leaf_end = line.end;
                descendants.insert(hash(id));
            }
        })?;
        Ok(found)
    }

    fn each_node(&self, mut visit: impl FnMut(Node, &Line)) -> io::Result<()> {
        let mut reader = Reader::new(self.file, 0);
        while let Some(line) = reader.next_line()?.filter(|line| line.offset < self.end) {
            self.node(&line, Detail::Outline).into_iter().for_each(|node| visit(node, &line));
        }
        Ok(())
    }

    /// Oldest first. It stops when it has `wanted` messages.
    fn walk_back(&self, end: u64, wanted: usize) -> io::Result<Vec<Step>> {
        let (mut steps, mut count, mut undone) = (Vec::new(), 0, 0_u64);
        let mut clinging = HashMap::<u64, Vec<Clinging>>::new();
        // The parent that is looked for, and the offset of its child. Without one, the next row is taken.
        let mut sought: Option<(u64, u64)> = None;
        // Where each id first occurs. It is read only once a parent has proved to be missing.
        let mut first_offsets: Option<HashMap<u64, u64>> = None;
        // With nothing to count, whoever reads a step finds out whether it has a message. The first shows much sooner then.
        let detail = if wanted == usize::MAX { Detail::Place } else { Detail::Outline };
        let mut lines = Backwards::new(self.file, end);
        while count < wanted {
            let Some(line) = lines.previous_line()? else {
                // The parent was on a torn line, so the row before its child stands in.
                let Some((_, child)) = sought.take() else { break };
                (lines, first_offsets) = (Backwards::new(self.file, child), Some(self.first_offsets()?));
                clinging.clear();
                continue;
            };
            let Some(Node { id, link, clings, item }) = self.node(&line, detail) else { continue };
            let (id, is_prompt) =
                (id.as_deref().map(hash), item.as_ref().is_some_and(|item| item.role == Role::User));
            let step = match item {
                None if detail == Detail::Place => Some(Step { offset: line.offset, is_output: false }),
                item => step_of(item, line.offset),
            };
            if sought.is_some_and(|(parent, _)| Some(parent) != id) {
                if let (Link::Parent(parent), true) = (&link, clings) {
                    clinging.entry(hash(parent)).or_default().push(Clinging { id, step });
                }
                continue;
            }
            let mut joining = if undone == 0 { vec![Clinging { id, step }] } else { Vec::new() };
            undone = undone.saturating_sub(is_prompt.into());
            while let Some(Clinging { id, step }) = joining.pop() {
                count += usize::from(step.is_some_and(|step| !step.is_output));
                steps.extend(step);
                joining.extend(id.and_then(|id| clinging.remove(&id)).into_iter().flatten());
            }
            sought = match link {
                Link::Root => break,
                Link::Parent(parent) => Some((hash(&parent), line.offset)).filter(|(parent, child)| {
                    first_offsets.as_ref().is_none_or(|known| known.get(parent).is_some_and(|at| at < child))
                }),
                Link::Previous => None,
                Link::Undo(prompts) => {
                    undone = undone.saturating_add(prompts);
                    None
                }
            };
        }
        steps.sort_unstable();
        Ok(steps)
    }

    fn first_offsets(&self) -> io::Result<HashMap<u64, u64>> {
        let mut offsets = HashMap::new();
        self.each_node(|node, line| {
            node.id.inspect(|id| _ = offsets.entry(hash(id)).or_insert(line.offset));
        })?;
        Ok(offsets)
    }
}
