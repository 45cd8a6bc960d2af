//! What a Pi that pix starts takes over from the session's earlier start, or from its parent, so that it is never
//! more powerful than those.
//!
//! Pi cannot copy an extension's mode, so a tool that such a mode holds back is switched off instead.

use std::path::Path;
use std::{fs, iter};

use crate::harness::tool_limits::ToolLimits;
use crate::state::session_limits::Limits;

/// The tool whose name in `--tools` makes a session one that only coordinates.
const DELEGATE_TOOL: &str = "delegate";
const EXTENSION_FLAGS: [&str; 2] = ["--extension", "-e"];

/// The flags for a delegate that works in `cwd`.
pub fn flags_for_delegate(parent: Limits, cwd: &Path) -> Vec<String> {
    let missing: Vec<_> =
        parent.project_extensions.iter().filter(|path| is_missing(path, &parent, cwd)).cloned().collect();
    let Limits { mut flags, mut taken_tools, .. } = parent;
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
    for path in missing {
        flags.extend([EXTENSION_FLAGS[0].into(), path.to_string_lossy().into_owned()]);
    }
    [flags, limits.into_flags()].concat()
}

/// Whether a Pi in `cwd` would not find an extension of the parent's project by itself. It looks only in its own folder.
fn is_missing(extension: &Path, parent: &Limits, cwd: &Path) -> bool {
    let is_same = |file: &Path| fs::read(parent.cwd.join(file)).ok() == fs::read(cwd.join(file)).ok();
    let has_settings = || is_same(".pi/settings.json".as_ref());
    let is_guard = parent.guards.iter().flatten().any(|guard| Path::new(guard) == extension);
    match extension.strip_prefix(&parent.cwd) {
        // Pi installs the packages that its settings name.
        Ok(own) if own.starts_with(".pi/npm") || own.starts_with(".pi/git") => !has_settings(),
        Ok(own) if !cwd.join(own).exists() || (is_guard && !is_same(own)) => true,
        Ok(own) => !own.starts_with(".pi/extensions") && !has_settings(),
        Err(_) => !has_settings(),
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
        let parent = Limits { flags: words(flags), taken_tools: words(taken_tools), ..Limits::default() };
        combine(&flags_for_delegate(parent, "/".as_ref()), &words(agent)).join(" ")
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
