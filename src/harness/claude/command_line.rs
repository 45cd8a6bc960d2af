//! Claude Code's flags: those that start a session, and those that lift its limits.

use std::collections::HashSet;

use crate::base::error::{Error, Result};
use crate::harness::flags;
use crate::harness::launcher::CommandOptions;
use crate::harness::tool_limits::ToolLimits;

const TOOL_LIST: &str = "--tools=";
const NO_MCP: &str = "--strict-mcp-config";
pub const PIX_TOOLS: &str = "mcp__plugin_pix_pix__";
/// Pi's built-in tools, and those of Claude Code that do the same.
const TOOLS: [(&str, &str); 7] = [
    ("read", "Read"),
    ("bash", "Bash"),
    ("edit", "Edit,NotebookEdit"),
    ("write", "Write"),
    ("grep", "Grep"),
    ("find", "Glob"),
    ("ls", "Glob"),
];
const STRICT_MODES: [&str; 4] = ["default", "manual", "plan", "dontAsk"];

pub fn command(
    CommandOptions { id, name, resumes, tools, inherited, args, .. }: CommandOptions,
) -> Result<Vec<String>> {
    let (mut args, is_resumed) = (flags::joined(inherited, args), resumes.is_some());
    let thinking = flags::take(&mut args, "--thinking");
    let opening = if is_resumed { "--resume" } else { "--session-id" };
    let mut words = vec!["claude".into(), opening.into(), id.map(ToString::to_string).unwrap_or_default()];
    // With `=`, because a flag that takes a list would also take a prompt that follows it.
    words.extend(name.filter(|_| !is_resumed).map(|name| format!("--name={name}")));
    words.extend(thinking.map(|level| format!("--effort={level}")));
    Ok([words, with_one_tool_list([tool_flags(&tools)?, args].concat())].concat())
}

/// A parent's list and an agent's must allow only what both do. A wake brings flags that are there already.
fn with_one_tool_list(mut args: Vec<String>) -> Vec<String> {
    while let Some(at) = args.iter().take_while(|word| *word != "--").position(|word| word == "--tools") {
        let count = args[at + 1..].iter().take_while(|word| !word.starts_with('-')).count();
        args[at] = format!("{TOOL_LIST}{}", args.drain(at + 1..=at + count).collect::<Vec<_>>().join(","));
    }
    let lists: Vec<_> = args.extract_if(.., |word| word.starts_with(TOOL_LIST)).collect();
    let lists = lists.iter().map(|word| &word[TOOL_LIST.len()..]).filter(|list| *list != "default");
    let common = lists.map(|list| list.split([',', ' ']).collect::<Vec<_>>()).reduce(|mut common, other| {
        common.retain(|tool| other.contains(tool));
        common
    });
    let mut seen = HashSet::new();
    args.retain(|word| {
        !(word.starts_with("--") && (word.contains('=') || word == NO_MCP)) || seen.insert(word.clone())
    });
    common.map(|tools| format!("{TOOL_LIST}{}", tools.join(","))).into_iter().chain(args).collect()
}

fn tool_flags(limits: &ToolLimits) -> Result<Vec<String>> {
    let own_name = |tool: &String| match TOOLS.iter().find(|(in_pi, _)| in_pi == tool) {
        Some((_, own)) => Some((*own).to_owned()),
        None => tool.starts_with(char::is_uppercase).then(|| tool.clone()),
    };
    let mut flags = Vec::new();
    if let Some(allowed) = limits.allowed() {
        let listed: Vec<_> = allowed.iter().filter_map(own_name).collect();
        // `--tools` says nothing of the tools that MCP servers add.
        flags.extend([format!("{TOOL_LIST}{}", listed.join(",")), NO_MCP.into()]);
    }
    let removed = limits.removed();
    if let Some(pattern) = removed.iter().find(|tool| tool.contains('*')) {
        return Err(Error::failed(format!(
            "pix cannot tell which of Claude Code's tools `{pattern}` stands for"
        ))
        .hint("Name each tool."));
    }
    let removed: Vec<_> =
        removed.iter().map(|tool| own_name(tool).unwrap_or_else(|| format!("{PIX_TOOLS}{tool}"))).collect();
    flags.extend((!removed.is_empty()).then(|| format!("--disallowedTools={}", removed.join(","))));
    Ok(flags)
}

pub fn bypass_in(args: &[String]) -> Option<String> {
    let lifts = |(flag, values): &(&str, Vec<&str>)| match *flag {
        "--permission-mode" => !values.first().is_some_and(|mode| STRICT_MODES.contains(mode)),
        "--allowedTools" | "--allowed-tools" | "--settings" | "--setting-sources" | "--add-dir" => true,
        other => other.contains("dangerously"),
    };
    flags::grouped(args).into_iter().find(lifts).map(|(flag, _)| flag.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::flags::words;

    fn translated(line: &str) -> Result<String> {
        tool_flags(&ToolLimits::take_from(&mut words(line))).map(|flags| flags.join(" "))
    }

    #[test]
    fn pis_tool_limits_become_claude_codes() {
        assert_eq!(translated("").unwrap(), "");
        assert_eq!(
            translated("--tools read,WebFetch,own").unwrap(),
            "--tools=Read,WebFetch --strict-mcp-config"
        );
        assert_eq!(translated("--no-tools").unwrap(), "--tools= --strict-mcp-config");
        assert_eq!(
            translated("--tools -bash -xt delegate").unwrap(),
            "--disallowedTools=mcp__plugin_pix_pix__delegate,Bash"
        );
        assert!(translated("-xt mcp__*").is_err());
    }

    #[test]
    fn two_lists_of_tools_allow_only_what_both_do() {
        let both = with_one_tool_list(words(
            "--tools=Read,Grep --agent=a --tools=Bash,Read --agent=a --tools=default",
        ));
        assert_eq!(both, words("--tools=Read --agent=a"));
        assert_eq!(
            with_one_tool_list(words("--tools=Read,Grep --tools Write Read -c")),
            words("--tools=Read -c")
        );
    }

    #[test]
    fn a_bypass_is_seen_in_any_spelling() {
        for line in [
            "--allow-dangerously-skip-permissions",
            "--permission-mode=bypassPermissions",
            "--allowedTools Bash",
        ] {
            assert!(bypass_in(&words(line)).is_some(), "{line}");
        }
        assert_eq!(bypass_in(&words("--model opus --permission-mode plan")), None);
    }
}
