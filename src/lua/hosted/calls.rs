//! Answers the bridge's calls on the plugins: tools, slash commands, keys, completion and Pi's events.

use std::rc::Rc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::reload;
use crate::base::error::{Context, Error, Result};
use crate::base::log::Level;
use crate::base::text;
use crate::harness::keys;
use crate::lua::commands::{PluginCommand, as_json, context};
use crate::lua::runtime::Runtime;
use crate::lua::scope::{Scope, Via};
use crate::plugin::command::complete::Candidate;
use crate::plugin::command::parser::{self, Parsed, Syntax};
use crate::plugin::command::{self, Args, words};

pub async fn answer(runtime: &Rc<Runtime>, method: &str, id: Option<u64>, params: Value) -> Result<Value> {
    let line = params["line"].as_str().unwrap_or_default();
    let outcome = match method {
        "command" => run_named(runtime, id, params).await,
        "value" => return value_of(runtime, params).await,
        "slash" => run_slash(runtime, id, line).await,
        "complete" => return Ok(complete_slash(runtime, line).await),
        "key" => run_key(runtime, id, params["key"].as_str().unwrap_or_default()).await,
        "event" => return Ok(runtime.handle_event(params).await),
        "model" => {
            runtime.set_model(&serde_json::from_value(params).context(|| "unreadable model".into())?);
            runtime.share();
            return Ok(json!(runtime.tier()));
        }
        "reloaded" => {
            reload::reload(runtime, true, reload::reload_event());
            reload::finish_start(runtime.clone()).await;
            return Ok(Value::Null);
        }
        other => return Err(Error::failed(format!("this pix is older than its bridge and lacks {other}"))),
    };
    Ok(json!({ "failed": outcome.is_err(), "text": outcome.unwrap_or_else(|error| error.explain()) }))
}

/// `keep` is the part of the line that stays before each item's `value`.
async fn complete_slash(runtime: &Rc<Runtime>, line: &str) -> Value {
    let (keep, typed) = line.split_at(line.rfind(' ').map_or(0, |space| space + 1));
    let words = [words::split(keep), vec![typed.trim_start_matches('"').to_owned()]].concat();
    let mut items = runtime.complete(&[], &words).await;
    // Enter accepts a suggestion, so offering a finished word would keep the command from running.
    if items.iter().any(|item| item.value == typed) {
        items.clear();
    }
    let quoted = |item: Candidate| {
        if item.value.contains(' ') {
            Candidate { value: format!("\"{}\"", item.value), ..item }
        } else {
            item
        }
    };
    json!({ "keep": keep, "items": items.into_iter().filter(|item| item.value != "--json").map(quoted).collect::<Vec<_>>() })
}

fn named(runtime: &Rc<Runtime>, params: Value) -> Result<(PluginCommand, Args, Via)> {
    #[derive(Deserialize)]
    struct Named {
        name: String,
        args: Args,
        via: Via,
    }
    let Named { name, args, via } = serde_json::from_value(params).context(|| "unreadable call".into())?;
    let entry = runtime.command(&name)?;
    entry.validate(args).map(|args| (entry, args, via))
}

async fn run_named(runtime: &Rc<Runtime>, call_id: Option<u64>, params: Value) -> Result<String> {
    let (entry, args, via) = named(runtime, params)?;
    run(runtime, &entry, args, via, call_id).await
}

async fn value_of(runtime: &Rc<Runtime>, params: Value) -> Result<Value> {
    let (entry, args, via) = named(runtime, params)?;
    as_json(&runtime.vm.lua, &entry.run(&Scope::new(runtime, &entry.plugin, via), args, via).await?)
}

async fn run_slash(runtime: &Rc<Runtime>, call_id: Option<u64>, line: &str) -> Result<String> {
    let line = line.trim_start();
    let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    if matches!(name, "" | "help" | "--help") {
        let lines =
            runtime.headlines().into_iter().map(|one| format!("/pix {:<18} {}", one.name, one.summary));
        let keys = runtime.keymaps().into_iter();
        let keys = keys
            .map(|(key, (plugin, keymap))| format!("{key:<23} {} ({})", keymap.description, plugin.name()));
        return Ok(lines.chain(keys).collect::<Vec<_>>().join("\n"));
    }
    if command::RESERVED.contains(&name) {
        return Err(Error::usage(format!("`pix {}` runs in a shell", text::one_line(name))));
    }
    let entry = runtime.command(name)?;
    let spec = &entry.command.spec;
    match parser::parse(spec, &format!("/pix {name}"), &words::for_command(spec, rest), Syntax::Slash)? {
        Parsed::Help(help) => Ok(help.to_string()),
        Parsed::Args(args, warnings) => {
            warnings.iter().for_each(|warning| runtime.say(warning, Level::Warning));
            let args = command::values::validate(&spec.params, args, parser::name_of)
                .map_err(|error| error.hint(format!("See `/pix {name} --help`.")))?;
            run(runtime, &entry, args, Via::Slash, call_id).await
        }
    }
}

async fn run_key(runtime: &Rc<Runtime>, call_id: Option<u64>, key: &str) -> Result<String> {
    let (plugin, keymap) = keys::normalise(key)
        .ok()
        .and_then(|key| runtime.keymaps().remove(&key))
        .ok_or_else(|| Error::failed(format!("no plugin has the key {key}")))?;
    let scope = Scope { call_id, ..Scope::new(runtime, &plugin, Via::Key) };
    let returned = scope.call(&keymap.function, context(&scope, Via::Key)?).await;
    let returned =
        returned.inspect_err(|error| scope.log_failure(&format!("{key} failed: {error}"), error))?;
    Ok(returned.front().and_then(|value| Some(value.as_string()?.to_string_lossy())).unwrap_or_default())
}

async fn run(
    runtime: &Rc<Runtime>,
    entry: &PluginCommand,
    args: Args,
    via: Via,
    call_id: Option<u64>,
) -> Result<String> {
    let scope = Scope { call_id, ..Scope::new(runtime, &entry.plugin, via) };
    let text = async { entry.render(&scope, entry.run(&scope, args, via).await?).await }.await;
    text.inspect_err(|error| {
        scope.log_failure(&format!("{} failed: {error}", entry.command.spec.name), error)
    })
}
