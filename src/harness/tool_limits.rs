//! The flags that limit a session's tools. They are Pi's, and other harnesses translate them. Pi obeys only the last of
//! each, so two sets of them have to be made one.

use std::collections::HashSet;
use std::mem;

#[derive(Debug, Default)]
pub struct ToolLimits {
    /// `--tools`: either the names and patterns that are allowed, or `+name` and `-name` to change Pi's defaults.
    listed: Option<Vec<String>>,
    /// `--no-tools`
    is_off: bool,
    excluded: Vec<String>,
}

impl ToolLimits {
    /// Takes these flags out of `args`.
    pub fn take_from(args: &mut Vec<String>) -> Self {
        let (mut limits, mut words) = (Self::default(), mem::take(args).into_iter());
        while let Some(word) = words.next() {
            match word.as_str() {
                "--tools" | "-t" => limits.listed = words.next().map(|list| entries(&list)),
                "--exclude-tools" | "-xt" => limits.excluded = entries(&words.next().unwrap_or_default()),
                "--no-tools" | "-nt" => limits.is_off = true,
                "--" => args.extend([word].into_iter().chain(words.by_ref())),
                _ => args.push(word),
            }
        }
        limits
    }

    pub fn into_flags(self) -> Vec<String> {
        let flag = |name: &str, entries: Vec<String>| vec![name.to_owned(), entries.join(",")];
        let mut flags = match (self.allowed(), self.listed) {
            (Some(allowed), _) if allowed.is_empty() => vec!["--no-tools".into()],
            (Some(entries), _) | (None, Some(entries)) => flag("--tools", entries),
            (None, None) => Vec::new(),
        };
        if !self.excluded.is_empty() {
            flags.extend(flag("--exclude-tools", self.excluded));
        }
        flags
    }

    /// Whether `--tools` asks for the tool by its very name.
    pub fn names(&self, tool: &str) -> bool {
        self.listed.iter().flatten().any(|entry| entry.trim_start_matches('+') == tool)
    }

    /// Whether `--tools` asks for the tool, by name or by a pattern.
    pub fn covers(&self, tool: &str) -> bool {
        self.listed.iter().flatten().any(|entry| matches(entry.trim_start_matches('+'), tool))
    }

    pub fn has_list(&self) -> bool {
        self.is_off || self.listed.is_some()
    }

    pub fn replace_list(&mut self, other: Self) {
        (self.listed, self.is_off) = (other.listed, other.is_off);
    }

    pub fn exclude(&mut self, tools: impl IntoIterator<Item = String>) {
        self.excluded = without_repeats(mem::take(&mut self.excluded).into_iter().chain(tools));
    }

    /// Allows only what both allow.
    pub fn within(mut self, outer: Self) -> Self {
        let removed: Vec<_> = self.changes('-').chain(outer.changes('-')).collect();
        let kept =
            |allowed: Vec<String>| allowed.into_iter().filter(|tool| !removed.contains(tool)).collect();
        self.listed = match (self.allowed(), outer.allowed()) {
            (Some(own), Some(outer)) => {
                Some(without_repeats(matching(&own, &outer).chain(matching(&outer, &own))))
            }
            (Some(only), None) | (None, Some(only)) => Some(kept(only)),
            (None, None) => {
                let brings_back = |change: &String| {
                    change.strip_prefix('+').is_some_and(|tool| removed.iter().any(|other| other == tool))
                };
                let changes = self.listed.take().into_iter().chain(outer.listed).flatten();
                let changes = changes.filter(|change| !brings_back(change));
                Some(without_repeats(changes)).filter(|changes| !changes.is_empty())
            }
        };
        self.is_off = false;
        self.exclude(outer.excluded);
        self
    }

    /// None if any tool may be on.
    pub fn allowed(&self) -> Option<Vec<String>> {
        let has_changes = self.changes('+').chain(self.changes('-')).next().is_some();
        match &self.listed {
            Some(listed) if !has_changes => Some(listed.clone()),
            _ => self.is_off.then(|| self.changes('+').collect()),
        }
    }

    /// The tools that are off in any case.
    pub fn removed(&self) -> Vec<String> {
        self.excluded.iter().cloned().chain(self.changes('-')).collect()
    }

    fn changes(&self, sign: char) -> impl Iterator<Item = String> {
        self.listed.iter().flatten().filter_map(move |entry| Some(entry.strip_prefix(sign)?.to_owned()))
    }
}

/// One list of arguments after the other. If both limit the tools, only what both allow stays.
pub fn joined(mut earlier: Vec<String>, later: Vec<String>) -> Vec<String> {
    // After `--`, Pi would take a flag for a prompt.
    let prompts = earlier.split_off(earlier.iter().position(|word| word == "--").unwrap_or(earlier.len()));
    let (mut first, mut second) = (earlier.clone(), later.clone());
    let both = ToolLimits::take_from(&mut second).within(ToolLimits::take_from(&mut first));
    match first == earlier || second == later {
        true => [earlier, later, prompts].concat(),
        false => [both.into_flags(), first, second, prompts].concat(),
    }
}

fn entries(list: &str) -> Vec<String> {
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty()).map(Into::into).collect()
}

fn without_repeats(entries: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    entries.filter(|entry| seen.insert(entry.clone())).collect()
}

/// The entries that one of the patterns covers.
fn matching(entries: &[String], patterns: &[String]) -> impl Iterator<Item = String> {
    entries.iter().filter(|entry| patterns.iter().any(|pattern| matches(pattern, entry))).cloned()
}

/// In Pi's patterns, `*` stands for any text and nothing else is special.
fn matches(pattern: &str, name: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == name };
    let Some(rest) = name.strip_prefix(head) else { return false };
    (0..=rest.len()).filter_map(|skipped| rest.get(skipped..)).any(|rest| matches(tail, rest))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::flags::words;

    fn limits(line: &str) -> ToolLimits {
        ToolLimits::take_from(&mut words(line))
    }

    #[test]
    fn a_later_flag_does_not_undo_an_earlier_one() {
        for (earlier, later, both) in [
            ("hello -t read", "--model m", "hello -t read --model m"),
            ("-xt write --model m", "-xt bash", "--exclude-tools bash,write --model m"),
            ("--no-tools", "--tools read", "--no-tools"),
            ("--tools +bash", "--tools -bash", "--tools -bash"),
            ("-- -a prompt", "-e guard", "-e guard -- -a prompt"),
        ] {
            assert_eq!(joined(words(earlier), words(later)).join(" "), both);
        }
    }

    #[test]
    fn two_sets_of_limits_allow_only_what_both_do() {
        for (own, outer, both) in [
            ("", "", ""),
            ("", "-t read", "--tools read"),
            ("--tools read,bash", "--tools read,edit", "--tools read"),
            ("--tools bash", "--tools read", "--no-tools"),
            ("--tools bash", "-nt", "--no-tools"),
            ("--tools read,bash", "--no-tools --tools +read", "--tools read"),
            ("--tools mcp__*,ls", "--tools mcp__git__*,l*", "--tools ls,mcp__git__*"),
            ("--tools +grep,-edit", "--tools read,edit", "--tools read"),
            ("--tools read,bash", "--tools -bash", "--tools read"),
            ("--tools +bash", "--tools -bash,+ls", "--tools -bash,+ls"),
            ("-xt edit,write", "--exclude-tools bash,edit", "--exclude-tools edit,write,bash"),
            ("-- --tools bash", "", ""),
        ] {
            assert_eq!(
                limits(own).within(limits(outer)).into_flags().join(" "),
                both,
                "{own} within {outer}"
            );
        }
    }
}
