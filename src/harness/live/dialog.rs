//! The questions that an attended session has for a person.

use serde_json::Value;

use crate::base;
use crate::base::error::{Error, Result};
use crate::state::session::Dialog;

/// The id of a question that the harness shows, and does not describe.
pub const ON_SCREEN: &str = "screen";
/// The id of a question that keeps the program from starting.
pub const AT_START: &str = "start";
const MOST_LINES: usize = 25;
/// A line of this many box-drawing characters divides a screen.
const SHORTEST_RULE: usize = 20;

pub fn undescribed(title: &str) -> Dialog {
    Dialog { id: ON_SCREEN.into(), kind: "custom".into(), title: Some(title.into()), ..Dialog::default() }
}

/// The last part of a screen, where a program puts its questions. The first line is the title.
pub fn from_screen(id: &str, screen: &str) -> Option<Dialog> {
    let is_rule =
        |line: &&str| line.chars().filter(|one| matches!(one, '─' | '▔' | '━')).count() >= SHORTEST_RULE;
    let lines: Vec<_> = screen.lines().map(str::trim).collect();
    let has_words = |line: &&&str| line.chars().any(char::is_alphanumeric);
    let parts = lines.rsplit(is_rule).map(|part| part.iter().filter(has_words).copied().collect::<Vec<_>>());
    // A single line below the last rule is only a footer.
    let part = parts.reduce(|below, above| if below.len() > 1 { below } else { [above, below].concat() })?;
    let (title, rest) = part[part.len().saturating_sub(MOST_LINES)..].split_first()?;
    Some(Dialog { id: id.into(), message: Some(rest.join("\n")), ..undescribed(title) })
}

/// A question for yes or no, which shows each of the `facts` on a line.
pub fn permission<'a>(title: String, facts: impl Iterator<Item = (&'a str, &'a Value)>) -> Dialog {
    let line = |(name, value): (&str, &Value)| match value.as_str() {
        Some(text) => format!("{name}: {text}"),
        None => format!("{name}: {value}"),
    };
    Dialog {
        id: format!("{:08x}", base::random() as u32),
        kind: "confirm".into(),
        title: Some(title),
        message: Some(facts.map(line).collect::<Vec<_>>().join("\n")),
        ..Dialog::default()
    }
}

/// The position of the dialog that an answer is for.
pub fn answerable<'a>(id: &str, mut open: impl Iterator<Item = &'a Dialog>) -> Result<usize> {
    open.position(|dialog| dialog.id == id && dialog.kind == "confirm")
        .ok_or_else(|| Error::failed(format!("the dialog {id} is no longer open, so nothing was answered")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_is_the_last_part_of_the_screen() {
        let read = |screen: &str| {
            let dialog = from_screen(AT_START, &screen.replace('=', &"─".repeat(40)))?;
            Some(format!("{}|{}", dialog.title?, dialog.message?))
        };
        assert_eq!(read("old talk\n=\n Use it?\n\n ❯ No\n= api\n").unwrap(), "Use it?|❯ No");
        assert_eq!(
            read("old talk\n=\nUse it?\nNo\n=\nenter to confirm").unwrap(),
            "Use it?|No\nenter to confirm"
        );
        assert_eq!(read("Update now? [y/n]").unwrap(), "Update now? [y/n]|");
        assert_eq!(read("\n=\n ⣿⣿ \n"), None);
    }
}
