//! Takes the pipes to the bridge away from the standard descriptors, where a plugin could disturb them.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use tokio::net::unix::pipe;

use crate::error::{Context, Result};
use crate::paths::Paths;
use crate::util::files;

const LOG_BYTES: u64 = 4 * 1024 * 1024;

pub fn take_pipes() -> io::Result<(pipe::Receiver, pipe::Sender)> {
    let take = |stream: &dyn AsFd| -> io::Result<OwnedFd> {
        let private = stream.as_fd().try_clone_to_owned()?;
        rustix::io::ioctl_fionbio(&private, true)?;
        Ok(private)
    };
    // Unchecked, because Node's pipes are sockets.
    let input = pipe::Receiver::from_owned_fd_unchecked(take(&io::stdin())?)?;
    let output = pipe::Sender::from_owned_fd_unchecked(take(&io::stdout())?)?;
    let nothing = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&nothing)?;
    rustix::stdio::dup2_stdout(&nothing)?;
    Ok((input, output))
}

/// Until this is called, the bridge shows stderr as the reason why the host failed.
pub fn log_to_file(paths: &Paths) -> Result<()> {
    let path = paths.log();
    files::make_folder(path.parent().unwrap_or(&paths.state))?;
    if fs::metadata(&path).is_ok_and(|log| log.len() > LOG_BYTES) {
        let _ = fs::rename(&path, path.with_extension("old"));
    }
    let redirect = || -> io::Result<()> {
        let log = files::private_file().append(true).open(&path)?;
        rustix::stdio::dup2_stdout(&log)?;
        Ok(rustix::stdio::dup2_stderr(&log)?)
    };
    redirect().context(|| format!("cannot write {}", path.display()))?;
    tracing_subscriber::fmt().with_writer(io::stderr).with_target(false).init();
    Ok(())
}
