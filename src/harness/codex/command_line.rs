//! Codex's flags: those that start a session, and those that lift its limits.

use crate::base::error::{Error, Result};
use crate::harness::flags;
use crate::harness::launcher::CommandOptions;

const READ_ONLY: &str = "read-only";
const WITHOUT_DAEMON: [&str; 8] =
    ["-c", "--config", "-p", "--profile", "--enable", "--disable", "--remote", "--no-daemon"];

/// Those of a session that pix has started, which Codex does not restore by itself at a resume.
const KEPT: [&str; 2] = ["--search", "--strict-config"];

pub fn kept_flags(args: &[String]) -> Vec<String> {
    args.iter().filter(|word| KEPT.contains(&word.as_str())).cloned().collect()
}

/// A new session is resumed too, because only Codex can choose an id, and pix needs it before the start.
pub fn command(CommandOptions { id, tools, inherited, args, .. }: CommandOptions) -> Result<Vec<String>> {
    let mut args = flags::joined(inherited, args);
    // It goes with the first message.
    flags::take(&mut args, "--thinking");
    if tools.allowed().is_some() || !tools.removed().is_empty() {
        return Err(Error::failed("Codex has no way to limit its tools")
            .hint("Use an agent without `tools` and `exclude_tools`, or another harness."));
    }
    if let Some((flag, _)) = flags::grouped(&args).into_iter().find(|(flag, _)| WITHOUT_DAEMON.contains(flag))
    {
        return Err(Error::usage(format!(
            "with {flag} Codex runs without its daemon, where pix could not reach it"
        ))
        .hint("Put the setting in Codex's config.toml."));
    }
    Ok(["codex".into(), "resume".into(), id.map(ToString::to_string).unwrap_or_default()]
        .into_iter()
        .chain(args)
        .collect())
}

pub fn bypass_in(args: &[String]) -> Option<String> {
    let lifts = |(flag, values): &(&str, Vec<&str>)| match *flag {
        "-s" | "--sandbox" => values.first() != Some(&READ_ONLY),
        "-a" | "--ask-for-approval" | "--approve-for-me" | "--yolo" | "--full-auto" | "--add-dir" => true,
        other => other.contains("dangerously"),
    };
    flags::grouped(args).into_iter().find(lifts).map(|(flag, _)| flag.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::flags::words;

    #[test]
    fn a_bypass_is_seen_in_any_spelling() {
        for line in ["--yolo", "-sdanger-full-access", "-a never"] {
            assert!(bypass_in(&words(line)).is_some(), "{line}");
        }
        assert_eq!(bypass_in(&words("--model big -s read-only")), None);
    }
}
