//! Finds the few fields of a row that matter, and steps over the rest without parsing it.
//!
//! It checks only that strings and brackets close, which is enough to tell a torn line from a whole one.

use wide::u8x16;

/// What a JSON value can be read into. A value of another type is stepped over, and leaves it as it was.
pub trait Skim<'a>: Default {
    /// None if the JSON is broken.
    fn skim(&mut self, json: &mut Cursor<'a>) -> Option<()>;
}

/// Declares structs that are read from JSON objects. A field has its own name there, unless `= "name"` gives others.
/// It is a `Field`, unless `: Type` names another such struct.
macro_rules! skimmed {
    ($(
        $(#[$about:meta])*
        $visibility:vis struct $name:ident {
            $($field_visibility:vis $field:ident $(: $inner:ident)? $(= $($key:literal)|+)?),* $(,)?
        }
    )+) => {$(
        $(#[$about])*
        #[derive(Default)]
        $visibility struct $name<'a> {
            $($field_visibility $field: skimmed!(@type 'a $($inner)?)),*
        }

        impl<'a> $crate::harness::history::skim::Skim<'a> for $name<'a> {
            fn skim(&mut self, json: &mut $crate::harness::history::skim::Cursor<'a>) -> Option<()> {
                json.object(|key, json| {
                    $(if skimmed!(@is key $field $($($key)+)?) {
                        return self.$field.skim(json);
                    })*
                    json.value().map(drop)
                })
            }
        }
    )+};
    (@type $life:lifetime) => { $crate::harness::history::field::Field<$life> };
    (@type $life:lifetime $inner:ident) => { $inner<$life> };
    (@is $found:ident $field:ident) => { $crate::harness::history::skim::is_named($found, stringify!($field)) };
    (@is $found:ident $field:ident $($key:literal)+) => {
        $($crate::harness::history::skim::is_named($found, $key))||+
    };
}
pub(crate) use skimmed;

/// Inlined, so that most names are ruled out by their length alone.
#[inline(always)]
pub fn is_named(key: &[u8], name: &str) -> bool {
    key.len() == name.len() && key == name.as_bytes()
}

/// None unless the line is one whole JSON object.
pub fn row<'a, T: Skim<'a>>(line: &'a [u8]) -> Option<T> {
    let (mut json, mut row) = (Cursor::new(line), T::default());
    (json.peek()? == b'{').then(|| row.skim(&mut json))??;
    json.peek().is_none().then_some(row)
}

pub struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    /// Calls `read` with each key. It must read that key's value.
    #[inline(always)]
    pub fn object(&mut self, mut read: impl FnMut(&'a [u8], &mut Self) -> Option<()>) -> Option<()> {
        self.sequence([b'{', b'}'], |json| {
            let key = (json.peek()? == b'"').then(|| json.string())??;
            (json.next()? == b':').then(|| read(&key[1..key.len() - 1], json))?
        })
    }

    /// Calls `read` for each item, which it must read.
    pub fn list(&mut self, read: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.sequence([b'[', b']'], read)
    }

    /// Steps over a value, and returns it as it is written.
    pub fn value(&mut self) -> Option<&'a [u8]> {
        let (first, start) = (self.peek()?, self.at);
        match first {
            b'"' => return self.string(),
            b'{' | b'[' => self.container()?,
            _ => {
                let is_part =
                    |byte: &&u8| matches!(byte, b'0'..=b'9' | b'a'..=b'z' | b'-' | b'+' | b'.' | b'E');
                self.at += self.bytes[start..].iter().take_while(is_part).count();
            }
        }
        (self.at > start).then(|| &self.bytes[start..self.at])
    }

    #[inline(always)]
    fn sequence(
        &mut self,
        [opening, closing]: [u8; 2],
        mut read: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        if self.peek()? != opening {
            return self.value().map(drop);
        }
        self.at += 1;
        if self.peek()? == closing {
            return self.next().map(drop);
        }
        loop {
            read(self)?;
            match self.next()? {
                b',' => {}
                other => return (other == closing).then_some(()),
            }
        }
    }

    fn container(&mut self) -> Option<()> {
        let mut depth = 0_usize;
        loop {
            match *self.bytes.get(self.at)? {
                b'"' => {
                    self.string()?;
                    continue;
                }
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            self.at += 1;
            if depth == 0 {
                return Some(());
            }
        }
    }

    /// With its quotes.
    #[inline(always)]
    fn string(&mut self) -> Option<&'a [u8]> {
        let (start, mut quote) = (self.at, self.at);
        loop {
            quote = next_quote(self.bytes, quote + 1)?;
            if self.bytes[quote - 1] != b'\\' || !is_escaped(&self.bytes[start..quote]) {
                self.at = quote + 1;
                return Some(&self.bytes[start..self.at]);
            }
        }
    }

    /// The next byte that is no white space.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.bytes.get(self.at)? {
                ..=b' ' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline(always)]
    fn next(&mut self) -> Option<u8> {
        let byte = self.peek()?;
        self.at += 1;
        Some(byte)
    }
}

/// Most strings are so short that calling `memchr` would take longer than the search.
#[inline(always)]
fn next_quote(bytes: &[u8], from: usize) -> Option<usize> {
    let (rest, quotes) = (&bytes[from..], u8x16::splat(b'"'));
    let Some([first, second]) = rest.as_chunks().0.first_chunk() else {
        return Some(from + rest.iter().position(|byte| *byte == b'"')?);
    };
    let in_chunk = |chunk: &[u8; 16]| u8x16::new(*chunk).simd_eq(quotes).to_bitmask();
    match in_chunk(first) | in_chunk(second) << 16 {
        0 => Some(from + memchr::memchr(b'"', rest)?),
        found => Some(from + found.trailing_zeros() as usize),
    }
}

fn is_escaped(before_quote: &[u8]) -> bool {
    before_quote.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::{Value, json};

    use super::*;

    skimmed! {
        struct Outer { a, inner: Inner = "b" }
        struct Inner { a }
    }

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            r#"["\\{}\[\],:é\n a]{0,50}"#.prop_map(Value::from),
            prop::sample::select(vec![json!(null), json!(true), json!(-1.5e300), json!(7)]),
        ];
        leaf.prop_recursive(3, 20, 3, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::vec((r#"[ab"]"#, inner), 0..3).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn it_finds_what_a_parser_finds_and_refuses_a_torn_line(
            (a, b, c) in (any_json(), any_json(), any_json()), is_spaced: bool, cut: prop::sample::Index
        ) {
            let whole = json!({ "c": c, "b": b, "a": a });
            let line = if is_spaced { format!("{whole:#}") } else { whole.to_string() }.into_bytes();
            let found: Outer = row(&line).unwrap();
            let parsed = |raw: &[u8]| if raw.is_empty() { Value::Null } else { serde_json::from_slice(raw).unwrap() };
            prop_assert_eq!([&parsed(found.a.raw()), &parsed(found.inner.a.raw())], [&a, &b["a"]]);
            let torn = &line[..1 + cut.index(line.len() - 1)];
            prop_assert!(row::<Outer>(torn).is_none());
            let with_the_next_row = [torn, br#"{"a":1}"#].concat();
            prop_assert!(row::<Outer>(&with_the_next_row).is_none());
        }
    }
}
