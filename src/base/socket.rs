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
    let _ = fs::remove_file(path);
    let listener = match Shortcut::if_too_long(path, path.parent().unwrap_or(path))? {
        Some(folder) => UnixListener::bind(folder.0.join(path.file_name().unwrap_or_default())),
        None => UnixListener::bind(path),
    }?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o600))?;
    Ok(listener)
}

pub async fn connect(path: &Path) -> io::Result<UnixStream> {
    let shortcut = Shortcut::if_too_long(path, path)?;
    let stream = UnixStream::connect(shortcut.as_ref().map_or(path, |link| &link.0)).await?;
    check_peer(&stream).map(|()| stream)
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

pub fn check_peer(stream: &UnixStream) -> io::Result<()> {
    if stream.peer_cred()?.uid() == files::uid() {
        return Ok(());
    }
    Err(io::Error::new(io::ErrorKind::PermissionDenied, "the other end belongs to another user"))
}
