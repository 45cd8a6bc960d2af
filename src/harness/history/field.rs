//! JSON that stays unparsed until it is asked for. A value of an unexpected type counts as absent.

use std::borrow::Cow;
use std::sync::OnceLock;

use jiff::fmt::temporal::DateTimeParser;
use memchr::memmem::Finder;

use super::skim::{Cursor, Skim};
use crate::base::json;

/// A value as it is written. It is empty for one that is absent or null.
#[derive(Clone, Copy, Default)]
pub struct Field<'a>(&'a [u8]);

impl<'a> Skim<'a> for Field<'a> {
    fn skim(&mut self, json: &mut Cursor<'a>) -> Option<()> {
        json.value().map(|raw| self.0 = if raw[0] == b'n' { &[] } else { raw })
    }
}

impl<'a> Field<'a> {
    pub fn new(json: &'a [u8]) -> Self {
        Self(json)
    }

    pub fn raw(self) -> &'a [u8] {
        self.0
    }

    pub fn is_given(self) -> bool {
        !self.0.is_empty()
    }

    /// A string's bytes, with its escapes as they are written.
    pub fn quoted(self) -> Option<&'a [u8]> {
        self.0.strip_prefix(b"\"")?.strip_suffix(b"\"")
    }

    pub fn text(self) -> Option<Cow<'a, str>> {
        let inner = self.quoted()?;
        match str::from_utf8(inner) {
            Ok(text) if !inner.contains(&b'\\') => Some(text.into()),
            _ => serde_json::from_slice::<String>(self.0)
                .or_else(|_| json::parse(String::from_utf8_lossy(self.0).as_bytes()))
                .ok()
                .map(Cow::Owned),
        }
    }

    pub fn string(self) -> Option<String> {
        self.text().map(Cow::into_owned)
    }

    /// For the names of types and roles, which nobody writes with escapes.
    pub fn is(self, word: &str) -> bool {
        self.quoted() == Some(word.as_bytes())
    }

    pub fn is_true(self) -> bool {
        self.0 == b"true"
    }

    pub fn number(self) -> Option<f64> {
        str::from_utf8(self.0).ok()?.parse().ok()
    }

    /// 0 if it is absent.
    pub fn count(self) -> u64 {
        let add_digit =
            |sum: u64, byte: &u8| sum.checked_mul(10)?.checked_add(char::from(*byte).to_digit(10)?.into());
        self.0.iter().try_fold(0, add_digit).unwrap_or_else(|| self.number().unwrap_or(0.0) as u64)
    }

    /// Unix milliseconds, from a number or from RFC 3339.
    pub fn time(self) -> Option<i64> {
        match self.quoted() {
            Some(text) => Some(DateTimeParser::new().parse_timestamp(text).ok()?.as_millisecond()),
            None => self.is_given().then(|| self.number())?.map(|ms| ms as i64),
        }
    }

    /// Without fields unless it is an object.
    pub fn object<T: Skim<'a>>(self) -> T {
        let mut object = T::default();
        object.skim(&mut Cursor::new(self.0)).map(|()| object).unwrap_or_default()
    }

    /// Empty unless it is a list.
    pub fn list<T: Skim<'a>>(self) -> Vec<T> {
        let mut items = Vec::new();
        let read = Cursor::new(self.0).list(|json| items.push_mut(T::default()).skim(json));
        read.map(|()| items).unwrap_or_default()
    }
}

/// Tells kinds of row apart without parsing them. A marker with bare quotes cannot be part of a JSON string.
pub struct Markers {
    within: usize,
    texts: &'static [&'static str],
    /// Preparing a search takes longer than running it on a row's start.
    finders: OnceLock<Vec<Finder<'static>>>,
}

impl Markers {
    /// `within` is how many of a row's first bytes to look at.
    pub const fn within(within: usize, texts: &'static [&'static str]) -> Self {
        Self { within, texts, finders: OnceLock::new() }
    }

    pub const fn anywhere(texts: &'static [&'static str]) -> Self {
        Self::within(usize::MAX, texts)
    }

    /// Whether the line has any of them.
    pub fn mark(&self, line: &[u8]) -> bool {
        self.find(line).is_some()
    }

    /// Where the first of them that the line has starts.
    pub fn find(&self, line: &[u8]) -> Option<usize> {
        let head = &line[..line.len().min(self.within)];
        let finders = self.finders.get_or_init(|| self.texts.iter().map(|text| Finder::new(*text)).collect());
        finders.iter().find_map(|finder| finder.find(head))
    }
}
