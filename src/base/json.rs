//! Reads JSON as JavaScript writes it.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::path::Path;
use std::{fmt, fs};

use serde::de::value::SeqAccessDeserializer;
use serde::de::{DeserializeOwned, Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::limits;

/// Like `serde_json::from_slice`, but a lone surrogate reads as U+FFFD and nesting stops at pix's limit.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    parse_within(bytes, limits::NESTING)
}

/// For what pix has stored itself, where a value that is nested to the limit may be inside a record.
pub fn parse_own<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    parse_within(bytes, 2 * limits::NESTING)
}

fn parse_within<T: DeserializeOwned>(bytes: &[u8], deepest: usize) -> serde_json::Result<T> {
    if nests_too_deeply(bytes, deepest) {
        return Err(serde_json::Error::custom(format!("nesting is deeper than the limit of {deepest}")));
    }
    let bytes = without_lone_surrogates(bytes);
    let mut deserializer = serde_json::Deserializer::from_slice(&bytes);
    deserializer.disable_recursion_limit();
    let value = T::deserialize(&mut deserializer)?;
    deserializer.end().map(|()| value)
}

/// For a file that pix can do without: None if it is missing, damaged or of another shape.
pub fn read_file<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// One record of newline-delimited JSON.
pub fn line(value: &impl serde::Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec(value).unwrap_or_else(|_| b"null".to_vec());
    bytes.push(b'\n');
    bytes
}

/// Reads a list that may have come from Lua, where an empty one looks like an empty object.
pub fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    struct List<T>(PhantomData<T>);
    impl<'de, T: Deserialize<'de>> Visitor<'de> for List<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a list")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(items))
        }

        fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Vec<T>, A::Error> {
            match fields.next_key::<String>()? {
                None => Ok(Vec::new()),
                Some(key) => {
                    Err(A::Error::custom(format!("expected a list, got a table with the key `{key}`")))
                }
            }
        }
    }
    deserializer.deserialize_any(List(PhantomData))
}

fn nests_too_deeply(bytes: &[u8], deepest: usize) -> bool {
    let (mut depth, mut at) = (0_usize, 0);
    while let Some(byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'[' | b'{' if depth == deepest => return true,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            b'"' => at = end_of_string(bytes, at),
            _ => {}
        }
    }
    false
}

/// The position after the quote that closes a string whose text starts at `start`.
fn end_of_string(bytes: &[u8], start: usize) -> usize {
    let is_unescaped =
        |quote: &usize| bytes[start..*quote].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0;
    let mut quotes = memchr::memchr_iter(b'"', &bytes[start..]).map(|offset| start + offset);
    quotes.find(is_unescaped).map_or(bytes.len(), |quote| quote + 1)
}

pub fn without_lone_surrogates(bytes: &[u8]) -> Cow<'_, [u8]> {
    let unit_at = |at: usize| {
        let digits = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut repaired = Cow::Borrowed(bytes);
    let mut at = 0;
    while let Some(offset) = bytes.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += offset;
        match unit_at(at) {
            Some(0xD800..=0xDBFF) if matches!(unit_at(at + 6), Some(0xDC00..=0xDFFF)) => at += 12,
            Some(0xD800..=0xDFFF) => {
                repaired.to_mut()[at + 2..at + 6].copy_from_slice(b"fffd");
                at += 6;
            }
            _ => at += 2,
        }
    }
    repaired
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn lone_surrogates_become_replacement_characters() {
        let text: String = parse(br#""\ud83d \ud83d\ude00 \ude00 \\ud83d""#).unwrap();
        assert_eq!(text, "\u{fffd} 😀 \u{fffd} \\ud83d");
    }

    #[test]
    fn nesting_stops_at_the_limit() {
        let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
        assert!(parse::<Value>(nested(128).as_bytes()).is_ok());
        assert!(parse::<Value>(nested(129).as_bytes()).unwrap_err().to_string().contains("128"));
        assert!(parse::<Value>(format!("\"\\\"{}\"", nested(500)).as_bytes()).is_ok());
    }
}
