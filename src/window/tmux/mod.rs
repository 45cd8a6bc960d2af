//! Talking to tmux. No text of a user reaches a shell or a format.

mod pane;

use std::env;
use std::path::Path;
use std::time::Duration;

pub use self::pane::{Pane, WINDOW_VARIABLE};
use crate::base::children::{self, Launch};
use crate::base::error::{Error, Result};
use crate::base::{files, text};

/// Where windows open for a caller outside tmux.
const SESSION: &str = "pix";
const PATIENCE: Duration = Duration::from_secs(10);
const NAME_COLUMNS: usize = 48;

/// What a Pi tells its children about itself. Neither another Pi nor a tmux server may inherit them.
pub const SESSION_VARIABLES: &[&str] = &[
    "PI_SESSION_ID",
    "PI_SESSION_FILE",
    "PI_PROVIDER",
    "PI_MODEL",
    "PI_REASONING_LEVEL",
    "PIX_PI_PID",
    "PIX_PARENT",
    "PIX_TRANSIENT",
    WINDOW_VARIABLE,
];

pub fn program() -> Result<String> {
    let found = files::on_path("tmux").into_iter().find_map(|path| std::path::absolute(path).ok());
    found.map(|path| path.to_string_lossy().into_owned()).ok_or_else(|| {
        Error::failed("tmux is not installed, or not on PATH")
            .hint("Sessions in the background need tmux 3.0 or newer.")
    })
}

/// Runs one command, whose arguments arrive as they are. Without a socket, on the caller's or the default server.
pub async fn run(socket: Option<&str>, args: &[&str]) -> Result<String> {
    attempt(socket, args).await?.map_err(|said| failure(args, &said))
}

/// The inner error is what tmux said.
async fn attempt(socket: Option<&str>, args: &[&str]) -> Result<Result<String, String>> {
    let mut argv = vec![program()?, "-u".into()];
    argv.extend(socket.iter().flat_map(|socket| ["-S".into(), socket.to_string()]));
    argv.extend(args.iter().map(|arg| keep_semicolon(arg)));
    let env = SESSION_VARIABLES.iter().map(|name| (name.to_string(), None)).collect();
    let running = tokio::time::timeout(PATIENCE, children::run(Launch { argv, env, ..Launch::default() }));
    let output = running.await.map_err(|_| failure(args, "it does not respond"))??;
    let read = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end().to_owned();
    Ok(if output.code == 0 { Ok(read(&output.stdout)) } else { Err(read(&output.stderr)) })
}

fn failure(args: &[&str], said: &str) -> Error {
    Error::failed(format!("tmux {} failed: {}", args.first().unwrap_or(&""), text::one_line(said)))
        .hint("Check that `tmux list-sessions` works, and see `pix doctor`.")
}

/// Opens a window that does not take the focus, and returns its pane and that pane's pid.
pub async fn open(session: Option<&str>, name: &str, argv: &[&str], marker: &str) -> Result<(Pane, u32)> {
    let name = keep_format(&text::fit(&text::one_line(name), NAME_COLUMNS));
    let report = "#{pane_pid} #{window_id} #{pane_id} #{socket_path}";
    // More than one argument, or tmux would start a shell.
    let rest = [&["-d", "-P", "-F", report, "-n", &name, "--"], argv].concat();
    let own_name = session.unwrap_or(SESSION);
    let (target, own_name) = (format!("={own_name}:"), keep_format(own_name));
    let (in_ours, new_session) = (["new-window", "-t", &target], ["new-session", "-s", &own_name]);
    let socket = own_socket().filter(|socket| session.is_none() && Path::new(socket).exists());
    // Someone else may make the session between our two attempts, or a server may be on its way out.
    let ways = socket
        .iter()
        .map(|_| &["new-window"][..])
        .chain([&in_ours[..], &new_session].into_iter().cycle().take(6));
    let mut last_words = String::new();
    for way in ways {
        match attempt(None, &[way, &rest].concat()).await? {
            Ok(line) => {
                return read_report(&line, marker).ok_or_else(|| failure(way, &format!("it said `{line}`")));
            }
            Err(said) => last_words = said,
        }
    }
    Err(failure(&new_session, &last_words))
}

fn read_report(line: &str, marker: &str) -> Option<(Pane, u32)> {
    let [pid, window, id, socket] = line.splitn(4, ' ').collect::<Vec<_>>().try_into().ok()?;
    let pane = Pane {
        socket: socket.into(),
        id: id.into(),
        window: Some(window.into()),
        marker: Some(marker.into()),
    };
    Some((pane, pid.parse().ok()?))
}

/// That of the server which this process runs in.
pub fn own_socket() -> Option<String> {
    Some(env::var("TMUX").ok()?.rsplitn(3, ',').last()?.to_owned()).filter(|socket| !socket.is_empty())
}

/// tmux takes a last `;` for the end of a command.
fn keep_semicolon(arg: &str) -> String {
    arg.strip_suffix(';').map_or_else(|| arg.to_owned(), |rest| format!("{rest}\\;"))
}

fn keep_format(text: &str) -> String {
    text.replace('#', "##")
}
