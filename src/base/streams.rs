//! What a command's standard streams lead to. One that came through ssh sees those of the pix that sent it.

use std::env;
use std::io::{self, IsTerminal, Seek, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::Stdio;
use std::sync::{Once, OnceLock};

use rustix::fs::{FileType, fstat};
use rustix::io::ioctl_fionread;
use serde::{Deserialize, Serialize};

pub const INPUT_PATHS: [&str; 3] = ["/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"];

/// The sender's streams, and what to write on stderr to be sent its input.
static SENDER: OnceLock<(Streams, Vec<u8>)> = OnceLock::new();

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Streams {
    input: Input,
    stdout: Output,
    stderr: Output,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Input {
    pub is_terminal: bool,
    /// Someone seems to have piped text in on purpose.
    pub seems_piped_in: bool,
    may_hold_text: bool,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Output {
    pub is_terminal: bool,
    pub has_colour: bool,
    pub columns: Option<usize>,
}

impl Streams {
    pub fn here() -> Self {
        Self { input: stdin(), stdout: stdout(), stderr: stderr() }
    }

    /// From now on they stand for this process's own.
    pub fn adopt(self, request_for_input: Vec<u8>) {
        SENDER.get_or_init(|| (self, request_for_input));
    }
}

pub fn are_adopted() -> bool {
    SENDER.get().is_some()
}

/// Looks at stdin without reading it. Reading would hang a caller that leaves the pipe open, and would drain
/// a `while read` loop.
pub fn stdin() -> Input {
    if let Some((sender, _)) = SENDER.get() {
        return sender.input;
    }
    let kind = fstat(io::stdin()).map_or(FileType::Unknown, |stat| FileType::from_raw_mode(stat.st_mode));
    let is_terminal = kind == FileType::CharacterDevice && io::stdin().is_terminal();
    let has_bytes = || !is_terminal && ioctl_fionread(io::stdin()).is_ok_and(|waiting| waiting > 0);
    Input {
        is_terminal,
        // At a terminal any pipe counts, because the command before it may not have written anything yet.
        seems_piped_in: kind == FileType::Fifo && (io::stderr().is_terminal() || has_bytes()),
        may_hold_text: kind == FileType::Fifo || (kind != FileType::CharacterDevice && has_bytes()),
    }
}

pub fn stdout() -> Output {
    SENDER.get().map_or_else(|| describe(io::stdout()), |(sender, _)| sender.stdout)
}

pub fn stderr() -> Output {
    SENDER.get().map_or_else(|| describe(io::stderr()), |(sender, _)| sender.stderr)
}

fn describe(stream: impl AsFd) -> Output {
    let Ok(size) = rustix::termios::tcgetwinsize(stream) else { return Output::default() };
    Output {
        is_terminal: true,
        has_colour: env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
            && env::var_os("TERM").is_none_or(|term| term != "dumb"),
        columns: Some(size.ws_col.into()).filter(|columns| *columns > 0),
    }
}

/// Call it before stdin is read, or is handed to a program. The sender leaves its own unread until then.
pub fn want_input() {
    static ASKED: Once = Once::new();
    if let Some((_, request)) = SENDER.get() {
        ASKED.call_once(|| _ = io::stderr().write_all(request));
    }
}

pub fn before_opening(path: &Path) {
    if INPUT_PATHS.iter().any(|input| path == Path::new(input)) {
        want_input();
    }
}

/// Stdin for a program that outlives this command. The connection to a sender does not, so its input is copied first.
pub fn lasting_input() -> io::Result<Stdio> {
    match stdin() {
        Input { is_terminal: false, .. } if !are_adopted() => Ok(Stdio::inherit()),
        Input { may_hold_text: true, .. } => {
            want_input();
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut io::stdin(), &mut copy)?;
            copy.rewind().map(|()| copy.into())
        }
        _ => Ok(Stdio::null()),
    }
}
