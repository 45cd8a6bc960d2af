//! Cache markers. They sit on tools, messages and content blocks, never inside a tool's arguments or schema.

use super::raw::{Edits, Object};

pub const KEY: &str = "cache_control";
/// Anthropic refuses a request with more.
pub const MOST: usize = 4;
/// A message, its blocks, a tool result's blocks, and those of a search result in it.
const DEPTH: usize = 4;

/// The objects that carry a marker, in the order of the prompt.
pub fn holders<'a>(items: &[&'a str]) -> Vec<Object<'a>> {
    fn collect<'a>(items: &[&'a str], depth: usize, found: &mut Vec<Object<'a>>) {
        let mentions = memchr::memmem::Finder::new(KEY);
        for item in items.iter().filter(|item| depth > 0 && mentions.find(item.as_bytes()).is_some()) {
            let object = Object::read(item);
            collect(&object.list("content"), depth - 1, found);
            found.extend(object.get(KEY).map(|_| object));
        }
    }
    let mut found = Vec::new();
    collect(items, DEPTH, &mut found);
    found
}

/// Drops up to `count` markers, the earliest first, and lowers `count` by as many.
pub fn drop_first(item: &str, count: &mut usize) -> String {
    let mut edits = Edits::new(item);
    for holder in holders(&[item]).iter().take(*count) {
        edits.remove(holder, KEY);
        *count -= 1;
    }
    edits.apply()
}

pub fn strip(item: &str) -> String {
    drop_first(item, &mut { usize::MAX })
}
