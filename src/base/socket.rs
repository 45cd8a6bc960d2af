//! Unix sockets at paths of any length, between processes of one user.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tokio::net::{UnixListener, UnixStream};

use super::files;

/// An address holds 104 bytes on macOS and 108 on Linux, with the terminator.
const LONGEST_ADDRESS: usize = 103;

/// A symbolic link in /tmp, for a path that is too long for a socket address. Dropping it removes the link.
struct Shortcut(PathBuf);

impl Shortcut {
    fn if_too_long(address: &Path, to: &Path) -> io::Result<Option<Self>> {
        if address.as_os_str().len() <= LONGEST_ADDRESS {
            return Ok(None);
        }
        // Not TMPDIR, which can be long too. The sticky bit keeps others from replacing the link.
        let link = PathBuf::from(format!("/tmp/pix-{:016x}", super::random()));
        symlink(to, &link).map(|()| Some(Self(link)))
    }
}

impl Drop for Shortcut {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

pub fn listen(path: &Path) -> io::Result<UnixListener> {
    let listener = listen_blocking(path)?;
    listener.set_nonblocking(true)?;
    UnixListener::from_std(listener)
}

pub fn listen_blocking(path: &Path) -> io::Result<net::UnixListener> {
    let _ = fs::remove_file(path);
    let listener = match Shortcut::if_too_long(path, path.parent().unwrap_or(path))? {
        Some(folder) => net::UnixListener::bind(folder.0.join(path.file_name().unwrap_or_default())),
        None => net::UnixListener::bind(path),
    }?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o600))?;
    Ok(listener)
}

pub async fn connect(path: &Path) -> io::Result<UnixStream> {
    let shortcut = Shortcut::if_too_long(path, path)?;
    let stream = UnixStream::connect(shortcut.as_ref().map_or(path, |link| &link.0)).await?;
    check_peer(&stream).map(|()| stream)
}

/// Makes a blocking connection one that can be awaited.
pub fn adopt(stream: net::UnixStream) -> io::Result<UnixStream> {
    stream.set_nonblocking(true)?;
    UnixStream::from_std(stream)
}

/// For code that cannot await, such as a destructor.
pub fn connect_blocking(path: &Path) -> io::Result<net::UnixStream> {
    let shortcut = Shortcut::if_too_long(path, path)?;
    net::UnixStream::connect(shortcut.as_ref().map_or(path, |link| &link.0))
}

/// Whether something listens there, without waiting for it to answer.
pub fn is_listening(path: &Path) -> bool {
    let probe = || {
        let shortcut = Shortcut::if_too_long(path, path)?;
        mio::net::UnixStream::connect(shortcut.as_ref().map_or(path, |link| &link.0))
    };
    probe().map_or_else(|error| error.kind() == io::ErrorKind::WouldBlock, |_| true)
}

/// For a connection that was accepted. macOS cannot name a peer that has already written and closed. The modes of
/// the socket and of its folder keep other users out as well, so such a peer is heard.
pub fn is_from_another_user(stream: &UnixStream) -> bool {
    stream.peer_cred().is_ok_and(|peer| peer.uid() != files::uid())
}

fn check_peer(stream: &UnixStream) -> io::Result<()> {
    if stream.peer_cred()?.uid() == files::uid() {
        return Ok(());
    }
    Err(io::Error::new(io::ErrorKind::PermissionDenied, "the other end belongs to another user"))
}

/// Systems allow 256 or 1,024 open files by default, which is too few for a host's limit on connections.
pub fn raise_descriptor_limit() {
    use rustix::process::{Resource, getrlimit, setrlimit};
    let mut limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(4 * super::limits::CONNECTIONS as u64);
    if limit.current.is_some_and(|current| current < wanted) {
        limit.current = Some(wanted);
        let _ = setrlimit(Resource::Nofile, limit);
    }
}
