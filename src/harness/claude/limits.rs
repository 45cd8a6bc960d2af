//! What limits a Claude Code session: its flags, each of which must be known, and its permission mode.

use std::fs::File;
use std::path::Path;

use regex::Regex;
use serde_json::Value;

use crate::base::json;
use crate::harness::history::backwards::Backwards;
use crate::harness::history::field::Markers;
use crate::state::session_limits::Limits;

pub const MODE: &str = "permission_mode";
const BYPASS: &str = "bypassPermissions";
const MAY_BYPASS: &str = "--allow-dangerously-skip-permissions";
static HAS_MODE: Markers = Markers::anywhere(&[r#""permissionMode":"#]);

#[derive(Clone, Copy, PartialEq)]
enum Values {
    None,
    One,
    /// One, unless a flag follows.
    Optional,
    Many,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It takes tools away, or tightens their rules.
    Narrows,
    /// It brings or drops settings, hooks or instructions, any of which may limit the session.
    MayLimit,
    /// It allows more, or suits only this session.
    Own,
    Mode,
    Harmless,
}

const FLAGS: [(Role, Values, &str); 13] = [
    (Role::Narrows, Values::Many, "--tools --disallowedTools --disallowed-tools"),
    (Role::Narrows, Values::None, "--restricted"),
    (Role::MayLimit, Values::None, "--strict-mcp-config --disable-slash-commands --no-chrome"),
    (
        Role::MayLimit,
        Values::One,
        "--settings --setting-sources --agent --agents --plugin-dir --plugin-url --system-prompt --system-prompt-file \
         --append-system-prompt --append-system-prompt-file",
    ),
    (Role::MayLimit, Values::Many, "--mcp-config"),
    (Role::Own, Values::Many, "--allowedTools --allowed-tools --add-dir --betas"),
    (Role::Own, Values::None, "--allow-dangerously-skip-permissions --chrome --brief"),
    (Role::Own, Values::One, "--fallback-model --autocompact"),
    (Role::Mode, Values::One, "--permission-mode"),
    (Role::Mode, Values::None, "--dangerously-skip-permissions"),
    (
        Role::Harmless,
        Values::None,
        "-c --continue --fork-session --verbose --ide --tmux --bg --background --desktop --ax-screen-reader \
         --exclude-dynamic-system-prompt-sections --include-partial-messages --include-hook-events \
         --replay-user-messages",
    ),
    (
        Role::Harmless,
        Values::One,
        "--model --effort -n --name --session-id --debug-file --system-prompt-snapshot --input-format --output-format \
         --remote-control-session-name-prefix",
    ),
    (
        Role::Harmless,
        Values::Optional,
        "-r --resume -d --debug -w --worktree --from-pr --teleport --remote-control --prompt-suggestions --file",
    ),
];
const TAKE_PATHS: &str =
    "--settings --plugin-dir --mcp-config --add-dir --system-prompt-file --append-system-prompt-file";

/// `args` are without the program's name. `cwd` is where it was started.
pub fn in_flags(args: &[String], cwd: &Path) -> Limits {
    let (mut limits, mut words) = (Limits { cwd: cwd.into(), ..Limits::default() }, args.iter().peekable());
    while let Some(word) = words.next().filter(|word| *word != "--") {
        if !word.starts_with('-') {
            continue;
        }
        let (flag, attached) =
            word.split_once('=').map_or((&**word, None), |(flag, value)| (flag, Some(value)));
        let Some(&(role, count, _)) =
            FLAGS.iter().find(|(.., names)| names.split_whitespace().any(|name| name == flag))
        else {
            limits.unknown.push(format!("the flag {flag}, which pix does not know"));
            continue;
        };
        let mut values: Vec<&str> = attached.into_iter().collect();
        while attached.is_none() && (count == Values::Many || (count != Values::None && values.is_empty())) {
            let is_value =
                |next: &&String| !next.starts_with('-') || (values.is_empty() && count != Values::Optional);
            let Some(value) = words.next_if(is_value) else { break };
            values.push(value);
        }
        add(&mut limits, role, flag, &values);
    }
    limits
}

fn add(limits: &mut Limits, role: Role, flag: &str, values: &[&str]) {
    let whole = |value: &str| match limits.cwd.join(value) {
        path if TAKE_PATHS.split(' ').any(|name| name == flag) && path.exists() => {
            format!("{flag}={}", path.display())
        }
        _ => format!("{flag}={value}"),
    };
    let written = match (role, values) {
        (_, []) => vec![flag.to_owned()],
        (Role::Narrows, _) => vec![format!("{flag}={}", values.join(","))],
        _ => values.iter().map(|value| whole(value)).collect(),
    };
    match role {
        Role::Harmless => {}
        Role::Mode => {
            limits.own_flags.extend(values.is_empty().then(|| MAY_BYPASS.into()));
            set_mode(limits, values.first().copied().unwrap_or(BYPASS));
        }
        Role::Own => limits.own_flags.extend(written),
        _ if values.iter().any(|value| may_hold_secret(value)) => {
            limits.secret_flags.extend(written);
            // More servers are more tools, and no limit.
            if flag == "--mcp-config" { &mut limits.left_out } else { &mut limits.withheld }
                .push(flag.into());
        }
        _ => {
            limits.is_narrowed |= role == Role::Narrows;
            limits.flags.extend(written);
        }
    }
}

/// JSON or an address, with a part that has such a name.
fn may_hold_secret(value: &str) -> bool {
    let secret =
        Regex::new(r#"(?is)^\s*\{.*("env"|"headers"|"url"|key|token|secret|password)|^https?://.*[?@]"#);
    secret.is_ok_and(|secret| secret.is_match(value))
}

pub fn set_mode(limits: &mut Limits, mode: &str) {
    limits.mode.insert(MODE.into(), mode.into());
}

pub fn mode_of(limits: &Limits) -> Option<&str> {
    limits.mode.get(MODE)?.as_str()
}

/// Claude Code writes it with each prompt, and as it exits.
pub fn last_mode(transcript: &Path) -> Option<String> {
    let file = File::open(transcript).ok()?;
    let mut lines = Backwards::new(&file, file.metadata().ok()?.len());
    loop {
        let line = lines.previous_line().ok()??.bytes.filter(|line| HAS_MODE.mark(line));
        let row = line.and_then(|line| json::parse::<Value>(line).ok()).unwrap_or_default();
        if let Some(mode) = row["permissionMode"].as_str().filter(|_| row["isSidechain"] != true) {
            return Some(mode.into());
        }
    }
}

/// pix lets no session bypass permissions that a person has not started so.
pub fn flags_for_delegate(parent: &Limits) -> Vec<String> {
    let mode = mode_of(parent).filter(|mode| *mode != BYPASS);
    parent.flags.iter().cloned().chain(mode.map(mode_flag)).collect()
}

pub fn flags_for_wake(earlier: &Limits, transcript: Option<&Path>) -> Vec<String> {
    let mode = transcript.and_then(last_mode).or_else(|| mode_of(earlier).map(Into::into));
    earlier.flags.iter().chain(&earlier.own_flags).cloned().chain(mode.as_deref().map(mode_flag)).collect()
}

fn mode_flag(mode: &str) -> String {
    format!("--permission-mode={mode}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::flags::words;

    fn limits(line: &str) -> Limits {
        in_flags(&words(line), "/nowhere".as_ref())
    }

    #[test]
    fn a_wake_gets_every_flag_again_and_a_delegate_only_those_that_limit() {
        let parent =
            limits("--dangerously-skip-permissions --disallowedTools Bash Edit --add-dir /a /b -n api hello");
        assert_eq!(flags_for_delegate(&parent), words("--disallowedTools=Bash,Edit"));
        let woken = "--disallowedTools=Bash,Edit --allow-dangerously-skip-permissions --add-dir=/a --add-dir=/b \
            --permission-mode=bypassPermissions";
        assert_eq!(flags_for_wake(&parent, None), words(woken));
        assert_eq!(flags_for_wake(&limits(woken), None), words(woken));
        assert!(parent.is_narrowed && parent.unknown.is_empty());
    }

    #[test]
    fn the_present_mode_replaces_the_one_that_it_started_in() {
        let mut parent = limits("--permission-mode acceptEdits");
        set_mode(&mut parent, "plan");
        assert_eq!(flags_for_delegate(&parent), words("--permission-mode=plan"));
    }

    #[test]
    fn an_unknown_flag_is_named_and_a_value_that_looks_like_one_is_not() {
        assert_eq!(limits("--new-limit 3").unknown, ["the flag --new-limit, which pix does not know"]);
        assert_eq!(limits("--append-system-prompt -careful --resume --model x -- --prompt").unknown, [""; 0]);
    }

    #[test]
    fn settings_are_stored_unless_they_may_hold_a_key() {
        let (plain, secret) = (limits(r#"--settings {"permissions":1}"#), limits(r#"--settings {"env":1}"#));
        assert_eq!((plain.flags.len(), plain.withheld.len()), (1, 0));
        assert_eq!(
            (secret.flags.len(), secret.withheld, secret.secret_flags.len()),
            (0, words("--settings"), 1)
        );
    }
}
