//! The process that runs one test of a plugin. It is a host's Lua, with `fake_pi.lua` in the place of Pi.

use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use mlua::{Function, Table};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::sync::{mpsc, watch};
use tokio::task::{LocalSet, spawn_local};

use super::commands::as_json;
use super::hosted::port::{Offer, Port};
use super::json::Data;
use super::loader::Need;
use super::plugin::Plugin;
use super::runtime::{Runtime, Surface};
use super::scope::{Scope, Via};
use super::slot::Slot;
use super::{api, setup};
use crate::base::error::{Context, Error, Result};
use crate::base::tier::Tier;
use crate::base::{files, json, log, signals};
use crate::client::sessions::Directory;
use crate::harness::wire::frames::{Frame, Handover};
use crate::harness::wire::link::Link;
use crate::plugin::{Activation, File, Source, test_files};
use crate::state::session::{Session, SessionId, Status};

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub file: PathBuf,
    /// None asks for the file's tests.
    pub case: Option<Case>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    position: usize,
    /// The plugin's table in config.toml.
    #[serde(default)]
    config: Map<String, Value>,
    tier: Option<Tier>,
    /// Fields of `ctx.session`.
    #[serde(default)]
    session: Map<String, Value>,
}

/// The file's tests, if they were asked for.
pub type Outcome = Result<Vec<Case>>;

pub fn outcome_file(order: &Path) -> PathBuf {
    order.with_file_name("outcome.json")
}

pub fn log_file(order: &Path) -> PathBuf {
    order.with_file_name("log.jsonl")
}

pub fn run(directory: Directory, order_file: &Path) -> Result<()> {
    let unreadable = || "cannot read which test to run".into();
    let order = serde_json::from_slice(&fs::read(order_file).context(unreadable)?).context(unreadable)?;
    log::to_file(log_file(order_file), "test");
    let outcome: Outcome = signals::run_until_signal(LocalSet::new().run_until(carry_out(directory, order)))?;
    files::replace(&outcome_file(order_file), &json::line(&outcome))
}

async fn carry_out(directory: Directory, Order { file, case }: Order) -> Outcome {
    let source = test_files::plugin_of(&directory.paths, &file)?;
    let (link, frames) = Link::new();
    let session = watch::Sender::new(session_for(case.as_ref())?);
    let port = Port::new(
        link.clone(),
        watch::channel(false).1,
        session.subscribe(),
        watch::Sender::new(Offer::default()),
    );
    let handover = Handover { tier: case.as_ref().and_then(|case| case.tier), ..Handover::default() };
    let runtime = setup::runtime(directory, Surface::Host(port), handover)?;
    runtime.vm.guard.arm(&runtime.vm.lua, None)?;
    let harness =
        harness(&Scope::new(&runtime, &runtime.new_plugin(source.clone())?, Via::Call), session).await?;
    let plugin = match &case {
        Some(case) => load_among_built_in(&runtime, source, case)?,
        None => runtime.new_plugin(source)?,
    };
    // As the plugin, so that a test sees its store and its modules.
    let scope = Scope::new(&runtime, &plugin, Via::Call);
    spawn_local(answer_as_pi(scope.clone(), harness.get("serve")?, link, frames));
    let (label, code) =
        (file.file_name().unwrap_or_default().to_string_lossy(), File::Disk(file.clone()).read()?);
    scope.call(&runtime.vm.compile(&code, &label, &plugin.environment)?, ()).await?;
    let Some(case) = case else {
        let cases = as_json(&runtime.vm.lua, &harness.get("cases")?)?;
        return serde_json::from_value(cases).context(|| "the options of pix.test".into());
    };
    scope.call(&harness.get("run")?, case.position).await?;
    runtime.background_failure.take().map_or(Ok(Vec::new()), Err)
}

fn session_for(case: Option<&Case>) -> Result<Session> {
    let mut session = json!(Session {
        short_id: "test".into(),
        cwd: std::env::current_dir().ok(),
        live: true,
        settled: true,
        status: Status::Idle,
        mode: Some("tui".into()),
        model: Some("test/model".into()),
        id: SessionId("test-session".into()),
        ..Session::default()
    });
    case.into_iter().flat_map(|case| case.session.clone()).for_each(|(field, value)| session[field] = value);
    serde_json::from_value(session).context(|| "the option `session`".into())
}

/// The built-in plugins keep their commands, for `pix.call`, and hear no events.
fn load_among_built_in(runtime: &Rc<Runtime>, source: Source, case: &Case) -> Result<Rc<Plugin>> {
    runtime.refresh(Need::Everything, false);
    runtime.slots.borrow_mut().retain(|slot| slot.source.name != source.name);
    runtime.loaded_plugins().iter().for_each(|plugin| plugin.registered.borrow_mut().events.clear());
    let mut config = (*runtime.config()).clone();
    config.plugins.entry(source.name.clone()).or_default().settings.clone_from(&case.config);
    runtime.config.replace(Some(Rc::new(config)));
    let mut slot = Slot::new(source, Activation::Active);
    runtime.try_out(&mut slot);
    let failure = slot.failed.as_ref().map(|(_, error)| error.clone()).unwrap_or_default();
    let plugin = slot.good.clone().ok_or_else(|| failure.within("the plugin does not load"))?;
    runtime.slots.borrow_mut().push(slot);
    runtime.share();
    Ok(plugin)
}

/// Runs `harness.lua`, which defines `pix.test`.
async fn harness(scope: &Scope, session: watch::Sender<Session>) -> Result<Table> {
    let lua = &scope.runtime.vm.lua;
    let load = |code: &str| lua.load(code).set_name("=pix").into_function();
    let native = api::for_tests(lua, session)?;
    let fake_pi = scope.call(&load(include_str!("fake_pi.lua"))?, &native).await?;
    Ok(lua.unpack_multi(scope.call(&load(include_str!("harness.lua"))?, (native, fake_pi)).await?)?)
}

async fn answer_as_pi(
    scope: Scope,
    serve: Function,
    link: Link,
    mut frames: mpsc::UnboundedReceiver<Vec<u8>>,
) {
    while let Some(line) = frames.recv().await {
        let Ok(Frame { id, method: Some(method), params, .. }) = json::parse(&line) else { continue };
        let answer = scope.call(&serve, (method, Data(params))).await;
        let answer = answer
            .and_then(|mut values| as_json(&scope.runtime.vm.lua, &values.pop_front().unwrap_or_default()));
        let error = answer.as_ref().err().map(Error::explain);
        link.receive_reply(Frame { id, result: answer.unwrap_or_default(), error, ..Frame::default() });
    }
}
