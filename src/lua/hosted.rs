//! The plugins of a host. They run on a thread of their own, so that the socket answers while Lua is busy.

use std::collections::HashMap;
use std::rc::Rc;
use std::thread;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};
use tokio::task::{AbortHandle, LocalSet, spawn_local};

use super::commands::Entry;
use super::scope::{Scope, Via};
use super::{Runtime, Surface};
use crate::bridge::link::Link;
use crate::command::parser::{self, Parsed, Style};
use crate::command::{self, Args, words};
use crate::error::{Context, Error, Result};
use crate::sessions::Directory;
use crate::util::text;

/// As much as a main thread has, since Lua's limit on C calls assumes it.
const STACK_BYTES: usize = 8 * 1024 * 1024;

struct Job {
    method: String,
    id: Option<u64>,
    params: Value,
}

/// The host's handle on the Lua thread.
pub struct Plugins {
    jobs: mpsc::UnboundedSender<Job>,
    steered: watch::Sender<bool>,
    loaded: watch::Receiver<bool>,
}

impl Plugins {
    pub fn start(directory: Directory, link: Link) -> Result<Self> {
        let (jobs, incoming) = mpsc::unbounded_channel();
        let (steered, steered_receiver) = watch::channel(false);
        let (has_loaded, loaded) = watch::channel(false);
        let executor = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let executor = executor.context(|| "cannot start Lua".into())?;
        let run = move || {
            let surface = Surface::Host { link: link.clone(), steered: steered_receiver };
            match Runtime::new(directory, surface) {
                Ok(runtime) => {
                    LocalSet::new().block_on(&executor, serve(runtime, link, incoming, has_loaded))
                }
                Err(error) => tracing::error!("cannot start Lua: {error}"),
            }
        };
        thread::Builder::new()
            .name("lua".into())
            .stack_size(STACK_BYTES)
            .spawn(run)
            .context(|| "cannot start Lua".into())?;
        Ok(Self { jobs, steered, loaded })
    }

    /// Resolves once the bridge has been told of the tools and commands.
    pub async fn loaded(&self) {
        let _ = self.loaded.clone().wait_for(|loaded| *loaded).await;
    }

    pub fn set_steered(&self, is_steered: bool) {
        self.steered.send_replace(is_steered);
    }

    /// The Lua thread replies to the bridge by itself.
    pub fn handle_frame(&self, method: String, id: Option<u64>, params: Value) {
        let _ = self.jobs.send(Job { method, id, params });
    }
}

async fn serve(
    runtime: Rc<Runtime>,
    link: Link,
    mut jobs: mpsc::UnboundedReceiver<Job>,
    loaded: watch::Sender<bool>,
) {
    link.notify("declare", declarations(&runtime));
    loaded.send_replace(true);
    let mut running = HashMap::<u64, AbortHandle>::new();
    while let Some(job) = jobs.recv().await {
        running.retain(|_, call| !call.is_finished());
        if job.method == "cancel" {
            job.params["id"].as_u64().and_then(|id| running.remove(&id)).inspect(|call| call.abort());
            continue;
        }
        let (runtime, link, id) = (runtime.clone(), link.clone(), job.id);
        let call = spawn_local(async move { link.reply(id, answer(&runtime, job).await) });
        running.extend(id.map(|id| (id, call.abort_handle())));
    }
}

fn declarations(runtime: &Rc<Runtime>) -> Value {
    let commands = runtime.commands();
    let specs = || commands.values().map(|entry| &entry.command.spec);
    let tools = specs().filter(|spec| spec.tool);
    let tools = tools.map(
        |spec| json!({ "name": spec.name, "description": spec.description, "parameters": spec.schema() }),
    );
    let slashes = specs()
        .filter(|spec| spec.slash)
        .map(|spec| json!({ "name": spec.name, "description": spec.summary() }));
    json!({ "tools": tools.collect::<Vec<_>>(), "commands": slashes.collect::<Vec<_>>() })
}

async fn answer(runtime: &Rc<Runtime>, Job { method, id, params }: Job) -> Result<Value> {
    let outcome = match method.as_str() {
        "command" => run_named(runtime, id, params).await,
        "slash" => run_slash(runtime, id, params["line"].as_str().unwrap_or_default()).await,
        other => return Err(Error::failed(format!("this pix is older than its bridge and lacks {other}"))),
    };
    Ok(json!({ "failed": outcome.is_err(), "text": outcome.unwrap_or_else(|error| error.explain()) }))
}

async fn run_named(runtime: &Rc<Runtime>, call_id: Option<u64>, params: Value) -> Result<String> {
    #[derive(Deserialize)]
    struct Named {
        name: String,
        args: Args,
        via: Via,
    }
    let Named { name, args, via } = serde_json::from_value(params).context(|| "unreadable call".into())?;
    let entry = runtime.command(&name)?;
    run(runtime, &entry, entry.validate(args)?, via, call_id).await
}

async fn run_slash(runtime: &Rc<Runtime>, call_id: Option<u64>, line: &str) -> Result<String> {
    let words = words::split(line);
    let Some((name, words)) =
        words.split_first().filter(|(name, _)| !matches!(name.as_str(), "help" | "--help"))
    else {
        let commands = runtime.commands();
        let lines =
            commands.iter().map(|(name, entry)| format!("/pix {name:<18} {}", entry.command.spec.summary()));
        return Ok(lines.collect::<Vec<_>>().join("\n"));
    };
    if command::RESERVED.contains(&name.as_str()) {
        return Err(Error::usage(format!("`pix {}` runs in a shell", text::one_line(name))));
    }
    let entry = runtime.command(name)?;
    let spec = &entry.command.spec;
    match parser::parse(spec, &format!("/pix {name}"), words, Style::Slash)? {
        Parsed::Help(help) => Ok(help.to_string()),
        Parsed::Args(args) => {
            run(runtime, &entry, command::validate(&spec.params, args, parser::name_of)?, Via::Slash, call_id)
                .await
        }
    }
}

async fn run(
    runtime: &Rc<Runtime>,
    entry: &Entry,
    args: Args,
    via: Via,
    call_id: Option<u64>,
) -> Result<String> {
    let scope = Scope { call_id, ..Scope::new(runtime, &entry.plugin, via) };
    let value = entry.run(&scope, args, via).await?;
    entry.render(&scope, value).await
}
