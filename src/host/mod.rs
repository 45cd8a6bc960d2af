//! The host: the process beside each Pi session that owns its socket, its record and its mail.
//!
//! Its threads:
//!
//! - main: Serves the socket and the pipe to the bridge, writes the record, and ends the host if Lua is stuck.
//! - `mail`: Has the queue and its connection to `state.db`. It runs one task at a time, and sends back what changed.
//! - `lua`: Runs the plugins. `pix.store` has a connection of its own here, and a write that meets a lock lets other
//!   Lua run meanwhile.
//!
//! An idle host never wakes, unless it waits for a delegate. So the bridge looks at the host's files once a second,
//! and asks it to mend those that are gone.
//!
//! Time that pix spends waiting for a lock does not count towards a plugin's time limit. The index is read on a
//! temporary thread.

pub mod attendant;
mod budget;
mod connection;
mod from_bridge;
mod job_queue;
mod jobs;
pub mod lifecycle;
mod mail_thread;
mod mend;
mod meter;
mod moves;
mod outbox;
mod presence;
mod probe;
mod relay;
mod reload;
mod reporter;
mod requests;
mod rpc_calls;
mod session_mail;
mod side_calls;
mod stdio;
mod storage;
mod subscriptions;
mod summary;

use std::cell::{Cell, RefCell};
use std::mem;
use std::rc::Rc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use tokio::sync::{Notify, RwLock, mpsc, watch};
use tokio_util::sync::CancellationToken;

use self::mail_thread::MailThread;
use self::presence::Presence;
use self::session_mail::{MailUpdate, NextStep, SessionMail};
use self::subscriptions::Subscriptions;
use crate::base::error::{Error, Result};
use crate::base::log::{self, Level};
use crate::client::sessions::Directory;
use crate::harness;
use crate::harness::capability::Capability;
use crate::harness::replay::Inherited;
use crate::harness::wire::frames::{Delivery, Neighbours};
use crate::harness::wire::link::Link;
use crate::lua::hosted::Plugins;
use crate::state::mail::queue::Activity;
use crate::state::session_state::State;
use crate::work::runner::link::{self, Environment, Origin};

const EXPIRY_SLACK: Duration = Duration::from_millis(10);
const STORE_RETRY: Duration = Duration::from_secs(1);

struct Host {
    directory: Directory,
    link: Link,
    plugins: Plugins,
    presence: RefCell<Presence>,
    mail: MailThread<Rc<Host>>,
    /// The latest from the mail thread. Its changes stay here until they are announced.
    mail_update: RefCell<MailUpdate>,
    jobs: job_queue::JobQueue,
    inherited: RefCell<Option<Inherited>>,
    calls: RefCell<rpc_calls::RpcCalls>,
    subscriptions: RefCell<Subscriptions>,
    reported: RefCell<reporter::ReportedState>,
    /// Whether it was in a run when it was last either in one or idle.
    is_in_run: Cell<bool>,
    /// `Running`, and then perhaps `Stopping`.
    state: Cell<State>,
    /// Asks `guard_runner` to connect.
    has_reported: Notify,
    /// Pi runs in print or JSON mode.
    is_one_shot: bool,
    /// Mail waits while the session is being rewound or reloaded.
    holds: Cell<usize>,
    neighbours: RefCell<Neighbours>,
    /// The mail thread is working for `move_mail`, or that work has failed and waits to be tried again.
    is_moving_mail: Cell<bool>,
    /// Why it last failed, which is logged once and not at each retry.
    stall_reason: RefCell<String>,
    /// Asks `mend` to check the host's files.
    mending: Notify,
    closing: CancellationToken,
    next_expiry: watch::Sender<Option<Timestamp>>,
    /// While a budget is spent, no message is handed to Pi.
    is_out_of_budget: watch::Sender<bool>,
    /// Each `send` holds it for reading, and a stop with `if_unused` for writing. So either a message prevents that
    /// stop, or its sender learns of the stop.
    stop_lock: RwLock<()>,
}

impl Host {
    /// Follows every change: moves mail and jobs on, and tells everyone what is new.
    fn step(self: &Rc<Self>) {
        if !self.closing.is_cancelled() {
            self.move_mail();
            self.publish();
        }
    }

    fn publish(&self) {
        let update = self.mail_update.borrow();
        let is_mail_held = *self.is_out_of_budget.borrow() && update.outlook.has_waiting();
        let is_working = self.reported.borrow().activity != Activity::Idle
            || self.holds.get() > 0
            || (update.outlook.has_work && !is_mail_held)
            || self.jobs.count() > 0;
        let mut presence = self.presence.borrow_mut();
        presence.set_working(is_working);
        presence.set_next_try(update.waits_until);
        presence.set_budget(update.budget.as_ref().and_then(Option::as_ref), is_mail_held);
        drop((update, presence));
        self.announce();
        if self.presence.borrow().is_behind() {
            self.mending.notify_one();
        }
    }

    fn move_mail(&self) {
        let (update, activity) = (self.mail_update.borrow(), self.reported.borrow().activity);
        let is_idle = activity == Activity::Idle;
        // A run must not start without the plugins' tools, guards and context.
        let may_run = self.holds.get() == 0 && self.plugins.offer.borrow().has_loaded;
        // While the mail thread works, it may be about to hand Pi a message.
        let is_clear = !(self.is_moving_mail.get() && update.outlook.has_work);
        self.jobs.place_after(update.outlook.latest);
        // An editor's prompt is a person's, and passes the mail that a budget holds back.
        let is_held = *self.is_out_of_budget.borrow();
        let job_has_turn = self
            .jobs
            .advance(|after| may_run && is_idle && is_clear && (is_held || update.outlook.is_through(after)));
        // Mail may join or abort a job's run, and starts none between its prompts.
        let may_hand =
            may_run && !is_held && !(job_has_turn && is_idle) && update.outlook.moves_when(activity);
        let has_expired = update.next_expiry.is_some_and(|end| end <= Timestamp::now());
        if !(may_hand || has_expired || update.is_behind) || self.is_moving_mail.replace(true) {
            return;
        }
        let work = move |mail: &mut SessionMail| {
            mail.catch_up()?;
            mail.drop_expired()?;
            if may_hand { mail.next(activity) } else { Ok(None) }
        };
        self.mail.send(work, |host, next| match next {
            Ok(next) => {
                host.is_moving_mail.set(false);
                next.into_iter().for_each(|step| host.pass_to_pi(step));
            }
            Err(error) => host.retry_later(&error),
        });
    }

    fn pass_to_pi(self: &Rc<Self>, step: NextStep) {
        match step {
            // Closing puts the message back in the queue, for the session's next start.
            _ if self.closing.is_cancelled() => {}
            NextStep::AbortRun => self.link.notify("abort", ()),
            NextStep::Deliver { message, text, when, is_for_delegate } => {
                let delivery = Delivery {
                    id: message.id,
                    text,
                    mode: message.mode,
                    when: when.into(),
                    hops: message.hops,
                    refusal: None,
                    is_for_delegate,
                };
                let has_handler = self.plugins.offer.borrow().events.iter().any(|event| event == "input");
                match has_handler
                    && !harness::can(self.presence.borrow().session().harness, Capability::Hooks)
                {
                    true => drop(tokio::task::spawn_local(self.clone().deliver_after_handlers(delivery))),
                    false => self.link.notify("deliver", delivery),
                }
            }
        }
    }

    /// For a harness that does not raise the event `input` by itself.
    async fn deliver_after_handlers(self: Rc<Self>, mut delivery: Delivery) {
        match self.plugins.pass_input(&delivery.text, "extension").await {
            Ok(text) => delivery.text = text,
            Err(error) => delivery.refusal = Some(error.message),
        }
        self.link.notify("deliver", delivery);
    }

    /// Takes each task back from the mail thread. Returns only if that thread has died.
    async fn follow_mail(self: &Rc<Self>, reports: &mut mpsc::UnboundedReceiver<MailUpdate>) {
        while let Some(mut update) = reports.recv().await {
            self.next_expiry.send_if_modified(|next| mem::replace(next, update.next_expiry) != *next);
            if let Some(queued) = update.queued.take() {
                self.presence.borrow_mut().set_queued(queued);
            }
            update.changes.splice(..0, mem::take(&mut self.mail_update.borrow_mut().changes));
            let summary = |update: &MailUpdate| {
                Some((update.budget.as_ref()?.is_some(), meter::refusal(&update.budget).is_some()))
            };
            if let Some((is_capped, is_spent)) =
                summary(&update).filter(|now| Some(*now) != summary(&self.mail_update.borrow()))
            {
                self.link.notify("budget", json!({ "is_capped": is_capped, "is_spent": is_spent }));
                self.is_out_of_budget.send_replace(is_spent);
            }
            if update.reports != self.mail_update.borrow().reports {
                self.has_reported.notify_one();
            }
            self.mail_update.replace(update);
            // Before the step, so that a response precedes every event that its request causes.
            self.mail.next_sequel().into_iter().for_each(|sequel| sequel(self));
            if !self.closing.is_cancelled() {
                self.step();
            } else if self.presence.borrow().session().live {
                self.publish();
            }
        }
    }

    /// Gives the runner this session's environment for its check, and starts the runner again if it is killed.
    async fn guard_runner(self: Rc<Self>) {
        loop {
            self.has_reported.notified().await;
            let Some((id, _)) = self.mail_update.borrow().reports.clone() else { continue };
            link::guard(
                &self.directory.paths,
                Some(&Environment::own(&self.directory.paths, &id, None, Origin::Host)),
            )
            .await;
        }
    }

    fn gather_fields(&self) {
        let mut fields = self.neighbours.borrow().fields.clone();
        fields.extend(self.plugins.offer.borrow().fields.clone());
        self.presence.borrow_mut().set_fields(fields);
        if let Some(terminal) = self.plugins.offer.borrow().terminal.clone() {
            self.presence.borrow_mut().set_terminal(terminal);
        }
    }

    fn retry_later(self: &Rc<Self>, error: &Error) {
        if self.stall_reason.replace(error.to_string()) != error.to_string() {
            tracing::warn!("mail is held: {error}");
        }
        let host = self.clone();
        tokio::task::spawn_local(async move {
            tokio::time::sleep(STORE_RETRY).await;
            host.is_moving_mail.set(false);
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
        for message in mem::take(&mut self.mail_update.borrow_mut().changes) {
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
        let exclusive = if_unused.then(|| self.stop_lock.try_write().ok()).flatten();
        if if_unused && (exclusive.is_none() || !self.presence.borrow().published().session.settled) {
            return Ok("busy".into());
        }
        let is_in_run = self.is_in_run.get();
        let outcome: String = self.link.ask("stop", json!({ "ifUnused": if_unused })).await?;
        if outcome == "stopping" {
            self.state.set(State::Stopping);
            let store = move |mail: &mut SessionMail| mail.storage.set_state(State::Stopping, is_in_run);
            self.mail.finish(store, |_, stored| stored.unwrap_or_else(log::failure)).await;
        }
        Ok(outcome)
    }

    fn warn(&self, text: &str) {
        tracing::warn!("{text}");
        self.link.say(&format!("pix: {text}"), Level::Warning);
    }
}
