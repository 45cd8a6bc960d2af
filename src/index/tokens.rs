//! Splits text into words for searching. The index, queries, snippets and the scan of tool output all use it.
//!
//! Case and accents fold. Scripts that are written without spaces get a word for each character,
//! so that a word of theirs is a phrase.

use std::ops::Range;

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

/// Longer ones are cut, in queries too.
const LONGEST_WORD: usize = 64;
/// What follows the letter in `C++` and `C#`. Outside ASCII, which is all that SQLite's tokenizer splits at.
const PLUS_PLUS: &str = "⧺";
const SHARP: &str = "♯";

/// Calls `found` with each word, and its place in the text.
pub fn each(text: &str, mut found: impl FnMut(&str, Range<usize>)) {
    let bytes = text.as_bytes();
    let (mut word, mut start, mut at) = (String::new(), 0, 0);
    // Whether `word` is a single character that only marks can continue.
    let mut stands_alone = false;
    let mut end_word = |word: &mut String, place: Range<usize>| {
        if !word.is_empty() {
            found(word, place);
            word.clear();
        }
    };
    while let Some(&byte) = bytes.get(at) {
        // Most words are plain and lower case already.
        if word.is_empty() && byte.is_ascii_lowercase() {
            let length = bytes[at..].iter().take_while(|byte| byte.is_ascii_lowercase()).count();
            word.push_str(&text[at..at + length.min(LONGEST_WORD)]);
            (start, stands_alone) = (at, false);
            at += length;
            if bytes.get(at) == Some(&b' ') {
                end_word(&mut word, start..at);
                at += 1;
            }
            continue;
        }
        // A colour code ends in a letter, which is no part of the word after it.
        if bytes[at..].starts_with(b"\x1b[") {
            let code = bytes[at + 2..].iter().take_while(|byte| (b' '..=b'?').contains(byte)).count();
            at += 2 + code + usize::from(bytes.get(at + 2 + code).is_some_and(u8::is_ascii));
            continue;
        }
        let character =
            if byte.is_ascii() { char::from(byte) } else { text[at..].chars().next().unwrap_or_default() };
        let is_mark = !byte.is_ascii() && (is_combining_mark(character) || matches!(character, 'ﾞ' | 'ﾟ'));
        let is_alone = !byte.is_ascii() && !is_mark && is_written_alone(character);
        let is_part = is_alone || character.is_alphanumeric() || (is_mark && !word.is_empty());
        if !is_part || is_alone || (stands_alone && !is_mark) {
            let follows_a_word = !word.is_empty();
            end_word(&mut word, start..at);
            let sign = [("++", PLUS_PLUS), ("#", SHARP)]
                .into_iter()
                .find(|(sign, _)| follows_a_word && bytes[at..].starts_with(sign.as_bytes()));
            if let Some((sign, spelling)) =
                sign.filter(|(sign, _)| !bytes.get(at + sign.len()).is_some_and(u8::is_ascii_alphabetic))
            {
                word.push_str(spelling);
                end_word(&mut word, at..at + sign.len());
            }
        }
        if is_part {
            if word.is_empty() {
                (start, stands_alone) = (at, is_alone);
            }
            match byte {
                _ if word.len() >= LONGEST_WORD => {}
                ..0x80 => word.push(character.to_ascii_lowercase()),
                _ => decompose_compatible(character, |piece| fold(piece, &mut word)),
            }
        }
        at += character.len_utf8();
    }
    end_word(&mut word, start..at);
}

fn fold(character: char, word: &mut String) {
    for lower in character.to_lowercase() {
        match lower {
            // Accents, Hebrew and Arabic vowels, and what selects an emoji's look.
            '\u{300}'..='\u{36f}'
            | '\u{591}'..='\u{5c7}'
            | '\u{64b}'..='\u{65f}'
            | '\u{fe00}'..='\u{fe0f}' => {}
            punctuation if punctuation.is_ascii() && !punctuation.is_ascii_alphanumeric() => {}
            'ß' => word.push_str("ss"),
            'æ' => word.push_str("ae"),
            'œ' => word.push_str("oe"),
            'ø' => word.push('o'),
            'ł' => word.push('l'),
            'đ' => word.push('d'),
            'ı' => word.push('i'),
            'ς' => word.push('σ'),
            other => word.push(other),
        }
    }
}

fn is_written_alone(character: char) -> bool {
    let is_spaceless_script = matches!(character as u32,
        0x0E00..=0x0EFF | 0x1000..=0x109F | 0x1780..=0x17FF // Thai, Lao, Burmese, Khmer
        | 0x3005..=0x3007 | 0x3040..=0x30FF | 0x31F0..=0x31FF | 0xFF66..=0xFF9D // Japanese
        | 0x3400..=0x9FFF | 0xF900..=0xFAFF | 0x20000..=0x3FFFF // Han
        | 0xAC00..=0xD7AF); // Korean, whose particles join their words
    let is_emoji = matches!(character as u32, 0x2600..=0x27BF | 0x1F300..=0x1FAFF);
    is_emoji || (is_spaceless_script && character.is_alphanumeric())
}

/// The words, with spaces between them.
pub fn spell_out(text: &str) -> String {
    let mut words = String::with_capacity(text.len());
    each(text, |word, _| {
        words.push_str(word);
        words.push(' ');
    });
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_fold_and_split() {
        for (text, words) in [
            ("Foo-bar a::b() snake_case", "foo bar a b snake case "),
            ("Café CAFE\u{301} Straße İstanbul Łódź ＡＢ", "cafe cafe strasse istanbul lodz ab "),
            ("C++ C# i++; a++b page#top", "c ⧺ c ♯ i ⧺ a b page top "),
            ("数据库abc、が🚀", "数 据 库 abc か\u{3099} 🚀 "),
            ("\x1b[1;31mred\x1b[0m w\x1b[mord \x1b[", "red word "),
            ("مُحَمَّد", "محمد "),
            ("ｶﾞ", "カ\u{3099} "),
            ("हिन्दी \"", "हिन्दी "),
        ] {
            assert_eq!(spell_out(text), words);
        }
    }
}
