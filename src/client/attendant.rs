//! Finds or starts a session's attendant: the process that plays the bridge for a harness other than Pi.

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
use crate::base::{detached, files, json, socket};
use crate::harness::live::{AttendedSession, Program};
use crate::state::db;
use crate::state::live::record;
use crate::state::session_limits::Limits;
use crate::window::environment::OTHER_HARNESS_VARIABLES;

const START_WAIT: Duration = Duration::from_secs(20);
const START_LOOK: Duration = Duration::from_millis(2);
/// A little longer than Codex keeps a thread loaded that nobody uses.
const LINGERING: Duration = Duration::from_secs(75);
/// For a hook that holds up the session while it waits. After a dialog, the attendant takes a second on purpose.
const REPLY_WAIT: Duration = Duration::from_millis(1500);

/// Where the attendant listens for hooks. Its journal has the same name.
pub fn socket_of(paths: &Paths, attended: &AttendedSession) -> PathBuf {
    let key = xxh3_64(format!("{}/{}", attended.harness, attended.id).as_bytes());
    paths.attendants().join(format!("{key:016x}.sock"))
}

/// Its age tells when the session's window closed.
pub fn note_of_leaving(paths: &Paths, attended: &AttendedSession) -> PathBuf {
    socket_of(paths, attended).with_extension("left")
}

/// For a session that a hook or a scout has come across. Returns at once.
pub fn start_if_missing(paths: &Paths, attended: &AttendedSession) -> Result<()> {
    let has_just_left = || files::age(&note_of_leaving(paths, attended)).is_some_and(|age| age < LINGERING);
    // A host that has lost its attendant starts the next itself, with what it knows of the session's window.
    let has_host =
        || record::read_all(&paths.live()).iter().any(|(_, record)| record.session.id == attended.id);
    match socket::is_listening(&socket_of(paths, attended))
        || (attended.may_be_left && has_just_left())
        || has_host()
    {
        true => Ok(()),
        false => start(paths, attended),
    }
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
pub fn relay_hook(paths: &Paths, program: &dyn Program, mut event: Value) -> Result<Vec<u8>> {
    let Some(attended) = program.session_of_hook(&event) else {
        if let Some((id, limits)) = program.limits_of_unattended(paths, &event) {
            let db = db::open(paths)?;
            // A quick run on an older session is no decision to change its limits.
            Limits::read(&db, &id)?.map_or_else(|| limits.write(&db, &id), |_| Ok(()))?;
        }
        return Ok(Vec::new());
    };
    let is_for_person = event["hook_event_name"] == "PermissionRequest";
    if is_for_person {
        start_if_missing(paths, &attended).and_then(|()| until_listening(paths, &attended))?;
    } else if let Some(fields) = event.as_object_mut() {
        fields.retain(|name, _| name != "prompt" && name != "tool_input");
    }
    let Ok(mut stream) = socket::connect_blocking(&socket_of(paths, &attended)) else {
        return start_if_missing(paths, &attended).map(|()| Vec::new());
    };
    let mut reply = Vec::new();
    let mut exchange = || {
        stream.set_read_timeout((!is_for_person).then_some(REPLY_WAIT))?;
        stream.write_all(&json::line(&event))?;
        if event.get("tool_name").is_some() { stream.read_to_end(&mut reply) } else { Ok(0) }
    };
    exchange().context(|| "the session's attendant did not answer".into())?;
    Ok(reply)
}
