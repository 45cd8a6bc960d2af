//! The far end. `pix host --relay` stands between ssh and the command, which it starts as `pix host --remote -`.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, ChildStdin, Command, Stdio};
use std::time::Duration;
use std::{mem, thread};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::wire::{self, Request, SAME_VERSION, Sign};
use crate::base::error::{Context, Result};
use crate::base::paths::Paths;
use crate::base::{binary, streams};

pub const PULSE: Duration = Duration::from_secs(1);
const TIME_TO_END: Duration = Duration::from_secs(10);

/// `given` is the words in base64, on a terminal, or `-` for a request on standard input.
pub fn request(given: &str) -> Result<Request> {
    let read = || -> io::Result<Request> {
        if given != "-" {
            let words = serde_json::from_slice(&BASE64.decode(given).map_err(io::Error::other)?)?;
            return Ok(Request { words, ..Request::default() });
        }
        let unbuffered = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let request: Request = serde_json::from_slice(&wire::read_piece(unbuffered)?)?;
        request.streams.adopt(Sign::WantsInput.bytes());
        if request.words.iter().any(|word| streams::INPUT_PATHS.iter().any(|path| word.ends_with(path))) {
            streams::want_input();
        }
        Ok(request)
    };
    let request = read().context(|| "cannot read the command from the other machine".into());
    request.map_err(|error| error.hint(SAME_VERSION))
}

/// With `has_pulse` it tells the near end every second that the connection still works.
pub fn relay(paths: &Paths, has_pulse: bool) -> Result<()> {
    let doing = || "cannot run the command".into();
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP]).context(doing)?;
    let mut command = Command::new(binary::own(paths));
    command.args(["host", "--remote", "-"]).stdin(Stdio::piped()).process_group(0);
    let mut command = command.spawn().context(doing)?;
    let (group, input) = (Pid::from_child(&command), command.stdin.take());
    thread::spawn(move || {
        let mut input = input;
        if pass_on(&mut input).is_err() {
            // Closing it would make the part that has come look like the whole.
            mem::forget(input);
            hang_up(group);
        }
    });
    thread::spawn(move || signals.forever().next().map(|_| hang_up(group)));
    // Without a terminal, sshd signals nobody when the client goes. It only closes the pipes.
    thread::spawn(move || is_input_closed().then(|| hang_up(group)));
    tell(Sign::Ready);
    if has_pulse {
        thread::spawn(|| {
            loop {
                thread::sleep(PULSE);
                tell(Sign::StillThere);
            }
        });
    }
    let status = command.wait().context(doing)?;
    tell(Sign::Ended);
    process::exit(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()))
}

fn tell(sign: Sign) {
    let _ = io::stderr().write_all(&sign.bytes());
}

/// Fails if the connection ends before the input has. The command need not read all of it.
fn pass_on(command: &mut Option<ChildStdin>) -> io::Result<()> {
    let mut ssh = io::stdin().lock();
    let mut bytes = wire::piece(&wire::read_piece(&mut ssh)?);
    while !bytes.is_empty() {
        command.iter_mut().for_each(|command| _ = command.write_all(&bytes));
        bytes = wire::read_piece(&mut ssh)?;
    }
    Ok(())
}

/// Waits until it is. The near end keeps it open for as long as the command runs.
fn is_input_closed() -> bool {
    let input = io::stdin();
    let mut watched = [PollFd::new(&input, PollFlags::HUP)];
    while poll(&mut watched, None) == Err(rustix::io::Errno::INTR) {}
    watched[0].revents().intersects(PollFlags::HUP | PollFlags::ERR)
}

fn hang_up(group: Pid) {
    let _ = kill_process_group(group, Signal::HUP);
    thread::sleep(TIME_TO_END);
    let _ = kill_process_group(group, Signal::KILL);
}
