//! Reads a command line into arguments. Types and defaults are left to `validate`.

use clap::builder::StyledStr;
use clap::{Arg, ArgAction, Command};
use heck::ToShoutySnakeCase;
use serde_json::Value;

use super::{Args, Param, Spec, Type, details, plain};
use crate::base::error::{Error, Result};
use crate::base::text;

/// Put before a word so that clap takes it as a value and not as a flag. No real argument can contain a NUL.
pub(super) const LITERAL: char = '\0';

/// In the arguments, marks a `-` after the text, which adds standard input to it. No parameter can have this name.
pub(super) const ADDS_STDIN: &str = "-";

pub enum Parsed {
    /// With a warning for each flag that was given again, and so lost a value.
    Args(Args, Vec<String>),
    Help(StyledStr),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Shell,
    Slash,
}

/// How a parameter is called on a command line.
pub fn name_of(param: &Param) -> String {
    if param.positional { param.name.to_shouty_snake_case() } else { format!("--{}", param.flag()) }
}

pub fn json_flag() -> Arg {
    Arg::new("json").long("json").action(ArgAction::SetTrue).help("Print the result as JSON")
}

/// `invocation` is what a user types to get there, such as `pix send`.
pub fn build(spec: &Spec, invocation: &str, syntax: Syntax) -> Command {
    let mut usage = format!("{invocation} [OPTIONS]");
    let mut command = Command::new(spec.name.clone()).about(spec.about().to_owned()).args_override_self(true);
    for param in spec.params.iter().filter(|param| !param.passed_on) {
        let mut arg = Arg::new(param.name.clone()).help(help_of(param));
        if param.kind == Type::Boolean && !param.positional {
            let negation = format!("no-{}", param.flag());
            let is_on = param.default == Some(Value::Bool(true));
            let off = Arg::new(negation.clone()).long(&negation).help(format!("Turn off --{}", param.flag()));
            command = command.arg(arg.long(param.flag()).action(ArgAction::SetTrue).overrides_with(negation));
            command = command.arg(off.action(ArgAction::SetTrue).hide(!is_on));
            continue;
        }
        arg = arg.value_name(param.name.to_shouty_snake_case()).allow_negative_numbers(true);
        if param.positional {
            let dots = if param.many { "..." } else { "" };
            let (open, close) = if param.is_needed() { ('<', '>') } else { ('[', ']') };
            usage += &format!(" {open}{}{close}{dots}", name_of(param));
        } else {
            if param.is_needed() {
                usage += &format!(" {} <{}>", name_of(param), param.name.to_shouty_snake_case());
            }
            arg = arg.long(param.flag());
        }
        // A flag that takes one value collects them all too, so that `parse` can tell which were dropped.
        if param.many || !param.positional {
            arg = arg.action(ArgAction::Append);
        }
        command = command.arg(arg);
    }
    for param in spec.params.iter().filter(|param| param.passed_on && syntax == Syntax::Shell) {
        let name = param.name.to_shouty_snake_case();
        usage += &format!(" [-- {name}...]");
        command = command.after_help(format!("{name}: {}", help_of(param)));
    }
    command.override_usage(usage).arg(json_flag().hide(syntax == Syntax::Slash))
}

pub fn parse(spec: &Spec, invocation: &str, words: &[String], syntax: Syntax) -> Result<Parsed> {
    let passed_on = spec.params.iter().find(|param| param.passed_on && syntax == Syntax::Shell);
    let dashes = words.windows(2).position(|pair| pair[0] == "--" && pair[1].starts_with('-'));
    let is_flag = |word: &String| !is_prose(word) && !word.contains(char::is_whitespace);
    // Before the last positional, `--` has its usual meaning: what follows is text, even if it starts with a dash.
    // But where standard input can give that text, a word that is plainly a flag is one.
    if let Some((param, at)) = passed_on.zip(dashes)
        && let Ok(Parsed::Args(mut args, warnings)) = parse_own(spec, invocation, &words[..at], syntax)
        && spec
            .params
            .iter()
            .rfind(|param| param.positional)
            .is_none_or(|last| args.contains_key(&last.name) || (last.stdin && is_flag(&words[at + 1])))
    {
        args.insert(param.name.clone(), words[at + 1..].into());
        return Ok(Parsed::Args(args, warnings));
    }
    parse_own(spec, invocation, words, syntax)
}

fn parse_own(spec: &Spec, invocation: &str, words: &[String], syntax: Syntax) -> Result<Parsed> {
    let params = spec.params.iter().filter(|param| !param.is_waived_by(words)).cloned().collect();
    let spec = &Spec { params, ..spec.clone() };
    let marked =
        words.iter().map(|word| if is_prose(word) { format!("{LITERAL}{word}") } else { word.clone() });
    // Only if there is a dash, so that other surplus words keep their plainer error.
    let may_add_stdin =
        syntax == Syntax::Shell && extensible(spec).is_some() && words.iter().any(|word| word == "-");
    let dash = may_add_stdin.then(|| Arg::new(ADDS_STDIN).value_parser(["-"]).hide(true));
    let matches =
        match build(spec, invocation, syntax).args(dash).no_binary_name(true).try_get_matches_from(marked) {
            Ok(matches) => matches,
            Err(help) if !help.use_stderr() => {
                let mut help = help.render();
                if details::of(spec).is_some() {
                    help.push_str(&format!("\n`pix help {}` says more.\n", spec.name));
                }
                return Ok(Parsed::Help(help));
            }
            Err(error) => return Err(usage_error(&error)),
        };
    let (mut args, mut warnings) = (Args::new(), Vec::new());
    for param in spec.params.iter().filter(|param| !param.passed_on) {
        let value = if param.kind == Type::Boolean && !param.positional {
            let (on, off) =
                (matches.get_flag(&param.name), matches.get_flag(&format!("no-{}", param.flag())));
            (on || off).then_some(on.into())
        } else {
            matches.get_many::<String>(&param.name).map(|words| {
                let words: Vec<_> = words.map(|word| word.trim_start_matches(LITERAL)).collect();
                if param.many {
                    return words.into();
                }
                let last = words.last().copied().unwrap_or_default();
                if words.iter().any(|word| *word != last) {
                    warnings.push(format!(
                        "{} takes one value, so only the last is used: {}",
                        name_of(param),
                        text::fit(&text::one_line(last), 60)
                    ));
                }
                last.into()
            })
        };
        args.extend(value.map(|value| (param.name.clone(), value)));
    }
    if may_add_stdin && matches.contains_id(ADDS_STDIN) {
        args.insert(ADDS_STDIN.into(), true.into());
    }
    pass_on_lone_word(spec, &mut args, syntax);
    Ok(Parsed::Args(args, warnings))
}

/// See `Param::known`.
fn pass_on_lone_word(spec: &Spec, args: &mut Args, syntax: Syntax) {
    let positionals: Vec<_> = spec.params.iter().filter(|param| param.positional).collect();
    let [.., first, last] = positionals[..] else { return };
    let is_known = |word: &Value| first.known.is_empty() || first.known.iter().any(|known| word == known);
    let has_dash =
        syntax == Syntax::Shell && last.stdin && args.get(&last.name).is_some_and(|word| word == "-");
    if args.get(&first.name).is_none_or(is_known) || (args.contains_key(&last.name) && !has_dash) {
        return;
    }
    let word = args.shift_remove(&first.name).unwrap_or_default();
    args.insert(last.name.clone(), word);
    args.extend(has_dash.then(|| (ADDS_STDIN.into(), true.into())));
}

/// The parameter to which a `-` after it adds standard input.
pub(super) fn extensible(spec: &Spec) -> Option<&Param> {
    spec.params.iter().rfind(|param| param.positional).filter(|param| param.stdin && !param.many)
}

pub fn usage_error(error: &clap::Error) -> Error {
    let text = error.render().to_string().replace(LITERAL, "");
    let (what, advice) = text.split_once("\n\n").unwrap_or((&text, ""));
    let advice: Vec<_> = advice.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let hint = (!advice.is_empty()).then(|| advice.join("\n"));
    Error { hint, ..Error::usage(what.trim().trim_start_matches("error: ")) }
}

/// Text such as `- fix this` or `->next` starts like a flag, and cannot be one.
fn is_prose(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or_default();
    word.starts_with('-')
        && !name.chars().all(|character| character.is_ascii_alphanumeric() || matches!(character, '-' | '_'))
}

fn help_of(param: &Param) -> String {
    let mut help = param.help.to_string();
    if param.kind == Type::Object {
        help += " [as JSON]";
    }
    if !param.choices.is_empty() {
        help += &format!(" [one of: {}]", param.choice_texts().join(", "));
    }
    if let Some(default) = param.default.as_ref().filter(|default| **default != Value::Bool(false)) {
        help += &format!(" [default: {}]", plain(default));
    }
    help.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::spec;
    use super::*;

    #[test]
    fn flags_are_passed_on_only_after_the_last_positional() {
        let spec = spec(json!([
            { "name": "agent", "positional": true, "known": ["scout"] },
            { "name": "task", "positional": true, "stdin": true },
            { "name": "flags", "passed_on": true, "many": true },
        ]));
        let read = |line: &str| match parse(
            &spec,
            "try",
            &line.split(' ').map(String::from).collect::<Vec<_>>(),
            Syntax::Shell,
        ) {
            Ok(Parsed::Args(args, _)) => json!([args.get("task"), args.get("flags")]),
            _ => Value::Null,
        };
        assert_eq!(read("scout look -- -s x -- y"), json!(["look", ["-s", "x", "--", "y"]]));
        assert_eq!(read("look -- --json"), json!(["look", ["--json"]]));
        assert_eq!(read("scout -- --look"), json!([null, ["--look"]]));
        assert_eq!(read("-- ->look"), json!(["->look", null]));
    }

    fn read(words: &[&str], syntax: Syntax) -> Result<Value> {
        let spec = spec(json!([
            { "name": "target", "type": "session", "positional": true },
            { "name": "text", "positional": true },
            { "name": "auto_exit", "type": "boolean" },
            { "name": "tagName", "many": true },
        ]));
        let words: Vec<_> = words.iter().map(|word| word.to_string()).collect();
        let Parsed::Args(args, _) = parse(&spec, "pix try", &words, syntax)? else { panic!("help") };
        Ok(args.into())
    }

    #[test]
    fn flags_are_kebab_case_and_can_be_negated() {
        let args =
            read(&["a", "--tag-name", "x", "--auto-exit", "--tag-name=y z", "--no-auto-exit"], Syntax::Shell);
        assert_eq!(args.unwrap(), json!({ "target": "a", "auto_exit": false, "tagName": ["x", "y z"] }));
    }

    #[test]
    fn a_value_that_a_later_one_replaces_gets_a_warning() {
        let spec = spec(json!([{ "name": "mode" }, { "name": "tag", "many": true }]));
        let read = |line: &str| {
            let words: Vec<_> = line.split(' ').map(String::from).collect();
            let Ok(Parsed::Args(args, warnings)) = parse(&spec, "pix try", &words, Syntax::Shell) else {
                panic!()
            };
            (args["mode"].clone(), warnings)
        };
        assert_eq!(
            read("--mode a --mode=b"),
            (json!("b"), vec!["--mode takes one value, so only the last is used: b".into()])
        );
        assert_eq!(read("--mode a --tag x --tag y --mode a"), (json!("a"), Vec::new()));
    }

    #[test]
    fn prose_may_start_with_a_dash_but_a_mistyped_flag_is_no_text() {
        assert_eq!(read(&["a", "- fix this"], Syntax::Shell).unwrap()["text"], "- fix this");
        assert_eq!(read(&["a", "--", "--x"], Syntax::Shell).unwrap()["text"], "--x");
        for typo in ["--auto-exti", "--auto_exit"] {
            assert!(read(&["a", typo], Syntax::Shell).unwrap_err().explain().contains("--auto-exit"));
        }
    }
}
