//! What a Pi that pix starts takes over from the session's earlier start, or from its parent, so that it is never
//! more powerful than those.

use std::iter;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::tool_limits::ToolLimits;

/// The tool whose name in `--tools` makes a session one that only coordinates.
const DELEGATE_TOOL: &str = "delegate";
const EXTENSION_FLAGS: [&str; 2] = ["--extension", "-e"];

/// A running session, as `extension/start.ts` describes it.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Parent {
    pub flags: Vec<String>,
    /// Tools that Pi would offer, had not a flag, a setting or an extension switched them off.
    pub taken_tools: Vec<String>,
    /// What can block its tool calls. None if that is not known.
    pub guards: Option<Vec<String>>,
    /// The names of flags whose values are missing from `flags`.
    pub withheld: Vec<String>,
    pub cwd: PathBuf,
    pub project_extensions: Vec<PathBuf>,
}

impl Parent {
    /// The flags for a delegate that works in `cwd`.
    pub fn flags_for_delegate(self, cwd: &Path) -> Vec<String> {
        let Self { mut flags, mut taken_tools, .. } = self;
        let mut limits = ToolLimits::take_from(&mut flags);
        // A person who names that tool has limited the parent so that its delegates do the work.
        if limits.names(DELEGATE_TOOL) {
            taken_tools.retain(|tool| limits.covers(tool));
            limits.replace_list(ToolLimits::default());
            flags.retain(|flag| flag != "--no-builtin-tools" && flag != "-nbt");
        }
        limits.exclude(taken_tools);
        // Trust is given to one folder. `trust::flag` passes it on where that is right.
        flags.retain(|flag| flag != "--approve" && flag != "-a");
        // A guard that git ignores is missing in a worktree, and Pi does not look for one above a subfolder.
        let is_missing =
            |path: &&PathBuf| path.strip_prefix(&self.cwd).is_ok_and(|own| !cwd.join(own).exists());
        for path in self.project_extensions.iter().filter(is_missing) {
            flags.extend([EXTENSION_FLAGS[0].into(), path.to_string_lossy().into_owned()]);
        }
        [flags, limits.into_flags()].concat()
    }
}

/// A session's earlier flags for its next start. Tools that the caller lists in `overrides` replace the earlier list.
pub fn flags_for_wake(mut earlier: Vec<String>, overrides: &[String]) -> Vec<String> {
    let mut limits = ToolLimits::take_from(&mut earlier);
    let wished = ToolLimits::take_from(&mut overrides.to_vec());
    if wished.has_list() {
        limits.replace_list(wished);
    }
    [earlier, limits.into_flags()].concat()
}

/// Adds the `inherited` flags to `args`, which cannot bring back a tool that those take away.
pub fn combine(inherited: &[String], args: &[String]) -> Vec<String> {
    let (mut inherited, mut args) = (inherited.to_vec(), args.to_vec());
    if inherited.is_empty() {
        return args;
    }
    let limits = ToolLimits::take_from(&mut args).within(ToolLimits::take_from(&mut inherited));
    // A launch handler adds its flags at every start, and the inherited ones have them already.
    let is_new = |flag: &&[String]| !args.windows(flag.len()).any(|known| known == *flag);
    let added: Vec<_> = with_values(&inherited).filter(is_new).flatten().cloned().collect();
    // Before a flag, because Pi would read a prompt that follows an extension's switch as its value.
    let place = args.iter().position(|arg| arg.starts_with('-')).unwrap_or(args.len());
    args.splice(place..place, added.into_iter().chain(limits.into_flags()));
    args
}

/// Those that decide which extensions load, and so which providers Pi has.
pub fn extension_flags(flags: &[String]) -> Vec<String> {
    let loads = |flag: &&[String]| EXTENSION_FLAGS.contains(&flag[0].as_str());
    with_values(flags).filter(loads).flatten().cloned().collect()
}

/// Each flag with its value, if it has one. Only a prompt's text can look like a flag itself.
fn with_values(mut flags: &[String]) -> impl Iterator<Item = &[String]> {
    iter::from_fn(move || {
        let has_value = |next: &String| flags[0].ends_with("system-prompt") || !next.starts_with('-');
        let length = 1 + usize::from(flags.get(1).is_some_and(has_value));
        flags.split_off(..length)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::flags::words;

    fn of_delegate(flags: &str, taken_tools: &str, agent: &str) -> String {
        let parent = Parent { flags: words(flags), taken_tools: words(taken_tools), ..Parent::default() };
        combine(&parent.flags_for_delegate("/".as_ref()), &words(agent)).join(" ")
    }

    #[test]
    fn a_delegate_keeps_its_parents_guards_and_loses_what_that_lost() {
        assert_eq!(of_delegate("", "", "-t bash --model m"), "-t bash --model m");
        assert_eq!(
            of_delegate("-e /guard.ts --approve -xt bash --plan", "edit", "--tools read,edit"),
            "-e /guard.ts --plan --tools read,edit --exclude-tools bash,edit"
        );
        assert_eq!(of_delegate("--tools read,bash", "", ""), "--tools read,bash");
    }

    #[test]
    fn the_delegates_of_a_coordinator_keep_their_agents_tools() {
        assert_eq!(of_delegate("--tools read,delegate -e /g", "", "--tools bash"), "-e /g --tools bash");
        assert_eq!(of_delegate("-nbt --tools +delegate", "read bash", ""), "");
        assert_eq!(of_delegate("--tools edit,delegate -xt bash", "edit", ""), "--exclude-tools bash,edit");
    }

    #[test]
    fn flags_do_not_pile_up_from_one_start_to_the_next() {
        let handler = words("--append-system-prompt -careful -e /guard.ts");
        let first = combine(&words("--skill /s --tools read"), &handler);
        assert_eq!(combine(&flags_for_wake(first.clone(), &[]), &handler), first);
        assert_eq!(extension_flags(&first), words("-e /guard.ts"));
    }

    #[test]
    fn a_caller_who_lists_tools_for_a_wake_gets_those() {
        let overrides = words("hello --tools bash");
        let inherited = flags_for_wake(words("--plan --tools read"), &overrides);
        assert_eq!(combine(&inherited, &overrides).join(" "), "hello --plan --tools bash");
        let widened_by_handler = [overrides, words("--tools bash,write")].concat();
        assert_eq!(combine(&inherited, &widened_by_handler).join(" "), "hello --plan --tools bash");
    }
}
