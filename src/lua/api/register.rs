//! Extension points: events, keys, socket requests and checks.

use std::rc::Rc;

use semver::{Version, VersionReq};
use serde::Deserialize;

use super::area::Area;
use super::call::{Call, WaitOptions};
use crate::base::error::{Error, Result};
use crate::base::{VERSION, text};
use crate::client::protocol::CORE_REQUESTS;
use crate::harness::hooks::{HOOKS, NEWS};
use crate::harness::keys;
use crate::lua::bytecode;
use crate::lua::events::FROM_HOST;
use crate::lua::plugin::{Handler, Keymap};

pub fn register(pix: &Area) -> Result<()> {
    pix.function("pix.on", on)?;
    pix.function("pix.keymap", keymap)?;
    pix.function("pix.requires", requires)?;
    // `pix plugin test` puts the real one in its place.
    pix.function("pix.test", |_| {
        let hint = "Name the file PLUGIN_test.lua, keep it beside its plugin, and run `pix plugin test`.";
        Err::<(), _>(Error::failed("pix.test only works in a test").hint(hint))
    })?;
    pix.function("pix.handle", handle)?;
    pix.function("pix.check", check)
}

fn handler(call: &Call, name_of_first: &str) -> Result<Handler> {
    let timeout = call.options::<WaitOptions>(2)?.timeout.map(|span| span.0);
    let (name, function) = (call.get(0, name_of_first)?, call.function(1, "fn")?);
    Ok(Handler { name, may_answer: bytecode::may_return_value(&function), function, timeout })
}

fn on(call: Call) -> Result<()> {
    let handler = handler(&call, "event")?;
    check_event(&call, &handler.name)?;
    call.registered()?.events.push(handler);
    Ok(())
}

pub fn check_event(call: &Call, name: &str) -> Result<()> {
    let events = [FROM_HOST, NEWS, &HOOKS.iter().map(|(name, _)| *name).collect::<Vec<_>>()].concat();
    if events.contains(&name) {
        return Ok(());
    }
    let hint = text::did_you_mean(name, events.iter().copied());
    let hint = hint.or_else(|| Some(format!("The events are: {}.", events.join(", "))));
    Err(Error { hint, ..call.bad("event", format!("there is no event `{name}`")) })
}

fn keymap(call: Call) -> Result<()> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        #[serde(alias = "desc")]
        description: String,
    }
    let key = keys::normalise(&call.get::<String>(0, "key")?).map_err(|why| call.bad("key", why))?;
    let (function, Options { description }) = (call.function(1, "fn")?, call.options(2)?);
    let keymaps = &mut call.registered()?.keys;
    if keymaps.iter().any(|other| other.key == key) {
        return Err(call.bad("key", format!("this plugin already has `{key}`")));
    }
    keymaps.push(Rc::new(Keymap { key, description: text::one_line(&description), function }));
    Ok(())
}

fn requires(call: Call) -> Result<()> {
    let typed: String = call.get(0, "version")?;
    let typed = typed.trim().trim_start_matches('v');
    // To Cargo's rules, a bare version would also rule out later ones.
    let range = if typed.starts_with(|first: char| first.is_ascii_digit()) {
        format!(">={typed}")
    } else {
        typed.into()
    };
    let wanted = VersionReq::parse(&range).map_err(|why| call.bad("version", why))?;
    match Version::parse(VERSION).is_ok_and(|own| wanted.matches(&own)) {
        true => Ok(()),
        false => Err(Error::failed(format!("it needs pix {range}, and this is pix {VERSION}"))
            .hint("Upgrade pix, or use another version of the plugin.")),
    }
}

fn handle(call: Call) -> Result<()> {
    let handler = handler(&call, "type")?;
    if handler.timeout.is_some() {
        return Err(call.bad("opts", "it is the one who asks that sets a timeout"));
    }
    let requests = &mut call.registered()?.requests;
    if CORE_REQUESTS.contains(&handler.name.as_str())
        || requests.iter().any(|other| other.name == handler.name)
    {
        return Err(call.bad("type", format!("`{}` is already handled", handler.name)));
    }
    requests.push(handler);
    Ok(())
}

fn check(call: Call) -> Result<()> {
    let handler = handler(&call, "name")?;
    call.registered()?.checks.push(handler);
    Ok(())
}
