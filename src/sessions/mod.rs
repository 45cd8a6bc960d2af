//! Listing sessions, and turning what a user typed into one of them.

pub mod history;
mod target;

use std::env;

pub use self::target::short_id;
use crate::error::{Error, Result};
use crate::live::{self, Peer};
use crate::paths::Paths;
use crate::session::{Session, SessionId};

/// The session on whose behalf pix runs.
#[derive(Clone, Debug)]
pub struct Caller {
    pub id: SessionId,
    pub pid: Option<u32>,
}

impl Caller {
    pub fn from_env() -> Option<Self> {
        let id = env::var("PI_SESSION_ID").ok().filter(|id| !id.is_empty())?;
        Some(Self { id: SessionId(id), pid: env::var("PIX_PI_PID").ok().and_then(|pid| pid.parse().ok()) })
    }

    pub fn is(&self, session: &Session) -> bool {
        self.id == session.id && (self.pid.is_none() || session.pid.is_none() || self.pid == session.pid)
    }
}

#[derive(Clone, Debug)]
pub struct Directory {
    pub paths: Paths,
    pub caller: Option<Caller>,
}

impl Directory {
    /// The most recently active first.
    pub fn live(&self) -> Result<Vec<Peer>> {
        let mut peers = live::discover(&self.paths)?;
        peers.sort_by_key(|peer| std::cmp::Reverse(peer.session.updated_at));
        let short_ids = target::short_ids(&peers.iter().map(|peer| &peer.session).collect::<Vec<_>>());
        for (peer, short_id) in peers.iter_mut().zip(short_ids) {
            peer.session.short_id = short_id;
        }
        Ok(peers)
    }

    pub fn current(&self) -> Result<Option<Peer>> {
        let Some(caller) = &self.caller else { return Ok(None) };
        Ok(self.live()?.into_iter().find(|peer| caller.is(&peer.session)))
    }

    /// The calling session, even if pix knows no more of it than its id.
    pub fn sender(&self) -> Result<Option<Session>> {
        let unlisted =
            || self.caller.as_ref().map(|caller| Session { id: caller.id.clone(), ..Session::default() });
        Ok(self.current()?.map(|peer| peer.session).or_else(unlisted))
    }

    /// Among the running sessions.
    pub fn find(&self, target: &str) -> Result<Option<Peer>> {
        if target == "." {
            return self.current()?.map(Some).ok_or_else(|| {
                Error::target("`.` is the calling session, and this is not running inside one that pix knows")
                    .hint("Name the session instead. `pix sessions` lists them.")
            });
        }
        let mut peers = self.live()?;
        let found =
            target::find(target, &peers.iter().map(|peer| &peer.session).collect::<Vec<_>>(), &self.paths)?;
        Ok(found.map(|index| peers.swap_remove(index)))
    }

    pub fn how_to_get_one(&self) -> &'static str {
        match self.paths.bridge().exists() {
            true => "Start `pi`. One that was running before `pix install` needs a /reload.",
            false => "Run `pix install`, then start `pi` or /reload it.",
        }
    }
}
