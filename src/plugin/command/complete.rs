//! Completes a command line from the commands' declarations, for shells and for Pi.

use serde::Serialize;

use super::{Headline, Param, Spec, Type};
use crate::base::text;
use crate::client::sessions::catalog::Catalog;
use crate::client::sessions::filter::Filter;

const MOST_SESSIONS: usize = 50;

#[derive(Debug, PartialEq, Serialize)]
pub struct Candidate {
    pub value: String,
    pub description: String,
}

impl Candidate {
    pub fn new(value: impl Into<String>, description: &str) -> Self {
        Self { value: value.into(), description: text::one_line(description) }
    }
}

pub fn names(commands: &[Headline], typed: &str) -> Vec<Candidate> {
    let fitting = commands.iter().filter(|command| command.name.starts_with(typed));
    fitting.map(|command| Candidate::new(&command.name, &command.summary)).collect()
}

/// `words` follow the command's name, and end with the word being typed, which may be empty.
pub async fn arguments(
    spec: &Spec,
    words: &[String],
    catalog: &Catalog,
    ask_plugin: impl AsyncFn(&Param) -> Option<Vec<String>>,
) -> Vec<Candidate> {
    candidates(spec, words, async |param| {
        if param.kind != Type::Session {
            let values = ask_plugin(param).await.unwrap_or_default();
            return values.into_iter().map(|value| Candidate::new(value, "")).collect();
        }
        let filter = Filter { live: !param.closed, limit: Some(MOST_SESSIONS), ..Filter::default() };
        let named = catalog.list(filter).await.unwrap_or_default().into_iter().flat_map(|session| {
            let name = session.name.clone().filter(|name| text::one_line(name) == *name);
            let about =
                session.cwd.as_ref().map(|cwd| catalog.directory.paths.abbreviate(cwd)).unwrap_or_default();
            [name, Some(session.short_id)]
                .into_iter()
                .flatten()
                .map(move |value| Candidate::new(value, &about))
        });
        named.collect()
    })
    .await
}

async fn candidates(
    spec: &Spec,
    words: &[String],
    look_up: impl AsyncFn(&Param) -> Vec<Candidate>,
) -> Vec<Candidate> {
    let Some((typed, before)) = words.split_last() else { return Vec::new() };
    let values = async |param: Option<&Param>| match param {
        Some(param) if param.choices.is_empty() => look_up(param).await,
        _ => param
            .iter()
            .flat_map(|param| param.choice_texts())
            .map(|choice| Candidate::new(choice, ""))
            .collect(),
    };
    let mut all = match expected(spec, before) {
        param if typed.starts_with('-') && param.is_none_or(|param| param.positional) => {
            match typed.split_once('=') {
                None => flags(spec),
                Some((flag, _)) => {
                    let joined = |one: Candidate| Candidate { value: format!("{flag}={}", one.value), ..one };
                    values(flag_with_value(spec, flag)).await.into_iter().map(joined).collect()
                }
            }
        }
        param => values(param).await,
    };
    all.retain(|candidate| candidate.value.starts_with(typed));
    all
}

/// The parameter that the next word would be a value of.
fn expected<'a>(spec: &'a Spec, args: &[String]) -> Option<&'a Param> {
    let mut positionals = spec.params.iter().filter(|param| param.positional).peekable();
    let mut flag = None;
    for word in args {
        if flag.take().is_some() {
            continue;
        }
        if word.starts_with("--") {
            flag = flag_with_value(spec, word);
        } else {
            positionals.next_if(|param| !param.many);
        }
    }
    flag.or(positionals.next())
}

pub fn flag_with_value<'a>(spec: &'a Spec, word: &str) -> Option<&'a Param> {
    let mut params = spec.params.iter().filter(|param| !param.positional && param.kind != Type::Boolean);
    params.find(|param| word.strip_prefix("--") == Some(&param.flag()))
}

fn flags(spec: &Spec) -> Vec<Candidate> {
    let own = spec.params.iter().filter(|param| !param.positional && !param.passed_on).map(|param| {
        let negation = if param.default == Some(true.into()) { "no-" } else { "" };
        Candidate::new(format!("--{negation}{}", param.flag()), &param.help)
    });
    own.chain([Candidate::new("--json", "Print the result as JSON"), Candidate::new("--help", "Print help")])
        .collect()
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use serde_json::json;

    use super::super::spec;
    use super::*;

    fn after(line: &str) -> String {
        let spec = spec(json!([
            { "name": "target", "type": "session", "positional": true },
            { "name": "text", "positional": true },
            { "name": "mode", "choices": ["steer", "now"] },
            { "name": "wait", "type": "boolean" },
        ]));
        let words: Vec<_> = line.split(' ').skip(1).map(str::to_owned).collect();
        let sessions = async |param: &Param| {
            let names = ["api", "web"].into_iter().filter(|_| param.kind == Type::Session);
            names.map(|name| Candidate::new(name, "")).collect()
        };
        let found = candidates(&spec, &words, sessions).now_or_never().unwrap();
        found.into_iter().map(|candidate| candidate.value).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn completes_what_the_position_calls_for() {
        assert_eq!(after("try "), "api web");
        assert_eq!(after("try --wait --mode now w"), "web");
        assert_eq!(after("try api "), "");
        assert_eq!(after("try api --"), "--mode --wait --json --help");
        assert_eq!(after("try api --mode "), "steer now");
        assert_eq!(after("try --mode=n"), "--mode=now");
    }
}
