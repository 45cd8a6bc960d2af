//! A host from its bridge's greeting to its last clean-up.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::{mpsc, watch};
use tokio::task::{LocalSet, spawn_local};

use super::budget;
use super::from_bridge::{self, Ending, Frames, Incoming};
use super::mail_thread::MailThread;
use super::meter::Meter;
use super::presence::Presence;
use super::reporter::ReportedState;
use super::session_mail::{MailUpdate, SessionMail};
use super::subscriptions::Subscriptions;
use super::{Host, connection, mend, moves, stdio};
use crate::base::config::Config;
use crate::base::error::{Context, Error, Result};
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::base::{files, log, signals, socket};
use crate::client::attendant;
use crate::client::mail::mailbox;
use crate::client::sessions::{Caller, Directory};
use crate::harness;
use crate::harness::live::AttendedSession;
use crate::harness::wire::frames::{self, Hello, Installed, Welcome};
use crate::harness::wire::link::Link;
use crate::lua::hosted::{Plugins, Start, Stretch};
use crate::state::gc;
use crate::state::mail::queue::Activity;
use crate::state::session::Harness;
use crate::state::session_state::State;
use crate::window::resume_claim::TerminalId;

const FLUSH_WAIT: Duration = Duration::from_millis(500);
const ATTENDANT_PAUSE: Duration = Duration::from_millis(200);

pub fn run(paths: Paths) -> Result<()> {
    LocalSet::new().block_on(&signals::executor()?, serve(paths))
}

async fn serve(paths: Paths) -> Result<()> {
    let (input, output) = stdio::take_pipes().context(|| "`pix host` is for Pi's bridge to start".into())?;
    let (mut link, outgoing) = Link::new();
    spawn_local(write_frames(outgoing, output));
    let mut frames = Frames::new(input);
    let Some(Incoming::Frame(greeting)) = frames.next().await else { return Ok(()) };
    let hello = read_hello(&paths, greeting.params)?;

    files::private_folder(&paths.state)?;
    files::private_folder(&paths.live())?;
    socket::raise_descriptor_limit();
    let caller = Caller { id: hello.state.session.id.clone(), pid: Some(hello.pid) };
    let presence = Presence::new(&paths, &hello);
    log::to_file(paths.log(), &presence.session().short_id);
    link.title = harness::title(presence.session().harness);
    let start = Start {
        session: presence.session().clone(),
        event: hello.start.clone(),
        handover: hello.handover.clone(),
    };
    let (attended, process) = (hello.attended.clone(), Process::find(hello.pid));
    let is_pis_first = hello.start["reason"] == "startup";
    let directory = Directory { paths: paths.clone(), caller: Some(caller) };
    let plugins = Plugins::start(directory.clone(), link.clone(), start)?;
    let listener =
        socket::listen(&presence.socket()).context(|| "cannot make the session's socket".into())?;
    let meter = Meter::new(&hello, presence.session(), plugins.offer.clone());
    let (mail, mut mail_reports) = MailThread::start(SessionMail::new(&paths, &hello, meter))?;
    let host = Rc::new(Host {
        mail,
        mail_update: RefCell::new(MailUpdate::none_yet()),
        is_one_shot: hello.is_one_shot(),
        presence: RefCell::new(presence),
        subscriptions: RefCell::new(Subscriptions::new(link.clone())),
        reported: RefCell::new(ReportedState::of(&hello.state)),
        is_in_run: Cell::new(hello.state.activity == Activity::Running),
        state: Cell::new(State::Running),
        has_reported: Default::default(),
        holds: Cell::new(0),
        neighbours: RefCell::default(),
        is_moving_mail: Cell::new(false),
        stall_reason: RefCell::default(),
        mending: Default::default(),
        closing: Default::default(),
        jobs: Default::default(),
        inherited: RefCell::default(),
        calls: RefCell::default(),
        next_expiry: watch::Sender::new(None),
        is_out_of_budget: watch::Sender::new(false),
        stop_lock: Default::default(),
        directory,
        link,
        plugins,
    });
    let short_id = host.presence.borrow_mut().arrive()?;
    stdio::silence_stderr();
    host.mail.send(
        move |mail| mail.recover(&hello.mail),
        |host, recovered| {
            if let Err(error) = recovered {
                host.warn(&format!("this session cannot take messages: {}", error.explain()));
            }
        },
    );
    host.step();
    let (open_connections, all_closed) = mpsc::channel::<()>(1);
    let (new_listeners, replacements) = mpsc::unbounded_channel();
    let accepting = spawn_local(connection::accept(host.clone(), listener, replacements, open_connections));
    spawn_local(mend::serve(host.clone(), new_listeners));
    spawn_local(follow_plugins(host.clone(), greeting.id, short_id));
    spawn_local(host.clone().follow_expiries());
    spawn_local(host.clone().guard_runner());
    spawn_local(budget::follow(host.clone()));
    spawn_local(moves::end_with_last_client(host.clone(), is_pis_first));

    let until_closed = async {
        let ending = tokio::select! {
            ending = from_bridge::serve(&host, &mut frames) => ending,
            stretch = host.plugins.stuck() => give_up_on_lua(&host, stretch).await,
        };
        let ending = match ending {
            Ending::Orphaned => without_bridge(&host, attended, process).await,
            ending => ending,
        };
        host.closing.cancel();
        if matches!(ending, Ending::Closed { .. }) {
            accepting.abort();
        }
        // Pi's last reports may still be with the mail thread, and one of them may be an answer.
        host.mail.drained().await;
        // For a restart the host ends as if it were killed: clients wait for the next, which takes over the mail.
        if let Ending::Closed { reason, event } = ending {
            close(&host, reason, event, all_closed).await;
        }
    };
    tokio::select! {
        () = until_closed => Ok(()),
        () = host.follow_mail(&mut mail_reports) => Err(Error::failed("the mail thread has stopped")),
    }
}

/// Pi's bridge dies with its Pi. An attendant can be killed alone, and then its successor brings a new host.
async fn without_bridge(host: &Host, attended: Option<AttendedSession>, process: Option<Process>) -> Ending {
    if let Some(attended) = attended.filter(|_| process.is_some_and(|process| process.is_running())) {
        // So that one which fails at its start is not replaced at full speed.
        tokio::time::sleep(ATTENDANT_PAUSE).await;
        if attendant::ensure(&host.directory.paths, &attended).map_err(log::failure).is_ok() {
            return Ending::Restart;
        }
    }
    let reason = format!("{} died before it answered", host.link.title);
    Ending::Closed {
        reason,
        event: json!({ "type": "session_shutdown", "reason": "quit", "cause": "death" }),
    }
}

async fn close(host: &Host, reason: String, event: Value, mut all_closed: mpsc::Receiver<()>) {
    // In this order, so that a failed message of a live session never means that the session is ending.
    host.presence.borrow_mut().leave();
    let (why, is_in_run, was_quit) = (reason.clone(), host.is_in_run.get(), event["cause"].is_null());
    host.mail.finish(move |mail| mail.close(&why, is_in_run, was_quit), |host, ()| host.announce()).await;
    host.calls.borrow_mut().fail_all(&reason);
    let session = host.presence.borrow().session().id.clone();
    if was_quit {
        terminal_ids(&host.directory.paths).iter().for_each(|terminal| terminal.release(&session));
    }
    let _ = tokio::join!(
        tokio::time::timeout(FLUSH_WAIT, all_closed.recv()),
        host.plugins.shut_down(event),
        mailbox::pass_on(&host.directory.paths, &session)
    );
    // Last, because the plugins store things as they shut down.
    host.mail.finish(|mail| mail.storage.checkpoint(), |_, ()| ()).await;
}

async fn follow_plugins(host: Rc<Host>, greeting: Option<u64>, short_id: String) {
    host.plugins.loaded().await;
    let is_mail_unstored =
        host.mail_update.borrow().is_behind || host.mail_update.borrow().outlook.is_unknown();
    let files = mend::files_to_check(&host);
    host.link.reply(greeting, Ok(json!(Welcome { short_id, is_mail_unstored, files })));
    let paths = host.directory.paths.clone();
    // It uses SQLite, so it runs on the mail thread.
    host.mail.send(move |_| gc::collect_daily(&paths), |_, collected| collected.unwrap_or_else(log::failure));
    claim_terminal(&host);
    let mut offer = host.plugins.offer.clone();
    let mut day_budget = None;
    loop {
        let latest = Some(offer.borrow_and_update().day_budget);
        if std::mem::replace(&mut day_budget, latest) != latest {
            budget::check(&host);
        }
        host.gather_fields();
        host.step();
        if offer.changed().await.is_err() {
            return;
        }
    }
}

/// So that `pix shell-init` can resume the session in this terminal after a restart.
fn claim_terminal(host: &Host) {
    let session = host.presence.borrow().session().clone();
    if session.mode.as_deref() != Some("tui") || session.subagent {
        return;
    }
    for terminal in terminal_ids(&host.directory.paths) {
        session.pid.and_then(Process::find).inspect(|pi| terminal.claim(&session.id, pi));
    }
}

fn terminal_ids(paths: &Paths) -> Vec<TerminalId> {
    TerminalId::all(paths, &Config::load(paths).unwrap_or_default())
}

/// A thread that is stuck cannot be killed, so the whole host ends, and the bridge starts another.
async fn give_up_on_lua(host: &Host, stretch: Option<Stretch>) -> Ending {
    let culprit =
        stretch.as_ref().map_or("Lua".into(), |stretch| format!("the plugin {}", stretch.culprit.plugin));
    let reason = format!("{culprit} got stuck, so pix's host restarts");
    tracing::warn!("{reason}");
    host.link
        .notify("restarting", json!({ "reason": reason, "stuck": stretch.map(|stretch| stretch.culprit) }));
    tokio::time::sleep(Duration::from_millis(20)).await;
    Ending::Restart
}

fn read_hello(paths: &Paths, params: Value) -> Result<Hello> {
    if let Ok(bridge) = Installed::deserialize(&params["bridge"]) {
        // For the session's next reload. A failure here can wait for `pix doctor`.
        let _ = harness::of(Harness::DEFAULT)?.setup.follow_upgrade(paths, Some(&bridge));
    }
    let hello = Hello::deserialize(params).ok().filter(|hello| hello.protocol == frames::PROTOCOL);
    hello.ok_or_else(|| {
        Error::failed("this session's bridge does not match the pix binary")
            .hint("Run `pix install`, then /reload")
    })
}

async fn write_frames(mut lines: mpsc::UnboundedReceiver<Vec<u8>>, mut output: pipe::Sender) {
    while let Some(line) = lines.recv().await {
        if output.write_all(&line).await.is_err() {
            break;
        }
    }
}
