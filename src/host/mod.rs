//! The host: the process beside each Pi session that owns its socket, its record and its mail.

mod connection;
mod from_pi;
mod job_queue;
mod jobs;
pub mod lifecycle;
mod moves;
mod outbox;
mod post;
mod presence;
mod relay;
mod reload;
mod requests;
mod rpc_calls;
mod side_calls;
mod stdio;
mod subscriptions;
mod summary;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::post::{Order, Post};
use self::presence::Presence;
use self::subscriptions::Subscriptions;
use crate::base::error::{Error, Result};
use crate::base::log::{self, Level};
use crate::client::sessions::Directory;
use crate::harness::pi::bridge::frames::Neighbours;
use crate::harness::pi::bridge::link::Link;
use crate::harness::pi::replay::Inherited;
use crate::lua::hosted::Plugins;
use crate::state::mail::queue::Activity;

const EXPIRY_SLACK: Duration = Duration::from_millis(10);
const STORE_RETRY: Duration = Duration::from_secs(1);

struct Host {
    directory: Directory,
    link: Link,
    plugins: Plugins,
    presence: RefCell<Presence>,
    post: RefCell<Post>,
    jobs: job_queue::JobQueue,
    inherited: RefCell<Option<Inherited>>,
    calls: RefCell<rpc_calls::RpcCalls>,
    subscriptions: RefCell<Subscriptions>,
    activity: Cell<Activity>,
    /// Mail waits while the session is being rewound or reloaded.
    holds: Cell<usize>,
    neighbours: RefCell<Neighbours>,
    /// Mail waits because `state.db` could not be written.
    stalled: Cell<bool>,
    /// Why it last did, which is logged once and not at each retry.
    stall_reason: RefCell<String>,
    closing: CancellationToken,
    next_expiry: watch::Sender<Option<Timestamp>>,
}

impl Host {
    /// Follows every change: moves mail on, and tells everyone what is new.
    fn step(self: &Rc<Self>) {
        if self.closing.is_cancelled() {
            return;
        }
        if !self.stalled.get() {
            self.move_mail().unwrap_or_else(|error| self.stall(&error));
        }
        let is_working = self.activity.get() != Activity::Idle
            || self.holds.get() > 0
            || self.post.borrow().queue().has_work()
            || self.jobs.count() > 0;
        self.presence.borrow_mut().set_working(is_working);
        if let Some(queued) = self.post.borrow_mut().work_if_changed() {
            self.presence.borrow_mut().set_queued(queued);
        }
        self.announce();
    }

    fn move_mail(&self) -> Result<()> {
        let mut post = self.post.borrow_mut();
        post.catch_up()?;
        post.drop_expired()?;
        self.next_expiry.send_if_modified(|next| std::mem::replace(next, post.next_expiry()) != *next);
        // A run must not start without the plugins' tools, guards and context.
        if self.holds.get() > 0 || !self.plugins.offer.borrow().has_loaded {
            return Ok(());
        }
        let is_idle = self.activity.get() == Activity::Idle;
        // Mail may join or abort a job's run, and starts none between its prompts.
        if self.jobs.advance(|after| is_idle && post.queue().is_through(after)) && is_idle {
            return Ok(());
        }
        match post.next(self.activity.get())? {
            None => {}
            Some(Order::AbortRun) => self.link.notify("abort", ()),
            Some(Order::Deliver { message, text, when }) => {
                let delivery = json!({ "id": message.id, "text": text, "when": when, "hops": message.hops });
                self.link.notify("deliver", delivery);
            }
        }
        Ok(())
    }

    fn gather_fields(&self) {
        let mut fields = self.neighbours.borrow().fields.clone();
        fields.extend(self.plugins.offer.borrow().fields.clone());
        self.presence.borrow_mut().set_fields(fields);
    }

    fn stall(self: &Rc<Self>, error: &Error) {
        if self.stall_reason.replace(error.to_string()) != error.to_string() {
            log::warn(format!("mail is held: {error}"));
        }
        self.stalled.set(true);
        let host = self.clone();
        tokio::task::spawn_local(async move {
            tokio::time::sleep(STORE_RETRY).await;
            host.stalled.set(false);
            host.step();
        });
    }

    async fn follow_expiries(self: Rc<Self>) {
        let mut next = self.next_expiry.subscribe();
        loop {
            let due = *next.borrow_and_update();
            let left =
                due.map(|end| Timestamp::now().duration_until(end).try_into().unwrap_or(Duration::ZERO));
            tokio::select! {
                _ = next.changed() => {}
                () = tokio::time::sleep(left.unwrap_or_default() + EXPIRY_SLACK), if left.is_some() => self.step(),
            }
        }
    }

    /// The record is written first, so that whoever hears of an answer finds the session idle.
    fn announce(&self) {
        let status = self.presence.borrow_mut().publish();
        let mut subscriptions = self.subscriptions.borrow_mut();
        for message in self.post.borrow_mut().take_changes() {
            subscriptions.message_changed(&message);
            self.plugins.message_changed(&message);
        }
        if let Some(status) = status {
            subscriptions.status_changed(&status);
            self.plugins.session_changed(&status.session);
        }
    }

    /// Returns `stopping`, or with `if_unused` also `busy` or `used`.
    async fn stop(&self, if_unused: bool) -> Result<String> {
        if if_unused && !self.presence.borrow().published().session.settled {
            return Ok("busy".into());
        }
        self.link.ask("stop", json!({ "ifUnused": if_unused })).await
    }

    fn warn(&self, text: &str) {
        log::warn(text);
        self.link.say(&format!("pix: {text}"), Level::Warning);
    }
}
