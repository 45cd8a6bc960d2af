//! Finding the sessions that are running, without asking any of them.

pub mod links;
pub mod record;

use std::path::PathBuf;

use super::session::Session;
use crate::base::error::Result;
use crate::base::files;
use crate::base::paths::Paths;

/// A running session, and where to reach it.
#[derive(Clone, Debug)]
pub struct Peer {
    pub session: Session,
    pub socket: PathBuf,
    /// False if the session runs the session-control extension and not pix.
    pub has_host: bool,
    pub pi: record::Pi,
}

/// Where mail for a session goes.
pub enum Address {
    Running(Peer),
    Closed(Session),
}

impl Address {
    pub fn session(&self) -> &Session {
        match self {
            Self::Running(Peer { session, .. }) | Self::Closed(session) => session,
        }
    }
}

pub fn hosted((socket, record): (PathBuf, record::Record)) -> Peer {
    Peer { session: record.session, socket, has_host: true, pi: record.pi }
}

pub fn discover(paths: &Paths) -> Result<Vec<Peer>> {
    files::check_private(&paths.state)?;
    let mut peers: Vec<_> = record::read_all(&paths.live()).into_iter().map(hosted).collect();
    let foreign = links::foreign_sessions(&paths.session_control(), |id| {
        peers.iter().any(|peer| peer.session.id == *id)
    });
    peers.extend(foreign.into_iter().map(|(socket, session)| Peer {
        session,
        socket,
        has_host: false,
        pi: record::Pi::default(),
    }));
    Ok(peers)
}
