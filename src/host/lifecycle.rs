//! A host from its bridge's greeting to its last clean-up.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::{mpsc, watch};
use tokio::task::{LocalSet, spawn_local};

use super::from_pi::{self, Ending, Frames, Incoming};
use super::mail_thread::MailThread;
use super::post::{News, Post};
use super::presence::Presence;
use super::subscriptions::Subscriptions;
use super::{Host, connection, moves, stdio};
use crate::base::error::{Context, Error, Result};
use crate::base::paths::Paths;
use crate::base::{files, log, process, socket};
use crate::client::mail::mailbox;
use crate::client::sessions::{Caller, Directory};
use crate::harness::pi::bridge::frames::{self, Hello};
use crate::harness::pi::bridge::install;
use crate::harness::pi::bridge::link::Link;
use crate::lua::hosted::{Plugins, Start, Stretch};
use crate::state::gc;

const FLUSH_WAIT: Duration = Duration::from_millis(500);

pub fn run(paths: Paths) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    LocalSet::new().block_on(&runtime.context(|| "cannot start".into())?, serve(paths))
}

async fn serve(paths: Paths) -> Result<()> {
    let (input, output) = stdio::take_pipes().context(|| "`pix host` is for Pi's bridge to start".into())?;
    let (link, outgoing) = Link::new();
    spawn_local(write_frames(outgoing, output));
    let mut frames = Frames::new(input);
    let Some(Incoming::Frame(greeting)) = frames.next().await else { return Ok(()) };
    let hello = read_hello(greeting.params)?;

    files::private_folder(&paths.state)?;
    files::private_folder(&paths.live())?;
    process::raise_descriptor_limit();
    let caller = Caller { id: hello.state.session.id.clone(), pid: Some(hello.pid) };
    let presence = Presence::new(&paths, &hello);
    log::to_file(paths.log(), &presence.session().short_id);
    let start = Start {
        session: presence.session().clone(),
        event: hello.start.clone(),
        handover: hello.handover.clone(),
    };
    let directory = Directory { paths: paths.clone(), caller: Some(caller) };
    let plugins = Plugins::start(directory.clone(), link.clone(), start)?;
    let listener =
        socket::listen(&presence.socket()).context(|| "cannot make the session's socket".into())?;
    let (mail, mut mail_reports) = MailThread::start(Post::new(&paths, &hello))?;
    let host = Rc::new(Host {
        mail,
        mail_news: RefCell::new(News::none_yet()),
        is_one_shot: hello.is_one_shot(),
        presence: RefCell::new(presence),
        subscriptions: RefCell::new(Subscriptions::new(link.clone())),
        activity: Cell::new(hello.state.activity),
        holds: Cell::new(0),
        neighbours: RefCell::default(),
        is_moving_mail: Cell::new(false),
        stall_reason: RefCell::default(),
        closing: Default::default(),
        jobs: Default::default(),
        inherited: RefCell::default(),
        calls: RefCell::default(),
        next_expiry: watch::Sender::new(None),
        directory,
        link,
        plugins,
    });
    let short_id = host.presence.borrow_mut().arrive()?;
    stdio::silence_stderr();
    host.mail.send(
        move |post| post.recover(&hello.mail),
        |host, recovered| {
            if let Err(error) = recovered {
                host.warn(&format!("this session cannot take messages: {}", error.explain()));
            }
        },
    );
    host.step();
    let (open_connections, all_closed) = mpsc::channel::<()>(1);
    let accepting = spawn_local(connection::accept(host.clone(), listener, open_connections));
    spawn_local(follow_plugins(host.clone(), greeting.id, short_id));
    spawn_local(host.clone().follow_expiries());
    spawn_local(moves::end_with_last_client(host.clone()));

    let until_closed = async {
        let ending = tokio::select! {
            ending = from_pi::serve(&host, &mut frames) => ending,
            stretch = host.plugins.stuck() => give_up_on_lua(&host, stretch).await,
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

async fn close(host: &Host, reason: &'static str, event: Value, mut all_closed: mpsc::Receiver<()>) {
    // In this order, so that a failed message of a live session never means that the session is ending.
    host.presence.borrow_mut().leave();
    host.mail.finish(|post| post.close(reason), |host, ()| host.announce()).await;
    host.calls.borrow_mut().fail_all(reason);
    let session = host.presence.borrow().session().id.clone();
    let _ = tokio::join!(
        tokio::time::timeout(FLUSH_WAIT, all_closed.recv()),
        host.plugins.shut_down(event),
        mailbox::pass_on(&host.directory.paths, &session)
    );
    // Last, because the plugins store things as they shut down.
    host.mail.finish(|post| post.checkpoint(), |_, ()| ()).await;
}

async fn follow_plugins(host: Rc<Host>, greeting: Option<u64>, short_id: String) {
    host.plugins.loaded().await;
    let is_mail_unstored = host.mail_news.borrow().is_behind || host.mail_news.borrow().outlook.is_unknown();
    host.link.reply(greeting, Ok(json!({ "short_id": short_id, "is_mail_unstored": is_mail_unstored })));
    let paths = host.directory.paths.clone();
    // It uses SQLite, so it runs on the mail thread.
    host.mail.send(move |_| gc::collect_daily(&paths), |_, collected| collected.unwrap_or_else(log::failure));
    let mut offer = host.plugins.offer.clone();
    loop {
        offer.mark_unchanged();
        host.gather_fields();
        host.step();
        if offer.changed().await.is_err() {
            return;
        }
    }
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

fn read_hello(params: Value) -> Result<Hello> {
    if params["protocol"] != frames::PROTOCOL {
        return Err(Error::failed("this session's bridge does not match the pix binary")
            .hint("Run `pix install`, then /reload"));
    }
    let hello: Hello =
        serde_json::from_value(params).context(|| "cannot read the bridge's greeting".into())?;
    if hello.bridge.revision != Some(install::revision()) {
        // The running bridge still works, so a failure here can wait for `pix doctor`.
        let _ = install::follow_upgrade(&hello.bridge.folder);
    }
    Ok(hello)
}

async fn write_frames(mut lines: mpsc::UnboundedReceiver<Vec<u8>>, mut output: pipe::Sender) {
    while let Some(line) = lines.recv().await {
        if output.write_all(&line).await.is_err() {
            break;
        }
    }
}
