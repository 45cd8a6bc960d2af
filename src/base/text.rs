//! Making text safe and short enough to show.

use std::borrow::Cow;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// A file's bytes without a byte order mark, and as UTF-8 if the mark says UTF-16, as some Windows editors save.
pub fn without_encoding_mark(bytes: &[u8]) -> Cow<'_, [u8]> {
    let (units, read): (_, fn([u8; 2]) -> u16) = match bytes {
        [0xEF, 0xBB, 0xBF, rest @ ..] => return rest.into(),
        [0xFF, 0xFE, rest @ ..] => (rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => (rest, u16::from_be_bytes),
        _ => return bytes.into(),
    };
    let units: Vec<_> = units.as_chunks().0.iter().copied().map(read).collect();
    String::from_utf16_lossy(&units).into_bytes().into()
}

pub fn decode(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&without_encoding_mark(bytes)).into_owned()
}

/// `printable`, with spaces for line breaks and tabs.
pub fn one_line(text: &str) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.to_owned();
    }
    printable(text).replace(['\n', '\t'], " ")
}

/// Drops escape sequences and control characters, but for line breaks and tabs.
pub fn printable(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\x1b' if characters.next_if_eq(&'[').is_some() => {
                characters.find(|end| !(' '..='?').contains(end));
            }
            '\n' | '\t' => line.push(character),
            '\u{2028}' | '\u{2029}' => line.push('\n'),
            // These reverse the direction of whatever follows on the line.
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {}
            control if control.is_control() => {}
            printable => line.push(printable),
        }
    }
    line
}

/// `printable`, but colours and other text styles stay.
pub fn colours_only(text: &str) -> String {
    let mut pieces = text.split('\x1b');
    let first = printable(pieces.next().unwrap_or_default());
    pieces.fold(first, |shown, piece| {
        let after_numbers = piece
            .strip_prefix('[')
            .map(|rest| rest.trim_start_matches(|part| matches!(part, '0'..='9' | ';')));
        match after_numbers.is_some_and(|rest| rest.starts_with('m')) {
            true => shown + "\x1b" + &printable(piece),
            false => shown + &printable(&format!("\x1b{piece}")),
        }
    })
}

/// Cuts to a number of terminal columns, and marks the cut.
pub fn fit(text: &str, columns: usize) -> Cow<'_, str> {
    if text.width() <= columns {
        return Cow::Borrowed(text);
    }
    let mut used = 1;
    let mut kept: String = text
        .chars()
        .take_while(|character| {
            used += character.width().unwrap_or(0);
            used <= columns
        })
        .collect();
    // A variation selector widens the character before it.
    while kept.width() >= columns && kept.pop().is_some() {}
    Cow::Owned(kept + "…")
}

/// `printable`, as lines that are at most so wide.
pub fn wrap(text: &str, columns: usize) -> Vec<String> {
    let plain = printable(text).replace('\t', "  ");
    textwrap::wrap(&plain, columns.max(1)).into_iter().map(Cow::into_owned).collect()
}

/// Up to three candidates that look like what was typed, the closest first.
pub fn near<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let typed = typed.to_lowercase();
    let score = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let contained = if typed.len() > 1 && candidate.contains(&typed) { 0.8 } else { 0.0 };
        strsim::jaro(&typed, &candidate).max(contained)
    };
    let mut scored: Vec<_> =
        candidates.into_iter().map(|name| (score(name), name)).filter(|(score, _)| *score > 0.75).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.dedup();
    scored.into_iter().take(3).map(|(_, name)| name).collect()
}

pub fn did_you_mean<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    question_about(&near(typed, candidates))
}

/// "Did you mean …?", or None without any names.
pub fn question_about(names: &[&str]) -> Option<String> {
    let names: Vec<_> = names.iter().map(|name| format!("`{}`", one_line(name))).collect();
    (!names.is_empty()).then(|| format!("Did you mean {}?", names.join(" or ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_line_leaves_nothing_that_a_terminal_acts_on() {
        assert_eq!(one_line("\x1b[31mred\x1b[0m\r\nnext\x07\u{9b}\u{202e} 🚀"), "red next 🚀");
    }

    #[test]
    fn colours_stay_and_other_sequences_go() {
        assert_eq!(
            colours_only("\x1b[1;31mred\x1b[0m\x1b[2J\x1b]2;title\x07\n"),
            "\x1b[1;31mred\x1b[0m]2;title\n"
        );
    }

    #[test]
    fn fit_counts_columns() {
        assert_eq!(fit("日本語のテキスト", 6), "日本…");
        assert_eq!(fit("short", 5), "short");
        assert!(fit("❤️❤️❤️❤️", 4).width() <= 4);
    }

    #[test]
    fn near_finds_typos_and_parts() {
        assert_eq!(near("wroker", ["worker", "api"]), ["worker"]);
        assert_eq!(near("review", ["the code reviewer", "api"]), ["the code reviewer"]);
    }
}
