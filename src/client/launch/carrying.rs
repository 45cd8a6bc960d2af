//! Turns a session's record of limits into what a new start gets. What cannot be carried over refuses that start.
//!
//! What no flag can do goes to the new process in `PIX_CARRIED`, because only that process sees the endpoint, guards
//! and settings that it really has. It refuses through a file, before it has sent anything.

use std::fs;
use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::harness;
use crate::harness::adapter::Adapter;
use crate::harness::capability::Capability;
use crate::harness::launcher::Inheritance;
use crate::state::session::Harness;
use crate::state::session_limits::{Carried, Limits};

pub const ALLOW: &str =
    "To allow it, set `allow_unguarded = true` under `[delegation]` in pix's config.toml.";

/// `cwd` is None while the delegate's folder is yet to be made.
pub fn for_delegate(
    mut parent: Limits,
    from: Harness,
    to: Harness,
    cwd: Option<&Path>,
) -> Result<Inheritance> {
    let projects = parent.projects.clone();
    if from != to {
        return Ok(Inheritance { projects, ..across(parent, from, to) });
    }
    let (lost, endpoint) = (unrepeatable(&parent, &parent.secret_flags), parent.endpoint.clone());
    parent.flags.append(&mut parent.secret_flags);
    let own = harness::of(to)?.launcher.for_delegate(parent, cwd);
    Ok(Inheritance { carried: Carried { endpoint, ..own.carried }, projects, lost, ..own })
}

fn across(parent: Limits, from: Harness, to: Harness) -> Inheritance {
    let translated = harness::of(from).ok().and_then(|adapter| adapter.launcher.for_other_harness(parent));
    let Some(mut translated) = translated else {
        let lost = vec![format!("{}'s permission rules", harness::title(from))];
        return Inheritance { lost, ..Inheritance::default() };
    };
    if !translated.tool_limits.is_empty() && !harness::can(to, Capability::ToolLimits) {
        translated
            .lost
            .push(format!("its tool limits ({})", std::mem::take(&mut translated.tool_limits).join(" ")));
    }
    translated
}

/// `args` are the caller's own, which may give a withheld flag again or list other tools.
pub fn for_wake(
    earlier: Limits,
    harness: Harness,
    transcript: Option<&Path>,
    args: &[String],
) -> Result<Inheritance> {
    let (lost, endpoint, projects) =
        (unrepeatable(&earlier, args), earlier.endpoint.clone(), earlier.projects.clone());
    let own = harness::of(harness)?.launcher.for_wake(earlier, transcript, args);
    Ok(Inheritance { carried: Carried { endpoint, ..own.carried }, projects, lost, ..own })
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
    let Ok(Adapter { launcher, .. }) = harness::of(harness) else { return Vec::new() };
    let own: Vec<_> = launcher.forbidding_files(paths, cwd).iter().map(|file| fs::read(file).ok()).collect();
    let missing = launcher
        .forbidding_files(paths, origin)
        .into_iter()
        .filter(|file| !own.contains(&fs::read(file).ok()));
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
    check(lost, &format!("a {} delegate", harness::title(harness)), is_allowed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::flags::words;

    const PI: Harness = Harness::new("pi");
    const CLAUDE: Harness = Harness::new("claude");
    const CODEX: Harness = Harness::new("codex");

    fn carried(flags: &str, guards: Option<&str>, from: Harness, to: Harness) -> (String, usize) {
        let parent = Limits { flags: words(flags), guards: guards.map(words), ..Limits::default() };
        let Inheritance { flags, tool_limits, lost, .. } = for_delegate(parent, from, to, None).unwrap();
        ([flags, tool_limits].concat().join(" "), lost.len())
    }

    #[test]
    fn what_cannot_be_carried_over_is_named() {
        assert_eq!(carried("--skill /s", Some(""), PI, CODEX), (String::new(), 0));
        assert_eq!(carried("-e /g -t read", Some("/g"), PI, CLAUDE), ("--tools read".into(), 1));
        assert_eq!(carried("-t read", Some(""), PI, CODEX), (String::new(), 1));
        assert_eq!(carried("", None, PI, CLAUDE), (String::new(), 1));
        assert_eq!(carried("--tools=Read", None, CLAUDE, CLAUDE), ("--tools=Read".into(), 0));
        assert_eq!(carried("--tools=Read", None, CLAUDE, PI), (String::new(), 1));
    }

    #[test]
    fn a_secret_value_reaches_a_delegate_and_must_be_given_again_for_a_wake() {
        let stored = Limits { withheld: words("--pass"), ..Limits::default() };
        let running = Limits { secret_flags: words("--pass=x"), ..stored.clone() };
        let delegate = for_delegate(running, PI, PI, None).unwrap();
        assert_eq!((delegate.flags, delegate.lost.len()), (words("--pass=x"), 0));
        assert_eq!(for_delegate(stored.clone(), PI, PI, None).unwrap().lost.len(), 1);
        assert_eq!(for_wake(stored.clone(), PI, None, &[]).unwrap().lost.len(), 1);
        assert_eq!(for_wake(stored, PI, None, &words("--pass=y")).unwrap().lost.len(), 0);
    }

    #[test]
    fn a_wake_switches_tools_off_again_unless_its_caller_lists_others() {
        let earlier =
            Limits { flags: words("--tools read,edit"), taken_tools: words("edit"), ..Limits::default() };
        let taken =
            |args| for_wake(earlier.clone(), PI, None, &words(args)).unwrap().carried.taken_tools.len();
        assert_eq!(["", "--tools read,edit", "--tools edit"].map(taken), [1, 1, 0]);
    }
}
