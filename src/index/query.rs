//! What was typed, as terms that all must match. Nothing is an operator but quotes and a final `*`.

use std::ops::Range;

use super::tokens;
use crate::base::text;

const SNIPPET_BEFORE: usize = 50;
const SNIPPET_BYTES: usize = 200;

/// Words in a row.
#[derive(Debug, PartialEq)]
struct Term {
    words: Vec<String>,
    ends_in_prefix: bool,
}

#[derive(Debug)]
pub struct Query(Vec<Term>);

#[derive(Debug, PartialEq)]
pub struct Snippet {
    pub text: String,
    /// Byte ranges in `text`.
    pub highlights: Vec<[usize; 2]>,
}

impl Query {
    /// None if it has no words.
    pub fn parse(typed: &str) -> Option<Self> {
        let pieces: Vec<_> = typed.split(['"', '“', '”']).collect();
        let mut terms = Vec::new();
        for (index, piece) in pieces.iter().enumerate() {
            let after = pieces.get(index + 1);
            match after.filter(|_| index % 2 == 1) {
                Some(after) => terms.extend(Term::of(piece, piece.ends_with('*') || after.starts_with('*'))),
                None => terms
                    .extend(piece.split_whitespace().filter_map(|word| Term::of(word, word.ends_with('*')))),
            }
        }
        (!terms.is_empty()).then_some(Self(terms))
    }

    /// For SQLite. Words hold no quotes, so nothing typed can become syntax.
    pub fn fts_terms(&self) -> Vec<String> {
        let quoted = self.0.iter().map(|term| {
            format!("\"{}\"{}", term.words.join(" "), if term.ends_in_prefix { "*" } else { "" })
        });
        quoted.collect()
    }

    /// A word that a matching ASCII text has in it, letter case aside.
    pub fn longest_word(&self) -> &str {
        let ascii = self.0.iter().flat_map(|term| &term.words).filter(|word| word.is_ascii());
        ascii.max_by_key(|word| word.len()).map_or("", String::as_str)
    }

    /// One line around the best matches. None unless every term is in the text.
    pub fn snippet(&self, text: &str) -> Option<Snippet> {
        let matches = self.matches(text);
        (0..self.0.len()).all(|term| matches.iter().any(|(found, _)| *found == term)).then_some(())?;
        let terms_near = |first: usize| {
            let near = matches[first..]
                .iter()
                .take_while(|(_, place)| place.end < matches[first].1.start + SNIPPET_BYTES - SNIPPET_BEFORE);
            near.fold(0_u64, |terms, (term, _)| terms | 1 << (term % 64)).count_ones()
        };
        let best = &matches[(0..matches.len().min(1_000)).rev().max_by_key(|first| terms_near(*first))?].1;
        let start = word_boundary(text, best.start.saturating_sub(SNIPPET_BEFORE), best.start);
        let end = word_boundary(text, (start + SNIPPET_BYTES).max(best.end), start + SNIPPET_BYTES + 20)
            .max(best.end);

        let mut snippet =
            Snippet { text: if start > 0 { "…".into() } else { String::new() }, highlights: Vec::new() };
        let mut at = start;
        for (_, place) in matches.iter().filter(|(_, place)| place.end <= end) {
            if place.start >= at {
                snippet.push(&text[at..place.start]);
                let from = snippet.text.len();
                snippet.push(&text[place.clone()]);
                snippet.highlights.push([from, snippet.text.len()]);
                at = place.end;
            }
        }
        snippet.push(text[at..end].trim_end());
        snippet.text += if text[end..].trim().is_empty() { "" } else { "…" };
        Some(snippet)
    }

    /// Each match's term and place, in the text's order.
    fn matches(&self, text: &str) -> Vec<(usize, Range<usize>)> {
        let mut found = Vec::new();
        // The term, how many of its words have matched, and where.
        let mut begun = Vec::<(usize, usize, usize)>::new();
        tokens::each(text, |word, place| {
            begun.extend((0..self.0.len()).map(|term| (term, 0, place.start)));
            begun.retain_mut(|(index, matched, start)| {
                let term = &self.0[*index];
                let (wanted, is_last) = (&term.words[*matched], *matched + 1 == term.words.len());
                let fits =
                    if is_last && term.ends_in_prefix { word.starts_with(wanted) } else { word == wanted };
                found.extend((fits && is_last).then_some((*index, *start..place.end)));
                *matched += 1;
                fits && !is_last
            });
        });
        found.sort_by_key(|(_, place)| place.start);
        found
    }
}

impl Term {
    fn of(text: &str, ends_in_prefix: bool) -> Option<Self> {
        let mut words = Vec::new();
        tokens::each(text, |word, _| words.push(word.to_owned()));
        (!words.is_empty()).then_some(Self { words, ends_in_prefix })
    }
}

impl Snippet {
    fn push(&mut self, piece: &str) {
        for character in text::one_line(piece).chars() {
            if character != ' ' || !(self.text.is_empty() || self.text.ends_with([' ', '…'])) {
                self.text.push(character);
            }
        }
    }
}

/// The first space from `from` on, if there is one before `limit`.
fn word_boundary(text: &str, from: usize, limit: usize) -> usize {
    let from =
        (from.min(text.len())..=text.len()).find(|at| text.is_char_boundary(*at)).unwrap_or(text.len());
    let space = text[from..]
        .char_indices()
        .take_while(|(at, _)| from + at < limit)
        .find(|(_, character)| character.is_whitespace());
    space.filter(|_| from > 0).map_or(from, |(at, _)| from + at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_typed_is_syntax() {
        let fts = |typed| Query::parse(typed).map(|query| query.fts_terms().join(" AND "));
        assert_eq!(fts("foo-bar NOT a::b()").unwrap(), r#""foo bar" AND "not" AND "a b""#);
        assert_eq!(
            fts(r#"pre* "two words"* "open end"#).unwrap(),
            r#""pre"* AND "two words"* AND "open" AND "end""#
        );
        assert_eq!(fts("\" * ()"), None);
    }

    #[test]
    fn a_snippet_is_one_clean_line_around_where_the_terms_meet() {
        let text =
            format!("cafe {} the\n\x1b[1m Café  opens late {}", "filler ".repeat(60), "filler ".repeat(60));
        let snippet = Query::parse("CAFE open*").unwrap().snippet(&text).unwrap();
        let marked: Vec<_> = snippet.highlights.iter().map(|[from, to]| &snippet.text[*from..*to]).collect();
        assert_eq!(marked, ["Café", "opens"]);
        assert!(
            snippet.text.starts_with("…filler")
                && snippet.text.contains("the Café opens late")
                && snippet.text.ends_with("filler…")
        );
        assert_eq!(Query::parse("cafe tea").unwrap().snippet(&text), None);
    }
}
