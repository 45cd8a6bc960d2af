//! Takes the pipes to the bridge away from the standard descriptors, where a plugin could disturb them.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use tokio::net::unix::pipe;

pub fn take_pipes() -> io::Result<(pipe::Receiver, pipe::Sender)> {
    let take = |stream: &dyn AsFd| -> io::Result<OwnedFd> {
        let private = stream.as_fd().try_clone_to_owned()?;
        rustix::io::ioctl_fionbio(&private, true)?;
        Ok(private)
    };
    // Node connects a child's stdio through sockets, which tokio's check for a pipe would refuse.
    let input = pipe::Receiver::from_owned_fd_unchecked(take(&io::stdin())?)?;
    let output = pipe::Sender::from_owned_fd_unchecked(take(&io::stdout())?)?;
    let nothing = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&nothing)?;
    rustix::stdio::dup2_stdout(&nothing)?;
    Ok((input, output))
}

/// Until this is called, the bridge shows stderr as the reason why the host failed.
pub fn silence_stderr() {
    let _ = rustix::stdio::dup2_stderr(io::stdout());
}
