//! The command line that starts Pi.

use std::path::Path;

use crate::base::paths::Paths;
use crate::harness::flags;
use crate::state::live::Peer;
use crate::state::session::SessionId;

/// In this mode Pi needs no terminal, and extensions can still open dialogs.
pub const HEADLESS_FLAGS: [&str; 2] = ["--mode", "rpc"];

/// The calling session's Pi, else the one on PATH.
pub fn program(caller: Option<&Peer>) -> Vec<String> {
    let own = caller.map(|peer| peer.pi.command.clone());
    // An upgrade of Pi may have moved the files that the caller was started from.
    own.filter(|command| !command.is_empty() && command.iter().all(|part| Path::new(part).exists()))
        .unwrap_or_else(|| vec!["pi".into()])
}

/// Which session a new Pi opens.
pub enum Opening<'a> {
    Resumed(&'a Path),
    New { id: Option<&'a SessionId>, name: Option<&'a str>, copy_of: Option<&'a Path> },
}

pub fn session_flags(opening: Opening) -> Vec<String> {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let flags = match opening {
        Opening::Resumed(file) => vec![("--session", Some(text(file)))],
        Opening::New { id, name, copy_of } => vec![
            ("--session-id", id.map(SessionId::to_string)),
            ("--name", name.map(str::to_owned)),
            ("--fork", copy_of.map(text)),
        ],
    };
    flags.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?])).flatten().collect()
}

/// The id of the session that a new Pi with these arguments is to have. None if they have Pi look for a session.
pub fn take_session_id(args: &mut Vec<String>) -> Option<SessionId> {
    let looks_for_one =
        |(flag, _): &(&str, _)| ["--session", "--continue", "-c", "--resume", "-r"].contains(flag);
    if flags::grouped(args).iter().any(looks_for_one) {
        return None;
    }
    Some(SessionId(flags::take(args, "--session-id").unwrap_or_else(|| uuid::Uuid::now_v7().to_string())))
}

/// Loads the bridge by its path where `args` turn Pi's search for extensions off.
pub fn bridge_flags(paths: &Paths, args: &[String]) -> Vec<String> {
    let bridge = paths.bridge().join("index.ts").to_string_lossy().into_owned();
    match args.iter().any(|arg| arg == "-ne" || arg == "--no-extensions") && !args.contains(&bridge) {
        true => vec!["--extension".into(), bridge],
        false => Vec::new(),
    }
}
