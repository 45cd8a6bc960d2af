//! What to say about a command that does not exist.

use super::{Headline, RESERVED, TOOLS_GROUP};
use crate::base::error::Error;
use crate::base::text;

/// What people try first, from other tools.
const GUESSES: &[(&str, &[&str])] = &[
    ("ls list ps status", &["sessions"]),
    ("new start create", &["spawn", "delegate"]),
    ("kill quit exit", &["stop", "abort"]),
    ("cost costs usage tokens", &["stats"]),
    ("ask tell message", &["send"]),
    ("log logs cat history", &["show", "search"]),
    ("find grep", &["search"]),
    ("open", &["attach", "resume"]),
];

pub fn error(typed: &str, commands: &[Headline]) -> Error {
    let for_people = commands.iter().filter(|command| command.group.as_deref() != Some(TOOLS_GROUP));
    let own = RESERVED.iter().copied().filter(|name| !matches!(*name, "host" | "pix"));
    let offered: Vec<_> = for_people.map(|command| command.name.as_str()).chain(own).collect();
    let guessed = GUESSES.iter().filter(|(guesses, _)| guesses.split(' ').any(|guess| guess == typed));
    let mut meant: Vec<_> =
        guessed.flat_map(|(_, names)| *names).copied().filter(|name| offered.contains(name)).collect();
    if meant.is_empty() {
        meant = text::near(typed, offered);
    }
    let hint = match text::question_about(&meant) {
        Some(question) => question + " `pix help --all` lists the commands.",
        None => "`pix help --all` lists the commands, and `pix sessions` the sessions.".into(),
    };
    Error::usage(format!("there is no command `{}`", text::one_line(typed))).hint(hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hint(typed: &str) -> String {
        let headline = |(name, group): (&str, &str)| Headline {
            name: name.into(),
            summary: String::new(),
            group: Some(group.into()),
            is_tool: false,
        };
        let commands =
            [("sessions", "See"), ("stop", "Control"), ("list_sessions", TOOLS_GROUP)].map(headline);
        error(typed, &commands).hint.unwrap().split("`pix help --all`").next().unwrap().to_owned()
    }

    #[test]
    fn a_guess_leads_to_the_commands_that_exist() {
        assert_eq!(hint("ls"), "Did you mean `sessions`? ");
        assert_eq!(hint("kill"), "Did you mean `stop`? ");
        assert_eq!(hint("sesions"), "Did you mean `sessions`? ");
    }

    #[test]
    fn no_hidden_command_is_suggested() {
        assert_eq!(["hosts", "pixx", "list_"].map(hint), [""; 3]);
    }
}
