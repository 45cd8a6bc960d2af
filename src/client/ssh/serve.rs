//! The far end: `pix host --remote` reads the real command line.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::thread;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Signal, getpid, kill_process};

use crate::base::error::{Context, Result};
use crate::base::json;

/// The command's words, sent ahead of stdin. Their length comes first, so that the far end reads none of the
/// input after them.
pub fn header(words: &[String]) -> Vec<u8> {
    let line = json::line(&words);
    [&(line.len() as u32).to_be_bytes()[..], &line].concat()
}

/// `given` is the words in base64, or `-` for a header on standard input.
pub fn words(given: &str) -> Result<Vec<String>> {
    let doing = || "cannot read the command from the other machine".into();
    let line =
        if given == "-" { read_header().context(doing)? } else { BASE64.decode(given).context(doing)? };
    thread::spawn(hang_up_with_ssh);
    serde_json::from_slice(&line).context(doing)
}

fn read_header() -> io::Result<Vec<u8>> {
    let mut unbuffered = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (mut length, mut line) = ([0; 4], Vec::new());
    unbuffered.read_exact(&mut length)?;
    unbuffered.take(u32::from_be_bytes(length).into()).read_to_end(&mut line).map(|_| line)
}

/// Without a terminal, sshd signals nobody when the client goes. It only closes the pipes.
fn hang_up_with_ssh() {
    let output = io::stdout();
    let mut watched = [PollFd::new(&output, PollFlags::HUP)];
    while poll(&mut watched, None) == Err(rustix::io::Errno::INTR) {}
    if watched[0].revents().intersects(PollFlags::HUP | PollFlags::ERR) {
        let _ = kill_process(getpid(), Signal::HUP);
    }
}
