//! The top-level list items of a Markdown text.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::Serialize;

const TAB_COLUMNS: usize = 4;

#[derive(Debug, PartialEq, Serialize)]
pub struct Line {
    /// From 1.
    pub number: usize,
    /// As it was typed. An item's first line starts with its marker.
    pub text: String,
    /// It is in a fenced block of code, or in a comment.
    pub is_verbatim: bool,
}

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Outline {
    /// The lines of each.
    pub items: Vec<Vec<Line>>,
    /// The lines of the paragraphs between the lists.
    pub prose: Vec<Line>,
}

/// CommonMark wants what belongs to an item indented as far as the item's text. People indent it by any amount, so here
/// a block belongs to the item before it if it is indented further than that item's marker.
pub fn outline(text: &str) -> Outline {
    let starts: Vec<_> =
        [0].into_iter().chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1)).collect();
    let lines: Vec<_> = text.split('\n').collect();
    let line_at = |offset: usize| starts.partition_point(|start| *start <= offset) - 1;
    let lines_of = |bytes: &Range<usize>| {
        let block = &text[bytes.clone()];
        let first = bytes.start + block.len() - block.trim_start().len();
        line_at(first)..line_at(bytes.start + block.trim_end().len().saturating_sub(1)) + 1
    };
    let (mut items, mut prose, mut is_verbatim) =
        (Vec::<Range<usize>>::new(), Vec::new(), vec![false; lines.len()]);
    let (mut depth, mut is_in_list, mut is_item_open) = (0, false, false);
    let options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    // Only at the very start is that front matter. Elsewhere it is a list between two rules.
    let has_front_matter =
        text.starts_with("---") && !lines.get(1).is_some_and(|line| line.starts_with(['-', '*']));
    let mut front_matter =
        Parser::new_ext(text, options).into_offset_iter().next().filter(|_| has_front_matter);
    let body = front_matter.take_if(|(first, _)| matches!(first, Event::Start(Tag::MetadataBlock(_))));
    let body_start = body.map_or(0, |(_, bytes)| bytes.end);
    for (event, bytes) in Parser::new(&text[body_start..]).into_offset_iter() {
        let tag = match event {
            Event::Start(tag) => tag,
            Event::End(_) => {
                depth -= 1;
                continue;
            }
            _ => continue,
        };
        let block = lines_of(&(bytes.start + body_start..bytes.end + body_start));
        if matches!(&tag, Tag::CodeBlock(kind) if kind.is_fenced()) || tag == Tag::HtmlBlock {
            block.clone().for_each(|at| is_verbatim[at] = true);
        }
        if depth == 0 {
            is_in_list = matches!(tag, Tag::List(_));
        }
        if depth == usize::from(is_in_list) {
            match items.last_mut().filter(|_| is_item_open) {
                Some(item) if indent(lines[block.start]) > indent(lines[item.start]) + 1 => {
                    item.end = block.end
                }
                _ => {
                    is_item_open = is_in_list;
                    items.extend(is_in_list.then(|| block.clone()));
                    prose.extend(block.filter(|_| matches!(tag, Tag::Paragraph | Tag::CodeBlock(_))));
                }
            }
        }
        depth += 1;
    }
    let line = |at: usize| Line {
        number: at + 1,
        text: lines[at].trim_end_matches('\r').into(),
        is_verbatim: is_verbatim[at],
    };
    Outline {
        items: items.into_iter().map(|item| item.map(line).collect()).collect(),
        prose: prose.into_iter().map(line).collect(),
    }
}

fn indent(line: &str) -> usize {
    let advance = |column: usize, byte| {
        if byte == b'\t' { (column / TAB_COLUMNS + 1) * TAB_COLUMNS } else { column + 1 }
    };
    line.bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).fold(0, advance)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(text: &str) -> Vec<Vec<usize>> {
        outline(text).items.iter().map(|item| item.iter().map(|line| line.number).collect()).collect()
    }

    #[test]
    fn only_top_level_lists_have_items() {
        let text = "---\ntags:\n- no\n---\n# A\n- one\n  - inner\n\n> - quoted\n\n```\n- code\n```\n<!--\n- hidden\n-->\n\
            ---\n1) two\n\n---\n* three";
        assert_eq!(numbers(text), [vec![6, 7], vec![18], vec![21]]);
    }

    #[test]
    fn what_is_indented_too_little_for_commonmark_still_belongs_to_its_item() {
        assert_eq!(
            numbers("10. one\n\n  after: x\n  - inner\n11. two\r\n\tlabel: y\r\n\r\nProse\n\n  more"),
            [vec![1, 2, 3, 4], vec![5, 6]]
        );
        assert_eq!(numbers("- one\n - two\n-\n"), [[1], [2], [3]]);
    }

    #[test]
    fn fenced_lines_are_marked() {
        let Outline { items, .. } = outline("- one\n  ```\n  label: x\n  ```\n  label: y");
        assert_eq!(
            Vec::from_iter(items[0].iter().map(|line| line.is_verbatim)),
            [false, true, true, true, false]
        );
    }
}
