//! Who wants to hear of what.

use std::collections::HashMap;
use std::rc::Rc;

use serde::Serialize;
use serde_json::Value;

use super::outbox::Outbox;
use crate::client::protocol::{Event, Reply, StatusReport};
use crate::client::relayed;
use crate::harness::wire::link::Link;
use crate::state::mail::{Message, MessageId};

#[derive(Debug, PartialEq)]
pub enum Topic {
    /// Ends after one event.
    TurnEnd,
    Status,
    /// Everything that Pi's RPC mode would print unasked.
    Rpc,
    /// One message, or all of them.
    Message(Option<MessageId>),
}

struct Subscription {
    id: String,
    topic: Topic,
    outbox: Outbox,
}

pub struct Subscriptions {
    link: Link,
    all: Vec<Subscription>,
    wants_turns: bool,
    wants_rpc: bool,
    has_had_rpc: bool,
}

impl Subscriptions {
    pub fn new(link: Link) -> Self {
        Self { link, all: Vec::new(), wants_turns: false, wants_rpc: false, has_had_rpc: false }
    }

    pub fn add(&mut self, id: String, topic: Topic, outbox: Outbox) {
        self.all.push(Subscription { id, topic, outbox });
        self.tell_bridge();
    }

    pub fn remove_all_of(&mut self, outbox: &Outbox) {
        self.all.retain(|subscription| subscription.outbox != *outbox);
        self.tell_bridge();
    }

    pub fn turn_ended(&mut self, data: &Value) {
        self.emit("turn_end", data, |topic| *topic == Topic::TurnEnd);
        self.all.retain(|subscription| subscription.topic != Topic::TurnEnd);
        self.tell_bridge();
    }

    pub fn status_changed(&mut self, status: &StatusReport) {
        self.emit("status", status, |topic| *topic == Topic::Status);
        if !status.session.live {
            self.all.clear();
        }
    }

    pub fn message_changed(&mut self, message: &Message) {
        self.emit("message", message, |topic| match topic {
            Topic::Message(only) => only.as_ref().is_none_or(|id| *id == message.id),
            _ => false,
        });
    }

    pub fn relay<'a>(
        &self,
        records: impl Iterator<Item = &'a str> + Clone,
        listens: impl Fn(&Outbox) -> bool,
    ) {
        let mut by_id = HashMap::new();
        for Subscription { id, outbox, .. } in
            self.all.iter().filter(|one| one.topic == Topic::Rpc && listens(&one.outbox))
        {
            let lines =
                by_id.entry(id).or_insert_with(|| Rc::new(relayed::events("rpc", id, records.clone())));
            outbox.send_lines(lines.clone());
        }
    }

    /// Whether there are any, and whether there ever were.
    pub fn rpc_clients(&self) -> (bool, bool) {
        (self.wants_rpc, self.has_had_rpc)
    }

    fn emit(&self, event: &str, data: &impl Serialize, wants: impl Fn(&Topic) -> bool) {
        for subscription in self.all.iter().filter(|subscription| wants(&subscription.topic)) {
            let data = serde_json::to_value(data).unwrap_or_default();
            let event = Event { event: event.into(), data, subscription_id: subscription.id.clone() };
            subscription.outbox.send(&Reply::Event(event));
        }
    }

    /// Turns and events cross the bridge only while someone wants them.
    fn tell_bridge(&mut self) {
        let wanted = [
            (Topic::TurnEnd, &mut self.wants_turns, "want_turns"),
            (Topic::Rpc, &mut self.wants_rpc, "want_events"),
        ];
        for (topic, told, method) in wanted {
            let wanted = self.all.iter().any(|subscription| subscription.topic == topic);
            if std::mem::replace(told, wanted) != wanted {
                self.link.notify(method, wanted);
            }
        }
        self.has_had_rpc |= self.wants_rpc;
    }
}
