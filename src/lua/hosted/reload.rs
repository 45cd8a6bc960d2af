//! Hot reload in a host, and telling the host and Pi what the plugins then offer.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::{Value, json};
use tokio::task::spawn_local;

use super::port::{Offer, Port};
use crate::base::log::{self, Level};
use crate::base::watch::Watcher;
use crate::base::{files, text};
use crate::lua::loader::{Changes, Need};
use crate::lua::runtime::{Runtime, Surface};
use crate::lua::scope::{Scope, Via};
use crate::lua::{events, tasks};
use crate::plugin::{Origin, trust};

pub fn reload_event() -> Value {
    json!({ "type": "session_start", "reason": "reload" })
}

pub async fn follow_files(runtime: Rc<Runtime>) {
    let _ = files::make_folder(&trust::file(&runtime.directory.paths).with_file_name(""));
    let mut watcher = Watcher::new();
    loop {
        watcher.watch(runtime.watched_paths());
        tokio::select! {
            () = watcher.changed() => reload(&runtime, false, reload_event()),
            () = runtime.inputs_grew.notified() => reload(&runtime, false, reload_event()),
            () = runtime.vm.guard.memory_full.notified() => {
                runtime.say("pix: a plugin has filled Lua's memory, so all plugins start afresh.", Level::Warning);
                let afresh = async {
                    reload(&runtime, true, reload_event());
                    tokio::task::yield_now().await;
                };
                runtime.vm.guard.with_more_memory(&runtime.vm.lua, afresh).await;
            }
        }
    }
}

/// As with Pi's own `/reload`, the old versions get `session_shutdown` and the new ones `session_start`.
pub fn reload(runtime: &Rc<Runtime>, force: bool, start_event: Value) {
    let Changes { retired, started } = runtime.refresh(Need::Everything, force);
    runtime.report_problems();
    runtime.share();
    for plugin in &started {
        let had_earlier = retired.iter().any(|old| old.name() == plugin.name());
        if plugin.source.origin != Origin::Builtin {
            log::from_lua(Level::Info, Some(plugin.name()), if had_earlier { "reloaded" } else { "loaded" });
        }
        for (task, period, function) in std::mem::take(&mut plugin.registered.borrow_mut().timers) {
            tasks::repeat(&Scope::new(runtime, plugin, Via::Event), task, period, function);
        }
    }
    for gone in retired.iter().filter(|old| !started.iter().any(|new| new.name() == old.name())) {
        log::from_lua(Level::Info, Some(gone.name()), "unloaded");
    }
    let runtime = runtime.clone();
    spawn_local(async move {
        let shutdown_event = json!({ "type": "session_shutdown", "reason": "reload" });
        let shutdown = async {
            runtime.announce(&retired, "session_shutdown", &shutdown_event).await;
            if let Some(last) =
                retired.last().map(|plugin| Scope::new(&runtime, plugin, Via::Event).as_culprit())
            {
                drop(retired);
                let _ = runtime.vm.guard.stretch(|| last, || runtime.vm.lua.gc_collect());
            }
        };
        tokio::join!(biased; shutdown, runtime.announce(&started, "session_start", &start_event));
    });
}

impl Runtime {
    /// Passes on whatever has changed in the plugins' tools, commands, handlers, fields and statuses.
    fn share(self: &Rc<Self>) {
        let Surface::Host(port) = &self.surface else { return };
        let mut offer = Offer { has_loaded: true, ..Offer::default() };
        let (mut listened, mut guards) = (BTreeSet::new(), self.broken_guards());
        for plugin in self.loaded_plugins() {
            let registered = plugin.registered.borrow();
            offer.requests.extend(registered.requests.iter().map(|handler| handler.name.clone()));
            listened.extend(registered.events.iter().map(|handler| handler.name.clone()));
            if registered.events.iter().any(|handler| handler.name == "tool_call") {
                guards.push(plugin.name().to_owned());
            }
            let at_shutdown = registered.events.iter().filter(|handler| handler.name == "session_shutdown");
            offer.shutdown_time =
                at_shutdown.filter_map(|handler| handler.timeout).chain(offer.shutdown_time).max();
        }
        listened.extend(guards.first().map(|_| "tool_call".to_owned()));
        offer.events = listened.into_iter().collect();
        port.tell("declare", self.declarations(&offer.events, &guards));
        self.share_with_display(port, offer);
    }

    /// The cheap part of `share`, for when only a plugin's fields or status have changed.
    pub(in crate::lua) fn share_display(&self) {
        let Surface::Host(port) = &self.surface else { return };
        let offer = Offer { fields: Default::default(), ..port.offer.borrow().clone() };
        self.share_with_display(port, offer);
    }

    fn share_with_display(&self, port: &Port, mut offer: Offer) {
        let (mut statuses, mut work) = (Vec::new(), Vec::new());
        for plugin in self.loaded_plugins() {
            let display = plugin.display.borrow();
            offer.fields.extend(display.fields.clone());
            work.extend(display.fields.get("work").and_then(Value::as_array).into_iter().flatten().cloned());
            statuses.extend(display.status.as_deref().map(text::one_line));
        }
        offer.fields.insert("work".into(), work.into());
        port.tell("status", statuses.join(" · ").into());
        port.offer.send_if_modified(|current| std::mem::replace(current, offer.clone()) != offer);
    }

    fn declarations(self: &Rc<Self>, listened: &[String], guards: &[String]) -> Value {
        let (commands, config) = (self.commands(), self.config());
        let specs = || commands.values().map(|entry| &entry.command.spec);
        let tools = specs().filter(|spec| spec.tool && !config.tools.disabled.contains(&spec.name));
        let tools = tools.map(
            |spec| json!({ "name": spec.name, "description": spec.description, "parameters": spec.schema() }),
        );
        let slashes = specs().filter_map(|spec| {
            let head = format!("{} {}", spec.name, spec.slash.first_args()?);
            Some(json!({ "name": spec.name, "description": spec.summary(), "head": head.trim_end() }))
        });
        let from_pi = listened.iter().filter(|name| events::FROM_PI.contains(&name.as_str()));
        json!({ "guards": guards, "tools": tools.collect::<Value>(), "commands": slashes.collect::<Value>(), "events": from_pi.cloned().collect::<Value>() })
    }
}
