//! Splits what follows a slash command. It is mostly prose, so an apostrophe is no quote and nothing is escaped.

pub fn split(line: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut rest = line.trim_start();
    while !rest.is_empty() {
        let (word, after) =
            quoted(rest).unwrap_or_else(|| rest.split_at(rest.find(' ').unwrap_or(rest.len())));
        // A line break belongs to the text, unless it follows the command's name.
        match word.split_once('\n').filter(|_| words.is_empty()) {
            Some((name, first)) => {
                words.extend([name, first].into_iter().filter(|word| !word.is_empty()).map(Into::into))
            }
            None => words.push(word.to_owned()),
        }
        rest = after.trim_start_matches(' ');
    }
    words
}

/// A quotation that is a whole word, and what follows it.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    let body = &text[1..];
    let mut ends = body.match_indices(quote).map(|(at, _)| (&body[..at], &body[at + 1..]));
    ends.find(|(_, after)| after.is_empty() || after.starts_with(' '))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_group_and_apostrophes_stay() {
        assert_eq!(
            split(r#"send  "my api" don't touch C:\x 'tis"#),
            ["send", "my api", "don't", "touch", r"C:\x", "'tis"]
        );
        assert_eq!(split("note\nfirst\nsecond line"), ["note", "first\nsecond", "line"]);
    }
}
