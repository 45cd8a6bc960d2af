//! The host: the process beside each Pi session that owns its socket, its record and its mail.

mod connection;
mod from_pi;
mod lifecycle;
mod post;
mod presence;
mod requests;
mod stdio;
mod subscriptions;
mod summary;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use serde_json::json;

pub use self::lifecycle::run;
use self::post::Post;
use self::presence::Presence;
use self::subscriptions::Subscriptions;
use crate::bridge::link::Link;
use crate::log::{self, Level};
use crate::lua::hosted::Plugins;
use crate::mail::queue::{Activity, Step};
use crate::paths::Paths;

const STORE_RETRY: Duration = Duration::from_secs(1);

struct Host {
    paths: Paths,
    link: Link,
    plugins: Plugins,
    presence: RefCell<Presence>,
    post: RefCell<Post>,
    subscriptions: RefCell<Subscriptions>,
    activity: Cell<Activity>,
    /// Mail waits while the session is being rewound.
    clearing: Cell<bool>,
    /// Mail waits because `state.db` could not be written.
    stalled: Cell<bool>,
    closing: Cell<bool>,
}

impl Host {
    /// Follows every change: moves mail on, and tells everyone what is new.
    fn step(self: &Rc<Self>) {
        if self.closing.get() {
            return;
        }
        if !self.clearing.get() && !self.stalled.get() {
            self.move_mail();
        }
        let is_working =
            self.activity.get() != Activity::Idle || self.clearing.get() || self.post.borrow().has_work();
        self.presence.borrow_mut().set_working(is_working);
        self.announce();
    }

    fn move_mail(self: &Rc<Self>) {
        match self.post.borrow_mut().next(self.activity.get()) {
            Ok(None) => {}
            Ok(Some((Step::AbortRun, _))) => self.link.notify("abort", ()),
            Ok(Some((Step::Hand(id, when), text))) => {
                self.link.notify("deliver", json!({ "id": id, "text": text, "when": when }));
            }
            Err(error) => {
                log::warn(format!("mail is held: {error}"));
                self.stalled.set(true);
                let host = self.clone();
                tokio::task::spawn_local(async move {
                    tokio::time::sleep(STORE_RETRY).await;
                    host.stalled.set(false);
                    host.step();
                });
            }
        }
    }

    /// The record is written first, so that whoever hears of an answer finds the session idle.
    fn announce(&self) {
        let standing = self.presence.borrow_mut().publish();
        let mut subscriptions = self.subscriptions.borrow_mut();
        for message in self.post.borrow_mut().take_changes() {
            subscriptions.message_changed(&message);
            self.plugins.message_changed(&message);
        }
        if let Some(standing) = standing {
            subscriptions.status_changed(&standing);
            self.plugins.session_changed(&standing.session);
        }
    }

    fn warn(&self, text: &str) {
        log::warn(text);
        self.link.say(&format!("pix: {text}"), Level::Warning);
    }
}
