//! `pix.forge` and `pix.forges`

use std::collections::BTreeMap;
use std::rc::Rc;

use mlua::MultiValue;

use super::area::Area;
use super::call::Call;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::lua::json::Data;
use crate::lua::loader::Need;
use crate::lua::plugin::{Forge, Plugin};
use crate::lua::scope::Scope;
use crate::plugin::command::check;

const NEEDED: [&str; 4] = ["detect", "find", "open", "get"];
const OPTIONAL: [&str; 6] = ["describe", "comments", "can_write", "failures", "log", "issue"];

pub fn register(pix: &Area) -> Result<()> {
    pix.function("pix.forge", define)?;
    let area = pix.area("pix.forges")?;
    area.function("pix.forges.list", |call| {
        Ok(Data(all(&call)?.into_iter().map(|(_, forge)| forge.name.clone()).collect::<Vec<_>>()))
    })?;
    area.waiting("pix.forges.call", call_one)
}

fn define(call: Call) -> Result<()> {
    let keys = [&["name"], &NEEDED[..], &OPTIONAL[..]].concat();
    let (mut name, mut functions) = (String::new(), BTreeMap::new());
    for pair in call.table(0, "forge")?.pairs::<String, mlua::Value>() {
        let (key, value) = pair?;
        let place = format!("forge.{key}");
        if key == "name" {
            name = call.convert(&value, &place)?;
        } else if keys.contains(&key.as_str()) {
            functions.insert(key, call.as_function(&value, &place)?);
        } else {
            let hint = text::did_you_mean(&key, keys.iter().copied());
            let hint = hint.unwrap_or_else(|| format!("The keys are: {}.", keys.join(", ")));
            return Err(call.bad("forge", format!("unknown key `{key}`")).hint(hint));
        }
    }
    if !check::is_name(&name) {
        return Err(call.bad("forge.name", "expected a word"));
    }
    let for_comments = functions.contains_key("comments").then_some("can_write");
    if let Some(missing) = NEEDED.into_iter().chain(for_comments).find(|key| !functions.contains_key(*key)) {
        return Err(call.bad("forge", format!("it needs the function `{missing}`")));
    }
    call.registered()?.forges.push(Rc::new(Forge { name, functions }));
    Ok(())
}

/// Highest precedence first.
fn all(call: &Call) -> Result<Vec<(Rc<Plugin>, Rc<Forge>)>> {
    if call.is_loading() {
        return Err(call.not_while_loading());
    }
    let mut found = Vec::<(Rc<Plugin>, Rc<Forge>)>::new();
    for plugin in call.scope.runtime.plugins(Need::Forges).iter().rev() {
        for forge in &plugin.registered.borrow().forges {
            if found.iter().all(|(_, higher)| higher.name != forge.name) {
                found.push((plugin.clone(), forge.clone()));
            }
        }
    }
    Ok(found)
}

/// It runs as its own plugin's code, with that one's settings and store.
async fn call_one(call: Call) -> Result<MultiValue> {
    let (name, key): (String, String) = (call.get(0, "name")?, call.get(1, "fn")?);
    let found = all(&call)?.into_iter().find(|(_, forge)| forge.name == name);
    let (plugin, forge) = found.ok_or_else(|| Error::failed(format!("there is no forge `{name}`")))?;
    let Some(function) = forge.functions.get(&key) else { return Ok(MultiValue::new()) };
    let args: MultiValue = call.all().iter().skip(2).cloned().collect();
    Scope { plugin, ..call.scope.clone() }.call(function, args).await
}
