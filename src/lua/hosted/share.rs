//! Tells the host and Pi what the plugins offer and show.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::{Map, Value, json};

use super::port::{Offer, Port};
use crate::client::launch::Plugins;
use crate::harness::hooks::{Hook, NEWS};
use crate::harness::wire::frames::{Declarations, SlashDeclaration, ToolDeclaration};
use crate::lua::runtime::{Runtime, Surface};

impl Runtime {
    /// Passes on whatever has changed in the plugins' tools, commands, handlers, keys and displays.
    pub(in crate::lua) fn share(self: &Rc<Self>) {
        let Surface::Host(port) = &self.surface else { return };
        let terminal = Some(self.layers().here());
        let mut offer = Offer {
            terminal,
            has_loaded: port.offer.borrow().has_loaded,
            day_budget: self.config().budget.day,
            ..Offer::default()
        };
        let (mut listened, mut guards) = (BTreeSet::new(), self.broken_guards());
        for plugin in self.loaded_plugins() {
            let registered = plugin.registered.borrow();
            offer.requests.extend(registered.requests.iter().map(|handler| handler.name.clone()));
            listened.extend(registered.events.iter().map(|handler| handler.name.clone()));
            guards.extend(registered.guarded().map(|event| (plugin.name().to_owned(), event.to_owned())));
            let at_shutdown = registered.events.iter().filter(|handler| handler.name == "session_shutdown");
            offer.shutdown_time =
                at_shutdown.filter_map(|handler| handler.timeout).chain(offer.shutdown_time).max();
        }
        listened.extend(guards.iter().map(|(_, event)| event.clone()));
        offer.events = listened.into_iter().collect();
        port.tell("declare", self.declarations(&offer.events, &guards));
        self.share_with_display(port, offer);
    }

    /// The cheap part of `share`, for when only what a plugin shows has changed.
    pub(in crate::lua) fn share_display(&self) {
        let Surface::Host(port) = &self.surface else { return };
        let offer = Offer { fields: Default::default(), ..port.offer.borrow().clone() };
        self.share_with_display(port, offer);
    }

    fn share_with_display(&self, port: &Port, mut offer: Offer) {
        let (mut footer, mut widgets, mut work, mut title) = (Vec::new(), Map::new(), Vec::new(), Vec::new());
        for plugin in self.loaded_plugins().iter().chain(self.console.get()) {
            let display = plugin.display.borrow();
            offer.fields.extend(display.fields.clone());
            work.extend(display.fields.get("work").and_then(Value::as_array).into_iter().flatten().cloned());
            footer.extend(display.status.clone());
            title.extend(display.title.clone());
            let named = |(name, widget)| (format!("{}/{name}", plugin.name()), json!(widget));
            widgets.extend(display.widgets.iter().map(named));
        }
        offer.fields.insert("work".into(), work.into());
        port.tell("screen", json!({ "footer": footer, "widgets": widgets, "title": title.join(" ") }));
        port.offer.send_if_modified(|current| std::mem::replace(current, offer.clone()) != offer);
    }

    /// `guards` are pairs of a plugin and an event.
    fn declarations(self: &Rc<Self>, listened: &[String], guards: &[(String, String)]) -> Value {
        let (commands, tier) = (self.commands(), self.tier().unwrap_or_default());
        let specs = || commands.values().map(|entry| &entry.command.spec);
        let tools = specs().filter(|spec| self.is_tool(spec)).map(|spec| ToolDeclaration {
            name: spec.name.clone(),
            description: spec.description.for_tier(tier).to_string(),
            parameters: spec.schema(tier),
            writes: spec.writes,
            replaces: spec.replaces,
        });
        let slashes = specs().filter_map(|spec| {
            let head = format!("{} {}", spec.name, spec.slash.first_args()?).trim_end().into();
            Some(SlashDeclaration { name: spec.name.clone(), description: spec.summary().to_string(), head })
        });
        let from_bridge =
            listened.iter().filter(|name| Hook::named(name).is_some() || NEWS.contains(&name.as_str()));
        let of_tool_calls = guards.iter().filter(|(_, event)| event == "tool_call");
        json!(Declarations {
            tools: tools.collect(),
            commands: slashes.collect(),
            events: from_bridge.cloned().collect(),
            guards: of_tool_calls.map(|(plugin, _)| plugin.clone()).collect(),
            guarded: guards.iter().map(|(_, event)| event.clone()).collect(),
            keys: self.keymaps().into_keys().collect(),
            tier: Some(tier),
        })
    }
}
