//! Finds or starts a session's attendant: the process that stands between a host and a harness without a bridge.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use crate::base::binary;
use crate::base::error::{Context, Error, Result};
use crate::base::paths::Paths;
use crate::base::{detached, json, socket};
use crate::harness::live::{AttendedSession, Hook, HookWait, Program};
use crate::state::db;
use crate::state::live::record;
use crate::state::session_limits::Limits;
use crate::state::session_state::{SessionStates, State};
use crate::window::environment::OTHER_HARNESS_VARIABLES;

const START_WAIT: Duration = Duration::from_secs(20);
const START_LOOK: Duration = Duration::from_millis(2);
/// For a hook that holds up the session while it waits. After a dialog, the attendant takes a second on purpose.
const REPLY_WAIT: Duration = Duration::from_millis(1500);

/// Where the attendant listens for hooks. Its journal has the same name.
pub fn socket_of(paths: &Paths, attended: &AttendedSession) -> PathBuf {
    let key = xxh3_64(format!("{}/{}", attended.harness, attended.id).as_bytes());
    paths.attendants().join(format!("{key:016x}.sock"))
}

/// Has the question that keeps its program from starting, from whoever has seen that on the screen.
pub fn question_file(paths: &Paths, attended: &AttendedSession) -> PathBuf {
    socket_of(paths, attended).with_extension("question")
}

/// For a session that a hook or a scout has come across. Returns at once.
pub fn start_if_missing(paths: &Paths, attended: &AttendedSession) -> Result<()> {
    // A host that has lost its attendant starts the next itself, with what it knows of the session's window.
    if socket::is_listening(&socket_of(paths, attended)) || has_host(paths, attended) {
        return Ok(());
    }
    // So does a window that pix is opening. Any other attendant would lack the session's parent and its budget.
    let now = db::open(paths).and_then(|db| SessionStates(&db).get(paths, &attended.id));
    match now.is_ok_and(|now| now.state == State::Starting && now.is_launched) {
        true => Ok(()),
        false => start(paths, attended),
    }
}

pub fn has_host(paths: &Paths, attended: &AttendedSession) -> bool {
    record::read_all(&paths.live()).iter().any(|(_, record)| record.session.id == attended.id)
}

/// For a program that is about to start. Until its session has a host, nobody would replace an attendant that is
/// killed, so a second one stands by.
pub fn ensure_with_standby(paths: &Paths, attended: &AttendedSession) -> Result<()> {
    ensure(paths, attended).and_then(|()| start(paths, attended))
}

/// Of two that start together, one ends again.
fn start(paths: &Paths, attended: &AttendedSession) -> Result<()> {
    let mut command = Command::new(binary::own(paths));
    command.args(["host", "--attend", &json!(attended).to_string()]);
    // With Claude Code's token, pix's messages would count as the session's own, and pass its checks.
    OTHER_HARNESS_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
    detached::start(&mut command).map(drop).context(|| "cannot start pix's attendant".into())
}

/// Returns when it listens.
pub fn ensure(paths: &Paths, attended: &AttendedSession) -> Result<()> {
    start(paths, attended).and_then(|()| until_listening(paths, attended))
}

fn until_listening(paths: &Paths, attended: &AttendedSession) -> Result<()> {
    let (socket, started) = (socket_of(paths, attended), Instant::now());
    while !socket::is_listening(&socket) {
        if started.elapsed() > START_WAIT {
            return Err(Error::failed("pix's attendant did not start").hint("Run `pix doctor`."));
        }
        thread::sleep(START_LOOK);
    }
    Ok(())
}

/// Passes a hook's event to its session's attendant, and returns what the hook is to print.
pub fn relay_hook(paths: &Paths, program: &dyn Program, event: &Value) -> Result<Vec<u8>> {
    let Some(Hook { session: attended, event, wait, is_parting }) = program.read_hook(event) else {
        if let Some((id, limits)) = program.limits_of_unattended(paths, event) {
            let db = db::open(paths)?;
            // A quick run on an older session is no decision to change its limits.
            Limits::read(&db, &id)?.map_or_else(|| limits.write(&db, &id), |_| Ok(()))?;
        }
        return Ok(Vec::new());
    };
    if wait == HookWait::ForPerson {
        start_if_missing(paths, &attended).and_then(|()| until_listening(paths, &attended))?;
    }
    let Ok(mut stream) = socket::connect_blocking(&socket_of(paths, &attended)) else {
        return if is_parting { Ok(()) } else { start_if_missing(paths, &attended) }.map(|()| Vec::new());
    };
    let mut reply = Vec::new();
    let mut exchange = || {
        stream.set_read_timeout((wait == HookWait::Briefly).then_some(REPLY_WAIT))?;
        stream.write_all(&json::line(&event))?;
        if wait == HookWait::Never { Ok(0) } else { stream.read_to_end(&mut reply) }
    };
    exchange().context(|| "the session's attendant did not answer".into())?;
    Ok(reply)
}
