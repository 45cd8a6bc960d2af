//! Who wants to hear of what.

use serde::Serialize;
use serde_json::Value;

use super::connection::Outbox;
use crate::bridge::link::Link;
use crate::control::protocol::{Event, Reply, Standing};
use crate::mail::{Message, MessageId};

#[derive(Debug, PartialEq)]
pub enum Topic {
    /// Ends after one event.
    TurnEnd,
    Status,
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
}

impl Subscriptions {
    pub fn new(link: Link) -> Self {
        Self { link, all: Vec::new(), wants_turns: false }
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

    pub fn status_changed(&mut self, standing: &Standing) {
        self.emit("status", standing, |topic| *topic == Topic::Status);
        if !standing.session.live {
            self.all.clear();
        }
    }

    pub fn message_changed(&mut self, message: &Message) {
        self.emit("message", message, |topic| match topic {
            Topic::Message(only) => only.as_ref().is_none_or(|id| *id == message.id),
            _ => false,
        });
    }

    fn emit(&self, event: &str, data: &impl Serialize, wants: impl Fn(&Topic) -> bool) {
        for subscription in self.all.iter().filter(|subscription| wants(&subscription.topic)) {
            let data = serde_json::to_value(data).unwrap_or_default();
            let event = Event { event: event.into(), data, subscription_id: subscription.id.clone() };
            subscription.outbox.send(&Reply::Event(event));
        }
    }

    /// A turn's text crosses the bridge only while someone wants it.
    fn tell_bridge(&mut self) {
        let wanted = self.all.iter().any(|subscription| subscription.topic == Topic::TurnEnd);
        if std::mem::replace(&mut self.wants_turns, wanted) != wanted {
            self.link.notify("want_turns", wanted);
        }
    }
}
