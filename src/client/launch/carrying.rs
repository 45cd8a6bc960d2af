//! Turns a session's record of limits into what a new start gets. What cannot be carried over refuses that start.

use std::fs;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::harness;
use crate::harness::pi::inheritance;
use crate::harness::pi::tool_limits::ToolLimits;
use crate::state::session::Harness;
use crate::state::session_limits::{Carried, Limits};

pub const ALLOW: &str =
    "To allow it, set `allow_unguarded = true` under `[delegation]` in pix's config.toml.";

#[derive(Clone, Debug, Default)]
pub struct Inheritance {
    /// For the same harness.
    pub flags: Vec<String>,
    /// For another: Pi's flags that limit tools, to be translated.
    pub tool_limits: Vec<String>,
    pub carried: Carried,
    pub projects: Vec<PathBuf>,
    /// In words.
    pub lost: Vec<String>,
}

/// `cwd` is None while the delegate's folder is yet to be made.
pub fn for_delegate(mut parent: Limits, from: Harness, to: Harness, cwd: Option<&Path>) -> Inheritance {
    let projects = parent.projects.clone();
    if from != to {
        return Inheritance { projects, ..across(parent, from, to) };
    }
    let lost = unrepeatable(&parent, &parent.secret_flags);
    parent.flags.append(&mut parent.secret_flags);
    let mut carried = Carried { endpoint: parent.endpoint.clone(), ..Carried::default() };
    let flags = match harness::program_of(to) {
        Some(program) => {
            carried.mode.clone_from(&parent.mode);
            program.flags_for_delegate(&parent)
        }
        None => {
            (carried.held_calls, carried.reading_tools) =
                (parent.held_calls.clone(), parent.reading_tools.clone());
            let cwd = cwd.unwrap_or(&parent.cwd).to_owned();
            inheritance::flags_for_delegate(parent, &cwd)
        }
    };
    Inheritance { flags, carried, projects, lost, ..Inheritance::default() }
}

fn across(mut parent: Limits, from: Harness, to: Harness) -> Inheritance {
    if from != Harness::Pi {
        let lost = vec![format!("{}'s permission rules", from.title())];
        return Inheritance { lost, ..Inheritance::default() };
    }
    let mut lost = parent.guards.clone().unwrap_or_else(|| vec!["any guards of its extensions".into()]);
    parent
        .taken_tools
        .extend(parent.held_calls.iter().filter_map(|call| call.split(' ').next().map(Into::into)));
    let cwd = parent.cwd.clone();
    let mut tool_limits =
        ToolLimits::take_from(&mut inheritance::flags_for_delegate(parent, &cwd)).into_flags();
    if !tool_limits.is_empty()
        && harness::program_of(to).is_some_and(|program| !program.traits().can_limit_tools)
    {
        lost.push(format!("its tool limits ({})", std::mem::take(&mut tool_limits).join(" ")));
    }
    Inheritance { tool_limits, lost, ..Inheritance::default() }
}

/// `args` are the caller's own, which may give a withheld flag again or list other tools.
pub fn for_wake(
    earlier: Limits,
    harness: Harness,
    transcript: Option<&Path>,
    args: &[String],
) -> Inheritance {
    let lost = unrepeatable(&earlier, args);
    let mut carried = Carried { endpoint: earlier.endpoint.clone(), ..Carried::default() };
    let flags = match harness::program_of(harness) {
        Some(program) => program.flags_for_wake(&earlier, transcript),
        None => {
            let is_projects = |guard: &&String| earlier.project_extensions.iter().any(|own| own == *guard);
            carried.needs_trust =
                earlier.guards.iter().flatten().filter(is_projects).any(|guard| Path::new(guard).exists());
            let flags = inheritance::flags_for_wake(earlier.flags.clone(), args);
            if flags == inheritance::flags_for_wake(earlier.flags, &[]) {
                (carried.taken_tools, carried.held_calls) = (earlier.taken_tools, earlier.held_calls);
            }
            flags
        }
    };
    Inheritance { flags, carried, projects: earlier.projects, lost, ..Inheritance::default() }
}

pub fn is_given(flag: &str, args: &[String]) -> bool {
    args.iter().any(|arg| arg.split('=').next() == Some(flag))
}

fn unrepeatable(limits: &Limits, given: &[String]) -> Vec<String> {
    let missing = limits.withheld.iter().filter(|flag| !is_given(flag, given));
    let values = missing.map(|flag| format!("the value of {flag}, which may be a secret and is not stored"));
    values.chain(limits.unknown.iter().cloned()).collect()
}

/// In words: the project's rules that apply in `origin`, and not in `cwd`.
pub fn missing_rules(paths: &Paths, harness: Harness, origin: &Path, cwd: &Path) -> Vec<String> {
    let Some(program) = harness::program_of(harness) else { return Vec::new() };
    let own: Vec<_> = program.rule_files(paths, cwd).iter().map(|file| fs::read(file).ok()).collect();
    let missing =
        program.rule_files(paths, origin).into_iter().filter(|file| !own.contains(&fs::read(file).ok()));
    missing.map(|file| format!("the rules in {}", paths.abbreviate(&file))).collect()
}

/// `who` would run without what is `lost`.
pub fn check(lost: &[String], who: &str, is_allowed: bool) -> Result<()> {
    if lost.is_empty() || is_allowed {
        return Ok(());
    }
    Err(Error::failed(format!("{who} would run without {}", lost.join("; "))).hint(ALLOW))
}

pub fn check_delegate(lost: &[String], harness: Harness, is_allowed: bool) -> Result<()> {
    check(lost, &format!("a {} delegate", harness.title()), is_allowed)
}

#[cfg(test)]
mod tests {
    use Harness::{Claude, Codex, Pi};

    use super::*;
    use crate::harness::flags::words;

    fn carried(flags: &str, guards: Option<&str>, from: Harness, to: Harness) -> (String, usize) {
        let parent = Limits { flags: words(flags), guards: guards.map(words), ..Limits::default() };
        let Inheritance { flags, tool_limits, lost, .. } = for_delegate(parent, from, to, None);
        ([flags, tool_limits].concat().join(" "), lost.len())
    }

    #[test]
    fn what_cannot_be_carried_over_is_named() {
        assert_eq!(carried("--skill /s", Some(""), Pi, Codex), (String::new(), 0));
        assert_eq!(carried("-e /g -t read", Some("/g"), Pi, Claude), ("--tools read".into(), 1));
        assert_eq!(carried("-t read", Some(""), Pi, Codex), (String::new(), 1));
        assert_eq!(carried("", None, Pi, Claude), (String::new(), 1));
        assert_eq!(carried("--tools=Read", None, Claude, Claude), ("--tools=Read".into(), 0));
        assert_eq!(carried("--tools=Read", None, Claude, Pi), (String::new(), 1));
    }

    #[test]
    fn a_secret_value_reaches_a_delegate_and_must_be_given_again_for_a_wake() {
        let stored = Limits { withheld: words("--pass"), ..Limits::default() };
        let running = Limits { secret_flags: words("--pass=x"), ..stored.clone() };
        let delegate = for_delegate(running, Pi, Pi, None);
        assert_eq!((delegate.flags, delegate.lost.len()), (words("--pass=x"), 0));
        assert_eq!(for_delegate(stored.clone(), Pi, Pi, None).lost.len(), 1);
        assert_eq!(for_wake(stored.clone(), Pi, None, &[]).lost.len(), 1);
        assert_eq!(for_wake(stored, Pi, None, &words("--pass=y")).lost.len(), 0);
    }

    #[test]
    fn a_wake_switches_tools_off_again_unless_its_caller_lists_others() {
        let earlier =
            Limits { flags: words("--tools read,edit"), taken_tools: words("edit"), ..Limits::default() };
        let taken = |args| for_wake(earlier.clone(), Pi, None, &words(args)).carried.taken_tools.len();
        assert_eq!(["", "--tools read,edit", "--tools edit"].map(taken), [1, 1, 0]);
    }
}
