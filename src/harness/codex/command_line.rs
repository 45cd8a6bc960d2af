//! Codex's flags: those that start a session, those that limit it, and those that lift its limits.

use std::fs::File;
use std::path::Path;

use serde_json::Value;

use crate::base::error::{Error, Result};
use crate::base::json;
use crate::harness::flags;
use crate::harness::history::backwards::Backwards;
use crate::harness::history::field::Markers;
use crate::harness::live::CommandOptions;
use crate::state::start::Start;

const READ_ONLY: &str = "read-only";
const WITHOUT_DAEMON: [&str; 8] =
    ["-c", "--config", "-p", "--profile", "--enable", "--disable", "--remote", "--no-daemon"];

static TURN_CONTEXT: Markers = Markers::within(200, &[r#""type":"turn_context""#]);

/// A new session is resumed too, because only Codex can choose an id, and pix needs it before the start.
pub fn command(CommandOptions { id, tools, args, .. }: CommandOptions) -> Result<Vec<String>> {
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
    Ok(["codex".into(), "resume".into(), id.to_string()].into_iter().chain(args).collect())
}

/// The sandbox that its last turn had, or else the one that pix started it with.
pub fn limits_in(args: &[String], transcript: Option<&Path>) -> Start {
    let of_last_turn = || {
        let file = File::open(transcript?).ok()?;
        let mut lines = Backwards::new(&file, file.metadata().ok()?.len());
        loop {
            if let Some(line) = lines.previous_line().ok()??.bytes.filter(|line| TURN_CONTEXT.mark(line)) {
                return Some(
                    json::parse::<Value>(line).ok()?["payload"]["sandbox_policy"]["type"] == READ_ONLY,
                );
            }
        }
    };
    let is_given = |(flag, values): &(&str, Vec<&str>)| {
        matches!(*flag, "-s" | "--sandbox") && values.first() == Some(&READ_ONLY)
    };
    let is_read_only = flags::grouped(args).iter().any(is_given) || of_last_turn() == Some(true);
    Start {
        flags: Vec::from_iter(is_read_only.then(|| format!("--sandbox={READ_ONLY}"))),
        ..Start::default()
    }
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
