//! Codex's flags: those that start a session, and those that set its permissions.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::base::error::{Error, Result};
use crate::harness::flags;
use crate::harness::launcher::CommandOptions;

const READ_ONLY: &str = "read-only";
/// They choose a server, or settings that only a server could apply.
const FOR_SERVER: [&str; 8] =
    ["-c", "--config", "-p", "--profile", "--enable", "--disable", "--remote", "--no-daemon"];
/// Codex does not restore these by itself at a resume.
const KEPT: [&str; 2] = ["--search", "--strict-config"];

/// A command line. Codex's terminal takes no permissions when it is given a server, so pix applies those.
#[derive(Debug, Default, PartialEq)]
pub struct Arguments {
    pub sandbox: Option<String>,
    pub approval: Option<String>,
    pub reviewer: Option<String>,
    pub folders: Vec<PathBuf>,
    pub for_terminal: Vec<String>,
}

impl Arguments {
    /// `cwd` is where it was typed.
    pub fn read(args: &[String], cwd: &Path) -> Self {
        let (mut read, mut words) = (Self::default(), args.iter().cloned());
        while let Some(word) = words.next() {
            let spelled = [word.clone()];
            let (flag, attached) = flags::grouped(&spelled).pop().unwrap_or_default();
            let mut value = || attached.first().map(|value| value.to_string()).or_else(|| words.next());
            match flag {
                "-s" | "--sandbox" => read.sandbox = value(),
                "-a" | "--ask-for-approval" => read.approval = value(),
                "--add-dir" => read.folders.extend(value().map(|folder| cwd.join(folder))),
                "--yolo" | "--dangerously-bypass-approvals-and-sandbox" => {
                    (read.sandbox, read.approval) = (Some("danger-full-access".into()), Some("never".into()));
                }
                "--approve-for-me" => {
                    (read.sandbox, read.approval) =
                        (Some("workspace-write".into()), Some("on-request".into()));
                    read.reviewer = Some("auto_review".into());
                }
                _ if word == "--" => read.for_terminal.extend([word].into_iter().chain(words.by_ref())),
                _ => read.for_terminal.push(word),
            }
        }
        read
    }

    /// As settings for the server. They hold for a session that has had no run, and for new ones in its window.
    pub fn defaults(&self) -> Vec<String> {
        let given = [
            ("sandbox_mode", &self.sandbox),
            ("approval_policy", &self.approval),
            ("approvals_reviewer", &self.reviewer),
        ];
        let setting =
            |(key, value): (&str, &Option<String>)| Some(format!("{key}={}", json!(value.as_deref()?)));
        given.into_iter().filter_map(setting).collect()
    }

    /// What a later start needs again.
    pub fn kept_flags(&self) -> Vec<String> {
        let folders = self.folders.iter().map(|folder| format!("--add-dir={}", folder.display()));
        self.for_terminal
            .iter()
            .filter(|word| KEPT.contains(&word.as_str()))
            .cloned()
            .chain(folders)
            .collect()
    }
}

/// A new session is resumed too, because only Codex can choose an id, and pix needs it before the start.
pub fn command(CommandOptions { id, tools, inherited, args, .. }: CommandOptions) -> Result<Vec<String>> {
    if tools.allowed().is_some() || !tools.removed().is_empty() {
        return Err(Error::failed("Codex has no way to limit its tools")
            .hint("Use an agent without `tools` and `exclude_tools`, or another harness."));
    }
    let mut args = flags::joined(inherited, args);
    // It goes with the first message.
    flags::take(&mut args, "--thinking");
    let given = flags::grouped(&args);
    if let Some((flag, _)) = given.iter().find(|(flag, _)| FOR_SERVER.contains(flag)) {
        return Err(Error::usage(format!(
            "pix runs Codex on an app server of its own, and cannot pass {flag} on"
        ))
        .hint("Put the setting in Codex's config.toml."));
    }
    let opening = ["codex".into(), "resume".into(), id.map(ToString::to_string).unwrap_or_default()];
    Ok(opening.into_iter().chain(args).collect())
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

    #[test]
    fn permissions_go_to_the_server_in_any_spelling() {
        let read = Arguments::read(
            &words("resume id --yolo -s read-only --add-dir=/a --add-dir b --search -- -s"),
            "/".as_ref(),
        );
        assert_eq!(read.defaults(), [r#"sandbox_mode="read-only""#, r#"approval_policy="never""#]);
        assert_eq!(read.for_terminal, words("resume id --search -- -s"));
        assert_eq!(read.kept_flags(), words("--search --add-dir=/a --add-dir=/b"));
    }
}
