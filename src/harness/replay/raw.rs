//! Reads JSON as slices of its text, and edits that text, so that whatever is not touched stays byte for byte.

use std::fmt;
use std::ops::Range;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// A value's members, in order. Keys keep their quotes.
#[derive(Debug, Default)]
pub struct Object<'a> {
    pub text: &'a str,
    members: Vec<(&'a str, &'a str)>,
}

/// Splits the list under one key on the way, which spares a second pass over most of a request.
struct Reader<'k>(Option<&'k str>);

type Members<'a> = Vec<(&'a str, &'a str)>;

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = (Members<'de>, Vec<&'de str>);

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let (mut members, mut list) = (Vec::new(), Vec::new());
        while let Some(key) = map.next_key::<&RawValue>()?.map(RawValue::get) {
            if self.0.is_some_and(|wanted| is_key(key, wanted)) {
                list = map.next_value::<Vec<&RawValue>>()?.into_iter().map(RawValue::get).collect();
            } else {
                members.push((key, map.next_value::<&RawValue>()?.get()));
            }
        }
        Ok((members, list))
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = (Members<'de>, Vec<&'de str>);

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_map(self)
    }
}

fn is_key(quoted: &str, name: &str) -> bool {
    quoted.get(1..quoted.len().saturating_sub(1)) == Some(name)
}

impl<'a> Object<'a> {
    /// Anything but an object has no members.
    pub fn read(text: &'a str) -> Self {
        Self::read_with_list(text, None).map_or(Self { text, members: Vec::new() }, |(object, _)| object)
    }

    /// The items of the list under `key` come apart from the other members.
    pub fn read_with_list(text: &'a str, key: Option<&str>) -> serde_json::Result<(Self, Vec<&'a str>)> {
        let mut deserializer = serde_json::Deserializer::from_str(text);
        let (members, list) = Reader(key).deserialize(&mut deserializer)?;
        deserializer.end().map(|()| (Self { text: text.trim(), members }, list))
    }

    /// None also for null.
    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.members
            .iter()
            .rfind(|(key, _)| is_key(key, name))
            .map(|(_, value)| *value)
            .filter(|value| *value != "null")
    }

    pub fn is(&self, name: &str, word: &str) -> bool {
        self.get(name).is_some_and(|value| value.starts_with('"') && is_key(value, word))
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.get(name)?.parse::<f64>().ok().map(|number| number as u64)
    }

    pub fn list(&self, name: &str) -> Vec<&'a str> {
        let items = self.get(name).and_then(|list| serde_json::from_str::<Vec<&RawValue>>(list).ok());
        items.unwrap_or_default().into_iter().map(RawValue::get).collect()
    }
}

/// Changes to one text. They name their places by slices of it, and must not overlap.
pub struct Edits<'a> {
    source: &'a str,
    changes: Vec<(Range<usize>, String)>,
}

impl<'a> Edits<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, changes: Vec::new() }
    }

    fn place(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr().addr() - self.source.as_ptr().addr();
        start..start + part.len()
    }

    pub fn replace(&mut self, part: &'a str, new: String) {
        self.changes.push((self.place(part), new));
    }

    fn insert_before(&mut self, part: &'a str, new: String) {
        self.replace(&part[..0], new);
    }

    pub fn insert_after(&mut self, part: &'a str, new: String) {
        self.replace(&part[part.len()..], new);
    }

    /// Removes everything after one part, up to the end of a later one.
    pub fn cut_after(&mut self, kept: &'a str, last: &'a str) {
        self.changes.push((self.place(kept).end..self.place(last).end, String::new()));
    }

    /// The object has at least one member already.
    pub fn set(&mut self, object: &Object<'a>, name: &str, value: String) {
        match object.members.iter().rfind(|(key, _)| is_key(key, name)) {
            Some((_, old)) => self.replace(old, value),
            None => self.insert_before(&object.text[object.text.len() - 1..], format!(",\"{name}\":{value}")),
        }
    }

    /// Only for an object that was read whole.
    pub fn remove(&mut self, object: &Object<'a>, name: &str) {
        let Some(at) = object.members.iter().rposition(|(key, _)| is_key(key, name)) else { return };
        let (key, value) = object.members[at];
        match (at.checked_sub(1), object.members.get(at + 1)) {
            (Some(before), _) => self.cut_after(object.members[before].1, value),
            (None, Some((next, _))) => self.cut_after(&key[..0], &next[..0]),
            (None, None) => self.cut_after(&key[..0], value),
        }
    }

    /// Takes out the changes that lie inside a part, and returns that part with them made.
    pub fn applied_to(&mut self, part: &'a str) -> String {
        let Range { start, end } = self.place(part);
        let inside = self.changes.extract_if(.., |(place, _)| start < place.start && place.end < end);
        let changes = inside.map(|(place, new)| (place.start - start..place.end - start, new)).collect();
        Self { source: part, changes }.apply()
    }

    pub fn apply(mut self) -> String {
        self.changes.sort_by_key(|(place, _)| (place.start, place.end));
        let added: usize = self.changes.iter().map(|(_, new)| new.len()).sum();
        let (mut edited, mut done) = (String::with_capacity(self.source.len() + added), 0);
        for (place, new) in &self.changes {
            edited += &self.source[done..place.start.max(done)];
            edited += new;
            done = place.end.max(done);
        }
        edited + &self.source[done..]
    }
}
