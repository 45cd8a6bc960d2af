//! The plugins of a host. They run on a thread of their own, so that the socket answers while Lua is busy.

pub(super) mod calls;
pub mod port;
mod reload;
mod share;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::{AbortHandle, LocalSet, spawn_local};

use self::port::{Offer, Port};
pub use super::guard::Stretch;
use super::runtime::{Runtime, Surface};
use super::setup;
use crate::base::error::{Context, Result};
use crate::base::{limits, log, signals};
use crate::client::launch::Plugins as _;
use crate::client::launch::{self, Plan, wake};
use crate::client::protocol;
use crate::client::sessions::Directory;
use crate::harness::wire::frames::Handover;
use crate::harness::wire::link::Link;
use crate::state::mail::Message;
use crate::state::session::{Session, SessionId};

/// As much as a main thread has, since Lua's limit on C calls assumes it.
const STACK_BYTES: usize = 8 * 1024 * 1024;
const SHUTDOWN_TIME: Duration = Duration::from_secs(1);

enum LuaTask {
    /// The Lua thread replies to the bridge by itself.
    Frame {
        method: String,
        id: Option<u64>,
        params: Value,
    },
    Event(&'static str, Value),
    Request(Value, oneshot::Sender<Result<Value>>),
    Input(String, &'static str, oneshot::Sender<Result<String>>),
    Launch(SessionId, Box<Plan>, oneshot::Sender<Result<()>>),
    Shutdown(Value, oneshot::Sender<()>),
}

/// The host's handle on the Lua thread.
pub struct Plugins {
    tasks: mpsc::UnboundedSender<LuaTask>,
    steered: watch::Sender<bool>,
    session: watch::Sender<Session>,
    pub offer: watch::Receiver<Offer>,
    stretch: RefCell<Option<oneshot::Receiver<watch::Receiver<Option<Stretch>>>>>,
}

pub struct Start {
    pub session: Session,
    /// Pi's `session_start` event.
    pub event: Value,
    pub handover: Handover,
}

impl Plugins {
    pub fn start(directory: Directory, link: Link, start: Start) -> Result<Self> {
        let (tasks, incoming) = mpsc::unbounded_channel();
        let (steered, session) = (watch::Sender::new(false), watch::Sender::new(start.session));
        let (offering, offer) = watch::channel(Offer::default());
        let (share_stretch, stretch) = oneshot::channel();
        let port = Port::new(link, steered.subscribe(), session.subscribe(), offering);
        let run = move || -> Result<()> {
            let runtime = setup::runtime(directory, Surface::Host(port), start.handover)?;
            let _ = share_stretch.send(runtime.vm.guard.stretch.subscribe());
            runtime.vm.guard.arm(&runtime.vm.lua, None)?;
            LocalSet::new().block_on(&signals::executor()?, serve(runtime, incoming, start.event));
            Ok(())
        };
        let thread = thread::Builder::new().name("lua".into()).stack_size(STACK_BYTES);
        thread.spawn(|| run().map_err(log::failure)).context(|| "cannot start Lua".into())?;
        Ok(Self { tasks, steered, session, offer, stretch: RefCell::new(Some(stretch)) })
    }

    /// Resolves once the bridge has been told of the tools and commands.
    pub async fn loaded(&self) {
        let _ = self.offer.clone().wait_for(|offer| offer.has_loaded).await;
    }

    /// Resolves when Lua is stuck where nothing can stop it, as in a pattern match. None if its thread has died.
    pub async fn stuck(&self) -> Option<Stretch> {
        let mut stretches = self.stretch.take()?.await.ok()?;
        loop {
            let current = stretches.borrow_and_update().clone();
            let deadline = async {
                let Some(stretch) = &current else { return std::future::pending().await };
                tokio::time::sleep_until((stretch.since + limits::LUA_STUCK).into()).await;
            };
            tokio::select! {
                biased;
                changed = stretches.changed() => changed.ok()?,
                () = deadline => return current,
            }
        }
    }

    pub fn set_steered(&self, is_steered: bool) {
        self.steered.send_replace(is_steered);
    }

    pub fn session_changed(&self, session: &Session) {
        let before = self.session.send_replace(session.clone());
        if (before.status, &before.detail, before.unseen) != (session.status, &session.detail, session.unseen)
        {
            self.announce("status", || json!(session));
        }
        self.announce("session_change", || json!(session));
    }

    pub fn message_changed(&self, message: &Message) {
        self.announce("message", || json!(message));
    }

    pub fn handle_frame(&self, method: String, id: Option<u64>, params: Value) {
        let _ = self.tasks.send(LuaTask::Frame { method, id, params });
    }

    pub async fn handle_request(&self, request: &protocol::Request) -> Result<Value> {
        self.loaded().await;
        if ![protocol::EVAL, protocol::JUDGE_CALL].contains(&&*request.command)
            && !self.offer.borrow().requests.contains(&request.command)
        {
            return Err(protocol::unsupported(&request.command));
        }
        let (reply, answer) = oneshot::channel();
        let _ = self.tasks.send(LuaTask::Request(request.whole(), reply));
        answer.await.context(|| "the plugins have stopped".into())?
    }

    /// A side call's question or another harness's message, as the handlers that rewrite input want it.
    pub async fn pass_input(&self, text: &str, source: &'static str) -> Result<String> {
        let (reply, answer) = oneshot::channel();
        let _ = self.tasks.send(LuaTask::Input(text.into(), source, reply));
        answer.await.context(|| "the plugins have stopped".into())?
    }

    /// Returns when the session runs. It happens on the Lua thread, as plugins amend the plan and may open the window.
    pub async fn start_session(&self, id: SessionId, plan: Plan) -> Result<()> {
        let (reply, answer) = oneshot::channel();
        let _ = self.tasks.send(LuaTask::Launch(id, plan.into(), reply));
        answer.await.context(|| "the plugins have stopped".into())?
    }

    /// Gives the `session_shutdown` handlers a moment.
    pub async fn shut_down(&self, event: Value) {
        if self.offer.borrow().events.iter().any(|event| event == "session_shutdown") {
            let time = self.offer.borrow().shutdown_time.unwrap_or_default().max(SHUTDOWN_TIME);
            let (done, finished) = oneshot::channel();
            let _ = self.tasks.send(LuaTask::Shutdown(event, done));
            let _ = tokio::time::timeout(time, finished).await;
        }
    }

    fn announce(&self, name: &'static str, event: impl FnOnce() -> Value) {
        if self.offer.borrow().events.iter().any(|wanted| wanted == name) {
            let _ = self.tasks.send(LuaTask::Event(name, event()));
        }
    }
}

async fn serve(runtime: Rc<Runtime>, mut tasks: mpsc::UnboundedReceiver<LuaTask>, start_event: Value) {
    reload::reload(&runtime, false, start_event);
    spawn_local(reload::finish_start(runtime.clone()));
    spawn_local(reload::follow_files(runtime.clone()));
    let mut running = HashMap::<u64, AbortHandle>::new();
    while let Some(task) = tasks.recv().await {
        running.retain(|_, call| !call.is_finished());
        match task {
            LuaTask::Frame { method, params, .. } if method == "cancel" => {
                params["id"].as_u64().and_then(|id| running.remove(&id)).inspect(|call| call.abort());
            }
            LuaTask::Frame { id: Some(id), .. } => {
                drop(running.insert(id, spawn_local(run(runtime.clone(), task)).abort_handle()))
            }
            task => drop(spawn_local(run(runtime.clone(), task))),
        }
    }
}

async fn run(runtime: Rc<Runtime>, task: LuaTask) {
    let Surface::Host(port) = &runtime.surface else { return };
    match task {
        LuaTask::Frame { method, id, params } => {
            port.link.reply(id, calls::answer(&runtime, &method, id, params).await)
        }
        LuaTask::Event(name, event) => runtime.announce(&runtime.loaded_plugins(), name, &event).await,
        LuaTask::Request(request, mut reply) => tokio::select! {
            answer = runtime.handle_request(&request) => drop(reply.send(answer)),
            () = reply.closed() => {}
        },
        LuaTask::Input(text, source, reply) => drop(reply.send(runtime.pass_input(text, source).await)),
        LuaTask::Launch(id, plan, reply) => {
            let amended = async || {
                // A closed session that a client switches to keeps its own limits as well.
                let (paths, warn) = (&runtime.directory.paths, |text: &str| runtime.warn(text));
                let (plan, _) = wake::as_last_started(paths, &id, *plan, &runtime, &warn)?;
                runtime.amend(plan.checked(paths)?).await
            };
            let _ =
                reply.send(launch::start_once(&runtime.directory, &id, &runtime, amended).await.map(drop));
        }
        LuaTask::Shutdown(event, done) => {
            runtime.announce(&runtime.loaded_plugins(), "session_shutdown", &event).await;
            let _ = done.send(());
        }
    }
}
