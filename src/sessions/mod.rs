//! Listing sessions, and turning what a user typed into one of them.

mod target;

use std::env;
use std::path::PathBuf;

use serde::Deserialize;

pub use self::target::short_id;
use crate::error::{Error, Result};
use crate::live::{self, Peer};
use crate::paths::{self, Paths};
use crate::session::{Session, SessionId};
use crate::util::duration::Span;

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

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    pub live: bool,
    pub cwd: Option<PathBuf>,
    pub since: Option<Span>,
    pub limit: Option<usize>,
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

    pub fn list(&self, filter: &Filter) -> Result<Vec<Session>> {
        let folder = filter.cwd.as_ref().map(|cwd| {
            let cwd = paths::expand(cwd, &self.paths.home);
            cwd.canonicalize().unwrap_or(cwd)
        });
        let after = filter.since.and_then(|since| jiff::Timestamp::now().checked_sub(since.0).ok());
        let matches = |session: &Session| {
            folder
                .as_ref()
                .is_none_or(|folder| session.cwd.as_ref().is_some_and(|cwd| cwd.starts_with(folder)))
                && after.is_none_or(|after| session.updated_at >= Some(after))
        };
        let sessions = self.live()?.into_iter().map(|peer| peer.session);
        Ok(sessions.filter(matches).take(filter.limit.unwrap_or(usize::MAX)).collect())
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

    pub fn resolve(&self, target: &str) -> Result<Peer> {
        if target == "." {
            return self.current()?.ok_or_else(|| {
                Error::target("`.` is the calling session, and this is not running inside one that pix knows")
                    .hint("Name the session instead. `pix sessions` lists them.")
            });
        }
        let mut peers = self.live()?;
        let sessions: Vec<_> = peers.iter().map(|peer| &peer.session).collect();
        let found = target::find(target, &sessions, &self.paths)?;
        let advice =
            || if sessions.is_empty() { self.how_to_get_one() } else { "`pix sessions` lists them." };
        let index = found.ok_or_else(|| target::unknown(target, &sessions, advice()))?;
        Ok(peers.swap_remove(index))
    }

    pub fn how_to_get_one(&self) -> &'static str {
        match self.paths.bridge().exists() {
            true => "Start `pi`. One that was running before `pix install` needs a /reload.",
            false => "Run `pix install`, then start `pi` or /reload it.",
        }
    }
}
